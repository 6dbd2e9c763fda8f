/* Student's t tests over a family of rows, with Holm's adjustment.
 *
 * No row borrows its variance from others. Rows differ far too much in their noise for that, and
 * move together when the machine does. */
#ifndef STATISTICS_SIGNIFICANCE_H
#define STATISTICS_SIGNIFICANCE_H

#include "statistics/experiment.h"
#include "statistics/shares.h"

/* How one row varies between runs, on the average host. */
typedef struct res_spread {
    res_change *change;
    const res_experiment *experiment;
    res_claim claim;
    double variance;
    double squares; /* that the hosts or pairs leave unexplained, those of the change included */
    double step;    /* by which its values move: a sample's weight, or the last digit */
    double share;   /* of the family's false alarms; 0 if the row only repeats the program's */
} res_spread;

/* Sets `variance`, `squares` and the claim's percentages from a value for each trial. */
RES_MUST_USE res_status res_spread_measure(res_spread *spread, const double *values,
                                           res_error *err);

/* Gives each row's change its interval, p-values and verdict. The family has `error_share` of
 * RES_ERROR_RATE to itself. Reorders it. */
void res_family_test(res_spread *family, size_t count, double error_share);

/* Gives a change its p-value and interval, from the standard error of its difference. */
void res_change_test(res_change *change, double error, double degrees, double interval_t);

/* Sets `detectable_percent`, for a row that is significant at a p-value of `level`. */
void res_change_set_reach(res_change *change, double error, double degrees, double level);

/* What values that move by `step` add to the variance of a difference of means. */
double res_rounding_variance(double step, double variance);

/* From a tested change's adjusted p-value and its interval. */
res_verdict res_change_judge(const res_change *change);

/* `value` in percent of the size of `base`; 0 of 0 is 0. */
double res_percent_of(double value, double base);

#endif
