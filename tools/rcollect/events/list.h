/* --list. */
#ifndef RCOLLECT_EVENTS_LIST_H
#define RCOLLECT_EVENTS_LIST_H

#include "support/error.h"

/* Prints the events that this machine offers to this user. */
RES_MUST_USE res_status list_print_events(res_error *err);

#endif
