/* One run, as the main thread sees it. That thread drains the rings, keeps the time and watches
 * for signals and for the end, and waits for nothing else. */
#include "rcollect/session.h"

#include "common/units.h"
#include "rcollect/recorder.h"
#include "rcollect/system.h"

#include <poll.h>

#define ROUND_NS (50 * NS_PER_MS)
#define NEVER UINT64_MAX

enum { WATCH_SIGNALS, WATCH_TARGET, WATCH_RINGS };

typedef enum run_phase { PHASE_DELAY, PHASE_SAMPLING, PHASE_OVER } run_phase;

typedef struct run_state {
    collect_session *session;
    bool has_command;
    command_process command;
    counter_set counters;
    run_recorder *recorder;
    RES_VEC(struct pollfd) watched;

    run_phase phase;
    uint64_t begin_ns; /* of sampling: planned, until it has come */
    uint64_t end_ns;
    bool was_cut_short; /* the command ran on after the sampling */
    cpu_times target_at_begin;
    run_ending ending;
} run_state;

static void run_deinit(run_state *run)
{
    command_cancel(&run->command);
    counters_close(&run->counters);
    recorder_destroy(run->recorder);
    res_vec_deinit(&run->watched);
    free(run->ending.totals);
    notes_deinit(&run->ending.notes);
}

/* ---- Starting ---- */

static res_status watch(run_state *run, int fd, res_error *err)
{
    return res_vec_push(&run->watched, ((struct pollfd){.fd = fd, .events = POLLIN}), err);
}

static res_status prepare(run_state *run, const command_side *side, res_error *err)
{
    collect_session *session = run->session;
    RES_TRY(res_allocate(&run->ending.totals, session->plan.events.specs.count, err));
    RES_TRY(watch(run, session->signals.fd, err));
    RES_TRY(watch(run, session->target.exit_fd, err));
    for (size_t i = 0; i < session->rings.rings.count; i++)
        RES_TRY(watch(run, session->rings.rings.items[i].fd, err));
    if (!run->has_command) {
        res_listener notes = notes_listener(&run->ending.notes);
        return target_attach(&session->target, &run->counters, &notes, err);
    }
    RES_TRY(command_hold(&run->command, side->started, &session->setting, err));
    signals_start_witness(&session->signals);
    return counters_open(&run->counters, run->command.pid, err);
}

static res_status launch(run_state *run, const command_side *side, recorder_job *job,
                         res_error *err)
{
    collect_session *session = run->session;
    const collect_options *options = session->options;
    run->begin_ns = system_now_ns(CLOCK_MONOTONIC) + options->delay_ns;
    run->end_ns = options->duration_ns ? run->begin_ns + options->duration_ns : NEVER;
    *job = (recorder_job){.options = options,
                          .plan = &session->plan,
                          .file = &session->file,
                          .side = side->label,
                          .command = run->has_command ? side->shown : session->target.command.items,
                          .running_pid = run->has_command ? 0 : session->target.pid,
                          .start_unix_ns =
                              (int64_t)(system_now_ns(CLOCK_REALTIME) + options->delay_ns),
                          .origin_ns = run->begin_ns,
                          .listener = notes_listener(&session->notes)};
    if (!run->has_command) {
        counters_switch_tracker(&run->counters, true);
        return RES_OK;
    }
    if (!options->delay_ns)
        run->phase = PHASE_SAMPLING; /* its exec switches the events on */
    res_status status = command_release(&run->command, side->started[0], err);
    if (status != RES_OK)
        session->exit_status = run->command.exit_status;
    return status;
}

/* ---- Following ---- */

static void begin_sampling(run_state *run)
{
    if (!run->has_command) {
        target_update(&run->session->target);
        run->target_at_begin = run->session->target.used;
    }
    counters_switch_events(&run->counters, true);
    run->phase = PHASE_SAMPLING;
}

static void end_sampling(run_state *run)
{
    counters_switch_events(&run->counters, false);
    run->end_ns = system_now_ns(CLOCK_MONOTONIC);
    counters_switch_tracker(&run->counters, false);
    if (run->phase == PHASE_DELAY)
        run->begin_ns = run->end_ns;
    run->phase = PHASE_OVER;
}

static bool has_subject_ended(run_state *run)
{
    collect_session *session = run->session;
    signals_take(&session->signals, run->command.pid);
    if (run->has_command)
        return command_has_ended(&run->command);
    session->has_target_ended = !target_update(&session->target);
    return session->has_target_ended || session->signals.wants_stop;
}

static void wait_for_news(run_state *run)
{
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    uint64_t until_ns = run->phase == PHASE_DELAY      ? run->begin_ns
                        : run->phase == PHASE_SAMPLING ? run->end_ns
                                                       : NEVER;
    uint64_t wait_ns = until_ns > now_ns ? until_ns - now_ns : 0;
    const struct timespec timeout = {.tv_nsec = (long)(wait_ns < ROUND_NS ? wait_ns : ROUND_NS)};
    ppoll(run->watched.items, run->watched.count, &timeout, NULL);
}

/* Every source of records is drained here. */
static void drain_round(run_state *run)
{
    record_queue *queue = recorder_queue(run->recorder);
    queue_begin_round(queue);
    rings_drain(&run->session->rings, queue);
    queue_end_round(queue);
}

static res_status follow(run_state *run, res_error *err)
{
    for (bool is_done = false; !is_done;) {
        if (run->phase == PHASE_DELAY && system_now_ns(CLOCK_MONOTONIC) >= run->begin_ns)
            begin_sampling(run);
        wait_for_news(run);
        bool has_ended = has_subject_ended(run);
        bool is_due = run->phase == PHASE_SAMPLING && system_now_ns(CLOCK_MONOTONIC) >= run->end_ns;
        if (run->phase != PHASE_OVER && (has_ended || is_due)) {
            run->was_cut_short = !has_ended;
            end_sampling(run);
        }
        drain_round(run);
        RES_TRY(recorder_check(run->recorder, err));
        is_done = run->has_command ? has_ended : run->phase == PHASE_OVER;
    }
    return RES_OK;
}

/* Our failure is not the command's: it runs on, unobserved. */
static void outlast_command(run_state *run, const res_error *failure)
{
    counters_close(&run->counters);
    if (command_has_ended(&run->command))
        return;
    cli_remark("%s; the recording ends here, and the command runs on", failure->message);
    run->session->has_shown_failure = true;
    while (!has_subject_ended(run))
        poll(&run->watched.items[WATCH_SIGNALS], 1, -1);
}

/* ---- Ending ---- */

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void set_cpu_times(res_run_outcome *outcome, cpu_times times)
{
    outcome->flags |= RES_RUN_CPU_TIMES;
    outcome->user_ns = times.user_ns;
    outcome->system_ns = times.system_ns;
}

static void describe_command(run_state *run, const res_listener *notes)
{
    res_run_outcome *outcome = &run->ending.outcome;
    outcome->flags |= RES_RUN_EXITED;
    outcome->exit_status = run->command.exit_status;
    cpu_times used = {timeval_ns(run->command.usage.ru_utime),
                      timeval_ns(run->command.usage.ru_stime)};
    /* Its times cover its whole life, so they would not match the samples of a part of it. */
    if (run->was_cut_short || run->session->options->delay_ns)
        res_remark(notes,
                   "only part of the command was recorded; it took %s of user and %s of "
                   "system time in all",
                   units_duration((double)used.user_ns).text,
                   units_duration((double)used.system_ns).text);
    else
        set_cpu_times(outcome, used);
}

static void describe_ending(run_state *run)
{
    const collect_session *session = run->session;
    res_run_outcome *outcome = &run->ending.outcome;
    res_listener notes = notes_listener(&run->ending.notes);
    *outcome =
        (res_run_outcome){RES_INIT(res_run_outcome), .elapsed_ns = run->end_ns - run->begin_ns};
    if (!outcome->elapsed_ns)
        res_remark(&notes, "the run ended before the delay was over");
    if (run->has_command)
        describe_command(run, &notes);
    else if (outcome->elapsed_ns)
        set_cpu_times(outcome,
                      (cpu_times){session->target.used.user_ns - run->target_at_begin.user_ns,
                                  session->target.used.system_ns - run->target_at_begin.system_ns});
    for (size_t i = 0; i < session->plan.events.specs.count; i++) {
        if (run->ending.totals[i].enabled_ns && !run->ending.totals[i].running_ns)
            res_remark(&notes, "%s never got a hardware counter, so it has no count",
                       session->plan.events.specs.items[i].name);
    }
}

static void add_to_sums(collect_session *session, const res_run_outcome *outcome)
{
    res_run_outcome *sums = &session->sums;
    sums->flags = session->run_count++ ? sums->flags & outcome->flags : outcome->flags;
    sums->elapsed_ns += outcome->elapsed_ns;
    sums->user_ns += outcome->user_ns;
    sums->system_ns += outcome->system_ns;
    sums->thread_count += outcome->thread_count;
    sums->lost_samples += outcome->lost_samples;
    sums->throttles += outcome->throttles;
    sums->cut_stacks += outcome->cut_stacks;
}

res_status session_record_run(collect_session *session, const command_side *side, res_error *err)
{
    RES_SCOPED(run_deinit) run_state run = {
        .session = session,
        .has_command = session->options->scope == SCOPE_COMMAND,
        .counters = {&session->plan, session->options->only_counts ? NULL : &session->rings}};
    session->exit_status = STATUS_OWN_FAILURE;
    recorder_job job;
    RES_TRY(prepare(&run, side, err));
    RES_TRY(launch(&run, side, &job, err));
    session->has_open_run = true;
    res_status status = recorder_start(&job, &run.counters, &run.recorder, err);
    if (status == RES_OK)
        status = follow(&run, err);
    if (status != RES_OK) {
        outlast_command(&run, err);
        return status;
    }
    RES_TRY(counters_read(&run.counters, run.ending.totals, &run.ending.lost_in_rings, err));
    counters_close(&run.counters);
    describe_ending(&run);
    RES_TRY(recorder_end(run.recorder, &run.ending, err));
    session->has_open_run = false;
    add_to_sums(session, &run.ending.outcome);
    session->exit_status = run.command.exit_status;
    return RES_OK;
}
