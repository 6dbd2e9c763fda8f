#include "file/features.h"

#include "model/events.h"
#include "support/run_properties.h"

/* Taken for measurements, they would narrow a row's interval and swell its sum. */
static bool has_fillers(const Result__V1__Sums *part, const res_run *run)
{
    if (!res_run_value(run, RES_PROPERTY_INDEPENDENT_ROWS) ||
        run->events.items[part->event].event.flags & RES_EVENT_NO_COUNTS)
        return false;
    for (size_t i = 0; i < part->n_count; i++) {
        if (!part->count[i])
            return true;
    }
    return part->n_count == 0;
}

/* One kind's cycles over the CPU time on all kinds would give too low a frequency. */
static bool has_clock_and_core_counters(const res_run *run)
{
    bool has_clock = false, has_core = false;
    for (size_t i = 0; i < run->events.count; i++) {
        const res_event *event = &run->events.items[i].event;
        has_clock |= event->kind == RES_KIND_CPU_TIME;
        has_core |= res_event_core_pmu_length(event->name) > 0;
    }
    return has_clock && has_core && res_run_counts_by_core(run);
}

uint32_t res_feature_needed(const res_chunk *chunk, const res_run *run)
{
    if (chunk->n_sums && has_fillers(chunk->sums[0], run))
        return RES_FEATURE_FILLERS;
    return chunk->n_run_begin && has_clock_and_core_counters(run) ? RES_FEATURE_CORE_COUNTERS : 0;
}
