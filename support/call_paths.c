#include "support/call_paths.h"

res_status res_path_finder_init(res_path_finder *finder, const res_catalog *catalog,
                                res_path_extender *extend, void *context, res_error *err)
{
    *finder = (res_path_finder){catalog, extend, context};
    return res_vec_extend(&finder->of_stack, res_result_stack_count(res_catalog_result(catalog)),
                          err);
}

void res_path_finder_deinit(res_path_finder *finder)
{
    res_vec_deinit(&finder->of_stack);
    res_vec_deinit(&finder->pending);
}

static res_status walk(res_path_finder *finder, uint32_t stack, res_error *err)
{
    const res_catalog *catalog = finder->catalog;
    const res_stack *stacks = res_result_stacks(res_catalog_result(catalog));
    uint32_t *of_stack = finder->of_stack.items;
    if (!stack)
        return finder->extend(finder->context, &of_stack[0], res_catalog_unknown_symbol(catalog),
                              false, err);
    for (; stack && !of_stack[stack]; stack = stacks[stack].parent)
        RES_TRY(res_vec_push(&finder->pending, stack, err));
    for (uint32_t path = stack ? of_stack[stack] : 0; finder->pending.count;) {
        stack = finder->pending.items[--finder->pending.count];
        size_t count;
        const res_frame *frames = res_catalog_frames(catalog, stacks[stack].location, &count);
        for (size_t i = count; i-- > 0;)
            RES_TRY(finder->extend(finder->context, &path, frames[i].function, i + 1 < count, err));
        of_stack[stack] = path;
    }
    return RES_OK;
}

res_status res_path_finder_find(res_path_finder *finder, uint32_t stack, uint32_t *path,
                                res_error *err)
{
    if (!finder->of_stack.items[stack])
        RES_TRY(walk(finder, stack, err));
    *path = finder->of_stack.items[stack];
    return RES_OK;
}

uint32_t res_leaf_symbol(const res_catalog *catalog, uint32_t stack)
{
    if (!stack)
        return res_catalog_unknown_symbol(catalog);
    size_t count;
    uint32_t location = res_result_stacks(res_catalog_result(catalog))[stack].location;
    return res_catalog_frames(catalog, location, &count)[0].function;
}
