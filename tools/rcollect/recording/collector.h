/* All that one call of rcollect works with. */
#ifndef RCOLLECT_RECORDING_COLLECTOR_H
#define RCOLLECT_RECORDING_COLLECTOR_H

#include "capture/records/pipeline.h"
#include "rcollect/recording/result_folder.h"
#include "rcollect/runtimes/cleanup.h"
#include "rcollect/targets/attach.h"
#include "rcollect/targets/command.h"
#include "rcollect/targets/pinning.h"
#include "rcollect/targets/sides.h"

/* The way from the kernel to the result, which one run uses at a time. */
typedef struct record_channel {
    ring_set rings;
    res_pipeline *pipeline; /* NULL until a run takes samples */
} record_channel;

typedef struct collector_state {
    const collect_options *options;
    side_list sides;
    attach_target target;
    event_plan plan;
    cpu_pinning pinning;
    record_channel channels[2]; /* the second is for --together */
    result_file file;
    result_folder folder; /* closed without --rotate */
    signal_watch signals;
    command_setting setting;
    runtime_cleanup *cleanup; /* NULL without --runtimes */

    uint64_t run_count;
    uint64_t sample_count;
    res_run_outcome sums; /* over the runs; RES_RUN_CPU_TIMES only if all have them */
    note_list notes;
    size_t open_runs;            /* while there are any, the file cannot be finished */
    bool has_unsampled_programs; /* the notes name them */
    bool has_target_ended;
    bool has_shown_failure;
    int exit_status;
} collector_state;

/* Records one run, and sets the collector's exit status. */
RES_MUST_USE res_status collector_record_run(collector_state *collector, const command_side *side,
                                             res_error *err);

/* Records both sides at once. The exit status is that of the first which fails. */
RES_MUST_USE res_status collector_record_together(collector_state *collector, res_error *err);

/* Stores the source files of the hot functions of all runs. */
RES_MUST_USE res_status collector_embed_source(collector_state *collector, res_error *err);

/* Stores the machine code of those that are hot by themselves. */
RES_MUST_USE res_status collector_embed_code(collector_state *collector, res_error *err);

/* Tells what the finished result holds, and what it lacks. */
RES_MUST_USE res_status collector_print_summary(const collector_state *collector, res_error *err);

#endif
