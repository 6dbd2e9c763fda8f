/* Fills in each event's perf_event_attr, and asks for less until the kernel accepts it. */
#ifndef RCOLLECT_EVENTS_ATTRS_H
#define RCOLLECT_EVENTS_ATTRS_H

#include "rcollect/events/plan.h"

/* Sets the plan's tracker, with the features that this kernel has. */
void attrs_choose_tracker(event_plan *plan, const collect_options *options);

/* Completes the attrs of the plan's events, and opens each once to try it. */
RES_MUST_USE res_status attrs_settle(event_plan *plan, const collect_options *options,
                                     res_error *err);

/* Tries events as one group of the plan, and leaves both as they are. Sets *loses_samples if one
 * of them could only be counted, although the plan takes samples. */
RES_MUST_USE res_status attrs_try_group(const event_plan *plan, const collect_options *options,
                                        const event_spec *members, size_t count,
                                        bool *loses_samples, res_error *err);

/* Whether a sample can read the other events of its group. */
bool attrs_can_read_groups(const event_plan *plan);

/* Whether this user can count the event on this machine, for a command or else for all CPUs. */
bool attrs_can_count(const machine_traits *machine, const char *name, record_scope scope);

#endif
