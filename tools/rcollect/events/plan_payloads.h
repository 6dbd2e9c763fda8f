/* Chooses what samples carry beyond their stacks: the fields of tracepoints that the user names. */
#ifndef RCOLLECT_EVENTS_PLAN_PAYLOADS_H
#define RCOLLECT_EVENTS_PLAN_PAYLOADS_H

#include "rcollect/events/plan.h"

/* Gives a payload to the tracepoints that have one of the fields. It comes before their attrs are
 * settled. */
RES_MUST_USE res_status plan_choose_fields(event_plan *plan, const collect_options *options,
                                           res_error *err);

#endif
