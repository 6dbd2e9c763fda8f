/* Settles how each event is opened, by trying it out before anything is started or written. */
#ifndef RCOLLECT_EVENTS_PLAN_H
#define RCOLLECT_EVENTS_PLAN_H

#include "capture/records/payloads.h"
#include "rcollect/events/event_spec.h"
#include "rcollect/events/machine.h"
#include "rcollect/notes.h"
#include "rcollect/options.h"

/* What every sample begins with, whoever takes it. */
#define SAMPLE_BASICS                                                                              \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

typedef struct event_plan {
    event_list events;   /* with complete attrs */
    event_spec tracker;  /* reports maps, names, forks and exits, also while sampling is off */
    event_spec switches; /* reports those of the result, and can stop without the samples */
    RES_VEC(event_spec) spread; /* all events, if `events` holds only those of one turn */
    machine_traits machine;
    const analysis_variant *variant;                          /* NULL without an analysis */
    const analysis_variant *core_variants[MACHINE_MAX_CORES]; /* NULL where a kind has none */
    res_ids cpus;
    bool uses_timers;       /* the agent takes the samples, and no event is opened */
    bool has_switches;      /* in the result */
    bool has_wall;          /* the run has the event wall-clock, before all of `events` */
    uint32_t wall_clock;    /* the event whose samples give the stacks of its running time */
    bool was_denied_kernel; /* some event fell back to user mode */
    note_list notes;        /* where the plan falls short of the request */
    res_field_request fields;
} event_plan;

/* Call plan_deinit after a failure too. */
RES_MUST_USE res_status plan_init(event_plan *plan, const collect_options *options, res_error *err);

static inline void plan_deinit(event_plan *plan)
{
    event_list_deinit(&plan->events);
    res_vec_deinit(&plan->spread);
    res_vec_deinit(&plan->cpus);
    notes_deinit(&plan->notes);
    res_field_request_deinit(&plan->fields);
}

/* Where a run has one of `events`. */
static inline uint32_t plan_index_in_run(const event_plan *plan, size_t index)
{
    return (uint32_t)index + plan->has_wall;
}

/* The time between the samples of a clock. */
static inline uint64_t plan_period_ns(const struct perf_event_attr *clock)
{
    uint64_t period_ns = clock->freq ? 1000000000 / clock->sample_freq : clock->sample_period;
    return period_ns ? period_ns : 1;
}

/* Lists events that between them are on every CPU once: one, or one for each kind of core. Gives
 * their number, which is 0 if some kind of core has no event. */
size_t plan_cover_cpus(const event_plan *plan, size_t cover[MACHINE_MAX_CORES]);

/* The record of an event in a result. */
res_event plan_describe_event(const event_plan *plan, size_t index);

#endif
