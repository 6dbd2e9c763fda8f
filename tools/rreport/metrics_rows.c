#include "rreport/metrics_rows.h"

#include "common/grouping.h"
#include "common/units.h"
#include "support/handles.h"

#include <math.h>

double metric_value(const analysis_variant *variant, const metric_reading *reading, size_t index)
{
    metric_unit unit = variant->metrics.items[index].unit;
    return reading->values[VALUE_METRICS + index] *
           (unit == UNIT_PERCENT || unit == UNIT_SHARE ? 100 : 1);
}

bool metric_has_few_samples(const metric_reading *reading)
{
    return reading->samples < METRIC_ENOUGH_SAMPLES;
}

void metric_add_cell(grid *g, metric_unit unit, double value)
{
    if (isnan(value))
        grid_add(g, "");
    else if (unit == UNIT_COUNT || unit == UNIT_NANOSECONDS)
        grid_add(g, (unit == UNIT_COUNT ? units_count : units_duration)(value).text);
    else if (unit == UNIT_RATIO)
        grid_addf(g, "%.2f", value);
    else
        grid_addf(g, "%.1f%%", value);
}

static res_status add_table(joined_rows *joined, uint32_t event, res_error *err)
{
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_table_create(joined->r->catalog, event, &joined->r->by, &table, err));
    RES_TRY(res_vec_reserve(&joined->tables, 1, err));
    joined->tables.items[joined->tables.count++] = RES_TAKE(table);
    joined->table_of_event[event] = (uint32_t)joined->tables.count;
    return RES_OK;
}

static res_status find_key(res_pool *keys, const res_row *row, uint32_t *id, res_error *err)
{
    const char *texts[] = {row->name, row->module, row->file};
    for (size_t i = 0; i < RES_COUNT_OF(texts); i++)
        RES_TRY(res_pool_intern_text(&keys[0], &texts[i], err));
    const int64_t key[] = {row->symbol, row->number, res_pool_entry_id(texts[0]),
                           res_pool_entry_id(texts[1]), res_pool_entry_id(texts[2])};
    return res_pool_intern(&keys[1], key, sizeof key, id, err);
}

/* `keys` is a pool of texts and one of rows. */
static res_status join_table(joined_rows *joined, size_t table, res_pool *keys, res_error *err)
{
    const res_row *row;
    for (size_t i = 0; (row = res_table_row(joined->tables.items[table], i)); i++) {
        int64_t value = joined->r->includes_callees ? row->total : row->self;
        if (!value && !joined->are_runs)
            continue;
        uint32_t id;
        RES_TRY(find_key(keys, row, &id, err));
        if (id == joined->rows.count) {
            joined_row added = {row, .weight = table ? 0 : (double)value, .arrival = id};
            added.of_table =
                res_arena_calloc(&joined->arena, joined->tables.count, sizeof(const res_row *));
            if (!added.of_table)
                return res_fail_memory(err);
            RES_TRY(res_vec_push(&joined->rows, added, err));
        }
        joined->rows.items[id].of_table[table] = row;
    }
    return RES_OK;
}

static int by_weight(const void *left, const void *right)
{
    const joined_row *a = left;
    const joined_row *b = right;
    int order = RES_COMPARE(b->weight, a->weight);
    return order ? order : RES_COMPARE(a->arrival, b->arrival);
}

res_status joined_rows_init(joined_rows *joined, const report *r, const analysis_binding *binding,
                            res_error *err)
{
    *joined = (joined_rows){r, binding, grouping_is_runs(&r->by, r->result)};
    RES_TRY(res_allocate(&joined->table_of_event, res_catalog_event_count(r->catalog), err));
    RES_TRY(res_allocate(&joined->parts, binding->inputs.count, err));
    for (size_t i = 0; r->by.by != RES_BY_EVENT && i < binding->inputs.count; i++) {
        uint32_t event = binding->inputs.items[i].matched;
        if (!joined->table_of_event[event])
            RES_TRY(add_table(joined, event, err));
    }
    res_pool keys[2] = {0};
    res_status status = RES_OK;
    for (size_t i = 0; status == RES_OK && i < joined->tables.count; i++)
        status = join_table(joined, i, keys, err);
    res_pool_deinit(&keys[0]);
    res_pool_deinit(&keys[1]);
    res_vec_sort(&joined->rows, by_weight);
    return status;
}

void joined_rows_deinit(joined_rows *joined)
{
    for (size_t i = 0; i < joined->tables.count; i++)
        res_table_destroy(joined->tables.items[i]);
    res_vec_deinit(&joined->tables);
    res_vec_deinit(&joined->rows);
    free(joined->table_of_event);
    free(joined->parts);
    res_arena_deinit(&joined->arena);
}

static int by_run(const void *run, const void *cell)
{
    return RES_COMPARE(*(const uint32_t *)run, ((const res_cell *)cell)->run);
}

static input_part part_of(const joined_rows *joined, const metric_input *input, const res_row *row,
                          bool uses_counters)
{
    const report *r = joined->r;
    const res_cell *cell =
        row ? bsearch(&input->run, row->cells, row->cell_count, sizeof *cell, by_run) : NULL;
    if (uses_counters)
        return (input_part){cell ? input->counted : NAN, NAN};
    if (isnan(input->sampled) || (!cell && joined->are_runs))
        return (input_part){NAN, NAN};
    input_part part = {0};
    if (cell)
        part = (input_part){input->unit * (double)(r->includes_callees ? cell->total : cell->self),
                            (double)cell->samples};
    /* Tables count only a row's own samples, so those below it go by its share of the event. */
    if (r->includes_callees && input->sampled > 0)
        part.samples = fmax(part.samples, round(input->samples * part.value / input->sampled));
    part.samples = isnan(input->samples) ? NAN : part.samples;
    return part;
}

void joined_rows_read(const joined_rows *joined, size_t row, bool uses_counters,
                      metric_reading *reading)
{
    const analysis_binding *b = joined->binding;
    const res_row *key = joined->rows.items[row].key;
    size_t first = 0;
    size_t end = b->inputs.count;
    /* With a row for each run, reading every run's inputs for each would be quadratic. */
    if (joined->r->by.by == RES_BY_RUN && key->cell_count) {
        first = binding_find_run(b, key->cells[0].run);
        end = binding_find_run(b, key->cells[key->cell_count - 1].run + UINT64_C(1));
    }
    for (size_t i = first; i < end; i++) {
        const metric_input *input = &b->inputs.items[i];
        size_t table = joined->table_of_event[input->matched] - 1;
        joined->parts[i] =
            part_of(joined, input, joined->rows.items[row].of_table[table], uses_counters);
    }
    binding_read(b, joined->parts, first, end,
                 (uses_counters ? 0 : READ_SAMPLED) | (joined->r->sums_runs ? READ_SUMS : 0),
                 reading);
}
