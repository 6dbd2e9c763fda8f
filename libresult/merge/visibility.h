/* The frames of one result that a filter's `show`, `hide` and RES_FILTER_SCRIPTS leave. */
#ifndef MERGE_VISIBILITY_H
#define MERGE_VISIBILITY_H

#include "model/tables.h"

#include <result/merge.h>

/* A zeroed one shows everything. */
typedef struct res_visibility {
    bool *frames;    /* by row of the table of frames */
    bool *locations; /* those that keep a frame, or are shown though they have no name */
} res_visibility;

bool res_filter_hides_frames(const res_filter *filter);

RES_MUST_USE res_status res_visibility_init(res_visibility *visibility, const res_filter *filter,
                                            const res_tables *tables, res_error *err);
void res_visibility_deinit(res_visibility *visibility);

#endif
