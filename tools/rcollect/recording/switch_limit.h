/* Tells when threads switch so fast that recording each switch would change what is measured. */
#ifndef RCOLLECT_RECORDING_SWITCH_LIMIT_H
#define RCOLLECT_RECORDING_SWITCH_LIMIT_H

#include "rcollect/events/rings.h"

/* A zeroed one is at the start of a run. */
typedef struct switch_limit {
    uint64_t checked_ns;
    RES_VEC(double) excess; /* for each ring, the switches beyond the rate that is always allowed */
} switch_limit;

void switch_limit_deinit(switch_limit *limit);

/* After a round, takes the rings' counts of switches. */
RES_MUST_USE res_status switch_limit_check(switch_limit *limit, ring_set *rings, uint64_t now_ns,
                                           bool *is_exceeded, res_error *err);

/* Says what a run lacks once the limit has been exceeded. */
void switch_limit_remark(const event_plan *plan, const res_listener *notes);

#endif
