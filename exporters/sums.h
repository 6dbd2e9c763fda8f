/* One event's sums over all runs, for formats that hold a single run. */
#ifndef EXPORTERS_SUMS_H
#define EXPORTERS_SUMS_H

#include "support/pool.h"

#include <result/convert.h>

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
    uint32_t flags; /* RES_FOLD_* */
    RES_VEC(res_folded_row) rows;
    RES_VEC(res_thread) threads;
    res_index row_index;
    res_pool thread_keys;
} res_fold;

/* Indexed by row; rows past `count` are 0. */
typedef RES_VEC(int64_t) res_column;

void res_fold_deinit(res_fold *fold);

/* Adds a catalog's event up by row. `counts` may be NULL. */
RES_MUST_USE res_status res_fold_event(res_fold *fold, const res_catalog *catalog, uint32_t event,
                                       res_column *values, res_column *counts, res_error *err);

/* Turns sums into whole-number means that add up to the rounded mean of the total. */
RES_MUST_USE res_status res_column_divide(res_column *column, uint64_t divisor, res_error *err);

/* The same, and each function's own rows also add up to within 1 of their mean. */
RES_MUST_USE res_status res_fold_divide(const res_fold *fold, const res_catalog *catalog,
                                        res_column *column, uint64_t divisor, res_error *err);

/* Remarks on the events that were only counted, which `format` has no place for.
 * RES_E_UNSUPPORTED if the result has no others. */
RES_MUST_USE res_status res_export_check_sampled(const res_catalog *catalog, const char *format,
                                                 const res_listener *listener, res_error *err);

/* For formats that spell each stack out from its root, as locations or as text. A small file can
 * hold stacks that take terabytes so. RES_E_LIMIT: they are on average far deeper than real ones.
 */
RES_MUST_USE res_status res_export_check_depth(const res_catalog *catalog, bool spells_names,
                                               res_error *err);

/* For formats whose stacks share their callers. RES_E_LIMIT: inline chains make one too deep. */
RES_MUST_USE res_status res_export_check_deepest(const res_catalog *catalog, res_error *err);

/* Whether any run in use has tasks. */
bool res_export_has_tasks(const res_catalog *catalog);

/* Whether every run in use that has samples has them on a time line, and some run does. */
bool res_export_has_timeline(const res_catalog *catalog);

/* The catalog for an export, and the event that its options pick (`event` may be NULL). */
RES_MUST_USE res_status res_export_catalog(const res_result *result, const res_export_opts *opts,
                                           res_catalog **catalog, uint32_t *event, res_error *err);

#endif
