#include "rdiff/gate.h"

#include "common/grouping.h"
#include "rdiff/groups.h"
#include "support/text.h"

#include <math.h>

enum { MOST_FAILURES_NAMED = 10 };

/* The program falls short of a row by one 95% interval once in forty times by chance, which would
 * excuse too many regressions. */
static const double SURE_INTERVALS = 2;

/* Shares are asked for where the machines differ in speed, so times are then not judged. */
static bool is_gated(const diff *d, const diff_event *of)
{
    if (of == d->events.items)
        return true;
    if (of->measure == MEASURE_MAX_RSS)
        return d->gate & GATE_MEMORY;
    return of->measure && !(d->flags & RES_COMPARE_NORMALIZE);
}

/* ---- Work that moved ---- */

/* What the rows of an event gained and lost, each as a positive amount. */
typedef struct row_balance {
    double program; /* what it gained, with the work that samples missed; may be negative */
    double program_margin;
    double appeared;
    double vanished;
    double faster;
    double slower;
} row_balance;

/* Of the rows that changed at `group`, which with two sides is RES_NOT_FOUND for all. */
static row_balance balance_rows(const diff_event *of, uint32_t group)
{
    /* These still have the tests that were withheld. */
    const res_change *row = res_comparison_row(of->comparison, 0);
    row_balance balance = {row->difference + of->unseen, row->difference_ci95 + of->unseen_margin};
    for (size_t i = 1; (row = res_comparison_row(of->comparison, i)); i++) {
        if (row->group != group || row->row == of->rows.items->row)
            continue;
        if (row->flags & RES_CHANGE_APPEARED)
            balance.appeared += row->difference;
        else if (row->flags & RES_CHANGE_VANISHED)
            balance.vanished -= row->difference;
        else if (row->verdict == RES_VERDICT_FASTER)
            balance.faster -= row->difference;
        else if (row->verdict == RES_VERDICT_SLOWER)
            balance.slower += row->difference;
    }
    return balance;
}

/* What a row's growth is to the program. */
typedef enum row_growth { GROWTH_ADDED, GROWTH_MOVED, GROWTH_UNCLEAR } row_growth;

/* A row may have taken work over if it is new, if others lost much of what it gained, or if the
 * program surely gained less. Then only what the program gained counts, and it is set against all
 * the work that the row now stands for. */
static row_growth explain_growth(const row_balance *balance, const res_change *row, double percent)
{
    bool is_new = row->flags & RES_CHANGE_APPEARED;
    double net_new = balance->appeared - balance->vanished;
    /* Rows that vanished are first taken to live on in those that appeared. */
    double lost = balance->faster + (is_new ? balance->vanished : fmax(0, -net_new));
    bool has_gained_less =
        balance->program + SURE_INTERVALS * balance->program_margin < row->difference;
    if (!is_new && lost < row->difference / 2 && !has_gained_less)
        return GROWTH_ADDED;
    double gained = is_new ? fmin(balance->program, net_new) : balance->program;
    double before = fabs(row->mean[RES_SIDE_BASE]) + fmax(lost, row->difference - gained);
    double allowed = before * percent / 100;
    if (balance->program > balance->program_margin && gained > allowed)
        return GROWTH_ADDED;
    double at_worst = balance->program + balance->program_margin;
    if (is_new)
        at_worst = fmin(at_worst, net_new + row->difference_ci95);
    return at_worst > allowed ? GROWTH_UNCLEAR : GROWTH_MOVED;
}

/* The program may have no step where the row has one, so the rows that step there stand for it. */
static row_growth explain_growth_at_group(const diff_event *of, const res_change *row,
                                          double percent)
{
    row_balance balance = balance_rows(of, row->group);
    balance.program = balance.appeared + balance.slower - balance.vanished - balance.faster;
    balance.program_margin = row->difference_ci95;
    return explain_growth(&balance, row, percent);
}

/* ---- Rows ---- */

static bool has_independent_rows(const diff_event *of)
{
    return of->rows.items[of->rows.count - 1].row != of->rows.items[0].row &&
           (res_comparison_design(of->comparison)->flags & RES_DESIGN_INDEPENDENT_ROWS);
}

static bool is_regression(const diff *d, const diff_event *of, const res_change *row)
{
    if (!has_independent_rows(of))
        return res_change_is_regression(row, d->fail_above);
    /* The sum of unrelated rows means nothing, a new one has no past, and a small one counts. */
    res_change alone = *row;
    alone.share_percent[RES_SIDE_NEW] = 100;
    return row->row != of->rows.items[0].row && !(row->flags & RES_CHANGE_APPEARED) &&
           res_change_is_regression(&alone, d->fail_above);
}

static bool could_hide_regression(const diff *d, const diff_event *of, const res_change *row)
{
    res_change at_worst = *row;
    at_worst.verdict = RES_VERDICT_SLOWER;
    at_worst.change_percent += row->change_ci95;
    return diff_is_undecided(row) && is_regression(d, of, &at_worst);
}

static bool is_row_by_row(const diff *d, const diff_event *of)
{
    /* No work moves between rows that are sets of whole runs. */
    return (d->gate & GATE_ROWS) || has_independent_rows(of) ||
           (res_comparison_design(of->comparison)->flags & RES_DESIGN_NORMALIZED) ||
           grouping_is_runs(&d->by, d->result);
}

static void judge_rows(diff *d, diff_event *of)
{
    row_balance balance = balance_rows(of, RES_NOT_FOUND);
    bool allows_moves = !is_row_by_row(d, of);
    for (res_change *row = of->rows.items; row < of->rows.items + of->rows.count; row++) {
        d->doubtful_rows += could_hide_regression(d, of, row);
        if (!is_regression(d, of, row))
            continue;
        row_growth growth = GROWTH_ADDED;
        if (allows_moves && row->row != of->rows.items->row)
            growth = diff_has_groups(d) ? explain_growth_at_group(of, row, d->fail_above)
                                        : explain_growth(&balance, row, d->fail_above);
        row->flags |= growth == GROWTH_ADDED ? DIFF_ROW_FAILS : 0;
        d->failed_rows += growth == GROWTH_ADDED;
        d->moved_rows += growth != GROWTH_ADDED;
        d->doubtful_rows += growth == GROWTH_UNCLEAR;
    }
}

/* ---- A gate that could not have failed must not pass ---- */

static const diff_event *find_measure(const diff *d, run_measure measure)
{
    for (size_t i = 0; i < d->events.count; i++) {
        if (d->events.items[i].measure == measure)
            return &d->events.items[i];
    }
    return NULL;
}

static res_status refuse(const diff *d, const char *event, const char *reason, res_error *err)
{
    return res_fail(err, RES_E_UNSUPPORTED, "--fail-above cannot judge '%s' in %s: %s", event,
                    res_result_name(d->result), reason);
}

static res_status check_memory(const diff *d, res_error *err)
{
    const diff_event *memory = find_measure(d, MEASURE_MAX_RSS);
    const char *reason = memory ? diff_why_untested(memory->comparison)
                                : "both sides need it, and only a whole command that rcollect "
                                  "1.1 or later recorded has it";
    return (d->gate & GATE_MEMORY) && reason ? refuse(d, measure_name(MEASURE_MAX_RSS), reason, err)
                                             : RES_OK;
}

/* The exact CPU time answers for samples of the same thing, unless their rows were asked for. */
static bool has_stand_in(const diff *d, const diff_event *of)
{
    const diff_event *exact = find_measure(d, MEASURE_CPU_TIME);
    return exact && is_gated(d, exact) && !diff_why_untested(exact->comparison) &&
           !is_row_by_row(d, of) &&
           (of->event->kind == RES_KIND_CPU_TIME || of->event->kind == RES_KIND_CYCLES);
}

/* Whether the work that samples missed could be a regression, or be all that looks like one. */
static bool coverage_could_decide(const diff *d, const diff_event *of)
{
    const res_change *program = of->rows.items;
    double allowed = fabs(program->mean[RES_SIDE_BASE]) * d->fail_above / 100;
    return of->why_withheld &&
           (is_row_by_row(d, of) || fmax(0, program->difference) + fabs(of->unseen) > allowed);
}

/* A command that gives up early looks fast. */
static bool fails_only_when_new(const diff *d)
{
    bool has_failed[2] = {false, false};
    for (uint32_t i = 0; i < d->sides.count; i++) {
        const res_run_outcome *outcome = res_run_get_outcome(res_result_run(d->result, i));
        res_side side = res_comparison_side(d->events.items[0].comparison, i);
        if (side != RES_SIDE_NEITHER)
            has_failed[side] |= (outcome->flags & RES_RUN_EXITED) && outcome->exit_status != 0;
    }
    return has_failed[RES_SIDE_NEW] && !has_failed[RES_SIDE_BASE];
}

/* Their total fails no gate, so it is not enough that it was tested. */
static bool has_no_independent_row_tested(const diff_event *of)
{
    for (size_t i = 1; i < of->rows.count; i++) {
        if (of->rows.items[i].flags & RES_CHANGE_TESTED)
            return false;
    }
    return has_independent_rows(of);
}

static res_status check_pass(const diff *d, res_error *err)
{
    const diff_event *first = d->events.items;
    const char *reason = diff_why_untested(first->comparison);
    if (!reason && has_no_independent_row_tested(first))
        reason = "no row of one name has two runs or more on each side";
    if (!reason && coverage_could_decide(d, first))
        reason = first->why_withheld;
    if (reason && !has_stand_in(d, first))
        return refuse(d, first->event->name, reason, err);
    if (fails_only_when_new(d))
        return refuse(d, first->event->name, "the command failed, and only on the new side", err);
    return RES_OK;
}

res_status gate_judge(diff *d, res_error *err)
{
    if (isnan(d->fail_above))
        return RES_OK;
    RES_TRY(check_memory(d, err));
    for (size_t i = 0; i < d->events.count; i++) {
        if (is_gated(d, &d->events.items[i]))
            judge_rows(d, &d->events.items[i]);
    }
    if (!d->failed_rows)
        RES_TRY(check_pass(d, err));
    if (!d->moved_rows)
        return RES_OK;
    return diff_note(d, err,
                     "the gate allows %zu slower row%s whose work may only have moved from other "
                     "rows; --gate rows does not",
                     d->moved_rows, res_plural(d->moved_rows));
}

static void name_failure(const diff *d, const diff_event *of, const res_change *change)
{
    const res_row *row = change->row;
    char where[200] = "";
    char growth[64] = "from nothing";
    if (d->by.by == RES_BY_LINE && row->number != RES_NO_ID)
        snprintf(where, sizeof where, " at %s:%lld", res_base_name(row->file),
                 (long long)row->number);
    if (isfinite(change->change_percent))
        snprintf(growth, sizeof growth, "by %.1f%%", change->change_percent);
    char group[200] = "";
    if (d->groups.entries.count)
        snprintf(group, sizeof group, " at %s=%s", d->split_key, groups_name_of(d, of, change));
    cli_remark("regression: the %s of %s%s grew %s%s", of->event->name,
               grouping_row_name(&d->by, row), where, growth, group);
}

void gate_name_failures(const diff *d)
{
    size_t unnamed = 0;
    for (const diff_event *of = d->events.items; of < d->events.items + d->events.count; of++) {
        for (size_t i = 0, named = 0; i < of->rows.count; i++) {
            if (!(of->rows.items[i].flags & DIFF_ROW_FAILS))
                continue;
            if (named++ < MOST_FAILURES_NAMED)
                name_failure(d, of, &of->rows.items[i]);
            else
                unnamed++;
        }
    }
    if (unnamed)
        cli_remark("regression: and %zu more", unnamed);
}
