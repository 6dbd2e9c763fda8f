#include "statistics/significance.h"

#include "statistics/student.h"

#include <math.h>

static const double LEVEL = 0.05;
static const double PRIOR_DEGREES = 4;
/* Both tails beyond the quantile that gives a power of 80%. */
static const double POWER_TAILS = 0.4;
/* With so many degrees of freedom, Student's distribution is the normal one. */
static const double NORMAL_DEGREES = 1e6;
static const double MOST_RUNS = 1e9;

/* The program and a single function are the same figures twice: they have nothing to borrow. */
enum { SMALLEST_MODERATED_FAMILY = 3 };

double res_percent_of(double value, double base)
{
    return value == 0 ? 0 : base == 0 ? copysign(INFINITY, value) : 100 * value / fabs(base);
}

/* A level for each host and one change for all of them. */
static double residual_degrees(const res_experiment *e)
{
    return (double)(e->trials.count - e->blocks.count - 1);
}

typedef struct block_means {
    double of[2];
} block_means;

/* The squares by which the hosts disagree about the change. */
static double squares_between_blocks(const res_experiment *e, const block_means *means)
{
    double change = 0;
    double precision = 0;
    double squares = 0;
    for (size_t i = 0; i < e->blocks.count; i++) {
        change += e->blocks.items[i].precision * (means[i].of[1] - means[i].of[0]);
        precision += e->blocks.items[i].precision;
    }
    for (size_t i = 0; i < e->blocks.count; i++)
        squares += e->blocks.items[i].precision *
                   pow(means[i].of[1] - means[i].of[0] - change / precision, 2);
    return squares;
}

res_status res_spread_measure(res_spread *spread, const res_experiment *experiment,
                              const double *values, res_error *err)
{
    const res_experiment *e = experiment;
    RES_AUTO_FREE block_means *means = NULL;
    RES_TRY(res_allocate(&means, e->blocks.count, err));
    double size = 0;
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_compared_run *trial = &e->trials.items[i];
        const res_block_of_runs *block = &e->blocks.items[trial->block];
        means[trial->block].of[trial->side] +=
            values[i] / block->slowness / block->runs[trial->side];
        size += fabs(values[i]) / block->slowness;
    }
    double squares = squares_between_blocks(e, means);
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_compared_run *trial = &e->trials.items[i];
        double slowness = e->blocks.items[trial->block].slowness;
        squares += pow(values[i] / slowness - means[trial->block].of[trial->side], 2);
    }
    spread->variance = squares / residual_degrees(e);
    spread->size = size / (double)e->trials.count;
    return RES_OK;
}

/* ---- The family ---- */

static double dispersion_of(const res_spread *spread)
{
    return spread->size > 0 ? spread->variance / spread->size : 0;
}

static int by_dispersion(const void *a, const void *b)
{
    return RES_COMPARE(dispersion_of(a), dispersion_of(b));
}

static int by_p(const void *left, const void *right)
{
    const res_spread *a = left;
    const res_spread *b = right;
    return RES_COMPARE(a->change->p, b->change->p);
}

/* What the tests of one family share. */
typedef struct method {
    double variance_factor;
    double own_degrees;
    double prior_degrees;
    double prior_dispersion;
    double interval_t;
    double detectable_t; /* standard errors by which a lone change must stand out to be found */
    double level_z;      /* the two parts of the same, for very many runs */
    double power_z;
} method;

static method choose_method(res_spread *family, size_t count, const res_experiment *e)
{
    qsort(family, count, sizeof *family, by_dispersion);
    method m = {e->variance_factor, residual_degrees(e),
                count < SMALLEST_MODERATED_FAMILY ? 0 : PRIOR_DEGREES,
                (dispersion_of(&family[(count - 1) / 2]) + dispersion_of(&family[count / 2])) / 2};
    double degrees = m.own_degrees + m.prior_degrees;
    double lone_level = LEVEL / (double)count;
    m.interval_t = res_student_quantile(LEVEL, degrees);
    m.detectable_t =
        res_student_quantile(lone_level, degrees) + res_student_quantile(POWER_TAILS, degrees);
    m.level_z = res_student_quantile(lone_level, NORMAL_DEGREES);
    m.power_z = res_student_quantile(POWER_TAILS, NORMAL_DEGREES);
    return m;
}

/* The normal approximation, with Guenther's correction for an estimated variance. */
static uint64_t count_runs_needed(const method *m, double base, double variance, double rounding)
{
    double allowed = pow(base * RES_SAME_PERCENT / 100 / (m->level_z + m->power_z), 2) - rounding;
    if (allowed <= 0)
        return 0;
    double runs = ceil(2 * variance / allowed + m->level_z * m->level_z / 4);
    return runs > MOST_RUNS ? 0 : (uint64_t)fmax(runs, 2);
}

static void test_row(const res_spread *spread, const method *m)
{
    res_change *change = spread->change;
    double base = change->mean[RES_SIDE_BASE];
    double degrees = m->own_degrees + m->prior_degrees;
    double variance = (m->own_degrees * spread->variance +
                       m->prior_degrees * m->prior_dispersion * spread->size) /
                      degrees;
    /* Runs that agree to within a step are all rounded the same way, and no number of them
     * averages that out. Without this, equal runs would make any difference certain. */
    double rounding = 2 * fmax(0, spread->step * spread->step / 12 - variance);
    double error = spread->size > 0 ? sqrt(variance * m->variance_factor + rounding) : 0;
    change->flags |= RES_CHANGE_TESTED;
    change->p = error > 0 ? res_student_tails(change->difference / error, degrees) : 1;
    change->difference_ci95 = m->interval_t * error;
    change->change_ci95 = res_percent_of(change->difference_ci95, base);
    change->detectable_percent = res_percent_of(m->detectable_t * error, base);
    change->runs_needed = count_runs_needed(m, base, variance, rounding);
}

static res_verdict judge(const res_change *change)
{
    if (change->p_adjusted <= LEVEL)
        return change->difference > 0 ? RES_VERDICT_SLOWER : RES_VERDICT_FASTER;
    return fabs(change->change_percent) + change->change_ci95 <= RES_SAME_PERCENT
               ? RES_VERDICT_SAME
               : RES_VERDICT_INCONCLUSIVE;
}

void res_family_test(res_spread *family, size_t count, const res_experiment *experiment)
{
    method m = choose_method(family, count, experiment);
    for (size_t i = 0; i < count; i++)
        test_row(&family[i], &m);
    qsort(family, count, sizeof *family, by_p);
    const uint64_t *runs = experiment->design.runs;
    uint64_t fewer_runs = runs[0] < runs[1] ? runs[0] : runs[1];
    double adjusted = 1;
    for (size_t rank = count; rank > 0; rank--) {
        res_change *change = family[rank - 1].change;
        adjusted = fmin(adjusted, change->p * (double)count / (double)rank);
        change->p_adjusted = adjusted;
        change->verdict = judge(change);
        /* The estimate is for four times in five, and this was the fifth. */
        if (change->verdict == RES_VERDICT_INCONCLUSIVE && change->runs_needed &&
            change->runs_needed <= fewer_runs)
            change->runs_needed = fewer_runs + 1;
    }
}
