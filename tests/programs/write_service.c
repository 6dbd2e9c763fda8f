/* Writes a result with much to select among, for the tests of the page.
 *
 *     write_service OUTPUT RUNS
 *
 * Each run lasts 2 s, and has two processes. Thread 10 is `sh` for 1 ms, then `server`, and at the
 * very end `exiting`. Stacks are random, with recursion and inlined calls. Under wall-clock, each
 * thread runs for the first second and then waits. Runs alternate between two hosts, and the
 * second half of them has another label. */
#include "must.h"

enum { ORIGIN_NS = 2000000000, NS_PER_MS = 1000000, RUN_MS = 2000, LOCATIONS = 14, WAIT_MS = 100 };
enum { SERVER, WORKER, OTHER_WORKER, CLIENT, SHELL, EXITING, THREADS };

static res_writer *writer;
static uint32_t locations[LOCATIONS];
static uint32_t running;
static uint32_t waiting;

static uint32_t random_below(uint32_t limit)
{
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((state >> 32) * limit >> 32);
}

static res_frame frame(const char *name, const char *file, uint32_t line)
{
    res_frame made = {file, 0, line};
    res_function record = {RES_SIZE(res_function), 0, name, "", "app.c", 1};
    must(res_writer_add_function(writer, &record, &made.function, &err));
    return made;
}

static void add_tables(void)
{
    static const char *const names[] = {"main", "serve", "parse", "query", "reply"};
    res_module module = {RES_SIZE(res_module), .path = "/absent/app"};
    res_location location = {0};
    must(res_writer_add_module(writer, &module, &location.module, &err));
    for (uint32_t i = 0; i < LOCATIONS; i++) {
        res_frame frames[] = {frame(names[i % 5], i == 7 ? "other.h" : "app.c", 10 + i),
                              frame("serve", "app.c", 40 + i % 2)};
        location.file_offset += 16;
        must(res_writer_add_location(writer, &location, frames, i % 4 == 3 ? 2 : 1, &locations[i],
                                     &err));
    }
    res_label runs[] = {{RES_LABEL_STATE, RES_STATE_RUNNING, ""}};
    res_label waits[] = {{RES_LABEL_STATE, RES_STATE_WAITING, ""}, {RES_LABEL_WAIT, "futex", ""}};
    must(res_writer_add_labels(writer, runs, 1, &running, &err));
    must(res_writer_add_labels(writer, waits, 2, &waiting, &err));
}

static void add_sample(uint32_t run, uint32_t ms, res_sample sample)
{
    sample.time_ns = ORIGIN_NS + (uint64_t)ms * NS_PER_MS - random_below(2);
    for (uint32_t depth = 0, end = random_below(5); depth < end; depth++)
        must(res_writer_add_stack(writer, sample.stack,
                                  locations[depth ? random_below(LOCATIONS) : 0], &sample.stack,
                                  &err));
    must(res_writer_add_sample(writer, run, &sample, &err));
}

static void add_run(uint32_t number, uint32_t run_count)
{
    const res_pair build = {"build", number < run_count / 2 ? "O2" : "a=b, \"<b>\" 100%"};
    const res_run_info info = {RES_SIZE(res_run_info), .cpu_count = 4,
                               .origin_ns = ORIGIN_NS, .host = number % 2 ? "west" : "east",
                               .labels = &build,       .label_count = 1};
    const res_event events[] = {
        {RES_SIZE(res_event), .name = "cycles", .unit = "count", .frequency_hz = 1000},
        {RES_SIZE(res_event), .name = "wall-clock", .unit = "nanoseconds", .frequency_hz = 250}};
    const res_thread records[THREADS] = {
        {10, 10, "server", "server"}, {10, 11, "worker", "server"}, {10, 12, "worker", "server"},
        {20, 20, "<b>a,b", "client"}, {10, 10, "sh", "sh"},         {10, 10, "exiting", "server"}};
    uint32_t run;
    uint32_t threads[THREADS];
    must(res_writer_begin_run(writer, &info, &run, &err));
    for (size_t i = 0; i < 2; i++)
        must(res_writer_add_event(writer, run, &events[i], &(uint32_t){0}, &err));
    for (size_t i = 0; i < THREADS; i++)
        must(res_writer_add_thread(writer, run, &records[i], &threads[i], &err));
    for (uint32_t ms = 1; ms < RUN_MS; ms++) {
        uint32_t thread = ms == 1 ? SHELL : ms == RUN_MS - 1 ? EXITING : random_below(CLIENT + 1);
        add_sample(run, ms,
                   (res_sample){.value = 900 + random_below(200), .thread = threads[thread]});
    }
    for (uint32_t ms = 0; ms < RUN_MS;) {
        bool waits = ms >= RUN_MS / 2;
        int64_t length_ms = waits ? WAIT_MS : 4;
        ms += length_ms;
        for (uint32_t thread = SERVER; thread <= CLIENT; thread++)
            add_sample(run, ms,
                       (res_sample){.value = length_ms * NS_PER_MS,
                                    .event = 1,
                                    .thread = threads[thread],
                                    .labels = waits ? waiting : running});
    }
    res_run_outcome outcome = {RES_SIZE(res_run_outcome),
                               .elapsed_ns = (uint64_t)RUN_MS * NS_PER_MS};
    must(res_writer_end_run(writer, run, &outcome, &err));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint32_t run_count = (uint32_t)strtoul(argv[2], NULL, 10);
    must(res_writer_create(argv[1], NULL, &writer, &err));
    add_tables();
    for (uint32_t number = 0; number < run_count; number++)
        add_run(number, run_count);
    must(res_writer_finish(writer, &err));
    res_writer_destroy(writer);
    return 0;
}
