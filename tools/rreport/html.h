/* The parts of the report's page. tools/page/script/report/types.js describes what they add. */
#ifndef RREPORT_HTML_H
#define RREPORT_HTML_H

#include "page/page.h"
#include "rreport/report.h"

enum { HTML_SERIES = 5 };

/* The functions that have a colour of their own on an event's time line. */
typedef struct html_series {
    uint32_t symbols[HTML_SERIES];
    uint32_t count;
} html_series;

html_series html_choose_series(const res_table *table);

/* Adds an EventData, from the event's table by function. */
RES_MUST_USE res_status html_add_event(page *p, const report *r, uint32_t event,
                                       const res_table *table, res_error *err);

/* Adds the source listings of the table's functions that are on the page. */
RES_MUST_USE res_status html_add_listings(page *p, const report *r, uint32_t event,
                                          const res_table *table, res_error *err);

/* `series` has an entry for each of the catalog's events. */
RES_MUST_USE res_status html_add_timelines(page *p, const report *r, const html_series *series,
                                           res_error *err);

#endif
