/* The parts of the report's page. tools/page/script/report/types.js describes what they add. */
#ifndef RREPORT_HTML_H
#define RREPORT_HTML_H

#include "page/page.h"
#include "rreport/report.h"

/* Adds the members of a RunData for this run, which stands for `run_count` of them. */
void html_add_run(page *p, const report *r, uint32_t index, uint64_t run_count, double elapsed_ns);

/* Adds an EventData, from the event's table by function. */
RES_MUST_USE res_status html_add_event(page *p, const report *r, uint32_t event,
                                       const res_table *table, res_error *err);

/* Adds a CallTree. `flags` are those of res_tree_opts. */
RES_MUST_USE res_status html_add_tree(page *p, const report *r, uint32_t event, const char *key,
                                      uint32_t flags, res_error *err);

/* Adds the source listings of the table's functions that are on the page. */
RES_MUST_USE res_status html_add_listings(page *p, const report *r, uint32_t event,
                                          const res_table *table, res_error *err);

/* Adds a LineMetricsData, if the events give metrics. */
RES_MUST_USE res_status html_add_line_metrics(page *p, const report *r, res_error *err);

/* Adds a CodeData. */
RES_MUST_USE res_status html_add_code(page *p, const report *r, res_error *err);

/* Adds the longest tasks of the first runs. */
RES_MUST_USE res_status html_add_spans(page *p, const report *r, res_error *err);

/* Adds a SamplesData, if there is anything to select. It takes the room that is left, so it comes
 * last. */
RES_MUST_USE res_status html_add_samples(page *p, const report *r, res_error *err);

#endif
