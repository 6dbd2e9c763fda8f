#include "rcollect/wall/threads.h"

#include "rcollect/system.h"

/* A long wait reaches the file in parts, for the time line, and so that a crash loses little. */
#define FLUSH_INTERVAL_NS (100 * NS_PER_MS)

/* Credit runs out as time passes, and there is haste while it is between these. */
#define LEAST_CREDIT_NS (250 * NS_PER_MS)
#define MOST_CREDIT_NS (LEAST_CREDIT_NS + NS_PER_SECOND)

enum {
    SHORTEST_CLASS_BITS = 14,
    PATIENCE_PERIODS = 64,    /* how much time may await the look or sample that gives it a stack */
    SAMPLING_LAG_PERIODS = 4, /* each CPU counts towards a thread's next sample by itself */
    BRIEF_WAITS_PER_PERIOD = 4,
    CREDIT_PER_WAIT = 10 /* times its length, so waits that take a tenth of the time keep it up */
};

void wall_threads_deinit(wall_threads *threads)
{
    res_vec_deinit(&threads->live);
    res_map_deinit(&threads->place_by_tid);
    res_vec_deinit(&threads->unseen);
    res_vec_deinit(&threads->outbox);
}

wall_thread *wall_threads_find(const wall_threads *threads, int32_t tid)
{
    uint32_t place;
    return res_map_get(&threads->place_by_tid, (uint32_t)tid, &place) ? &threads->live.items[place]
                                                                      : NULL;
}

/* ---- Time ---- */

static uint64_t within_run(const wall_threads *threads, uint64_t time_ns)
{
    return time_ns < threads->begin_ns ? threads->begin_ns
           : time_ns > threads->end_ns ? threads->end_ns
                                       : time_ns;
}

/* On a clock that stands still outside the run and in its pauses. */
static uint64_t observed_at(const wall_threads *threads, uint64_t time_ns)
{
    return agent_link_observed_at(threads->agent, within_run(threads, time_ns));
}

/* The time in its present state that is not in any sum yet. */
static uint64_t take_unsettled(const wall_threads *threads, wall_thread *thread, uint64_t time_ns)
{
    uint64_t span_ns = agent_gap(thread->settled_ns, observed_at(threads, time_ns));
    thread->settled_ns += span_ns;
    /* The program can write to the agent's clock. */
    return span_ns <= within_run(threads, time_ns) - threads->begin_ns ? span_ns : 0;
}

static uint32_t class_of(uint64_t length_ns)
{
    if (!(length_ns >> SHORTEST_CLASS_BITS))
        return 0;
    uint32_t bits = 63 - (uint32_t)__builtin_clzll(length_ns);
    uint32_t step =
        (uint32_t)(length_ns / (UINT64_C(1) << bits >> 2)) - (uint32_t)WALL_CLASSES_PER_DOUBLING;
    uint32_t wait_class = 1 + (bits - SHORTEST_CLASS_BITS) * WALL_CLASSES_PER_DOUBLING + step;
    return wait_class < WALL_CLASSES ? wait_class : WALL_CLASSES - 1;
}

/* ---- Charges ---- */

static sample_start start_record(const wall_threads *threads, const wall_thread *thread,
                                 agent_record_type type, uint64_t time_ns)
{
    return (sample_start){
        {type}, .pid = thread->pid, .tid = thread->tid, .time_ns = within_run(threads, time_ns)};
}

static void charge(wall_threads *threads, const wall_thread *thread, wall_charge part,
                   uint64_t time_ns)
{
    bool is_end = part.kind == WALL_THREAD_END && time_ns < threads->end_ns;
    if (!part.value_ns && !part.woken_ns && !is_end)
        return;
    part.start = start_record(threads, thread, AGENT_RECORD_WALL_CHARGE, time_ns);
    part.start.header.size = sizeof part;
    threads->dropped += res_vec_append(&threads->outbox, &part, sizeof part, NULL) != RES_OK;
}

/* Charges all of a sum but `kept_ns`. */
static void charge_sum(wall_threads *threads, const wall_thread *thread, wall_charge part,
                       uint64_t *sum_ns, uint64_t kept_ns, uint64_t time_ns)
{
    part.value_ns = agent_gap(kept_ns, *sum_ns);
    *sum_ns -= part.value_ns;
    charge(threads, thread, part, time_ns);
}

static void charge_ready(wall_threads *threads, wall_thread *thread, bool to_last_sample,
                         uint64_t time_ns)
{
    const wall_charge part = {.kind = to_last_sample ? WALL_READY : WALL_UNSAMPLED_READY};
    charge_sum(threads, thread, part, &thread->ready_ns, 0, time_ns);
}

static bool has_answer(const wall_thread *thread, blocked_answer answer, uint64_t time_ns)
{
    return thread->state == WALL_IS_WAITING && thread->look_ns >= thread->since_ns &&
           thread->look_ns && thread->look_end_ns <= time_ns && thread->answer == answer;
}

/* Charges a wait so far, if a look has told all that can be known of it. */
static bool charge_known_wait(wall_threads *threads, wall_thread *thread, uint32_t wait_class,
                              uint64_t time_ns)
{
    bool is_found = has_answer(thread, BLOCKED_SEEN, time_ns);
    if (!is_found && !has_answer(thread, BLOCKED_DENIED, time_ns))
        return false;
    wall_charge part = {.value_ns = take_unsettled(threads, thread, time_ns),
                        .look_ns = thread->look_ns,
                        .kind = is_found ? WALL_FOUND_WAIT : WALL_MISSED_WAITS,
                        .wait_class = is_found ? wait_class : WALL_NO_CLASS};
    if (part.wait_class != WALL_NO_CLASS) {
        part.missed_ns = thread->missed[wait_class].waiting_ns;
        part.woken_ns = thread->missed[wait_class].woken_ns;
        part.value_ns += part.missed_ns;
        thread->missed[wait_class] = (missed_waits){0};
    }
    charge(threads, thread, part, time_ns);
    return true;
}

/* Slow ticks find every long wait, and quick ones miss most brief waits too. */
static void add_credit(wall_threads *threads, uint64_t length_ns, uint64_t time_ns)
{
    if (length_ns < threads->period_ns / BRIEF_WAITS_PER_PERIOD ||
        length_ns > threads->period_ns * 2 * WALL_SLOW_PERIODS)
        return;
    uint64_t credit_ns = agent_gap(time_ns, threads->credit_end_ns) + CREDIT_PER_WAIT * length_ns;
    threads->credit_end_ns = time_ns + (credit_ns < MOST_CREDIT_NS ? credit_ns : MOST_CREDIT_NS);
}

bool wall_threads_have_haste(const wall_threads *threads, uint64_t time_ns)
{
    return agent_gap(time_ns, threads->credit_end_ns) > LEAST_CREDIT_NS;
}

static void end_wait(wall_threads *threads, wall_thread *thread, uint64_t time_ns)
{
    uint64_t length_ns = agent_gap(thread->since_ns, time_ns);
    uint32_t wait_class = class_of(length_ns);
    add_credit(threads, length_ns, time_ns);
    if (charge_known_wait(threads, thread, wait_class, time_ns))
        return;
    /* No record tells when a thread is woken, but a look may find that it has been. */
    bool is_woken = has_answer(thread, BLOCKED_RUNNABLE, time_ns);
    missed_waits *missed = &thread->missed[wait_class];
    missed->waiting_ns += take_unsettled(threads, thread, is_woken ? thread->look_end_ns : time_ns);
    missed->woken_ns += is_woken ? take_unsettled(threads, thread, time_ns) : 0;
}

/* Brings the sums up to date. A wait must end here. */
static void settle(wall_threads *threads, wall_thread *thread, uint64_t time_ns)
{
    if (thread->state == WALL_IS_WAITING)
        end_wait(threads, thread, time_ns);
    else if (thread->state == WALL_IS_RUNNING)
        thread->running_ns += take_unsettled(threads, thread, time_ns);
    else
        thread->ready_ns += take_unsettled(threads, thread, time_ns);
}

/* Gives up waiting for the stacks of the sums that have reached `patience_ns`. */
static void flush_sums(wall_threads *threads, wall_thread *thread, uint64_t patience_ns,
                       uint64_t time_ns)
{
    for (uint32_t i = 0; i < WALL_CLASSES; i++) {
        missed_waits *missed = &thread->missed[i];
        if (missed->waiting_ns + missed->woken_ns <= patience_ns)
            continue;
        charge(threads, thread,
               (wall_charge){.value_ns = missed->waiting_ns,
                             .woken_ns = missed->woken_ns,
                             .kind = WALL_MISSED_WAITS,
                             .wait_class = i},
               time_ns);
        *missed = (missed_waits){0};
    }
    if (thread->ready_ns > patience_ns)
        charge_ready(threads, thread, thread->has_fresh_sample, time_ns);
    uint64_t lag_ns = SAMPLING_LAG_PERIODS * threads->period_ns;
    charge_sum(threads, thread, (wall_charge){.kind = WALL_UNSAMPLED}, &thread->running_ns,
               threads->samples_all_modes || !patience_ns ? patience_ns : lag_ns, time_ns);
}

void wall_threads_flush(wall_threads *threads, size_t most, uint64_t time_ns)
{
    for (size_t i = 0; i < most && i < threads->live.count; i++) {
        threads->next_flush %= threads->live.count;
        wall_thread *thread = &threads->live.items[threads->next_flush++];
        if (time_ns < thread->flushed_ns + FLUSH_INTERVAL_NS)
            continue;
        thread->flushed_ns = time_ns;
        if (thread->state != WALL_IS_WAITING)
            settle(threads, thread, time_ns);
        else if (time_ns >= thread->since_ns + FLUSH_INTERVAL_NS)
            charge_known_wait(threads, thread, WALL_NO_CLASS, time_ns);
        flush_sums(threads, thread, PATIENCE_PERIODS * threads->period_ns, time_ns);
    }
}

/* ---- States ---- */

static void leave_unseen(wall_threads *threads, wall_thread *thread)
{
    if (!thread->unseen_place)
        return;
    uint32_t moved = threads->unseen.items[--threads->unseen.count];
    threads->unseen.items[thread->unseen_place - 1] = moved;
    if (moved != (uint32_t)thread->tid)
        wall_threads_find(threads, (int32_t)moved)->unseen_place = thread->unseen_place;
    thread->unseen_place = 0;
}

/* Leaves its sums alone, so that time which is unsettled goes to the new state. */
static void set_state(wall_threads *threads, wall_thread *thread, wall_state state,
                      uint64_t time_ns)
{
    thread->state = state;
    thread->since_ns = time_ns;
    if (thread->look_ns < time_ns)
        thread->look_ns = 0;
    leave_unseen(threads, thread);
    if (state != WALL_IS_WAITING || thread->look_ns)
        return;
    if (res_vec_push(&threads->unseen, (uint32_t)thread->tid, NULL) == RES_OK)
        thread->unseen_place = (uint32_t)threads->unseen.count;
    else
        threads->dropped++;
}

/* The first sign of a thread shows whether it was on a CPU until then. */
static void confirm(wall_threads *threads, wall_thread *thread, bool was_running, uint64_t time_ns)
{
    if (thread->is_presumed && !has_answer(thread, BLOCKED_SEEN, time_ns) &&
        was_running != (thread->state == WALL_IS_RUNNING))
        set_state(threads, thread, was_running ? WALL_IS_RUNNING : WALL_IS_READY, time_ns);
    thread->is_presumed = false;
}

void wall_threads_switch(wall_threads *threads, wall_thread *thread, wall_state state,
                         uint64_t time_ns)
{
    confirm(threads, thread, state != WALL_IS_RUNNING, time_ns);
    settle(threads, thread, time_ns);
    /* Its next sample may be of quite other code. */
    if (state == WALL_IS_WAITING && thread->has_fresh_sample) {
        charge_ready(threads, thread, true, time_ns);
        thread->has_fresh_sample = false;
    }
    set_state(threads, thread, state, time_ns);
}

void wall_threads_doubt(wall_threads *threads, wall_thread *thread, uint64_t time_ns)
{
    settle(threads, thread, time_ns);
    thread->look_ns = 0;
    set_state(threads, thread, WALL_IS_WAITING, time_ns);
    thread->is_presumed = true;
}

void wall_threads_note_sample(wall_threads *threads, wall_thread *thread, uint64_t time_ns)
{
    confirm(threads, thread, true, time_ns);
    wall_threads_switch(threads, thread, WALL_IS_RUNNING, time_ns);
    /* A thread's wait for its first turns on a CPU belongs to no code of its own. */
    charge_ready(threads, thread, thread->has_sample, time_ns);
    thread->has_sample = thread->has_fresh_sample = true;
    uint64_t kept_ns =
        threads->samples_all_modes ? 0 : agent_gap(threads->period_ns, thread->running_ns);
    charge_sum(threads, thread, (wall_charge){.kind = WALL_RUNNING}, &thread->running_ns, kept_ns,
               time_ns);
}

/* ---- Beginnings and ends ---- */

wall_thread *wall_threads_add(wall_threads *threads, int32_t pid, int32_t tid, wall_state state,
                              uint64_t time_ns)
{
    wall_thread *earlier = wall_threads_find(threads, tid);
    if (earlier)
        wall_threads_end(threads, earlier, time_ns);
    uint32_t place = (uint32_t)threads->live.count;
    if (res_vec_reserve(&threads->live, 1, NULL) != RES_OK ||
        res_map_put(&threads->place_by_tid, (uint32_t)tid, place, NULL) != RES_OK) {
        threads->dropped++;
        return NULL;
    }
    wall_thread *thread = &threads->live.items[threads->live.count++];
    *thread =
        (wall_thread){pid, tid, .settled_ns = observed_at(threads, time_ns), .flushed_ns = time_ns};
    set_state(threads, thread, state, time_ns);
    return thread;
}

/* Drops the time that is unsettled. */
static void forget(wall_threads *threads, wall_thread *thread, uint64_t time_ns)
{
    flush_sums(threads, thread, 0, time_ns);
    charge(threads, thread, (wall_charge){.kind = WALL_THREAD_END}, time_ns);
    leave_unseen(threads, thread);
    res_map_remove(&threads->place_by_tid, (uint32_t)thread->tid);
    const wall_thread *moved = &threads->live.items[--threads->live.count];
    if (moved == thread)
        return;
    *thread = *moved;
    res_map_slot_for(&threads->place_by_tid, (uint32_t)thread->tid)->value =
        (uint32_t)(thread - threads->live.items);
}

void wall_threads_end(wall_threads *threads, wall_thread *thread, uint64_t time_ns)
{
    settle(threads, thread, time_ns);
    forget(threads, thread, time_ns);
}

/* Samples would have shown it, had it run on in sight. */
void wall_threads_lose(wall_threads *threads, wall_thread *thread, uint64_t time_ns)
{
    settle(threads, thread, time_ns);
    if (thread->state == WALL_IS_RUNNING) {
        uint64_t silent_ns = agent_gap(observed_at(threads, thread->since_ns), thread->settled_ns);
        thread->running_ns = agent_gap(silent_ns, thread->running_ns);
    }
    forget(threads, thread, time_ns);
}

void wall_threads_begin(wall_threads *threads, uint64_t time_ns)
{
    threads->begin_ns = time_ns;
    threads->end_ns = UINT64_MAX;
    for (size_t i = 0; i < threads->live.count; i++) {
        wall_thread *thread = &threads->live.items[i];
        thread->settled_ns = observed_at(threads, time_ns);
        wall_threads_doubt(threads, thread, time_ns);
    }
    threads->credit_end_ns = time_ns + MOST_CREDIT_NS;
}

void wall_threads_cut(wall_threads *threads, uint64_t time_ns)
{
    for (size_t i = 0; i < threads->live.count; i++) {
        wall_thread *thread = &threads->live.items[i];
        bool is_woken = has_answer(thread, BLOCKED_RUNNABLE, time_ns);
        settle(threads, thread, time_ns);
        flush_sums(threads, thread, 0, time_ns);
        thread->look_ns = 0;
        set_state(threads, thread, is_woken ? WALL_IS_READY : thread->state, time_ns);
    }
}

/* ---- Looks ---- */

wall_look *wall_threads_begin_look(wall_threads *threads, wall_thread *thread, size_t content_bytes,
                                   uint64_t time_ns)
{
    leave_unseen(threads, thread);
    res_bytes *outbox = &threads->outbox;
    size_t room = sizeof(wall_look) + content_bytes + sizeof(uint64_t);
    if (res_vec_reserve(outbox, room, NULL) != RES_OK) {
        threads->dropped++;
        return NULL;
    }
    wall_look *look = (void *)(outbox->items + outbox->count);
    *look = (wall_look){start_record(threads, thread, AGENT_RECORD_WALL_LOOK, time_ns)};
    return look;
}

void wall_threads_end_look(wall_threads *threads, wall_thread *thread, blocked_answer answer,
                           uint64_t time_ns)
{
    wall_look *look = (void *)(threads->outbox.items + threads->outbox.count);
    thread->answer = answer;
    thread->look_ns = look->start.time_ns;
    thread->look_end_ns = time_ns;
    if (answer == BLOCKED_SEEN) {
        look->start.header.size = (uint16_t)AGENT_ROUND_UP(
            sizeof *look + look->stack_bytes + look->kernel_bytes, sizeof(uint64_t));
        threads->outbox.count += look->start.header.size;
    } else if (answer == BLOCKED_DENIED) {
        threads->denied_pid = thread->pid;
    } else if (thread->is_presumed && answer == BLOCKED_RUNNABLE) {
        set_state(threads, thread, WALL_IS_RUNNING, time_ns);
    } else if (thread->is_presumed) { /* any other has the record of its exit on the way */
        forget(threads, thread, time_ns);
    }
}
