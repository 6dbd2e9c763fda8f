/* Finds where the samples of one side miss more of the work than those of the other, and takes the
 * verdict from every row whose change could be no more than that. */
#ifndef RDIFF_COVERAGE_H
#define RDIFF_COVERAGE_H

#include "rdiff/diff.h"

/* Sets the event's `unseen`, `why_withheld` and `withheld_rows`, and marks those rows. */
RES_MUST_USE res_status coverage_check(diff *d, diff_event *of, res_error *err);

#endif
