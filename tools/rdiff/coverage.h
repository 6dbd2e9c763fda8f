/* Finds where the samples of one side miss more of the work than those of the other, and takes the
 * verdict from every row whose change could be no more than that. */
#ifndef RDIFF_COVERAGE_H
#define RDIFF_COVERAGE_H

#include "rdiff/diff.h"

/* Sets the event's `unseen` and the fields after it, and marks the rows that are withheld. */
RES_MUST_USE res_status coverage_check(diff *d, diff_event *of, res_error *err);

#endif
