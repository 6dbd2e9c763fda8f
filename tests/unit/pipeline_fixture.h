/* A pipeline that writes to memory, and made-up records to feed it. */
#ifndef UNIT_PIPELINE_FIXTURE_H
#define UNIT_PIPELINE_FIXTURE_H

#include "capture/records/pipeline.h"

#include <result/result.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define BENCH_SAMPLE_TYPE                                                                          \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

typedef struct perf_bench {
    res_writer *writer;
    res_pipeline *pipeline;
    uint32_t event_count;
    uint64_t time_ns; /* of the next record, after which it advances */
    res_error error;
    /* Once finished. */
    res_result *result;
    const res_run *run;
    res_run_outcome outcome;
    char text[4096];
} perf_bench;

/* Each test gets a zeroed bench as its state. */
#define BENCH_TEST(test) cmocka_unit_test_setup_teardown(test, bench_set_up, bench_tear_down)
int bench_set_up(void **state);
int bench_tear_down(void **state);

void bench_check(perf_bench *bench, res_status status);

/* Event N gets the id N + 1. The first call starts the pipeline. */
void bench_add_event(perf_bench *bench, bool is_live, struct perf_event_attr attr);

/* Adds the header and the trailer. */
void bench_push(perf_bench *bench, uint32_t type, uint16_t misc, int32_t pid, int32_t tid,
                const void *body, size_t size);

/* A sample of the first event with a period of 1, followed by `rest`. */
void bench_sample(perf_bench *bench, uint16_t mode, int32_t pid, int32_t tid, uint64_t ip,
                  const void *rest, size_t size);

void bench_map(perf_bench *bench, int32_t pid, uint64_t start, uint64_t size, uint64_t offset,
               const char *path);
void bench_name(perf_bench *bench, uint16_t misc, int32_t pid, int32_t tid, const char *name);
void bench_family(perf_bench *bench, uint32_t type, int32_t pid, int32_t tid, int32_t parent);

void bench_finish(perf_bench *bench);

/* The samples in order, each as "THREAD:" and its frames from the leaf on. A frame is its real
 * function, or else "MODULE+OFFSET" with an "r" for a return address. */
const char *bench_samples(perf_bench *bench);

#endif
