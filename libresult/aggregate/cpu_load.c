/* A sample stands for the CPU time that led up to it. Samples on different CPUs are not in step, so
 * their times are added up in windows of several periods rather than laid over each other. */
#include "aggregate/cpu_load.h"

#include "support/cancel.h"
#include "support/handles.h"
#include "support/hash.h"

enum { PERIODS_PER_WINDOW = 8, IDLE_TID = 0 };

#define SECOND_NS UINT64_C(1000000000)
#define LONGEST_PERIOD_NS (3600 * SECOND_NS)

/* The event whose samples tell the time. */
typedef struct clock_event {
    uint32_t event;
    uint64_t period_ns; /* the mean; 0 if no event does */
    bool is_weighed;    /* each sample's value is its own period */
    uint64_t values_per_ns;
} clock_event;

typedef struct estimator {
    res_cpu_load *load;
    clock_event clock_event;
    const res_thread *threads;
    uint64_t *last_ns; /* by thread: its latest sample */
    res_map positions; /* of windows, by index */
} estimator;

void res_cpu_load_deinit(res_cpu_load *load)
{
    res_vec_deinit(&load->windows);
}

static void estimator_deinit(estimator *e)
{
    free(e->last_ns);
    res_map_deinit(&e->positions);
}

/* 0 unless the values are nanoseconds, or finer as VTune's are. */
static uint64_t values_per_ns(const res_event *event)
{
    int64_t unit_ns;
    int64_t per_unit = 1;
    for (uint32_t i = 0; i < event->scale; i++)
        per_unit *= 10;
    return res_unit_dimension(event->unit, &unit_ns) == RES_DIMENSION_TIME &&
                   per_unit % unit_ns == 0
               ? (uint64_t)(per_unit / unit_ns)
               : 0;
}

static clock_event find_pace(const res_run *run)
{
    clock_event found = {0};
    for (uint32_t i = 0; i < res_run_event_count(run); i++) {
        const res_event *event = res_run_event(run, i);
        const res_sum *total = res_run_total(run, i);
        if (!total->count || total->value <= 0)
            continue;
        uint64_t per_ns = event->kind == RES_KIND_CPU_TIME ? values_per_ns(event) : 0;
        if (per_ns)
            return (clock_event){i, (uint64_t)total->value / per_ns / total->count, true, per_ns};
        if (event->kind == RES_KIND_CYCLES && event->frequency_hz && !found.period_ns)
            found = (clock_event){i, SECOND_NS / event->frequency_hz, false};
    }
    return found;
}

static res_status add_to_window(estimator *e, uint64_t index, uint64_t cpu_ns, res_error *err)
{
    uint32_t position = (uint32_t)e->load->windows.count;
    if (!res_map_get(&e->positions, index, &position)) {
        RES_TRY(res_map_put(&e->positions, index, position, err));
        RES_TRY(res_vec_push(&e->load->windows, (res_window){index}, err));
    }
    return res_add_checked(&e->load->windows.items[position].cpu_ns, cpu_ns, err);
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static res_status add_sample(estimator *e, const res_sample *sample, res_error *err)
{
    uint64_t window_ns = e->load->window_ns;
    uint64_t *last_ns = &e->last_ns[sample->thread];
    if (sample->event != e->clock_event.event || sample->value <= 0 ||
        e->threads[sample->thread].tid == IDLE_TID)
        return RES_OK;
    /* The kernel starts a frequency with a burst of samples, which share one period. */
    uint64_t cpu_ns = e->clock_event.is_weighed
                          ? (uint64_t)sample->value / e->clock_event.values_per_ns
                          : least(e->clock_event.period_ns, sample->time_ns - *last_ns);
    uint64_t index = sample->time_ns / window_ns;
    uint64_t here_ns = index ? least(cpu_ns, sample->time_ns % window_ns) : cpu_ns;
    *last_ns = sample->time_ns;
    if (here_ns)
        RES_TRY(add_to_window(e, index, here_ns, err));
    return here_ns < cpu_ns ? add_to_window(e, index - 1, cpu_ns - here_ns, err) : RES_OK;
}

static int by_index(const void *a, const void *b)
{
    return RES_COMPARE(((const res_window *)a)->index, ((const res_window *)b)->index);
}

/* A window can catch more than its CPUs can have done. The excess belongs to its neighbour. */
static void level_windows(res_cpu_load *load, const res_run *run)
{
    uint32_t cpu_count = res_run_get_info(run)->cpu_count;
    uint64_t thread_count = res_run_get_outcome(run)->thread_count;
    uint64_t most = least(RES_MAX_BUSY_CPUS, cpu_count ? cpu_count : UINT32_MAX);
    uint64_t full_ns = least(most, thread_count ? thread_count : most) * load->window_ns;
    uint64_t excess_ns = 0;
    for (size_t i = 0; i < load->windows.count; i++) {
        res_window *window = &load->windows.items[i];
        uint64_t cpu_ns = least(window->cpu_ns, 2 * full_ns) + excess_ns;
        window->cpu_ns = least(cpu_ns, full_ns);
        excess_ns = least(cpu_ns - window->cpu_ns, full_ns);
    }
}

res_status res_cpu_load_estimate(res_cpu_load *load, const res_result *result, uint32_t run,
                                 const res_cancel *cancel, res_error *err)
{
    const res_run *found = res_result_run(result, run);
    RES_SCOPED(estimator_deinit) estimator e = {load, find_pace(found)};
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    if (!e.clock_event.period_ns || e.clock_event.period_ns > LONGEST_PERIOD_NS ||
        !res_run_has_timeline(found))
        return RES_OK;
    size_t thread_count;
    e.threads = res_run_threads(found, &thread_count);
    load->window_ns = PERIODS_PER_WINDOW * e.clock_event.period_ns;
    RES_TRY(res_allocate(&e.last_ns, thread_count, err));
    RES_TRY(res_timeline_open(result, run, &timeline, err));
    bool has_times = false;
    for (const res_block *block;;) {
        RES_TRY(res_cancel_check(cancel, err));
        RES_TRY(res_timeline_next(timeline, &block, err));
        if (!block)
            break;
        for (size_t i = 0; i < block->sample_count; i++) {
            has_times |= block->samples[i].time_ns != 0;
            RES_TRY(add_sample(&e, &block->samples[i], err));
        }
    }
    if (!has_times)
        load->windows.count = 0;
    res_vec_sort(&load->windows, by_index);
    level_windows(load, found);
    return RES_OK;
}
