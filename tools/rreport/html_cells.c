#include "rreport/html_cells.h"

#include "support/handles.h"
#include "support/run_properties.h"

enum {
    MOST_CELLS = 1500000,
    MOST_UNMERGED_CELLS = 2000000,
    MOST_TRACKS = 200000,
    MOST_TICKS = 200000,
    SHORTEST_TICK_NS = 1000
};

/* The labels of samples by which a page selects. Others may have a value for each sample. */
static const char *const label_keys[] = {RES_LABEL_STATE, RES_LABEL_WAIT, RES_LABEL_TASK,
                                         RES_LABEL_CGROUP};

enum {
    TRACK_TIMED,
    TRACK_UNTIMED, /* sums, less what the time line has of them */
    TRACK_FILLERS  /* the means of independent rows that the run did not measure */
};

/* Texts are ids in their pool, where 0 is "". */
typedef struct track {
    uint32_t event;
    uint32_t run;
    uint32_t kind;
    uint32_t pid_plus_one;
    uint32_t tid_plus_one;
    uint32_t process;
    uint32_t thread;
    uint32_t labels[RES_COUNT_OF(label_keys)];
} track;

typedef struct source {
    res_event_source own;
    uint32_t event; /* the catalog's */
} source;

typedef RES_VEC(source) source_list;

typedef struct run_reader {
    html_cells *c;
    const res_result *result;
    uint32_t index;
    const res_run *run;
    source_list sources;  /* a part of a hybrid sum is in it twice */
    res_pool contexts;    /* the events, kinds, threads and label sets met */
    res_ids tracks;       /* by context */
    uint64_t timed_count; /* samples on the time line */
} run_reader;

static void run_reader_deinit(run_reader *r)
{
    res_vec_deinit(&r->sources);
    res_pool_deinit(&r->contexts);
    res_vec_deinit(&r->tracks);
}

void html_cells_deinit(html_cells *c)
{
    res_pool_deinit(&c->texts);
    res_pool_deinit(&c->tracks);
    res_vec_deinit(&c->items);
    html_packed_deinit(&c->packed_tracks);
    html_packed_deinit(&c->packed_cells);
    *c = (html_cells){0};
}

/* ---- Cells ---- */

static int by_track_then_tick(const void *left, const void *right)
{
    const html_cell *a = left;
    const html_cell *b = right;
    int order = RES_COMPARE(a->track, b->track);
    order = order ? order : RES_COMPARE(a->tick, b->tick);
    return order ? order : RES_COMPARE(a->stack, b->stack);
}

/* Sorts the cells, and adds up those of one place. */
static res_status merge_cells(html_cells *c, res_error *err)
{
    html_cell *cells = c->items.items;
    size_t count = 0;
    res_vec_sort(&c->items, by_track_then_tick);
    for (size_t i = 0; i < c->items.count; i++) {
        if (!count || by_track_then_tick(&cells[count - 1], &cells[i]) != 0) {
            cells[count++] = cells[i];
            continue;
        }
        RES_TRY(res_add_checked(&cells[count - 1].count, cells[i].count, err));
        RES_TRY(res_add_checked(&cells[count - 1].value, cells[i].value, err));
    }
    c->items.count = count;
    return RES_OK;
}

static uint64_t tick_count(const html_cells *c)
{
    return c->first_tick <= c->last_tick ? c->last_tick - c->first_tick + 1 : 0;
}

static bool can_widen_ticks(const html_cells *c)
{
    uint64_t ticks = c->longest_ns / c->tick_ns;
    return tick_count(c) && (ticks > tick_count(c) ? ticks : tick_count(c)) >= 10 * c->least_ticks;
}

static res_status widen_ticks(html_cells *c, res_error *err)
{
    c->tick_ns *= 10;
    c->first_tick /= 10;
    c->last_tick /= 10;
    for (size_t i = 0; i < c->items.count; i++)
        c->items.items[i].tick /= 10;
    return merge_cells(c, err);
}

static res_status limit_cells(html_cells *c, res_error *err)
{
    RES_TRY(merge_cells(c, err));
    while (c->items.count > MOST_CELLS && can_widen_ticks(c))
        RES_TRY(widen_ticks(c, err));
    c->is_full |= c->items.count > MOST_CELLS;
    return RES_OK;
}

static res_status add_cell(html_cells *c, html_cell cell, res_error *err)
{
    c->is_full |= c->tracks.entries.count > MOST_TRACKS;
    RES_TRY(res_vec_push(&c->items, cell, err));
    return c->items.count < MOST_UNMERGED_CELLS ? RES_OK : limit_cells(c, err);
}

/* ---- Tracks ---- */

static res_status find_text(html_cells *c, const char *text, uint32_t *id, res_error *err)
{
    return res_pool_intern(&c->texts, text, strlen(text), id, err);
}

static res_status name_labels(run_reader *r, uint32_t set, track *t, res_error *err)
{
    size_t count;
    const res_label *labels = res_result_labels(r->result, set, &count);
    for (size_t key = 0; key < RES_COUNT_OF(label_keys); key++) {
        for (const res_label *label = labels; label < labels + count; label++) {
            if (label->text && res_text_equals(label->key, label_keys[key]))
                RES_TRY(find_text(r->c, label->text, &t->labels[key], err));
        }
    }
    return RES_OK;
}

static res_status find_track(run_reader *r, uint32_t event, uint32_t kind, const res_sum *sum,
                             uint32_t *id, res_error *err)
{
    html_cells *c = r->c;
    const uint32_t context[] = {event, kind, sum->thread, sum->labels};
    uint32_t known;
    RES_TRY(res_pool_intern(&r->contexts, context, sizeof context, &known, err));
    if (known < r->tracks.count) {
        *id = r->tracks.items[known];
        return RES_OK;
    }
    const res_thread *thread = &res_run_threads(r->run, &(size_t){0})[sum->thread];
    track t = {event, c->entry_of[r->index], kind, c->keeps_ids ? (uint32_t)thread->pid + 1 : 0,
               c->keeps_ids ? (uint32_t)thread->tid + 1 : 0};
    RES_TRY(find_text(c, thread->process_name, &t.process, err));
    RES_TRY(find_text(c, thread->name, &t.thread, err));
    RES_TRY(name_labels(r, sum->labels, &t, err));
    RES_TRY(res_pool_intern(&c->tracks, &t, sizeof t, id, err));
    return res_vec_push(&r->tracks, *id, err);
}

/* ---- One run ---- */

/* `sign` is -1 to take the sum away. */
static res_status add_sum(run_reader *r, const source *from, uint32_t kind, const res_sum *sum,
                          uint64_t tick, int sign, res_error *err)
{
    html_cell cell = {.stack = sum->stack, .tick = tick, .value = sum->value, .count = sign};
    RES_TRY(res_multiply_checked(&cell.value, sign * from->own.factor, err));
    RES_TRY(res_multiply_checked(&cell.count, sum->count, err));
    RES_TRY(find_track(r, from->event, kind, sum, &cell.track, err));
    RES_TRY(html_stacks_find(r->c->stacks, &cell.stack, err));
    return add_cell(r->c, cell, err);
}

/* As with --time, what precedes the origin belongs to the first moment. */
static uint64_t cover_time(run_reader *r, uint64_t time_ns)
{
    html_cells *c = r->c;
    uint64_t origin_ns = res_run_get_info(r->run)->origin_ns;
    uint64_t tick = time_ns > origin_ns ? (time_ns - origin_ns) / c->tick_ns : 0;
    c->first_tick = !origin_ns && tick < c->first_tick ? tick : origin_ns ? 0 : c->first_tick;
    c->last_tick = tick > c->last_tick ? tick : c->last_tick;
    return tick;
}

static res_status add_sample(run_reader *r, const res_sample *sample, uint32_t kind, res_error *err)
{
    const res_sum sum = {sample->value, 1, sample->thread, sample->stack, sample->labels};
    bool is_timed = kind == TRACK_TIMED;
    for (const source *from = r->sources.items; from < r->sources.items + r->sources.count;
         from++) {
        if (from->own.event != sample->event)
            continue;
        r->timed_count += is_timed;
        RES_TRY(add_sum(r, from, kind, &sum, is_timed ? cover_time(r, sample->time_ns) : 0,
                        is_timed ? 1 : -1, err));
    }
    return RES_OK;
}

/* Adds the samples to timed tracks, or takes them from untimed ones. */
static res_status read_timeline(run_reader *r, uint32_t kind, res_error *err)
{
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    RES_TRY(res_timeline_open(r->result, r->index, &timeline, err));
    while (!r->c->is_full) {
        const res_block *block;
        RES_TRY(res_timeline_next(timeline, &block, err));
        if (!block)
            break;
        for (size_t i = 0; i < block->sample_count && !r->c->is_full; i++)
            RES_TRY(add_sample(r, &block->samples[i], kind, err));
        for (const res_span *span = block->spans; span < block->spans + block->span_count; span++) {
            cover_time(r, span->time_ns);
            cover_time(r, span->time_ns + span->duration_ns);
        }
    }
    return RES_OK;
}

static res_status add_sums(run_reader *r, const source *from, bool may_fill, res_error *err)
{
    const res_catalog *catalog = r->c->stacks->catalog;
    uint32_t flags = res_run_event(r->run, from->own.event)->flags;
    if (flags & RES_EVENT_COUNTED_ONLY) {
        res_sum counter = {res_catalog_source_counter(catalog, from->event, &from->own)};
        return add_sum(r, from, TRACK_UNTIMED, &counter, 0, 1, err);
    }
    size_t count;
    const res_sum *sums = res_run_sums(r->run, from->own.event, &count);
    for (const res_sum *sum = sums; sum < sums + count && !r->c->is_full; sum++) {
        bool is_filler = may_fill && !sum->count && !(flags & RES_EVENT_NO_COUNTS);
        RES_TRY(add_sum(r, from, is_filler ? TRACK_FILLERS : TRACK_UNTIMED, sum, 0, 1, err));
    }
    return RES_OK;
}

/* Where part of a time line is lost, the sums count unless a stretch is selected, as in a filter.
 */
static res_status add_run(run_reader *r, bool may_fill, res_error *err)
{
    const source *sources = r->sources.items;
    uint64_t summed_count = 0;
    for (size_t i = 0; i < r->sources.count; i++)
        summed_count += res_run_total(r->run, sources[i].own.event)->count;
    if (res_run_has_timeline(r->run))
        RES_TRY(read_timeline(r, TRACK_TIMED, err));
    bool is_whole = r->timed_count && r->timed_count == summed_count;
    if (r->timed_count && !is_whole)
        RES_TRY(read_timeline(r, TRACK_UNTIMED, err));
    for (size_t i = 0; i < r->sources.count; i++) {
        if (!is_whole ||
            res_run_event(r->run, sources[i].own.event)->flags & RES_EVENT_COUNTED_ONLY)
            RES_TRY(add_sums(r, &sources[i], may_fill, err));
    }
    return RES_OK;
}

/* ---- All runs ---- */

/* `next` has, for each event, the first of its sources that no earlier run took. */
static res_status find_sources(run_reader *r, size_t *next, res_error *err)
{
    const res_catalog *catalog = r->c->stacks->catalog;
    for (uint32_t event = 0; event < res_catalog_event_count(catalog); event++) {
        size_t count;
        const res_event_source *sources = res_catalog_sources(catalog, event, &count);
        for (; next[event] < count && sources[next[event]].run == r->index; next[event]++)
            RES_TRY(res_vec_push(&r->sources, ((source){sources[next[event]], event}), err));
    }
    return RES_OK;
}

static void choose_tick(html_cells *c, const res_catalog *catalog)
{
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(res_catalog_result(catalog), i)); i++) {
        uint64_t elapsed_ns = res_run_get_outcome(run)->elapsed_ns;
        if (res_catalog_uses_run(catalog, i) && res_run_has_timeline(run) &&
            elapsed_ns > c->longest_ns)
            c->longest_ns = elapsed_ns;
    }
    c->first_tick = UINT64_MAX;
    for (c->tick_ns = SHORTEST_TICK_NS; c->longest_ns / c->tick_ns > MOST_TICKS;)
        c->tick_ns *= 10;
}

static res_status add_runs(html_cells *c, res_error *err)
{
    const res_catalog *catalog = c->stacks->catalog;
    const res_result *result = res_catalog_result(catalog);
    bool may_fill = res_rows_are_independent(result, RES_BY_FUNCTION);
    RES_AUTO_FREE size_t *next = NULL;
    RES_TRY(res_allocate(&next, res_catalog_event_count(catalog), err));
    for (uint32_t i = 0; i < res_result_run_count(result) && !c->is_full; i++) {
        RES_SCOPED(run_reader_deinit) run_reader r = {c, result, i, res_result_run(result, i)};
        RES_TRY(find_sources(&r, next, err));
        if (r.sources.count)
            RES_TRY(add_run(&r, may_fill, err));
    }
    return RES_OK;
}

/* ---- The data ---- */

/* A script's numbers are exact up to twice this. */
static bool is_small(int64_t value)
{
    return value > -(INT64_C(1) << 50) && value < INT64_C(1) << 50;
}

/* Most cells are one sample that weighs as much as the one before, or nearly so. */
static void pack_cell(html_packed *list, const html_cell *cell, uint64_t ticks, int64_t *period)
{
    enum { ONE_PERIOD, MANY_PERIODS, NEW_PERIOD, ANY_VALUE, FORMS };
    int64_t expected;
    bool is_expected = is_small(*period) &&
                       !__builtin_mul_overflow(*period, cell->count, &expected) &&
                       expected == cell->value;
    bool is_near = cell->count == 1 && is_small(*period) && is_small(cell->value);
    unsigned form = !is_expected       ? (is_near ? NEW_PERIOD : ANY_VALUE)
                    : cell->count == 1 ? ONE_PERIOD
                                       : MANY_PERIODS;
    html_pack(list, ticks * FORMS + form);
    html_pack(list, cell->stack);
    if (form == MANY_PERIODS || form == ANY_VALUE)
        html_pack_signed(list, cell->count);
    if (form == NEW_PERIOD || form == ANY_VALUE)
        html_pack_signed(list, form == NEW_PERIOD ? cell->value - *period : cell->value);
    if (!is_expected && cell->count > 0)
        *period = cell->value / cell->count;
}

static size_t pack(html_cells *c)
{
    size_t bytes = 0;
    size_t next = 0;
    int64_t period = 0;
    c->packed_tracks.digits.count = c->packed_cells.digits.count = 0;
    for (uint32_t id = 0; id < c->tracks.entries.count; id++) {
        const track *t = (const track *)(const void *)c->tracks.entries.items[id];
        uint32_t fields[sizeof *t / sizeof(uint32_t)];
        uint64_t tick = t->kind == TRACK_TIMED ? c->first_tick : 0;
        size_t first = next;
        for (; next < c->items.count && c->items.items[next].track == id; next++) {
            const html_cell *cell = &c->items.items[next];
            pack_cell(&c->packed_cells, cell, cell->tick - tick, &period);
            tick = cell->tick;
        }
        memcpy(fields, t, sizeof fields);
        for (size_t i = 0; i < RES_COUNT_OF(fields); i++)
            html_pack(&c->packed_tracks, fields[i]);
        html_pack(&c->packed_tracks, next - first);
    }
    for (size_t i = 0; i < c->texts.entries.count; i++)
        bytes += strlen(c->texts.entries.items[i]) + sizeof "\"\"";
    return bytes + c->packed_tracks.digits.count + c->packed_cells.digits.count;
}

res_status html_cells_gather(html_cells *c, size_t room, res_error *err)
{
    choose_tick(c, c->stacks->catalog);
    RES_TRY(find_text(c, "", &(uint32_t){0}, err));
    RES_TRY(add_runs(c, err));
    if (!c->is_full)
        RES_TRY(limit_cells(c, err));
    while (!c->is_full && tick_count(c) > MOST_TICKS)
        RES_TRY(widen_ticks(c, err));
    while (!c->is_full && pack(c) > room) {
        c->is_full = !can_widen_ticks(c);
        if (!c->is_full)
            RES_TRY(widen_ticks(c, err));
    }
    return RES_OK;
}

void html_add_cells(page *p, const html_cells *c)
{
    page_add_count(p, "tickNs", c->tick_ns);
    page_add_count(p, "firstTick", tick_count(c) ? c->first_tick : 0);
    page_add_count(p, "tickCount", tick_count(c));
    page_open_array(p, "labelKeys");
    for (size_t i = 0; i < RES_COUNT_OF(label_keys); i++)
        page_add_text(p, NULL, label_keys[i]);
    page_close_array(p);
    page_open_array(p, "texts");
    for (size_t i = 0; i < c->texts.entries.count; i++)
        page_add_text(p, NULL, c->texts.entries.items[i]);
    page_close_array(p);
    page_add_count(p, "trackCount", c->tracks.entries.count);
    html_add_packed(p, "tracks", &c->packed_tracks);
    page_add_count(p, "cellCount", c->items.count);
    html_add_packed(p, "cells", &c->packed_cells);
}
