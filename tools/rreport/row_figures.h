/* Every event's self value, and the metrics that they give, for rows that are sets of locations:
 * the lines of a function, or its instructions. */
#ifndef RREPORT_ROW_FIGURES_H
#define RREPORT_ROW_FIGURES_H

#include "analysis/choice.h"
#include "rreport/report.h"

/* A location counts towards a row. It may count towards several. */
typedef struct row_charge {
    uint32_t location;
    uint32_t row;
} row_charge;

typedef RES_VEC(row_charge) row_charges;

/* A sum over all runs. */
typedef struct row_figure {
    int64_t self;
    uint64_t samples;
} row_figure;

/* A zeroed one is empty. */
typedef struct row_figures {
    const report *r;
    size_t row_count;
    res_ids events;      /* of the catalog: the report's own, then the others that it shows */
    row_figure *figures; /* by position in `events`, then by row */
    RES_VEC(struct run_figure) by_run;
} row_figures;

void row_figures_deinit(row_figures *all);

/* With `has_all_events`, --event limits nothing. */
RES_MUST_USE res_status row_figures_gather(row_figures *all, const report *r,
                                           const row_charges *charges, size_t row_count,
                                           bool has_all_events, res_error *err);

static inline const row_figure *row_figures_of(const row_figures *all, size_t position)
{
    return all->figures + position * all->row_count;
}

bool row_figures_has_any(const row_figures *all, size_t row);

/* Adds a column of text for each event but the first. They go first when room is short. */
void row_figures_add_columns(const row_figures *all, grid *g, unsigned spare);

/* Adds their cells. `row` may be RES_NOT_FOUND. `run_counts` is by position in `events`; NULL
 * stands for all runs. */
void row_figures_add_cells(const row_figures *all, grid *g, size_t row, const uint64_t *run_counts);

/* Says what those columns are, or else that there are other events. */
void row_figures_explain(const row_figures *all);

/* A zeroed one has no metrics. */
typedef struct row_metrics {
    analysis_choice choice;
    res_ids shown;     /* the variant's metrics that are not 0 in some row */
    double *values;    /* by row, then by metric of the variant; NaN if it has none */
    bool *is_doubtful; /* by row: it rests on few samples */
} row_metrics;

void row_metrics_deinit(row_metrics *metrics);

/* Takes the analysis as the metrics view does. One event, or no analysis that fits, gives none.
 * The figures must be those of all events. */
RES_MUST_USE res_status row_metrics_init(row_metrics *metrics, row_figures *all, res_error *err);

const analysis_metric *row_metrics_metric(const row_metrics *metrics, size_t position);

/* As people read it: a percentage counts to 100. */
double row_metrics_value(const row_metrics *metrics, size_t row, size_t position);

#endif
