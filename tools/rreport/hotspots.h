/* The hotspots view's table, for the views that share it. Its rows are those of the report's `by`.
 */
#ifndef RREPORT_HOTSPOTS_H
#define RREPORT_HOTSPOTS_H

#include "rreport/report.h"

/* Prints the rows of every event that is shown, as CSV or JSON. */
RES_MUST_USE res_status hotspots_print_exact(const report *r, res_error *err);

/* Prints a table of the report's event as text, and explains it. The table has rows. `legend` says
 * what Self and Total are, and may be NULL. */
RES_MUST_USE res_status hotspots_print_table(const report *r, const res_table *table,
                                             const char *legend, res_error *err);

#endif
