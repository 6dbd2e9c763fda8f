/* Turns a table's rows into changes, and picks those that can be tested. */
#include "aggregate/keys.h"
#include "statistics/significance.h"

#include "support/handles.h"

#include <math.h>
#include <string.h>

static const double FEWEST_SAMPLES_A_RUN = 10;
static const double SMALLEST_SHARE_PERCENT = 0.5; /* where there are no counts of samples */
/* Keeps a figure that is exactly at a threshold from falling to either side of it. */
static const double SLACK = 1e-9;

struct res_comparison {
    res_experiment experiment;
    uint32_t run_count; /* of the result */
    uint32_t flags;     /* RES_COMPARE_* */
    res_table *table;   /* NULL if there is only the program */
    res_row program;
    RES_VEC(res_cell) program_cells;
    RES_VEC(res_change) changes;
    RES_VEC(res_spread) family; /* the changes that are tested */
};

void res_comparison_destroy(res_comparison *comparison)
{
    if (!comparison)
        return;
    res_experiment_deinit(&comparison->experiment);
    res_table_destroy(comparison->table);
    res_vec_deinit(&comparison->program_cells);
    res_vec_deinit(&comparison->changes);
    res_vec_deinit(&comparison->family);
    free(comparison);
}

/* The table's own row for the whole event will not do: it never takes a sampled run's counter. */
static res_status make_program_row(res_comparison *c, res_error *err)
{
    res_row *row = &c->program;
    int64_t magnitude = 0; /* bounds every partial sum */
    *row = res_blank_row;
    row->name = "[total]";
    row->self_ci95 = row->total_ci95 = NAN;
    for (size_t i = 0; i < c->experiment.trials.count; i++) {
        const res_compared_run *trial = &c->experiment.trials.items[i];
        res_cell cell = {trial->value, trial->value, trial->samples, trial->run};
        RES_TRY(res_add_checked(&magnitude, cell.self < 0 ? -(__int128)cell.self : cell.self, err));
        RES_TRY(res_vec_push(&c->program_cells, cell, err));
        row->self = row->total += trial->value;
        row->samples += trial->samples;
        row->run_count += trial->run_count;
    }
    row->cells = c->program_cells.items;
    row->cell_count = c->program_cells.count;
    return RES_OK;
}

static const res_compared_run *find_trial(const res_comparison *c, uint32_t run)
{
    uint32_t place = run < c->run_count ? c->experiment.trial_of_run[run] : RES_NOT_FOUND;
    return place == RES_NOT_FOUND ? NULL : &c->experiment.trials.items[place];
}

/* A cell as the comparison sees it. */
typedef struct reading {
    const res_compared_run *trial; /* NULL if the run takes no part */
    int64_t value;
    double scaled;
    double samples;
} reading;

static reading read_cell(const res_comparison *c, const res_row *row, size_t index)
{
    const res_cell *cell = &row->cells[index];
    const res_compared_run *trial = find_trial(c, cell->run);
    if (!trial)
        return (reading){0};
    reading r = {trial, c->flags & RES_COMPARE_TOTAL ? cell->total : cell->self};
    r.scaled = (double)r.value * (row == &c->program ? 1 : trial->scale);
    r.samples = (double)cell->samples;
    /* Only self values have counts; callees' samples are taken to be of the run's mean weight. */
    if (r.value != cell->self && trial->value)
        r.samples +=
            fabs((double)(r.value - cell->self) * (double)trial->samples / (double)trial->value);
    return r;
}

/* False if the row is in no run that takes part. */
static bool find_means(const res_comparison *c, res_change *change)
{
    const res_experiment *e = &c->experiment;
    bool is_present[2] = {false, false};
    for (size_t i = 0; i < change->row->cell_count; i++) {
        reading r = read_cell(c, change->row, i);
        if (!r.trial)
            continue;
        is_present[r.trial->side] = true;
        change->sum[r.trial->side] += r.value;
        change->mean[r.trial->side] += r.trial->weight * r.scaled;
    }
    bool is_plain = !(e->design.flags & (RES_DESIGN_WEIGHTED | RES_DESIGN_NORMALIZED));
    for (size_t side = 0; side < 2 && is_plain; side++)
        change->mean[side] = (double)change->sum[side] / (double)e->design.runs[side];
    change->flags = (is_present[RES_SIDE_BASE] ? 0 : RES_CHANGE_APPEARED) |
                    (is_present[RES_SIDE_NEW] ? 0 : RES_CHANGE_VANISHED);
    return is_present[0] || is_present[1];
}

static res_status add_change(res_comparison *c, const res_row *row, res_error *err)
{
    res_change change = {RES_SIZE(res_change), .row = row};
    change.difference_ci95 = change.change_ci95 = change.detectable_percent = NAN;
    change.p = change.p_adjusted = NAN;
    if (!find_means(c, &change))
        return RES_OK;
    change.difference = change.mean[RES_SIDE_NEW] - change.mean[RES_SIDE_BASE];
    change.change_percent = res_percent_of(change.difference, change.mean[RES_SIDE_BASE]);
    const double *whole = c->changes.count ? c->changes.items[0].mean : change.mean;
    bool is_scaled = c->changes.count && (c->experiment.design.flags & RES_DESIGN_NORMALIZED);
    for (size_t side = 0; side < 2; side++)
        change.share_percent[side] =
            res_percent_of(change.mean[side], whole[is_scaled ? RES_SIDE_BASE : side]);
    return res_vec_push(&c->changes, change, err);
}

/* Rows lie in the table's order, which breaks ties. */
static int by_difference(const void *left, const void *right)
{
    const res_change *a = left;
    const res_change *b = right;
    int order = RES_COMPARE(fabs(b->difference), fabs(a->difference));
    return order ? order : RES_COMPARE(a->row, b->row);
}

static res_status list_changes(res_comparison *c, res_error *err)
{
    RES_TRY(make_program_row(c, err));
    RES_TRY(add_change(c, &c->program, err));
    for (size_t i = 0; c->table && i < res_table_row_count(c->table); i++)
        RES_TRY(add_change(c, res_table_row(c->table, i), err));
    qsort(c->changes.items + 1, c->changes.count - 1, sizeof(res_change), by_difference);
    return RES_OK;
}

/* ---- Testing ---- */

static bool holds(const res_change *change, double percent)
{
    return fmax(fabs(change->share_percent[0]), fabs(change->share_percent[1])) >= percent - SLACK;
}

/* Whether a row has enough behind it to be tested, and by what step its values move. */
static bool is_testable(const res_comparison *c, const res_change *change, double *step)
{
    const res_experiment *e = &c->experiment;
    double sizes[2] = {0, 0};
    double samples[2] = {0, 0};
    for (size_t i = 0; i < change->row->cell_count; i++) {
        reading r = read_cell(c, change->row, i);
        if (!r.trial)
            continue;
        sizes[r.trial->side] += fabs(r.scaled);
        samples[r.trial->side] += r.samples;
    }
    *step = e->step;
    for (size_t side = 0; side < 2; side++)
        *step = samples[side] > 0 ? fmax(*step, sizes[side] / samples[side]) : *step;
    if (change->row == &c->program)
        return (e->design.flags & RES_DESIGN_COUNTERS) ||
               (sizes[0] + sizes[1] > 0 && !(e->design.flags & RES_DESIGN_NORMALIZED));
    if (!e->has_counts)
        return holds(change, SMALLEST_SHARE_PERCENT);
    double all_samples = samples[0] * e->sample_worth[0] + samples[1] * e->sample_worth[1];
    return sizes[0] + sizes[1] > 0 &&
           all_samples / (double)e->trials.count >= FEWEST_SAMPLES_A_RUN - SLACK;
}

static res_status measure(const res_comparison *c, res_spread *spread, double *values,
                          res_error *err)
{
    const res_experiment *e = &c->experiment;
    const res_row *row = spread->change->row;
    memset(values, 0, e->trials.count * sizeof *values);
    for (size_t i = 0; i < row->cell_count; i++) {
        reading r = read_cell(c, row, i);
        if (r.trial)
            values[r.trial - e->trials.items] = r.scaled;
    }
    return res_spread_measure(spread, e, values, err);
}

static res_status test_changes(res_comparison *c, const res_cancel *cancel, res_error *err)
{
    res_experiment *e = &c->experiment;
    RES_AUTO_FREE double *values = NULL;
    RES_TRY(res_allocate(&values, e->trials.count, err));
    for (size_t i = 0; i < c->changes.count; i++) {
        res_spread spread = {&c->changes.items[i], .claim.is_program = i == 0};
        RES_TRY(res_cancel_check_at(cancel, i, err));
        if (!is_testable(c, spread.change, &spread.step))
            continue;
        RES_TRY(measure(c, &spread, values, err));
        RES_TRY(res_vec_push(&c->family, spread, err));
    }
    e->design.tested_rows = c->family.count;
    if (c->family.count)
        res_family_test(c->family.items, c->family.count, e, 1);
    else
        e->design.basis = RES_BASIS_TOO_SMALL;
    return RES_OK;
}

static res_status check_opts(res_compare_opts *own, const res_compare_opts *opts, res_error *err)
{
    RES_TRY(res_struct_copy(own, sizeof *own, opts, err));
    RES_TRY(res_flags_check(own->flags, RES_COMPARE_TOTAL | RES_COMPARE_NORMALIZE, err));
    RES_TRY(res_flags_check(own->reserved, 0, err));
    if (own->by == RES_BY_RUN || own->by == RES_BY_HOST)
        return res_fail(err, RES_E_INVALID, "rows by run or host cannot be compared");
    if (own->by == RES_BY_EVENT)
        own->flags &= ~RES_COMPARE_NORMALIZE;
    return RES_OK;
}

res_status res_comparison_create(const res_catalog *catalog, uint32_t event, const uint8_t *sides,
                                 const res_compare_opts *opts, res_comparison **out, res_error *err)
{
    res_compare_opts own;
    RES_SCOPED(res_comparison_destroy_scoped) res_comparison *c = NULL;
    RES_TRY(check_opts(&own, opts, err));
    RES_TRY(res_allocate(&c, 1, err));
    c->flags = own.flags;
    c->run_count = (uint32_t)catalog->result->runs.count;
    RES_TRY(res_experiment_init(&c->experiment, catalog, event, sides, own.flags, err));
    const res_compare_design *design = &c->experiment.design;
    res_table_opts by = {RES_SIZE(res_table_opts), .by = own.by, .label = own.label};
    if (own.by != RES_BY_EVENT && !(design->flags & RES_DESIGN_COUNTERS))
        RES_TRY(res_table_create(catalog, event, &by, &c->table, err));
    RES_TRY(list_changes(c, err));
    if (design->basis == RES_BASIS_TESTED)
        RES_TRY(test_changes(c, &catalog->cancel, err));
    *out = RES_TAKE(c);
    return RES_OK;
}

res_status res_comparison_set_error_share(res_comparison *comparison, double share, res_error *err)
{
    res_comparison *c = comparison;
    if (!(share > 0 && share <= 1))
        return res_fail(err, RES_E_INVALID, "a share of %g is not above 0 and at most 1", share);
    if (c->family.count)
        res_family_test(c->family.items, c->family.count, &c->experiment, share);
    return RES_OK;
}

const res_compare_design *res_comparison_design(const res_comparison *comparison)
{
    return &comparison->experiment.design;
}

res_side res_comparison_side(const res_comparison *comparison, uint32_t run)
{
    const res_compared_run *trial = find_trial(comparison, run);
    return trial ? (res_side)trial->side : RES_SIDE_NEITHER;
}

double res_comparison_weight(const res_comparison *comparison, uint32_t run)
{
    const res_compared_run *trial = find_trial(comparison, run);
    return trial ? trial->weight * trial->scale : 0;
}

size_t res_comparison_row_count(const res_comparison *comparison)
{
    return comparison->changes.count;
}

const res_change *res_comparison_row(const res_comparison *comparison, size_t index)
{
    return index < comparison->changes.count ? &comparison->changes.items[index] : NULL;
}

const char *res_verdict_name(uint32_t verdict)
{
    static const char *const names[] = {"inconclusive", "same", "slower", "faster"};
    return names[verdict < RES_COUNT_OF(names) ? verdict : RES_VERDICT_INCONCLUSIVE];
}

bool res_change_is_regression(const res_change *change, double percent)
{
    return change->verdict == RES_VERDICT_SLOWER && change->change_percent > percent + SLACK &&
           holds(change, RES_GATE_SHARE_PERCENT);
}
