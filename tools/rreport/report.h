/* What a view is given, and the views. */
#ifndef RREPORT_REPORT_H
#define RREPORT_REPORT_H

#include "common/grid.h"
#include "common/input.h"

#include <result/result.h>
#include <result/utilization.h>

typedef enum report_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_XML } report_format;

typedef struct report {
    const res_result *result;
    const res_catalog *catalog;
    const input_options *input; /* says where binaries are */
    FILE *out;
    res_table_opts by;
    report_format format;
    uint32_t event;     /* the one that was asked for, else the one to show first */
    bool has_one_event; /* it was asked for */
    bool sums_runs;
    bool folds_inlines;
    bool picks_samples; /* a filter left only some samples of each run */
    bool picks_threads; /* and only some of its threads */
    bool sorts_by_total;
    bool includes_callees;    /* in the rows of metrics */
    bool reads_source;        /* source files may be read from disk */
    uint64_t row_limit;       /* 0 for the view's own default */
    uint64_t depth_limit;     /* 0 for none */
    double threshold_percent; /* negative for the view's own default */
    const char *function;     /* the one that the view is about; NULL for the hottest */
    cli_words source_dirs;
    const char *analysis; /* NULL for the one that suits the input, and so for the variant */
    const char *variant;
    const char *core; /* NULL for each kind in text, and else for the busiest */
} report;

typedef res_status report_view(const report *r, res_error *err);

report_view report_summary;
report_view report_hotspots;
report_view report_callers;
report_view report_callees;
report_view report_top_down;
report_view report_bottom_up;
report_view report_source;
report_view report_assembly;
report_view report_tasks;
report_view report_metrics;
report_view report_memory;
report_view report_runs;
report_view report_html;

/* The one view that opens its input itself. The report has no result and no catalog. */
RES_MUST_USE res_status report_verify(const report *r, input_options *source, const char *input,
                                      res_error *err);

RES_DEFINE_SCOPED(res_cpu_histogram, res_cpu_histogram_destroy)
RES_DEFINE_SCOPED(res_usage_split, res_usage_split_destroy)

/* ---- Figures ---- */

/* Whether a view of all events includes this one. */
bool report_shows_event(const report *r, uint32_t event);

/* Whether the event's values come with numbers of samples. */
bool report_has_counts(const res_event *event);

/* What divides a sum over `run_count` runs into the figure that the report shows. */
uint64_t report_divisor(const report *r, uint64_t run_count);

/* That figure. */
double report_shown(const report *r, double sum, uint64_t run_count);

/* An event over all runs in use; its counter, if it was only counted. */
typedef struct report_total {
    int64_t value;
    uint64_t samples;
    uint64_t run_count;
} report_total;

RES_MUST_USE res_status report_event_total(const report *r, uint32_t event, report_total *total,
                                           res_error *err);

/* Splits a table by CPU utilization. *split stays NULL unless its event is CPU time or cycles. */
RES_MUST_USE res_status report_split_time(const res_table *table, res_usage_split **split,
                                          res_error *err);

/* Whether any stack has a caller. */
bool report_has_stacks(const report *r);

/* When the earliest run in use started, in Unix nanoseconds; 0 if unknown. */
int64_t report_first_start(const report *r);

/* Whether runs of side=base and of side=new are in use. Their mean describes neither program. */
bool report_mixes_sides(const report *r);

/* ---- Printing ---- */

/* Prints a grid in the report's format. */
RES_MUST_USE res_status report_print(const report *r, const grid *g, res_error *err);

/* Adds a cell with a sum's figure as an exact decimal. */
void report_add_exact(grid *g, const res_event *event, int64_t sum, uint64_t divisor);

/* Adds a cell with a number of samples, which is empty where the event has none. */
void report_add_samples(grid *g, const res_event *event, uint64_t samples);

terminal_style report_usage_style(res_usage usage);

/* Prints a line with text from the input in it, made safe for a terminal and wrapped to fit. */
void report_print_line(const report *r, terminal_style style, const char *format, ...)
    RES_PRINTF(3);

/* Prints the event's name and total, from the whole of one of its tables. */
void report_print_heading(const report *r, const res_event *event, const res_row *whole);

/* Prints these rows of a table of the report's event, as the hotspots view does. `split` may be
 * NULL. */
RES_MUST_USE res_status report_print_rows(const report *r, const res_table *table,
                                          const res_usage_split *split, const res_ids *rows,
                                          bool has_margin, res_error *err);

/* Says why the report's event has no rows. */
void report_print_no_samples(const report *r);

/* Says so if there are other events than the one shown. */
void report_print_other_events(const report *r);

#endif
