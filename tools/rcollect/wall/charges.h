/* Wall-clock time, as the recorder's thread sees it: gives each charge a stack and labels, and adds
 * it to the run as a sample. */
#ifndef RCOLLECT_WALL_CHARGES_H
#define RCOLLECT_WALL_CHARGES_H

#include "rcollect/events/plan.h"
#include "rcollect/wall/records.h"
#include "support/pool.h"

/* Zeroed, but for the first three, it is ready. It serves one run. */
typedef struct wall_charges {
    const agent_reader *reader; /* with the run, its pipeline and the labels of tasks */
    const event_plan *plan;
    bool wants_callers;

    RES_VEC(struct charged_thread) threads;
    res_map place_by_tid;
    res_pool kernel_lines;
    res_ids kernel_locations; /* by line */
    uint64_t found_ns;        /* of waits */
    uint64_t matched_ns;
    uint64_t unknown_ns;
    uint64_t woken_ns;
} wall_charges;

void wall_charges_deinit(wall_charges *charges);

res_event wall_describe_event(const event_plan *plan);

static inline bool wall_is_record(const struct perf_event_header *header)
{
    return header->type == AGENT_RECORD_WALL_LOOK || header->type == AGENT_RECORD_WALL_CHARGE;
}

/* Hands a record to the pipeline, which gives it back as user data in the order of time. */
RES_MUST_USE res_status wall_charges_push(wall_charges *charges, const void *record,
                                          res_error *err);

RES_MUST_USE res_status wall_charges_apply(wall_charges *charges, uint32_t thread_id,
                                           const void *record, res_error *err);

/* Once the pipeline has finished: tells how much of the waiting has an exact stack. */
RES_MUST_USE res_status wall_charges_describe(const wall_charges *charges, res_error *err);

#endif
