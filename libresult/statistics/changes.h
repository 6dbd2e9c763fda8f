/* What comparisons of two sides and of many groups share: a table's rows as changes. */
#ifndef STATISTICS_CHANGES_H
#define STATISTICS_CHANGES_H

#include "statistics/significance.h"
#include "statistics/steps.h"

struct res_comparison {
    res_experiment experiment;
    uint32_t run_count;        /* of the result */
    uint32_t flags;            /* RES_COMPARE_* */
    res_table *table;          /* NULL if there is only the program */
    bool has_own_runs;         /* each row has its own runs, and is not 0 in the others */
    bool has_independent_rows; /* and is then only a part of those runs, not their whole */
    res_row program;
    RES_VEC(res_cell) program_cells;
    RES_VEC(res_change) changes;

    /* With two sides. */
    RES_VEC(res_spread) family; /* the changes that are tested */
    res_comparison *parts;      /* where rows have their own runs, one for each row of the table */

    /* With many groups. */
    uint32_t group_count;
    res_ids group_of_block;
    RES_VEC(res_step_test) tests; /* beside the changes */
};

/* Allocates a comparison. `own` gets the options, without those that do not apply. */
RES_MUST_USE res_status res_changes_begin(const res_catalog *catalog, const res_compare_opts *opts,
                                          uint32_t known_flags, res_compare_opts *own,
                                          res_comparison **out, res_error *err);

/* Makes the program's row and the table, once the experiment stands. */
RES_MUST_USE res_status res_changes_add_up(res_comparison *c, const res_catalog *catalog,
                                           uint32_t event, const res_compare_opts *opts,
                                           res_error *err);

/* NULL if the run takes no part. */
const res_compared_run *res_changes_find_trial(const res_comparison *c, uint32_t run);

/* A cell as the comparison sees it. */
typedef struct res_reading {
    const res_compared_run *trial; /* NULL if the run takes no part */
    int64_t value;
    double scaled;
    double samples;
} res_reading;

res_reading res_changes_read_cell(const res_comparison *c, const res_row *row, size_t index);

/* A change with no figures, and untested. */
res_change res_change_of(const res_row *row);

/* Sets what follows from the means; `whole` are the program's. */
void res_change_derive(res_change *change, const double whole[2]);

/* Whether a row has enough behind it to be tested, and by what step its values move. */
bool res_change_is_testable(const res_comparison *c, const res_change *change, double *step);

/* For qsort: by falling size of difference. */
int res_change_by_difference(const void *left, const void *right);

#endif
