/* Writes samples, each after the names and maps that it is the first to need. */
#ifndef EXPORTERS_PERF_DATA_RECORDS_H
#define EXPORTERS_PERF_DATA_RECORDS_H

#include "exporters/perf_data/recording.h"

/* A thread under ids that mean no other in the file. */
typedef struct res_perf_thread {
    uint32_t pid;
    uint32_t tid;
    const char *name;
    const char *process_name;
    uint32_t task;   /* its row in res_perf_records.tasks */
    uint32_t leader; /* the row of its process's first thread */
} res_perf_thread;

/* What perf has been told of a tid. */
typedef struct res_perf_task {
    uint32_t id;
    const char *name;
    const char *process_name;
} res_perf_task;

typedef struct res_perf_records {
    const res_perf_output *recording;
    res_perf_sink *sink;
    RES_VEC(res_perf_thread) threads; /* of the current run */
    RES_VEC(res_perf_task) tasks;
    res_map taken_ids;
    uint32_t last_made_id;
    res_map mapped;      /* pairs of pid and module */
    res_ids last_mapper; /* by module: the leader that used it last, plus 1 */
    uint64_t *chain;
    uint64_t last_time_ns;
    uint64_t cut_stacks;
    size_t renumbered_count;
} res_perf_records;

/* Also writes the kernel's maps. */
RES_MUST_USE res_status res_perf_records_init(res_perf_records *records,
                                              const res_perf_output *recording, res_perf_sink *sink,
                                              res_error *err);
void res_perf_records_deinit(res_perf_records *records);

/* Sets the threads that the next samples refer to. */
RES_MUST_USE res_status res_perf_records_begin_run(res_perf_records *records,
                                                   const res_thread *threads, size_t count,
                                                   res_error *err);

/* The sample's event is a position in the recording's events. */
RES_MUST_USE res_status res_perf_records_add_sample(res_perf_records *records,
                                                    const res_sample *sample, res_error *err);

void res_perf_records_add_lost(res_perf_records *records, uint64_t count);

/* Lets a reader sort and release what came before. */
void res_perf_records_end_round(res_perf_records *records);

#endif
