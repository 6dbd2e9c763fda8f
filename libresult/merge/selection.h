/* A filter, worked out for the tables of one result. */
#ifndef MERGE_SELECTION_H
#define MERGE_SELECTION_H

#include "merge/visibility.h"
#include "model/result.h"

#include <result/merge.h>

/* A zeroed one, and one from no filter, selects everything. */
typedef struct res_selection {
    res_filter filter;
    bool *stacks;     /* NULL unless it picks by function */
    bool *label_sets; /* NULL unless it picks by label */
    res_visibility visibility;
    bool picks_samples;
    char *text; /* its conditions on samples and frames, in words; NULL if it has none */
} res_selection;

RES_MUST_USE res_status res_selection_init(res_selection *selection, const res_filter *filter,
                                           const res_result *result, res_error *err);
void res_selection_deinit(res_selection *selection);

/* Whether the filter can leave out whole runs. */
bool res_filter_picks_runs(const res_filter *filter);

bool res_selection_has_run(const res_selection *selection, const res_run *run);
bool res_selection_has_thread(const res_selection *selection, const res_thread *thread);

/* A task has the labels of the samples inside it. Its totals cannot be cut by time or function. */
bool res_selection_has_task(const res_selection *selection, const res_task *task);

static inline bool res_selection_is_timed(const res_selection *selection)
{
    return selection->filter.from_ns || selection->filter.to_ns;
}

static inline bool res_selection_has_labels(const res_selection *selection, uint32_t labels)
{
    return !selection->label_sets || selection->label_sets[labels];
}

static inline bool res_selection_has_stack(const res_selection *selection, uint32_t stack)
{
    return !selection->stacks || selection->stacks[stack];
}

/* RES_E_MISMATCH, with a message that repeats the conditions on runs. */
res_status res_selection_refuse_empty(const res_filter *filter, const char *name, res_error *err);

/* Checks a caller's filter, which may be NULL, and copies it but not what it points to. */
RES_MUST_USE res_status res_filter_copy(res_filter *ours, const res_filter *theirs, res_error *err);

#endif
