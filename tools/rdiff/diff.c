/* Compares event by event, and notes what a reader must know to trust the figures. */
#include "rdiff/diff.h"

#include "common/input.h"
#include "rdiff/coverage.h"
#include "support/event_choice.h"
#include "support/formatting.h"
#include "support/pool.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

void diff_deinit(diff *d)
{
    for (size_t i = 0; i < d->events.count; i++) {
        res_comparison_destroy(d->events.items[i].comparison);
        res_vec_deinit(&d->events.items[i].rows);
    }
    res_vec_deinit(&d->events);
    res_catalog_destroy(d->measure_catalog);
    res_result_close(d->measures);
    res_catalog_destroy(d->catalog);
    res_result_close(d->result);
    res_vec_deinit(&d->sides);
    res_pool_deinit(&d->groups);
    res_vec_deinit(&d->group_of_run);
    res_vec_deinit(&d->notes);
    res_arena_deinit(&d->texts);
}

res_status diff_note(diff *d, res_error *err, const char *format, ...)
{
    char text[sizeof err->message];
    RES_FORMAT_INTO(text, format);
    const char *copy = res_arena_copy(&d->texts, text, strlen(text));
    if (!copy)
        return res_fail_memory(err);
    return res_vec_push(&d->notes, copy, err);
}

const char *diff_why_untested(const res_comparison *comparison)
{
    static const char *const reasons[] = {
        [RES_BASIS_ONE_RUN] = "a side has only one run, which cannot tell a change from noise",
        [RES_BASIS_COLLAPSED] = "collapsed runs have no spread to tell a change from noise",
        [RES_BASIS_RATES] = "the sides were sampled at different rates, so only time compares",
        [RES_BASIS_TOO_SMALL] = "there are too few samples to test"};
    return reasons[res_comparison_design(comparison)->basis];
}

bool diff_is_significant(const res_change *change)
{
    return change->verdict == RES_VERDICT_SLOWER || change->verdict == RES_VERDICT_FASTER;
}

bool diff_is_undecided(const res_change *change)
{
    return (change->flags & RES_CHANGE_TESTED) && change->verdict == RES_VERDICT_INCONCLUSIVE;
}

const char *diff_verdict(const res_change *change)
{
    return change->flags & RES_CHANGE_TESTED   ? res_verdict_name(change->verdict)
           : change->flags & DIFF_ROW_WITHHELD ? "withheld"
                                               : "untested";
}

const char *diff_presence(const res_change *change)
{
    return change->flags & RES_CHANGE_APPEARED   ? "appeared"
           : change->flags & RES_CHANGE_VANISHED ? "vanished"
                                                 : "both";
}

const char *diff_caveat(const diff *d, size_t index)
{
    const res_compare_design *design = res_comparison_design(d->events.items[0].comparison);
    if (design->basis != RES_BASIS_TESTED)
        return NULL;
    if (diff_has_groups(d) && index == 0)
        return d->is_series
                   ? "A row shows its clearest step, and any other that is significant."
                   : "A row shows its most unusual group, and any other that is significant.";
    if (diff_has_groups(d))
        return index == 1 && d->is_series ? "If the groups ran one after the other, a change in "
                                            "the machine can pass for a step."
                                          : NULL;
    if ((design->flags & RES_DESIGN_PAIRED) && index-- == 0)
        return "The test is paired: each run is set against its partner from rcollect --versus.";
    if ((design->runs[0] < 5 || design->runs[1] < 5) && index-- == 0)
        return "With fewer than 5 runs a side, only large changes can be found.";
    if ((design->flags & RES_DESIGN_SEQUENTIAL) && index == 0)
        return "One side ran after the other, so drift can pass for change: see rcollect --versus.";
    return NULL;
}

/* ---- Events ---- */

static res_status compare_event(diff *d, uint32_t index, run_measure measure, res_error *err)
{
    res_compare_opts opts = {RES_SIZE(res_compare_opts), .flags = d->flags,
                             .by = measure ? RES_BY_EVENT : d->by.by,
                             .label = measure ? NULL : d->by.label};
    const res_catalog *catalog = measure ? d->measure_catalog : d->catalog;
    diff_event compared = {catalog, index, measure, res_catalog_event(catalog, index)};
    RES_TRY(res_vec_reserve(&d->events, 1, err));
    if (diff_has_groups(d)) {
        opts.flags |= d->is_series ? RES_COMPARE_SERIES : 0;
        RES_TRY(res_comparison_create_for_groups(catalog, index, d->group_of_run.items,
                                                 (uint32_t)d->groups.entries.count, &opts,
                                                 &compared.comparison, err));
    } else {
        RES_TRY(res_comparison_create(catalog, index, d->sides.items, &opts, &compared.comparison,
                                      err));
    }
    d->events.items[d->events.count++] = compared;
    return RES_OK;
}

static res_status compare_if_shared(diff *d, uint32_t index, run_measure measure, res_error *err)
{
    res_status status = compare_event(d, index, measure, err);
    return status == RES_E_MISMATCH ? diff_note(d, err, "%s, so it is not compared", err->message)
                                    : status;
}

/* A number of samples depends on the rate, so the time beside it comes first. */
static int priority_of(const diff_event *compared)
{
    const res_change *program = res_comparison_row(compared->comparison, 0);
    bool has_figures =
        program->sum[0] || program->sum[1] || res_comparison_row_count(compared->comparison) > 1;
    return 2 * has_figures + (compared->event->kind != RES_KIND_SAMPLES);
}

static void choose_first_event(diff *d)
{
    diff_event *events = d->events.items;
    size_t best = 0;
    for (size_t i = 1; i < d->events.count; i++)
        best = priority_of(&events[i]) > priority_of(&events[best]) ? i : best;
    /* A recording marks its weight, or the cycles of all kinds of core, to be shown first. */
    uint32_t shown = res_catalog_find_event(d->catalog, NULL);
    for (size_t i = 0; i < d->events.count; i++) {
        if (events[i].index == shown && (events[best].event->flags & RES_EVENT_PERF) &&
            priority_of(&events[i]) == priority_of(&events[best]))
            best = i;
    }
    uint32_t sum = res_catalog_hybrid_sum(d->catalog, events[best].index);
    for (size_t i = 0; sum != RES_NOT_FOUND && i < d->events.count; i++)
        best = events[i].index == sum ? i : best;
    diff_event first = events[best];
    memmove(events + 1, events, best * sizeof *events);
    events[0] = first;
}

static const char *first_event_of(const diff *d, res_side side)
{
    for (uint32_t i = 0; i < d->sides.count; i++) {
        const res_event *event = res_run_event(res_result_run(d->result, i), 0);
        if (d->sides.items[i] == side && event)
            return event->name;
    }
    return "no events";
}

static res_status compare_every_event(diff *d, res_error *err)
{
    for (uint32_t i = 0; i < res_catalog_event_count(d->catalog); i++)
        RES_TRY(compare_if_shared(d, i, MEASURE_NONE, err));
    if (!d->events.count && diff_has_groups(d))
        return res_fail(err, RES_E_MISMATCH, "%s: no two groups have an event in common",
                        d->names[RES_SIDE_BASE]);
    if (!d->events.count)
        return res_fail(err, RES_E_MISMATCH, "%s (%s) and %s (%s) have no event in common",
                        d->names[0], first_event_of(d, RES_SIDE_BASE), d->names[1],
                        first_event_of(d, RES_SIDE_NEW));
    choose_first_event(d);
    return RES_OK;
}

/* ---- Exact measures ---- */

static const char NO_ELAPSED[] = "elapsed time means nothing in runs of rcollect --together";

static bool took_turns(const diff *d)
{
    for (uint32_t i = 0; i < d->sides.count; i++) {
        if (d->sides.items[i] != RES_SIDE_NEITHER &&
            res_run_value(res_result_run(d->result, i), RES_PROPERTY_TOGETHER))
            return true;
    }
    return false;
}

/* An event of the input keeps its name. */
static uint32_t find_measure(const diff *d, run_measure measure)
{
    const res_event *event;
    for (uint32_t i = 0; (event = res_catalog_event(d->catalog, i)); i++) {
        if (res_text_equals(event->name, measure_name(measure)))
            return RES_NOT_FOUND;
    }
    return res_catalog_find_event(d->measure_catalog, measure_name(measure));
}

static res_status compare_measure(diff *d, run_measure measure, res_error *err)
{
    uint32_t index = find_measure(d, measure);
    if (measure == MEASURE_ELAPSED && took_turns(d))
        return diff_note(d, err, "%s, so it is not compared", NO_ELAPSED);
    return index == RES_NOT_FOUND ? RES_OK : compare_if_shared(d, index, measure, err);
}

static res_status compare_named(diff *d, const char *name, res_error *err)
{
    run_measure measure = MEASURE_END - 1;
    while (measure && strcasecmp(name, measure_name(measure)) != 0)
        measure--;
    if (measure == MEASURE_ELAPSED && took_turns(d))
        return res_fail(err, RES_E_UNSUPPORTED, "%s: %s", res_result_name(d->result), NO_ELAPSED);
    uint32_t index = measure ? find_measure(d, measure) : RES_NOT_FOUND;
    if (index != RES_NOT_FOUND)
        return compare_event(d, index, measure, err);
    res_status status = res_choose_event(d->catalog, name, &index, err);
    if (status != RES_OK && measure)
        return res_fail(err, status,
                        "%s: no run has '%s', which takes an unfiltered recording of a "
                        "whole command by rcollect",
                        res_result_name(d->result), name);
    RES_TRY(status);
    return compare_event(d, index, MEASURE_NONE, err);
}

static res_status compare_events(diff *d, const char *name, res_error *err)
{
    res_catalog_opts opts = {RES_SIZE(res_catalog_opts), .flags = RES_CATALOG_KEEP_PARTIAL};
    RES_TRY(measures_gather(d->result, &d->measures, err));
    RES_TRY(res_catalog_create(d->measures, &opts, &d->measure_catalog, err));
    RES_TRY(name ? compare_named(d, name, err) : compare_every_event(d, err));
    for (run_measure measure = MEASURE_ELAPSED; measure < MEASURE_END; measure++) {
        bool is_needed = measure == MEASURE_MAX_RSS && (d->gate & GATE_MEMORY);
        if (d->events.items[0].measure != measure && (!name || is_needed))
            RES_TRY(compare_measure(d, measure, err));
    }
    return RES_OK;
}

/* ---- Verdicts ---- */

/* The times decide a gate, so they weigh more than other events after the first. */
static double weight_of(const diff_event *compared)
{
    bool is_time = compared->measure == MEASURE_ELAPSED || compared->measure == MEASURE_CPU_TIME;
    return diff_why_untested(compared->comparison) ? 0 : is_time ? 4 : 1;
}

/* The first event is the one that people read, so it gets most of the chance of a false alarm. */
static res_status share_error_rate(diff *d, res_error *err)
{
    const double first_share = 0.8;
    double others = 0;
    for (size_t i = 1; i < d->events.count; i++)
        others += weight_of(&d->events.items[i]);
    double rest = weight_of(&d->events.items[0]) > 0 ? 1 - first_share : 1;
    for (size_t i = 0; others > 0 && i < d->events.count; i++) {
        const diff_event *compared = &d->events.items[i];
        double share = i ? rest * weight_of(compared) / others : first_share;
        if (share > 0)
            RES_TRY(res_comparison_set_error_share(compared->comparison, share, err));
    }
    return RES_OK;
}

static res_status settle_rows(diff *d, diff_event *compared, res_error *err)
{
    const res_change *change;
    for (size_t i = 0; (change = res_comparison_row(compared->comparison, i)); i++)
        RES_TRY(res_vec_push(&compared->rows, *change, err));
    RES_TRY(coverage_check(d, compared, err));
    size_t count = compared->withheld_rows;
    return count
               ? diff_note(d, err,
                           "warning: no verdict for %zu row%s of '%s': %s, which could explain "
                           "or hide a change",
                           count, res_plural(count), compared->event->name, compared->why_withheld)
               : RES_OK;
}

/* ---- Notes ---- */

static res_status note_runs_of(diff *d, res_side side, res_error *err)
{
    const res_comparison *comparison = d->events.items[0].comparison;
    const res_compare_design *design = res_comparison_design(comparison);
    const char *name = d->names[side];
    uint64_t partial = design->partial_runs[side];
    uint64_t stray = design->stray_runs[side];
    uint64_t unpaired = design->unpaired_runs[side];
    uint64_t used = 0;
    uint64_t failed = 0;
    uint64_t all = 0;
    bool uses_partial = false;
    for (uint32_t i = 0; i < d->sides.count; i++) {
        const res_run_outcome *outcome = res_run_get_outcome(res_result_run(d->result, i));
        all += d->sides.items[i] == side;
        if (d->sides.items[i] != side || res_comparison_side(comparison, i) == RES_SIDE_NEITHER)
            continue;
        used++;
        failed += (outcome->flags & RES_RUN_EXITED) && outcome->exit_status != 0;
        uses_partial |= (outcome->flags & RES_RUN_PARTIAL) != 0;
    }
    uint64_t lacking = all - used - partial - stray - unpaired;
    if (partial)
        RES_TRY(diff_note(d, err, "%s: left out %" PRIu64 " damaged or unfinished run%s", name,
                          partial, res_plural(partial)));
    if (stray)
        RES_TRY(diff_note(d, err,
                          "%s: left out %" PRIu64 " run%s from hosts that the other side lacks",
                          name, stray, res_plural(stray)));
    if (unpaired)
        RES_TRY(diff_note(d, err, "%s: left out %" PRIu64 " run%s with no partner to pair with",
                          name, unpaired, res_plural(unpaired)));
    if (lacking)
        RES_TRY(diff_note(d, err, "%s: left out %" PRIu64 " run%s without '%s'", name, lacking,
                          res_plural(lacking), d->events.items[0].event->name));
    if (uses_partial)
        RES_TRY(diff_note(d, err,
                          "warning: %s has only damaged or unfinished runs, so its figures may be "
                          "too low",
                          name));
    if (failed)
        RES_TRY(diff_note(d, err, "warning: %s: the command failed in %" PRIu64 " run%s", name,
                          failed, res_plural(failed)));
    return RES_OK;
}

static res_status note_shared_runs(diff *d, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool ids = {0};
    for (uint32_t i = 0, id; i < d->sides.count; i++) {
        const res_run_info *info = res_run_get_info(res_result_run(d->result, i));
        RES_TRY(res_pool_intern(&ids, &info->id, sizeof info->id, &id, err));
    }
    size_t shared = d->sides.count - ids.entries.count;
    return shared ? diff_note(d, err,
                              "warning: the sides have %zu run%s in common, which hides changes",
                              shared, res_plural(shared))
                  : RES_OK;
}

static res_status note_design(diff *d, res_error *err)
{
    const res_compare_design *design = res_comparison_design(d->events.items[0].comparison);
    if (diff_has_groups(d) && design->groups < d->groups.entries.count)
        RES_TRY(diff_note(d, err, "only %" PRIu64 " of the %zu groups have runs to compare",
                          design->groups, d->groups.entries.count));
    if (design->pairs && !(design->flags & RES_DESIGN_PAIRED))
        RES_TRY(diff_note(d, err, "too few runs have a partner, so the test is not paired"));
    if (design->flags & RES_DESIGN_HOSTS_APART)
        RES_TRY(diff_note(d, err,
                          "warning: the sides share no host, or too few runs on one, so a change "
                          "may come from the machines"));
    if (design->flags & RES_DESIGN_OTHER_CPU)
        RES_TRY(diff_note(d, err, "warning: the sides differ in CPU model"));
    if (design->flags & RES_DESIGN_WEIGHTED)
        RES_TRY(diff_note(d, err,
                          "the sides spread differently over their hosts, so the means are "
                          "weighted to give each host the same part in both"));
    for (size_t i = 0; i < d->events.count; i++) {
        const diff_event *compared = &d->events.items[i];
        if (res_comparison_design(compared->comparison)->flags & RES_DESIGN_OTHER_PRIVILEGE)
            return diff_note(d, err,
                             "warning: the sides differ in the privilege of '%s': only one left "
                             "kernel or user mode out",
                             compared->event->name);
    }
    return RES_OK;
}

static res_status note_missing_measures(diff *d, res_error *err)
{
    const uint64_t *all = res_comparison_design(d->events.items[0].comparison)->runs;
    for (size_t i = 1; i < d->events.count; i++) {
        const diff_event *compared = &d->events.items[i];
        const uint64_t *runs = res_comparison_design(compared->comparison)->runs;
        if (!compared->measure)
            continue;
        if (diff_has_groups(d) && runs[0] + runs[1] < all[0] + all[1])
            RES_TRY(diff_note(d, err, "'%s' rests on only %" PRIu64 " runs", compared->event->name,
                              runs[0] + runs[1]));
        else if (!diff_has_groups(d) && (runs[0] < all[0] || runs[1] < all[1]))
            RES_TRY(diff_note(d, err,
                              "'%s' rests on only %" PRIu64 " base and %" PRIu64 " new runs",
                              compared->event->name, runs[0], runs[1]));
    }
    return RES_OK;
}

static res_status note_untested_events(diff *d, res_error *err)
{
    const char *told = NULL;
    for (size_t i = 0; i < d->events.count; i++) {
        const char *reason = diff_why_untested(d->events.items[i].comparison);
        if (reason && reason != told)
            RES_TRY(diff_note(d, err, "differences only for '%s': %s",
                              d->events.items[i].event->name, reason));
        told = reason ? reason : told;
    }
    return RES_OK;
}

res_status diff_compare(diff *d, const char *event_name, res_error *err)
{
    RES_TRY(compare_events(d, event_name, err));
    RES_TRY(share_error_rate(d, err));
    for (size_t i = 0; i < d->events.count; i++)
        RES_TRY(settle_rows(d, &d->events.items[i], err));
    RES_TRY(note_runs_of(d, RES_SIDE_BASE, err));
    RES_TRY(note_runs_of(d, RES_SIDE_NEW, err));
    RES_TRY(note_shared_runs(d, err));
    RES_TRY(note_design(d, err));
    RES_TRY(note_missing_measures(d, err));
    return note_untested_events(d, err);
}
