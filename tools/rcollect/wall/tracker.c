#include "rcollect/wall/tracker.h"

#include "rcollect/system.h"
#include "rcollect/targets/cgroup.h"
#include "rcollect/wall/threads.h"

#include <stdio.h>
#include <unistd.h>

#define ROLL_CALL_INTERVAL_NS (100 * NS_PER_MS)

enum {
    FEWEST_LOOKS = 2, /* at a tick; between the two, as many as the CPUs could give samples */
    MOST_LOOKS = 16,
    MOST_FIRST_LOOKS = 64, /* each new thread brings one look of its own */
    RECENT_EXITS = 64,
    ROLL_CALL_PAUSE_PER_COST = 400,
    MOST_STACK_BYTES = UINT16_MAX - sizeof(wall_look) - BLOCKED_KERNEL_BYTES - sizeof(uint64_t)
};

struct wall_tracker {
    wall_job job;
    wall_threads threads;
    bool is_on;
    bool is_of_cgroup; /* forks and execs are then reported for other threads too */
    bool shows_kernel_frames;
    uint16_t stack_bytes;
    int32_t own_pid;
    size_t looks_per_tick;
    size_t first_looks;
    uint64_t next_tick_ns;
    uint64_t next_roll_call_ns;
    uint64_t random;
    /* The whole machine's switches go on for a moment after a thread's exit. */
    int32_t recent_exits[RECENT_EXITS];
    size_t exit_count;
    uint64_t overflows;
};

res_status wall_check_access(const attach_target *target, res_error *err)
{
    RES_TRY(blocked_check_access(getpid(), err));
    for (size_t i = 0; i < target->processes.count; i++)
        RES_TRY(blocked_check_access(target->processes.items[i].pid, err));
    return RES_OK;
}

res_status wall_create(const wall_job *job, wall_tracker **out, res_error *err)
{
    const event_plan *plan = job->rings->plan;
    const struct perf_event_attr *clock = &plan->events.specs.items[plan->wall_clock].attr;
    uint32_t stack_bytes = job->options->stacks == STACKS_NONE ? 0 : job->options->stack_bytes;
    size_t cpu_count = plan->cpus.count;
    RES_TRY(res_allocate(out, 1, err));
    **out = (wall_tracker){
        *job,
        {job->agent, plan_period_ns(clock), !clock->exclude_kernel && !clock->exclude_user},
        .is_of_cgroup = job->target && job->target->part.cgroup_fd >= 0,
        .shows_kernel_frames =
            stack_bytes && !clock->exclude_kernel && blocked_shows_kernel_frames(),
        .stack_bytes = (uint16_t)(stack_bytes < MOST_STACK_BYTES ? stack_bytes : MOST_STACK_BYTES),
        .own_pid = getpid(),
        .looks_per_tick = cpu_count < FEWEST_LOOKS ? FEWEST_LOOKS
                          : cpu_count > MOST_LOOKS ? MOST_LOOKS
                                                   : cpu_count,
        .random = system_now_ns(CLOCK_MONOTONIC)};
    return RES_OK;
}

void wall_destroy(wall_tracker *wall)
{
    if (wall)
        wall_threads_deinit(&wall->threads);
    free(wall);
}

/* ---- Following the rings ---- */

static wall_thread *add_thread(wall_tracker *wall, const ring_notice *notice, wall_state state)
{
    wall->first_looks += wall->first_looks < wall->threads.live.count + 1;
    return wall_threads_add(&wall->threads, notice->pid, notice->tid, state, notice->time_ns);
}

static bool has_just_exited(const wall_tracker *wall, int32_t tid)
{
    for (size_t i = 0; i < RECENT_EXITS; i++) {
        if (wall->recent_exits[i] == tid)
            return true;
    }
    return false;
}

/* Its charges come just before the record, while the thread still has its name and its maps. */
static void end_running_thread(wall_threads *threads, wall_thread *thread,
                               const ring_notice *notice)
{
    wall_threads_switch(threads, thread, WALL_IS_READY, notice->time_ns - 1);
    wall_threads_end(threads, thread, notice->time_ns - 1);
}

/* A thread that calls exec ends all others, and takes over the first one's tid. */
static void follow_exec(wall_tracker *wall, const ring_notice *notice, wall_thread *thread)
{
    wall_threads *threads = &wall->threads;
    bool is_ours = thread || !wall->is_of_cgroup;
    if (thread)
        end_running_thread(threads, thread, notice);
    for (size_t i = threads->live.count; !thread && i-- > 0;) {
        if (threads->live.items[i].pid != notice->pid)
            continue;
        end_running_thread(threads, &threads->live.items[i], notice);
        is_ours = true;
    }
    if (is_ours)
        add_thread(wall, notice, WALL_IS_RUNNING);
}

static wall_state state_after(const ring_notice *notice)
{
    if (!(notice->misc & PERF_RECORD_MISC_SWITCH_OUT))
        return WALL_IS_RUNNING;
    return notice->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? WALL_IS_READY : WALL_IS_WAITING;
}

static void follow_switch(wall_tracker *wall, const ring_notice *notice, wall_thread *thread)
{
    if (thread)
        wall_threads_switch(&wall->threads, thread, state_after(notice), notice->time_ns);
    else if (!has_just_exited(wall, notice->tid))
        add_thread(wall, notice, state_after(notice));
}

static void follow_loss(wall_tracker *wall, uint64_t time_ns)
{
    wall->overflows++;
    for (size_t i = 0; i < wall->threads.live.count; i++)
        wall_threads_doubt(&wall->threads, &wall->threads.live.items[i], time_ns);
}

static void follow_notice(void *context, const ring_notice *notice)
{
    wall_tracker *wall = context;
    wall_threads *threads = &wall->threads;
    if (notice->type == PERF_RECORD_LOST)
        follow_loss(wall, notice->time_ns);
    if (notice->tid <= 0 || notice->pid == wall->own_pid)
        return;
    wall_thread *thread = wall_threads_find(threads, notice->tid);
    switch (notice->type) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        follow_switch(wall, notice, thread);
        break;
    case PERF_RECORD_SAMPLE:
        if (thread && notice->event == wall->job.rings->plan->wall_clock)
            wall_threads_note_sample(threads, thread, notice->time_ns);
        break;
    case PERF_RECORD_FORK:
        if (!wall->is_of_cgroup || wall_threads_find(threads, notice->parent_tid))
            add_thread(wall, notice, WALL_IS_READY);
        break;
    case PERF_RECORD_COMM:
        if (notice->misc & PERF_RECORD_MISC_COMM_EXEC)
            follow_exec(wall, notice, thread);
        break;
    case PERF_RECORD_EXIT:
        wall->recent_exits[wall->exit_count++ % RECENT_EXITS] = notice->tid;
        if (thread)
            end_running_thread(threads, thread, notice);
        break;
    default:
        break;
    }
}

static uint64_t follow_until_now(wall_tracker *wall)
{
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    rings_follow(wall->job.rings, now_ns, follow_notice, wall);
    return now_ns;
}

/* No record tells that a thread has left the cgroup: its switches and samples just stop. */
static void call_roll(wall_tracker *wall)
{
    wall_threads *threads = &wall->threads;
    uint64_t asked_ns = system_now_ns(CLOCK_MONOTONIC);
    if (!wall->is_of_cgroup || asked_ns < wall->next_roll_call_ns)
        return;
    uint64_t used_ns = system_now_ns(CLOCK_THREAD_CPUTIME_ID);
    RES_AUTO_VEC res_ids members = {0};
    if (cgroup_list_threads(wall->job.target->part.cgroup_fd, &members, NULL) != RES_OK)
        return;
    system_list_sort(&members);
    uint64_t pause_ns =
        ROLL_CALL_PAUSE_PER_COST * (system_now_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
    wall->next_roll_call_ns =
        asked_ns + (pause_ns > ROLL_CALL_INTERVAL_NS ? pause_ns : ROLL_CALL_INTERVAL_NS);
    uint64_t now_ns = follow_until_now(wall);
    for (size_t i = threads->live.count; i-- > 0;) {
        wall_thread *thread = &threads->live.items[i];
        if (thread->since_ns < asked_ns && !system_list_has(&members, (uint32_t)thread->tid))
            wall_threads_lose(threads, thread, now_ns);
    }
}

/* ---- Ticks ---- */

static uint64_t draw_below(wall_tracker *wall, uint64_t limit)
{
    return res_hash_pair(wall->random++, 0) % limit;
}

/* Where there are too many, chance decides, so that no thread and no wait is favoured. */
static void look_at_some(wall_tracker *wall, size_t most)
{
    wall_threads *threads = &wall->threads;
    for (; most && threads->unseen.count; most--) {
        uint32_t tid = threads->unseen.items[draw_below(wall, threads->unseen.count)];
        wall_thread *thread = wall_threads_find(threads, (int32_t)tid);
        wall_look *look =
            wall_threads_begin_look(threads, thread, wall->stack_bytes + BLOCKED_KERNEL_BYTES,
                                    system_now_ns(CLOCK_MONOTONIC));
        if (!look)
            return;
        blocked_answer answer = blocked_look(look, wall->stack_bytes, wall->shows_kernel_frames);
        wall_threads_end_look(threads, thread, answer, system_now_ns(CLOCK_MONOTONIC));
    }
}

/* Ticks come at uneven intervals, lest they keep step with the program. */
static void tick(wall_tracker *wall)
{
    wall_threads *threads = &wall->threads;
    call_roll(wall);
    uint64_t now_ns = follow_until_now(wall);
    bool has_haste =
        threads->unseen.count > wall->looks_per_tick || wall_threads_have_haste(threads, now_ns);
    uint64_t periods = has_haste ? 1 : WALL_SLOW_PERIODS;
    wall_threads_flush(threads, periods * wall->looks_per_tick, now_ns);
    size_t extra = agent_gap(wall->looks_per_tick, threads->unseen.count);
    extra = extra < wall->first_looks ? extra : wall->first_looks;
    extra = extra < MOST_FIRST_LOOKS ? extra : MOST_FIRST_LOOKS;
    wall->first_looks -= extra;
    look_at_some(wall, wall->looks_per_tick + extra);
    wall->next_tick_ns =
        now_ns + periods * (threads->period_ns / 2 + draw_below(wall, threads->period_ns));
}

void wall_poll(wall_tracker *wall, struct pollfd *watched, size_t count, uint64_t wait_ns)
{
    bool ticks = wall && wall->is_on;
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    for (uint64_t deadline_ns = now_ns + wait_ns;;) {
        bool is_for_tick = ticks && wall->next_tick_ns < deadline_ns;
        const struct timespec timeout = {
            .tv_nsec = (long)agent_gap(now_ns, is_for_tick ? wall->next_tick_ns : deadline_ns)};
        int ready = ppoll(watched, count, &timeout, NULL);
        if (ticks && system_now_ns(CLOCK_MONOTONIC) >= wall->next_tick_ns)
            tick(wall);
        if (ready || !is_for_tick || wall->next_tick_ns >= deadline_ns)
            return;
        now_ns = system_now_ns(CLOCK_MONOTONIC);
    }
}

/* ---- The run ---- */

/* A process that has ended has no threads to list. */
static void adopt_threads(wall_tracker *wall, const res_ids *pids)
{
    RES_AUTO_VEC res_ids tids = {0};
    for (size_t i = 0; i < pids->count; i++) {
        ring_notice notice = {.pid = (int32_t)pids->items[i]};
        char folder[32];
        snprintf(folder, sizeof folder, "/proc/%d/task", notice.pid);
        if (notice.pid == wall->own_pid || system_list_numbers(folder, &tids, NULL) != RES_OK)
            continue;
        for (size_t t = 0; t < tids.count; t++) {
            notice.tid = (int32_t)tids.items[t];
            add_thread(wall, &notice, WALL_IS_READY);
        }
    }
}

void wall_begin(wall_tracker *wall, uint64_t begin_ns)
{
    if (!wall)
        return;
    const attach_target *target = wall->job.target;
    rings_follow(wall->job.rings, begin_ns, follow_notice, wall);
    RES_AUTO_VEC res_ids members = {0};
    if (wall->is_of_cgroup)
        wall->threads.dropped += cgroup_list_processes(target->part.cgroup_fd, &members, NULL) != 0;
    if (target)
        adopt_threads(wall, wall->is_of_cgroup ? &members : &target->running);
    wall_threads_begin(&wall->threads, begin_ns);
    wall->is_on = true;
}

void wall_look_at_all(wall_tracker *wall)
{
    if (!wall || !wall->is_on)
        return;
    follow_until_now(wall);
    look_at_some(wall, SIZE_MAX);
}

void wall_end(wall_tracker *wall, uint64_t end_ns)
{
    if (!wall || !wall->is_on)
        return;
    rings_follow(wall->job.rings, end_ns, follow_notice, wall);
    wall->threads.end_ns = end_ns;
    wall_threads_cut(&wall->threads, end_ns);
    wall->is_on = false;
}

void wall_drain(wall_tracker *wall, record_queue *queue, uint64_t file_end_ns)
{
    if (file_end_ns == UINT64_MAX) {
        follow_until_now(wall);
    } else {
        rings_follow(wall->job.rings, file_end_ns, follow_notice, wall);
        wall_threads_cut(&wall->threads, file_end_ns);
        wall->first_looks = wall->threads.live.count;
        wall->next_tick_ns = file_end_ns; /* the waits that go on need new looks */
    }
    rings_drain(wall->job.rings, queue, file_end_ns);
    res_bytes *outbox = &wall->threads.outbox;
    for (size_t at = 0; at < outbox->count;) {
        const struct perf_event_header *header = (const void *)(outbox->items + at);
        /* Looks are as large as samples, and have no more claim to room. */
        bool is_look = header->type == AGENT_RECORD_WALL_LOOK;
        void *room = queue_claim(queue, is_look ? PERF_RECORD_SAMPLE : header->type, header->size);
        if (room)
            memcpy(room, header, header->size);
        at += header->size;
    }
    queue->dropped += wall->threads.dropped;
    outbox->count = wall->threads.dropped = 0;
}

void wall_describe(wall_tracker *wall, const res_listener *notes)
{
    if (!wall)
        return;
    if (wall->threads.denied_pid)
        res_remark(notes, "some waits have no stack, such as those of process %d: %s",
                   wall->threads.denied_pid, blocked_explain_denial());
    if (wall->overflows)
        res_remark(notes, "switches were lost, so some wall-clock time is in the wrong state");
    wall->threads.denied_pid = 0;
    wall->overflows = 0;
}
