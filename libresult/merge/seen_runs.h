/* Remembers which runs a merge has met, so that none counts twice. */
#ifndef MERGE_SEEN_RUNS_H
#define MERGE_SEEN_RUNS_H

#include "merge/lookalikes.h"

/* A zeroed one is empty. */
typedef struct res_seen_runs {
    res_pool ids;     /* of plain runs and of the members of collapsed ones */
    res_ids entry_of; /* by id */
    RES_VEC(struct res_seen_runs_entry {
        uint64_t digest;
        uint32_t id_count;
        uint32_t input;
        bool is_partial;
        bool is_export; /* which keeps less than its source, so their digests differ */
    }) entries;
    res_pool inputs;
    uint64_t *leaf_hashes;     /* by location of the present result */
    RES_VEC(uint64_t) digests; /* by event of the present run */
    uint64_t repeats;
    res_pool averaged_ids; /* of the runs that went into the exports of several runs */
    res_ids averaged_in;   /* by those ids: the input */
    res_lookalikes lookalikes;
} res_seen_runs;

void res_seen_runs_deinit(res_seen_runs *seen_runs);

/* Call it before the runs of each result. */
RES_MUST_USE res_status res_seen_runs_enter(res_seen_runs *seen_runs, const res_result *result,
                                            res_error *err);

/* *is_new is false for a run that was met before with the same sums or as an export, and for an
 * export of runs that were. */
RES_MUST_USE res_status res_seen_runs_add(res_seen_runs *seen_runs, const res_result *result,
                                          const res_run *run, const res_listener *listener,
                                          bool *is_new, res_error *err);

/* Tells of the repeats that were too many to name, and of runs that an export counts again. */
void res_seen_runs_conclude(const res_seen_runs *seen_runs, const res_listener *listener);

#endif
