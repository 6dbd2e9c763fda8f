/* What the agent saw, on its way through the record queue and into the result. */
#ifndef RCOLLECT_AGENT_RECORDS_H
#define RCOLLECT_AGENT_RECORDS_H

#include "agent/protocol.h"
#include "importers/perf/pipeline.h"
#include "rcollect/queue.h"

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
typedef enum news_type {
    NEWS_TASK = 1 << 16, /* a task_names, in the round that first uses its number */
    NEWS_THREAD_NAME,    /* a text */
    NEWS_MAP_LINE,       /* a text */
    NEWS_SPANS,          /* agent_spans, with the numbers of their tasks */
    NEWS_TOTALS          /* a task_totals */
} news_type;

typedef struct news_source {
    int32_t pid;
    int32_t tid;
    char name[AGENT_NAME_BYTES];
} news_source;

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
void news_send(record_queue *queue, news_type type, const news_source *source, uint64_t time_ns,
               const void *content, size_t size);

/* The receiving end. Zeroed, but for the first three, it is ready. */
typedef struct news_reader {
    res_writer *writer;
    uint32_t run;
    res_pipeline *pipeline; /* NULL if there are no samples */
    res_ids labels;         /* by the numbers of tasks */
} news_reader;

void news_reader_deinit(news_reader *reader);

/* Learns the names of tasks from whole rounds, before their records are taken. */
RES_MUST_USE res_status news_reader_preview(news_reader *reader, const res_bytes *batch,
                                            res_error *err);

/* Takes any record of the queue, ours or the kernel's, but for the end of a round. It must stay
 * where it is until the pipeline has processed it. */
RES_MUST_USE res_status news_reader_take(news_reader *reader, const void *record, res_error *err);

/* For the pipeline's options, with the reader as its context. */
res_parcel_taker news_reader_take_parcel;

#endif
