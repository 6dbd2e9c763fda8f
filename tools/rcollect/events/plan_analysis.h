/* --analysis: the events of an analysis, for the CPUs of this machine. */
#ifndef RCOLLECT_EVENTS_PLAN_ANALYSIS_H
#define RCOLLECT_EVENTS_PLAN_ANALYSIS_H

#include "rcollect/events/plan.h"

#include <result/writer.h>

/* For each kind of core, picks the first variant that can be recorded here, and adds those of its
 * events that are to be had. The plan must have its CPUs and its tracker. */
RES_MUST_USE res_status plan_add_analysis(event_plan *plan, const collect_options *options,
                                          res_error *err);

/* Stores what rreport needs to work out the same metrics anywhere. */
RES_MUST_USE res_status plan_store_analysis(const event_plan *plan, const collect_options *options,
                                            res_writer *writer, uint32_t run, res_error *err);

#endif
