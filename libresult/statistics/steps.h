/* Finds where one row's level steps in a series of groups, or which groups stand out. */
#ifndef STATISTICS_STEPS_H
#define STATISTICS_STEPS_H

#include "statistics/shares.h"

#include <result/compare.h>

enum { RES_MOST_STEPS = 8 }; /* that are looked for in one row */

/* A row in some runs. */
typedef struct res_level {
    double runs;
    double scaled; /* the sum, as normalizing left it */
    int64_t sum;
    size_t cells;
} res_level;

res_level res_level_plus(res_level a, res_level b);

typedef struct res_levels {
    bool is_series;
    size_t count;      /* of groups; at least 2 */
    res_level *groups; /* each has runs */
    double squares;    /* of the runs about their groups' means */
    double rounding;   /* the step by which values move */
    double *scratch;   /* a number for each group */
} res_levels;

/* What a verdict is made from. */
typedef struct res_step_test {
    double share; /* of the event's false alarms, for this one of the row's contrasts; 0: no test */
    double error; /* of the difference */
    double degrees;
    bool is_level; /* the intervals of all the row's contrasts lie within RES_SAME_PERCENT */
} res_step_test;

/* A group against the rest, or the groups from it on against those before. */
typedef struct res_step {
    size_t group;
    size_t first; /* in a series, the groups between the neighbouring steps */
    size_t end;
    res_level sides[2];
    res_step_test test;
} res_step;

/* The change in percent that would explain all the row's spread. */
double res_levels_spread_percent(const res_levels *levels);

/* Gives the clearest step, and while they are significant at `share`, further ones. With a share of
 * 0 nothing is tested. Returns their number. */
size_t res_steps_find(const res_levels *levels, double share, res_step steps[RES_MOST_STEPS]);

/* Gives the change its interval, p-values and verdict. */
void res_step_judge(const res_step_test *test, double error_share, res_change *change);

#endif
