/* The tasks view: how often each marked task ran, and for how long. */
#include "rreport/report.h"

#include "common/units.h"
#include "support/handles.h"

#include <inttypes.h>

static const double percentiles[] = {50, 90, 99};

static bool is_by_thread(const report *r)
{
    return r->by.by == RES_BY_THREAD;
}

static const res_task_row *shown_row(const report *r, const res_task_table *table, size_t index)
{
    return r->row_limit && index >= r->row_limit ? NULL : res_task_table_row(table, index);
}

static void add_mean(grid *g, uint64_t sum, uint64_t divisor)
{
    char text[RES_DECIMAL_SIZE];
    if (divisor == 0 || sum > INT64_MAX)
        grid_add_real(g, (double)sum / (double)divisor);
    else
        grid_add(g, res_decimal_format((int64_t)sum, 0, divisor, text));
}

static void add_exact_row(const report *r, grid *g, const res_task_row *row)
{
    grid_add(g, row->domain);
    grid_add(g, row->name);
    add_mean(g, row->count, report_divisor(r, row->run_count));
    add_mean(g, row->total_ns, report_divisor(r, row->run_count));
    add_mean(g, row->total_ns, row->count);
    grid_addf(g, "%" PRIu64, row->max_ns);
    for (size_t i = 0; i < RES_COUNT_OF(percentiles); i++) {
        uint64_t ns;
        if (res_task_percentile(row, percentiles[i], &ns))
            grid_addf(g, "%" PRIu64, ns);
        else
            grid_add(g, "");
    }
    grid_add_real(g, 100 * (double)row->total_ns / (double)row->thread_ns);
    grid_addf(g, "%" PRIu64, row->run_count);
    if (is_by_thread(r))
        grid_add(g, row->thread);
}

static res_status print_exact(const report *r, const res_task_table *table, res_error *err)
{
    static const char *const figures[] = {"count",  "total_ns",       "mean_ns",
                                          "max_ns", "p50_ns",         "p90_ns",
                                          "p99_ns", "thread_percent", "runs"};
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_column(&g, "domain", GRID_TEXT);
    grid_add_column(&g, "task", GRID_TEXT);
    for (size_t i = 0; i < RES_COUNT_OF(figures); i++)
        grid_add_column(&g, figures[i], GRID_FIGURE);
    if (is_by_thread(r))
        grid_add_column(&g, "thread", GRID_TEXT);
    const res_task_row *row;
    for (size_t i = 0; (row = shown_row(r, table, i)); i++)
        add_exact_row(r, &g, row);
    return report_print(r, &g, err);
}

static void add_readable_row(const report *r, grid *g, const res_task_row *row)
{
    grid_add(g, units_count(report_shown(r, (double)row->count, row->run_count)).text);
    grid_add(g, units_duration(report_shown(r, (double)row->total_ns, row->run_count)).text);
    grid_add(g, units_share((double)row->total_ns, (double)row->thread_ns).text);
    grid_add(g, row->count ? units_duration((double)row->total_ns / (double)row->count).text : "");
    for (size_t i = 0; i < RES_COUNT_OF(percentiles); i++) {
        uint64_t ns;
        bool is_known = res_task_percentile(row, percentiles[i], &ns);
        grid_add(g, is_known ? units_duration((double)ns).text : "");
    }
    grid_add(g, units_duration((double)row->max_ns).text);
    grid_add(g, row->name);
    if (is_by_thread(r))
        grid_add(g, row->thread);
    grid_add(g, row->domain);
    grid_decorate(g, STYLE_DIM, NULL);
}

static res_status print_readable(const report *r, const res_task_table *table, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_column(&g, "Count", GRID_FIGURE);
    grid_add_column(&g, "Total", GRID_FIGURE);
    grid_add_column(&g, "Thread %", GRID_FIGURE);
    grid_add_column(&g, "Mean", GRID_FIGURE);
    grid_add_spare_column(&g, "p50", GRID_FIGURE, 1);
    grid_add_spare_column(&g, "p90", GRID_FIGURE, 3);
    grid_add_spare_column(&g, "p99", GRID_FIGURE, 2);
    grid_add_column(&g, "Max", GRID_FIGURE);
    grid_add_column(&g, "Task", GRID_NAME);
    if (is_by_thread(r))
        grid_add_column(&g, "Thread", GRID_NAME);
    grid_add_column(&g, "Domain", GRID_NAME);
    const res_task_row *row;
    for (size_t i = 0; (row = shown_row(r, table, i)); i++)
        add_readable_row(r, &g, row);

    uint64_t run_count = res_task_table_row(table, 0)->run_count;
    if (run_count > 1) {
        report_print_line(r, STYLE_BOLD, "Count and Total are the %s of %s runs",
                          r->sums_runs ? "sum" : "mean", units_count((double)run_count).text);
        putc('\n', r->out);
    }
    RES_TRY(report_print(r, &g, err));
    putc('\n', r->out);
    report_print_line(r, STYLE_DIM,
                      "Times are elapsed, and include nested tasks. Percentiles are upper bounds.");
    return RES_OK;
}

static void explain_absence(const report *r)
{
    const char *name = res_result_name(r->result);
    const char *text =
        r->picks_samples
            ? "no task passes the filter; task totals cannot be cut by time or function"
            : "it has no tasks; mark them with ITT or <result/task.h>, and record "
              "with rcollect";
    if (r->format == FORMAT_TEXT)
        report_print_line(r, STYLE_PLAIN, "%s: %s.", name, text);
    else
        cli_remark("%s: %s", name, text);
}

res_status report_tasks(const report *r, res_error *err)
{
    RES_SCOPED(res_task_table_destroy_scoped) res_task_table *table = NULL;
    res_task_table_opts opts = {RES_SIZE(res_task_table_opts),
                                is_by_thread(r) ? RES_TASKS_BY_THREAD : 0};
    RES_TRY(res_task_table_create(r->catalog, &opts, &table, err));
    bool is_empty = !res_task_table_row(table, 0);
    if (is_empty)
        explain_absence(r);
    if (r->format != FORMAT_TEXT)
        return print_exact(r, table, err);
    return is_empty ? RES_OK : print_readable(r, table, err);
}
