/* Finds the processes of a run that were not recorded to their end, and says why. */
#ifndef RCOLLECT_RECORDING_GAPS_H
#define RCOLLECT_RECORDING_GAPS_H

#include "capture/records/pipeline.h"
#include "rcollect/targets/descendants.h"
#include "support/pool.h"

/* Zeroed, it finds no process in /proc. */
typedef struct gap_watch {
    descendant_search descendants;
    uint64_t next_look_ns;
    res_map settled;  /* for each pid that was judged, a hash of the program that it then ran */
    res_pool remarks; /* on programs that could not be sampled */
} gap_watch;

void gaps_deinit(gap_watch *gaps);

/* Hands the remarks so far to a zeroed watch, and judges all processes anew. */
void gaps_rotate(gap_watch *gaps, gap_watch *past);

/* Under timers, in each round: looks for processes that the agent could not enter. They send
 * nothing, so they must be seen while they run. */
RES_MUST_USE res_status gaps_watch_timers(gap_watch *gaps, pid_t command, res_error *err);

/* After the last record: adds the programs at whose start the kernel removed our events. */
RES_MUST_USE res_status gaps_add_dropped(gap_watch *gaps, const res_pipeline_survey *survey,
                                         res_error *err);

void gaps_remark_on_programs(const gap_watch *gaps, const res_listener *notes);

/* After the program has ended. `known` are the pids of those that may still run, in rising order.
 */
RES_MUST_USE res_status gaps_remark_on_daemons(gap_watch *gaps, const res_ids *known,
                                               bool names_pids, const res_listener *notes,
                                               res_error *err);

#endif
