/* The hotspots view: one table per event. */
#include "rreport/hotspots.h"

#include "common/grouping.h"
#include "common/units.h"
#include "support/handles.h"
#include "support/run_properties.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>

/* By default text shows up to TEXT_ROWS rows; past the first few, only those of a notable share. */
#define NOTABLE_SHARE 0.005
enum { TEXT_ROWS = 30, FIRST_ROWS = 10 };

enum { BAR_CELLS = 8, COLUMNS_FOR_BARS = 72, COLUMNS_FOR_PERCENTAGES = 110 };

/* What a narrow terminal does without, the highest first. */
enum { SPARE_TOTAL = 2, SPARE_INTERVAL = 3, SPARE_TOTAL_SHARE = 6 };

static const char *const shades[RES_USAGE_COUNT] = {"", "\u2591", "\u2592", "\u2588"};

static int by_total(const void *left, const void *right, void *table)
{
    uint32_t first = *(const uint32_t *)left;
    uint32_t second = *(const uint32_t *)right;
    const res_row *a = res_table_row(table, first);
    const res_row *b = res_table_row(table, second);
    int order = RES_COMPARE((__int128)b->total * a->run_count, (__int128)a->total * b->run_count);
    return order ? order : RES_COMPARE(first, second);
}

static res_status list_rows(const report *r, const res_table *table, res_ids *rows, res_error *err)
{
    while (rows->count < res_table_row_count(table))
        RES_TRY(res_vec_push(rows, (uint32_t)rows->count, err));
    if (rows->count && r->sorts_by_total)
        qsort_r(rows->items, rows->count, sizeof *rows->items, by_total, (void *)table);
    return RES_OK;
}

/* ---- For programs ---- */

static void add_exact_columns(const report *r, grid *g)
{
    static const char *const figures[] = {"runs", "samples", "self", "total", "self_ci95"};
    static const char *const shares[] = {"self_poor", "self_ok", "self_ideal"};
    grid_add_column(g, "event", GRID_TEXT);
    grid_add_column(g, "unit", GRID_TEXT);
    grouping_add_columns(g, &r->by);
    for (size_t i = 0; i < RES_COUNT_OF(figures); i++)
        grid_add_column(g, figures[i], GRID_FIGURE);
    if (r->by.by == RES_BY_EVENT) {
        grid_add_column(g, "counted", GRID_FIGURE);
        return;
    }
    for (size_t i = 0; i < RES_COUNT_OF(shares); i++)
        grid_add_column(g, shares[i], GRID_FIGURE);
    grid_add_column(g, "utilization", GRID_TEXT);
}

static void add_exact_row(const report *r, grid *g, const res_event *event, const res_row *row)
{
    uint64_t divisor = report_divisor(r, row->run_count);
    grid_add(g, event->name);
    grid_add(g, event->unit);
    grouping_add_cells(g, &r->by, row);
    grid_addf(g, "%" PRIu64, row->run_count);
    report_add_samples(g, event, row->samples);
    if (row->run_count) {
        report_add_exact(g, event, row->self, divisor);
        report_add_exact(g, event, row->total, divisor);
    } else {
        grid_add(g, "");
        grid_add(g, "");
    }
    grid_add_real(g, row->self_ci95 * (double)row->run_count / (double)divisor /
                         pow(10, event->scale));
}

static void add_exact_shares(grid *g, const res_event *event, const res_usage_split *split,
                             size_t row, uint64_t divisor)
{
    const res_usage_shares *shares = split ? res_usage_split_row(split, row) : NULL;
    for (size_t usage = RES_USAGE_POOR; usage < RES_USAGE_COUNT; usage++) {
        if (shares)
            report_add_exact(g, event, shares->self[usage], divisor);
        else
            grid_add(g, "");
    }
    bool is_estimate = shares && (res_usage_split_flags(split) & RES_UTILIZATION_ESTIMATED);
    grid_add(g, is_estimate ? "estimated" : shares ? "measured" : "");
}

static void add_exact_event(const report *r, grid *g, uint32_t index, const res_row *whole)
{
    const res_event *event = res_catalog_event(r->catalog, index);
    uint64_t counted_runs;
    const res_counter *counter = res_catalog_counter(r->catalog, index, &counted_runs);
    add_exact_row(r, g, event, whole);
    if (counter)
        report_add_exact(g, event, counter->value, report_divisor(r, counted_runs));
    else
        grid_add(g, "");
}

static res_status add_exact_rows(const report *r, grid *g, uint32_t index, res_error *err)
{
    const res_event *event = res_catalog_event(r->catalog, index);
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_SCOPED(res_usage_split_destroy_scoped) res_usage_split *split = NULL;
    RES_TRY(res_table_create(r->catalog, index, &r->by, &table, err));
    if (r->by.by == RES_BY_EVENT) {
        add_exact_event(r, g, index, res_table_whole(table));
        return RES_OK;
    }
    RES_TRY(report_split_time(table, &split, err));
    RES_AUTO_VEC res_ids rows = {0};
    RES_TRY(list_rows(r, table, &rows, err));
    for (size_t i = 0; i < rows.count && (!r->row_limit || i < r->row_limit); i++) {
        const res_row *row = res_table_row(table, rows.items[i]);
        add_exact_row(r, g, event, row);
        add_exact_shares(g, event, split, rows.items[i], report_divisor(r, row->run_count));
    }
    return RES_OK;
}

res_status hotspots_print_exact(const report *r, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    add_exact_columns(r, &g);
    for (uint32_t i = 0; i < res_catalog_event_count(r->catalog); i++) {
        if (report_shows_event(r, i))
            RES_TRY(add_exact_rows(r, &g, i, err));
    }
    return report_print(r, &g, err);
}

/* ---- For people ---- */

typedef struct layout {
    const report *r;
    const res_event *event;
    const res_row *whole;
    double largest; /* figure, whose unit all take */
    bool has_margin;
    bool has_intervals;
    bool has_totals;
    bool has_own_units; /* rows are unrelated, and may differ a millionfold */
    bool has_own_runs;  /* each row has other runs, so a share of the whole would mislead */
    bool has_bars;
    bool has_percentages;
} layout;

static bool has_room(const report *r, size_t wanted)
{
    size_t columns = terminal_columns(r->out);
    return !columns || columns >= wanted;
}

static void add_interval(const report *r, grid *g, const res_event *event, const res_row *row,
                         double largest)
{
    double interval = report_shown(r, row->self_ci95 * (double)row->run_count, row->run_count);
    if (isnan(interval))
        grid_add(g, "");
    else
        grid_addf(g, "\u00b1%s", units_value_like(event, interval, largest).text);
    grid_decorate(g, STYLE_DIM, NULL);
}

static void add_bar(grid *g, const res_usage_shares *shares, int64_t self)
{
    char bar[BAR_CELLS * sizeof "\u2588"] = "";
    char *end = bar;
    res_usage most = RES_USAGE_POOR;
    double reached = 0;
    long cells = 0;
    for (res_usage usage = RES_USAGE_POOR; self > 0 && usage < RES_USAGE_COUNT; usage++) {
        reached += (double)shares->self[usage] / (double)self;
        for (; cells < BAR_CELLS && cells < lround(reached * BAR_CELLS); cells++)
            end = stpcpy(end, shades[usage]);
        most = shares->self[usage] > shares->self[most] ? usage : most;
    }
    grid_add(g, bar);
    grid_decorate(g, report_usage_style(most), NULL);
}

static void add_percentages(grid *g, const res_usage_shares *shares, int64_t self)
{
    for (res_usage usage = RES_USAGE_POOR; usage < RES_USAGE_COUNT; usage++) {
        if (self > 0)
            grid_addf(g, "%.0f%%", 100 * (double)shares->self[usage] / (double)self);
        else
            grid_add(g, "");
        grid_decorate(g, shares->self[usage] ? report_usage_style(usage) : STYLE_DIM, NULL);
    }
}

static void add_readable_columns(const layout *l, grid *g)
{
    static const char *const usages[] = {"Poor", "Ok", "Ideal"};
    if (l->has_margin)
        grid_add_column(g, "", GRID_TEXT);
    grid_add_column(g, l->has_totals ? "Self" : "Value", GRID_FIGURE);
    if (l->has_intervals)
        grid_add_spare_column(g, "95% CI", GRID_FIGURE, SPARE_INTERVAL);
    grid_add_column(g, l->has_own_runs ? "Runs" : "%", GRID_FIGURE);
    if (l->has_totals) {
        grid_add_spare_column(g, "Total", GRID_FIGURE, SPARE_TOTAL);
        grid_add_spare_column(g, "%", GRID_FIGURE, SPARE_TOTAL_SHARE);
    }
    if (l->has_bars)
        grid_add_column(g, "CPU use", GRID_TEXT);
    for (size_t i = 0; l->has_percentages && i < RES_COUNT_OF(usages); i++)
        grid_add_column(g, usages[i], GRID_FIGURE);
    grouping_add_readable_columns(g, &l->r->by);
}

static void add_readable_row(const layout *l, grid *g, const res_row *row,
                             const res_usage_shares *shares)
{
    double self = report_shown(l->r, (double)row->self, row->run_count);
    double total = report_shown(l->r, (double)row->total, row->run_count);
    double largest = l->has_own_units ? fabs(self) : l->largest;
    if (l->has_margin)
        grid_add(g, "");
    grid_add(g, units_value_like(l->event, self, largest).text);
    if (l->has_intervals)
        add_interval(l->r, g, l->event, row, largest);
    grid_add(g, l->has_own_runs ? units_count((double)row->run_count).text
                                : units_share((double)row->self, (double)l->whole->self).text);
    if (l->has_totals) {
        grid_add(g, units_value_like(l->event, total, l->largest).text);
        grid_add(g, units_share((double)row->total, (double)l->whole->self).text);
    }
    if (shares)
        (l->has_bars ? add_bar : add_percentages)(g, shares, row->self);
    grouping_add_readable_cells(g, &l->r->by, row);
}

static int by_self_then_total(const void *left, const void *right, void *table)
{
    uint32_t first = *(const uint32_t *)left;
    uint32_t second = *(const uint32_t *)right;
    const res_row *a = res_table_row(table, first);
    const res_row *b = res_table_row(table, second);
    int order =
        a->self == b->self && a->run_count == b->run_count ? RES_COMPARE(b->total, a->total) : 0;
    return order ? order : RES_COMPARE(first, second);
}

/* Of rows with the same self, people want the larger total first, whatever the names. */
static res_status choose_rows(const report *r, const res_table *table, res_ids *rows,
                              res_error *err)
{
    double notable = NOTABLE_SHARE * fabs((double)res_table_whole(table)->self);
    bool shows_all = r->row_limit || !grouping_is_code(&r->by) || r->by.calls ||
                     res_rows_are_independent(r->result, r->by.by);
    size_t limit = r->row_limit ? r->row_limit : TEXT_ROWS;
    RES_AUTO_VEC res_ids all = {0};
    RES_TRY(list_rows(r, table, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        const res_row *row = res_table_row(table, all.items[i]);
        double most = fmax(fabs((double)row->self), fabs((double)row->total));
        if (shows_all || most >= notable ||
            (i < FIRST_ROWS && (r->sorts_by_total ? row->total : row->self)))
            RES_TRY(res_vec_push(rows, all.items[i], err));
    }
    if (rows->count && grouping_is_code(&r->by) && !r->sorts_by_total)
        qsort_r(rows->items, rows->count, sizeof *rows->items, by_self_then_total, (void *)table);
    rows->count = rows->count < limit ? rows->count : limit;
    return RES_OK;
}

res_status report_print_rows(const report *r, const res_table *table, const res_usage_split *split,
                             const res_ids *rows, bool has_margin, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {.hides_empty_columns = true};
    bool is_split = split && !res_usage_split_obstacle(split);
    bool is_independent = res_rows_are_independent(r->result, r->by.by);
    layout l = {r,
                res_catalog_event(r->catalog, r->event),
                res_table_whole(table),
                .has_margin = has_margin,
                .has_own_units = is_independent,
                .has_totals = grouping_is_code(&r->by) && !is_independent,
                .has_own_runs = grouping_is_runs(&r->by, r->result) || is_independent,
                .has_bars = is_split && !has_room(r, COLUMNS_FOR_PERCENTAGES),
                .has_percentages = is_split && has_room(r, COLUMNS_FOR_PERCENTAGES)};
    for (size_t i = 0; i < rows->count; i++) {
        const res_row *row = res_table_row(table, rows->items[i]);
        double most = fmax(fabs((double)row->self), fabs((double)row->total));
        l.has_intervals |= !isnan(row->self_ci95);
        l.largest = fmax(l.largest, report_shown(r, most, row->run_count));
    }
    add_readable_columns(&l, &g);
    for (size_t i = 0; i < rows->count; i++)
        add_readable_row(&l, &g, res_table_row(table, rows->items[i]),
                         is_split ? res_usage_split_row(split, rows->items[i]) : NULL);
    return report_print(r, &g, err);
}

static void explain_split(const report *r, const res_usage_split *split)
{
    if (res_usage_split_obstacle(split)) {
        report_print_line(r, STYLE_DIM, "No split by CPU use: %s.",
                          res_usage_split_obstacle(split));
        return;
    }
    uint32_t flags = res_usage_split_flags(split);
    char cpus[64] = "each run's CPUs";
    if (!(flags & RES_UTILIZATION_MIXED_CPUS))
        snprintf(cpus, sizeof cpus, "the %u CPU%s", res_usage_split_cpu_count(split),
                 res_plural(res_usage_split_cpu_count(split)));
    bool has_bars = !has_room(r, COLUMNS_FOR_PERCENTAGES);
    report_print_line(r, STYLE_DIM,
                      "CPU use meanwhile%s: %s up to 50%% of %s busy%s, %s up to 85%%, %s above.",
                      flags & RES_UTILIZATION_ESTIMATED ? " (estimated)" : "",
                      has_bars ? "\u2591 poor" : "Poor is", cpus,
                      r->picks_samples && (r->picks_threads || flags & RES_UTILIZATION_ESTIMATED)
                          ? " with what the filter kept"
                          : "",
                      has_bars ? "\u2592 ok" : "Ok", has_bars ? "\u2588 ideal" : "Ideal");
}

/* A table whose one row has no name stems from a result that lacks the key. */
static void explain_missing_key(const report *r, const res_table *table)
{
    const res_row *row;
    for (size_t i = 0; (row = res_table_row(table, i)); i++) {
        bool is_known = r->by.by == RES_BY_LINE
                            ? row->number != RES_NO_ID
                            : *row->name || *row->module || row->number != RES_NO_ID;
        if (is_known)
            return;
    }
    report_print_line(r, STYLE_YELLOW, "The result does not say which %s its samples belong to.",
                      grouping_name(&r->by));
}

res_status hotspots_print_table(const report *r, const res_table *table, const char *legend,
                                res_error *err)
{
    RES_SCOPED(res_usage_split_destroy_scoped) res_usage_split *split = NULL;
    if (has_room(r, COLUMNS_FOR_BARS))
        RES_TRY(report_split_time(table, &split, err));
    RES_AUTO_VEC res_ids rows = {0};
    RES_TRY(choose_rows(r, table, &rows, err));
    size_t hidden = res_table_row_count(table) - rows.count;
    RES_TRY(report_print_rows(r, table, split, &rows, false, err));
    putc('\n', r->out);
    explain_missing_key(r, table);
    if (legend)
        report_print_line(r, STYLE_DIM, "%s", legend);
    if (split)
        explain_split(r, split);
    if (hidden)
        report_print_line(r, STYLE_DIM, "%s more row%s: --top N shows them.",
                          units_count((double)hidden).text, res_plural(hidden));
    report_print_other_events(r);
    return RES_OK;
}

static res_status print_table(const report *r, res_error *err)
{
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_table_create(r->catalog, r->event, &r->by, &table, err));
    report_print_heading(r, res_catalog_event(r->catalog, r->event), res_table_whole(table));
    putc('\n', r->out);
    if (!res_table_row_count(table)) {
        report_print_no_samples(r);
        return RES_OK;
    }
    const char *legend = "Self leaves callees out; Total includes them.";
    return hotspots_print_table(r, table, grouping_is_code(&r->by) ? legend : NULL, err);
}

static res_status add_event_row(const report *r, grid *g, uint32_t index, res_error *err)
{
    const res_event *event = res_catalog_event(r->catalog, index);
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_table_create(r->catalog, index, &r->by, &table, err));
    const res_row *whole = res_table_whole(table);
    double value = report_shown(r, (double)whole->self, whole->run_count);
    uint64_t counted_runs;
    const res_counter *counter = res_catalog_counter(r->catalog, index, &counted_runs);
    double counted = counter ? report_shown(r, (double)counter->value, counted_runs) : 0;
    grid_add(g, event->name);
    grid_add(g, whole->run_count ? units_value(event, value).text : "not counted");
    add_interval(r, g, event, whole, value);
    grid_add(g, counter ? units_value(event, counted).text : "");
    grid_add(g, report_has_counts(event) ? units_count((double)whole->samples).text : "");
    grid_add(g, units_count((double)whole->run_count).text);
    return RES_OK;
}

static res_status print_events(const report *r, res_error *err)
{
    static const grid_column figures[] = {{"Value", GRID_FIGURE},
                                          {"95% CI", GRID_FIGURE, 1},
                                          {"Counted", GRID_FIGURE, 2},
                                          {"Samples", GRID_FIGURE, 3},
                                          {"Runs", GRID_FIGURE, 4}};
    RES_SCOPED(grid_deinit) grid g = {.hides_empty_columns = true};
    grouping_add_readable_columns(&g, &r->by);
    grid_add_columns(&g, figures, RES_COUNT_OF(figures));
    for (uint32_t i = 0; i < res_catalog_event_count(r->catalog); i++) {
        if (report_shows_event(r, i))
            RES_TRY(add_event_row(r, &g, i, err));
    }
    return report_print(r, &g, err);
}

res_status report_hotspots(const report *r, res_error *err)
{
    if (r->format != FORMAT_TEXT)
        return hotspots_print_exact(r, err);
    return r->by.by == RES_BY_EVENT ? print_events(r, err) : print_table(r, err);
}
