#include "exporters/csv/homonyms.h"

#include "support/hash.h"

#include <string.h>

/* A function may be marked as one although its twin has no sample. */
static void find_marked_homonyms(const res_catalog *catalog, bool *is_homonym)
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
            is_homonym[named[--count].function] |= (function->flags & RES_FUNCTION_HOMONYM) != 0;
        }
    }
}

static res_status mark_homonyms(const res_catalog *catalog, bool *is_homonym, res_error *err)
{
    RES_SCOPED(res_map_deinit) res_map first_of_name = {0};
    for (uint32_t id = 0; id < res_catalog_symbol_count(catalog); id++) {
        const res_symbol *symbol = res_catalog_symbol(catalog, id);
        const char *name = *symbol->linkage_name ? symbol->linkage_name : symbol->name;
        uint64_t key = res_hash_bytes(name, strlen(name),
                                      res_hash_bytes(symbol->module, strlen(symbol->module), 0));
        uint32_t twin;
        if (res_map_get(&first_of_name, key, &twin))
            is_homonym[id] = is_homonym[twin] = true;
        else
            RES_TRY(res_map_put(&first_of_name, key, id, err));
    }
    return RES_OK;
}

res_status res_csv_find_homonyms(const res_catalog *catalog, bool *is_homonym, res_error *err)
{
    find_marked_homonyms(catalog, is_homonym);
    return mark_homonyms(catalog, is_homonym, err);
}
