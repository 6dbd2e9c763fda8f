/* The page's data for one event: its runs, its functions and its call trees. */
#include "rreport/html.h"

#include "rreport/outliers.h"
#include "support/event_choice.h"
#include "support/handles.h"

#include <math.h>

enum {
    MAX_RUNS = 50,
    /* The budgets of the functions outside the trees and of their names, from that of nodes. */
    NODES_FOR_A_FUNCTION = 10,
    NAME_BYTES_FOR_A_NODE = 50
};

typedef struct listed_run {
    uint32_t index;
    uint64_t run_count; /* more than 1 if it is collapsed */
} listed_run;

typedef struct page_event {
    const report *r;
    uint32_t index;
    const res_event *event;
    const res_table *table;
    size_t budget;
    listed_run runs[MAX_RUNS];
    size_t listed_runs;
    size_t omitted_runs;
} page_event;

static void add_figure(page *p, const page_event *s, const char *key, int64_t sum)
{
    page_add_value(p, key, s->event, sum, report_divisor(s->r, s->event->run_count));
}

static void add_interval(page *p, const page_event *s, const char *key, double of_mean,
                         uint64_t runs)
{
    page_add_real(p, key,
                  report_shown(s->r, of_mean * (double)runs, runs) / pow(10, s->event->scale));
}

/* ---- Runs ---- */

static void list_runs(page_event *s)
{
    for (res_run_sources at = {0}; res_next_run_sources(s->r->catalog, s->index, &at);) {
        if (s->listed_runs < MAX_RUNS)
            s->runs[s->listed_runs++] =
                (listed_run){.index = at.items->run, .run_count = at.run_count};
        else
            s->omitted_runs++;
    }
}

/* Adds a row's self or total in each listed run. */
static void add_by_run(page *p, const page_event *s, const char *key, const res_row *row,
                       bool of_self)
{
    size_t next = 0;
    page_open_array(p, key);
    for (const listed_run *run = s->runs; run < s->runs + s->listed_runs; run++) {
        int64_t value = 0;
        for (; next < row->cell_count && row->cells[next].run <= run->index; next++)
            value += of_self ? row->cells[next].self : row->cells[next].total;
        page_add_value(p, NULL, s->event, value, run->run_count);
    }
    page_close_array(p);
}

void html_add_run(page *p, const report *r, uint32_t index, uint64_t run_count, double elapsed_ns)
{
    const res_run *run = res_result_run(r->result, index);
    const res_run_info *info = res_run_get_info(run);
    const char *host = res_run_value(run, "host");
    char id[RES_RUN_ID_TEXT_SIZE];
    page_add_count(p, "number", index + 1);
    page_add_count(p, "runCount", run_count);
    page_add_text(p, "id", res_run_id_format(&info->id, id));
    page_add_text(p, "host", host ? host : "");
    page_add_real(p, "elapsed", elapsed_ns);
    page_open_array(p, "labels");
    for (size_t i = 0; i < info->label_count; i++) {
        page_open_array(p, NULL);
        page_add_text(p, NULL, info->labels[i].key);
        page_add_text(p, NULL, info->labels[i].value);
        page_close_array(p);
    }
    page_close_array(p);
}

static void add_run(page *p, const page_event *s, listed_run listed)
{
    const res_run *run = res_result_run(s->r->result, listed.index);
    page_open_object(p, NULL);
    html_add_run(p, s->r, listed.index, listed.run_count,
                 (double)res_run_get_outcome(run)->elapsed_ns / (double)res_run_weight(run));
    page_close_object(p);
}

static void add_runs(page *p, const page_event *s)
{
    page_add_count(p, "runCount", s->event->run_count);
    page_add_count(p, "omittedRuns", s->omitted_runs);
    add_by_run(p, s, "runValues", res_table_whole(s->table), true);
    page_open_array(p, "runs");
    for (size_t i = 0; i < s->listed_runs; i++)
        add_run(p, s, s->runs[i]);
    page_close_array(p);
}

/* Of all runs, also those that are not listed. */
static res_status add_outliers(page *p, const page_event *s, res_error *err)
{
    RES_SCOPED(outliers_deinit) outliers found = {0};
    RES_TRY(outliers_find(s->r, s->index, res_table_whole(s->table), &found, err));
    page_open_object(p, "outliers");
    page_add_count(p, "judged", found.judged);
    page_add_count(p, "fewest", OUTLIERS_FEWEST_RUNS);
    page_open_array(p, "runs");
    for (size_t i = 0; i < found.runs.count; i++) {
        outlier one = found.runs.items[i];
        const char *host = res_run_value(res_result_run(s->r->result, one.run), "host");
        page_open_object(p, NULL);
        page_add_count(p, "number", one.run + 1);
        page_add_text(p, "host", host ? host : "");
        page_add_real(p, "percent", one.percent);
        page_close_object(p);
    }
    page_close_array(p);
    page_close_object(p);
    return RES_OK;
}

/* ---- Functions ---- */

static void add_function(page *p, const page_event *s, const res_row *row,
                         const res_usage_shares *shares, bool shows_runs)
{
    page_open_object(p, NULL);
    page_add_symbol(p, "symbol", res_catalog_symbol(s->r->catalog, row->symbol));
    page_add_value(p, "self", s->event, row->self, report_divisor(s->r, row->run_count));
    page_add_value(p, "total", s->event, row->total, report_divisor(s->r, row->run_count));
    add_interval(p, s, "ci", row->self_ci95, row->run_count);
    add_interval(p, s, "totalCi", row->total_ci95, row->run_count);
    page_add_count(p, "samples", row->samples);
    if (shares && row->self) {
        page_open_array(p, "use");
        for (int usage = RES_USAGE_POOR; usage <= RES_USAGE_IDEAL; usage++)
            add_figure(p, s, NULL, shares->self[usage]);
        page_close_array(p);
    }
    if (shows_runs && row->run_count == s->event->run_count) {
        page_open_object(p, "runs");
        add_by_run(p, s, "self", row, true);
        add_by_run(p, s, "total", row, false);
        page_close_object(p);
    }
    page_close_object(p);
}

/* The first rows and, since a frame leads to its function, all that the trees have. */
static res_status add_functions(page *p, const page_event *s, res_error *err)
{
    RES_SCOPED(res_usage_split_destroy_scoped) res_usage_split *split = NULL;
    RES_TRY(report_split_time(s->table, &split, err));
    size_t count = 0;
    size_t name_bytes = 0;
    const res_row *row;
    page_open_array(p, "functions");
    for (size_t i = 0; (row = res_table_row(s->table, i)); i++) {
        const res_symbol *symbol = res_catalog_symbol(s->r->catalog, row->symbol);
        if (!page_has_symbol(p, symbol)) {
            if (i >= s->budget / NODES_FOR_A_FUNCTION ||
                name_bytes >= s->budget * NAME_BYTES_FOR_A_NODE)
                continue;
            name_bytes += page_symbol_bytes(symbol);
        }
        bool shows_runs = s->listed_runs > 1 && count * s->listed_runs < s->budget;
        add_function(p, s, row, split ? res_usage_split_row(split, i) : NULL, shows_runs);
        count++;
    }
    page_close_array(p);
    page_add_count(p, "omittedFunctions", res_table_row_count(s->table) - count);
    return RES_OK;
}

res_status html_add_event(page *p, const report *r, uint32_t event, const res_table *table,
                          res_error *err)
{
    page_event s = {r, event, res_catalog_event(r->catalog, event), table, page_budget(r->catalog)};
    const res_row *whole = res_table_whole(table);
    list_runs(&s);
    page_open_object(p, NULL);
    page_add_event_names(p, s.event);
    page_add_flag(p, "isCountedOnly", s.event->flags & RES_EVENT_COUNTED_ONLY);
    page_add_value(p, "value", s.event, whole->self, report_divisor(r, whole->run_count));
    add_interval(p, &s, "ci", whole->self_ci95, s.event->run_count);
    page_add_real(p, "samples", report_has_counts(s.event) ? (double)whole->samples : NAN);
    add_runs(p, &s);
    RES_TRY(add_outliers(p, &s, err));
    RES_TRY(html_add_tree(p, r, event, "topDown", 0, err));
    RES_TRY(html_add_tree(p, r, event, "bottomUp", RES_TREE_BOTTOM_UP, err));
    RES_TRY(add_functions(p, &s, err));
    RES_TRY(html_add_listings(p, r, event, table, err));
    page_close_object(p);
    return RES_OK;
}
