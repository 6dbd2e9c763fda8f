/* Seeded runs that use every part of the format. */
#include "fixtures.h"

enum { FUNCTIONS = 8, LOCATIONS = 12, THREADS = 3, MAX_DEPTH = 7 };

typedef struct maker {
    res_writer *writer;
    uint64_t seed;
    uint64_t random;
    uint32_t run;
    uint32_t event_count;
    uint32_t locations[LOCATIONS];
    uint32_t threads[THREADS];
    uint32_t label_sets[3];
} maker;

static res_status begin(maker *m, res_error *err)
{
    static const char *const hosts[] = {"alpha", "beta", "gamma"};
    static const res_event clocks[] = {
        {RES_SIZE(res_event), .name = "cpu-clock", .unit = "nanoseconds", .frequency_hz = 1000},
        {RES_SIZE(res_event), .name = "task-clock:u", .unit = "nanoseconds", .period = 250000},
        {RES_SIZE(res_event), .name = "CPU Time", .unit = "seconds", .scale = 6}};
    const char *command[] = {"./app", "--size", "caf\xc3\xa9"};
    res_pair labels[] = {{"build", m->seed % 2 ? "odd" : "even"}};
    res_run_info info = {RES_SIZE(res_run_info),
                         .cpu_count = 4,
                         .start_unix_ns = 1700000000000000000 + (int64_t)m->seed,
                         .origin_ns = 5000000,
                         .command = command,
                         .command_count = RES_COUNT_OF(command),
                         .host = hosts[fixture_random(&m->random, 3)],
                         .architecture = "x86_64",
                         .cpu_model = "Model 1",
                         .kernel = "6.1.0",
                         .tool = "fixture",
                         .labels = labels,
                         .label_count = 1};
    for (size_t i = 0; i < sizeof info.id.bytes; i++)
        info.id.bytes[i] = (uint8_t)fixture_random(&m->random, 256);
    uint32_t index;
    RES_TRY(res_writer_begin_run(m->writer, &info, &m->run, err));
    RES_TRY(res_writer_add_property(m->writer, m->run, "early", "yes", err));
    RES_TRY(res_writer_add_event(m->writer, m->run, &clocks[fixture_random(&m->random, 3)], &index,
                                 err));
    m->event_count = 1 + fixture_random(&m->random, 2);
    res_event faults = {RES_SIZE(res_event), RES_EVENT_PERF, "page-faults",   "count",
                        .group = 1,          .perf_type = 1, .perf_config = 2};
    return m->event_count > 1 ? res_writer_add_event(m->writer, m->run, &faults, &index, err)
                              : RES_OK;
}

static res_status add_locations(maker *m, res_error *err)
{
    static const char *const names[FUNCTIONS][2] = {{"main"},
                                                    {"parse(int)", "_Z5parsei"},
                                                    {"parse(char)", "_Z5parsec"},
                                                    {"solve"},
                                                    {"solve.cold"},
                                                    {"func@0x2090"},
                                                    {"a<b>&\"c\"\xff"},
                                                    {"memcpy"}};
    bool is_odd = m->seed % 2;
    res_module modules[] = {
        {RES_SIZE(res_module), RES_MODULE_EXECUTABLE, is_odd ? "/opt/app-new" : "/usr/bin/app",
         is_odd ? "0a0b" : "0c0d"},
        {RES_SIZE(res_module), 0, m->seed % 3 ? "/lib/libc.so.6" : "/lib/libc-2.31.so", "ff"},
        {RES_SIZE(res_module), RES_MODULE_KERNEL, "[kernel.kallsyms]", "", "_text"}};
    uint32_t module_ids[RES_COUNT_OF(modules)];
    uint32_t functions[FUNCTIONS];
    for (size_t i = 0; i < RES_COUNT_OF(modules); i++)
        RES_TRY(res_writer_add_module(m->writer, &modules[i], &module_ids[i], err));
    const char *file = is_odd ? "/build/app.c" : "/home/app.c";
    for (size_t i = 0; i < FUNCTIONS; i++) {
        res_function function = {RES_SIZE(res_function), 0, names[i][0], names[i][1], file, 10 * i};
        RES_TRY(res_writer_add_function(m->writer, &function, &functions[i], err));
    }
    for (uint32_t i = 0; i < LOCATIONS; i++) {
        res_location location = {fixture_random(&m->random, 1 << 20), module_ids[i < 8 ? 0 : i % 3],
                                 i % 2 ? RES_LOCATION_RETURN : 0};
        res_frame frames[3];
        size_t count = i == LOCATIONS - 1 ? 0 : 1 + fixture_random(&m->random, 3);
        for (size_t f = 0; f < count; f++)
            frames[f] = (res_frame){f == 1 ? "inline.h" : file,
                                    functions[fixture_random(&m->random, FUNCTIONS)],
                                    fixture_random(&m->random, 4) * 20};
        RES_TRY(res_writer_add_pending_location(m->writer, &location, &m->locations[i], err));
        RES_TRY(res_writer_resolve_location(m->writer, m->locations[i], frames, count, err));
    }
    return RES_OK;
}

static res_status add_threads_and_labels(maker *m, res_error *err)
{
    int32_t pid = 100 + (int32_t)(m->seed % 1000);
    for (int32_t i = 0; i < THREADS; i++) {
        res_thread thread = {pid, pid + i, i ? "worker" : "app", "app"};
        RES_TRY(res_writer_add_thread(m->writer, m->run, &thread, &m->threads[i], err));
    }
    res_label task[] = {{RES_LABEL_TASK, "load"}, {RES_LABEL_TASK_DOMAIN, "io"}};
    res_label size[] = {{"size", NULL, "bytes", -4096}};
    RES_TRY(res_writer_add_labels(m->writer, task, 2, &m->label_sets[1], err));
    return res_writer_add_labels(m->writer, size, 1, &m->label_sets[2], err);
}

static res_status add_moment(maker *m, uint64_t time_ns, res_error *err)
{
    res_sample sample = {time_ns};
    sample.value =
        (int64_t)fixture_random(&m->random, 1000) + (m->seed < FIXTURE_POSITIVE_SEED ? -50 : 1);
    sample.event = fixture_random(&m->random, m->event_count);
    sample.thread = m->threads[fixture_random(&m->random, THREADS)];
    sample.labels = m->label_sets[fixture_random(&m->random, 3)];
    sample.cpu = (int32_t)fixture_random(&m->random, 5) - 1;
    for (uint32_t depth = fixture_random(&m->random, MAX_DEPTH); depth > 0; depth--) {
        uint32_t location = m->locations[sample.stack ? fixture_random(&m->random, LOCATIONS) : 0];
        RES_TRY(res_writer_add_stack(m->writer, sample.stack, location, &sample.stack, err));
    }
    RES_TRY(res_writer_add_sample(m->writer, m->run, &sample, err));
    res_switch change = {time_ns, sample.thread, sample.cpu, fixture_random(&m->random, 3)};
    res_span span = {time_ns, 700, sample.thread, m->label_sets[1], 1};
    return time_ns % 3 ? res_writer_add_switch(m->writer, m->run, &change, err)
                       : res_writer_add_span(m->writer, m->run, &span, err);
}

static res_status end(maker *m, uint64_t elapsed_ns, res_error *err)
{
    res_bucket buckets[] = {{512, 2}, {1024U << m->seed % 2, 3}};
    res_task task = {
        RES_SIZE(res_task), m->threads[1], "io", "load", 5, 3100, 900, 9000, buckets, 2};
    res_attachment source = {RES_SIZE(res_attachment), RES_ATTACHMENT_SOURCE, "/home/app.c",
                             "int main;\n", 10};
    res_run_outcome outcome = {RES_SIZE(res_run_outcome),
                               RES_RUN_EXITED | RES_RUN_CPU_TIMES | RES_RUN_SWITCHES,
                               .elapsed_ns = elapsed_ns,
                               .user_ns = 700,
                               .system_ns = 30,
                               .exit_status = 130,
                               .thread_count = THREADS,
                               .lost_samples = 1,
                               .throttles = 2,
                               .cut_stacks = 3};
    RES_TRY(res_writer_add_task(m->writer, m->run, &task, err));
    RES_TRY(res_writer_add_attachment(m->writer, &source, err));
    if (m->seed % 4)
        RES_TRY(res_writer_add_counter(m->writer, m->run, 0, &(res_counter){12345, 100, 50}, err));
    RES_TRY(res_writer_add_property(m->writer, m->run, "late", "also", err));
    return res_writer_end_run(m->writer, m->run, &outcome, err);
}

res_status fixture_add_run(res_writer *writer, uint64_t seed, size_t sample_count, res_error *err)
{
    maker m = {writer, seed, seed << 32};
    RES_TRY(begin(&m, err));
    RES_TRY(add_locations(&m, err));
    RES_TRY(add_threads_and_labels(&m, err));
    uint64_t time_ns = 5000000;
    for (size_t i = 0; i < sample_count; i++) {
        time_ns += 1 + fixture_random(&m.random, 2000);
        RES_TRY(add_moment(&m, time_ns, err));
        if (i == sample_count / 2)
            RES_TRY(res_writer_flush(writer, err));
    }
    return end(&m, time_ns - 5000000 + 1, err);
}

res_status fixture_save(const char *path, uint64_t seed, size_t run_count, size_t sample_count,
                        res_error *err)
{
    AUTO_WRITER res_writer *writer = NULL;
    RES_TRY(res_writer_create(path, NULL, &writer, err));
    for (size_t i = 0; i < run_count; i++)
        RES_TRY(fixture_add_run(writer, seed + i, sample_count, err));
    return res_writer_finish(writer, err);
}

res_result *fixture_result(uint64_t seed, size_t run_count, size_t sample_count)
{
    AUTO_WRITER res_writer *writer = NULL;
    res_result *result;
    MUST(res_writer_create_in_memory("fixture", NULL, &writer, &err));
    for (size_t i = 0; i < run_count; i++)
        MUST(fixture_add_run(writer, seed + i, sample_count, &err));
    MUST(res_writer_take_result(writer, &result, &err));
    return result;
}
