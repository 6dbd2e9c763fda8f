/* The longest tasks of each run, for the page's time line. */
#include "rreport/html.h"

#include "support/handles.h"
#include "support/pool.h"
#include "support/text.h"

enum { MAX_RUNS = 10, SPANS_OF_ALL_RUNS = 6000 };

typedef RES_VEC(res_span) span_list;

static int by_falling_duration(const void *left, const void *right)
{
    const res_span *a = left;
    const res_span *b = right;
    int order = RES_COMPARE(b->duration_ns, a->duration_ns);
    return order ? order : RES_COMPARE(a->time_ns, b->time_ns);
}

static void keep_longest(span_list *spans, size_t limit)
{
    res_vec_sort(spans, by_falling_duration);
    if (spans->count > limit)
        spans->count = limit;
}

static res_status read_spans(const res_result *result, uint32_t run, size_t limit, span_list *spans,
                             uint64_t *count, res_error *err)
{
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    RES_TRY(res_timeline_open(result, run, &timeline, err));
    for (const res_block *block;;) {
        RES_TRY(res_timeline_next(timeline, &block, err));
        if (!block)
            break;
        *count += block->span_count;
        RES_TRY(res_vec_append(spans, block->spans, block->span_count, err));
        if (spans->count > 2 * limit)
            keep_longest(spans, limit);
    }
    keep_longest(spans, limit);
    return RES_OK;
}

static const char *task_name(const res_result *result, uint32_t label_set)
{
    size_t count;
    const res_label *labels = res_result_labels(result, label_set, &count);
    for (size_t i = 0; i < count; i++) {
        if (labels[i].text && res_text_equals(labels[i].key, RES_LABEL_TASK))
            return labels[i].text;
    }
    return "task";
}

static res_status add_name(page *p, res_pool *names, const char *name, res_error *err)
{
    RES_TRY(res_pool_intern_text(names, &name, err));
    page_add_count(p, NULL, res_pool_entry_id(name));
    return RES_OK;
}

static res_status add_span(page *p, const res_result *result, const res_run *run,
                           const res_span *span, res_pool *names, res_error *err)
{
    const res_thread *thread = &res_run_threads(run, &(size_t){0})[span->thread];
    page_open_array(p, NULL);
    page_add_real(p, NULL, (double)(int64_t)(span->time_ns - res_run_get_info(run)->origin_ns));
    page_add_count(p, NULL, span->duration_ns);
    page_add_count(p, NULL, span->depth);
    RES_TRY(add_name(p, names, task_name(result, span->labels), err));
    page_add_real(p, NULL, thread->tid);
    RES_TRY(add_name(p, names, thread->name, err));
    page_add_real(p, NULL, thread->pid);
    RES_TRY(add_name(p, names, thread->process_name, err));
    page_close_array(p);
    return RES_OK;
}

static res_status add_run(page *p, const res_result *result, uint32_t run, size_t limit,
                          res_error *err)
{
    RES_AUTO_VEC span_list spans = {0};
    RES_SCOPED(res_pool_deinit) res_pool names = {0};
    uint64_t count = 0;
    RES_TRY(read_spans(result, run, limit, &spans, &count, err));
    if (!count)
        return RES_OK;
    page_open_object(p, NULL);
    page_add_count(p, "number", run + 1);
    page_add_count(p, "omitted", count - spans.count);
    page_open_array(p, "spans");
    for (size_t i = 0; i < spans.count; i++)
        RES_TRY(add_span(p, result, res_result_run(result, run), &spans.items[i], &names, err));
    page_close_array(p);
    page_open_array(p, "names");
    for (size_t i = 0; i < names.entries.count; i++)
        page_add_text(p, NULL, names.entries.items[i]);
    page_close_array(p);
    page_close_object(p);
    return RES_OK;
}

res_status html_add_spans(page *p, const report *r, res_error *err)
{
    RES_AUTO_VEC res_ids runs = {0};
    for (uint32_t i = 0; i < res_result_run_count(r->result) && runs.count < MAX_RUNS; i++) {
        if (res_catalog_uses_run(r->catalog, i) &&
            res_run_has_timeline(res_result_run(r->result, i)))
            RES_TRY(res_vec_push(&runs, i, err));
    }
    page_open_array(p, "tasks");
    for (size_t i = 0; i < runs.count; i++)
        RES_TRY(add_run(p, r->result, runs.items[i], SPANS_OF_ALL_RUNS / runs.count, err));
    page_close_array(p);
    return RES_OK;
}
