/* Copies, filters and merges the runs of results into a writer. */
#ifndef RESULT_MERGE_H
#define RESULT_MERGE_H

#include <result/reader.h>
#include <result/writer.h>

#define RES_FILTER_DAILY 1U /* the range of starts is one of every day. Since 1.1 */
/* Shows the functions of scripts and managed code, as if `show` matched them. Since 1.1 */
#define RES_FILTER_SCRIPTS 2U

/* Picks runs and samples. All conditions that are set must hold. A run that a condition on samples
 * applies to gets a new id, and loses its whole-run counters. */
typedef struct res_filter {
    uint32_t struct_size;
    uint32_t flags; /* RES_FILTER_* */
    /* Runs, by res_run_value. Of several values for one key, any may match. */
    const res_pair *where;
    uint64_t where_count;
    const char *thread;     /* a name or a tid */
    const char *process;    /* a name or a pid */
    const char *function;   /* an extended regular expression that some frame's name matches */
    const res_pair *labels; /* of samples, matched like `where` */
    uint64_t label_count;
    uint64_t from_ns; /* since the run's origin; a range needs a time line */
    uint64_t to_ns;   /* 0 means the end */
    /* Runs, by their start_unix_ns: from the first on, and before the second unless that is 0. A
     * daily range counts from midnight UTC, and passes midnight if it ends before it begins.
     * RES_E_UNSUPPORTED: a run that `where` picks has no start, or is the sum of several.
     * Since 1.1. */
    int64_t started_from_ns;
    int64_t started_to_ns;
    /* Frames. If `show` has patterns, only the frames that match one stay, and those that match one
     * of `hide` never do. The others are charged to their callers, or to a function `[hidden]` if
     * none is left. The run gets a new id, and keeps its totals and counters.
     * A pattern is a name or an extended regular expression, for the function, its module or its
     * script; with a slash, also for the paths of the module and the source file. The conditions
     * above see the whole stack, and a resolver's names come too late. Since 1.1 */
    const char *const *show;
    uint64_t show_count;
    const char *const *hide;
    uint64_t hide_count;
} res_filter;

/* Gives frames to a location of the source that has none, adding their functions to `writer`.
 * The frames must live until the next call. It leaves *count at 0 if it has none either. A status
 * other than RES_OK ends the copy; `err` may be NULL. */
typedef res_status res_resolver(void *context, const res_module *module,
                                const res_location *location, res_writer *writer,
                                const res_frame **frames, size_t *count, res_error *err);

typedef struct res_copy_opts {
    uint32_t struct_size;
    uint32_t flags; /* none yet */
    const res_filter *filter;
    res_listener listener;
    res_resolver *resolve; /* may be NULL */
    void *resolve_context;
} res_copy_opts;

/* Appends the runs of `source`, with their time lines if the writer keeps those.
 * RES_E_MISMATCH: the filter selects no run, or res_writer_end_run refuses one as a repeat. */
RES_API RES_MUST_USE res_status res_writer_copy(res_writer *writer, const res_result *source,
                                                const res_copy_opts *opts, res_error *err);

typedef struct res_merger res_merger;

typedef struct res_merger_opts {
    uint32_t struct_size;
    uint32_t flags; /* none yet */
    /* Keys of res_run_value, separated by commas: runs that agree on them become one run.
     * "all" makes one run of all. */
    const char *collapse;
    const res_filter *filter; /* its texts and pairs must outlive the merger */
    res_listener listener;    /* told of repeated runs, and of runs whose mean would mislead */
} res_merger_opts;

/* Merges results into `writer`, which must outlive the merger. Time lines are dropped. While runs
 * collapse, do not flush the writer. After a failure, only destroying both is of use. */
RES_API RES_MUST_USE res_status res_merger_create(res_writer *writer, const res_merger_opts *opts,
                                                  res_merger **out, res_error *err);

RES_API void res_merger_destroy(res_merger *merger);

/* Adds the runs of `source`, which may be closed afterwards. A run met before counts once.
 * RES_E_MISMATCH: an id returns with other sums, or is whole only once, or collapsed runs partly
 * overlap. */
RES_API RES_MUST_USE res_status res_merger_add(res_merger *merger, const res_result *source,
                                               res_error *err);

/* Ends the merge, and gives the number of runs in it unless `run_count` is NULL. The caller then
 * finishes the writer. RES_E_MISMATCH: the inputs have no event in common, or the filter left no
 * run. */
RES_API RES_MUST_USE res_status res_merger_finish(res_merger *merger, uint64_t *run_count,
                                                  res_error *err);

#endif
