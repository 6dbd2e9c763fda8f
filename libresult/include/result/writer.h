/* Writes a result as a stream: memory follows the distinct stacks, not the samples.
 *
 * The res_writer_add_* calls that give an id give the same id for equal records. A record's flags
 * and kind are stored as they are, even those of a later release. After a failure
 * other than RES_E_INVALID, only res_writer_destroy is of use. A writer takes one thread at a time,
 * and no call of it is safe in a signal handler. */
#ifndef RESULT_WRITER_H
#define RESULT_WRITER_H

#include <result/reader.h>

typedef struct res_writer res_writer;

#define RES_WRITE_LIVE 1U      /* write in place, so that a crash leaves what was flushed */
#define RES_WRITE_SUMS_ONLY 2U /* add samples up, and keep no time line */
/* Make the file smaller by putting its locations in order of address, so that a reader finds them
 * under other ids than the writer gave. Since 1.1. */
#define RES_WRITE_SORT_LOCATIONS 4U

typedef struct res_writer_opts {
    uint32_t struct_size;
    uint32_t flags; /* RES_WRITE_* */
} res_writer_opts;

/* Starts the file `path`; "-" is standard output. Unless it is live, a device or a pipe, the file
 * appears only at res_writer_finish. */
RES_API RES_MUST_USE res_status res_writer_create(const char *path, const res_writer_opts *opts,
                                                  res_writer **out, res_error *err);

/* Starts a result in memory, which messages call `name`. End it with res_writer_take_result. */
RES_API RES_MUST_USE res_status res_writer_create_in_memory(const char *name,
                                                            const res_writer_opts *opts,
                                                            res_writer **out, res_error *err);

/* Starts a file whose bytes go to `write`, and which messages call `name`. What `write` has taken
 * is a finished file only once res_writer_finish has succeeded. `context` must outlive the writer.
 * Since 1.1. */
RES_API RES_MUST_USE res_status res_writer_create_with_callback(const char *name,
                                                                res_write_callback *write,
                                                                void *context,
                                                                const res_writer_opts *opts,
                                                                res_writer **out, res_error *err);

/* Frees the writer. A file that was not finished never looks finished. */
RES_API void res_writer_destroy(res_writer *writer);

/* From now on, any call that writes to the writer may ask `cancel`: copies, merges and imports too.
 * Returns the one that it replaces. Destroy a writer whose call was cancelled. Since 1.1. */
RES_API res_cancel res_writer_set_cancel(res_writer *writer, res_cancel cancel);

/* Hands all that was added to the system, so that a reader or a crash finds it. */
RES_API RES_MUST_USE res_status res_writer_flush(res_writer *writer, res_error *err);

/* Writes the index and commits the file. Every run must have ended. Destroy the writer afterwards.
 */
RES_API RES_MUST_USE res_status res_writer_finish(res_writer *writer, res_error *err);

/* Finishes a writer in memory and gives its result, which the caller closes. It may outlive the
 * writer. */
RES_API RES_MUST_USE res_status res_writer_take_result(res_writer *writer, res_result **out,
                                                       res_error *err);

/* Whether any run so far has ended as damaged or unfinished, or a file that was copied or imported
 * into the writer was not whole. */
RES_API bool res_writer_has_partial_run(const res_writer *writer);

/* ---- Shared tables ---- */

RES_API RES_MUST_USE res_status res_writer_add_module(res_writer *writer, const res_module *module,
                                                      uint32_t *id, res_error *err);

RES_API RES_MUST_USE res_status res_writer_add_function(res_writer *writer,
                                                        const res_function *function, uint32_t *id,
                                                        res_error *err);

/* Adds a location with its inline chain, innermost first. No frames means unresolved. */
RES_API RES_MUST_USE res_status res_writer_add_location(res_writer *writer,
                                                        const res_location *location,
                                                        const res_frame *frames, size_t frame_count,
                                                        uint32_t *id, res_error *err);

/* Adds a location whose frames res_writer_resolve_location may give later. The id is always new. */
RES_API RES_MUST_USE res_status res_writer_add_pending_location(res_writer *writer,
                                                                const res_location *location,
                                                                uint32_t *id, res_error *err);

/* Gives a pending location its inline chain, once, at any time before the writer finishes. */
RES_API RES_MUST_USE res_status res_writer_resolve_location(res_writer *writer, uint32_t location,
                                                            const res_frame *frames,
                                                            size_t frame_count, res_error *err);

/* Adds the stack whose leaf is `location` and whose callers are the stack `parent` (0: none). */
RES_API RES_MUST_USE res_status res_writer_add_stack(res_writer *writer, uint32_t parent,
                                                     uint32_t location, uint32_t *id,
                                                     res_error *err);

/* A level of a stack that is known by names, not by an address. Only `function` is needed. */
typedef struct res_call {
    const char *function;
    const char *module; /* a path or a name */
    const char *file;   /* the function's own: it tells functions of one name apart */
    uint64_t line;      /* where the code was; 0 if unknown */
} res_call;

/* Adds a whole stack, innermost call first, with the modules, functions and locations that it
 * needs. It looks every name up, so keep the id of a stack that returns often. No calls give 0. */
RES_API RES_MUST_USE res_status res_writer_add_named_stack(res_writer *writer,
                                                           const res_call *calls, size_t count,
                                                           uint32_t *id, res_error *err);

/* Adds a label set. The order of different keys does not matter; a key may repeat. */
RES_API RES_MUST_USE res_status res_writer_add_labels(res_writer *writer, const res_label *labels,
                                                      size_t count, uint32_t *id, res_error *err);

/* Adds the label set that has all labels of the set `base`, which may be 0, and these. A key that
 * `base` has too is repeated, and not replaced. Since 1.1. */
RES_API RES_MUST_USE res_status res_writer_extend_labels(res_writer *writer, uint32_t base,
                                                         const res_label *labels, size_t count,
                                                         uint32_t *id, res_error *err);

/* Stores an attachment, unless an equal one is there. */
RES_API RES_MUST_USE res_status res_writer_add_attachment(res_writer *writer,
                                                          const res_attachment *attachment,
                                                          res_error *err);

/* ---- Runs. Several may be open at once. ---- */

/* Starts a run, and gives the number by which the calls below name it. `info` may be NULL. */
RES_API RES_MUST_USE res_status res_writer_begin_run(res_writer *writer, const res_run_info *info,
                                                     uint32_t *run, res_error *err);

/* Writes the run's sums and its end record. `outcome` may be NULL.
 * RES_E_MISMATCH: the file has this run already, or one of its members. A writer in memory takes
 * it again, so that a result can be compared with itself. */
RES_API RES_MUST_USE res_status res_writer_end_run(res_writer *writer, uint32_t run,
                                                   const res_run_outcome *outcome, res_error *err);

/* Adds an event, always as a new one. Events come before the run's time line and any flush. */
RES_API RES_MUST_USE res_status res_writer_add_event(res_writer *writer, uint32_t run,
                                                     const res_event *event, uint32_t *index,
                                                     res_error *err);

/* Adds a fact about the run that has no field of its own. Keys may repeat. */
RES_API RES_MUST_USE res_status res_writer_add_property(res_writer *writer, uint32_t run,
                                                        const char *key, const char *value,
                                                        res_error *err);

/* Makes the run a collapsed one, and names one of the runs that it adds up. */
RES_API RES_MUST_USE res_status res_writer_add_member(res_writer *writer, uint32_t run,
                                                      const res_run_id *member, res_error *err);

RES_API RES_MUST_USE res_status res_writer_add_thread(res_writer *writer, uint32_t run,
                                                      const res_thread *thread, uint32_t *id,
                                                      res_error *err);

/* Adds a sample to the time line and to the sums. Add them in order of time. */
RES_API RES_MUST_USE res_status res_writer_add_sample(res_writer *writer, uint32_t run,
                                                      const res_sample *sample, res_error *err);

/* Adds to the sums of a run that has no time line. A run takes samples or sums, not both. */
RES_API RES_MUST_USE res_status res_writer_add_sum(res_writer *writer, uint32_t run, uint32_t event,
                                                   const res_sum *sum, res_error *err);

/* Adds to an event's whole-run counter. An event that gets none has no count, rather than 0. */
RES_API RES_MUST_USE res_status res_writer_add_counter(res_writer *writer, uint32_t run,
                                                       uint32_t event, const res_counter *counter,
                                                       res_error *err);

/* Adds a thread switch to the time line, in order of time. If the run ends with RES_RUN_SWITCHES
 * and no busy times, the writer works those out from the switches. */
RES_API RES_MUST_USE res_status res_writer_add_switch(res_writer *writer, uint32_t run,
                                                      const res_switch *change, res_error *err);

/* Adds one instance of a task to the time line. */
RES_API RES_MUST_USE res_status res_writer_add_span(res_writer *writer, uint32_t run,
                                                    const res_span *span, res_error *err);

/* Adds to the totals of the task with this thread, domain and name. Spans do not count. */
RES_API RES_MUST_USE res_status res_writer_add_task(res_writer *writer, uint32_t run,
                                                    const res_task *task, res_error *err);

#endif
