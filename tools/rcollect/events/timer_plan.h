/* The plan for sampling with the agent's CPU timers instead of perf_event_open. */
#ifndef RCOLLECT_EVENTS_TIMER_PLAN_H
#define RCOLLECT_EVENTS_TIMER_PLAN_H

#include "rcollect/events/plan.h"

/* Completes a plan whose events are parsed. `refusal` says why the kernel's sampler is not to be
 * had, and is NULL if the user chose the timers. */
RES_MUST_USE res_status timer_plan_settle(event_plan *plan, const collect_options *options,
                                          const char *refusal, res_error *err);

#endif
