#include "rcollect/recording/run.h"

#include "common/units.h"
#include "rcollect/events/perf_event_open.h"
#include "rcollect/recording/cpu_time.h"
#include "rcollect/system.h"

#define ROUND_NS (50 * NS_PER_MS)
#define SHORT_ROUND_NS (4 * NS_PER_MS)
#define NEVER UINT64_MAX

enum { WATCH_SIGNALS, WATCH_TARGET, WATCH_ALARM, WATCH_RINGS };

run_state run_init(collector_state *collector, record_channel *channel, const command_side *side)
{
    const collect_options *options = collector->options;
    return (run_state){
        .collector = collector,
        .channel = channel,
        .side = side,
        .alarm = MAP_ALARM_INIT,
        .has_command = options->scope == SCOPE_COMMAND,
        .counters = {&collector->plan, options->only_counts ? NULL : &channel->rings}};
}

void run_deinit(run_state *run)
{
    command_cancel(&run->command);
    map_alarm_close(&run->alarm);
    counters_close(&run->counters);
    recorder_destroy(run->recorder);
    wall_destroy(run->wall);
    agent_link_destroy(run->agent);
    res_vec_deinit(&run->watched);
    switch_limit_deinit(&run->switches);
    run_ending_deinit(&run->ending);
    run_ending_deinit(&run->rotated);
}

/* ---- Starting ---- */

static res_status watch(run_state *run, int fd, res_error *err)
{
    return res_vec_push(&run->watched, ((struct pollfd){.fd = fd, .events = POLLIN}), err);
}

/* Most programs have no tasks, so the lack of the agent need not stop their recording. */
static res_status link_agent(run_state *run, res_error *err)
{
    const collector_state *collector = run->collector;
    res_status status = agent_link_create(collector->options, &collector->plan, &run->agent, err);
    if (status == RES_OK || collector->options->starts_paused || collector->plan.uses_timers)
        return status;
    res_listener notes = notes_listener(&run->ending.notes);
    res_remark(&notes, "tasks and pauses were not recorded: %s", err->message);
    return RES_OK;
}

res_status run_prepare(run_state *run, res_error *err)
{
    collector_state *collector = run->collector;
    RES_TRY(res_allocate(&run->ending.totals, collector->plan.events.specs.count, err));
    RES_TRY(watch(run, collector->signals.fd, err));
    RES_TRY(watch(run, collector->target.exit_fd, err));
    RES_TRY(watch(run, run->alarm.fd, err));
    for (size_t i = 0; i < run->channel->rings.rings.count; i++)
        RES_TRY(watch(run, run->channel->rings.rings.items[i].fd, err));
    if (!run->has_command) {
        res_listener notes = notes_listener(&run->ending.notes);
        if (collector->options->scope == SCOPE_PROCESS)
            RES_TRY(descendants_init(&run->ending.gaps.descendants, NULL, err));
        return target_attach(&collector->target, &run->counters, &notes, err);
    }
    RES_TRY(link_agent(run, err));
    char *const *variables = agent_link_variables(run->agent);
    RES_TRY(descendants_init(&run->ending.gaps.descendants, variables ? variables[0] : NULL, err));
    RES_TRY(command_hold(&run->command, run->side->started, variables, &collector->setting, err));
    if (!collector->setting.is_detached)
        signals_start_witness(&collector->signals);
    return collector->plan.uses_timers ? RES_OK
                                       : counters_open(&run->counters, run->command.pid, err);
}

static void set_alarm(run_state *run)
{
    const collector_state *collector = run->collector;
    const res_ids *running = &collector->target.running;
    if (collector->plan.uses_timers || collector->options->only_counts)
        return;
    pid_t tid = run->has_command ? run->command.pid : KERNEL_ANY;
    if (collector->options->scope == SCOPE_PROCESS && running->count)
        tid = (pid_t)running->items[0];
    map_alarm_open(&run->alarm, tid, &collector->plan.cpus);
    run->watched.items[WATCH_ALARM].fd = run->alarm.fd;
}

res_status run_launch(run_state *run, res_error *err)
{
    set_alarm(run);
    collector_state *collector = run->collector;
    const collect_options *options = collector->options;
    run->stolen_at_launch_ns = cpu_time_stolen_ns();
    const wall_job job = {options, &run->channel->rings, run->agent,
                          run->has_command ? NULL : &collector->target};
    if (options->has_wall)
        RES_TRY(wall_create(&job, &run->wall, err));
    run->begin_ns = system_now_ns(CLOCK_MONOTONIC) + options->delay_ns;
    run->end_ns = options->duration_ns ? run->begin_ns + options->duration_ns : NEVER;
    run->rotation_ns = options->rotation_ns ? run->begin_ns + options->rotation_ns : NEVER;
    run->start_unix_ns = (int64_t)(system_now_ns(CLOCK_REALTIME) + options->delay_ns);
    if (!run->has_command)
        return RES_OK;
    if (!options->delay_ns) {
        run->phase = PHASE_SAMPLING; /* its exec switches the events on */
        wall_begin(run->wall, run->begin_ns);
    }
    res_status status = command_release(&run->command, run->side->started[0], err);
    if (status != RES_OK)
        collector->exit_status = run->command.exit_status;
    return status;
}

res_status run_start_recorder(run_state *run, res_error *err)
{
    collector_state *collector = run->collector;
    const recorder_job job = {.options = collector->options,
                              .plan = &collector->plan,
                              .file = &collector->file,
                              .folder = &collector->folder,
                              .pipeline = &run->channel->pipeline,
                              .side = run->side->label,
                              .pair = collector->sides.pair,
                              .command = run->has_command ? run->side->shown
                                                          : collector->target.command.items,
                              .target = run->has_command ? NULL : &collector->target,
                              .cleanup = collector->cleanup,
                              .start_unix_ns = run->start_unix_ns,
                              .origin_ns = run->begin_ns,
                              .listener = notes_listener(&collector->notes)};
    collector->open_runs++;
    return recorder_start(&job, &run->counters, &run->recorder, err);
}

/* ---- Describing ---- */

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

static cpu_times times_of_command(const run_state *run)
{
    return (cpu_times){timeval_ns(run->command.usage.ru_utime),
                       timeval_ns(run->command.usage.ru_stime)};
}

static void remark_on_whole_command(const run_state *run, const char *cause,
                                    const res_listener *notes)
{
    cpu_times used = times_of_command(run);
    res_remark(notes, "%s; it took %s of user and %s of system time in all", cause,
               units_duration((double)used.user_ns).text,
               units_duration((double)used.system_ns).text);
}

static void describe_command(run_state *run, const res_listener *notes)
{
    res_run_outcome *outcome = &run->ending.outcome;
    outcome->flags |= RES_RUN_EXITED;
    outcome->exit_status = run->command.exit_status;
    /* Its times cover its whole life, so they would not match the samples of a part of it. */
    if (run->was_cut_short || run->collector->options->delay_ns ||
        agent_link_was_paused(run->agent))
        remark_on_whole_command(run, "only part of the command was recorded", notes);
    else
        set_cpu_times(outcome, times_of_command(run));
    if ((outcome->flags & RES_RUN_CPU_TIMES) && run->command.has_own_peak)
        outcome->max_rss_bytes = (uint64_t)run->command.usage.ru_maxrss * 1024;
}

/* The recorder takes the CPU time of a file from its events. Timers know only what they sampled. */
static void describe_part_of_command(const run_state *run, res_run_outcome *outcome,
                                     const res_listener *notes)
{
    bool uses_timers = run->collector->plan.uses_timers;
    if (run->is_done) {
        outcome->flags |= RES_RUN_EXITED;
        outcome->exit_status = run->command.exit_status;
    }
    if (run->is_done && uses_timers)
        remark_on_whole_command(run, "timers cannot divide the command's CPU time among files",
                                notes);
    if (!uses_timers && !agent_link_was_paused(run->agent))
        set_cpu_times(outcome, (cpu_times){0});
}

static void remark_on_starved_events(const event_plan *plan, const res_counter *totals,
                                     const res_listener *notes)
{
    name_text starved = {""};
    for (size_t i = 0; i < plan->events.specs.count; i++) {
        if (totals[i].enabled_ns && !totals[i].running_ns)
            name_text_add(&starved, plan->events.specs.items[i].name);
    }
    if (*starved.text)
        res_remark(notes,
                   "%s never got a hardware counter, so there is no count; try smaller groups or "
                   "a longer run%s",
                   starved.text,
                   plan->machine.has_watchdog
                       ? ", or free the watchdog's counter with sysctl kernel.nmi_watchdog=0"
                       : "");
}

static void describe_ending(run_state *run, run_ending *ending, uint64_t end_ns)
{
    const collector_state *collector = run->collector;
    res_run_outcome *outcome = &ending->outcome;
    res_listener notes = notes_listener(&ending->notes);
    *outcome = (res_run_outcome){RES_SIZE(res_run_outcome), .elapsed_ns = end_ns - run->begin_ns};
    if (!outcome->elapsed_ns)
        res_remark(&notes, "the run ended before the delay was over");
    /* It holds the other command's turns too. As unknown, it misleads no reader. */
    if (collector->options->together_cpus)
        outcome->elapsed_ns = 0;
    agent_link_describe(run->agent, outcome, &notes);
    ending->stolen_ns = cpu_time_stolen_ns() - run->stolen_at_launch_ns;
    ending->has_subject_ended = run->has_command ? run->is_done : collector->has_target_ended;
    wall_describe(run->wall, &notes);
    ending->timer_hz = agent_link_timer_hz(run->agent);
    ending->dropped = recorder_queue(run->recorder)->dropped;
    recorder_queue(run->recorder)->dropped = 0;
    if (run->has_command && collector->options->rotation_ns)
        describe_part_of_command(run, outcome, &notes);
    else if (run->has_command)
        describe_command(run, &notes);
    else if (outcome->elapsed_ns && collector->target.has_times)
        set_cpu_times(
            outcome,
            (cpu_times){collector->target.used.user_ns - run->target_at_begin.user_ns,
                        collector->target.used.system_ns - run->target_at_begin.system_ns});
    remark_on_starved_events(&collector->plan, ending->totals, &notes);
}

static void add_to_sums(const run_state *run, const run_ending *ending)
{
    collector_state *collector = run->collector;
    const res_run_outcome *outcome = &ending->outcome;
    res_run_outcome *sums = &collector->sums;
    sums->flags = collector->run_count++ ? sums->flags & outcome->flags : outcome->flags;
    sums->elapsed_ns += outcome->elapsed_ns;
    sums->user_ns += outcome->user_ns;
    sums->system_ns += outcome->system_ns;
    sums->thread_count += outcome->thread_count;
    sums->lost_samples += outcome->lost_samples;
    sums->throttles += outcome->throttles;
    sums->cut_stacks += outcome->cut_stacks;
    collector->has_unsampled_programs |= ending->gaps.remarks.entries.count > 0;
    collector->sample_count += ending->sample_count;
}

/* ---- Rotating ---- */

/* Each file holds its own notes, so the summary can do with a few. */
static void count_rotated(run_state *run)
{
    enum { MOST_NOTES = 8 };
    if (!run->rotated.next_origin_ns || recorder_is_rotating(run->recorder))
        return;
    add_to_sums(run, &run->rotated);
    run_ending_deinit(&run->rotated);
    for (note_list *notes = &run->collector->notes; notes->count > MOST_NOTES;)
        free(notes->items[--notes->count]);
}

/* A file grows on for as long as the one before is being finished. */
static bool is_rotation_due(const run_state *run, uint64_t now_ns)
{
    return run->phase == PHASE_SAMPLING && now_ns >= run->rotation_ns && now_ns < run->end_ns &&
           !run->rotated.next_origin_ns;
}

/* After the round that drained all records from before `now_ns`. The events stay on. */
static res_status rotate(run_state *run, uint64_t now_ns, res_error *err)
{
    run_ending *next = &run->ending;
    run_ending *past = &run->rotated;
    *past = (run_ending){.notes = next->notes, .next_origin_ns = now_ns};
    next->notes = (note_list){0};
    past->next_start_unix_ns =
        (int64_t)(system_now_ns(CLOCK_REALTIME) - (system_now_ns(CLOCK_MONOTONIC) - now_ns));
    gaps_rotate(&next->gaps, &past->gaps);
    RES_TRY(res_allocate(&past->totals, run->collector->plan.events.specs.count, err));
    RES_TRY(counters_read(&run->counters, past->totals, &past->lost_in_rings, err));
    describe_ending(run, past, now_ns);
    RES_TRY(agent_link_rotate(run->agent, err));
    uint64_t period_ns = run->collector->options->rotation_ns;
    run->rotation_ns += ((now_ns - run->rotation_ns) / period_ns + 1) * period_ns;
    run->begin_ns = now_ns;
    run->target_at_begin = run->collector->target.used;
    run->stolen_at_launch_ns += past->stolen_ns;
    return recorder_rotate(run->recorder, past, err);
}

/* ---- Following ---- */

static void begin_sampling(run_state *run)
{
    if (!run->has_command) {
        target_update(&run->collector->target);
        run->target_at_begin = run->collector->target.used;
    }
    agent_link_hold(run->agent, false);
    counters_switch_events(&run->counters, true);
    wall_begin(run->wall, run->begin_ns);
    run->phase = PHASE_SAMPLING;
}

/* Before a file's end, does what was put off to save time. */
static void catch_up(run_state *run)
{
    wall_look_at_all(run->wall);
    if (!run->has_command)
        target_update(&run->collector->target);
}

static void end_sampling(run_state *run)
{
    catch_up(run);
    wall_end(run->wall, system_now_ns(CLOCK_MONOTONIC));
    counters_switch_events(&run->counters, false);
    agent_link_hold(run->agent, true);
    run->end_ns = system_now_ns(CLOCK_MONOTONIC);
    counters_switch_tracker(&run->counters, false);
    if (run->phase == PHASE_DELAY)
        run->begin_ns = run->end_ns;
    run->phase = PHASE_OVER;
}

static bool has_subject_ended(run_state *run)
{
    collector_state *collector = run->collector;
    if (run->has_command)
        return command_has_ended(&run->command);
    collector->has_target_ended = !target_follow(&collector->target);
    return collector->has_target_ended || collector->signals.wants_stop;
}

uint64_t run_wait_ns(const run_state *run)
{
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    uint64_t until_ns = run->phase == PHASE_DELAY      ? run->begin_ns
                        : run->phase == PHASE_SAMPLING ? run->end_ns
                                                       : NEVER;
    if (run->phase == PHASE_SAMPLING && run->rotation_ns < until_ns)
        until_ns = run->rotation_ns <= now_ns && recorder_is_rotating(run->recorder)
                       ? now_ns + SHORT_ROUND_NS
                       : run->rotation_ns;
    uint64_t wait_ns = until_ns > now_ns ? until_ns - now_ns : 0;
    uint64_t round_ns =
        run->is_mapping || agent_link_is_pressed(run->agent) ? SHORT_ROUND_NS : ROUND_NS;
    return wait_ns < round_ns ? wait_ns : round_ns;
}

/* Every source of records is drained here. */
static void drain_round(run_state *run, uint64_t file_end_ns)
{
    record_queue *queue = recorder_queue(run->recorder);
    queue_begin_round(queue);
    size_t round_start = queue->waiting.count;
    if (run->wall)
        wall_drain(run->wall, queue, file_end_ns);
    else
        rings_drain(&run->channel->rings, queue, file_end_ns);
    agent_link_drain(run->agent, queue, round_start, run->is_done);
    if (file_end_ns != NEVER)
        agent_link_send_totals(run->agent, file_end_ns);
    queue_end_round(queue);
}

static res_status limit_switches(run_state *run, uint64_t now_ns, res_error *err)
{
    bool is_exceeded;
    RES_TRY(switch_limit_check(&run->switches, &run->channel->rings, now_ns, &is_exceeded, err));
    if (is_exceeded && run->phase == PHASE_SAMPLING) {
        counters_stop_switches(&run->counters);
        recorder_stop_switches(run->recorder);
    }
    return RES_OK;
}

/* Maps come in bursts, and a round for each would cost too much. */
static void handle_alarm(run_state *run)
{
    struct pollfd *watched = &run->watched.items[WATCH_ALARM];
    run->is_mapping = map_alarm_take(&run->alarm) || watched->revents;
    *watched = (struct pollfd){.fd = run->is_mapping ? -1 : run->alarm.fd, .events = POLLIN};
}

res_status run_advance(run_state *run, res_error *err)
{
    handle_alarm(run);
    bool has_ended = has_subject_ended(run);
    bool is_due = run->phase == PHASE_SAMPLING && system_now_ns(CLOCK_MONOTONIC) >= run->end_ns;
    if (run->phase != PHASE_OVER && (has_ended || is_due)) {
        run->was_cut_short = !has_ended;
        end_sampling(run);
    }
    run->is_done = run->has_command ? has_ended : run->phase == PHASE_OVER;
    count_rotated(run);
    bool rotates = is_rotation_due(run, system_now_ns(CLOCK_MONOTONIC));
    if (rotates)
        catch_up(run);
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    drain_round(run, rotates ? now_ns : NEVER);
    if (run->collector->plan.has_switches)
        RES_TRY(limit_switches(run, now_ns, err));
    if (rotates)
        RES_TRY(rotate(run, now_ns, err));
    if (run->collector->plan.uses_timers && run->phase == PHASE_SAMPLING)
        RES_TRY(gaps_watch_timers(&run->ending.gaps, run->command.pid, err));
    return recorder_check(run->recorder, err);
}

static res_status follow(run_state *run, res_error *err)
{
    while (!run->is_done) {
        if (run->phase == PHASE_DELAY && system_now_ns(CLOCK_MONOTONIC) >= run->begin_ns)
            begin_sampling(run);
        wall_poll(run->wall, run->watched.items, run->watched.count, run_wait_ns(run));
        signals_take(&run->collector->signals, run->command.pid);
        RES_TRY(run_advance(run, err));
    }
    return RES_OK;
}

void run_abandon(run_state *run, const res_error *failure)
{
    counters_close(&run->counters);
    agent_link_hold(run->agent, true);
    if (command_has_ended(&run->command) || run->collector->has_shown_failure)
        return;
    cli_remark("%s; the recording ends here, and the command runs on", failure->message);
    run->collector->has_shown_failure = true;
}

/* Our failure is not the command's: it runs on, unobserved. */
static void wait_unrecorded_for_command(run_state *run, const res_error *failure)
{
    run_abandon(run, failure);
    while (!command_has_ended(&run->command)) {
        poll(&run->watched.items[WATCH_SIGNALS], 1, -1);
        signals_take(&run->collector->signals, run->command.pid);
    }
}

/* ---- Ending ---- */

res_status run_finish(run_state *run, res_error *err)
{
    RES_TRY(counters_read(&run->counters, run->ending.totals, &run->ending.lost_in_rings, err));
    counters_close(&run->counters);
    describe_ending(run, &run->ending, run->end_ns);
    RES_TRY(recorder_end(run->recorder, &run->ending, err));
    run->collector->open_runs--;
    count_rotated(run);
    add_to_sums(run, &run->ending);
    run->collector->exit_status = run->command.exit_status;
    return RES_OK;
}

res_status collector_record_run(collector_state *collector, const command_side *side,
                                res_error *err)
{
    RES_SCOPED(run_deinit) run_state run = run_init(collector, &collector->channels[0], side);
    collector->exit_status = STATUS_OWN_FAILURE;
    RES_TRY(run_prepare(&run, err));
    RES_TRY(run_launch(&run, err));
    res_status status = run_start_recorder(&run, err);
    if (status == RES_OK)
        status = follow(&run, err);
    if (status == RES_OK)
        return run_finish(&run, err);
    wait_unrecorded_for_command(&run, err);
    return status;
}
