/* Writes a result whose every figure is known, for the tests of the exporters.
 *
 *     write_scene OUTPUT RUNS
 *
 * Run N, from 0, has 30 + N samples of the clock. All runs use the same ids and times. */
#include "must.h"

enum { ORIGIN_NS = 2000000000, NS_PER_MS = 1000000, PID = 100, WORKER_TID = 101 };

static res_writer *writer;
static uint32_t stacks[3];
static uint32_t task_labels;

static uint32_t add_module(uint32_t flags, const char *path, const char *id, const char *anchor)
{
    uint32_t module;
    res_module record = {RES_SIZE(res_module), flags, path, id, anchor};
    must(res_writer_add_module(writer, &record, &module, &err));
    return module;
}

static res_frame frame(const char *name, const char *file, uint32_t start_line, uint32_t line)
{
    res_frame made = {file, 0, line};
    res_function record = {RES_SIZE(res_function), 0, name, "", file, start_line};
    must(res_writer_add_function(writer, &record, &made.function, &err));
    return made;
}

static uint32_t push(uint32_t parent, res_location location, const res_frame *frames, size_t count)
{
    uint32_t id;
    must(res_writer_add_location(writer, &location, frames, count, &id, &err));
    must(res_writer_add_stack(writer, parent, id, &id, &err));
    return id;
}

static void add_tables(void)
{
    uint32_t library = add_module(0, "/absent/libbare.so", "ffee", "");
    uint32_t app = add_module(RES_MODULE_EXECUTABLE, "/absent/app",
                              "00112233445566778899aabbccddeeff00112233", "");
    uint32_t kernel = add_module(RES_MODULE_KERNEL, "[kernel.kallsyms]", "abcdef01", "_text");
    res_frame entry = frame("main", "app.cc", 40, 44);
    res_frame inlined[] = {frame("ns::twice<int>(int)", "twice.h", 3, 5),
                           frame("ns::work(int)", "app.cc", 10, 12)};
    res_frame overload = frame("ns::work(double)", "app.cc", 20, 22);
    res_frame system_call = frame("do_\"odd\"\\\xff", "", 0, 0);

    uint32_t root = push(0, (res_location){0x1045, app, RES_LOCATION_RETURN}, &entry, 1);
    stacks[0] = push(root, (res_location){0x1200, app, 0}, inlined, 2);
    stacks[1] = push(root, (res_location){0x3300, app, 0}, &overload, 1);
    uint32_t bare = push(root, (res_location){0x28010, library, RES_LOCATION_RETURN}, NULL, 0);
    stacks[2] = push(bare, (res_location){0x500, kernel, 0}, &system_call, 1);

    res_label labels[] = {{RES_LABEL_TASK, "parse", "", 0}, {RES_LABEL_TASK_DOMAIN, "app", "", 0}};
    must(res_writer_add_labels(writer, labels, 2, &task_labels, &err));
}

static void add_events(uint32_t run)
{
    const res_event events[] = {
        {RES_SIZE(res_event), .name = "cpu-clock", .unit = "nanoseconds", .frequency_hz = 1000},
        {RES_SIZE(res_event), RES_EVENT_PERF, "sched:sched_wakeup", "count", .period = 1,
         .perf_type = 2, .perf_config = 316},
        {RES_SIZE(res_event), .name = "wait", .unit = "seconds", .scale = 6},
        {RES_SIZE(res_event), RES_EVENT_COUNTED_ONLY, .name = "branches", .unit = "count"}};
    uint32_t index;
    for (size_t i = 0; i < sizeof events / sizeof events[0]; i++)
        must(res_writer_add_event(writer, run, &events[i], &index, &err));
    must(res_writer_add_counter(writer, run, index, &(res_counter){.value = 77}, &err));
}

static void add_run(uint32_t number)
{
    const char *command[] = {"./app", "--fast"};
    res_run_info info = {
        RES_SIZE(res_run_info), .cpu_count = 2,          .start_unix_ns = 1700000000000000000,
        .origin_ns = ORIGIN_NS, .command = command,      .command_count = 2,
        .host = "box",          .architecture = "x86_64"};
    uint32_t run;
    uint32_t threads[2];
    must(res_writer_begin_run(writer, &info, &run, &err));
    add_events(run);
    must(res_writer_add_thread(writer, run, &(res_thread){PID, PID, "app", "app"}, &threads[0],
                               &err));
    must(res_writer_add_thread(writer, run, &(res_thread){PID, WORKER_TID, "worker", "app"},
                               &threads[1], &err));

    res_sample sample = {.time_ns = ORIGIN_NS};
    for (uint32_t i = 0; i < 30 + number; i++) {
        sample = (res_sample){
            sample.time_ns + NS_PER_MS, NS_PER_MS + i,  0, threads[i % 2], stacks[i % 3],
            i < 4 ? task_labels : 0,    (int32_t)i % 2, 0};
        must(res_writer_add_sample(writer, run, &sample, &err));
    }
    for (uint32_t event = 1; event <= 2; event++) {
        sample = (res_sample){
            sample.time_ns + 1, event == 1 ? 1 : 1500001, event, threads[0], stacks[1], 0, 0, 0};
        must(res_writer_add_sample(writer, run, &sample, &err));
    }

    res_span span = {ORIGIN_NS + 500000, 4250000, threads[1], task_labels, 0, 0};
    res_task task = {RES_SIZE(res_task),        .thread = threads[1], .domain = "app",
                     .name = "parse",           .count = 1,           .total_ns = span.duration_ns,
                     .max_ns = span.duration_ns};
    res_run_outcome outcome = {RES_SIZE(res_run_outcome), .elapsed_ns = 40000000,
                               .lost_samples = 1};
    must(res_writer_add_span(writer, run, &span, &err));
    must(res_writer_add_task(writer, run, &task, &err));
    must(res_writer_end_run(writer, run, &outcome, &err));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    must(res_writer_create(argv[1], NULL, &writer, &err));
    add_tables();
    for (uint32_t number = 0; number < strtoul(argv[2], NULL, 10); number++)
        add_run(number);
    must(res_writer_finish(writer, &err));
    res_writer_destroy(writer);
    return 0;
}
