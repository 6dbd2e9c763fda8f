#include "statistics/steps.h"

#include "statistics/significance.h"
#include "statistics/student.h"

#include <math.h>

/* The median of the square of a standard normal variable. */
static const double MEDIAN_SQUARE = 0.454936423119573;
/* A median of few groups is often too low, so it only serves as a limit, with this much room. */
static const double MEDIAN_ROOM = 3;
/* With fewer groups, two true steps would already move a median. */
enum { FEWEST_GROUPS_FOR_SCATTER = 5 };

static double mean_of(res_level level)
{
    return level.scaled / level.runs;
}

res_level res_level_plus(res_level a, res_level b)
{
    return (res_level){a.runs + b.runs, a.scaled + b.scaled, a.sum + b.sum, a.cells + b.cells};
}

static res_level minus(res_level a, res_level b)
{
    return (res_level){a.runs - b.runs, a.scaled - b.scaled, a.sum - b.sum, a.cells - b.cells};
}

static res_level add_up(const res_levels *l, size_t first, size_t end)
{
    res_level all = {0};
    for (size_t i = first; i < end; i++)
        all = res_level_plus(all, l->groups[i]);
    return all;
}

/* The variance of the difference of two means, where one run has a variance of 1. */
static double variance_factor(const res_level sides[2])
{
    return 1 / sides[0].runs + 1 / sides[1].runs;
}

/* The squares that the difference between two levels explains. */
static double gain_of(const res_level sides[2])
{
    return pow(mean_of(sides[1]) - mean_of(sides[0]), 2) / variance_factor(sides);
}

static double total_squares(const res_levels *l)
{
    double mean = mean_of(add_up(l, 0, l->count));
    double squares = l->squares;
    for (size_t i = 0; i < l->count; i++)
        squares += l->groups[i].runs * pow(mean_of(l->groups[i]) - mean, 2);
    return squares;
}

double res_levels_spread_percent(const res_levels *levels)
{
    res_level all = add_up(levels, 0, levels->count);
    double part = levels->is_series ? 0.5 : 1 / (double)levels->count;
    return res_percent_of(sqrt(total_squares(levels) / (all.runs * part * (1 - part))),
                          mean_of(all));
}

/* ---- Noise ---- */

typedef struct run_noise {
    double variance;
    double degrees;
} run_noise;

static int by_number(const void *a, const void *b)
{
    return RES_COMPARE(*(const double *)a, *(const double *)b);
}

static double lower_median(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, by_number);
    return numbers[(count - 1) / 2];
}

/* The variance of a run that would explain how far typical groups lie apart. */
static double median_scatter(const res_levels *l)
{
    if (l->is_series) {
        for (size_t i = 0; i + 1 < l->count; i++)
            l->scratch[i] = gain_of(&l->groups[i]);
        return lower_median(l->scratch, l->count - 1) / MEDIAN_SQUARE;
    }
    for (size_t i = 0; i < l->count; i++)
        l->scratch[i] = mean_of(l->groups[i]);
    double median = lower_median(l->scratch, l->count);
    for (size_t i = 0; i < l->count; i++)
        l->scratch[i] = l->groups[i].runs * pow(mean_of(l->groups[i]) - median, 2);
    /* The least is the median group's own, which is 0. */
    qsort(l->scratch, l->count, sizeof *l->scratch, by_number);
    return lower_median(l->scratch + 1, l->count - 1) / MEDIAN_SQUARE;
}

/* The same from the squares that the clearest step leaves, unless further steps inflate those. */
static double scatter_of_groups(const res_levels *l, double unexplained)
{
    return fmin((unexplained - l->squares) / (double)(l->count - 2),
                MEDIAN_ROOM * median_scatter(l));
}

/* Noise within groups, which no step can inflate; 0 degrees if most groups are single runs. Hosts
 * and days differ by more than their own runs do, so a larger scatter of the groups replaces it.
 * The larger that is, the nearer the degrees of freedom come to its own. */
static run_noise noise_within_groups(const res_levels *l, double unexplained)
{
    double groups = (double)l->count;
    double degrees = add_up(l, 0, l->count).runs - groups;
    if (degrees < groups - 1)
        return (run_noise){0};
    double within = l->squares / degrees;
    double scatter = l->count < FEWEST_GROUPS_FOR_SCATTER ? 0 : scatter_of_groups(l, unexplained);
    if (scatter <= within)
        return (run_noise){within, degrees};
    double part = pow(within / scatter, 2);
    return (run_noise){scatter, 1 / (part / degrees + (1 - part) / (groups - 2))};
}

/* Noise grows with the level. Groups where the row is low or absent would otherwise make those
 * where it is high look steadier than they are, and more in number. */
static run_noise noise_at_level(const res_levels *l, const res_level sides[2], run_noise noise)
{
    double runs = 0;
    double squares = 0;
    double fourths = 0;
    for (const res_level *group = l->groups; group < l->groups + l->count; group++) {
        runs += group->runs;
        squares += group->runs * pow(mean_of(*group), 2);
        fourths += group->runs * pow(mean_of(*group), 4);
    }
    double ratio = pow(mean_of(res_level_plus(sides[0], sides[1])), 2) * runs / squares;
    if (ratio > 1 && noise.degrees > 0)
        return (run_noise){noise.variance * ratio,
                           fmax(1, noise.degrees * squares * squares / (fourths * runs))};
    return noise;
}

/* ---- The search ---- */

typedef struct step_search {
    const res_levels *levels;
    res_step *steps;
    size_t count;
    run_noise within;
    run_noise noise;    /* beside the steps so far */
    double unexplained; /* the squares that they leave */
} step_search;

static bool is_found(const step_search *s, size_t group)
{
    for (size_t i = 0; i < s->count; i++) {
        if (s->steps[i].group == group)
            return true;
    }
    return false;
}

static res_level rest_of(const step_search *s)
{
    res_level rest = add_up(s->levels, 0, s->levels->count);
    for (size_t i = 0; i < s->count; i++)
        rest = minus(rest, s->levels->groups[s->steps[i].group]);
    return rest;
}

/* In a series, the step after `group`, or the end. */
static size_t next_step(const step_search *s, size_t group)
{
    size_t end = s->levels->count;
    for (size_t i = 0; i < s->count; i++)
        end = s->steps[i].group > group && s->steps[i].group < end ? s->steps[i].group : end;
    return end;
}

typedef void contrast_visitor(const res_step *contrast, void *context);

/* Those that the steps so far leave open. */
static void visit_contrasts(const step_search *s, contrast_visitor *visit, void *context)
{
    const res_levels *l = s->levels;
    if (!l->is_series) {
        res_level rest = rest_of(s);
        for (size_t i = 0; i < l->count; i++) {
            if (!is_found(s, i))
                visit(&(res_step){i, 0, l->count, {minus(rest, l->groups[i]), l->groups[i]}},
                      context);
        }
        return;
    }
    for (size_t first = 0, end; first < l->count; first = end) {
        end = next_step(s, first);
        res_level all = add_up(l, first, end);
        res_level before = {0};
        for (size_t i = first + 1; i < end; i++) {
            before = res_level_plus(before, l->groups[i - 1]);
            visit(&(res_step){i, first, end, {before, minus(all, before)}}, context);
        }
    }
}

static void keep_clearest(const res_step *contrast, void *context)
{
    res_step *best = context;
    if (!best->end || gain_of(contrast->sides) > gain_of(best->sides))
        *best = *contrast;
}

static double standard_error(const res_step *step, const res_levels *l, run_noise noise)
{
    return sqrt(noise.variance * variance_factor(step->sides) +
                res_rounding_variance(l->rounding, noise.variance));
}

typedef struct level_check {
    const step_search *search;
    double interval_t;
    bool is_level;
} level_check;

static void check_level(const res_step *contrast, void *context)
{
    level_check *check = context;
    double base = mean_of(contrast->sides[RES_SIDE_BASE]);
    double error = standard_error(contrast, check->search->levels, check->search->noise);
    double at_worst =
        fabs(mean_of(contrast->sides[RES_SIDE_NEW]) - base) + check->interval_t * error;
    check->is_level &= res_percent_of(at_worst, base) <= RES_SAME_PERCENT;
}

/* Takes the clearest open contrast if it is significant, or the first. Returns whether it was. */
static bool take_step(step_search *s, double share)
{
    const res_levels *l = s->levels;
    res_step best = {0};
    visit_contrasts(s, keep_clearest, &best);
    double unexplained = fmax(0, s->unexplained - gain_of(best.sides));
    if (!s->count && share > 0)
        s->within = noise_within_groups(l, unexplained);
    double degrees = add_up(l, 0, l->count).runs - 2 - (double)s->count;
    run_noise noise =
        s->within.degrees > 0 ? s->within : (run_noise){unexplained / degrees, degrees};
    run_noise here = noise_at_level(l, best.sides, noise);
    double error = here.degrees > 0 && share > 0 ? standard_error(&best, l, here) : 0;
    double difference = mean_of(best.sides[1]) - mean_of(best.sides[0]);
    bool is_significant =
        error > 0 && res_student_tails(difference / error, here.degrees) <= RES_ERROR_RATE * share;
    if (is_significant || !s->count) {
        s->steps[s->count++] = best;
        s->noise = noise;
        s->unexplained = unexplained;
    }
    return is_significant;
}

/* A later step changes what an earlier one stands against. */
static void settle(const step_search *s, res_step *step)
{
    if (!s->levels->is_series) {
        step->sides[RES_SIDE_BASE] = rest_of(s);
        return;
    }
    step->end = next_step(s, step->group);
    while (next_step(s, step->first) < step->group)
        step->first = next_step(s, step->first);
    step->sides[RES_SIDE_BASE] = add_up(s->levels, step->first, step->group);
    step->sides[RES_SIDE_NEW] = add_up(s->levels, step->group, step->end);
}

size_t res_steps_find(const res_levels *levels, double share, res_step steps[RES_MOST_STEPS])
{
    step_search s = {levels, steps, .unexplained = total_squares(levels)};
    size_t contrasts = levels->count - levels->is_series;
    /* Groups are only odd while they are the fewer. */
    size_t most = levels->is_series ? contrasts : (contrasts - 1) / 2;
    share /= (double)contrasts;
    while (take_step(&s, share) && s.count < most && s.count < RES_MOST_STEPS)
        continue;
    if (share == 0)
        return s.count;
    step_search anew = {levels, .noise = s.noise};
    level_check check = {&anew, res_student_quantile(RES_ERROR_RATE, s.noise.degrees), true};
    visit_contrasts(&anew, check_level, &check);
    for (res_step *step = steps; step < steps + s.count; step++) {
        settle(&s, step);
        run_noise here = noise_at_level(levels, step->sides, s.noise);
        step->test = (res_step_test){share, standard_error(step, levels, here), here.degrees,
                                     check.is_level};
    }
    return s.count;
}

void res_step_judge(const res_step_test *test, double error_share, res_change *change)
{
    if (test->share == 0)
        return;
    double share = test->share * error_share;
    res_change_test(change, test->error, test->degrees,
                    res_student_quantile(RES_ERROR_RATE, test->degrees));
    res_change_set_reach(change, test->error, test->degrees, RES_ERROR_RATE * share);
    change->p_adjusted = fmin(1, change->p / share);
    change->verdict = res_change_judge(change);
    if (change->verdict == RES_VERDICT_SAME && !test->is_level)
        change->verdict = RES_VERDICT_INCONCLUSIVE;
}
