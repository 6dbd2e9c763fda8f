#include "rcollect/agent/slots.h"

#include "rcollect/system.h"

#include <linux/futex.h>
#include <string.h>

enum { SPANS_PER_RECORD = 1024, HIGHEST_PID = 1 << 22 };

/* Reads a text that may lack its end or change meanwhile, and pads it with zeros. */
static void read_text(char *to, const char *shared, size_t size)
{
    memcpy(to, shared, size);
    size_t length = strnlen(to, size - 1);
    memset(to + length, 0, size - length);
}

uint64_t slot_clamp_time(const slot_context *context, uint64_t time_ns)
{
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    uint64_t origin_ns = context->memory.origin_ns;
    return time_ns < origin_ns ? origin_ns : time_ns > now_ns ? now_ns : time_ns;
}

bool slot_reader_init(slot_reader *reader, slot_context *context, agent_slot *slot)
{
    *reader = (slot_reader){
        slot, {slot->pid, slot->tid}, .first_ns = slot_clamp_time(context, slot->first_ns)};
    read_text(reader->source.name, slot->comm, sizeof slot->comm);
    const agent_record_source *source = &reader->source;
    return source->pid > 0 && source->pid <= HIGHEST_PID && source->tid > 0 &&
           source->tid <= HIGHEST_PID;
}

void slot_reader_deinit(slot_reader *reader)
{
    res_vec_deinit(&reader->numbers);
    res_vec_deinit(&reader->sent);
}

bool slot_is_abandoned(const slot_reader *reader)
{
    return AGENT_PEEK(reader->slot->end_ns) ||
           AGENT_PEEK(reader->slot->life.futex) & FUTEX_OWNER_DIED;
}

/* ---- Names ---- */

/* `names` has the number 0. */
static uint32_t number_names(slot_context *context, task_names names)
{
    size_t known = context->names.entries.count;
    uint32_t id;
    if (res_pool_intern(&context->names, &names, sizeof names, &id, NULL) != RES_OK) {
        context->queue->dropped++;
        return 0;
    }
    names.number = id + 1;
    if (id == known)
        agent_record_send(context->queue, AGENT_RECORD_TASK, &(agent_record_source){0}, 0, &names,
                          sizeof names);
    return id + 1;
}

uint32_t slot_task_number(slot_reader *reader, slot_context *context, uint32_t task)
{
    if (!task)
        return 0;
    if (task > AGENT_TALLIES || task > AGENT_PEEK(reader->slot->tally_count)) {
        context->nonsense++;
        return 0;
    }
    if (res_vec_extend(&reader->numbers, task, NULL) != RES_OK) {
        context->queue->dropped++;
        return 0;
    }
    uint32_t *number = &reader->numbers.items[task - 1];
    if (!*number) {
        const agent_tally *tally = &reader->slot->tallies[task - 1];
        task_names names = {0};
        read_text(names.domain, tally->domain, sizeof names.domain);
        read_text(names.name, tally->name, sizeof names.name);
        *number = number_names(context, names);
    }
    return *number;
}

/* An entry that is overwritten during the search is a later one, and sends it further back. */
uint32_t slot_task_at(slot_reader *reader, slot_context *context, uint64_t time_ns)
{
    agent_slot *slot = reader->slot;
    const uint64_t task_mask = (1U << AGENT_TRAIL_TASK_BITS) - 1;
    uint64_t wanted = agent_gap(context->memory.origin_ns, time_ns) << AGENT_TRAIL_TASK_BITS;
    uint64_t high = AGENT_PEEK(slot->trail_head);
    uint64_t low = agent_gap(AGENT_TRAIL, high);
    uint64_t oldest = low;
    uint64_t found = 0;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t entry = AGENT_PEEK(slot->trail[middle % AGENT_TRAIL]);
        /* The times wrap around after 104 days, so their difference decides. */
        if ((int64_t)((wanted | task_mask) - entry) >= 0) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    uint64_t overwritten = agent_gap(AGENT_TRAIL - 1, AGENT_PEEK(slot->trail_head));
    if (!overwritten || (low > oldest && low >= overwritten))
        return slot_task_number(reader, context, (uint32_t)(found & task_mask));
    context->unsure_samples++;
    return number_names(context, (task_names){.domain = "[unknown]", .name = "[unknown]"});
}

/* ---- Spans and totals ---- */

static void send_name(slot_reader *reader, slot_context *context)
{
    uint64_t named_ns = AGENT_PEEK(reader->slot->named_ns);
    if (named_ns == reader->named_ns)
        return;
    reader->named_ns = named_ns;
    char *name = reader->source.name;
    read_text(name, reader->slot->given_name, sizeof reader->source.name);
    agent_record_send(context->queue, AGENT_RECORD_THREAD_NAME, &reader->source,
                      slot_clamp_time(context, named_ns), name, strlen(name) + 1);
}

static void send_some_spans(slot_reader *reader, slot_context *context, uint64_t head)
{
    agent_span spans[SPANS_PER_RECORD];
    size_t count = 0;
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    while (reader->span_tail != head && count < SPANS_PER_RECORD) {
        agent_span span = reader->slot->spans[reader->span_tail++ % AGENT_SPANS];
        if (span.time_ns < context->memory.origin_ns || span.time_ns > now_ns ||
            span.duration_ns > now_ns - span.time_ns || span.depth >= AGENT_DEPTH) {
            context->nonsense++;
            continue;
        }
        span.task = slot_task_number(reader, context, span.task);
        spans[count++] = span;
    }
    context->spans += count;
    if (count)
        agent_record_send(context->queue, AGENT_RECORD_SPANS, &reader->source,
                          spans[count - 1].time_ns + spans[count - 1].duration_ns, spans,
                          count * sizeof *spans);
}

void slot_send_records(slot_reader *reader, slot_context *context)
{
    uint64_t head = AGENT_PEEK(reader->slot->span_head);
    send_name(reader, context);
    if (head - reader->span_tail > AGENT_SPANS) {
        context->nonsense++;
        reader->span_tail = head;
    }
    while (reader->span_tail != head)
        send_some_spans(reader, context, head);
    AGENT_POST(reader->slot->span_tail, head);
}

/* Bounds that hold for any real thread keep the sums over all threads from overflowing. */
static bool count_instances(task_totals *totals, uint64_t run_ns)
{
    enum { MOST_AT_ONCE = 4096 };
    for (size_t i = 0; i < AGENT_BUCKETS; i++) {
        if (totals->tally.buckets[i] > run_ns - totals->count)
            return false;
        totals->count += totals->tally.buckets[i];
    }
    return totals->tally.max_ns <= run_ns && totals->tally.total_ns / MOST_AT_ONCE <= run_ns;
}

/* Leaves what the tally has gained. The thread may be adding a task, whose rest then comes later.
 */
static void take_gain(agent_tally *gain, agent_tally *shared, agent_tally *sent)
{
    agent_tally now = *shared;
    *gain = now;
    gain->total_ns -= sent->total_ns;
    for (size_t i = 0; i < AGENT_BUCKETS; i++)
        gain->buckets[i] -= sent->buckets[i];
    if (memcmp(now.buckets, sent->buckets, sizeof now.buckets) == 0)
        return;
    gain->max_ns = __atomic_exchange_n(&shared->max_ns, 0, __ATOMIC_RELAXED);
    *sent = now;
}

void slot_send_totals(slot_reader *reader, slot_context *context, uint64_t until_ns)
{
    agent_slot *slot = reader->slot;
    uint32_t tally_count = AGENT_PEEK(slot->tally_count);
    if (tally_count > AGENT_TALLIES) {
        context->nonsense++;
        return;
    }
    if (res_vec_extend(&reader->sent, tally_count, NULL) != RES_OK) {
        context->queue->dropped++;
        return;
    }
    uint64_t run_ns = system_now_ns(CLOCK_MONOTONIC) - context->memory.origin_ns;
    uint64_t thread_ns =
        agent_gap(reader->birth_observed_ns, agent_memory_observed_at(&context->memory, until_ns));
    reader->birth_observed_ns += thread_ns;
    uint64_t time_ns = slot_clamp_time(context, AGENT_PEEK(slot->last_task_ns));
    for (uint32_t i = 0; i < tally_count; i++) {
        task_totals totals = {.thread_ns = thread_ns < run_ns ? thread_ns : run_ns};
        take_gain(&totals.tally, &slot->tallies[i], &reader->sent.items[i]);
        totals.tally.domain[AGENT_DOMAIN_BYTES - 1] = '\0';
        totals.tally.name[AGENT_NAME_BYTES - 1] = '\0';
        if (!count_instances(&totals, run_ns)) {
            context->nonsense++;
        } else if (totals.count) {
            context->instances += totals.count;
            agent_record_send(context->queue, AGENT_RECORD_TOTALS, &reader->source, time_ns,
                              &totals, sizeof totals);
        }
    }
}

void slot_send_last_totals(slot_reader *reader, slot_context *context)
{
    uint32_t open_count = AGENT_PEEK(reader->slot->open_count);
    if (open_count > AGENT_DEPTH) {
        context->nonsense++;
        return;
    }
    context->left_open += open_count;
    slot_send_totals(reader, context, reader->end_ns);
}
