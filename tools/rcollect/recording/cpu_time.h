/* Completes a run's CPU time. wait4 and /proc know only of some processes: not of orphans, of
 * children whose parent ignores SIGCHLD, or of the children of an attached process. The events
 * follow them all. */
#ifndef RCOLLECT_RECORDING_CPU_TIME_H
#define RCOLLECT_RECORDING_CPU_TIME_H

#include "capture/records/pipeline.h"
#include "rcollect/events/plan.h"

typedef struct cpu_evidence {
    const event_plan *plan;
    const res_counter *totals;         /* of the plan's events */
    const res_pipeline_survey *survey; /* zeroed if there were no samples */
    uint64_t stolen_ns;                /* from the whole machine, during the run */
    bool is_all_there_is;              /* wait4 knows nothing of a part of a command's life */
} cpu_evidence;

/* How long a hypervisor has held this machine's CPUs back. */
uint64_t cpu_time_stolen_ns(void);

/* Adds what the outcome's times lack. It is for events that follow threads, not CPUs. */
void cpu_time_complete(res_run_outcome *outcome, const cpu_evidence *evidence,
                       const res_listener *notes);

/* For a run without samples: remarks if its counters missed most of the CPU time. */
void cpu_time_check_counts(const res_run_outcome *outcome, const cpu_evidence *evidence,
                           const res_listener *notes);

#endif
