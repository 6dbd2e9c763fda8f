/* One run, as the main thread sees it. That thread drains the rings, keeps the time and watches
 * for signals and for the end, and waits for nothing else.
 *
 * A run is prepared, launched, advanced whenever a watched descriptor is readable or its wait is
 * over, and finished. collector_record_run does so for one, and together.c for two at once. */
#ifndef RCOLLECT_RECORDING_RUN_H
#define RCOLLECT_RECORDING_RUN_H

#include "rcollect/agent/link.h"
#include "rcollect/events/map_alarm.h"
#include "rcollect/recording/collector.h"
#include "rcollect/recording/recorder.h"
#include "rcollect/recording/switch_limit.h"
#include "rcollect/wall/tracker.h"

#include <poll.h>

typedef enum run_phase { PHASE_DELAY, PHASE_SAMPLING, PHASE_OVER } run_phase;

typedef RES_VEC(struct pollfd) poll_list;

typedef struct run_state {
    collector_state *collector;
    record_channel *channel;
    const command_side *side;
    bool has_command;
    command_process command;
    counter_set counters;
    agent_link *agent;  /* NULL if we run without one */
    wall_tracker *wall; /* NULL without --wall */
    run_recorder *recorder;
    map_alarm alarm;
    bool is_mapping; /* the alarm has just gone off, so rounds are short and it is not watched */
    poll_list watched;
    switch_limit switches;

    run_phase phase;
    uint64_t begin_ns; /* of sampling: planned, until it has come */
    uint64_t end_ns;
    uint64_t rotation_ns; /* when the next file is due */
    int64_t start_unix_ns;
    bool was_cut_short; /* the command ran on after the sampling */
    bool is_done;       /* its last records were drained */
    cpu_times target_at_begin;
    uint64_t stolen_at_launch_ns;
    run_ending ending;
    run_ending rotated; /* of the last file, until it is in the sums */
} run_state;

run_state run_init(collector_state *collector, record_channel *channel, const command_side *side);

void run_deinit(run_state *run);

/* Opens the events, and creates the command's process, which is held before its exec. */
RES_MUST_USE res_status run_prepare(run_state *run, res_error *err);

/* Lets the command exec. If it cannot, this sets the collector's exit status. */
RES_MUST_USE res_status run_launch(run_state *run, res_error *err);

/* Begins the run in the result. */
RES_MUST_USE res_status run_start_recorder(run_state *run, res_error *err);

/* The longest that the next run_advance can wait; less than a second. */
uint64_t run_wait_ns(const run_state *run);

/* Drains one round, and notices the end. The caller has taken the signals. */
RES_MUST_USE res_status run_advance(run_state *run, res_error *err);

/* After a failure of ours, stops observing. If the command runs on, it says so. */
void run_abandon(run_state *run, const res_error *failure);

/* Once it is done: ends the run in the result, and sets the collector's exit status. */
RES_MUST_USE res_status run_finish(run_state *run, res_error *err);

#endif
