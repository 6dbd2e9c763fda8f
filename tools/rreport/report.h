/* What a view is given, and the views. */
#ifndef RREPORT_REPORT_H
#define RREPORT_REPORT_H

#include "common/grid.h"

#include <result/result.h>

typedef enum report_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_XML } report_format;

typedef struct report {
    const res_result *result;
    const res_catalog *catalog;
    FILE *out;
    report_format format;
    res_table_opts by;
    uint32_t event;     /* the one that was asked for, else the one to show first */
    bool has_one_event; /* it was asked for */
    bool sums_runs;
    uint64_t row_limit; /* 0 for the view's own default */
} report;

typedef res_status report_view(const report *r, res_error *err);

report_view report_hotspots;

/* Prints a grid in the report's format. */
RES_MUST_USE res_status report_print(const report *r, const grid *g, res_error *err);

/* What divides a sum over `run_count` runs into the figure that the report shows. */
uint64_t report_divisor(const report *r, uint64_t run_count);

/* Adds a cell with that figure as an exact decimal. */
void report_add_exact(grid *g, const res_event *event, int64_t sum, uint64_t divisor);

/* Prints a line with text from the input in it, made safe for a terminal. */
void report_print_line(const report *r, terminal_style style, const char *format, ...)
    RES_PRINTF(3);

#endif
