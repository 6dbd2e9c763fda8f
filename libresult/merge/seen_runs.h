/* Remembers which runs a merge has met, so that none counts twice. */
#ifndef MERGE_SEEN_RUNS_H
#define MERGE_SEEN_RUNS_H

#include "model/result.h"

/* A zeroed one is empty. */
typedef struct res_seen_runs {
    res_pool ids;     /* of plain runs and of the members of collapsed ones */
    res_ids entry_of; /* by id */
    RES_VEC(struct res_seen_runs_entry {
        uint64_t digest;
        uint32_t id_count;
        uint32_t input;
        bool is_partial;
    }) entries;
    res_pool inputs;
    uint64_t *leaf_hashes; /* by location of the present result */
    uint64_t repeats;
} res_seen_runs;

void res_seen_runs_deinit(res_seen_runs *seen_runs);

/* Call it before the runs of each result. */
RES_MUST_USE res_status res_seen_runs_enter(res_seen_runs *seen_runs, const res_result *result,
                                            res_error *err);

/* *is_new is false for a run that was met before with the same sums. */
RES_MUST_USE res_status res_seen_runs_admit(res_seen_runs *seen_runs, const res_result *result,
                                            const res_run *run, const res_listener *listener,
                                            bool *is_new, res_error *err);

/* Tells of the repeats that were too many to name. */
void res_seen_runs_conclude(const res_seen_runs *seen_runs, const res_listener *listener);

#endif
