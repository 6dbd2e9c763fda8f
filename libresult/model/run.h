/* One run in memory, as both the writer and the reader build it. */
#ifndef MODEL_RUN_H
#define MODEL_RUN_H

#include "model/tables.h"

#include <result/reader.h>

#define RES_MAX_TASK_BUCKETS 4096U

typedef struct res_event_data {
    res_event event;
    uint32_t rank;       /* its index, or in a collapsed run its lowest index in any member */
    uint32_t occurrence; /* in a collapsed run: earlier events of its name in its own run */
    bool is_counted;
    res_counter counter;
    RES_VEC(res_sum) sums;
    res_index sum_index; /* only while sums are being added up */
    res_sum total;
} res_event_data;

/* Where a chunk of the time line lies. */
typedef struct res_chunk_position {
    uint64_t offset;
    uint32_t size;
} res_chunk_position;

typedef RES_VEC(const char *) res_names;

struct res_run {
    res_arena arena; /* holds what its records point to, except the names of threads */
    uint32_t number; /* in its file */
    res_run_info info;
    res_run_outcome outcome;
    char id_text[RES_RUN_ID_TEXT_SIZE];
    const char *command_text;
    RES_VEC(res_pair) properties;
    RES_VEC(res_event_data) events;
    RES_VEC(res_thread) threads;
    RES_VEC(res_task) tasks;
    res_pool task_keys;
    RES_VEC(res_chunk_position) timeline;
    bool is_timeline_short; /* its samples add up to less than its sums */

    /* Of a collapsed run only; see analysis/modules.h. */
    RES_VEC(res_run_id) members;
    res_names main_modules;
    res_names twin_modules;
    bool lacks_module_lists;
};

/* The run has thread 0, whose names are `tables`' empty text. */
RES_MUST_USE res_status res_run_create(const res_run_info *info, const res_tables *tables,
                                       res_run **out, res_error *err);
void res_run_destroy(res_run *run);

/* For qsort. */
int res_run_id_compare(const void *a, const void *b);

/* Adds the run's id and those of its members to `ids`. *met is the entry of one that was there
 * before, or UINT32_MAX. */
RES_MUST_USE res_status res_run_claim_ids(const res_run *run, res_pool *ids, uint32_t *met,
                                          res_error *err);

void res_run_set_id(res_run *run, res_run_id id);
RES_MUST_USE res_status res_run_set_outcome(res_run *run, const res_run_outcome *outcome,
                                            res_error *err);
RES_MUST_USE res_status res_run_add_property(res_run *run, res_pair property, res_error *err);
RES_MUST_USE res_status res_event_check_run_count(const res_event *event, res_error *err);
RES_MUST_USE res_status res_run_add_event(res_run *run, res_event event, res_error *err);
RES_MUST_USE res_status res_run_add_name(res_run *run, res_names *names, const char *name,
                                         res_error *err);

/* Adds to the task with the same thread, domain and name, if there is one. */
RES_MUST_USE res_status res_run_add_task(res_run *run, res_task task, res_error *err);

static inline res_status res_sum_add(const res_event_data *data, res_sum *into, res_sum sum,
                                     res_error *err)
{
    if (res_add_checked(&into->value, sum.value, NULL) != RES_OK ||
        res_add_checked(&into->count, sum.count, NULL) != RES_OK)
        return res_fail(err, RES_E_OVERFLOW, "the sum of '%s' does not fit in 64 bits",
                        data->event.name);
    return RES_OK;
}

static inline uint64_t res_sum_hash(res_sum sum)
{
    return res_hash_pair(res_pair_key(sum.thread, sum.labels), sum.stack);
}

/* Adds to the sum with the same thread, label set and stack, if there is one. The event's total is
 * left to the caller. */
RES_MUST_USE res_status res_event_data_add_to_row(res_event_data *data, res_sum sum,
                                                  res_error *err);

/* The same, and adds to the total. */
static inline RES_MUST_USE res_status res_event_data_add_sum(res_event_data *data, res_sum sum,
                                                             res_error *err)
{
    RES_TRY(res_sum_add(data, &data->total, sum, err));
    return res_event_data_add_to_row(data, sum, err);
}

/* Adds a sum whose key is known to be new. Inline, since reading and merging do little else. */
static inline RES_MUST_USE res_status res_event_data_append_sum(res_event_data *data, res_sum sum,
                                                                res_error *err)
{
    RES_TRY(res_tables_check_room(data->sums.count, 1, err));
    RES_TRY(res_sum_add(data, &data->total, sum, err));
    return res_vec_push(&data->sums, sum, err);
}

void res_event_data_clear_sums(res_event_data *data);

#endif
