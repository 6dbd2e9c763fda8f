#include "rdiff/coverage.h"

#include "common/units.h"

#include <math.h>

/* Start-up, exit and the rounding to whole samples make gaps of this size between equal runs. */
static const double SMALLEST_GAP_PERCENT = 2;
static const double GAP_STANDARD_ERRORS = 2;
/* The extremes of many groups lie further apart by chance. */
static const double GROUP_GAP_STANDARD_ERRORS = 4;
/* The kernel's CPU time and a clock's samples never agree exactly, however steady the runs. */
static const double GAP_BIAS_PERCENT = 10;

/* Values are in the unit of the compared event. */
typedef struct run_coverage {
    double sampled;
    double counted; /* NaN if a source has no counter that matches its samples */
    uint32_t flags; /* RES_EVENT_* */
} run_coverage;

/* The runs of a side or a group. */
typedef struct set_coverage {
    double runs;
    double sampled; /* these three are sums over the runs */
    double missing;
    double missing_squares;
    uint64_t lost_samples;
} set_coverage;

static void read_runs(const diff *d, const diff_event *of, run_coverage *runs)
{
    size_t count;
    const res_event_source *sources = res_catalog_sources(d->catalog, of->index, &count);
    for (const res_event_source *source = sources; source < sources + count; source++) {
        const res_run *run = res_result_run(d->result, source->run);
        const res_sum *total = res_run_total(run, source->event);
        double counted = res_run_counter(run, source->event)
                             ? (double)res_catalog_source_counter(d->catalog, of->index, source)
                             : NAN;
        run_coverage *r = &runs[source->run];
        r->flags |= res_run_event(run, source->event)->flags;
        /* A clock's counter runs in both modes, whichever are sampled. */
        if (of->event->kind == RES_KIND_CPU_TIME &&
            (r->flags & (RES_EVENT_NO_KERNEL | RES_EVENT_NO_USER)))
            counted = NAN;
        r->sampled += (double)total->value * (double)source->factor;
        r->counted += counted * (double)source->factor;
    }
}

/* What the samples would add up to if they missed nothing; NaN if that was not measured. */
static double exact_total(const diff_event *of, const res_run *run, const run_coverage *r)
{
    const res_run_outcome *outcome = res_run_get_outcome(run);
    int64_t unit_ns;
    if (of->event->kind != RES_KIND_CPU_TIME || !(outcome->flags & RES_RUN_CPU_TIMES) ||
        res_unit_dimension(of->event->unit, &unit_ns) != RES_DIMENSION_TIME)
        return r->counted;
    /* A mode that both sides leave out is no difference between them. */
    bool modes_differ = res_comparison_design(of->comparison)->flags & RES_DESIGN_OTHER_PRIVILEGE;
    uint32_t left_out = modes_differ ? 0 : r->flags;
    double ns = (left_out & RES_EVENT_NO_USER ? 0 : (double)outcome->user_ns) +
                (left_out & RES_EVENT_NO_KERNEL ? 0 : (double)outcome->system_ns);
    return ns / (double)unit_ns * pow(10, of->event->scale);
}

/* Lost samples are taken to be like those that arrived, and spread evenly over the events. */
static double lost_value(const res_run *run, const run_coverage *r)
{
    double samples = 0;
    for (uint32_t i = 0; i < res_run_event_count(run); i++)
        samples += (double)res_run_total(run, i)->count;
    return samples > 0 ? r->sampled * (double)res_run_get_outcome(run)->lost_samples / samples : 0;
}

/* Fills a set for each side, or with many groups for each group. */
static void add_up_sets(const diff *d, const diff_event *of, const run_coverage *runs,
                        set_coverage *sets)
{
    /* One side's exact totals cannot be set against the other's mere count of losses. */
    bool has_exact = true;
    for (uint32_t i = 0; i < d->sides.count; i++) {
        if (res_comparison_side(of->comparison, i) != RES_SIDE_NEITHER)
            has_exact &= !isnan(exact_total(of, res_result_run(d->result, i), &runs[i]));
    }
    for (uint32_t i = 0; i < d->sides.count; i++) {
        res_side side = res_comparison_side(of->comparison, i);
        if (side == RES_SIDE_NEITHER)
            continue;
        const res_run *run = res_result_run(d->result, i);
        double missing = has_exact ? exact_total(of, run, &runs[i]) - runs[i].sampled : 0;
        /* Samples exceed the command's own time where other processes were recorded too. */
        missing = missing > 0 ? missing : lost_value(run, &runs[i]);
        set_coverage *set = &sets[diff_has_groups(d) ? d->group_of_run.items[i] : side];
        set->runs++;
        set->sampled += runs[i].sampled;
        set->missing += missing;
        set->missing_squares += missing * missing;
        set->lost_samples += res_run_get_outcome(run)->lost_samples;
    }
}

static double covered(const set_coverage *set)
{
    return set->missing > 0 ? set->sampled / (set->sampled + set->missing) : 1;
}

static double variance_of_mean(const set_coverage *set)
{
    double squares = set->missing_squares - set->missing * set->missing / set->runs;
    return set->runs > 1 ? fmax(0, squares) / (set->runs - 1) / set->runs : 0;
}

/* The two sets whose samples cover least and most. */
typedef struct extremes {
    const set_coverage *worse;
    const set_coverage *better;
} extremes;

static extremes find_extremes(const set_coverage *sets, size_t count)
{
    extremes found = {sets, sets};
    for (const set_coverage *set = sets; set < sets + count; set++) {
        if (set->runs > 0 && (found.worse->runs == 0 || covered(set) < covered(found.worse)))
            found.worse = set;
        if (set->runs > 0 && (found.better->runs == 0 || covered(set) > covered(found.better)))
            found.better = set;
    }
    return found;
}

/* Sets that miss the same amount are even, and so are those that miss the same share. */
static void find_gap(const diff *d, diff_event *of, const set_coverage *sets, extremes found)
{
    const set_coverage *worse = found.worse;
    const set_coverage *better = found.better;
    double by_amount = worse->missing / worse->runs - better->missing / better->runs;
    double by_share =
        (covered(better) - covered(worse)) * (worse->sampled + worse->missing) / worse->runs;
    double gap = fmin(by_amount, by_share);
    double error = sqrt(variance_of_mean(worse) + variance_of_mean(better));
    double noise = error * (diff_has_groups(d) ? GROUP_GAP_STANDARD_ERRORS : GAP_STANDARD_ERRORS);
    const set_coverage *base = diff_has_groups(d) ? better : &sets[RES_SIDE_BASE];
    if (by_amount <= noise || gap <= base->sampled / base->runs * SMALLEST_GAP_PERCENT / 100)
        return;
    of->unseen = worse == base ? -gap : gap;
    of->unseen_margin = GAP_STANDARD_ERRORS * error + gap * GAP_BIAS_PERCENT / 100;
}

/* Nothing says where the missing work was done, so all of it may belong to this row. */
static bool keeps_verdict(const res_change *change, double unseen, double unseen_margin)
{
    double at_worst = change->difference + unseen;
    double margin = change->difference_ci95 + unseen_margin;
    if (change->verdict == RES_VERDICT_SLOWER)
        return unseen > 0 || at_worst > margin;
    if (change->verdict == RES_VERDICT_FASTER)
        return unseen < 0 || -at_worst > margin;
    return change->verdict == RES_VERDICT_SAME &&
           fabs(at_worst) + margin <= fabs(change->mean[RES_SIDE_BASE]) * RES_SAME_PERCENT / 100;
}

static void withhold_verdicts(const diff *d, diff_event *of)
{
    for (res_change *row = of->rows.items; row < of->rows.items + of->rows.count; row++) {
        /* The group that misses most may be on either side of a row's step. */
        bool holds = keeps_verdict(row, of->unseen, of->unseen_margin) &&
                     (!diff_has_groups(d) || keeps_verdict(row, -of->unseen, of->unseen_margin));
        if (!(row->flags & RES_CHANGE_TESTED) || holds)
            continue;
        row->flags = (row->flags & ~RES_CHANGE_TESTED) | DIFF_ROW_WITHHELD;
        row->verdict = RES_VERDICT_INCONCLUSIVE;
        row->difference_ci95 = row->change_ci95 = row->detectable_percent = NAN;
        row->p = row->p_adjusted = NAN;
        row->runs_needed = 0;
        of->withheld_rows++;
    }
}

/* NULL if there is no memory for it. */
static const char *describe_gap(diff *d, const set_coverage *sets, extremes found)
{
    const char *side = found.worse == &sets[RES_SIDE_BASE] ? "the base" : "the new side";
    char losses[sizeof(units_text) + 32] = "";
    if (found.worse->lost_samples)
        snprintf(losses, sizeof losses, " (%s lost %s)", diff_has_groups(d) ? "which" : side,
                 units_count((double)found.worse->lost_samples).text);
    const char *const *groups = d->groups.entries.items;
    if (diff_has_groups(d))
        return res_arena_printf(
            &d->texts, "samples cover %.0f%% of the work at %s=%s and %.0f%% at %s%s",
            100 * covered(found.better), d->split_key, groups[found.better - sets],
            100 * covered(found.worse), groups[found.worse - sets], losses);
    return res_arena_printf(
        &d->texts, "samples cover %.0f%% of the base's work and %.0f%% of the new side's%s",
        100 * covered(&sets[RES_SIDE_BASE]), 100 * covered(&sets[RES_SIDE_NEW]), losses);
}

res_status coverage_check(diff *d, diff_event *of, res_error *err)
{
    const res_compare_design *design = res_comparison_design(of->comparison);
    if (of->measure || design->basis != RES_BASIS_TESTED ||
        (design->flags & (RES_DESIGN_COUNTERS | RES_DESIGN_NORMALIZED)))
        return RES_OK;
    RES_AUTO_FREE run_coverage *runs = NULL;
    RES_AUTO_FREE set_coverage *sets = NULL;
    size_t set_count = diff_has_groups(d) ? d->groups.entries.count : 2;
    RES_TRY(res_allocate(&runs, d->sides.count, err));
    RES_TRY(res_allocate(&sets, set_count, err));
    read_runs(d, of, runs);
    add_up_sets(d, of, runs, sets);
    extremes found = find_extremes(sets, set_count);
    find_gap(d, of, sets, found);
    if (of->unseen == 0)
        return RES_OK;
    of->why_withheld = describe_gap(d, sets, found);
    if (!of->why_withheld)
        return res_fail_memory(err);
    withhold_verdicts(d, of);
    return RES_OK;
}
