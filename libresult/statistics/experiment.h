/* The runs that a comparison rests on: their sides, pairs, hosts and sampling rates. */
#ifndef STATISTICS_EXPERIMENT_H
#define STATISTICS_EXPERIMENT_H

#include "catalog/catalog.h"

#include <result/compare.h>

/* One run that takes part. */
typedef struct res_compared_run {
    uint32_t run;
    uint32_t side;
    uint32_t block;
    uint32_t modes;     /* RES_EVENT_NO_KERNEL and RES_EVENT_NO_USER */
    uint64_t run_count; /* more than 1 if it is collapsed */
    int64_t value;      /* of the whole program */
    uint64_t samples;
    double scale;  /* what normalizing multiplies its rows by, else 1 */
    double weight; /* its part in its side's mean */
} res_compared_run;

/* The runs of one pair, host or group, or all runs where hosts are pooled. */
typedef struct res_block_of_runs {
    double runs[2];
    double precision; /* of its difference of means, where one run has a variance of 1 */
    double slowness;  /* its values over those of the average block */
} res_block_of_runs;

typedef struct res_experiment {
    res_compare_design design;
    RES_VEC(res_compared_run) trials;
    RES_VEC(res_block_of_runs) blocks;
    uint32_t *trial_of_run; /* RES_NOT_FOUND for a run that takes no part */
    bool has_counts;        /* of samples */
    double step;            /* the coarsest unit in which a run gives values */
    double sample_worth[2]; /* how many samples of the slower rate one of this side's makes */
    double variance_factor; /* the variance of a difference of means over that of one run */
} res_experiment;

/* `flags` are RES_COMPARE_*. Call res_experiment_deinit after a failure too. */
RES_MUST_USE res_status res_experiment_init(res_experiment *experiment, const res_catalog *catalog,
                                            uint32_t event, const uint8_t *sides, uint32_t flags,
                                            res_error *err);

/* The same for many groups. All runs are on the base side, and each group that has some is a block,
 * whose group is added to `group_of_block`. */
RES_MUST_USE res_status res_experiment_init_groups(res_experiment *experiment,
                                                   const res_catalog *catalog, uint32_t event,
                                                   const uint32_t *groups, uint32_t group_count,
                                                   uint32_t flags, res_ids *group_of_block,
                                                   res_error *err);

void res_experiment_deinit(res_experiment *experiment);

#endif
