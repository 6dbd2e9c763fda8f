#include "exporters/csv/paths.h"

#include <string.h>

static res_status find_paths(res_paths *paths, const res_catalog *catalog, res_error *err)
{
    const res_result *result = res_catalog_result(catalog);
    const res_stack *stacks = res_result_stacks(result);
    uint32_t stack_count = res_result_stack_count(result);
    res_path empty = {0, res_catalog_unknown_symbol(catalog), false};
    RES_TRY(res_allocate(&paths->of_stack, stack_count, err));
    RES_TRY(res_pool_append(&paths->steps, &empty, sizeof empty, err));
    for (uint32_t stack = 1; stack < stack_count; stack++) {
        size_t count;
        const res_frame *frames = res_catalog_frames(catalog, stacks[stack].location, &count);
        uint32_t path = paths->of_stack[stacks[stack].parent];
        for (size_t i = count; i-- > 0;) {
            res_path step = {path, frames[i].function, i + 1 < count};
            RES_TRY(res_pool_intern(&paths->steps, &step, sizeof step, &path, err));
        }
        paths->of_stack[stack] = path;
    }
    return RES_OK;
}

/* A function may be marked as one although its twin has no sample. */
static void find_marked_homonyms(res_paths *paths, const res_catalog *catalog)
{
    const res_result *result = res_catalog_result(catalog);
    for (uint32_t location = 1; location < res_result_location_count(result); location++) {
        size_t stored_count;
        size_t count;
        const res_frame *stored = res_result_frames(result, location, &stored_count);
        const res_frame *named = res_catalog_frames(catalog, location, &count);
        /* From the outermost, which is the one that is left without inlining. */
        while (stored_count && count) {
            const res_function *function =
                res_result_function(result, stored[--stored_count].function);
            paths->is_homonym[named[--count].function] |=
                (function->flags & RES_FUNCTION_HOMONYM) != 0;
        }
    }
}

static res_status find_twins(res_paths *paths, const res_catalog *catalog, res_error *err)
{
    RES_SCOPED(res_map_deinit) res_map first_of_name = {0};
    for (uint32_t id = 0; id < res_catalog_symbol_count(catalog); id++) {
        const res_symbol *symbol = res_catalog_symbol(catalog, id);
        const char *name = *symbol->linkage_name ? symbol->linkage_name : symbol->name;
        uint64_t key = res_hash_bytes(name, strlen(name),
                                      res_hash_bytes(symbol->module, strlen(symbol->module), 0));
        uint32_t twin;
        if (res_map_get(&first_of_name, key, &twin))
            paths->is_homonym[id] = paths->is_homonym[twin] = true;
        else
            RES_TRY(res_map_put(&first_of_name, key, id, err));
    }
    return RES_OK;
}

res_status res_paths_init(res_paths *paths, const res_catalog *catalog, res_error *err)
{
    RES_TRY(res_allocate(&paths->is_homonym, res_catalog_symbol_count(catalog), err));
    find_marked_homonyms(paths, catalog);
    RES_TRY(find_twins(paths, catalog, err));
    return find_paths(paths, catalog, err);
}

void res_paths_deinit(res_paths *paths)
{
    res_pool_deinit(&paths->steps);
    free(paths->of_stack);
    free(paths->is_homonym);
}
