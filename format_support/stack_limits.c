#include "format_support/stack_limits.h"

#include "support/error.h"

#include <string.h>

enum {
    MAX_FRAMES = 1 << 20,
    FREE_FRAMES = 1 << 24,
    MAX_MEAN_FRAMES = 4096,
    FREE_TEXT_BYTES = 128 << 20,
    MAX_MEAN_TEXT_BYTES = 1 << 20
};

/* Floating point cannot overflow, and a limit needs no more than its precision. */
typedef struct stack_size {
    double frames;
    double text_bytes;
} stack_size;

static stack_size plus(stack_size a, stack_size b)
{
    return (stack_size){a.frames + b.frames, a.text_bytes + b.text_bytes};
}

static stack_size measure_location(const res_catalog *catalog, uint32_t location, bool spells_names,
                                   const size_t *symbol_bytes)
{
    size_t count;
    const res_frame *frames = res_catalog_frames(catalog, location, &count);
    stack_size size = {spells_names ? (double)count : 1};
    for (size_t i = 0; spells_names && i < count; i++)
        size.text_bytes += (double)symbol_bytes[frames[i].function];
    return size;
}

static res_status measure_stacks(const res_catalog *catalog, bool spells_names, stack_size *sizes,
                                 res_error *err)
{
    const res_result *result = res_catalog_result(catalog);
    RES_AUTO_FREE size_t *symbol_bytes = NULL;
    RES_AUTO_FREE stack_size *locations = NULL;
    RES_TRY(res_allocate(&symbol_bytes, res_catalog_symbol_count(catalog), err));
    RES_TRY(res_allocate(&locations, res_result_location_count(result), err));
    for (uint32_t id = 0; spells_names && id < res_catalog_symbol_count(catalog); id++)
        symbol_bytes[id] = strlen(res_catalog_symbol(catalog, id)->name);
    for (uint32_t id = 0; id < res_result_location_count(result); id++)
        locations[id] = measure_location(catalog, id, spells_names, symbol_bytes);
    const res_stack *stacks = res_result_stacks(result);
    for (uint32_t id = 1; id < res_result_stack_count(result); id++)
        sizes[id] = plus(sizes[stacks[id].parent], locations[stacks[id].location]);
    return RES_OK;
}

res_status res_export_check_deepest(const res_catalog *catalog, res_error *err)
{
    const res_result *result = res_catalog_result(catalog);
    RES_AUTO_FREE stack_size *sizes = NULL;
    RES_TRY(res_allocate(&sizes, res_result_stack_count(result), err));
    RES_TRY(measure_stacks(catalog, true, sizes, err));
    for (uint32_t id = 1; id < res_result_stack_count(result); id++) {
        if (sizes[id].frames > MAX_FRAMES)
            return res_fail(err, RES_E_LIMIT, "%s: a stack is past the limit of %d frames",
                            res_result_name(result), MAX_FRAMES);
    }
    return RES_OK;
}

res_status res_export_check_depth(const res_catalog *catalog, bool spells_names, res_error *err)
{
    const res_result *result = res_catalog_result(catalog);
    RES_AUTO_FREE stack_size *sizes = NULL;
    RES_TRY(res_allocate(&sizes, res_result_stack_count(result), err));
    RES_TRY(measure_stacks(catalog, spells_names, sizes, err));

    stack_size total = {0};
    double row_count = 0;
    for (uint32_t index = 0; index < res_result_run_count(result); index++) {
        const res_run *run = res_result_run(result, index);
        for (uint32_t event = 0; event < res_run_event_count(run); event++) {
            size_t count;
            const res_sum *sums = res_run_sums(run, event, &count);
            for (size_t i = 0; i < count; i++)
                total = plus(total, sizes[sums[i].stack]);
            row_count += (double)count;
        }
    }
    if (total.frames > FREE_FRAMES + MAX_MEAN_FRAMES * row_count)
        return res_fail(err, RES_E_LIMIT,
                        "%s: its stacks average %.0f frames, past this format's limit of %d",
                        res_result_name(result), total.frames / row_count, MAX_MEAN_FRAMES);
    if (total.text_bytes > FREE_TEXT_BYTES + MAX_MEAN_TEXT_BYTES * row_count)
        return res_fail(err, RES_E_LIMIT,
                        "%s: its stacks average %.0f bytes, past this format's limit of %d",
                        res_result_name(result), total.text_bytes / row_count, MAX_MEAN_TEXT_BYTES);
    return RES_OK;
}
