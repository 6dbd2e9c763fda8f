/* Writes this release's golden files and their dumps into the current folder. */
#include "../unit/fixtures.h"

#include <code.pb-c.h>
#include <stdlib.h>

#define TEXT(text)                                                                                 \
    {                                                                                              \
        sizeof(text) - 1, (uint8_t *)(text)                                                        \
    }

enum { MS = 1000000 };

typedef struct open_run {
    res_writer *writer;
    uint32_t run;
} open_run;

static open_run begin(res_writer *writer, uint8_t id)
{
    open_run r = {writer};
    const res_run_info info = {RES_SIZE(res_run_info), .id = {{id}}, .host = "alpha",
                               .tool = "fixture"};
    MUST(res_writer_begin_run(writer, &info, &r.run, &err));
    return r;
}

static uint32_t add_event(open_run r, const char *name, const char *unit)
{
    uint32_t index;
    const res_event event = {RES_SIZE(res_event), .name = name, .unit = unit};
    MUST(res_writer_add_event(r.writer, r.run, &event, &index, &err));
    return index;
}

static uint32_t stack_of(res_writer *writer, const char *function, const char *module)
{
    uint32_t stack;
    const res_call calls[] = {{function, module}, {"main", "/bin/app"}};
    MUST(res_writer_add_named_stack(writer, calls, RES_COUNT_OF(calls), &stack, &err));
    return stack;
}

static void add_sample(open_run r, res_sample sample, const res_label *labels, size_t count)
{
    MUST(res_writer_add_labels(r.writer, labels, count, &sample.labels, &err));
    MUST(res_writer_add_sample(r.writer, r.run, &sample, &err));
}

static void end(open_run r)
{
    const res_run_outcome outcome = {RES_SIZE(res_run_outcome), .elapsed_ns = 9 * (uint64_t)MS,
                                     .max_rss_bytes = 5 << 20};
    MUST(res_writer_end_run(r.writer, r.run, &outcome, &err));
}

static void add_waiting_pair(res_writer *writer)
{
    const res_label waiting[] = {{RES_LABEL_STATE, RES_STATE_WAITING},
                                 {RES_LABEL_WAIT, "futex"},
                                 {RES_LABEL_CGROUP, "/system.slice/app.service"}};
    for (uint8_t side = 1; side <= 2; side++) {
        open_run r = begin(writer, side);
        MUST(res_writer_add_property(writer, r.run, RES_PROPERTY_PAIR, "one", &err));
        MUST(res_writer_add_property(writer, r.run, RES_PROPERTY_TOGETHER, "on 1 CPU", &err));
        uint32_t wall = add_event(r, RES_EVENT_NAME_WALL_CLOCK, "nanoseconds");
        add_sample(r, (res_sample){MS, MS, wall, .stack = stack_of(writer, "solve", "/bin/app")},
                   &(res_label){RES_LABEL_STATE, RES_STATE_RUNNING}, 1);
        add_sample(r,
                   (res_sample){MS + 1, (int64_t)side * MS, wall,
                                .stack = stack_of(writer, "lock", "/lib/libc.so.6")},
                   waiting, RES_COUNT_OF(waiting));
        end(r);
    }
}

static void add_loads_in_unnamed_jit_code(res_writer *writer)
{
    const res_module module = {RES_SIZE(res_module), RES_MODULE_JIT, "[jit]", "",
                               "perf-7.map@0x7f0000000000"};
    const res_label level = {"memory_level", "L2"};
    res_location location = {.file_offset = 0x40};
    uint32_t id, stack;
    MUST(res_writer_add_module(writer, &module, &location.module, &err));
    MUST(res_writer_add_location(writer, &location, NULL, 0, &id, &err));
    MUST(res_writer_add_stack(writer, 0, id, &stack, &err));
    open_run r = begin(writer, 3);
    uint32_t loads = add_event(r, "mem-loads", "count");
    uint32_t latency = add_event(r, "load-latency", "cycles");
    add_sample(r, (res_sample){MS, 100, loads, .stack = stack}, &level, 1);
    add_sample(r, (res_sample){MS, 1400, latency, .stack = stack}, &level, 1);
    end(r);
}

static void add_hybrid_counters(res_writer *writer)
{
    open_run r = begin(writer, 4);
    MUST(res_writer_add_property(writer, r.run, "counted by core", "yes", &err));
    const uint32_t events[] = {add_event(r, "cpu-clock", "nanoseconds"),
                               add_event(r, "cpu_core/cycles/", "count"),
                               add_event(r, "cpu_atom/cycles/", "count")};
    const res_counter counters[] = {{3000, 3000, 3000}, {6000, 2000, 2000}, {2000, 1000, 1000}};
    for (size_t i = 0; i < RES_COUNT_OF(events); i++) {
        const res_sum sum = {counters[i].value, 1, .stack = stack_of(writer, "solve", "/bin/app")};
        MUST(res_writer_add_sum(writer, r.run, events[i], &sum, &err));
        MUST(res_writer_add_counter(writer, r.run, events[i], &counters[i], &err));
    }
    end(r);
}

static void add_code(res_writer *writer)
{
    Result__V1__Code code = RESULT__V1__CODE__INIT;
    uint32_t zero = 0, one = 1, size = 2;
    code.machine = 62;
    code.content = (ProtobufCBinaryData)TEXT("\x90\xc3");
    code.strings = (ProtobufCBinaryData[]){TEXT("solve"), TEXT("app.c")};
    code.n_strings = 2;
    code.frame_function = code.frame_caller = code.range_frame = &zero;
    code.frame_file = code.frame_line = &one;
    code.range_size = &size;
    code.n_frame_function = code.n_frame_file = code.n_frame_line = code.n_frame_caller = 1;
    code.n_range_size = code.n_range_frame = 1;
    uint8_t bytes[128];
    const res_attachment attachment = {RES_SIZE(res_attachment), .kind = RES_ATTACHMENT_CODE,
                                       .name = "/bin/app", .content = bytes,
                                       .content_bytes = result__v1__code__pack(&code, bytes)};
    MUST(res_writer_add_attachment(writer, &attachment, &err));
}

static void write_additions(res_writer *writer)
{
    add_waiting_pair(writer);
    add_loads_in_unnamed_jit_code(writer);
    add_hybrid_counters(writer);
    add_code(writer);
}

/* The slow benchmark ran twice, so the third run has a filler for it. */
static void write_benchmarks(res_writer *writer)
{
    for (uint8_t i = 0; i < 3; i++) {
        open_run r = begin(writer, 10 + i);
        MUST(res_writer_add_property(writer, r.run, RES_PROPERTY_INDEPENDENT_ROWS, "yes", &err));
        uint32_t event = add_event(r, "real_time", "nanoseconds");
        const res_sum quick = {5 + i, 1, .stack = stack_of(writer, "quick", "/bin/app")};
        const res_sum slow = {i < 2 ? 100 + 20 * i : 110, i < 2,
                              .stack = stack_of(writer, "slow", "/bin/app")};
        MUST(res_writer_add_sum(writer, r.run, event, &quick, &err));
        MUST(res_writer_add_sum(writer, r.run, event, &slow, &err));
        end(r);
    }
}

static void write_timelines(res_writer *writer)
{
    MUST(fixture_add_run(writer, 11, 12, &err));
}

static void save(const char *name, void (*fill)(res_writer *))
{
    char path[64];
    AUTO_WRITER res_writer *writer = NULL;
    AUTO_RESULT res_result *result = NULL;
    snprintf(path, sizeof path, "v%d.%d-%s.res", RES_VERSION_MAJOR, RES_VERSION_MINOR, name);
    MUST(res_writer_create(path, NULL, &writer, &err));
    fill(writer);
    MUST(res_writer_finish(writer, &err));
    MUST(res_result_open(path, NULL, &result, &err));
    RES_AUTO_FREE char *dump = fixture_dump(result);
    memcpy(strrchr(path, '.'), ".txt", sizeof ".txt");
    fixture_write(path, dump, strlen(dump));
}

int main(void)
{
    save("additions", write_additions);
    save("benchmarks", write_benchmarks);
    save("timelines", write_timelines);
    return EXIT_SUCCESS;
}
