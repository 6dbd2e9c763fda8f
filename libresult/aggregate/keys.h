/* The rows of a table, and which of them each sum is charged to. */
#ifndef AGGREGATE_KEYS_H
#define AGGREGATE_KEYS_H

#include "catalog/catalog.h"

#include <result/table.h>

/* A row with no key columns and no figures. */
extern const res_row res_blank_row;

typedef struct res_keys {
    const res_catalog *catalog;
    res_table_opts opts;
    bool has_one_run;
    bool is_label_of_runs;
    RES_VEC(res_row) rows; /* by key; only their key columns are set */
    res_pool ids;
    res_pool texts;

    /* For keys that come from the frames of stacks. */
    res_ids frame_keys;    /* beside the catalog's frames */
    res_range *new_ranges; /* by stack: its keys that none of its callers has */
    res_ids new_keys;

    /* For other keys: by thread or label set in the present run, plus one. */
    res_ids known;
} res_keys;

RES_MUST_USE res_status res_keys_init(res_keys *keys, const res_catalog *catalog,
                                      const res_table_opts *opts, res_error *err);
void res_keys_deinit(res_keys *keys);

static inline bool res_keys_follow_stacks(const res_keys *keys)
{
    return keys->new_ranges != NULL;
}

/* Whether all of a run goes to one row. */
static inline bool res_keys_follow_runs(const res_keys *keys)
{
    return keys->opts.by == RES_BY_RUN || keys->opts.by == RES_BY_HOST ||
           keys->opts.by == RES_BY_EVENT || keys->is_label_of_runs;
}

/* Call it before the sums of each run. *key is the run's row, if keys follow runs. */
RES_MUST_USE res_status res_keys_enter_run(res_keys *keys, const res_run *run, uint32_t *key,
                                           res_error *err);

/* The row whose self value a sum adds to, unless keys follow runs. */
RES_MUST_USE res_status res_keys_of_sum(res_keys *keys, const res_run *run, const res_sum *sum,
                                        uint32_t *key, res_error *err);

#endif
