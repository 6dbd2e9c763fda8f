/* Counts and samples a loop whose instructions are known, by the code that recordings use. */
#ifndef RCOLLECT_EVENTS_COUNTER_TEST_H
#define RCOLLECT_EVENTS_COUNTER_TEST_H

#include "rcollect/events/machine.h"

/* Prints a table for each kind of core. Clears *has_passed if a figure cannot be right. */
RES_MUST_USE res_status counter_test_run(const machine_traits *machine, bool *has_passed,
                                         res_error *err);

#endif
