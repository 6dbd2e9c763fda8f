/* The target for the memory that rcollect shares with the agent. It plays a program that writes
 * all over it, between the rounds in which rcollect reads. */
#include "fuzz.h"

#include "rcollect/agent/link.h"
#include "rcollect/agent/records.h"
#include "support/text.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOT_COUNT = 2, MAX_ROUNDS = 4, TID = 7 };

RES_DEFINE_SCOPED(agent_link, agent_link_destroy)

/* Finds the memory as the agent does. */
static int open_memory(const agent_link *link)
{
    char *const *variable = agent_link_variables(link);
    while (!res_text_starts_with(*variable, AGENT_MEMORY_VARIABLE "="))
        variable++;
    int fd = open(strchr(*variable, ':') + 1, O_RDWR | O_CLOEXEC);
    FUZZ_CHECK(fd >= 0);
    return fd;
}

static void poke(int fd, int64_t offset, uint64_t value, size_t size)
{
    FUZZ_CHECK(pwrite(fd, &value, size, offset) == (ssize_t)size);
}

/* The memory is megabytes wide, so each write lands near the start of one of its parts. */
static void scribble(int fd, fuzz_bytes *in, uint64_t origin_ns)
{
    static const size_t in_board[] = {0, offsetof(agent_shared_header, change_lock),
                                      offsetof(agent_shared_header, changes)};
    static const size_t in_slot[] = {
        offsetof(agent_slot, pid),     offsetof(agent_slot, named_ns),
        offsetof(agent_slot, tallies), offsetof(agent_slot, tallies[0].total_ns),
        offsetof(agent_slot, spans),   offsetof(agent_slot, trail),
        offsetof(agent_slot, messages)};
    uint64_t part = fuzz_take(in, 1);
    uint64_t where = fuzz_take(in, 1);
    uint64_t form = fuzz_take(in, 1);
    uint64_t value = fuzz_take(in, form & 1 ? 8 : 1) + (form & 2 ? origin_ns : 0);
    size_t start = part & 0x80 ? in_board[part % RES_COUNT_OF(in_board)]
                               : (size_t)agent_slot_offset(part / 16 % SLOT_COUNT) +
                                     in_slot[part % 16 % RES_COUNT_OF(in_slot)];
    poke(fd, (int64_t)(start + where % 32 * 4), value, form & 4 ? 4 : 8);
}

static void add_sample(record_queue *queue)
{
    sample_start *sample = queue_claim(queue, PERF_RECORD_SAMPLE, sizeof *sample);
    FUZZ_CHECK(sample);
    *sample = (sample_start){{PERF_RECORD_SAMPLE, .size = sizeof *sample},
                             .pid = getpid(),
                             .tid = TID,
                             .time_ns = agent_clock_ns(CLOCK_MONOTONIC)};
}

/* Nothing that the program writes may make the recording fail. */
static void read_round(agent_link *link, agent_reader *reader, bool is_last)
{
    RES_SCOPED(queue_deinit) record_queue queue = RECORD_QUEUE_INIT;
    add_sample(&queue);
    agent_link_drain(link, &queue, 0, is_last);
    FUZZ_MUST(agent_reader_preview(reader, &queue.waiting, &err));
    for (size_t at = 0; at < queue.waiting.count;) {
        const struct perf_event_header *record = (const void *)(queue.waiting.items + at);
        FUZZ_MUST(agent_reader_take(reader, record, &err));
        at += record->size;
    }
}

static void play(agent_link *link, agent_reader *reader, fuzz_bytes in)
{
    int fd = open_memory(link);
    uint64_t origin_ns = agent_clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        poke(fd, agent_slot_offset(i) + (int64_t)offsetof(agent_slot, tid), TID, 4);
    for (size_t round = 1;; round++) {
        for (uint64_t count = fuzz_take(&in, 1); count && in.left; count--)
            scribble(fd, &in, origin_ns);
        /* rcollect reads the maps of a slot's process, so that stays our own. */
        for (size_t i = 0; i < SLOT_COUNT; i++) {
            poke(fd, (int64_t)(offsetof(agent_shared_header, slot_states) + i), AGENT_SLOT_READY,
                 1);
            poke(fd, agent_slot_offset(i) + (int64_t)offsetof(agent_slot, pid), (uint64_t)getpid(),
                 4);
        }
        bool is_last = round == MAX_ROUNDS || !in.left;
        agent_link_hold(link, round == 2);
        read_round(link, reader, is_last);
        if (is_last)
            break;
    }
    close(fd);
}

void fuzz_agent(const uint8_t *bytes, size_t size)
{
    RES_SCOPED(agent_link_destroy_scoped) agent_link *link = NULL;
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_SCOPED(agent_reader_deinit) agent_reader reader = {0};
    fuzz_bytes in = {bytes, size};
    event_spec clock = {.attr.sample_period = 1000000};
    event_plan plan = {.events.specs = {&clock, 1}, .uses_timers = fuzz_take(&in, 1) & 1};
    FUZZ_MUST(agent_link_create(&(collect_options){0}, &plan, &link, &err));
    FUZZ_MUST(res_writer_create_in_memory("recording", NULL, &writer, &err));
    FUZZ_MUST(res_writer_begin_run(writer, NULL, &reader.run, &err));
    reader.writer = writer;
    play(link, &reader, in);

    res_run_outcome outcome = {RES_SIZE(res_run_outcome)};
    agent_link_describe(link, &outcome, &(res_listener){0});
    FUZZ_MUST(res_writer_end_run(writer, reader.run, &outcome, &err));
    FUZZ_MUST(res_writer_take_result(writer, &result, &err));
}
