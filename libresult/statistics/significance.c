#include "statistics/significance.h"

#include "statistics/student.h"

#include <math.h>

/* The normal quantile that gives a power of 80%. */
static const double POWER_Z = 0.8416212335729143;
/* With so many degrees of freedom, Student's distribution is the normal one. */
static const double NORMAL_DEGREES = 1e6;
static const double MOST_RUNS = 1e9;

double res_percent_of(double value, double base)
{
    return value == 0 ? 0 : base == 0 ? copysign(INFINITY, value) : 100 * value / fabs(base);
}

/* A level for each host or pair, and one change for all of them. */
static double residual_degrees(const res_experiment *e)
{
    return (double)(e->trials.count - e->blocks.count - 1);
}

typedef struct block_means {
    double of[2];
} block_means;

/* The squares by which the blocks disagree about the change, and those of the change itself. */
static double squares_between_blocks(const res_experiment *e, const block_means *means,
                                     double *of_change)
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
    *of_change = change * change / precision;
    return squares;
}

res_status res_spread_measure(res_spread *spread, const double *values, res_error *err)
{
    const res_experiment *e = spread->experiment;
    RES_AUTO_FREE block_means *means = NULL;
    RES_TRY(res_allocate(&means, e->blocks.count, err));
    double size = 0;
    double whole = 0;
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_compared_run *trial = &e->trials.items[i];
        const res_block_of_runs *block = &e->blocks.items[trial->block];
        means[trial->block].of[trial->side] +=
            values[i] / block->slowness / block->runs[trial->side];
        size += fabs(values[i]) / block->slowness;
        whole += fabs((double)trial->value) * trial->scale / block->slowness;
    }
    double of_change;
    double squares = squares_between_blocks(e, means, &of_change);
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_compared_run *trial = &e->trials.items[i];
        double slowness = e->blocks.items[trial->block].slowness;
        squares += pow(values[i] / slowness - means[trial->block].of[trial->side], 2);
    }
    spread->variance = squares / residual_degrees(e);
    spread->squares = squares + of_change;
    bool stands_alone = e->design.flags & RES_DESIGN_INDEPENDENT_ROWS;
    spread->claim.size_percent = stands_alone ? 100 : res_percent_of(size, whole);
    spread->claim.spread_percent =
        res_percent_of(sqrt(spread->squares * e->variance_factor), size / (double)e->trials.count);
    return RES_OK;
}

/* ---- One row ---- */

/* Runs that agree to within a step are all rounded the same way, and no number of them averages
 * that out. Without this, equal runs would make any difference certain. */
double res_rounding_variance(double step, double variance)
{
    return 2 * fmax(0, step * step / 12 - variance);
}

static double standard_error(const res_spread *spread)
{
    const res_change *change = spread->change;
    if (spread->squares == 0 && change->mean[RES_SIDE_BASE] == 0)
        return 0;
    return sqrt(spread->variance * spread->experiment->variance_factor +
                res_rounding_variance(spread->step, spread->variance));
}

void res_change_test(res_change *change, double error, double degrees, double interval_t)
{
    change->flags |= RES_CHANGE_TESTED;
    change->p = error > 0 ? res_student_tails(change->difference / error, degrees) : 1;
    change->difference_ci95 = interval_t * error;
    change->change_ci95 = res_percent_of(change->difference_ci95, change->mean[RES_SIDE_BASE]);
}

res_verdict res_change_judge(const res_change *change)
{
    if (change->p_adjusted <= RES_ERROR_RATE)
        return change->difference > 0 ? RES_VERDICT_SLOWER : RES_VERDICT_FASTER;
    return fabs(change->change_percent) + change->change_ci95 <= RES_SAME_PERCENT
               ? RES_VERDICT_SAME
               : RES_VERDICT_INCONCLUSIVE;
}

/* ---- What the runs could find ---- */

static double change_that_matters(const res_spread *spread)
{
    return spread->change->mean[RES_SIDE_BASE] * RES_SAME_PERCENT / 100;
}

/* The share that a row would have if it alone had changed by RES_SAME_PERCENT. */
static double share_if_changed(const res_spread *spread, res_shares shares)
{
    res_claim claim = spread->claim;
    claim.is_program |= spread->share == 0;
    return res_share_with_spread(shares, claim, RES_SAME_PERCENT);
}

/* The normal approximation, with Guenther's correction for an estimated variance. */
static uint64_t count_runs_needed(const res_spread *spread, const res_experiment *e, double level)
{
    double z = res_student_quantile(level, NORMAL_DEGREES);
    double allowed = pow(change_that_matters(spread) / (z + POWER_Z), 2) -
                     res_rounding_variance(spread->step, spread->variance);
    if (allowed <= 0)
        return 0;
    double correction = z * z / (e->design.flags & RES_DESIGN_PAIRED ? 2 : 4);
    double runs = ceil(2 * spread->variance / allowed + correction);
    return runs > MOST_RUNS ? 0 : (uint64_t)fmax(runs, 2);
}

void res_change_set_reach(res_change *change, double error, double degrees, double level)
{
    double t = res_student_quantile(level, degrees);
    /* The normal approximation of the noncentral t distribution. */
    double errors = t * (1 - 1 / (4 * degrees)) + POWER_Z * sqrt(1 + t * t / (2 * degrees));
    change->detectable_percent = res_percent_of(errors * error, change->mean[RES_SIDE_BASE]);
}

static void estimate_reach(const res_spread *spread, double level)
{
    const res_experiment *e = spread->experiment;
    res_change *change = spread->change;
    res_change_set_reach(change, standard_error(spread), residual_degrees(e), level);
    change->runs_needed = count_runs_needed(spread, e, level);
    /* The estimate is for four times in five, and this was the fifth. */
    const uint64_t *runs = e->design.runs;
    uint64_t fewer_runs = runs[0] < runs[1] ? runs[0] : runs[1];
    if (change->verdict == RES_VERDICT_INCONCLUSIVE && change->runs_needed &&
        change->runs_needed <= fewer_runs)
        change->runs_needed = fewer_runs + 1;
}

/* ---- The family ---- */

/* A program's only function, or with callees its main function, is the same test once more. */
static bool repeats(const res_spread *spread, const res_spread *program)
{
    return program && spread != program && spread->squares == program->squares &&
           spread->change->p == program->change->p &&
           spread->change->sum[0] == program->change->sum[0] &&
           spread->change->sum[1] == program->change->sum[1];
}

static res_shares share_out(res_spread *family, size_t count, const res_spread *program)
{
    res_shares shares = {0};
    for (res_spread *row = family; row < family + count; row++) {
        if (!repeats(row, program))
            res_shares_add(&shares, row->claim);
    }
    for (res_spread *row = family; row < family + count; row++)
        row->share = repeats(row, program) ? 0 : res_share_of(&shares, row->claim);
    return shares;
}

static double p_over_share(const res_spread *spread)
{
    return spread->share > 0 ? spread->change->p / spread->share : INFINITY;
}

static int by_p_over_share(const void *a, const void *b)
{
    return RES_COMPARE(p_over_share(a), p_over_share(b));
}

/* Holm's procedure with weights: a significant row passes its share on to those that remain. */
static void adjust(res_spread *family, size_t count, const res_change *program, double error_share)
{
    qsort(family, count, sizeof *family, by_p_over_share);
    double remaining = 0;
    for (size_t i = count; i-- > 0;) {
        remaining += family[i].share;
        if (family[i].share > 0)
            family[i].change->p_adjusted = p_over_share(&family[i]) * remaining / error_share;
    }
    double adjusted = 0;
    for (size_t i = 0; i < count; i++) {
        res_change *change = family[i].change;
        bool is_repeat = program && family[i].share == 0;
        adjusted = is_repeat ? program->p_adjusted : fmax(adjusted, change->p_adjusted);
        change->p_adjusted = fmin(adjusted, 1);
    }
}

void res_family_test(res_spread *family, size_t count, double error_share)
{
    const res_spread *program = NULL;
    double interval_t = 0;
    for (size_t i = 0; i < count; i++) {
        double degrees = residual_degrees(family[i].experiment);
        if (i == 0 || family[i].experiment != family[i - 1].experiment)
            interval_t = res_student_quantile(RES_ERROR_RATE, degrees);
        res_change_test(family[i].change, standard_error(&family[i]), degrees, interval_t);
        program = family[i].claim.is_program ? &family[i] : program;
    }
    res_shares shares = share_out(family, count, program);
    adjust(family, count, program ? program->change : NULL, error_share);
    for (size_t i = 0; i < count; i++) {
        double share = error_share * share_if_changed(&family[i], shares);
        family[i].change->verdict = res_change_judge(family[i].change);
        estimate_reach(&family[i], RES_ERROR_RATE * share);
    }
}
