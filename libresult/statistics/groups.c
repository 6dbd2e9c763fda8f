/* Compares more than two groups of runs: each row becomes a change for each step that it has. */
#include "statistics/changes.h"

#include "support/handles.h"

#include <math.h>

/* A change and its test, so that they are sorted together. */
typedef struct finding {
    res_change change;
    res_step_test test;
} finding;

typedef struct group_search {
    const res_comparison *c;
    res_levels levels;
    uint32_t *group_of_level;
    double *values;        /* by trial */
    double program_mean;   /* over all runs */
    res_step program_step; /* its clearest */
    res_shares shares;
    RES_VEC(finding) findings;
} group_search;

static res_status group_search_init(group_search *s, const res_comparison *c, res_error *err)
{
    const res_experiment *e = &c->experiment;
    *s = (group_search){c, {c->flags & RES_COMPARE_SERIES}};
    RES_TRY(res_allocate(&s->levels.groups, e->blocks.count, err));
    RES_TRY(res_allocate(&s->levels.scratch, e->blocks.count, err));
    RES_TRY(res_allocate(&s->group_of_level, e->blocks.count, err));
    return res_allocate(&s->values, e->trials.count, err);
}

static void group_search_deinit(group_search *s)
{
    free(s->levels.groups);
    free(s->levels.scratch);
    free(s->group_of_level);
    free(s->values);
    res_vec_deinit(&s->findings);
}

/* The program's row comes before the table's. */
static const res_row *row_at(const res_comparison *c, size_t index)
{
    return index == 0 ? &c->program : c->table ? res_table_row(c->table, index - 1) : NULL;
}

static bool has_own_runs(const res_comparison *c, const res_row *row)
{
    return c->has_own_runs && row != &c->program;
}

/* Fills the search's values, and its levels with one for each block. */
static void read_cells(group_search *s, const res_row *row)
{
    const res_experiment *e = &s->c->experiment;
    bool is_own = has_own_runs(s->c, row);
    for (size_t i = 0; i < e->trials.count; i++)
        s->values[i] = is_own ? NAN : 0;
    for (size_t i = 0; i < e->blocks.count; i++)
        s->levels.groups[i] = (res_level){is_own ? 0 : e->blocks.items[i].runs[RES_SIDE_BASE]};
    for (size_t i = 0; i < row->cell_count; i++) {
        res_reading r = res_changes_read_cell(s->c, row, i);
        if (!r.trial)
            continue;
        res_level *group = &s->levels.groups[r.trial->block];
        s->values[r.trial - e->trials.items] = r.scaled;
        *group = res_level_plus(
            *group, (res_level){is_own ? (double)r.trial->run_count : 0, r.scaled, r.value, 1});
    }
}

/* Fills the search's levels, and returns the row over all runs. */
static res_level read_levels(group_search *s, const res_row *row)
{
    const res_experiment *e = &s->c->experiment;
    res_levels *l = &s->levels;
    res_level all = {0};
    read_cells(s, row);
    l->squares = 0;
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_level *group = &l->groups[e->trials.items[i].block];
        if (!isnan(s->values[i]))
            l->squares += pow(s->values[i] - group->scaled / group->runs, 2);
    }
    l->count = 0;
    for (size_t i = 0; i < e->blocks.count; i++) {
        if (l->groups[i].runs == 0)
            continue;
        all = res_level_plus(all, l->groups[i]);
        s->group_of_level[l->count] = s->c->group_of_block.items[i];
        l->groups[l->count++] = l->groups[i];
    }
    return all;
}

/* Of the row that was read last. False if it cannot be tested. */
static bool make_claim(group_search *s, const res_row *row, res_level all, res_claim *claim)
{
    if (!all.cells || s->levels.count < 2)
        return false;
    res_change overall = res_change_of(row);
    overall.mean[0] = overall.mean[1] = all.scaled / all.runs;
    if (row == &s->c->program)
        s->program_mean = overall.mean[0];
    res_change_derive(&overall, (double[]){s->program_mean, s->program_mean});
    *claim = (res_claim){row == &s->c->program, fabs(overall.share_percent[0]),
                         res_levels_spread_percent(&s->levels)};
    if (s->c->experiment.design.flags & RES_DESIGN_INDEPENDENT_ROWS)
        claim->size_percent = 100;
    /* What is small over all groups may be large in one. */
    for (size_t i = 0; i < s->levels.count; i++) {
        const res_level *group = &s->levels.groups[i];
        double share = res_percent_of(fabs(group->scaled) / group->runs, s->program_mean);
        overall.share_percent[0] = fmax(overall.share_percent[0], share);
    }
    return s->c->experiment.design.basis == RES_BASIS_TESTED && all.runs > 2 &&
           res_change_is_testable(s->c, &overall, &s->levels.rounding);
}

static res_status add_finding(group_search *s, const res_row *row, const res_step *step,
                              res_error *err)
{
    finding f = {res_change_of(row), step->test};
    f.change.group = s->group_of_level[step->group];
    for (size_t side = 0; side < 2; side++) {
        const res_level *level = &step->sides[side];
        f.change.sum[side] = level->sum;
        f.change.runs[side] = (uint64_t)level->runs;
        f.change.mean[side] = level->cells ? level->scaled / level->runs : 0;
    }
    f.change.flags = (step->sides[RES_SIDE_BASE].cells ? 0 : RES_CHANGE_APPEARED) |
                     (step->sides[RES_SIDE_NEW].cells ? 0 : RES_CHANGE_VANISHED);
    res_change_derive(&f.change, (double[]){s->program_mean, s->program_mean});
    return res_vec_push(&s->findings, f, err);
}

/* A row's share depends on all others, so the rows are read twice. */
static res_status search_rows(group_search *s, const res_cancel *cancel, res_error *err)
{
    const res_row *row;
    res_claim claim;
    for (size_t i = 0; (row = row_at(s->c, i)); i++) {
        RES_TRY(res_cancel_check_at(cancel, i, err));
        if (make_claim(s, row, read_levels(s, row), &claim))
            res_shares_add(&s->shares, claim);
    }
    for (size_t i = 0; (row = row_at(s->c, i)); i++) {
        RES_TRY(res_cancel_check_at(cancel, i, err));
        res_step steps[RES_MOST_STEPS];
        res_level all = read_levels(s, row);
        double share = make_claim(s, row, all, &claim) ? res_share_of(&s->shares, claim) : 0;
        if (!all.cells)
            continue;
        /* A set of runs may lie within one group, and then has nothing to stand against. */
        steps[0] = (res_step){.sides[RES_SIDE_NEW] = all};
        size_t count = s->levels.count > 1 ? res_steps_find(&s->levels, share, steps) : 1;
        for (size_t k = 0; k < count; k++)
            RES_TRY(add_finding(s, row, &steps[k], err));
        if (i == 0)
            s->program_step = steps[0];
    }
    return RES_OK;
}

static res_status list_findings(res_comparison *c, group_search *s, res_error *err)
{
    size_t of_program = 0;
    while (of_program < s->findings.count &&
           s->findings.items[of_program].change.row == &c->program)
        of_program++;
    qsort(s->findings.items + of_program, s->findings.count - of_program, sizeof(finding),
          res_change_by_difference);
    for (finding *f = s->findings.items; f < s->findings.items + s->findings.count; f++) {
        res_step_judge(&f->test, 1, &f->change);
        RES_TRY(res_vec_push(&c->changes, f->change, err));
        RES_TRY(res_vec_push(&c->tests, f->test, err));
    }
    res_compare_design *design = &c->experiment.design;
    design->tested_rows = s->shares.row_count + s->shares.has_program;
    if (design->basis == RES_BASIS_TESTED && !design->tested_rows)
        design->basis = RES_BASIS_TOO_SMALL;
    return RES_OK;
}

/* The comparison's sides are those of the program's clearest step. */
static void take_sides(res_experiment *e, const group_search *s)
{
    const res_step *step = &s->program_step;
    e->design.runs[RES_SIDE_BASE] = 0;
    for (res_compared_run *t = e->trials.items; t < e->trials.items + e->trials.count; t++) {
        t->side = s->levels.is_series ? t->block >= step->group : t->block == step->group;
        bool counts = t->block >= step->first && t->block < step->end;
        for (size_t i = 1; i < s->findings.count && !s->levels.is_series; i++) {
            const res_change *other = &s->findings.items[i].change;
            if (other->row != &s->c->program)
                break;
            counts &= other->group != s->c->group_of_block.items[t->block];
        }
        t->weight = counts ? 1 / step->sides[t->side].runs : 0;
        e->design.runs[t->side] += t->run_count;
    }
}

res_status res_comparison_create_for_groups(const res_catalog *catalog, uint32_t event,
                                            const uint32_t *groups, uint32_t group_count,
                                            const res_compare_opts *opts, res_comparison **out,
                                            res_error *err)
{
    res_compare_opts own;
    RES_SCOPED(res_comparison_destroy_scoped) res_comparison *c = NULL;
    RES_TRY(res_changes_begin(catalog, opts, RES_COMPARE_SERIES, &own, &c, err));
    RES_SCOPED(group_search_deinit) group_search s = {0};
    c->group_count = group_count;
    RES_TRY(res_experiment_init_groups(&c->experiment, catalog, event, groups, group_count,
                                       own.flags, &c->group_of_block, err));
    RES_TRY(res_changes_add_up(c, catalog, event, &own, err));
    RES_TRY(group_search_init(&s, c, err));
    RES_TRY(search_rows(&s, &catalog->cancel, err));
    RES_TRY(list_findings(c, &s, err));
    take_sides(&c->experiment, &s);
    *out = RES_TAKE(c);
    return RES_OK;
}

res_status res_comparison_group_means(const res_comparison *comparison, const res_change *change,
                                      double *means, res_error *err)
{
    RES_SCOPED(group_search_deinit) group_search s = {0};
    if (!comparison->group_count)
        return res_fail(err, RES_E_INVALID, "a comparison of two sides has no groups");
    RES_TRY(group_search_init(&s, comparison, err));
    read_levels(&s, change->row);
    for (uint32_t i = 0; i < comparison->group_count; i++)
        means[i] = NAN;
    for (size_t i = 0; i < s.levels.count; i++)
        means[s.group_of_level[i]] = s.levels.groups[i].scaled / s.levels.groups[i].runs;
    return RES_OK;
}
