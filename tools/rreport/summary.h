/* The summary view's parts. */
#ifndef RREPORT_SUMMARY_H
#define RREPORT_SUMMARY_H

#include "rreport/facts.h"

/* How many of the hotspots the summary shows. */
size_t summary_hotspot_count(const report *r, const facts *f);

/* Whether a number of busy CPUs means the same in all of the histogram's runs. */
bool summary_can_judge(const res_cpu_histogram *histogram);

/* As CSV, JSON or XML. */
RES_MUST_USE res_status summary_print_exact(const report *r, const facts *f, res_error *err);

#endif
