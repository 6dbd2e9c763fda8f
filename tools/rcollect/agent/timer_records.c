#include "rcollect/agent/timer_records.h"

#include "rcollect/system.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    REGISTER_BYTES = AGENT_REGISTERS * WORD,
    LARGEST_RECORD = UINT16_MAX / WORD * WORD,
    LONGEST_LINE = 2 * PATH_MAX,
    LARGEST_MAPS = 64 << 20
};

/* A list of maps is dated back to the one before, so that it covers the samples between them. */
typedef struct timed_process {
    uint64_t listed_ns;
    uint64_t list_date_ns; /* of the agent's latest list */
    uint64_t maps_hash;    /* of our latest, or 0 */
    bool has_new_samples;
} timed_process;

/* What ends every record but a sample. */
typedef struct record_trailer {
    int32_t pid;
    int32_t tid;
    uint64_t time_ns;
    uint64_t cpu;
    uint64_t id;
} record_trailer;

void timer_records_deinit(timer_records *feed)
{
    res_map_deinit(&feed->process_by_pid);
    res_vec_deinit(&feed->processes);
}

/* NULL if memory is short. */
static timed_process *find_process(timer_records *feed, const slot_reader *reader)
{
    uint32_t index = (uint32_t)feed->processes.count;
    uint32_t pid = (uint32_t)reader->source.pid;
    if (res_map_get(&feed->process_by_pid, pid, &index))
        return &feed->processes.items[index];
    if (res_vec_push(&feed->processes, ((timed_process){reader->first_ns}), NULL) != RES_OK ||
        res_map_put(&feed->process_by_pid, pid, index, NULL) != RES_OK)
        return NULL;
    return &feed->processes.items[index];
}

res_status timer_records_rotate(timer_records *feed, const slot_reader *readers, size_t count,
                                res_error *err)
{
    RES_SCOPED(timer_records_deinit) timer_records old = *feed;
    *feed = (timer_records){old.context, .has_stacks = old.has_stacks};
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        if (!readers[i].slot ||
            !res_map_get(&old.process_by_pid, (uint32_t)readers[i].source.pid, &index))
            continue;
        timed_process *process = find_process(feed, &readers[i]);
        if (!process)
            return res_fail_memory(err);
        *process = old.processes.items[index];
    }
    return RES_OK;
}

/* ---- Records ---- */

static void send_record(timer_records *feed, const slot_reader *reader,
                        struct perf_event_header header, uint64_t time_ns, const void *body,
                        size_t size)
{
    const record_trailer trailer = {reader->source.pid, reader->source.tid, time_ns};
    header.size = (uint16_t)(sizeof header + size + sizeof trailer);
    char *record = queue_claim(feed->context->queue, header.type, header.size);
    if (record)
        memcpy(mempcpy(mempcpy(record, &header, sizeof header), body, size), &trailer,
               sizeof trailer);
}

static void send_family(timer_records *feed, const slot_reader *reader, uint32_t type,
                        uint64_t time_ns, uint64_t parent)
{
    const struct {
        int32_t pid, parent_pid, tid, parent_tid;
        uint64_t time_ns;
    } body = {reader->source.pid, (int32_t)(parent >> 32), reader->source.tid, (int32_t)parent,
              time_ns};
    send_record(feed, reader, (struct perf_event_header){type}, time_ns, &body, sizeof body);
}

void timer_records_end_thread(timer_records *feed, const slot_reader *reader)
{
    send_family(feed, reader, PERF_RECORD_EXIT, reader->end_ns, 0);
}

/* ---- Messages ---- */

static void read_ring(const slot_reader *reader, size_t offset, void *to, size_t size)
{
    size_t start = (reader->message_tail + offset) % AGENT_MESSAGE_BYTES;
    size_t first = size < AGENT_MESSAGE_BYTES - start ? size : AGENT_MESSAGE_BYTES - start;
    memcpy(mempcpy(to, reader->slot->messages + start, first), reader->slot->messages,
           size - first);
}

static bool take_name(timer_records *feed, slot_reader *reader, const agent_message *message,
                      timed_process *process)
{
    struct {
        int32_t pid, tid;
        char name[AGENT_COMM_BYTES];
    } body = {reader->source.pid, reader->source.tid};
    if (message->size >= sizeof body.name)
        return false;
    read_ring(reader, 0, body.name, message->size);
    if (message->kind != AGENT_RENAME && body.pid == body.tid)
        *process = (timed_process){message->time_ns};
    if (message->kind == AGENT_BIRTH)
        send_family(feed, reader, PERF_RECORD_FORK, message->time_ns, message->value);
    const struct perf_event_header header = {
        PERF_RECORD_COMM, message->kind == AGENT_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0};
    send_record(feed, reader, header, message->time_ns, &body, sizeof body);
    return true;
}

static bool take_map(timer_records *feed, slot_reader *reader, const agent_message *message,
                     timed_process *process)
{
    char line[LONGEST_LINE];
    if (message->size >= sizeof line)
        return false;
    read_ring(reader, 0, line, message->size);
    line[message->size] = '\0';
    if (process->listed_ns != message->time_ns || !process->list_date_ns)
        process->list_date_ns =
            process->listed_ns < message->time_ns ? process->listed_ns : message->time_ns;
    process->listed_ns = message->time_ns;
    process->maps_hash = 0;
    agent_record_send(feed->context->queue, AGENT_RECORD_MAP_LINE, &reader->source,
                      process->list_date_ns, line, message->size + 1);
    return true;
}

static bool take_sample(timer_records *feed, slot_reader *reader, const agent_message *message,
                        timed_process *process)
{
    /* After the start: the period; the registers' ABI and values; the stack between its sizes. */
    enum { BESIDE_STACK = sizeof(sample_start) + REGISTER_BYTES + (size_t)4 * WORD };
    if (message->size < REGISTER_BYTES ||
        message->value > message->time_ns - feed->context->memory.origin_ns + NS_PER_SECOND)
        return false;
    size_t stack_bytes = (size_t)(message->size - REGISTER_BYTES) / WORD * WORD;
    if (stack_bytes > LARGEST_RECORD - BESIDE_STACK)
        stack_bytes = LARGEST_RECORD - BESIDE_STACK;
    size_t size = feed->has_stacks ? BESIDE_STACK + stack_bytes : sizeof(sample_start) + WORD;
    uint64_t registers[AGENT_REGISTERS];
    read_ring(reader, 0, registers, sizeof registers);
    uint32_t task = slot_task_number(reader, feed->context, message->task);
    sample_start *start = queue_claim(feed->context->queue, PERF_RECORD_SAMPLE, size);
    if (!start)
        return true;
    *start = (sample_start){{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, (uint16_t)size},
                            .ip = registers[AGENT_PC],
                            reader->source.pid,
                            reader->source.tid,
                            message->time_ns,
                            (uint32_t)message->cpu < UINT16_MAX ? message->cpu : RES_NO_ID,
                            task};
    uint64_t *words = (uint64_t *)(start + 1);
    *words++ = message->value;
    if (feed->has_stacks) {
        *words++ = PERF_SAMPLE_REGS_ABI_64;
        words = mempcpy(words, registers, sizeof registers);
        *words++ = stack_bytes;
        read_ring(reader, sizeof registers, words, stack_bytes);
        words[stack_bytes / WORD] = stack_bytes;
    }
    process->has_new_samples = true;
    feed->samples++;
    feed->sampled_ns += (double)message->value;
    return true;
}

static bool take_message(timer_records *feed, slot_reader *reader, uint64_t head,
                         timed_process *process)
{
    agent_message message;
    if (head - reader->message_tail < sizeof message)
        return false;
    read_ring(reader, 0, &message, sizeof message);
    reader->message_tail += sizeof message;
    if (message.size > head - reader->message_tail || message.kind > AGENT_SAMPLE)
        return false;
    message.time_ns = slot_clamp_time(feed->context, message.time_ns);
    bool is_sound = message.kind == AGENT_SAMPLE ? take_sample(feed, reader, &message, process)
                    : message.kind == AGENT_MAP  ? take_map(feed, reader, &message, process)
                                                 : take_name(feed, reader, &message, process);
    reader->message_tail += message.size;
    return is_sound;
}

void timer_records_drain(timer_records *feed, slot_reader *reader)
{
    timed_process *process = find_process(feed, reader);
    if (!process) {
        feed->context->queue->dropped++;
        return;
    }
    uint64_t head = AGENT_PEEK(reader->slot->message_head);
    bool is_sound = head - reader->message_tail <= AGENT_MESSAGE_BYTES;
    while (is_sound && reader->message_tail != head)
        is_sound = take_message(feed, reader, head, process);
    feed->context->nonsense += !is_sound;
    reader->message_tail = head;
    AGENT_POST(reader->slot->message_tail, head);
}

/* ---- Maps that appear as the program runs. The handler must not open files, so we read them. ----
 */

/* Keeps the lines that map code, each as a text. */
static void keep_code_lines(res_bytes *maps)
{
    char *kept = (char *)maps->items;
    for (char *rest = kept, *line; (line = strsep(&rest, "\n"));) {
        const char *access = strchr(line, ' ');
        size_t size = strlen(line) + 1;
        if (access && strlen(access) > 3 && access[3] == 'x' && size <= LONGEST_LINE)
            kept = (char *)memmove(kept, line, size) + size;
    }
    maps->count = (size_t)(kept - (char *)maps->items);
}

void timer_records_update_maps(timer_records *feed, slot_reader *reader)
{
    timed_process *process = find_process(feed, reader);
    if (!process || !process->has_new_samples || slot_is_abandoned(reader))
        return;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/maps", reader->source.pid, reader->source.tid);
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    RES_AUTO_VEC res_bytes maps = {0};
    /* After an exec or a dlclose meanwhile, these would not be the maps of the samples. */
    if (system_read_whole(path, LARGEST_MAPS, &maps, NULL) != RES_OK || !maps.count ||
        slot_is_abandoned(reader) || AGENT_PEEK(reader->slot->maps_ns) > process->listed_ns)
        return;
    /* A pid from another PID namespace names some other process in ours. */
    if (!strstr((char *)maps.items, AGENT_MEMORY_IN_MAPS))
        return;
    keep_code_lines(&maps);
    uint64_t hash = res_hash_bytes(maps.items, maps.count, 0);
    for (size_t at = 0, size; hash != process->maps_hash && at < maps.count; at += size) {
        size = strlen((char *)maps.items + at) + 1;
        agent_record_send(feed->context->queue, AGENT_RECORD_MAP_LINE, &reader->source,
                          process->listed_ns, maps.items + at, size);
    }
    *process = (timed_process){.listed_ns = now_ns, .maps_hash = hash};
}

void timer_records_describe(const timer_records *feed, const res_listener *notes)
{
    if (!feed->processes.count)
        res_remark(notes, "nothing was sampled: user-mode sampling cannot enter a static, "
                          "set-user-ID or 32-bit program");
    else
        res_remark(notes, "user-mode sampling has no kernel stacks: time in the kernel goes to "
                          "the code that called it");
}
