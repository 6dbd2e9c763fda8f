/* The summary view's parts. */
#ifndef RREPORT_SUMMARY_H
#define RREPORT_SUMMARY_H

#include "rreport/facts.h"

/* How many of the hotspots the summary shows. */
static inline size_t summary_hotspot_count(const report *r, const facts *f)
{
    size_t limit = r->row_limit ? r->row_limit : FACTS_USUAL_ROWS;
    size_t count = 0;
    for (const res_row *row; count < limit && (row = res_table_row(f->hotspots, count));) {
        if (!row->self)
            break;
        count++;
    }
    return count;
}

/* As CSV, JSON or XML. */
RES_MUST_USE res_status summary_print_structured(const report *r, const facts *f, res_error *err);

#endif
