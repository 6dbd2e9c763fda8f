/* Reads a result. Opening loads its tables and sums; time lines stream from the file.
 *
 * Every id that a result hands out is valid in it. A run's lists are never NULL, even when they are
 * empty. */
#ifndef RESULT_READER_H
#define RESULT_READER_H

#include <result/model.h>

typedef struct res_result res_result;
typedef struct res_run res_run;
typedef struct res_timeline res_timeline;

#define RES_READ_VERIFY 1U /* also decode every time line and compare it with the stored sums */

typedef struct res_reader_opts {
    uint32_t struct_size;
    uint32_t flags;        /* RES_READ_* */
    res_listener listener; /* told where the file is damaged or unfinished */
    const char *name;      /* what messages call the file, if not its path */
    res_cancel cancel;     /* asked while the file is opened. Since 1.1 */
} res_reader_opts;

/* Opens a .res file. A damaged or unfinished file opens with its intact part, and fails with
 * RES_E_CORRUPT only if no run data is left. RES_E_FORMAT: it is no .res file.
 * RES_E_TOO_NEW: it needs a later release. RES_E_MISMATCH: it has a run twice, with different
 * sums. The file stays open until the result is closed. */
RES_API RES_MUST_USE res_status res_result_open(const char *path, const res_reader_opts *opts,
                                                res_result **out, res_error *err);

/* The same for an open file that can seek. The caller keeps `fd`, and may close it at once. */
RES_API RES_MUST_USE res_status res_result_open_fd(int fd, const res_reader_opts *opts,
                                                   res_result **out, res_error *err);

RES_API void res_result_close(res_result *result);

/* Whether a file that begins with these bytes is a .res file. */
RES_API bool res_result_recognize(const void *start, size_t size);

/* What messages call the result. */
RES_API const char *res_result_name(const res_result *result);

#define RES_RESULT_PARTIAL 1U /* the file or one of its runs is damaged or unfinished */
#define RES_RESULT_NEWER 2U   /* a later release added parts that were skipped */

RES_API uint32_t res_result_flags(const res_result *result);

/* ---- Shared tables. A table's count includes row 0, so it is its highest id plus one. ---- */

RES_API uint32_t res_result_module_count(const res_result *result);
RES_API uint32_t res_result_function_count(const res_result *result);
RES_API uint32_t res_result_location_count(const res_result *result);
RES_API uint32_t res_result_stack_count(const res_result *result);
RES_API uint32_t res_result_label_set_count(const res_result *result);

/* Module 0 is the unknown module, and has no path. */
RES_API const res_module *res_result_module(const res_result *result, uint32_t id);
RES_API const res_function *res_result_function(const res_result *result, uint32_t id);

/* Location 0 stands for the frames that a damaged file lost. */
RES_API const res_location *res_result_location(const res_result *result, uint32_t id);

/* A location's inline chain, innermost first. *count is 0 if it is unresolved. */
RES_API const res_frame *res_result_frames(const res_result *result, uint32_t location,
                                           size_t *count);

/* The stack table as an array, indexed by id. */
RES_API const res_stack *res_result_stacks(const res_result *result);

/* A label set, sorted by key. */
RES_API const res_label *res_result_labels(const res_result *result, uint32_t id, size_t *count);

/* Attachments are counted from 0. */
RES_API uint32_t res_result_attachment_count(const res_result *result);
RES_API const res_attachment *res_result_attachment(const res_result *result, uint32_t index);

/* A module's base name, as reports show it; "[unknown]" if it has no path. */
RES_API const char *res_module_name(const res_module *module);

/* ---- Runs ---- */

/* Runs are counted from 0. */
RES_API uint32_t res_result_run_count(const res_result *result);
RES_API const res_run *res_result_run(const res_result *result, uint32_t index);

/* These two have `get` because the plain names are those of their types. */
RES_API const res_run_info *res_run_get_info(const res_run *run);
RES_API const res_run_outcome *res_run_get_outcome(const res_run *run);

/* Facts that have no field of their own, in the order in which they were added. */
RES_API const res_pair *res_run_properties(const res_run *run, size_t *count);

/* The run's value for a key by which runs are selected and grouped: its label of that name, else
 * its "run" (the id), "host", "command", "cpu", "kernel" or "arch", else its first property of
 * that name. NULL if it has none. */
RES_API const char *res_run_value(const res_run *run, const char *key);

/* The ids of the runs that a collapsed run adds up, sorted. *count is 0 for any other run. */
RES_API const res_run_id *res_run_members(const res_run *run, size_t *count);

/* The number of runs that a run stands for: more than 1 only if it is collapsed. */
RES_API uint64_t res_run_weight(const res_run *run);

RES_API uint32_t res_run_event_count(const res_run *run);
RES_API const res_event *res_run_event(const res_run *run, uint32_t event);

/* An event's sums, in no promised order. */
RES_API const res_sum *res_run_sums(const res_run *run, uint32_t event, size_t *count);

/* The value and count of all of an event's sums. */
RES_API const res_sum *res_run_total(const res_run *run, uint32_t event);

/* NULL if the event was not counted. */
RES_API const res_counter *res_run_counter(const res_run *run, uint32_t event);

/* The run's threads as an array, indexed by id. Thread 0 has no ids and no names. */
RES_API const res_thread *res_run_threads(const res_run *run, size_t *count);

RES_API uint32_t res_run_task_count(const res_run *run);
RES_API const res_task *res_run_task(const res_run *run, uint32_t index);

/* ---- Time lines ---- */

RES_API bool res_run_has_timeline(const res_run *run);

/* A stretch of a time line. Each kind of record comes in the order in which it was written. */
typedef struct res_block {
    uint32_t struct_size;
    uint32_t reserved;
    const res_sample *samples;
    uint64_t sample_count;
    const res_switch *switches;
    uint64_t switch_count;
    const res_span *spans;
    uint64_t span_count;
} res_block;

/* Starts reading a run's time line, which may be empty. Close it before the result. Several may be
 * open at once, each on its own thread. */
RES_API RES_MUST_USE res_status res_timeline_open(const res_result *result, uint32_t run,
                                                  res_timeline **out, res_error *err);

RES_API void res_timeline_close(res_timeline *timeline);

/* Gives the next block, which lives until the next call, or NULL at the end.
 * RES_E_CORRUPT: the block is malformed, or the file has changed since it was opened. */
RES_API RES_MUST_USE res_status res_timeline_next(res_timeline *timeline, const res_block **block,
                                                  res_error *err);

#endif
