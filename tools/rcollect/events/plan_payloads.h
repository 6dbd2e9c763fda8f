/* Chooses what samples carry beyond their stacks: the fields of tracepoints that the user names,
 * and the level and latency of loads. */
#ifndef RCOLLECT_EVENTS_PLAN_PAYLOADS_H
#define RCOLLECT_EVENTS_PLAN_PAYLOADS_H

#include "rcollect/events/plan.h"

/* Gives a payload to the tracepoints that have one of the fields. It comes before their attrs are
 * settled. */
RES_MUST_USE res_status plan_choose_fields(event_plan *plan, const collect_options *options,
                                           res_error *err);

/* For the analysis "memory": adds the events that sample loads here, or a note of why none does. */
RES_MUST_USE res_status plan_add_loads(event_plan *plan, const collect_options *options,
                                       res_error *err);

#endif
