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
    res_ids frame_keys; /* beside the catalog's frames */
    uint32_t *own_keys; /* by stack, in a table of calls: the row of its self value */

    /* For other keys: by thread or label set in the present run, plus one. */
    res_ids known;
} res_keys;

RES_MUST_USE res_status res_keys_init(res_keys *keys, const res_catalog *catalog,
                                      const res_table_opts *opts, res_error *err);
void res_keys_deinit(res_keys *keys);

static inline bool res_keys_follow_stacks(const res_keys *keys)
{
    return keys->frame_keys.count > 0;
}

/* The frame that called a stack's own frames, or RES_NOT_FOUND. */
static inline uint32_t res_stack_caller(const res_catalog *catalog, uint32_t stack)
{
    uint32_t parent = catalog->result->tables.stacks.items[stack].parent;
    return parent ? res_stack_chain(catalog, parent).first : RES_NOT_FOUND;
}

/* The row whose total a frame adds to, or RES_NOT_FOUND. `caller` is the frame above it, or
 * RES_NOT_FOUND. */
static inline uint32_t res_keys_of_call(const res_keys *keys, uint32_t caller, uint32_t frame)
{
    if (keys->opts.calls == RES_CALLS_ALL)
        return keys->frame_keys.items[frame];
    if (caller == RES_NOT_FOUND)
        return RES_NOT_FOUND;
    bool wants_callers = keys->opts.calls == RES_CALLS_TO;
    uint32_t near = wants_callers ? frame : caller;
    uint32_t far = wants_callers ? caller : frame;
    const res_frame *frames = keys->catalog->frames.items;
    return frames[near].function == keys->opts.symbol && frames[far].function != keys->opts.symbol
               ? keys->frame_keys.items[far]
               : RES_NOT_FOUND;
}

/* The row whose self value a stack adds to, or RES_NOT_FOUND. */
static inline uint32_t res_keys_of_stack(const res_keys *keys, uint32_t stack)
{
    return keys->own_keys ? keys->own_keys[stack]
                          : keys->frame_keys.items[res_stack_chain(keys->catalog, stack).first];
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

/* The row whose self value a sum adds to, or RES_NOT_FOUND. Not for keys that follow runs. */
RES_MUST_USE res_status res_keys_of_sum(res_keys *keys, const res_run *run, const res_sum *sum,
                                        uint32_t *key, res_error *err);

#endif
