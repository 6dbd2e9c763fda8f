/* Finds a command's processes in /proc, also those whose parent has ended. */
#ifndef RCOLLECT_TARGETS_DESCENDANTS_H
#define RCOLLECT_TARGETS_DESCENDANTS_H

#include "rcollect/targets/process_table.h"

typedef struct descendant_search {
    res_ids strangers;  /* the pids that there were before the command */
    const char *marker; /* a NAME=VALUE that only its environment has; NULL for none */
    process_list found; /* by the latest search, by rising pid */
} descendant_search;

/* Before the command's process is created. */
RES_MUST_USE res_status descendants_init(descendant_search *search, const char *marker,
                                         res_error *err);

void descendants_deinit(descendant_search *search);

/* Finds those that are running and were found before, are among the rising `known` pids or in a
 * session of theirs, or have the marker, and all that descend from these. */
RES_MUST_USE res_status descendants_search(descendant_search *search, const res_ids *known,
                                           res_error *err);

#endif
