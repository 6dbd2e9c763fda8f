/* One event's sums over all runs, for formats that hold a single run. */
#ifndef FORMAT_SUPPORT_EXPORT_SUMS_H
#define FORMAT_SUPPORT_EXPORT_SUMS_H

#include "support/pool.h"

#include <result/catalog.h>

/* With several runs, threads are told apart by their names only. */
#define RES_FOLD_THREADS 1U /* keep threads apart */
#define RES_FOLD_LABELS 2U  /* keep label sets apart */

typedef struct res_folded_row {
    uint32_t stack;
    uint32_t thread; /* an index into res_fold.threads; 0 is none */
    uint32_t labels;
} res_folded_row;

/* Rows are shared by all events that are folded into it. A zeroed fold is empty. */
typedef struct res_fold {
    uint32_t flags;           /* RES_FOLD_* */
    const res_cancel *cancel; /* may be NULL */
    RES_VEC(res_folded_row) rows;
    RES_VEC(res_thread) threads;
    res_index row_index;
    res_pool thread_keys;
} res_fold;

/* Indexed by row; rows past `count` are 0. */
typedef RES_VEC(int64_t) res_column;

/* Grows the column as far as `row`, and checks for overflow. */
RES_MUST_USE res_status res_column_add(res_column *column, uint32_t row, int64_t value,
                                       res_error *err);

void res_fold_deinit(res_fold *fold);

/* Adds a catalog's event up by row. `counts` may be NULL. */
RES_MUST_USE res_status res_fold_event(res_fold *fold, const res_catalog *catalog, uint32_t event,
                                       res_column *values, res_column *counts, res_error *err);

/* Turns sums into whole-number means that add up to the rounded mean of the total. */
RES_MUST_USE res_status res_column_divide(res_column *column, uint64_t divisor, res_error *err);

/* The same, and each function's own rows also add up to within 1 of their mean. */
RES_MUST_USE res_status res_fold_divide(const res_fold *fold, const res_catalog *catalog,
                                        res_column *column, uint64_t divisor, res_error *err);

#endif
