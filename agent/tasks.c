#include "agent/tasks.h"

#include <result/task.h>
#include <string.h>

/* A thread keeps a burst of spans, then one in each interval, and all long ones besides. */
enum { SPAN_BURST = 10000, SPAN_INTERVAL_NS = 500000, LONG_SPAN_NS = 1000000 };

task_moment tasks_now(void)
{
    uint64_t last = AGENT_PEEK(shared_board->last_change);
    const agent_change *change = &shared_board->changes[last % AGENT_CHANGES];
    uint64_t now_ns = agent_clock_ns(CLOCK_MONOTONIC);
    return (task_moment){now_ns, agent_observe(change, now_ns), last, !change->reasons};
}

/* NULL if the thread has no slot, or if this is a signal handler that interrupted it here. */
static inline agent_thread *enter(bool brings_task)
{
    agent_thread *thread = thread_get();
    if (!thread)
        return NULL;
    if (thread->is_busy) {
        if (brings_task)
            board_count(AGENT_INTERRUPTED);
        return NULL;
    }
    thread->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

static inline void leave(agent_thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->is_busy = false;
}

/* ---- Names ---- */

static void copy_text(char *to, const char *text, size_t capacity)
{
    size_t length = strnlen(text, capacity - 1);
    memcpy(to, text, length);
    to[length] = '\0';
}

static uint32_t hash_text(uint32_t hash, const char *text, size_t capacity)
{
    for (size_t i = 0; i + 1 < capacity && text[i]; i++)
        hash = hash * 31 + (uint8_t)text[i];
    return hash;
}

static bool is_named(const agent_tally *tally, const char *domain, const char *name)
{
    return strncmp(tally->name, name, sizeof tally->name - 1) == 0 &&
           strncmp(tally->domain, domain, sizeof tally->domain - 1) == 0;
}

static uint32_t find_by_text(agent_thread *thread, const char *domain, const char *name)
{
    agent_slot *slot = thread->slot;
    uint32_t hash = hash_text(hash_text(0, domain, AGENT_DOMAIN_BYTES), name, AGENT_NAME_BYTES);
    for (uint32_t i = 0; i < thread->tally_count; i++) {
        if (thread->text_hashes[i] == hash && is_named(&slot->tallies[i], domain, name))
            return i + 1;
    }
    if (thread->tally_count >= AGENT_TALLIES - 1) {
        board_count(AGENT_TOO_MANY_NAMES);
        domain = name = "[other]";
    }
    if (thread->tally_count < AGENT_TALLIES) {
        agent_tally *tally = &slot->tallies[thread->tally_count];
        copy_text(tally->domain, domain, sizeof tally->domain);
        copy_text(tally->name, name, sizeof tally->name);
        thread->text_hashes[thread->tally_count++] = hash;
        AGENT_POST(slot->tally_count, thread->tally_count);
    }
    return thread->tally_count;
}

/* The addresses are only a hint: a buffer may hold another name the next time. */
static inline uint32_t find_task(agent_thread *thread, const char *domain, const char *name)
{
    domain = domain ? domain : "";
    name = name ? name : "[unnamed]";
    uint64_t hash = ((uintptr_t)domain * 31 + (uintptr_t)name) * UINT64_C(0x9e3779b97f4a7c15);
    uint16_t *guess = &thread->guesses[hash >> (64 - GUESS_BITS)];
    if (!*guess || !is_named(&thread->slot->tallies[*guess - 1], domain, name))
        *guess = (uint16_t)find_by_text(thread, domain, name);
    return *guess;
}

/* ---- Instances ---- */

static void offer_span(agent_thread *thread, const agent_span *span, uint64_t now_ns)
{
    if (span->duration_ns < LONG_SPAN_NS) {
        uint64_t debt_ns = agent_gap(now_ns, thread->span_debt_ns);
        if (debt_ns >= (uint64_t)SPAN_BURST * SPAN_INTERVAL_NS)
            return;
        thread->span_debt_ns = now_ns + debt_ns + SPAN_INTERVAL_NS;
    }
    agent_slot *slot = thread->slot;
    uint64_t head = AGENT_PEEK(slot->span_head);
    if (head - AGENT_PEEK(slot->span_tail) >= AGENT_SPANS)
        return;
    slot->spans[head % AGENT_SPANS] = *span;
    AGENT_POST(slot->span_head, head + 1);
}

static inline void finish(agent_thread *thread, uint32_t task, uint32_t depth,
                          const task_moment *begin, const task_moment *end)
{
    bool lay_in_pause = !begin->is_recording && !end->is_recording &&
                        (begin->change == end->change || begin->observed_ns == end->observed_ns);
    if (lay_in_pause)
        return;
    uint64_t duration_ns = agent_gap(begin->observed_ns, end->observed_ns);
    agent_tally *tally = &thread->slot->tallies[task - 1];
    tally->total_ns += duration_ns;
    if (tally->max_ns < duration_ns)
        tally->max_ns = duration_ns;
    tally->buckets[agent_bucket_of(duration_ns)]++;
    AGENT_POST(thread->slot->last_task_ns, end->time_ns);
    const agent_span span = {begin->time_ns, agent_gap(begin->time_ns, end->time_ns), task, depth};
    offer_span(thread, &span, end->time_ns);
}

static inline void show_innermost(agent_thread *thread, uint64_t now_ns)
{
    agent_slot *slot = thread->slot;
    uint32_t task = thread->depth ? thread->open[thread->depth - 1].task : 0;
    thread->innermost = task;
    AGENT_POST(slot->open_count, thread->depth);
    if (!shared_board->wants_trail)
        return;
    uint64_t head = AGENT_PEEK(slot->trail_head);
    AGENT_POST(slot->trail[head % AGENT_TRAIL],
               (now_ns - shared_board->origin_ns) << AGENT_TRAIL_TASK_BITS | task);
    AGENT_POST(slot->trail_head, head + 1);
}

void tasks_begin(const char *scope, const char *domain, const char *name)
{
    agent_thread *thread = enter(true);
    if (!thread)
        return;
    if (thread->depth++ < AGENT_DEPTH) {
        open_task *task = &thread->open[thread->depth - 1];
        task->scope = scope;
        task->task = find_task(thread, domain, name);
        task->begin = tasks_now();
        show_innermost(thread, task->begin.time_ns);
    } else {
        board_count(AGENT_TOO_DEEP);
    }
    leave(thread);
}

static bool is_same_scope(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static inline void end_in_scope(agent_thread *thread, const char *scope)
{
    task_moment now = tasks_now();
    uint32_t level = thread->depth;
    while (level && !is_same_scope(thread->open[level - 1].scope, scope))
        level--;
    if (!level) {
        board_count(AGENT_STRAY_END);
        return;
    }
    open_task *task = &thread->open[level - 1];
    finish(thread, task->task, level - 1, &task->begin, &now);
    if (level < thread->depth)
        memmove(task, task + 1, (thread->depth - level) * sizeof *task);
    thread->depth--;
    show_innermost(thread, now.time_ns);
}

void tasks_end(const char *scope)
{
    agent_thread *thread = enter(false);
    if (!thread)
        return;
    if (thread->depth > AGENT_DEPTH)
        thread->depth--;
    else
        end_in_scope(thread, scope);
    leave(thread);
}

void tasks_add(const char *domain, const char *name, const task_moment *begin,
               const task_moment *end)
{
    agent_thread *thread = enter(true);
    if (!thread)
        return;
    finish(thread, find_task(thread, domain, name), 0, begin, end);
    leave(thread);
}

void tasks_name_thread(const char *name)
{
    agent_thread *thread = thread_get();
    if (!thread || !name)
        return;
    copy_text(thread->slot->given_name, name, sizeof thread->slot->given_name);
    AGENT_POST(thread->slot->named_ns, agent_clock_ns(CLOCK_MONOTONIC));
}

void tasks_pause(void)
{
    if (board_attach())
        agent_set_reason(shared_board, AGENT_PAUSED, true);
}

void tasks_resume(void)
{
    if (board_attach())
        agent_set_reason(shared_board, AGENT_PAUSED, false);
}

/* ---- For result/task.h ---- */

static void begin_unscoped(const char *domain, const char *name)
{
    tasks_begin(NULL, domain, name);
}

static void end_unscoped(void)
{
    tasks_end(NULL);
}

AGENT_EXPORT const res_task_hooks res_task_hooks_v1 = {begin_unscoped, end_unscoped, tasks_pause,
                                                       tasks_resume};
