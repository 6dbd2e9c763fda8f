/* Adds sums up into rows, run by run. res_catalog_check_event has ruled out overflow. */
#include "aggregate/table.h"

#include "aggregate/key_sums.h"
#include "catalog/sum_iterator.h"
#include "statistics/student.h"
#include "support/handles.h"
#include "support/run_properties.h"

#include <math.h>
#include <string.h>

typedef RES_VEC(res_cell) res_cells;

/* A row's figures while they grow. */
typedef struct tally {
    res_cells cells;
    uint64_t run_count; /* where rows have their own runs */
    bool has_collapsed_run;
} tally;

struct res_table {
    uint32_t event;
    res_keys keys;
    bool has_independent_rows;
    RES_VEC(tally) tallies; /* by key */
    tally whole_tally;
    res_row whole;
};

void res_table_destroy(res_table *table)
{
    if (!table)
        return;
    res_keys_deinit(&table->keys);
    for (size_t i = 0; i < table->tallies.count; i++)
        res_vec_deinit(&table->tallies.items[i].cells);
    res_vec_deinit(&table->tallies);
    res_vec_deinit(&table->whole_tally.cells);
    free(table);
}

static res_status add_to(tally *t, res_cell cell, res_error *err)
{
    if (!t->cells.count || t->cells.items[t->cells.count - 1].run != cell.run)
        return res_vec_push(&t->cells, cell, err);
    res_cell *last = &t->cells.items[t->cells.count - 1];
    last->self += cell.self;
    last->total += cell.total;
    last->samples += cell.samples;
    return RES_OK;
}

static res_status add_sums(res_table *table, res_key_sums *by_key, res_event_source source,
                           res_error *err)
{
    const res_catalog *catalog = table->keys.catalog;
    res_sum_iterator sums = res_sums_of(catalog, &source, 1);
    sums.skips_fillers |= table->has_independent_rows;
    uint64_t step = 0;
    for (const res_sum *sum; (sum = res_sums_next(&sums));) {
        RES_TRY(res_cancel_check_at(&catalog->cancel, step++, err));
        RES_TRY(res_key_sums_add(by_key, catalog->result->runs.items[source.run], sum, err));
    }
    RES_TRY(res_key_sums_finish(by_key, err));
    RES_TRY(res_vec_extend(&table->tallies, table->keys.rows.count, err));
    uint32_t key;
    for (res_cell cell; res_key_sums_take(by_key, &key, &cell);) {
        cell.run = source.run;
        RES_TRY(add_to(&table->tallies.items[key], cell, err));
    }
    return RES_OK;
}

static int64_t sampled_total(const res_catalog *catalog, res_event_source source)
{
    res_sum_iterator sums = res_sums_of(catalog, &source, 1);
    if (!sums.skips_fillers)
        return res_source_data(catalog, source)->total.value * source.factor;
    int64_t total = 0;
    for (const res_sum *sum; (sum = res_sums_next(&sums));)
        total += sum->value;
    return total;
}

static res_status add_whole_run(const res_table *table, tally *t, res_event_source source,
                                res_error *err)
{
    const res_catalog *catalog = table->keys.catalog;
    const res_event_data *data = res_source_data(catalog, source);
    res_source_totals portion =
        res_source_portion(catalog, &catalog->events.items[table->event], source);
    bool is_counter = data->event.flags & RES_EVENT_COUNTED_ONLY;
    int64_t value =
        is_counter ? portion.counter.value * source.factor : sampled_total(catalog, source);
    t->run_count += portion.run_count;
    t->has_collapsed_run |= data->event.run_count > 1;
    return add_to(t, (res_cell){value, value, data->total.count, source.run}, err);
}

static res_status add_source(res_table *table, res_key_sums *by_key, res_event_source source,
                             res_error *err)
{
    res_keys *keys = &table->keys;
    RES_TRY(res_cancel_check(&keys->catalog->cancel, err));
    const res_run *run = keys->catalog->result->runs.items[source.run];
    uint32_t key = 0;
    RES_TRY(add_whole_run(table, &table->whole_tally, source, err));
    table->whole_tally.has_collapsed_run |= run->members.count > 1;
    RES_TRY(res_keys_enter_run(keys, run, &key, err));
    if (!res_keys_follow_runs(keys))
        return add_sums(table, by_key, source, err);
    RES_TRY(res_vec_extend(&table->tallies, keys->rows.count, err));
    table->tallies.items[key].has_collapsed_run |= run->members.count > 1;
    return add_whole_run(table, &table->tallies.items[key], source, err);
}

/* Squares are added as integers, so that the order of the runs cannot change a digit. */
static double standard_error(const res_row *row, bool of_total)
{
    int64_t runs = (int64_t)row->run_count;
    int64_t sum = of_total ? row->total : row->self;
    __int128 centre = sum / runs;
    unsigned __int128 squares =
        (unsigned __int128)(centre * centre) * (row->run_count - row->cell_count);
    for (size_t i = 0; i < row->cell_count; i++) {
        __int128 distance = (of_total ? row->cells[i].total : row->cells[i].self) - centre;
        unsigned __int128 size = (unsigned __int128)(distance < 0 ? -distance : distance);
        squares += size * size;
    }
    double offset = (double)(sum % runs);
    double variance = ((double)squares - offset * offset / (double)runs) / (double)(runs - 1);
    return sqrt(fmax(variance, 0) / (double)runs);
}

/* Most rows share their number of runs, and so their quantile. */
typedef struct quantile {
    uint64_t run_count;
    double t;
} quantile;

static void finish_row(res_row *row, const tally *t, const tally *runs, quantile *last)
{
    row->cells = t->cells.items;
    row->cell_count = t->cells.count;
    row->run_count = runs->run_count;
    for (size_t i = 0; i < t->cells.count; i++) {
        row->self += t->cells.items[i].self;
        row->total += t->cells.items[i].total;
        row->samples += t->cells.items[i].samples;
    }
    row->self_ci95 = row->total_ci95 = NAN;
    if (row->run_count < 2 || runs->has_collapsed_run)
        return;
    if (last->run_count != row->run_count)
        *last = (quantile){row->run_count, res_student_quantile(0.05, (double)row->run_count - 1)};
    row->self_ci95 = last->t * standard_error(row, false);
    row->total_ci95 = last->t * standard_error(row, true);
}

static int by_self(const void *left, const void *right, void *catalog)
{
    const res_row *a = left;
    const res_row *b = right;
    int order = RES_COMPARE((__int128)b->self * a->run_count, (__int128)a->self * b->run_count);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->module, b->module);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : RES_COMPARE(a->number, b->number);
    if (order || a->symbol == RES_NOT_FOUND)
        return order;
    order = res_symbol_compare(res_catalog_symbol(catalog, a->symbol),
                               res_catalog_symbol(catalog, b->symbol));
    return order ? order : RES_COMPARE(b->total, a->total);
}

/* An independent row counts only in the runs that measured it. */
static res_status count_own_runs(res_table *table, res_error *err)
{
    const res_catalog *catalog = table->keys.catalog;
    const res_sources *sources = &catalog->events.items[table->event].sources;
    RES_AUTO_FREE uint64_t *weights = NULL;
    RES_TRY(res_allocate(&weights, catalog->result->runs.count, err));
    for (size_t i = 0; i < sources->count; i++)
        weights[sources->items[i].run] +=
            res_source_data(catalog, sources->items[i])->event.run_count;
    for (size_t i = 0; i < table->tallies.count; i++) {
        tally *t = &table->tallies.items[i];
        t->has_collapsed_run = table->whole_tally.has_collapsed_run;
        for (size_t j = 0; j < t->cells.count; j++)
            t->run_count += weights[t->cells.items[j].run];
    }
    return RES_OK;
}

/* Runs that measured fewer rows are filled with means, so their totals vary too little. */
static void drop_uneven_interval(res_row *row)
{
    for (size_t i = 1; i < row->cell_count; i++) {
        if (row->cells[i].samples != row->cells[0].samples)
            row->self_ci95 = row->total_ci95 = NAN;
    }
}

static void finish_rows(res_table *table)
{
    res_keys *keys = &table->keys;
    quantile last = {0};
    size_t kept = 0;
    for (size_t i = 0; i < table->tallies.count; i++) {
        const tally *t = &table->tallies.items[i];
        if (!t->cells.count)
            continue;
        keys->rows.items[kept] = keys->rows.items[i];
        finish_row(&keys->rows.items[kept++], t,
                   res_keys_follow_runs(keys) || table->has_independent_rows ? t
                                                                             : &table->whole_tally,
                   &last);
    }
    keys->rows.count = kept;
    if (kept)
        qsort_r(keys->rows.items, kept, sizeof(res_row), by_self, (void *)keys->catalog);
    table->whole = res_blank_row;
    finish_row(&table->whole, &table->whole_tally, &table->whole_tally, &last);
    if (!keys->catalog->has_independent_rows)
        return;
    drop_uneven_interval(&table->whole);
    for (size_t i = 0; i < kept; i++)
        drop_uneven_interval(&keys->rows.items[i]);
}

res_status res_table_create(const res_catalog *catalog, uint32_t event, const res_table_opts *opts,
                            res_table **out, res_error *err)
{
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_catalog_check_event(catalog, event, err));
    RES_TRY(res_allocate(&table, 1, err));
    table->event = event;
    RES_TRY(res_keys_init(&table->keys, catalog, opts, err));
    table->has_independent_rows = res_rows_are_independent(catalog->result, table->keys.opts.by);
    const res_sources *sources = &catalog->events.items[event].sources;
    RES_SCOPED(res_key_sums_deinit) res_key_sums by_key = {&table->keys, sources->count > 1};
    for (size_t i = 0; i < sources->count; i++)
        RES_TRY(add_source(table, &by_key, sources->items[i], err));
    if (table->has_independent_rows)
        RES_TRY(count_own_runs(table, err));
    finish_rows(table);
    *out = RES_TAKE(table);
    return RES_OK;
}

res_table_origin res_table_get_origin(const res_table *table)
{
    return (res_table_origin){table->keys.catalog, table->event, &table->keys.opts};
}

const res_event *res_table_event(const res_table *table)
{
    return res_catalog_event(table->keys.catalog, table->event);
}

size_t res_table_row_count(const res_table *table)
{
    return table->keys.rows.count;
}

const res_row *res_table_row(const res_table *table, size_t index)
{
    return index < table->keys.rows.count ? &table->keys.rows.items[index] : NULL;
}

const res_row *res_table_whole(const res_table *table)
{
    return &table->whole;
}
