#include "rcollect/recording/switch_limit.h"

#include "rcollect/system.h"

#include <math.h>

/* Each is for one CPU. A switch takes about a microsecond to record. */
enum { SWITCHES_PER_SECOND = 20000, SWITCHES_IN_A_BURST = 20000 };

void switch_limit_deinit(switch_limit *limit)
{
    res_vec_deinit(&limit->excess);
}

res_status switch_limit_check(switch_limit *limit, ring_set *rings, uint64_t now_ns,
                              bool *is_exceeded, res_error *err)
{
    RES_TRY(res_vec_extend(&limit->excess, rings->rings.count, err));
    double allowed = SWITCHES_PER_SECOND * (double)(now_ns - limit->checked_ns) / NS_PER_SECOND;
    limit->checked_ns = now_ns;
    *is_exceeded = false;
    for (size_t i = 0; i < rings->rings.count; i++) {
        double *excess = &limit->excess.items[i];
        /* One record for the thread that goes, and one for the thread that comes. */
        *excess = fmax(0, *excess + (double)rings->rings.items[i].switch_records / 2 - allowed);
        rings->rings.items[i].switch_records = 0;
        *is_exceeded |= *excess > SWITCHES_IN_A_BURST;
    }
    if (*is_exceeded)
        limit->excess.count = 0; /* so that it is told once */
    return RES_OK;
}

/* As in reports, a clock's samples serve before those of cycles. NULL if there are neither. */
static const struct perf_event_attr *find_stand_in(const event_plan *plan)
{
    const struct perf_event_attr *cycles = NULL;
    for (size_t i = 0; i < plan->events.specs.count; i++) {
        const struct perf_event_attr *attr = &plan->events.specs.items[i].attr;
        if (plan->events.specs.items[i].only_counts)
            continue;
        if (res_perf_is_clock(attr))
            return attr;
        if (!cycles && attr->type == PERF_TYPE_HARDWARE && attr->freq &&
            (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES)
            cycles = attr;
    }
    return cycles;
}

void switch_limit_remark(const event_plan *plan, const res_listener *notes)
{
    const struct perf_event_attr *attr = find_stand_in(plan);
    res_remark(notes,
               "stopped recording thread switches, which came at over %d,000 a second on one CPU; "
               "CPU utilization is %s",
               SWITCHES_PER_SECOND / 1000,
               !attr ? "unknown without samples of a clock"
               : attr->exclude_kernel
                   ? "estimated from the samples, and lacks the time in the kernel"
               : attr->exclude_user ? "estimated from the samples, and lacks the user time"
                                    : "estimated from the samples");
}
