#include "statistics/changes.h"

#include "aggregate/keys.h"
#include "support/run_properties.h"

#include <math.h>

static const double FEWEST_SAMPLES_A_RUN = 10;
static const double SMALLEST_SHARE_PERCENT = 0.5; /* where there are no counts of samples */
/* Keeps a figure that is exactly at a threshold from falling to either side of it. */
static const double SLACK = 1e-9;

res_status res_changes_begin(const res_catalog *catalog, const res_compare_opts *opts,
                             uint32_t known_flags, res_compare_opts *own, res_comparison **out,
                             res_error *err)
{
    RES_TRY(res_struct_copy(own, sizeof *own, opts, err));
    RES_TRY(
        res_flags_check(own->flags, known_flags | RES_COMPARE_TOTAL | RES_COMPARE_NORMALIZE, err));
    RES_TRY(res_flags_check(own->reserved, 0, err));
    if (own->by == RES_BY_RUN || own->by == RES_BY_HOST)
        return res_fail(err, RES_E_INVALID, "rows by run or host cannot be compared");
    bool has_own_runs = own->by == RES_BY_LABEL && res_is_run_label(catalog->result, own->label);
    if (own->by == RES_BY_EVENT || has_own_runs)
        own->flags &= ~RES_COMPARE_NORMALIZE;
    RES_TRY(res_allocate(out, 1, err));
    (*out)->has_independent_rows = res_rows_are_independent(catalog->result, own->by);
    (*out)->has_own_runs = has_own_runs || (*out)->has_independent_rows;
    (*out)->flags = own->flags;
    (*out)->run_count = (uint32_t)catalog->result->runs.count;
    return RES_OK;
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

res_status res_changes_add_up(res_comparison *c, const res_catalog *catalog, uint32_t event,
                              const res_compare_opts *opts, res_error *err)
{
    res_table_opts by = {RES_SIZE(res_table_opts), .by = opts->by, .label = opts->label};
    bool has_samples = !(c->experiment.design.flags & RES_DESIGN_COUNTERS);
    if (opts->by != RES_BY_EVENT && (has_samples || c->has_own_runs))
        RES_TRY(res_table_create(catalog, event, &by, &c->table, err));
    return make_program_row(c, err);
}

const res_compared_run *res_changes_find_trial(const res_comparison *c, uint32_t run)
{
    uint32_t place = run < c->run_count ? c->experiment.trial_of_run[run] : RES_NOT_FOUND;
    return place == RES_NOT_FOUND ? NULL : &c->experiment.trials.items[place];
}

res_reading res_changes_read_cell(const res_comparison *c, const res_row *row, size_t index)
{
    const res_cell *cell = &row->cells[index];
    const res_compared_run *trial = res_changes_find_trial(c, cell->run);
    if (!trial)
        return (res_reading){0};
    res_reading r = {trial, c->flags & RES_COMPARE_TOTAL ? cell->total : cell->self};
    r.scaled = (double)r.value * (row == &c->program ? 1 : trial->scale);
    r.samples = (double)cell->samples;
    /* Only self values have counts; callees' samples are taken to be of the run's mean weight. */
    if (r.value != cell->self && trial->value)
        r.samples +=
            fabs((double)(r.value - cell->self) * (double)trial->samples / (double)trial->value);
    return r;
}

res_change res_change_of(const res_row *row)
{
    res_change change = {RES_SIZE(res_change), .row = row, .group = RES_NOT_FOUND};
    change.difference_ci95 = change.change_ci95 = change.detectable_percent = NAN;
    change.p = change.p_adjusted = NAN;
    return change;
}

void res_change_derive(res_change *change, const double whole[2])
{
    change->difference = change->mean[RES_SIDE_NEW] - change->mean[RES_SIDE_BASE];
    change->change_percent = res_percent_of(change->difference, change->mean[RES_SIDE_BASE]);
    for (size_t side = 0; side < 2; side++)
        change->share_percent[side] = res_percent_of(change->mean[side], whole[side]);
}

/* Rows lie in the table's order, which breaks ties. */
int res_change_by_difference(const void *left, const void *right)
{
    const res_change *a = left;
    const res_change *b = right;
    int order = RES_COMPARE(fabs(b->difference), fabs(a->difference));
    order = order ? order : RES_COMPARE(a->row, b->row);
    return order ? order : RES_COMPARE(a->group, b->group);
}

/* Whether it is at least this part of either side. */
static bool change_holds(const res_change *change, double percent)
{
    return fmax(fabs(change->share_percent[0]), fabs(change->share_percent[1])) >= percent - SLACK;
}

/* Whether some runs of a side measured fewer rows than others. Their totals then vary too little.
 */
static bool has_uneven_runs(const res_experiment *e)
{
    const res_compared_run *first[2] = {NULL, NULL};
    for (const res_compared_run *trial = e->trials.items; trial < e->trials.items + e->trials.count;
         trial++) {
        const res_compared_run **own = &first[trial->side != RES_SIDE_BASE];
        *own = *own ? *own : trial;
        if (trial->samples != (*own)->samples)
            return true;
    }
    return false;
}

bool res_change_is_testable(const res_comparison *c, const res_change *change, double *step)
{
    const res_experiment *e = &c->experiment;
    double sizes[2] = {0, 0};
    double samples[2] = {0, 0};
    for (size_t i = 0; i < change->row->cell_count; i++) {
        res_reading r = res_changes_read_cell(c, change->row, i);
        if (!r.trial)
            continue;
        sizes[r.trial->side] += fabs(r.scaled);
        samples[r.trial->side] += r.samples;
    }
    *step = e->step;
    /* A sample of an independent row is one whole measurement, not a step. */
    bool is_independent = e->design.flags & RES_DESIGN_INDEPENDENT_ROWS;
    if (is_independent && change->row == &c->program && has_uneven_runs(e))
        return false;
    for (size_t side = 0; side < 2 && !is_independent; side++)
        *step = samples[side] > 0 ? fmax(*step, sizes[side] / samples[side]) : *step;
    if (change->row == &c->program || c->has_own_runs)
        return (e->design.flags & RES_DESIGN_COUNTERS) ||
               (sizes[0] + sizes[1] > 0 && !(e->design.flags & RES_DESIGN_NORMALIZED));
    if (is_independent)
        return sizes[0] + sizes[1] > 0;
    if (!e->has_counts)
        return change_holds(change, SMALLEST_SHARE_PERCENT);
    double all_samples = samples[0] * e->sample_worth[0] + samples[1] * e->sample_worth[1];
    return sizes[0] + sizes[1] > 0 &&
           all_samples / (double)e->trials.count >= FEWEST_SAMPLES_A_RUN - SLACK;
}

bool res_change_is_regression(const res_change *change, double percent)
{
    return change->verdict == RES_VERDICT_SLOWER && change->change_percent > percent + SLACK &&
           change_holds(change, RES_GATE_SHARE_PERCENT);
}
