#include "rcollect/events/list.h"

#include "common/grid.h"
#include "rcollect/events/attrs.h"
#include "rcollect/events/perf_event_open.h"
#include "rcollect/events/sysfs_events.h"

typedef struct listing {
    machine_traits machine;
    grid rows;
    res_arena texts;
    name_list names;
    bool has_hardware;
} listing;

static void listing_deinit(listing *l)
{
    grid_deinit(&l->rows);
    res_arena_deinit(&l->texts);
    res_vec_deinit(&l->names);
}

static void add_row(listing *l, const char *name, const char *kind)
{
    grid_add(&l->rows, name);
    grid_add(&l->rows, kind);
}

static bool add_if_countable(listing *l, const char *name, uint32_t type, const char *kind)
{
    if (!attrs_can_count(&l->machine, name, SCOPE_COMMAND))
        return false;
    l->has_hardware |= type != PERF_TYPE_SOFTWARE;
    add_row(l, name, kind);
    return true;
}

/* False if the kernel has no event of that number. */
static bool add_generic(listing *l, uint32_t type, uint64_t config, const char *kind)
{
    char name[RES_PERF_NAME_CAPACITY];
    if (!res_perf_generic_name(&(struct perf_event_attr){type, .config = config}, name))
        return false;
    if (add_if_countable(l, name, type, kind) || !machine_is_hybrid(&l->machine))
        return true;
    for (size_t i = 0; i < l->machine.core_count; i++) {
        char part[sizeof name + sizeof(core_kind) + 2];
        snprintf(part, sizeof part, "%s/%s/", l->machine.cores[i].pmu, name);
        add_if_countable(l, part, type, kind);
    }
    return true;
}

static void add_generics(listing *l)
{
    for (uint64_t config = 0; add_generic(l, PERF_TYPE_SOFTWARE, config, "software");)
        config++;
    for (uint64_t config = 0; add_generic(l, PERF_TYPE_HARDWARE, config, "hardware");)
        config++;
    for (uint64_t cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++) {
        for (uint64_t operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++) {
            for (uint64_t result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++)
                add_generic(l, PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16, "cache");
        }
    }
}

/* Some of these open only in a group or for the whole machine, so none is tried. */
static res_status add_aliases(listing *l, res_error *err)
{
    l->names.count = 0;
    RES_TRY(event_list_aliases("/sys", "*", &l->texts, &l->names, err));
    for (size_t i = 0; i < l->names.count; i++)
        add_row(l, l->names.items[i], "PMU");
    return RES_OK;
}

static res_status add_tracepoints(listing *l, res_error *err)
{
    l->names.count = 0;
    RES_TRY(event_list_tracepoints("/sys", "*", "*", &l->texts, &l->names, err));
    for (size_t i = 0; i < l->names.count; i++)
        add_row(l, l->names.items[i], "tracepoint");
    return RES_OK;
}

res_status list_print_events(res_error *err)
{
    RES_TRY(kernel_check_access(err));
    RES_SCOPED(listing_deinit) listing l = {machine_detect("")};
    grid_add_column(&l.rows, "Event", GRID_TEXT);
    grid_add_column(&l.rows, "Kind", GRID_TEXT);
    add_generics(&l);
    RES_TRY(add_aliases(&l, err));
    res_error no_tracepoints;
    bool has_tracepoints = add_tracepoints(&l, &no_tracepoints) == RES_OK;
    RES_TRY(grid_print_text(&l.rows, stdout, err));
    if (fflush(stdout) != 0)
        return res_fail_errno(err, "standard output: cannot write");
    if (!l.has_hardware)
        cli_remark("this machine has no hardware counters (no PMU)");
    if (!has_tracepoints)
        cli_remark("%s", no_tracepoints.message);
    return RES_OK;
}
