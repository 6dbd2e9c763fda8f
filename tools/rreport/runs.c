/* The runs view: each run's origin, state and totals, with outliers marked. */
#include "rreport/report.h"

#include "common/grouping.h"
#include "common/units.h"
#include "rreport/outliers.h"
#include "support/csv.h"
#include "support/event_choice.h"
#include "support/handles.h"
#include "support/hash.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>

enum { TEXT_EVENTS = 6, WIDEST_TITLE = 20 };
enum { SPARE_HOST = 1, SPARE_LABELS, SPARE_START, SPARE_ELAPSED, SPARE_EVENT };

/* One event in one run. */
typedef struct figure {
    const res_event *event; /* the matched one or, if the catalog leaves it out, the run's own */
    uint32_t matched;       /* RES_NOT_FOUND if it matches none */
    int64_t value;
    uint64_t samples;
    uint64_t run_count;
    bool is_outlier;
    double percent; /* by which an outlier is off the median */
} figure;

typedef struct entry {
    const res_run *run;
    RES_VEC(figure) figures;
} entry;

typedef struct run_list {
    const report *r;
    entry *entries;
    size_t count;
    res_map matched; /* the pairs of run and own event that the catalog uses */
    size_t judged;   /* runs that were compared on the report's event */
} run_list;

static void run_list_deinit(run_list *all)
{
    for (size_t i = 0; i < all->count; i++)
        res_vec_deinit(&all->entries[i].figures);
    free(all->entries);
    res_map_deinit(&all->matched);
}

/* ---- Figures ---- */

static figure *last_figure(const run_list *all, uint32_t run)
{
    const entry *e = &all->entries[run];
    return e->figures.count ? &e->figures.items[e->figures.count - 1] : NULL;
}

static res_status add_matched_event(run_list *all, uint32_t event, res_error *err)
{
    const res_table_opts by_event = {RES_SIZE(res_table_opts), .by = RES_BY_EVENT};
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_SCOPED(outliers_deinit) outliers found = {0};
    RES_TRY(res_table_create(all->r->catalog, event, &by_event, &table, err));
    const res_row *whole = res_table_whole(table);
    for (size_t i = 0; i < whole->cell_count; i++) {
        res_cell cell = whole->cells[i];
        entry *e = &all->entries[cell.run];
        figure f = {res_catalog_event(all->r->catalog, event), event, cell.self, cell.samples};
        RES_TRY(res_vec_push(&e->figures, f, err));
    }
    for (res_run_sources at = {0}; res_next_run_sources(all->r->catalog, event, &at);) {
        last_figure(all, at.items->run)->run_count = at.run_count;
        for (size_t i = 0; i < at.count; i++)
            RES_TRY(
                res_map_put(&all->matched, res_pair_key(at.items->run, at.items[i].event), 0, err));
    }
    RES_TRY(outliers_find(all->r, event, whole, &found, err));
    for (size_t i = 0; i < found.runs.count; i++) {
        figure *f = last_figure(all, found.runs.items[i].run);
        f->is_outlier = true;
        f->percent = found.runs.items[i].percent;
    }
    if (event == all->r->event)
        all->judged = found.judged;
    return RES_OK;
}

/* What the catalog leaves out: partial runs, and the counters of events that other runs sampled. */
static res_status add_own_events(run_list *all, uint32_t index, res_error *err)
{
    entry *e = &all->entries[index];
    for (uint32_t i = 0, unused; i < res_run_event_count(e->run); i++) {
        const res_event *event = res_run_event(e->run, i);
        const res_sum *total = res_run_total(e->run, i);
        const res_counter *counter = res_run_counter(e->run, i);
        bool is_counter = event->flags & RES_EVENT_COUNTED_ONLY;
        if (res_map_get(&all->matched, res_pair_key(index, i), &unused) || (is_counter && !counter))
            continue;
        figure f = {event, res_catalog_find_event(all->r->catalog, event->name),
                    is_counter ? counter->value : total->value, total->count, event->run_count};
        if (report_shows_event(all->r, f.matched))
            RES_TRY(res_vec_push(&e->figures, f, err));
    }
    return RES_OK;
}

static const char *value_of(const res_run *run, const char *key)
{
    const char *value = res_run_value(run, key);
    return value ? value : "";
}

static int by_start(const void *left, const void *right)
{
    const res_run *a = ((const entry *)left)->run;
    const res_run *b = ((const entry *)right)->run;
    int order = RES_COMPARE(res_run_get_info(a)->start_unix_ns, res_run_get_info(b)->start_unix_ns);
    order = order ? order : strverscmp(value_of(a, "host"), value_of(b, "host"));
    return order ? order
                 : memcmp(&res_run_get_info(a)->id, &res_run_get_info(b)->id, sizeof(res_run_id));
}

static res_status gather(run_list *all, res_error *err)
{
    const report *r = all->r;
    uint32_t count = res_result_run_count(r->result);
    RES_TRY(res_allocate(&all->entries, count, err));
    for (; all->count < count; all->count++)
        all->entries[all->count].run = res_result_run(r->result, (uint32_t)all->count);
    for (uint32_t i = 0; i < res_catalog_event_count(r->catalog); i++) {
        if (report_shows_event(r, i))
            RES_TRY(add_matched_event(all, i, err));
    }
    for (uint32_t i = 0; i < count; i++)
        RES_TRY(add_own_events(all, i, err));
    qsort(all->entries, count, sizeof *all->entries, by_start);
    return RES_OK;
}

/* ---- Cells ---- */

static const char *state_of(const res_run *run)
{
    uint32_t flags = res_run_get_outcome(run)->flags;
    return flags & RES_RUN_DAMAGED      ? "damaged"
           : flags & RES_RUN_UNFINISHED ? "unfinished"
                                        : "whole";
}

static res_status add_labels(grid *g, const res_run *run, res_error *err)
{
    const res_run_info *info = res_run_get_info(run);
    RES_SCOPED(res_csv_cell_deinit) res_csv_cell cell = {0};
    for (size_t i = 0; i < info->label_count; i++)
        RES_TRY(
            res_csv_cell_add_parts(&cell, info->labels[i].key, info->labels[i].value, NULL, err));
    grid_add(g, cell.has_text ? cell.text.items : "");
    return RES_OK;
}

/* ---- For programs ---- */

static res_status add_exact_run(const report *r, grid *g, const res_run *run, res_error *err)
{
    static const res_event clock = {0};
    const res_run_info *info = res_run_get_info(run);
    uint64_t elapsed_ns = res_run_get_outcome(run)->elapsed_ns;
    char id[RES_RUN_ID_TEXT_SIZE];
    grid_add(g, res_run_id_format(&info->id, id));
    grid_add(g, value_of(run, "host"));
    grid_add(g, info->start_unix_ns ? units_timestamp(info->start_unix_ns).text : "");
    RES_TRY(add_labels(g, run, err));
    grid_add(g, value_of(run, "command"));
    grid_add(g, state_of(run));
    if (elapsed_ns && elapsed_ns <= INT64_MAX)
        report_add_exact(g, &clock, (int64_t)elapsed_ns, report_divisor(r, res_run_weight(run)));
    else
        grid_add(g, "");
    return RES_OK;
}

static res_status print_exact(const run_list *all, res_error *err)
{
    static const grid_column columns[] = {
        {"run", GRID_TEXT},          {"host", GRID_TEXT},      {"start", GRID_TEXT},
        {"labels", GRID_TEXT},       {"command", GRID_TEXT},   {"state", GRID_TEXT},
        {"elapsed_ns", GRID_FIGURE}, {"event", GRID_TEXT},     {"unit", GRID_TEXT},
        {"runs", GRID_FIGURE},       {"samples", GRID_FIGURE}, {"value", GRID_FIGURE},
        {"outlier", GRID_FIGURE}};
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_columns(&g, columns, RES_COUNT_OF(columns));
    for (const entry *e = all->entries; e < all->entries + all->count; e++) {
        for (size_t i = 0; i < e->figures.count; i++) {
            const figure *f = &e->figures.items[i];
            RES_TRY(add_exact_run(all->r, &g, e->run, err));
            grid_add(&g, f->event->name);
            grid_add(&g, f->event->unit);
            grid_addf(&g, "%" PRIu64, f->run_count);
            report_add_samples(&g, f->event, f->samples);
            report_add_exact(&g, f->event, f->value, report_divisor(all->r, f->run_count));
            grid_add(&g, f->is_outlier ? "1" : "0");
        }
        if (e->figures.count)
            continue;
        RES_TRY(add_exact_run(all->r, &g, e->run, err));
        while (!g.has_failed && g.cells.count % RES_COUNT_OF(columns))
            grid_add(&g, "");
    }
    return report_print(all->r, &g, err);
}

/* ---- For people ---- */

typedef struct layout {
    uint32_t events[TEXT_EVENTS]; /* the report's own first */
    double largest[TEXT_EVENTS];
    size_t event_count;
    double longest_ns;
    uint64_t run_count; /* with collapsed ones unfolded */
    size_t outlier_count;
} layout;

static const figure *find_figure(const entry *e, uint32_t event)
{
    for (size_t i = 0; i < e->figures.count; i++) {
        if (e->figures.items[i].matched == event)
            return &e->figures.items[i];
    }
    return NULL;
}

static double elapsed_of(const report *r, const res_run *run)
{
    return report_shown(r, (double)res_run_get_outcome(run)->elapsed_ns, res_run_weight(run));
}

static layout lay_out(const run_list *all)
{
    const report *r = all->r;
    layout l = {{r->event}, .event_count = 1};
    for (uint32_t i = 0; i < res_catalog_event_count(r->catalog); i++) {
        if (!r->has_one_event && i != r->event && l.event_count < TEXT_EVENTS)
            l.events[l.event_count++] = i;
    }
    for (const entry *e = all->entries; e < all->entries + all->count; e++) {
        l.longest_ns = fmax(l.longest_ns, elapsed_of(r, e->run));
        l.run_count += res_run_weight(e->run);
        for (size_t i = 0; i < l.event_count; i++) {
            const figure *f = find_figure(e, l.events[i]);
            if (f && f->event == res_catalog_event(r->catalog, l.events[i]))
                l.largest[i] =
                    fmax(l.largest[i], report_shown(r, fabs((double)f->value), f->run_count));
            l.outlier_count += i == 0 && f && f->is_outlier;
        }
    }
    return l;
}

static void add_value(const report *r, grid *g, const figure *f, double largest, bool marks)
{
    if (!f) {
        grid_add(g, "");
        return;
    }
    const res_event *matched = res_catalog_event(r->catalog, f->matched);
    bool is_alike =
        f->event->scale == matched->scale && res_text_equals(f->event->unit, matched->unit);
    double value = report_shown(r, (double)f->value, f->run_count);
    res_event own = *f->event;
    own.run_count = report_divisor(r, f->run_count);
    grid_add(g, units_value_like(&own, value, is_alike ? largest : value).text);
    grid_decorate(g, marks && f->is_outlier ? STYLE_RED : STYLE_PLAIN, NULL);
}

static void add_note(grid *g, const res_run *run, const figure *f)
{
    bool is_partial = res_run_get_outcome(run)->flags & RES_RUN_PARTIAL;
    if (is_partial)
        grid_add(g, state_of(run));
    else if (f && f->is_outlier && isfinite(f->percent))
        grid_addf(g, "outlier %+.0f%%", f->percent);
    else
        grid_add(g, f && f->is_outlier ? "outlier" : "");
    grid_decorate(g, is_partial ? STYLE_YELLOW : STYLE_RED, NULL);
}

static res_status add_readable_run(const run_list *all, const layout *l, grid *g, const entry *e,
                                   res_error *err)
{
    static const res_event clock = {.unit = "nanoseconds"};
    const res_run_info *info = res_run_get_info(e->run);
    double elapsed_ns = elapsed_of(all->r, e->run);
    char id[RES_RUN_ID_TEXT_SIZE];
    grid_addf(g, "%.*s", GROUPING_RUN_DIGITS, res_run_id_format(&info->id, id));
    grid_add(g, info->start_unix_ns ? units_date(info->start_unix_ns).text : "");
    grid_decorate(g, STYLE_DIM, NULL);
    grid_add(g, value_of(e->run, "host"));
    RES_TRY(add_labels(g, e->run, err));
    grid_add(g, l->run_count > all->count ? units_count((double)res_run_weight(e->run)).text : "");
    grid_add(g, elapsed_ns > 0 ? units_value_like(&clock, elapsed_ns, l->longest_ns).text : "");
    for (size_t i = 0; i < l->event_count; i++)
        add_value(all->r, g, find_figure(e, l->events[i]), l->largest[i], i == 0);
    add_note(g, e->run, find_figure(e, all->r->event));
    return RES_OK;
}

static void explain(const run_list *all, const layout *l)
{
    const report *r = all->r;
    const char *name = res_catalog_event(r->catalog, r->event)->name;
    if (all->judged < OUTLIERS_FEWEST_RUNS)
        report_print_line(r, STYLE_DIM, "Finding outliers takes %d whole runs.",
                          OUTLIERS_FEWEST_RUNS);
    else if (l->outlier_count)
        report_print_line(r, STYLE_DIM,
                          "An outlier's %s is over 3.5 robust deviations and 10%% off the median.",
                          name);
    else
        report_print_line(r, STYLE_DIM, "No run is an outlier in %s.", name);
    if (l->run_count > all->count)
        report_print_line(r, STYLE_DIM, "A collapsed run shows the %s of its runs.",
                          r->sums_runs ? "sum" : "mean");
    if (!r->has_one_event && res_catalog_event_count(r->catalog) > 1)
        report_print_line(r, STYLE_DIM, "Of its %u events, --event picks the one to judge by.",
                          res_catalog_event_count(r->catalog));
}

static res_status print_text(const run_list *all, res_error *err)
{
    static const grid_column columns[] = {{"Run", GRID_TEXT},
                                          {"Started (UTC)", GRID_TEXT, SPARE_START},
                                          {"Host", GRID_NAME, SPARE_HOST},
                                          {"Labels", GRID_NAME, SPARE_LABELS},
                                          {"Runs", GRID_FIGURE},
                                          {"Elapsed", GRID_FIGURE, SPARE_ELAPSED}};
    const report *r = all->r;
    RES_SCOPED(grid_deinit) grid g = {.hides_empty_columns = true};
    layout l = lay_out(all);
    grid_add_columns(&g, columns, RES_COUNT_OF(columns));
    for (unsigned i = 0; i < l.event_count; i++) {
        RES_AUTO_FREE char *title =
            terminal_safe_text(res_catalog_event(r->catalog, l.events[i])->name);
        if (!title)
            return res_fail_memory(err);
        terminal_shorten(title, WIDEST_TITLE);
        grid_add_spare_column(&g, title, GRID_FIGURE, i ? SPARE_EVENT + i : 0);
    }
    grid_add_column(&g, "Note", GRID_TEXT);
    for (size_t i = 0; i < all->count; i++)
        RES_TRY(add_readable_run(all, &l, &g, &all->entries[i], err));
    char collapsed[160] = "";
    if (l.run_count > all->count)
        snprintf(collapsed, sizeof collapsed, ", collapsed into %zu", all->count);
    report_print_line(r, STYLE_BOLD, "%s run%s%s", units_count((double)l.run_count).text,
                      res_plural(l.run_count), collapsed);
    putc('\n', r->out);
    RES_TRY(report_print(r, &g, err));
    putc('\n', r->out);
    explain(all, &l);
    return RES_OK;
}

res_status report_runs(const report *r, res_error *err)
{
    RES_SCOPED(run_list_deinit) run_list all = {r};
    RES_TRY(gather(&all, err));
    return r->format == FORMAT_TEXT ? print_text(&all, err) : print_exact(&all, err);
}
