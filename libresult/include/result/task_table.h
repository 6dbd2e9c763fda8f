/* The tasks that a program marked (see task.h), added up over threads and runs. */
#ifndef RESULT_TASK_TABLE_H
#define RESULT_TASK_TABLE_H

#include <result/catalog.h>

typedef struct res_task_table res_task_table;

#define RES_TASKS_BY_THREAD 1U /* a row for each name of a thread too */

typedef struct res_task_table_opts {
    uint32_t struct_size;
    uint32_t flags; /* RES_TASKS_* */
} res_task_table_opts;

/* Counts and times are sums over all runs in use. */
typedef struct res_task_row {
    uint32_t struct_size;
    uint32_t reserved;
    const char *domain;
    const char *name;
    const char *thread; /* "" unless rows are by thread */
    uint64_t run_count; /* means divide by it; a run without the task counts as zero */
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
    uint64_t thread_ns; /* how long the threads that ran it were observed */
    const res_bucket *buckets;
    uint64_t bucket_count;
} res_task_row;

/* The catalog must outlive the table. */
RES_API RES_MUST_USE res_status res_task_table_create(const res_catalog *catalog,
                                                      const res_task_table_opts *opts,
                                                      res_task_table **out, res_error *err);

RES_API void res_task_table_destroy(res_task_table *table);

/* Rows come by falling total, then by name. */
RES_API size_t res_task_table_row_count(const res_task_table *table);
RES_API const res_task_row *res_task_table_row(const res_task_table *table, size_t index);

/* A duration that at least `percent` of the instances did not exceed: the limit of a bucket, or the
 * maximum if that is lower. False if the row has no buckets. */
RES_API bool res_task_percentile(const res_task_row *row, double percent, uint64_t *duration_ns);

#define RES_TASK_TIME_EVENT "task-time"

/* Makes a result with the same runs, whose one event is the time inside each task, labelled as
 * samples in it are. Tables and comparisons of it by label are then of exact durations.
 * The caller closes *out. RES_E_UNSUPPORTED: no run has a task. */
RES_API RES_MUST_USE res_status res_result_of_tasks(const res_result *source, res_result **out,
                                                    res_error *err);

#endif
