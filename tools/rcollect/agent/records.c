#include "rcollect/agent/records.h"

#include <string.h>

typedef struct agent_record {
    struct perf_event_header header;
    agent_record_source source;
    uint64_t time_ns;
    uint64_t size;
    uint64_t content[];
} agent_record;

void agent_record_send(record_queue *queue, agent_record_type type,
                       const agent_record_source *source, uint64_t time_ns, const void *content,
                       size_t size)
{
    size_t whole = sizeof(agent_record) + AGENT_ROUND_UP(size, sizeof(uint64_t));
    agent_record *agent_data = queue_claim(queue, type, whole);
    if (!agent_data)
        return;
    *agent_data = (agent_record){{.type = type, .size = (uint16_t)whole}, *source, time_ns, size};
    memcpy(agent_data->content, content, size);
}

void agent_reader_deinit(agent_reader *reader)
{
    res_vec_deinit(&reader->labels);
}

uint32_t agent_reader_labels(const agent_reader *reader, uint32_t task)
{
    return task < reader->labels.count ? reader->labels.items[task] : 0;
}

static res_status add_names(agent_reader *reader, const task_names *names, res_error *err)
{
    const res_label labels[] = {{RES_LABEL_TASK_DOMAIN, names->domain},
                                {RES_LABEL_TASK, names->name}};
    RES_TRY(res_vec_extend(&reader->labels, names->number + 1, err));
    return res_writer_add_labels(reader->writer, labels, RES_COUNT_OF(labels),
                                 &reader->labels.items[names->number], err);
}

res_status agent_reader_preview(agent_reader *reader, const res_bytes *batch, res_error *err)
{
    for (size_t at = 0; at < batch->count;) {
        const struct perf_event_header *header = (const void *)(batch->items + at);
        if (header->type == AGENT_RECORD_TASK)
            RES_TRY(add_names(reader, (const void *)((const agent_record *)header)->content, err));
        at += header->size;
    }
    return RES_OK;
}

static res_status add_spans(agent_reader *reader, uint32_t thread, const agent_span *spans,
                            size_t count, res_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const res_span span = {spans[i].time_ns, spans[i].duration_ns, thread,
                               agent_reader_labels(reader, spans[i].task), spans[i].depth};
        if (span.labels)
            RES_TRY(res_writer_add_span(reader->writer, reader->run, &span, err));
    }
    return RES_OK;
}

static res_status add_totals(agent_reader *reader, uint32_t thread, const task_totals *totals,
                             res_error *err)
{
    const agent_tally *tally = &totals->tally;
    res_bucket buckets[AGENT_BUCKETS];
    res_task task = {RES_SIZE(res_task),      .thread = thread,
                     .domain = tally->domain, .name = tally->name,
                     .count = totals->count,  .total_ns = tally->total_ns,
                     .max_ns = tally->max_ns, .thread_ns = totals->thread_ns,
                     .buckets = buckets};
    for (unsigned i = 0; i < AGENT_BUCKETS; i++) {
        if (tally->buckets[i])
            buckets[task.bucket_count++] = (res_bucket){agent_bucket_limit(i), tally->buckets[i]};
    }
    return res_writer_add_task(reader->writer, reader->run, &task, err);
}

res_status agent_reader_handle_user_data(void *context, uint32_t thread, const void *bytes,
                                         size_t size, res_error *err)
{
    (void)size;
    const agent_record *agent_data = bytes;
    const void *content = agent_data->content;
    if (agent_data->header.type == AGENT_RECORD_TOTALS)
        return add_totals(context, thread, content, err);
    return add_spans(context, thread, content, agent_data->size / sizeof(agent_span), err);
}

/* Without a pipeline to follow the threads, they go by what the agent knows of them. */
static res_status take_at_once(agent_reader *reader, const agent_record *agent_data, res_error *err)
{
    const res_thread thread = {agent_data->source.pid, agent_data->source.tid,
                               agent_data->source.name, ""};
    uint32_t id;
    RES_TRY(res_writer_add_thread(reader->writer, reader->run, &thread, &id, err));
    return agent_reader_handle_user_data(reader, id, agent_data, agent_data->header.size, err);
}

static res_status take_agent_record(agent_reader *reader, const agent_record *agent_data,
                                    res_error *err)
{
    uint32_t type = agent_data->header.type;
    if (type == AGENT_RECORD_TASK)
        return RES_OK;
    bool is_user_data = type == AGENT_RECORD_SPANS || type == AGENT_RECORD_TOTALS;
    if (!reader->pipeline)
        return is_user_data ? take_at_once(reader, agent_data, err) : RES_OK;
    res_pipeline_insert insert = {
        RES_INSERT_USER_DATA, agent_data->source.pid, agent_data->source.tid, agent_data->time_ns,
        agent_data,           agent_data->header.size};
    if (!is_user_data) {
        insert.kind = type == AGENT_RECORD_MAP_LINE ? RES_INSERT_MAP_LINE : RES_INSERT_THREAD_NAME;
        insert.bytes = agent_data->content;
        insert.size = agent_data->size;
    }
    return res_pipeline_push_insert(reader->pipeline, &insert, err);
}

res_status agent_reader_take(agent_reader *reader, const void *record, res_error *err)
{
    const struct perf_event_header *header = record;
    if (header->type >= AGENT_RECORD_TASK)
        return take_agent_record(reader, record, err);
    if (!reader->pipeline)
        return RES_OK;
    uint32_t task = header->type == PERF_RECORD_SAMPLE ? ((const sample_start *)record)->task : 0;
    uint32_t labels = task == RES_PIPELINE_PAUSED ? task : agent_reader_labels(reader, task);
    return res_pipeline_push_lasting(reader->pipeline, record, header->size, labels, err);
}
