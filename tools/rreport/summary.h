/* The summary view's parts. */
#ifndef RREPORT_SUMMARY_H
#define RREPORT_SUMMARY_H

#include "rreport/facts.h"

/* How many of the hotspots the summary shows. */
size_t summary_hotspot_count(const report *r, const facts *f);

/* As CSV, JSON or XML. */
RES_MUST_USE res_status summary_print_exact(const report *r, const facts *f, res_error *err);

#endif
