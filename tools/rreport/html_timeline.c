/* The page's time lines: samples in bins by thread and function, and the longest task spans. */
#include "rreport/html.h"

#include "support/call_paths.h"
#include "support/handles.h"
#include "support/pool.h"
#include "support/text.h"

#include <math.h>

enum {
    MAX_RUNS = 10,
    MOST_LANES = 64,
    LEAST_LANES = 4,
    LANES_OF_ALL_RUNS_AND_EVENTS = 200,
    SPANS_OF_ALL_RUNS = 6000,
    MOST_BINS = 400,
    LEAST_BINS = 60,
    SAMPLES_IN_A_BIN = 8, /* of the busiest thread; fewer would show the sampling, not the load */
    PARTS = HTML_SERIES + 1
};

/* A thread, under all of its names. */
typedef struct lane {
    const res_thread *thread; /* its last record */
    uint64_t records;
    uint32_t position; /* on the page */
} lane;

typedef struct chart {
    const report *r;
    const html_series *series;
    uint32_t run;
    uint32_t event_count;
    size_t lane_limit;
    size_t span_limit;

    res_event_source *sources; /* by the run's own event, with the catalog's event in `event` */
    res_event_source *sums;    /* the same again, since a hybrid sum shares its parts' samples */
    uint32_t *lane_of;         /* by thread */
    RES_VEC(lane) lanes;
    res_ids shown;     /* lanes, by position */
    size_t rest_count; /* the threads that share the position after those */
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t bin_ns;
    size_t bin_count;
    double *values; /* by position, event, bin and part */
    RES_VEC(res_span) spans;
    uint64_t span_count;
} chart;

static void chart_deinit(chart *c)
{
    free(c->sources);
    free(c->sums);
    free(c->lane_of);
    res_vec_deinit(&c->lanes);
    res_vec_deinit(&c->shown);
    free(c->values);
    res_vec_deinit(&c->spans);
}

typedef res_status block_visitor(chart *c, const res_block *block, res_error *err);

static res_status visit_blocks(chart *c, block_visitor *visit, res_error *err)
{
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    RES_TRY(res_timeline_open(c->r->result, c->run, &timeline, err));
    for (;;) {
        const res_block *block;
        RES_TRY(res_timeline_next(timeline, &block, err));
        if (!block)
            return RES_OK;
        RES_TRY(visit(c, block, err));
    }
}

/* ---- Lanes and bins ---- */

static res_status match_events(chart *c, const res_run *run, res_error *err)
{
    RES_TRY(res_allocate(&c->sources, res_run_event_count(run), err));
    RES_TRY(res_allocate(&c->sums, res_run_event_count(run), err));
    for (uint32_t event = 0; event < c->event_count; event++) {
        size_t count;
        const res_event_source *sources = res_catalog_sources(c->r->catalog, event, &count);
        for (size_t i = 0; i < count && sources[i].run <= c->run; i++) {
            if (sources[i].run != c->run)
                continue;
            res_event_source *slots = c->sources[sources[i].event].factor ? c->sums : c->sources;
            slots[sources[i].event] = (res_event_source){c->run, event, sources[i].factor};
        }
    }
    return RES_OK;
}

static res_status make_lanes(chart *c, const res_run *run, res_error *err)
{
    RES_SCOPED(res_map_deinit) res_map by_ids = {0};
    size_t count;
    const res_thread *threads = res_run_threads(run, &count);
    RES_TRY(res_allocate(&c->lane_of, count, err));
    for (size_t i = 0; i < count; i++) {
        uint64_t key = res_pair_key((uint32_t)threads[i].pid, (uint32_t)threads[i].tid);
        if (threads[i].tid == RES_NO_ID || !res_map_get(&by_ids, key, &c->lane_of[i])) {
            c->lane_of[i] = (uint32_t)c->lanes.count;
            RES_TRY(res_map_put(&by_ids, key, c->lane_of[i], err));
            RES_TRY(res_vec_push(&c->lanes, (lane){0}, err));
        }
        c->lanes.items[c->lane_of[i]].thread = &threads[i];
    }
    return RES_OK;
}

static void cover(chart *c, uint32_t thread, uint64_t start_ns, uint64_t duration_ns)
{
    uint64_t end_ns = duration_ns > UINT64_MAX - start_ns ? UINT64_MAX : start_ns + duration_ns;
    c->lanes.items[c->lane_of[thread]].records++;
    c->first_ns = start_ns < c->first_ns ? start_ns : c->first_ns;
    c->last_ns = end_ns > c->last_ns ? end_ns : c->last_ns;
}

static res_status survey_block(chart *c, const res_block *block, res_error *err)
{
    (void)err;
    for (size_t i = 0; i < block->sample_count; i++)
        cover(c, block->samples[i].thread, block->samples[i].time_ns, 0);
    for (size_t i = 0; i < block->span_count; i++)
        cover(c, block->spans[i].thread, block->spans[i].time_ns, block->spans[i].duration_ns);
    return RES_OK;
}

static int by_falling_records(const void *left, const void *right, void *context)
{
    const lane *a = (const lane *)context + *(const uint32_t *)left;
    const lane *b = (const lane *)context + *(const uint32_t *)right;
    return a->records != b->records ? RES_COMPARE(b->records, a->records) : RES_COMPARE(a, b);
}

/* The busiest threads get lanes, and the others share one. */
static res_status choose_lanes(chart *c, res_error *err)
{
    for (uint32_t i = 0; i < c->lanes.count; i++) {
        if (c->lanes.items[i].records)
            RES_TRY(res_vec_push(&c->shown, i, err));
    }
    if (c->shown.count)
        qsort_r(c->shown.items, c->shown.count, sizeof *c->shown.items, by_falling_records,
                c->lanes.items);
    for (size_t i = 0; i < c->shown.count; i++)
        c->lanes.items[c->shown.items[i]].position =
            (uint32_t)(i < c->lane_limit ? i : c->lane_limit);
    if (c->shown.count > c->lane_limit + 1) {
        c->rest_count = c->shown.count - c->lane_limit;
        c->shown.count = c->lane_limit;
    }
    return RES_OK;
}

/* Times count from the run's start where that is known. A bin is 1, 2 or 5 times a power of ten. */
static void choose_bins(chart *c, const res_run *run)
{
    uint64_t origin_ns = res_run_get_info(run)->origin_ns;
    if (origin_ns && origin_ns < c->first_ns)
        c->first_ns = origin_ns;
    double busiest = (double)c->lanes.items[c->shown.items[0]].records / c->event_count;
    double wanted = fmin(fmax(busiest / SAMPLES_IN_A_BIN, LEAST_BINS), MOST_BINS);
    double least = fmax((double)(c->last_ns - c->first_ns) / wanted, 1);
    double power = pow(10, floor(log10(least)));
    double ratio = least / power;
    c->bin_ns = (uint64_t)(power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10));
    c->bin_count = (c->last_ns - c->first_ns) / c->bin_ns + 1;
}

/* ---- Filling them ---- */

static uint32_t position_of(const chart *c, uint32_t thread)
{
    return c->lanes.items[c->lane_of[thread]].position;
}

static double *bins_of(const chart *c, size_t position, uint32_t event)
{
    return c->values + (position * c->event_count + event) * c->bin_count * PARTS;
}

static uint32_t part_of(const chart *c, uint32_t event, uint32_t stack)
{
    const html_series *series = &c->series[event];
    uint32_t symbol = res_leaf_symbol(c->r->catalog, stack);
    uint32_t part = 0;
    while (part < series->count && series->symbols[part] != symbol)
        part++;
    return part;
}

static int by_falling_duration(const void *left, const void *right)
{
    const res_span *a = left;
    const res_span *b = right;
    int order = RES_COMPARE(b->duration_ns, a->duration_ns);
    return order ? order : RES_COMPARE(a->time_ns, b->time_ns);
}

static void keep_longest_spans(chart *c)
{
    res_vec_sort(&c->spans, by_falling_duration);
    if (c->spans.count > c->span_limit)
        c->spans.count = c->span_limit;
}

static void bin_sample(chart *c, const res_sample *sample, res_event_source source, size_t bin)
{
    double *bins = bins_of(c, position_of(c, sample->thread), source.event);
    bins[bin * PARTS + part_of(c, source.event, sample->stack)] +=
        (double)sample->value * (double)source.factor;
}

static res_status bin_block(chart *c, const res_block *block, res_error *err)
{
    for (size_t i = 0; i < block->sample_count; i++) {
        const res_sample *sample = &block->samples[i];
        res_event_source source = c->sources[sample->event];
        size_t bin = (sample->time_ns - c->first_ns) / c->bin_ns;
        /* The file may have grown since it was surveyed. */
        if (!source.factor || bin >= c->bin_count)
            continue;
        bin_sample(c, sample, source, bin);
        if (c->sums[sample->event].factor)
            bin_sample(c, sample, c->sums[sample->event], bin);
    }
    c->span_count += block->span_count;
    for (size_t i = 0; i < block->span_count; i++) {
        if (position_of(c, block->spans[i].thread) < c->shown.count)
            RES_TRY(res_vec_push(&c->spans, block->spans[i], err));
        if (c->spans.count > 2 * c->span_limit)
            keep_longest_spans(c);
    }
    return RES_OK;
}

/* ---- The data ---- */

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

static res_status add_spans(page *p, const chart *c, size_t position, res_pool *tasks,
                            res_error *err)
{
    page_open_array(p, "spans");
    for (size_t i = 0; i < c->spans.count; i++) {
        const res_span *span = &c->spans.items[i];
        if (position_of(c, span->thread) != position)
            continue;
        const char *name = task_name(c->r->result, span->labels);
        RES_TRY(res_pool_intern_text(tasks, &name, err));
        page_open_array(p, NULL);
        page_add_count(p, NULL, span->time_ns - c->first_ns);
        page_add_count(p, NULL, span->duration_ns);
        page_add_count(p, NULL, span->depth);
        page_add_count(p, NULL, res_pool_entry_id(name));
        page_close_array(p);
    }
    page_close_array(p);
    return RES_OK;
}

static void add_bins(page *p, const chart *c, size_t position, uint32_t event)
{
    const double *values = bins_of(c, position, event);
    double steps_in_a_unit = pow(10, res_catalog_event(c->r->catalog, event)->scale);
    page_open_array(p, NULL);
    for (size_t i = 0; i < c->bin_count * PARTS; i++) {
        if (values[i] == 0)
            continue;
        page_add_count(p, NULL, i / PARTS);
        page_add_count(p, NULL, i % PARTS);
        page_add_real(p, NULL, values[i] / steps_in_a_unit);
    }
    page_close_array(p);
}

static res_status add_lane(page *p, const chart *c, size_t position, res_pool *tasks,
                           res_error *err)
{
    char rest_name[48];
    snprintf(rest_name, sizeof rest_name, "%zu other threads", c->rest_count);
    const res_thread *thread =
        position < c->shown.count ? c->lanes.items[c->shown.items[position]].thread : NULL;
    page_open_object(p, NULL);
    page_add_text(p, "name", thread ? thread->name : rest_name);
    page_add_real(p, "tid", thread ? thread->tid : RES_NO_ID);
    page_add_flag(p, "isRest", !thread);
    page_open_array(p, "events");
    for (uint32_t event = 0; event < c->event_count; event++)
        add_bins(p, c, position, event);
    page_close_array(p);
    RES_TRY(add_spans(p, c, position, tasks, err));
    page_close_object(p);
    return RES_OK;
}

static res_status add_chart(page *p, const chart *c, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool tasks = {0};
    page_open_object(p, NULL);
    page_add_count(p, "number", c->run + 1);
    page_add_count(p, "binNs", c->bin_ns);
    page_add_count(p, "binCount", c->bin_count);
    page_add_count(p, "omittedSpans", c->span_count - c->spans.count);
    page_open_array(p, "lanes");
    for (size_t i = 0; i < c->shown.count + (c->rest_count > 0); i++)
        RES_TRY(add_lane(p, c, i, &tasks, err));
    page_close_array(p);
    page_open_array(p, "tasks");
    for (size_t i = 0; i < tasks.entries.count; i++)
        page_add_text(p, NULL, tasks.entries.items[i]);
    page_close_array(p);
    page_close_object(p);
    return RES_OK;
}

static res_status add_timeline(page *p, chart *c, res_error *err)
{
    const res_run *run = res_result_run(c->r->result, c->run);
    RES_TRY(match_events(c, run, err));
    RES_TRY(make_lanes(c, run, err));
    RES_TRY(visit_blocks(c, survey_block, err));
    RES_TRY(choose_lanes(c, err));
    if (!c->shown.count)
        return RES_OK;
    choose_bins(c, run);
    RES_TRY(res_allocate(&c->values, (c->shown.count + 1) * c->event_count * c->bin_count * PARTS,
                         err));
    RES_TRY(visit_blocks(c, bin_block, err));
    keep_longest_spans(c);
    return add_chart(p, c, err);
}

res_status html_add_timelines(page *p, const report *r, const html_series *series, res_error *err)
{
    RES_AUTO_VEC res_ids runs = {0};
    for (uint32_t i = 0; i < res_result_run_count(r->result); i++) {
        if (res_catalog_uses_run(r->catalog, i) &&
            res_run_has_timeline(res_result_run(r->result, i)))
            RES_TRY(res_vec_push(&runs, i, err));
    }
    size_t count = runs.count < MAX_RUNS ? runs.count : MAX_RUNS;
    uint32_t event_count = res_catalog_event_count(r->catalog);
    page_add_count(p, "omittedTimelines", runs.count - count);
    page_open_array(p, "timelines");
    for (size_t i = 0; i < count; i++) {
        size_t lanes = LANES_OF_ALL_RUNS_AND_EVENTS / (count * event_count);
        lanes = lanes < LEAST_LANES ? LEAST_LANES : lanes > MOST_LANES ? MOST_LANES : lanes;
        RES_SCOPED(chart_deinit)
        chart c = {r,
                   series,
                   runs.items[i],
                   event_count,
                   lanes,
                   SPANS_OF_ALL_RUNS / count,
                   .first_ns = UINT64_MAX};
        RES_TRY(add_timeline(p, &c, err));
    }
    page_close_array(p);
    return RES_OK;
}
