/* The comparison for programs: every row of every event, as CSV or JSON. */
#include "rdiff/diff.h"

#include "common/grouping.h"
#include "rdiff/groups.h"

#include <inttypes.h>
#include <math.h>

/* The least that six decimals can show. A p-value of 0 would claim certainty. */
static const double SMALLEST_P = 1e-6;

static void add_columns(const diff *d, grid *g)
{
    static const grid_column after_key[] = {{"base", GRID_FIGURE},
                                            {"new", GRID_FIGURE},
                                            {"change_percent", GRID_FIGURE},
                                            {"p_adjusted", GRID_FIGURE},
                                            {"verdict", GRID_TEXT},
                                            {"presence", GRID_TEXT},
                                            {"difference", GRID_FIGURE},
                                            {"difference_ci95", GRID_FIGURE},
                                            {"change_percent_ci95", GRID_FIGURE},
                                            {"p", GRID_FIGURE},
                                            {"detectable_percent", GRID_FIGURE},
                                            {"runs_needed", GRID_FIGURE},
                                            {"base_runs", GRID_FIGURE},
                                            {"new_runs", GRID_FIGURE},
                                            {"pairs", GRID_FIGURE},
                                            {"withheld", GRID_TEXT},
                                            {"group", GRID_TEXT}};
    grid_add_column(g, "event", GRID_TEXT);
    grid_add_column(g, "unit", GRID_TEXT);
    grouping_add_columns(g, &d->by);
    grid_add_columns(g, after_key, RES_COUNT_OF(after_key));
}

static void add_mean(grid *g, const diff_event *compared, const res_change *change, res_side side)
{
    const res_compare_design *design = res_comparison_design(compared->comparison);
    uint32_t scale = compared->event->scale;
    char text[RES_DECIMAL_SIZE];
    if (design->flags & (RES_DESIGN_WEIGHTED | RES_DESIGN_NORMALIZED))
        grid_add_real(g, change->mean[side] / pow(10, scale));
    else
        grid_add(g, res_decimal_format(change->sum[side], scale,
                                       change->runs[side] ? change->runs[side] : 1, text));
}

static void add_p(grid *g, double p)
{
    grid_add_real(g, p < SMALLEST_P ? SMALLEST_P : p);
}

static void add_row(const diff *d, grid *g, const diff_event *compared, const res_change *change)
{
    const res_compare_design *design = res_comparison_design(compared->comparison);
    double unit = pow(10, compared->event->scale);
    grid_add(g, compared->event->name);
    grid_add(g, compared->event->unit);
    grouping_add_cells(g, &d->by, change->row);
    add_mean(g, compared, change, RES_SIDE_BASE);
    add_mean(g, compared, change, RES_SIDE_NEW);
    grid_add_real(g, change->change_percent);
    add_p(g, change->p_adjusted);
    grid_add(g, res_verdict_name(change->verdict));
    grid_add(g, diff_presence(change));
    grid_add_real(g, change->difference / unit);
    grid_add_real(g, change->difference_ci95 / unit);
    grid_add_real(g, change->change_ci95);
    add_p(g, change->p);
    grid_add_real(g, change->detectable_percent);
    grid_add_real(g, change->runs_needed ? (double)change->runs_needed : NAN);
    grid_addf(g, "%" PRIu64, change->runs[RES_SIDE_BASE]);
    grid_addf(g, "%" PRIu64, change->runs[RES_SIDE_NEW]);
    grid_add_real(g, design->flags & RES_DESIGN_PAIRED ? (double)change->runs[RES_SIDE_NEW] : NAN);
    grid_add(g, change->flags & DIFF_ROW_WITHHELD ? compared->why_withheld : "");
    grid_add(g, groups_name_of(d, compared, change));
}

static void fill(const diff *d, grid *g)
{
    add_columns(d, g);
    for (size_t e = 0; e < d->events.count; e++) {
        const diff_event *compared = &d->events.items[e];
        for (size_t i = 0; i < compared->rows.count && (!d->row_limit || i <= d->row_limit); i++)
            add_row(d, g, compared, &compared->rows.items[i]);
    }
}

res_status diff_print_csv(const diff *d, FILE *out, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    fill(d, &g);
    return grid_print_csv(&g, out, err);
}

res_status diff_print_json(const diff *d, FILE *out, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    fill(d, &g);
    return grid_print_json(&g, out, err);
}
