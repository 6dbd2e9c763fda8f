/* Moderated t tests over a family of rows, with Benjamini and Hochberg's adjustment. */
#ifndef STATISTICS_SIGNIFICANCE_H
#define STATISTICS_SIGNIFICANCE_H

#include "statistics/experiment.h"

/* How one row varies between runs, on the average host. */
typedef struct res_spread {
    res_change *change;
    double variance;
    double size; /* the mean of its absolute values */
    double step; /* by which its values move: a sample's weight, or the last digit */
} res_spread;

/* Sets `variance` and `size` from a value for each trial. */
RES_MUST_USE res_status res_spread_measure(res_spread *spread, const res_experiment *experiment,
                                           const double *values, res_error *err);

/* Gives each row's change its interval, p-values and verdict. Reorders the family. */
void res_family_test(res_spread *family, size_t count, const res_experiment *experiment);

/* `value` in percent of the size of `base`; 0 of 0 is 0. */
double res_percent_of(double value, double base);

#endif
