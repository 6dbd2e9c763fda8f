/* Finds the process that --process names. */
#ifndef RCOLLECT_TARGETS_PROCESS_NAME_H
#define RCOLLECT_TARGETS_PROCESS_NAME_H

#include "support/error.h"

#include <sys/types.h>

/* A part of a name will do where no process has the whole: "testpmd" finds dpdk-testpmd. With
 * `takes_tree`, several may match if they descend from one of them, and that is the one found. */
RES_MUST_USE res_status process_find_by_name(const char *name, bool takes_tree, pid_t *pid,
                                             const res_listener *listener, res_error *err);

#endif
