/* --spread: groups of events that take turns, one in each run. */
#ifndef RCOLLECT_EVENTS_PLAN_SPREAD_H
#define RCOLLECT_EVENTS_PLAN_SPREAD_H

#include "rcollect/events/plan.h"

/* Makes the groups of a settled plan take turns. */
RES_MUST_USE res_status plan_spread(event_plan *plan, const collect_options *options,
                                    res_error *err);

#define PLAN_ALL_TURNS UINT64_MAX

/* If groups take turns, leaves in the plan's events this turn's group, and all that are in none. */
void plan_take_turn(event_plan *plan, uint64_t turn);

#endif
