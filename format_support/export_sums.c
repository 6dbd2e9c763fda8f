#include "format_support/export_sums.h"

#include "support/call_paths.h"
#include "support/cancel.h"
#include "support/handles.h"

#include <string.h>

void res_fold_deinit(res_fold *fold)
{
    res_vec_deinit(&fold->rows);
    res_vec_deinit(&fold->threads);
    res_index_deinit(&fold->row_index);
    res_pool_deinit(&fold->thread_keys);
}

/* ---- Folding ---- */

static bool uses_several_runs(const res_catalog *catalog)
{
    uint32_t run_count = res_result_run_count(res_catalog_result(catalog));
    uint32_t used = 0;
    for (uint32_t run = 0; run < run_count && used < 2; run++)
        used += res_catalog_uses_run(catalog, run);
    return used > 1;
}

static res_status intern_thread(res_fold *fold, res_thread thread, uint32_t *id, res_error *err)
{
    RES_AUTO_VEC res_bytes key = {0};
    RES_TRY(res_vec_append(&key, &thread.pid, sizeof thread.pid, err));
    RES_TRY(res_vec_append(&key, &thread.tid, sizeof thread.tid, err));
    RES_TRY(res_vec_append(&key, thread.name, strlen(thread.name) + 1, err));
    RES_TRY(res_vec_append(&key, thread.process_name, strlen(thread.process_name), err));
    RES_TRY(res_pool_intern(&fold->thread_keys, key.items, key.count, id, err));
    return *id == fold->threads.count ? res_vec_push(&fold->threads, thread, err) : RES_OK;
}

/* Sets `ids` to the fold's thread for each thread of the run. */
static res_status map_threads(res_fold *fold, const res_run *run, bool by_name, res_ids *ids,
                              res_error *err)
{
    size_t count;
    const res_thread *threads = res_run_threads(run, &count);
    ids->count = 0;
    RES_TRY(res_vec_extend(ids, count, err));
    for (size_t i = 1; i < count && (fold->flags & RES_FOLD_THREADS); i++) {
        res_thread thread = threads[i];
        if (by_name)
            thread.pid = thread.tid = RES_NO_ID;
        RES_TRY(intern_thread(fold, thread, &ids->items[i], err));
    }
    return RES_OK;
}

static res_status intern_row(res_fold *fold, res_folded_row row, uint32_t *id, res_error *err)
{
    uint64_t hash = res_hash_pair(row.stack, res_pair_key(row.thread, row.labels));
    for (res_probe p = res_index_probe(&fold->row_index, hash);
         res_index_next(&fold->row_index, &p, id);) {
        if (memcmp(&fold->rows.items[*id], &row, sizeof row) == 0)
            return RES_OK;
    }
    if (fold->rows.count >= RES_MAX_TABLE_ROWS)
        return res_fail(err, RES_E_LIMIT, "the export is past the limit of %u distinct stacks",
                        RES_MAX_TABLE_ROWS);
    *id = (uint32_t)fold->rows.count;
    RES_TRY(res_vec_push(&fold->rows, row, err));
    return res_index_insert(&fold->row_index, hash, *id, err);
}

res_status res_column_add(res_column *column, uint32_t row, int64_t value, res_error *err)
{
    RES_TRY(res_vec_extend(column, (size_t)row + 1, err));
    return res_add_checked(&column->items[row], value, err);
}

static res_status add_sum(res_fold *fold, const res_sum *sum, uint32_t thread, res_column *values,
                          res_column *counts, res_error *err)
{
    uint32_t row;
    res_folded_row key = {sum->stack, thread, fold->flags & RES_FOLD_LABELS ? sum->labels : 0};
    RES_TRY(intern_row(fold, key, &row, err));
    RES_TRY(res_column_add(values, row, sum->value, err));
    if (!counts)
        return RES_OK;
    int64_t count = 0;
    RES_TRY(res_add_checked(&count, sum->count, err));
    return res_column_add(counts, row, count, err);
}

res_status res_fold_event(res_fold *fold, const res_catalog *catalog, uint32_t event,
                          res_column *values, res_column *counts, res_error *err)
{
    uint32_t no_thread;
    RES_TRY(intern_thread(fold, (res_thread){RES_NO_ID, RES_NO_ID, "", ""}, &no_thread, err));

    RES_AUTO_VEC res_ids threads = {0};
    bool by_name = uses_several_runs(catalog);
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_TRY(res_sum_iterator_create(catalog, event, &sums, err));
    uint32_t run;
    uint32_t mapped_run = 0;
    uint64_t step = 0;
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, &run)); mapped_run = run) {
        RES_TRY(res_cancel_check_at(fold->cancel, step++, err));
        if (!threads.items || run != mapped_run)
            RES_TRY(map_threads(fold, res_result_run(res_catalog_result(catalog), run), by_name,
                                &threads, err));
        RES_TRY(add_sum(fold, sum, threads.items[sum->thread], values, counts, err));
    }
    return RES_OK;
}

/* ---- Means ---- */

/* Passing each remainder on keeps the sum of any stretch of rows within 1 of its exact mean. */
static int64_t divide_with_carry(int64_t value, int64_t divisor, int64_t *carry)
{
    int64_t quotient = value / divisor;
    int64_t remainder = value % divisor;
    if (remainder < 0) {
        quotient--;
        remainder += divisor;
    }
    bool is_due = remainder >= divisor - *carry;
    *carry += is_due ? remainder - divisor : remainder;
    return quotient + is_due;
}

static res_status check_divisor(uint64_t divisor, res_error *err)
{
    if (divisor == 0 || divisor > INT64_MAX)
        return res_fail(err, RES_E_INVALID, "a mean needs between 1 and 2^63 runs");
    return RES_OK;
}

res_status res_column_divide(res_column *column, uint64_t divisor, res_error *err)
{
    RES_TRY(check_divisor(divisor, err));
    int64_t carry = (int64_t)divisor / 2;
    for (size_t row = 0; row < column->count; row++)
        column->items[row] = divide_with_carry(column->items[row], (int64_t)divisor, &carry);
    return RES_OK;
}

static int compare_keys(const void *a, const void *b)
{
    return RES_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

res_status res_fold_divide(const res_fold *fold, const res_catalog *catalog, res_column *column,
                           uint64_t divisor, res_error *err)
{
    RES_TRY(check_divisor(divisor, err));
    if (divisor == 1)
        return RES_OK;
    RES_AUTO_FREE uint64_t *order = NULL;
    RES_TRY(res_allocate(&order, column->count, err));
    for (uint32_t row = 0; row < column->count; row++)
        order[row] = res_pair_key(res_leaf_symbol(catalog, fold->rows.items[row].stack), row);
    qsort(order, column->count, sizeof *order, compare_keys);

    int64_t carry = (int64_t)divisor / 2;
    for (size_t i = 0; i < column->count; i++) {
        int64_t *value = &column->items[(uint32_t)order[i]];
        *value = divide_with_carry(*value, (int64_t)divisor, &carry);
    }
    return RES_OK;
}
