/* --fail-above: which rows are regressions, and whether the runs can tell at all. */
#ifndef RDIFF_GATE_H
#define RDIFF_GATE_H

#include "rdiff/diff.h"

/* Marks the rows that fail, and sets the diff's counts. Does nothing without a gate.
 * RES_E_UNSUPPORTED: it cannot judge, and so must not pass. */
RES_MUST_USE res_status gate_judge(diff *d, res_error *err);

/* Names the rows that failed on standard error, so that a CI log says why the job did. */
void gate_name_failures(const diff *d);

#endif
