#include "rcollect/agent/link.h"

#include "common/units.h"
#include "rcollect/agent/timer_records.h"
#include "rcollect/system.h"
#include "support/hash.h"

#include <sys/mman.h>

/* How the kernel's records of forks, exits and names begin and end. */
typedef struct family_record {
    struct perf_event_header header;
    int32_t ids[4]; /* of a fork or exit: pid, parent pid, tid, parent tid; of a name: pid, tid */
} family_record;

enum { TIME_FROM_END = 3 * sizeof(uint64_t) };

/* The latest thread to have a tid, as the kernel tells of it. Exec counts as a birth. */
typedef struct thread_life {
    int32_t tid;
    uint32_t reader; /* the index, plus 1, of the latest slot with this tid */
    uint64_t birth_ns;
    uint64_t birth_observed_ns;
    uint64_t exit_ns;
} thread_life;

struct agent_link {
    slot_context context;
    agent_variables variables;
    bool uses_timers;
    timer_records feed;
    res_map life_by_tid;
    RES_VEC(thread_life) lives;
    RES_VEC(slot_reader) readers; /* by slot */
    uint64_t own_changes;
    uint64_t unsure_pauses;
    uint64_t told_problems[AGENT_MISHAPS]; /* by earlier files */
    uint64_t told_lost_samples;
    uint64_t observed_at_begin_ns;
    bool has_ended;
    bool starts_paused;
    bool is_held;
    bool is_pressed;
};

RES_DEFINE_SCOPED(agent_link, agent_link_destroy)

static uint32_t count_own_filters(void)
{
    RES_AUTO_VEC res_bytes status = {0};
    if (system_read_whole("/proc/self/status", 1 << 20, &status, NULL) != RES_OK || !status.count)
        return 0;
    return agent_count_filters((const char *)status.items);
}

res_status agent_link_create(const collect_options *options, const event_plan *plan,
                             agent_link **out, res_error *err)
{
    RES_SCOPED(agent_link_destroy_scoped) agent_link *link = NULL;
    RES_TRY(res_allocate(&link, 1, err));
    link->starts_paused = options->starts_paused;
    link->is_held = options->delay_ns;
    agent_memory *memory = &link->context.memory;
    RES_TRY(agent_memory_open(
        memory, (link->starts_paused ? AGENT_PAUSED : 0U) | (link->is_held ? AGENT_HELD : 0U),
        err));
    link->uses_timers = plan->uses_timers;
    memory->board->wants_trail = !options->only_counts && !plan->uses_timers;
    if (plan->uses_timers) {
        memory->board->period_ns = plan_period_ns(&plan->events.specs.items[0].attr);
        memory->board->first_filters = count_own_filters();
        memory->board->stack_bytes = plan->tracker.attr.sample_stack_user;
        link->feed = (timer_records){&link->context, .has_stacks = options->stacks != STACKS_NONE};
    }
    RES_TRY(agent_variables_init(&link->variables, memory, plan->uses_timers, err));
    *out = RES_TAKE(link);
    return RES_OK;
}

void agent_link_destroy(agent_link *link)
{
    if (!link)
        return;
    for (size_t i = 0; i < link->readers.count; i++) {
        if (link->readers.items[i].slot)
            munmap(link->readers.items[i].slot, sizeof(agent_slot));
        slot_reader_deinit(&link->readers.items[i]);
    }
    res_vec_deinit(&link->readers);
    res_vec_deinit(&link->lives);
    res_map_deinit(&link->life_by_tid);
    timer_records_deinit(&link->feed);
    agent_variables_deinit(&link->variables);
    res_pool_deinit(&link->context.names);
    agent_memory_close(&link->context.memory);
    free(link);
}

char *const *agent_link_variables(const agent_link *link)
{
    return link ? link->variables.list.items : NULL;
}

void agent_link_hold(agent_link *link, bool is_held)
{
    if (!link || link->is_held == is_held)
        return;
    link->is_held = is_held;
    link->own_changes++;
    agent_set_reason(link->context.memory.board, AGENT_HELD, is_held);
}

uint64_t agent_link_observed_at(const agent_link *link, uint64_t time_ns)
{
    return link ? agent_memory_observed_at(&link->context.memory, time_ns) : time_ns;
}

/* ---- The kernel's records ---- */

static thread_life *known_life(const agent_link *link, int32_t tid)
{
    uint32_t index;
    return res_map_get(&link->life_by_tid, (uint32_t)tid, &index) ? &link->lives.items[index]
                                                                  : NULL;
}

/* NULL if memory is short. */
static thread_life *find_life(agent_link *link, int32_t tid)
{
    size_t count = link->lives.count;
    if (!known_life(link, tid) &&
        (res_vec_extend(&link->lives, count + 1, NULL) != RES_OK ||
         res_map_put(&link->life_by_tid, (uint32_t)tid, (uint32_t)count, NULL) != RES_OK))
        link->context.queue->dropped++;
    thread_life *life = known_life(link, tid);
    if (life)
        life->tid = tid;
    return life;
}

static void note_life(agent_link *link, struct perf_event_header *header)
{
    bool is_exec = header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!is_exec && header->type != PERF_RECORD_FORK && header->type != PERF_RECORD_EXIT)
        return;
    thread_life *life = find_life(link, ((family_record *)header)->ids[is_exec ? 1 : 2]);
    uint64_t time_ns = *(uint64_t *)((char *)header + header->size - TIME_FROM_END);
    if (life && header->type == PERF_RECORD_EXIT) {
        life->exit_ns = time_ns;
    } else if (life && time_ns > life->birth_ns) {
        life->birth_ns = time_ns;
        life->birth_observed_ns = agent_memory_observed_at(&link->context.memory, time_ns);
    }
}

static slot_reader *reader_of(const agent_link *link, uint32_t index_plus_one, int32_t tid)
{
    slot_reader *reader = index_plus_one ? &link->readers.items[index_plus_one - 1] : NULL;
    return reader && reader->slot && reader->source.tid == tid ? reader : NULL;
}

static uint32_t task_of(agent_link *link, const sample_start *sample)
{
    agent_change change;
    if (!agent_memory_change_at(&link->context.memory, sample->time_ns, &change))
        link->unsure_pauses++;
    else if (change.reasons & (AGENT_PAUSED | AGENT_DETACHED))
        return RES_PIPELINE_PAUSED;
    const thread_life *life = known_life(link, sample->tid);
    slot_reader *reader = life ? reader_of(link, life->reader, sample->tid) : NULL;
    if (reader && sample->time_ns < reader->first_ns)
        reader = reader_of(link, reader->earlier, sample->tid);
    /* Tasks that were open at an exec do not reach into the next program. */
    if (!reader || sample->time_ns < reader->first_ns ||
        (reader->first_ns < life->birth_ns && life->birth_ns <= sample->time_ns))
        return 0;
    return slot_task_at(reader, &link->context, sample->time_ns);
}

static struct perf_event_header *record_at(const agent_link *link, size_t at)
{
    return (void *)(link->context.queue->waiting.items + at);
}

/* A task's first use adds a record, which may move the queue. */
static void label_samples(agent_link *link, size_t start, size_t end)
{
    for (size_t at = start; at < end; at += record_at(link, at)->size) {
        uint32_t type = record_at(link, at)->type;
        if (type != PERF_RECORD_SAMPLE && type != AGENT_RECORD_WALL_LOOK)
            continue;
        const sample_start sample = *(sample_start *)record_at(link, at);
        uint32_t task = task_of(link, &sample);
        ((sample_start *)record_at(link, at))->task = task;
    }
}

/* ---- Slots ---- */

static void release(agent_link *link, size_t index)
{
    slot_reader *reader = &link->readers.items[index];
    agent_memory_free_slot(&link->context.memory, index, RES_TAKE(reader->slot));
    slot_reader_deinit(reader);
}

static void adopt(agent_link *link, uint32_t index)
{
    slot_context *context = &link->context;
    agent_slot *slot = NULL;
    if (res_vec_extend(&link->readers, index + 1, NULL) != RES_OK ||
        !(slot = agent_memory_map_slot(&context->memory, index))) {
        context->queue->dropped++;
        return;
    }
    slot_reader *reader = &link->readers.items[index];
    if (!slot_reader_init(reader, context, slot)) {
        /* Its thread may still write there, so it is not offered again. */
        context->nonsense++;
        munmap(RES_TAKE(reader->slot), sizeof *slot);
        AGENT_POST(context->memory.board->slot_states[index], AGENT_SLOT_CLAIMED);
        return;
    }
    reader->birth_observed_ns = agent_memory_observed_at(&context->memory, reader->first_ns);
    thread_life *life = find_life(link, reader->source.tid);
    if (!life)
        return;
    if (life->birth_ns && life->birth_ns <= reader->first_ns)
        reader->birth_observed_ns = life->birth_observed_ns;
    slot_reader *other =
        life->reader == index + 1 ? NULL : reader_of(link, life->reader, reader->source.tid);
    if (other && other->first_ns > reader->first_ns) {
        other->earlier = index + 1;
    } else {
        reader->earlier = other ? life->reader : 0;
        life->reader = index + 1;
    }
}

static void adopt_new_slots(agent_link *link)
{
    for (uint32_t i = 0; i < AGENT_SLOTS; i++) {
        if (AGENT_PEEK(link->context.memory.board->slot_states[i]) == AGENT_SLOT_READY &&
            (i >= link->readers.count || !link->readers.items[i].slot))
            adopt(link, i);
    }
}

/* By the best witness: the thread itself, the kernel, or this round. */
static uint64_t end_of(const agent_link *link, const slot_reader *reader)
{
    uint64_t end_ns = AGENT_PEEK(reader->slot->end_ns);
    const thread_life *life = known_life(link, reader->source.tid);
    if (!end_ns && life)
        end_ns = life->birth_ns > reader->first_ns ? life->birth_ns : life->exit_ns;
    return slot_clamp_time(&link->context, end_ns >= reader->first_ns ? end_ns : UINT64_MAX);
}

/* A slot that exec left behind has a successor, whose thread lives on. */
static void follow_timer(agent_link *link, slot_reader *reader, bool has_ended)
{
    const thread_life *life = known_life(link, reader->source.tid);
    if (!has_ended)
        timer_records_update_maps(&link->feed, reader);
    else if (life && reader_of(link, life->reader, reader->source.tid) == reader)
        timer_records_end_thread(&link->feed, reader);
}

/* What a thread sent before an exec must be seen before what it sends afterwards. */
static void drain_timers(agent_link *link)
{
    for (int wants_ended = 1; wants_ended >= 0; wants_ended--) {
        for (size_t i = 0; i < link->readers.count; i++) {
            slot_reader *reader = &link->readers.items[i];
            if (reader->slot && (!wants_ended || slot_is_abandoned(reader)))
                timer_records_drain(&link->feed, reader);
        }
    }
}

/* A slot is kept for a round after its thread's end, for the kernel's last records of it. */
static void serve(agent_link *link, size_t index, bool is_last)
{
    slot_reader *reader = &link->readers.items[index];
    bool is_due = reader->end_ns || is_last;
    if (is_due || slot_is_abandoned(reader)) {
        uint64_t end_ns = end_of(link, reader);
        if (!reader->end_ns || end_ns < reader->end_ns)
            reader->end_ns = end_ns;
    }
    uint64_t trail_head = AGENT_PEEK(reader->slot->trail_head);
    link->is_pressed |= trail_head - reader->trail_head > AGENT_TRAIL / 64;
    reader->trail_head = trail_head;
    slot_send_records(reader, &link->context);
    if (link->uses_timers)
        follow_timer(link, reader, is_due);
    if (is_due)
        slot_send_last_totals(reader, &link->context);
    if (is_due && !is_last)
        release(link, index);
}

void agent_link_drain(agent_link *link, record_queue *queue, size_t round_start, bool is_last)
{
    if (!link)
        return;
    link->context.queue = queue;
    link->is_pressed = false;
    link->has_ended = is_last;
    size_t round_end = queue->waiting.count;
    for (size_t at = round_start; at < round_end; at += record_at(link, at)->size)
        note_life(link, record_at(link, at));
    adopt_new_slots(link);
    label_samples(link, round_start, round_end);
    if (link->uses_timers)
        drain_timers(link);
    for (size_t i = 0; i < link->readers.count; i++) {
        if (link->readers.items[i].slot)
            serve(link, i, is_last);
    }
}

bool agent_link_is_pressed(const agent_link *link)
{
    return link && link->is_pressed;
}

/* ---- Rotation ---- */

void agent_link_send_totals(agent_link *link, uint64_t time_ns)
{
    for (size_t i = 0; link && i < link->readers.count; i++) {
        slot_reader *reader = &link->readers.items[i];
        if (reader->slot)
            slot_send_totals(reader, &link->context, reader->end_ns ? reader->end_ns : time_ns);
    }
}

static res_status forget_ended_lives(agent_link *link, res_error *err)
{
    size_t count = link->lives.count;
    link->lives.count = 0;
    res_map_deinit(&link->life_by_tid);
    for (size_t i = 0; i < count; i++) {
        thread_life life = link->lives.items[i];
        if (!reader_of(link, life.reader, life.tid) && life.exit_ns >= life.birth_ns)
            continue;
        RES_TRY(
            res_map_put(&link->life_by_tid, (uint32_t)life.tid, (uint32_t)link->lives.count, err));
        link->lives.items[link->lives.count++] = life;
    }
    return RES_OK;
}

res_status agent_link_rotate(agent_link *link, res_error *err)
{
    if (!link)
        return RES_OK;
    res_pool_deinit(&link->context.names);
    link->context = (slot_context){link->context.memory};
    for (size_t i = 0; i < link->readers.count; i++)
        res_vec_deinit(&link->readers.items[i].numbers);
    agent_shared_header *board = link->context.memory.board;
    link->own_changes = AGENT_PEEK(board->last_change);
    link->starts_paused = board->changes[link->own_changes % AGENT_CHANGES].reasons;
    link->observed_at_begin_ns =
        agent_memory_observed_at(&link->context.memory, system_now_ns(CLOCK_MONOTONIC));
    link->unsure_pauses = 0;
    RES_TRY(forget_ended_lives(link, err));
    return timer_records_rotate(&link->feed, link->readers.items, link->readers.count, err);
}

/* ---- The end ---- */

bool agent_link_was_paused(const agent_link *link)
{
    return link && (link->starts_paused ||
                    AGENT_PEEK(link->context.memory.board->last_change) != link->own_changes);
}

double agent_link_timer_hz(const agent_link *link)
{
    if (!link || link->feed.sampled_ns <= 0)
        return 0;
    return (double)link->feed.samples * (double)NS_PER_SECOND / link->feed.sampled_ns;
}

static void remark_on(const res_listener *notes, const char *what, uint64_t count)
{
    if (count)
        res_remark(notes, "%s: %s", what, units_count((double)count).text);
}

static uint64_t take_unreported(uint64_t *told, uint64_t count)
{
    uint64_t untold = count - *told;
    *told = count;
    return untold;
}

void agent_link_describe(agent_link *link, res_run_outcome *outcome, const res_listener *notes)
{
    static const char *const problems[AGENT_MISHAPS] = {
        [AGENT_NO_SLOT] = "threads left out, as they could not get shared memory",
        [AGENT_STRAY_END] = "ends of tasks that had no beginning",
        [AGENT_TOO_DEEP] = "tasks left out, as they were nested more than 256 deep",
        [AGENT_TOO_MANY_NAMES] = "tasks counted as [other], past 1,023 names on a thread",
        [AGENT_TOO_MANY_INTERVALS] =
            "frames, regions, events and overlapped tasks left out, past 1,024 at once",
        [AGENT_UNKNOWN_EVENT] =
            "ITT events left out, as they were never created or past 1,024 names",
        [AGENT_IGNORED_CALL] = "ITT markers and changes of counters, which are not recorded",
        [AGENT_FOREIGN_CLOCK] = "tasks and frames left out, as they came with a clock of their own",
        [AGENT_NO_TIMER] = "threads that were not sampled, as they could not get a timer",
        [AGENT_INTERRUPTED] = "tasks left out, as they began in a signal handler during a mark",
        [AGENT_OWN_FILTER] = "processes no longer sampled once they installed a seccomp filter",
        [AGENT_INHERITED_FILTER] = "programs not sampled, as they began under a seccomp filter",
        [AGENT_MEMORY_LIMIT] =
            "threads left out, to leave the program its memory under ulimit -v or -d"};
    if (!link)
        return;
    const slot_context *context = &link->context;
    agent_shared_header *board = context->memory.board;
    if (link->uses_timers) {
        bool has_stayed_out = AGENT_PEEK(board->problems[AGENT_INHERITED_FILTER]) ||
                              AGENT_PEEK(board->problems[AGENT_MEMORY_LIMIT]);
        if (link->feed.processes.count || !has_stayed_out)
            timer_records_describe(&link->feed, notes);
        outcome->lost_samples +=
            (uint32_t)take_unreported(&link->told_lost_samples, AGENT_PEEK(board->lost_samples));
    }
    if (agent_link_was_paused(link)) {
        uint64_t observed_ns = agent_memory_observed_at(&context->memory, UINT64_MAX);
        res_remark(notes, "the recording was paused %s; counted totals include the pauses",
                   observed_ns > link->observed_at_begin_ns
                       ? "for part of the run"
                       : "throughout: the program never resumed it");
    }
    if (context->spans < context->instances)
        res_remark(notes, "the time line shows %s of %s tasks; their counts and times are exact",
                   units_count((double)context->spans).text,
                   units_count((double)context->instances).text);
    int64_t open_intervals = link->has_ended ? (int32_t)AGENT_PEEK(board->open_intervals) : 0;
    remark_on(notes, "tasks that never ended, and are not counted",
              context->left_open + (uint64_t)(open_intervals > 0 ? open_intervals : 0));
    remark_on(notes, "samples under the task [unknown], as tasks changed too fast to follow",
              context->unsure_samples);
    remark_on(notes, "samples that may lie in a pause, as pauses came too fast to follow",
              link->unsure_pauses);
    for (size_t i = 0; i < AGENT_MISHAPS; i++)
        remark_on(notes, problems[i],
                  take_unreported(&link->told_problems[i], AGENT_PEEK(board->problems[i])));
    if (context->nonsense || board->magic != AGENT_MAGIC) {
        res_remark(notes,
                   "the program overwrote the agent's memory, so tasks may be missing or wrong");
        outcome->flags |= RES_RUN_DAMAGED;
    }
}
