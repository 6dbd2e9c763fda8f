/* Makes up an address space in which perf finds each location's module and file offset again. */
#include "exporters/perf_data/recording.h"

#include "support/text.h"

enum { PAGE_BYTES = 0x1000 };

/* Where programs and kernels seldom are, so that addresses which were in no map stay in none. */
static const uint64_t USER_START = 0x100000000000;
static const uint64_t KERNEL_START = 0xffffc00000000000;
static const uint64_t SPACE_BYTES = 0x200000000000;
/* An offset beyond this is in no real file. */
static const int64_t MAX_OFFSET = 0x4000000000;

static const char KERNEL[] = "[kernel.kallsyms]";

/* Offsets are signed: the kernel may have code before its anchor. */
typedef struct offset_range {
    int64_t lowest;
    int64_t highest;
    bool is_touched;
} offset_range;

typedef struct planner {
    const res_result *result;
    res_perf_layout *layout;
    RES_VEC(bool) uses_location;
    RES_VEC(offset_range) ranges;
    uint32_t main_kernel;
    uint64_t user_bytes;
    uint64_t kernel_bytes;
} planner;

static void planner_deinit(planner *plan)
{
    res_vec_deinit(&plan->uses_location);
    res_vec_deinit(&plan->ranges);
}

void res_perf_layout_deinit(res_perf_layout *layout)
{
    res_vec_deinit(&layout->maps);
    res_vec_deinit(&layout->places);
    res_arena_deinit(&layout->names);
}

/* ---- What the samples touch ---- */

static void mark_stacks(const res_run *run, bool *uses_stack)
{
    for (uint32_t event = 0; event < res_run_event_count(run); event++) {
        size_t count;
        const res_sum *sums = res_run_sums(run, event, &count);
        for (size_t i = 0; i < count; i++)
            uses_stack[sums[i].stack] = true;
    }
}

static res_status mark_locations(planner *plan, const res_catalog *catalog, res_error *err)
{
    const res_result *result = plan->result;
    const res_stack *stacks = res_result_stacks(result);
    uint32_t stack_count = res_result_stack_count(result);
    RES_AUTO_FREE bool *uses_stack = NULL;
    RES_TRY(res_allocate(&uses_stack, stack_count, err));
    for (uint32_t run = 0; run < res_result_run_count(result); run++) {
        if (res_catalog_uses_run(catalog, run))
            mark_stacks(res_result_run(result, run), uses_stack);
    }
    for (uint32_t id = stack_count; id-- > 1;) {
        if (!uses_stack[id])
            continue;
        uses_stack[stacks[id].parent] = true;
        plan->uses_location.items[stacks[id].location] = true;
        plan->layout->has_callers |= stacks[id].parent != 0;
    }
    return RES_OK;
}

static bool is_kernel_image(const res_module *module)
{
    return (module->flags & RES_MODULE_KERNEL) && res_text_equals(res_module_name(module), KERNEL);
}

/* perf knows one kernel. Of those that have an anchor, this picks the one that most code ran in. */
static res_status find_main_kernel(planner *plan, res_error *err)
{
    RES_AUTO_FREE uint64_t *ranks = NULL;
    RES_TRY(res_allocate(&ranks, plan->ranges.count, err));
    for (uint32_t id = 0; id < plan->uses_location.count; id++) {
        uint32_t index = res_result_location(plan->result, id)->module;
        const res_module *module = res_result_module(plan->result, index);
        if (!plan->uses_location.items[id] || !is_kernel_image(module))
            continue;
        ranks[index] += module->anchor[0] ? RES_MAX_TABLE_ROWS : 1;
        if (ranks[index] > ranks[plan->main_kernel])
            plan->main_kernel = index;
    }
    return RES_OK;
}

/* Kernel code without an anchor has no offset. It goes far below the main kernel's symbols. */
static res_location locate(const planner *plan, uint32_t id)
{
    res_location location = *res_result_location(plan->result, id);
    const res_module *module = res_result_module(plan->result, location.module);
    if (is_kernel_image(module) && !module->anchor[0] && location.module != plan->main_kernel)
        return (res_location){(uint64_t)INT32_MIN, plan->main_kernel, RES_LOCATION_NO_ADDRESS};
    return location;
}

static bool is_mappable(const res_result *result, const res_location *location)
{
    int64_t offset = (int64_t)location->file_offset;
    int64_t least = is_kernel_image(res_result_module(result, location->module)) ? -MAX_OFFSET : 0;
    return location->module && offset >= least && offset < MAX_OFFSET;
}

static void measure_extents(planner *plan)
{
    for (uint32_t id = 0; id < plan->uses_location.count; id++) {
        const res_location location = locate(plan, id);
        if (!plan->uses_location.items[id] || !is_mappable(plan->result, &location))
            continue;
        offset_range *touched = &plan->ranges.items[location.module];
        int64_t offset = (int64_t)location.file_offset;
        int64_t call = offset - (offset && (location.flags & RES_LOCATION_RETURN));
        if (!touched->is_touched || call < touched->lowest)
            touched->lowest = call;
        if (!touched->is_touched || offset > touched->highest)
            touched->highest = offset;
        touched->is_touched = true;
    }
}

/* ---- Maps ---- */

/* As modules of the kernel, perf takes only paths and names in brackets. */
static const char *map_name(planner *plan, uint32_t id)
{
    const res_module *module = res_result_module(plan->result, id);
    res_arena *names = &plan->layout->names;
    if (id == plan->main_kernel)
        return res_arena_printf(names, "%s%s", KERNEL, module->anchor);
    if (is_kernel_image(module))
        return res_arena_printf(names, "[other_kernel_%u]", id);
    if ((module->flags & RES_MODULE_KERNEL) && module->path[0] != '/' && module->path[0] != '[')
        return res_arena_printf(names, "[%s]", module->path);
    return module->path[0] ? module->path : res_module_name(module);
}

static res_status place_module(planner *plan, uint32_t id, res_error *err)
{
    const res_module *module = res_result_module(plan->result, id);
    res_perf_map map = {map_name(plan, id), .is_kernel = module->flags & RES_MODULE_KERNEL};
    if (!map.name)
        return res_fail_memory(err);
    /* A map is as tight as can be, since samply wants it within one segment of the file. But perf
     * takes the kernel's maps and the vDSO to start at offset 0. */
    offset_range touched = plan->ranges.items[id];
    if (touched.lowest > 0 && (map.is_kernel || map.name[0] == '['))
        touched.lowest = 0;
    uint64_t *used = map.is_kernel ? &plan->kernel_bytes : &plan->user_bytes;
    map.size = (uint64_t)(touched.highest - touched.lowest) + 1;
    if (*used > SPACE_BYTES)
        return RES_OK;
    map.start =
        (map.is_kernel ? KERNEL_START : USER_START) + *used + (uint64_t)touched.lowest % PAGE_BYTES;
    map.bias = map.start - (uint64_t)touched.lowest;
    if (id == plan->main_kernel)
        map.file_offset = map.bias;
    else if (!map.is_kernel)
        map.file_offset = (uint64_t)touched.lowest;
    *used += (map.size / PAGE_BYTES + 3) * PAGE_BYTES;
    /* An id that is not hex, such as Go's own, is none to perf. */
    res_text_decode_hex(module->build_id, map.build_id, RES_PERF_BUILD_ID_BYTES,
                        &map.build_id_size);
    plan->layout->maps.items[id] = map;
    return RES_OK;
}

static res_status place_modules(planner *plan, res_error *err)
{
    const offset_range *ranges = plan->ranges.items;
    if (ranges[plan->main_kernel].is_touched) {
        RES_TRY(place_module(plan, plan->main_kernel, err));
        plan->layout->has_kernel = true;
    }
    for (uint32_t id = 1; id < plan->ranges.count; id++) {
        if (ranges[id].is_touched && id != plan->main_kernel)
            RES_TRY(place_module(plan, id, err));
    }
    return RES_OK;
}

static bool is_vacant(const planner *plan, uint64_t address)
{
    return address - USER_START >= plan->user_bytes && address < (uint64_t)PERF_CONTEXT_MAX;
}

static void place_location(planner *plan, uint32_t id)
{
    res_perf_layout *layout = plan->layout;
    const res_location location = locate(plan, id);
    const res_perf_map *map = &layout->maps.items[location.module];
    res_perf_place *place = &layout->places.items[id];
    uint64_t offset = location.file_offset;
    bool has_address = !(location.flags & RES_LOCATION_NO_ADDRESS);
    if (map->name && is_mappable(plan->result, &location))
        *place = (res_perf_place){offset + map->bias, location.module};
    else
        place->address = is_vacant(plan, offset) ? offset : 0;

    size_t frame_count;
    res_result_frames(plan->result, id, &frame_count);
    bool is_jit = res_result_module(plan->result, location.module)->flags & RES_MODULE_JIT;
    layout->used_count++;
    layout->addressed_count += has_address;
    layout->unnamed_count += frame_count && (!place->module || !has_address || is_jit);
}

res_status res_perf_lay_out(res_perf_layout *layout, const res_catalog *catalog, res_error *err)
{
    RES_SCOPED(planner_deinit) planner plan = {res_catalog_result(catalog), layout};
    uint32_t module_count = res_result_module_count(plan.result);
    uint32_t location_count = res_result_location_count(plan.result);
    RES_TRY(res_vec_extend(&plan.uses_location, location_count, err));
    RES_TRY(res_vec_extend(&plan.ranges, module_count, err));
    RES_TRY(res_vec_extend(&layout->maps, module_count, err));
    RES_TRY(res_vec_extend(&layout->places, location_count, err));
    RES_TRY(mark_locations(&plan, catalog, err));
    RES_TRY(find_main_kernel(&plan, err));
    measure_extents(&plan);
    RES_TRY(place_modules(&plan, err));
    for (uint32_t id = 0; id < location_count; id++) {
        if (plan.uses_location.items[id])
            place_location(&plan, id);
    }
    return RES_OK;
}
