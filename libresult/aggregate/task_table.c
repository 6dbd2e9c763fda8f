/* Adds up the tasks of a result's runs, by task or by thread. */
#include "model/result.h"

#include "support/handles.h"

#include <math.h>
#include <string.h>

struct res_task_table {
    /* Adds equal tasks up. In it, a task's thread is the id of that thread's name. */
    res_run *sums;
    res_pool thread_names;
    RES_VEC(res_task_row) rows;
};

void res_task_table_destroy(res_task_table *table)
{
    if (!table)
        return;
    res_run_destroy(table->sums);
    res_pool_deinit(&table->thread_names);
    res_vec_deinit(&table->rows);
    free(table);
}

static res_status add_run(res_task_table *table, const res_run *run, bool is_by_thread,
                          res_error *err)
{
    for (size_t i = 0; i < run->tasks.count; i++) {
        res_task task = run->tasks.items[i];
        const char *name = is_by_thread ? run->threads.items[task.thread].name : "";
        RES_TRY(res_pool_intern(&table->thread_names, name, strlen(name), &task.thread, err));
        RES_TRY(res_run_add_task(table->sums, task, err));
    }
    return RES_OK;
}

static int by_total(const void *left, const void *right)
{
    const res_task_row *a = left;
    const res_task_row *b = right;
    int order = RES_COMPARE(b->total_ns, a->total_ns);
    order = order ? order : strcmp(a->domain, b->domain);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->thread, b->thread);
}

res_status res_task_table_create(const res_catalog *catalog, const res_task_table_opts *opts,
                                 res_task_table **out, res_error *err)
{
    const res_result *result = res_catalog_result(catalog);
    RES_SCOPED(res_task_table_destroy_scoped) res_task_table *table = NULL;
    res_task_table_opts own;
    RES_TRY(res_struct_copy(&own, sizeof own, opts, err));
    RES_TRY(res_flags_check(own.flags, RES_TASKS_BY_THREAD, err));
    RES_TRY(res_allocate(&table, 1, err));
    RES_TRY(res_run_create(NULL, &result->tables, &table->sums, err));
    uint64_t run_count = 0;
    for (uint32_t i = 0; i < result->runs.count; i++) {
        if (!res_catalog_uses_run(catalog, i))
            continue;
        run_count += res_run_weight(result->runs.items[i]);
        RES_TRY(add_run(table, result->runs.items[i], own.flags & RES_TASKS_BY_THREAD, err));
    }
    for (size_t i = 0; i < table->sums->tasks.count; i++) {
        const res_task *task = &table->sums->tasks.items[i];
        res_task_row row = {RES_SIZE(res_task_row),
                            .domain = task->domain,
                            .name = task->name,
                            .thread = table->thread_names.entries.items[task->thread],
                            .run_count = run_count,
                            .count = task->count,
                            .total_ns = task->total_ns,
                            .max_ns = task->max_ns,
                            .thread_ns = task->thread_ns,
                            .buckets = task->buckets,
                            .bucket_count = task->bucket_count};
        RES_TRY(res_vec_push(&table->rows, row, err));
    }
    res_vec_sort(&table->rows, by_total);
    *out = RES_TAKE(table);
    return RES_OK;
}

size_t res_task_table_row_count(const res_task_table *table)
{
    return table->rows.count;
}

const res_task_row *res_task_table_row(const res_task_table *table, size_t index)
{
    return index < table->rows.count ? &table->rows.items[index] : NULL;
}

bool res_task_percentile(const res_task_row *row, double percent, uint64_t *duration_ns)
{
    double all = 0;
    for (size_t i = 0; i < row->bucket_count; i++)
        all += (double)row->buckets[i].count;
    double left = fmax(1, ceil(all * percent / 100));
    for (size_t i = 0; i < row->bucket_count; i++) {
        left -= (double)row->buckets[i].count;
        if (left <= 0) {
            uint64_t limit_ns = row->buckets[i].limit_ns;
            *duration_ns = limit_ns < row->max_ns ? limit_ns : row->max_ns;
            return true;
        }
    }
    return false;
}

/* ---- Tasks as an event ---- */

static res_status add_task_sum(res_writer *writer, uint32_t run, const res_task *task,
                               res_error *err)
{
    res_label labels[] = {{RES_LABEL_TASK, task->name}, {RES_LABEL_TASK_DOMAIN, task->domain}};
    res_sum sum = {0};
    RES_TRY(res_add_checked(&sum.value, task->total_ns, err));
    RES_TRY(res_writer_add_labels(writer, labels, RES_COUNT_OF(labels), &sum.labels, err));
    return res_writer_add_sum(writer, run, 0, &sum, err);
}

static res_status add_task_run(res_writer *writer, const res_run *source, res_error *err)
{
    /* Instances are not samples: one that lasts a minute is measured as well as a million. */
    res_event event = {RES_SIZE(res_event), RES_EVENT_NO_COUNTS, RES_TASK_TIME_EVENT, "nanoseconds",
                       .run_count = res_run_weight(source)};
    uint32_t run;
    uint32_t index;
    RES_TRY(res_writer_begin_run(writer, &source->info, &run, err));
    RES_TRY(res_writer_add_event(writer, run, &event, &index, err));
    const char *pair = res_run_value(source, RES_PROPERTY_PAIR);
    if (pair)
        RES_TRY(res_writer_add_property(writer, run, RES_PROPERTY_PAIR, pair, err));
    for (size_t i = 0; i < source->members.count; i++)
        RES_TRY(res_writer_add_member(writer, run, &source->members.items[i], err));
    for (size_t i = 0; i < source->tasks.count; i++)
        RES_TRY(add_task_sum(writer, run, &source->tasks.items[i], err));
    return res_writer_end_run(writer, run, &source->outcome, err);
}

res_status res_result_of_tasks(const res_result *source, res_result **out, res_error *err)
{
    bool has_tasks = false;
    for (size_t i = 0; i < source->runs.count; i++)
        has_tasks |= source->runs.items[i]->tasks.count > 0;
    if (!has_tasks)
        return res_fail(err, RES_E_UNSUPPORTED, "%s: no run has tasks", source->name);
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_TRY(res_writer_create_in_memory(source->name, NULL, &writer, err));
    for (size_t i = 0; i < source->runs.count; i++)
        RES_TRY(add_task_run(writer, source->runs.items[i], err));
    return res_writer_take_result(writer, out, err);
}
