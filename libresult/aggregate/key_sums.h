/* Adds one run's sums up by key. A run costs by the stacks that it reaches, and not by the size of
 * the result. The caller has ruled out overflow. */
#ifndef AGGREGATE_KEY_SUMS_H
#define AGGREGATE_KEY_SUMS_H

#include "aggregate/keys.h"

typedef struct res_key_sum {
    int64_t self;
    int64_t total;
    uint64_t samples;
} res_key_sum;

typedef struct res_key_marks {
    bool is_reached;
    bool is_on_path;
} res_key_marks;

typedef struct res_own_sum {
    int64_t value;
    uint64_t samples;
} res_own_sum;

/* A zeroed one with `keys` is empty. */
typedef struct res_key_sums {
    res_keys *keys;
    bool has_several_runs;
    RES_VEC(res_key_sum) sums;    /* by key */
    RES_VEC(res_key_marks) marks; /* by key; apart, so that they stay in the cache */
    res_ids reached;              /* keys */
    struct res_reached_stack *stacks;
    uint32_t *shortcuts;           /* by stack, for several runs: see find_parent */
    RES_VEC(res_own_sum) own_sums; /* of stacks; the first is none */
} res_key_sums;

void res_key_sums_deinit(res_key_sums *s);

RES_MUST_USE res_status res_key_sums_add(res_key_sums *s, const res_run *run, const res_sum *sum,
                                         res_error *err);

/* Completes the totals, after a run's last sum. */
RES_MUST_USE res_status res_key_sums_finish(res_key_sums *s, res_error *err);

/* Removes a key and gives its figures. False once the next run can begin. */
bool res_key_sums_take(res_key_sums *s, uint32_t *key, res_cell *cell);

#endif
