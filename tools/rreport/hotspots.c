/* The hotspots view: one table per event. */
#include "rreport/report.h"

#include "common/grouping.h"
#include "common/units.h"
#include "support/handles.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>

enum { TEXT_ROWS = 30 };

static bool has_counts(const res_event *event)
{
    return !(event->flags & (RES_EVENT_NO_COUNTS | RES_EVENT_COUNTED_ONLY));
}

/* ---- For programs ---- */

static void add_exact_columns(const report *r, grid *g)
{
    static const char *const figures[] = {"runs", "samples", "self", "total", "self_ci95"};
    grid_add_column(g, "event", GRID_TEXT);
    grid_add_column(g, "unit", GRID_TEXT);
    grouping_add_columns(g, &r->by);
    for (size_t i = 0; i < RES_COUNT_OF(figures); i++)
        grid_add_column(g, figures[i], GRID_FIGURE);
    if (r->by.by == RES_BY_EVENT)
        grid_add_column(g, "counted", GRID_FIGURE);
}

static void add_exact_row(const report *r, grid *g, const res_event *event, const res_row *row)
{
    uint64_t divisor = report_divisor(r, row->run_count);
    grid_add(g, event->name);
    grid_add(g, event->unit);
    grouping_add_cells(g, &r->by, row);
    grid_addf(g, "%" PRIu64, row->run_count);
    if (has_counts(event))
        grid_addf(g, "%" PRIu64, row->samples);
    else
        grid_add(g, "");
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

static res_status add_exact_rows(const report *r, grid *g, uint32_t index, res_error *err)
{
    const res_event *event = res_catalog_event(r->catalog, index);
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_table_create(r->catalog, index, &r->by, &table, err));
    if (r->by.by != RES_BY_EVENT) {
        const res_row *row;
        for (size_t i = 0; (!r->row_limit || i < r->row_limit) && (row = res_table_row(table, i));
             i++)
            add_exact_row(r, g, event, row);
        return RES_OK;
    }
    uint64_t counted_runs;
    const res_counter *counter = res_catalog_counter(r->catalog, index, &counted_runs);
    add_exact_row(r, g, event, res_table_whole(table));
    if (counter)
        report_add_exact(g, event, counter->value, report_divisor(r, counted_runs));
    else
        grid_add(g, "");
    return RES_OK;
}

static res_status print_exact(const report *r, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    add_exact_columns(r, &g);
    for (uint32_t i = 0; i < res_catalog_event_count(r->catalog); i++) {
        if (!r->has_one_event || i == r->event)
            RES_TRY(add_exact_rows(r, &g, i, err));
    }
    return report_print(r, &g, err);
}

/* ---- For people ---- */

static double shown(const report *r, double sum, uint64_t run_count)
{
    return sum / (double)report_divisor(r, run_count);
}

static double shown_interval(const report *r, const res_row *row)
{
    return shown(r, row->self_ci95 * (double)row->run_count, row->run_count);
}

static void add_interval(grid *g, const res_event *event, double interval, double largest)
{
    if (isnan(interval))
        grid_add(g, "");
    else
        grid_addf(g, "\u00b1%s", units_value_like(event, interval, largest).text);
    grid_decorate(g, STYLE_DIM, NULL);
}

static void print_heading(const report *r, const res_event *event, const res_row *whole)
{
    char interval[128] = "";
    char runs[128] = "";
    char samples[128] = "";
    double value = shown(r, (double)whole->self, whole->run_count);
    if (!isnan(whole->self_ci95))
        snprintf(interval, sizeof interval, " \u00b1%s",
                 units_value_like(event, shown_interval(r, whole), value).text);
    if (whole->run_count > 1)
        snprintf(runs, sizeof runs, ", the %s of %s runs", r->sums_runs ? "sum" : "mean",
                 units_count((double)whole->run_count).text);
    if (has_counts(event))
        snprintf(samples, sizeof samples, " (%s sample%s)",
                 units_count((double)whole->samples).text, res_plural(whole->samples));
    report_print_line(r, STYLE_BOLD, "%s: %s%s%s%s", event->name,
                      whole->run_count ? units_value(event, value).text : "not counted", interval,
                      runs, samples);
}

static void add_readable_rows(const report *r, grid *g, const res_event *event,
                              const res_table *table, size_t count)
{
    const res_row *whole = res_table_whole(table);
    bool has_totals = r->by.by <= RES_BY_LINE;
    bool has_own_runs = r->by.by == RES_BY_RUN || r->by.by == RES_BY_HOST;
    bool has_intervals = false;
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        const res_row *row = res_table_row(table, i);
        has_intervals |= !isnan(row->self_ci95);
        largest = fmax(largest, shown(r, fmax(fabs((double)row->self), fabs((double)row->total)),
                                      row->run_count));
    }
    grid_add_column(g, has_totals ? "Self" : "Value", GRID_FIGURE);
    if (has_intervals)
        grid_add_column(g, "95% CI", GRID_FIGURE);
    grid_add_column(g, has_own_runs ? "Runs" : "%", GRID_FIGURE);
    if (has_totals) {
        grid_add_column(g, "Total", GRID_FIGURE);
        grid_add_column(g, "%", GRID_FIGURE);
    }
    grouping_add_readable_columns(g, &r->by);
    for (size_t i = 0; i < count; i++) {
        const res_row *row = res_table_row(table, i);
        grid_add(
            g, units_value_like(event, shown(r, (double)row->self, row->run_count), largest).text);
        if (has_intervals)
            add_interval(g, event, shown_interval(r, row), largest);
        grid_add(g, has_own_runs ? units_count((double)row->run_count).text
                                 : units_share((double)row->self, (double)whole->self).text);
        if (has_totals) {
            grid_add(g,
                     units_value_like(event, shown(r, (double)row->total, row->run_count), largest)
                         .text);
            grid_add(g, units_share((double)row->total, (double)whole->self).text);
        }
        grouping_add_readable_cells(g, &r->by, row);
    }
}

static res_status print_table(const report *r, res_error *err)
{
    const res_event *event = res_catalog_event(r->catalog, r->event);
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_SCOPED(grid_deinit) grid g = {0};
    RES_TRY(res_table_create(r->catalog, r->event, &r->by, &table, err));
    size_t row_count = res_table_row_count(table);
    size_t limit = r->row_limit ? r->row_limit : TEXT_ROWS;
    print_heading(r, event, res_table_whole(table));
    putc('\n', r->out);
    if (row_count == 0) {
        report_print_line(r, STYLE_PLAIN, "This event %s; --by event shows the totals.",
                          event->flags & RES_EVENT_COUNTED_ONLY ? "was not sampled"
                                                                : "has no samples");
        return RES_OK;
    }
    add_readable_rows(r, &g, event, table, row_count < limit ? row_count : limit);
    RES_TRY(report_print(r, &g, err));
    bool has_other_events = !r->has_one_event && res_catalog_event_count(r->catalog) > 1;
    if (row_count > limit || r->by.by <= RES_BY_LINE || has_other_events)
        putc('\n', r->out);
    if (r->by.by <= RES_BY_LINE)
        report_print_line(r, STYLE_DIM, "Self leaves callees out; Total includes them.");
    if (row_count > limit)
        report_print_line(r, STYLE_DIM, "%s more rows: --top N shows them.",
                          units_count((double)(row_count - limit)).text);
    if (has_other_events)
        report_print_line(r, STYLE_DIM,
                          "One of %u events: --by event lists them, --event picks one.",
                          res_catalog_event_count(r->catalog));
    return RES_OK;
}

static res_status add_event_row(const report *r, grid *g, uint32_t index, res_error *err)
{
    const res_event *event = res_catalog_event(r->catalog, index);
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_table_create(r->catalog, index, &r->by, &table, err));
    const res_row *whole = res_table_whole(table);
    double value = shown(r, (double)whole->self, whole->run_count);
    uint64_t counted_runs;
    const res_counter *counter = res_catalog_counter(r->catalog, index, &counted_runs);
    grid_add(g, event->name);
    grid_add(g, whole->run_count ? units_value(event, value).text : "not counted");
    add_interval(g, event, shown_interval(r, whole), value);
    grid_add(g, counter ? units_value(event, shown(r, (double)counter->value, counted_runs)).text
                        : "");
    grid_add(g, has_counts(event) ? units_count((double)whole->samples).text : "");
    grid_add(g, units_count((double)whole->run_count).text);
    return RES_OK;
}

static res_status print_events(const report *r, res_error *err)
{
    static const char *const figures[] = {"Value", "95% CI", "Counted", "Samples", "Runs"};
    RES_SCOPED(grid_deinit) grid g = {0};
    grouping_add_readable_columns(&g, &r->by);
    for (size_t i = 0; i < RES_COUNT_OF(figures); i++)
        grid_add_column(&g, figures[i], GRID_FIGURE);
    for (uint32_t i = 0; i < res_catalog_event_count(r->catalog); i++) {
        if (!r->has_one_event || i == r->event)
            RES_TRY(add_event_row(r, &g, i, err));
    }
    return report_print(r, &g, err);
}

res_status report_hotspots(const report *r, res_error *err)
{
    if (r->format != FORMAT_TEXT)
        return print_exact(r, err);
    return r->by.by == RES_BY_EVENT ? print_events(r, err) : print_table(r, err);
}
