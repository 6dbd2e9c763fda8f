/* Joins the tables of all events that an analysis reads, so that each row has them side by side. */
#ifndef RREPORT_METRICS_ROWS_H
#define RREPORT_METRICS_ROWS_H

#include "analysis/binding.h"
#include "rreport/report.h"
#include "support/pool.h"

/* A count of N samples is uncertain by about its root: 10% at 100. */
enum { METRIC_ENOUGH_SAMPLES = 100 };

/* As people read it: a percentage counts to 100. */
double metric_value(const analysis_variant *variant, const metric_reading *reading, size_t index);

bool metric_has_few_samples(const metric_reading *reading);

/* Adds a cell with such a value; an empty one for NaN. */
void metric_add_cell(grid *g, metric_unit unit, double value);

typedef struct joined_row {
    const res_row *key;
    const res_row **of_table; /* NULL where a table lacks the row */
    double weight;            /* in the first table, by which rows are sorted */
    size_t arrival;
} joined_row;

/* A zeroed one is empty. Call joined_rows_deinit after a failure too. */
typedef struct joined_rows {
    const report *r;
    const analysis_binding *binding;
    bool are_runs; /* each row is made of whole runs */
    RES_VEC(res_table *) tables;
    uint32_t *table_of_event; /* by the catalog's event, plus one */
    RES_VEC(joined_row) rows;
    input_part *parts;
    res_arena arena;
} joined_rows;

RES_MUST_USE res_status joined_rows_init(joined_rows *joined, const report *r,
                                         const analysis_binding *binding, res_error *err);

void joined_rows_deinit(joined_rows *joined);

/* With `uses_counters`, which suits rows that are whole runs, the counters stand for the samples.
 */
void joined_rows_read(const joined_rows *joined, size_t row, bool uses_counters,
                      metric_reading *reading);

#endif
