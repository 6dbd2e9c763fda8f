/* The one way from perf_event records to a run, for the collector and for perf.data alike:
 * decode, order by time, track processes and maps, unwind, intern, symbolize, write.
 *
 * One thread calls these functions and owns the writer meanwhile. Symbols are loaded on a thread of
 * the pipeline's own, and only res_pipeline_finish waits for it. */
#ifndef CAPTURE_RECORDS_PIPELINE_H
#define CAPTURE_RECORDS_PIPELINE_H

#include "capture/symbols/binary.h"
#include "support/vec.h"

#include <linux/perf_event.h>
#include <result/writer.h>

typedef struct res_pipeline res_pipeline;

#define RES_PIPELINE_NO_EVENT UINT32_MAX

/* One opened event: how its records are laid out, and where its samples go. */
typedef struct res_pipeline_attr {
    struct perf_event_attr attr; /* in our byte order */
    const uint64_t *ids;
    size_t id_count;
    uint32_t event; /* its index in the run, or RES_PIPELINE_NO_EVENT if it only tracks */
    /* What else is kept of its samples; NULL for nothing. It must outlive the run. */
    const struct res_payload *payload;
    uint32_t weight_event; /* the index of the payload's weight, if it has one */
} res_pipeline_attr;

/* In place of a label set: the sample fell in a pause, and is left out with all that it read. */
#define RES_PIPELINE_PAUSED UINT32_MAX

typedef enum res_insert_kind {
    RES_INSERT_THREAD_NAME, /* its bytes are a text, which leaves the process's name as it is */
    RES_INSERT_MAP_LINE,    /* its bytes are a line of /proc/PID/maps, as a text */
    RES_INSERT_USER_DATA /* its bytes are the caller's, and come back through `handle_user_data` */
} res_insert_kind;

/* A record about a thread that does not come from the kernel. It is ordered by time with the rest.
 */
typedef struct res_pipeline_insert {
    res_insert_kind kind;
    int32_t pid;
    int32_t tid;
    uint64_t time_ns;
    const void *bytes;
    size_t size;
} res_pipeline_insert;

/* `thread` is the id that the data's thread has in the run at that time. */
typedef res_status res_user_data_handler(void *context, uint32_t thread, const void *bytes,
                                         size_t size, res_error *err);

/* Where a thread was. */
typedef struct res_sample_site {
    uint32_t stack;
    uint32_t labels;
    bool is_cut;
} res_sample_site;

/* What can be read of a thread that is off the CPU: two registers, and the stack from `sp` up. */
typedef struct res_blocked_thread {
    int32_t pid;
    int32_t tid;
    uint64_t pc;
    uint64_t sp;
    const void *stack;
    size_t stack_size;
    bool is_32_bit;
} res_blocked_thread;

typedef struct res_pipeline_opts {
    res_writer *writer;
    uint32_t run;             /* begun, with its events added; the caller ends it */
    const char *architecture; /* as `uname -m` spells it */
    bool is_byte_swapped;
    bool is_live;      /* the records come from this kernel, now */
    bool is_same_host; /* implied by is_live */
    /* Forks and maps are reported for more threads than are sampled, as when a cgroup is recorded.
     * A thread then joins the run only when it is seen on a CPU. */
    bool tracks_other_threads;
    int64_t start_unix_ns;
    res_binary_search search;
    const char *kallsyms; /* the recorded kernel's table; NULL uses /proc/kallsyms when live */
    res_listener listener;
    res_cancel cancel;
    res_user_data_handler *handle_user_data;
    void *user_data_context;
} res_pipeline_opts;

/* When live, it maps the running kernel and its modules by itself. */
RES_MUST_USE res_status res_pipeline_create(const res_pipeline_opts *opts, res_pipeline **out,
                                            res_error *err);

void res_pipeline_destroy(res_pipeline *pipeline);

/* After res_pipeline_finish, goes on to another run of the same writer and machine. Binaries that
 * it maps too are not read again. */
RES_MUST_USE res_status res_pipeline_restart(res_pipeline *pipeline, const res_pipeline_opts *opts,
                                             res_error *err);

/* After res_pipeline_finish of a live run, goes on with the same events and processes in a run of
 * another writer, which begins at `time_ns`. It forgets what has ended, and cgroups must be named
 * again. */
RES_MUST_USE res_status res_pipeline_rotate(res_pipeline *pipeline, res_writer *writer,
                                            uint32_t run, uint64_t time_ns, res_error *err);

/* Declares an event before its first record. It may be called again for further ids. */
RES_MUST_USE res_status res_pipeline_add_attr(res_pipeline *pipeline, const res_pipeline_attr *attr,
                                              res_error *err);

/* Gives the build id of a path whose map records carry none, before its first sample. */
RES_MUST_USE res_status res_pipeline_add_build_id(res_pipeline *pipeline, const char *path,
                                                  const char *build_id, res_error *err);

/* Tells of a process that ran before the events were opened, from its files in /proc. */
RES_MUST_USE res_status res_pipeline_adopt_process(res_pipeline *pipeline, int32_t pid,
                                                   res_error *err);

/* Tells of a cgroup that was made before the events were opened. */
RES_MUST_USE res_status res_pipeline_name_cgroup(res_pipeline *pipeline, uint64_t id,
                                                 const char *path, res_error *err);

/* Takes one whole kernel record, in any order of time. It copies what it needs of it. */
RES_MUST_USE res_status res_pipeline_push(res_pipeline *pipeline, const void *record, size_t size,
                                          res_error *err);

/* The same for a record that stays where it is until it has been processed, so that its stack is
 * not copied. If it is a sample, it gets this label set. */
RES_MUST_USE res_status res_pipeline_push_lasting(res_pipeline *pipeline, const void *record,
                                                  size_t size, uint32_t labels, res_error *err);

/* It copies the bytes. */
RES_MUST_USE res_status res_pipeline_push_insert(res_pipeline *pipeline,
                                                 const res_pipeline_insert *insert, res_error *err);

/* ---- For a caller that adds its own samples, and has no records to order by time ---- */

struct res_record;

/* Applies a map record at once. */
RES_MUST_USE res_status res_pipeline_add_map(res_pipeline *pipeline, const struct res_record *map,
                                             bool is_program, res_error *err);

/* Addresses that have been walked already, innermost first. */
typedef struct res_walked_stack {
    int32_t pid;
    const uint64_t *addrs;
    size_t count;
    size_t kernel_count; /* the first ones */
    bool starts_with_return;
    bool lists_call_sites; /* in place of return addresses */
} res_walked_stack;

/* Adds to *unmapped_count the addresses that lie in no mapping. */
RES_MUST_USE res_status res_pipeline_add_stack(res_pipeline *pipeline,
                                               const res_walked_stack *walked, uint32_t *stack,
                                               uint64_t *unmapped_count, res_error *err);

/* ---- Processing ---- */

/* These three are for `handle_user_data`, which is called while the maps are those of its time. */

/* The site of the thread's last sample; zeroed if it has had none. */
res_sample_site res_pipeline_last_site(const res_pipeline *pipeline, int32_t tid);

/* Sets the site's stack, which has no kernel frames, and whether that is cut. */
RES_MUST_USE res_status res_pipeline_unwind_blocked(res_pipeline *pipeline,
                                                    const res_blocked_thread *blocked,
                                                    res_sample_site *site, res_error *err);

RES_MUST_USE res_status res_pipeline_add_sample(res_pipeline *pipeline, const res_sample *sample,
                                                bool is_cut, res_error *err);

/* Processes the records up to a time before which, the caller knows, no more will come. */
RES_MUST_USE res_status res_pipeline_process_until(res_pipeline *pipeline, uint64_t time_ns,
                                                   res_error *err);

/* Says that every source has been drained once. What was pushed before the previous round's end
 * can no longer be overtaken, and is processed. */
RES_MUST_USE res_status res_pipeline_end_round(res_pipeline *pipeline, res_error *err);

/* Adds no more thread switches, also where a thread ends or a run is rotated. */
void res_pipeline_stop_switches(res_pipeline *pipeline);

/* The greatest time of the records so far; 0 if they have none. */
uint64_t res_pipeline_latest_ns(const res_pipeline *pipeline);

/* Those that it has added to the run. */
uint64_t res_pipeline_sample_count(const res_pipeline *pipeline);

/* Writes the names that are ready, and flushes the writer. */
RES_MUST_USE res_status res_pipeline_flush(res_pipeline *pipeline, res_error *err);

/* Tells the listener what was lost, skipped or guessed, and keeps it as a note of the run. */
RES_MUST_USE res_status res_pipeline_note(res_pipeline *pipeline, const char *text, res_error *err);

/* Processes the rest and waits for its names. Sets the outcome's thread count and cut stacks, and
 * adds to its losses and throttles. */
RES_MUST_USE res_status res_pipeline_finish(res_pipeline *pipeline, res_run_outcome *outcome,
                                            res_error *err);

/* Lists the binaries that it holds open for a module of its result; NULL after the last. *position
 * starts at 0. */
const res_binary *res_pipeline_next_binary(const res_pipeline *pipeline, const res_module *module,
                                           size_t *position);

/* What the records of a live run showed beyond what the result holds. */
typedef struct res_pipeline_survey {
    uint64_t user_ns; /* the samples of the first clock event, by mode */
    uint64_t system_ns;
    res_ids running; /* pids */
    res_ids ended;
    /* The names of those that ended after their exec and before their first map. That is how it
     * looks when the kernel removes a process's events. They live as long as the run. */
    RES_VEC(const char *) unmapped_programs;
} res_pipeline_survey;

/* After res_pipeline_finish, fills a zeroed survey. */
RES_MUST_USE res_status res_pipeline_take_survey(const res_pipeline *pipeline,
                                                 res_pipeline_survey *survey, res_error *err);

void res_pipeline_survey_deinit(res_pipeline_survey *survey);

#endif
