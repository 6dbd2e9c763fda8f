/* Copies runs from one result into a writer, through a filter. */
#ifndef MERGE_COPY_H
#define MERGE_COPY_H

#include "merge/id_map.h"
#include "merge/selection.h"

/* A zeroed one may be deinitialised. */
typedef struct res_copier {
    const res_result *source;
    res_id_map id_map;
    res_selection selection;
    bool keeps_timelines;
    bool has_copied_any; /* sample or sum */
} res_copier;

RES_MUST_USE res_status res_copier_init(res_copier *copier, res_writer *writer,
                                        const res_result *source, const res_copy_opts *opts,
                                        res_error *err);
void res_copier_deinit(res_copier *copier);

/* Copies a whole run, as a new run of the writer. */
RES_MUST_USE res_status res_copy_run(res_copier *copier, uint32_t index, res_error *err);

/* Where the figures of a run go. */
typedef struct res_copy_target {
    uint32_t run;
    const uint32_t *events; /* by the source's event */
    bool is_collapsed;      /* it takes other runs too, and keeps no pids or tids */
} res_copy_target;

/* Adds a run's threads, samples or sums, counters and tasks to an open run. */
RES_MUST_USE res_status res_copy_figures(res_copier *copier, uint32_t index, res_copy_target target,
                                         res_error *err);

/* What remains true of a run's outcome after the filter. */
res_run_outcome res_copier_outcome(const res_copier *copier, const res_run *run);

/* The id that a run has after the filter. */
res_run_id res_copier_run_id(const res_copier *copier, res_run_id id);

/* An id that follows from another and from what was done to its run. */
res_run_id res_run_id_derive(res_run_id id, const void *bytes, size_t size);

/* A run's begin record as it is after filtering. */
res_run_info res_copier_info(const res_copier *copier, const res_run *run);

#endif
