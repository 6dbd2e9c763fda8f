/* Turns the records of one run into its part of the result, on a thread of its own, so that
 * unwinding, symbols and the disk never hold up the draining of their sources. */
#ifndef RCOLLECT_RECORDING_RECORDER_H
#define RCOLLECT_RECORDING_RECORDER_H

#include "capture/records/pipeline.h"
#include "rcollect/events/counters.h"
#include "rcollect/recording/gaps.h"
#include "rcollect/recording/result_folder.h"
#include "rcollect/runtimes/cleanup.h"
#include "rcollect/targets/attach.h"

/* Until recorder_end or recorder_destroy, its thread owns `pipeline`. It uses `file` and calls
 * `listener` under the file's lock, so two recorders can share them. */
typedef struct recorder_job {
    const collect_options *options;
    const event_plan *plan;
    result_file *file;
    result_folder *folder;
    res_pipeline *
        *pipeline;    /* the first run that samples creates it, and later ones go on with it */
    const char *side; /* the value of that label; NULL for none */
    const char *pair; /* the value of that property; "" for none */
    char *const *command;
    const attach_target *target; /* NULL for a command */
    runtime_cleanup *cleanup;
    int64_t start_unix_ns;
    uint64_t origin_ns;
    res_listener listener;
} recorder_job;

/* What is known when the run is over. With --rotate, each file holds a run of its own. */
typedef struct run_ending {
    res_run_outcome outcome;
    res_counter *totals;    /* for each event; one that never ran has no count */
    uint64_t lost_in_rings; /* by the events' own count, which the records also report, but late */
    double timer_hz;        /* samples for each second of CPU time, if timers took any */
    uint64_t stolen_ns;     /* by a hypervisor, from the whole machine */
    bool has_subject_ended; /* the command, or all that we attached to */
    gap_watch gaps;
    note_list notes;
    uint64_t dropped;        /* records that found the queue full */
    uint64_t sample_count;   /* which the recorder sets */
    uint64_t next_origin_ns; /* of the run that follows without a gap; 0 if none does */
    int64_t next_start_unix_ns;
} run_ending;

void run_ending_deinit(run_ending *ending);

typedef struct run_recorder run_recorder;

RES_MUST_USE res_status recorder_start(const recorder_job *job, const counter_set *counters,
                                       run_recorder **out, res_error *err);

/* A run that was not ended stays unfinished. It takes NULL. */
void recorder_destroy(run_recorder *recorder);

/* Where sources put their records. A round must end several times a second, even if empty. */
record_queue *recorder_queue(run_recorder *recorder);

/* No more thread switches will come, in this file or a later one. */
void recorder_stop_switches(run_recorder *recorder);

/* Reports a failure of its thread, without waiting. */
RES_MUST_USE res_status recorder_check(run_recorder *recorder, res_error *err);

/* Between rounds: has the thread end the run after the records so far, and go on in a new file. The
 * ending is the thread's until recorder_is_rotating is false, and must outlive the recorder. */
RES_MUST_USE res_status recorder_rotate(run_recorder *recorder, run_ending *ending, res_error *err);

bool recorder_is_rotating(const run_recorder *recorder);

/* Writes the rest, and adds to the outcome what the records showed. */
RES_MUST_USE res_status recorder_end(run_recorder *recorder, run_ending *ending, res_error *err);

#endif
