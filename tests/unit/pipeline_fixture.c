#include "pipeline_fixture.h"

#include "support/handles.h"
#include "support/vec.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

int bench_set_up(void **state)
{
    *state = calloc(1, sizeof(perf_bench));
    return *state == NULL;
}

int bench_tear_down(void **state)
{
    perf_bench *bench = *state;
    res_pipeline_destroy(bench->pipeline);
    res_writer_destroy(bench->writer);
    res_result_close(bench->result);
    free(bench);
    return 0;
}

void bench_check(perf_bench *bench, res_status status)
{
    if (status != RES_OK)
        fail_msg("%s", bench->error.message);
}

static void start(perf_bench *bench, bool is_live)
{
    struct utsname machine;
    uname(&machine);
    res_run_info info = {RES_SIZE(res_run_info)};
    res_pipeline_opts opts = {.architecture = machine.machine, .is_live = is_live};
    bench_check(bench, res_writer_create_in_memory("bench", NULL, &bench->writer, &bench->error));
    bench_check(bench, res_writer_begin_run(bench->writer, &info, &opts.run, &bench->error));
    opts.writer = bench->writer;
    bench_check(bench, res_pipeline_create(&opts, &bench->pipeline, &bench->error));
    bench->time_ns = 1000;
}

void bench_add_event(perf_bench *bench, bool is_live, struct perf_event_attr attr)
{
    if (!bench->pipeline)
        start(bench, is_live);
    uint64_t id = ++bench->event_count;
    attr.sample_type |= BENCH_SAMPLE_TYPE;
    attr.sample_id_all = attr.comm_exec = 1;
    res_pipeline_attr layout = {attr, &id, 1};
    res_event event = {RES_SIZE(res_event), .name = id == 1 ? "first" : "other", .unit = "count"};
    bench_check(bench,
                res_writer_add_event(bench->writer, 0, &event, &layout.event, &bench->error));
    bench_check(bench, res_pipeline_add_attr(bench->pipeline, &layout, &bench->error));
}

static void push_parts(perf_bench *bench, uint32_t type, uint16_t misc, const void *first,
                       size_t first_size, const void *second, size_t second_size)
{
    struct perf_event_header header = {type, misc,
                                       (uint16_t)(sizeof header + first_size + second_size)};
    RES_AUTO_VEC res_bytes record = {0};
    bench_check(bench, res_vec_append(&record, &header, sizeof header, &bench->error));
    bench_check(bench, res_vec_append(&record, first, first_size, &bench->error));
    bench_check(bench, res_vec_append(&record, second, second_size, &bench->error));
    bench_check(bench,
                res_pipeline_push(bench->pipeline, record.items, record.count, &bench->error));
}

typedef struct identity {
    int32_t pid;
    int32_t tid;
    uint64_t time_ns;
    uint32_t cpu;
    uint32_t reserved;
} identity;

void bench_push(perf_bench *bench, uint32_t type, uint16_t misc, int32_t pid, int32_t tid,
                const void *body, size_t size)
{
    struct {
        identity identity;
        uint64_t id;
    } trailer = {{pid, tid, bench->time_ns++, .cpu = 3}, 1};
    push_parts(bench, type, misc, body, size, &trailer, sizeof trailer);
}

void bench_sample(perf_bench *bench, uint16_t mode, int32_t pid, int32_t tid, uint64_t ip,
                  const void *rest, size_t size)
{
    struct {
        uint64_t id;
        uint64_t ip;
        identity identity;
        uint64_t period;
    } fields = {1, ip, {pid, tid, bench->time_ns++, .cpu = 3}, 1};
    push_parts(bench, PERF_RECORD_SAMPLE, mode, &fields, sizeof fields, rest, size);
}

void bench_map(perf_bench *bench, int32_t pid, uint64_t start, uint64_t size, uint64_t offset,
               const char *path)
{
    struct {
        int32_t pid, tid;
        uint64_t start, size, offset;
        char path[64];
    } body = {pid, pid, start, size, offset};
    snprintf(body.path, sizeof body.path, "%s", path);
    uint16_t mode = pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    bench_push(bench, PERF_RECORD_MMAP, mode, pid, pid, &body, sizeof body);
}

void bench_name(perf_bench *bench, uint16_t misc, int32_t pid, int32_t tid, const char *name)
{
    struct {
        int32_t pid, tid;
        char name[16];
    } body = {pid, tid};
    snprintf(body.name, sizeof body.name, "%s", name);
    bench_push(bench, PERF_RECORD_COMM, misc, pid, tid, &body, sizeof body);
}

void bench_family(perf_bench *bench, uint32_t type, int32_t pid, int32_t tid, int32_t parent)
{
    int32_t body[6] = {pid, parent, tid, parent};
    bench_push(bench, type, 0, parent, parent, body, sizeof body);
}

void bench_finish(perf_bench *bench)
{
    bench->outcome.struct_size = sizeof bench->outcome;
    bench_check(bench, res_pipeline_finish(bench->pipeline, &bench->outcome, &bench->error));
    bench_check(bench, res_writer_end_run(bench->writer, 0, &bench->outcome, &bench->error));
    bench_check(bench, res_writer_take_result(bench->writer, &bench->result, &bench->error));
    bench->run = res_result_run(bench->result, 0);
}

static void print_stack(FILE *out, const res_result *result, uint32_t stack)
{
    for (const res_stack *stacks = res_result_stacks(result); stack; stack = stacks[stack].parent) {
        size_t count;
        const res_frame *frames = res_result_frames(result, stacks[stack].location, &count);
        const res_location *location = res_result_location(result, stacks[stack].location);
        if (count)
            fprintf(out, " %s", res_result_function(result, frames[count - 1].function)->name);
        else
            fprintf(out, " %s+%" PRIx64 "%s",
                    res_module_name(res_result_module(result, location->module)),
                    location->file_offset, location->flags & RES_LOCATION_RETURN ? "r" : "");
    }
}

const char *bench_samples(perf_bench *bench)
{
    size_t thread_count;
    const res_thread *threads = res_run_threads(bench->run, &thread_count);
    FILE *out = fmemopen(bench->text, sizeof bench->text, "w");
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    bench_check(bench, res_timeline_open(bench->result, 0, &timeline, &bench->error));
    const res_block *block;
    while (res_timeline_next(timeline, &block, NULL) == RES_OK && block) {
        for (size_t i = 0; i < block->sample_count; i++) {
            fprintf(out, "%s:", threads[block->samples[i].thread].name);
            print_stack(out, bench->result, block->samples[i].stack);
            fputc('\n', out);
        }
    }
    fclose(out);
    return bench->text;
}
