/* Compares two sides, and answers for any comparison. */
#include "statistics/changes.h"

#include "support/handles.h"

#include <math.h>
#include <string.h>

static void release(res_comparison *c)
{
    res_experiment_deinit(&c->experiment);
    res_table_destroy(c->table);
    res_vec_deinit(&c->program_cells);
    res_vec_deinit(&c->changes);
    res_vec_deinit(&c->family);
    res_vec_deinit(&c->group_of_block);
    res_vec_deinit(&c->tests);
}

void res_comparison_destroy(res_comparison *comparison)
{
    if (!comparison)
        return;
    for (size_t i = 0; comparison->parts && i < res_table_row_count(comparison->table); i++)
        release(&comparison->parts[i]);
    free(comparison->parts);
    release(comparison);
    free(comparison);
}

/* False if the row is in no run that takes part. */
static bool find_means(const res_comparison *c, res_change *change)
{
    const res_experiment *e = &c->experiment;
    uint64_t present[2] = {0, 0};
    bool has_own_runs = c->has_own_runs && change->row != &c->program;
    for (size_t i = 0; i < change->row->cell_count; i++) {
        res_reading r = res_changes_read_cell(c, change->row, i);
        if (!r.trial)
            continue;
        present[r.trial->side] += r.trial->run_count;
        change->sum[r.trial->side] += r.value;
        change->mean[r.trial->side] += r.trial->weight * r.scaled;
    }
    bool is_plain = !(e->design.flags & (RES_DESIGN_WEIGHTED | RES_DESIGN_NORMALIZED));
    for (size_t side = 0; side < 2; side++) {
        change->runs[side] = has_own_runs ? present[side] : e->design.runs[side];
        if ((is_plain || has_own_runs) && change->runs[side])
            change->mean[side] = (double)change->sum[side] / (double)change->runs[side];
    }
    change->flags = (present[RES_SIDE_BASE] ? 0 : RES_CHANGE_APPEARED) |
                    (present[RES_SIDE_NEW] ? 0 : RES_CHANGE_VANISHED);
    return present[0] || present[1];
}

static res_status add_change(res_comparison *c, const res_row *row, res_error *err)
{
    res_change change = res_change_of(row);
    if (!find_means(c, &change))
        return RES_OK;
    const double *whole = c->changes.count ? c->changes.items[0].mean : change.mean;
    bool is_scaled = c->changes.count && (c->experiment.design.flags & RES_DESIGN_NORMALIZED);
    res_change_derive(&change,
                      (double[]){whole[0], whole[is_scaled ? RES_SIDE_BASE : RES_SIDE_NEW]});
    return res_vec_push(&c->changes, change, err);
}

static res_status list_changes(res_comparison *c, res_error *err)
{
    RES_TRY(add_change(c, &c->program, err));
    for (size_t i = 0; c->table && i < res_table_row_count(c->table); i++)
        RES_TRY(add_change(c, res_table_row(c->table, i), err));
    qsort(c->changes.items + 1, c->changes.count - 1, sizeof(res_change), res_change_by_difference);
    return RES_OK;
}

/* ---- Testing ---- */

static res_status measure(const res_comparison *c, res_spread *spread, double *values,
                          res_error *err)
{
    const res_experiment *e = &c->experiment;
    const res_row *row = spread->change->row;
    memset(values, 0, e->trials.count * sizeof *values);
    for (size_t i = 0; i < row->cell_count; i++) {
        res_reading r = res_changes_read_cell(c, row, i);
        if (r.trial)
            values[r.trial - e->trials.items] = r.scaled;
    }
    return res_spread_measure(spread, values, err);
}

/* Lists those of the first `count` changes that can be tested. */
static res_status gather_family(res_comparison *c, size_t count, const res_cancel *cancel,
                                res_error *err)
{
    const res_experiment *e = &c->experiment;
    RES_AUTO_FREE double *values = NULL;
    RES_TRY(res_allocate(&values, e->trials.count, err));
    for (size_t i = 0; i < count && e->design.basis == RES_BASIS_TESTED; i++) {
        res_spread spread = {&c->changes.items[i], e, .claim.is_program = i == 0};
        RES_TRY(res_cancel_check_at(cancel, i, err));
        if (!res_change_is_testable(c, spread.change, &spread.step))
            continue;
        RES_TRY(measure(c, &spread, values, err));
        RES_TRY(res_vec_push(&c->family, spread, err));
    }
    return RES_OK;
}

/* Makes the row all that the part's runs measured. */
static void narrow_to_row(const res_comparison *c, const res_row *row, res_experiment *part)
{
    for (size_t i = 0; i < row->cell_count; i++) {
        res_reading r = res_changes_read_cell(c, row, i);
        uint32_t place = part->trial_of_run[row->cells[i].run];
        if (place == RES_NOT_FOUND || !r.trial)
            continue;
        part->trials.items[place].value = r.trial->scale == 1 ? r.value : llround(r.scaled);
        part->trials.items[place].samples = 0;
    }
}

/* A row that has its own runs is compared as a program of its own. */
static res_status compare_own_runs(res_comparison *c, res_change *change,
                                   const res_catalog *catalog, uint32_t event, res_error *err)
{
    const res_row *row = change->row;
    res_comparison *part = &c->parts[row - res_table_row(c->table, 0)];
    RES_AUTO_FREE uint8_t *sides = NULL;
    RES_TRY(res_allocate(&sides, c->run_count, err));
    memset(sides, RES_SIDE_NEITHER, c->run_count);
    for (size_t i = 0; i < row->cell_count; i++)
        sides[row->cells[i].run] = (uint8_t)res_comparison_side(c, row->cells[i].run);
    part->run_count = c->run_count;
    RES_TRY(res_experiment_init(&part->experiment, catalog, event, sides, 0, err));
    if (c->has_independent_rows)
        narrow_to_row(c, row, &part->experiment);
    RES_TRY(res_changes_add_up(part, catalog, event, &(res_compare_opts){.by = RES_BY_EVENT}, err));
    RES_TRY(list_changes(part, err));
    RES_TRY(gather_family(part, 1, &catalog->cancel, err));
    /* It is as long as the result, and there may be a part for every few runs. */
    free(RES_TAKE(part->experiment.trial_of_run));
    *change = part->changes.items[0];
    change->row = row;
    if (!part->family.count)
        return RES_OK;
    res_spread spread = part->family.items[0];
    spread.change = change;
    spread.claim.is_program = false;
    return res_vec_push(&c->family, spread, err);
}

static res_status test_changes(res_comparison *c, const res_catalog *catalog, uint32_t event,
                               res_error *err)
{
    res_compare_design *design = &c->experiment.design;
    RES_TRY(gather_family(c, c->parts ? 1 : c->changes.count, &catalog->cancel, err));
    for (size_t i = 1; c->parts && i < c->changes.count; i++) {
        if (!(c->changes.items[i].flags & (RES_CHANGE_APPEARED | RES_CHANGE_VANISHED)))
            RES_TRY(compare_own_runs(c, &c->changes.items[i], catalog, event, err));
    }
    design->tested_rows = c->family.count;
    if (c->family.count)
        res_family_test(c->family.items, c->family.count, 1);
    else
        design->basis = RES_BASIS_TOO_SMALL;
    return RES_OK;
}

res_status res_comparison_create(const res_catalog *catalog, uint32_t event, const uint8_t *sides,
                                 const res_compare_opts *opts, res_comparison **out, res_error *err)
{
    res_compare_opts own;
    RES_SCOPED(res_comparison_destroy_scoped) res_comparison *c = NULL;
    RES_TRY(res_changes_begin(catalog, opts, 0, &own, &c, err));
    RES_TRY(res_experiment_init(&c->experiment, catalog, event, sides, own.flags, err));
    RES_TRY(res_changes_add_up(c, catalog, event, &own, err));
    if (c->has_own_runs)
        RES_TRY(res_allocate(&c->parts, res_table_row_count(c->table), err));
    RES_TRY(list_changes(c, err));
    if (c->experiment.design.basis == RES_BASIS_TESTED)
        RES_TRY(test_changes(c, catalog, event, err));
    *out = RES_TAKE(c);
    return RES_OK;
}

res_status res_comparison_set_error_share(res_comparison *comparison, double share, res_error *err)
{
    res_comparison *c = comparison;
    if (!(share > 0 && share <= 1))
        return res_fail(err, RES_E_INVALID, "a share of %g is not above 0 and at most 1", share);
    if (c->family.count)
        res_family_test(c->family.items, c->family.count, share);
    for (size_t i = 0; i < c->tests.count; i++)
        res_step_judge(&c->tests.items[i], share, &c->changes.items[i]);
    return RES_OK;
}

const res_compare_design *res_comparison_design(const res_comparison *comparison)
{
    return &comparison->experiment.design;
}

res_side res_comparison_side(const res_comparison *comparison, uint32_t run)
{
    const res_compared_run *trial = res_changes_find_trial(comparison, run);
    return trial ? (res_side)trial->side : RES_SIDE_NEITHER;
}

double res_comparison_weight(const res_comparison *comparison, uint32_t run)
{
    const res_compared_run *trial = res_changes_find_trial(comparison, run);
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
