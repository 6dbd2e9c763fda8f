/* What the agent saw, on its way through the record queue and into the result. */
#ifndef RCOLLECT_AGENT_RECORDS_H
#define RCOLLECT_AGENT_RECORDS_H

#include "agent/protocol.h"
#include "capture/records/pipeline.h"
#include "rcollect/events/record_queue.h"

/* How every sample that a plan asks for begins. We use the kernel's spare word for the task. */
typedef struct sample_start {
    struct perf_event_header header;
    uint64_t id;
    uint64_t ip;
    int32_t pid;
    int32_t tid;
    uint64_t time_ns;
    int32_t cpu;
    uint32_t task; /* its number, 0 for none, or RES_PIPELINE_PAUSED */
} sample_start;

/* Types of records, far above the kernel's. */
typedef enum agent_record_type {
    AGENT_RECORD_TASK = 1 << 16, /* a task_names, in the round that first uses its number */
    AGENT_RECORD_THREAD_NAME,    /* a text */
    AGENT_RECORD_MAP_LINE,       /* a text */
    AGENT_RECORD_SPANS,          /* agent_spans, with the numbers of their tasks */
    AGENT_RECORD_TOTALS,         /* a task_totals */
    AGENT_RECORD_WALL_LOOK,      /* these two are not the agent's, and begin as samples do */
    AGENT_RECORD_WALL_CHARGE
} agent_record_type;

typedef struct agent_record_source {
    int32_t pid;
    int32_t tid;
    char name[AGENT_NAME_BYTES];
} agent_record_source;

typedef struct task_names {
    uint64_t number; /* from 1, throughout a run */
    char domain[AGENT_DOMAIN_BYTES];
    char name[AGENT_NAME_BYTES];
} task_names;

typedef struct task_totals {
    agent_tally tally;
    uint64_t count;
    uint64_t thread_ns;
} task_totals;

/* Within a round of the queue. What finds no room is counted there. */
void agent_record_send(record_queue *queue, agent_record_type type,
                       const agent_record_source *source, uint64_t time_ns, const void *content,
                       size_t size);

/* The receiving end. Zeroed, but for the first three, it is ready. */
typedef struct agent_reader {
    res_writer *writer;
    uint32_t run;
    res_pipeline *pipeline; /* NULL if there are no samples */
    res_ids labels;         /* by the numbers of tasks */
} agent_reader;

void agent_reader_deinit(agent_reader *reader);

/* The label set of a task's number; 0 if it is no task's. */
uint32_t agent_reader_labels(const agent_reader *reader, uint32_t task);

/* Learns the names of tasks from whole rounds, before their records are taken. */
RES_MUST_USE res_status agent_reader_preview(agent_reader *reader, const res_bytes *batch,
                                             res_error *err);

/* Takes any record of the queue, ours or the kernel's, but for the end of a round. It must stay
 * where it is until the pipeline has processed it. */
RES_MUST_USE res_status agent_reader_take(agent_reader *reader, const void *record, res_error *err);

/* For the pipeline's options, with the reader as its context. */
res_user_data_handler agent_reader_handle_user_data;

#endif
