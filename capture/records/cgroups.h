/* Turns the cgroup ids that samples carry into the label "cgroup". */
#ifndef CAPTURE_RECORDS_CGROUPS_H
#define CAPTURE_RECORDS_CGROUPS_H

#include "support/pool.h"

#include <result/writer.h>

/* Zeroed, it knows none. */
typedef struct res_cgroups {
    res_pool paths;
    res_map path_by_id;
    res_ids labels_by_path; /* 0 until a sample needs them, so that the file names no other */
    uint64_t unknown_samples;
    res_pool earlier_paths; /* before the last rotation */
    res_map earlier_path_by_id;
} res_cgroups;

void res_cgroups_deinit(res_cgroups *cgroups);

/* Goes on to another writer. A cgroup is forgotten unless it is named or sampled again before the
 * next rotation. */
void res_cgroups_rotate(res_cgroups *cgroups);

RES_MUST_USE res_status res_cgroups_name(res_cgroups *cgroups, uint64_t id, const char *path,
                                         res_error *err);

/* The label set of a sample. An id that has no name gets none, and is counted. */
RES_MUST_USE res_status res_cgroups_label(res_cgroups *cgroups, res_writer *writer, uint64_t id,
                                          uint32_t *labels, res_error *err);

#endif
