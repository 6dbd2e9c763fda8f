/* Follows processes and threads through fork, exec, renaming, switches and exit. */
#ifndef CAPTURE_RECORDS_PROCESSES_H
#define CAPTURE_RECORDS_PROCESSES_H

#include "capture/records/module_cache.h"

typedef struct res_process {
    int32_t pid;
    uint32_t live_thread_count;
    const char *name;
    res_address_space address_space;
    res_cached_module *jit;
    uint64_t born_ns;    /* of its fork or exec; 0 if that was not recorded */
    bool awaits_program; /* the next file that it maps is its program */
    bool is_in_exec;     /* its user registers may still be those of the program before */
    uint64_t death;      /* its place in the order of deaths, from 1 */
} res_process;

typedef enum res_thread_state {
    RES_THREAD_UNSEEN, /* on no CPU so far, as far as we know */
    RES_THREAD_RUNNING,
    RES_THREAD_WAITING,
    RES_THREAD_ENDED
} res_thread_state;

typedef struct res_tracked_thread {
    int32_t tid;
    res_thread_state state;
    res_process *process;
    const char *name;
    uint64_t serial; /* differs between the threads that have had one tid */
    res_thread written;
    uint32_t id;         /* in the run, of `written`; 0 if it has none yet */
    uint32_t running_id; /* under which it was switched in */
    res_sample_site last_site;
    int32_t cpu;      /* of its last switch */
    uint64_t gone_ns; /* when a rotation found that the kernel has it no longer; 0 until then */
} res_tracked_thread;

/* Samples trail an exit, so the maps of the last few ended processes are kept. */
enum { RES_RECENT_DEATHS = 64 };

/* Zeroed, but for the first two, it is empty. */
typedef struct res_processes {
    const res_pipeline_opts *opts;
    res_module_cache *module_cache;
    bool records_switches;
    res_arena arena;
    res_pool names;
    res_map process_by_pid;
    res_map thread_by_tid;
    RES_VEC(res_process *) processes;
    RES_VEC(res_tracked_thread *) threads;
    res_process *recently_ended[RES_RECENT_DEATHS];
    RES_VEC(const char *) unmapped_programs; /* see res_pipeline_survey */
    uint64_t death_count;
    uint64_t last_serial;
    uint64_t thread_count;
} res_processes;

void res_processes_deinit(res_processes *processes);

/* Takes a user map, name, fork, exit or switch. `marks_exec` says whether this kernel flags the
 * names that come from exec. */
RES_MUST_USE res_status res_processes_apply(res_processes *processes, const res_record *record,
                                            bool marks_exec, res_error *err);

/* A process that is not known yet is added, with nothing mapped. */
RES_MUST_USE res_status res_processes_find(res_processes *processes, int32_t pid, res_process **out,
                                           res_error *err);

/* NULL if no record has told of it. The pid matters only to a thread without a tid. */
res_tracked_thread *res_processes_known_thread(const res_processes *processes, int32_t pid,
                                               int32_t tid);

/* The thread of a sample, whose `id` is then up to date. */
RES_MUST_USE res_status res_processes_find_sampled(res_processes *processes,
                                                   const res_record *record,
                                                   res_tracked_thread **out, res_error *err);

/* The id in the run of a record's thread, which need not be on a CPU. */
RES_MUST_USE res_status res_processes_find_id(res_processes *processes, const res_record *record,
                                              uint32_t *id, res_error *err);

/* Adds the threads that are not in the run yet. */
RES_MUST_USE res_status res_processes_finish(res_processes *processes, res_error *err);

/* Goes on to a run that begins at `time_ns`, with the threads of which records may still come, and
 * marks the modules that they map. */
RES_MUST_USE res_status res_processes_rotate(res_processes *processes, uint64_t time_ns,
                                             res_error *err);

#endif
