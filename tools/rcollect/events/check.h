/* rcollect --check: what this user can record here, and whether the counters count right. */
#ifndef RCOLLECT_EVENTS_CHECK_H
#define RCOLLECT_EVENTS_CHECK_H

#include "support/error.h"

#include <stdbool.h>

/* Prints to standard output. Clears *has_passed if a counter gave a figure that cannot be right. */
RES_MUST_USE res_status check_machine(bool *has_passed, res_error *err);

#endif
