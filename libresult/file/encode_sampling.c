/* The sampling section. */
#include "file/encode.h"

/* A task takes at most about 2 MB, for its two names. */
enum { TASK_PART_BYTES = 4 << 20, TASK_BYTES = 64, BUCKET_BYTES = 20 };

res_status res_encode_threads(res_sink *sink, res_run *run, size_t first_id, res_error *err)
{
    for (size_t first = first_id; first < run->threads.count; first += RES_PART_ROWS) {
        Result__V1__Threads part = RESULT__V1__THREADS__INIT;
        size_t count = res_part_rows(first, run->threads.count);
        RES_TRY(res_columns_allocate(&part.base, count, &sink->scratch, err));
        part.run = run->number;
        part.first_id = (uint32_t)first;
        for (size_t i = 0; i < count; i++) {
            const res_thread *thread = &run->threads.items[first + i];
            part.tid[i] = res_optional_encode(thread->tid);
            part.pid[i] = res_optional_encode(thread->pid);
            part.name[i] = res_pool_entry_id(thread->name);
            part.process_name[i] = res_pool_entry_id(thread->process_name);
        }
        RES_TRY(res_sink_write_columns(sink, &part.base, run, err));
    }
    return RES_OK;
}

static res_status encode_sum_part(res_sink *sink, res_run *run, uint32_t event, const res_sum *sums,
                                  size_t count, res_error *err)
{
    Result__V1__Sums part = RESULT__V1__SUMS__INIT;
    RES_TRY(res_columns_allocate(&part.base, count, &sink->scratch, err));
    part.run = run->number;
    part.event = event;
    uint64_t stack = 0;
    for (size_t i = 0; i < count; i++) {
        part.stack[i] = res_delta(sums[i].stack, &stack);
        part.thread[i] = sums[i].thread;
        part.labels[i] = sums[i].labels;
        part.count[i] = sums[i].count;
        part.value[i] = sums[i].value;
    }
    return res_sink_write_columns(sink, &part.base, run, err);
}

res_status res_encode_sums(res_sink *sink, res_run *run, res_error *err)
{
    for (uint32_t event = 0; event < run->events.count; event++) {
        const res_event_data *data = &run->events.items[event];
        for (size_t first = 0; first < data->sums.count; first += RES_PART_ROWS)
            RES_TRY(encode_sum_part(sink, run, event, data->sums.items + first,
                                    res_part_rows(first, data->sums.count), err));
    }
    return RES_OK;
}

static res_status encode_task(res_sink *sink, const res_task *task, Result__V1__Task **out,
                              res_error *err)
{
    Result__V1__Task *row;
    RES_TRY(res_arena_allocate(&sink->scratch, &row, 1, err));
    result__v1__task__init(row);
    RES_TRY(res_columns_allocate(&row->base, task->bucket_count, &sink->scratch, err));
    row->thread = task->thread;
    row->domain = res_text_bytes(task->domain);
    row->name = res_text_bytes(task->name);
    row->count = task->count;
    row->total_ns = task->total_ns;
    row->max_ns = task->max_ns;
    row->thread_ns = task->thread_ns;
    for (size_t i = 0; i < task->bucket_count; i++) {
        row->bucket_limit_ns[i] = task->buckets[i].limit_ns;
        row->bucket_count[i] = task->buckets[i].count;
    }
    *out = row;
    return RES_OK;
}

res_status res_encode_tasks(res_sink *sink, res_run *run, res_error *err)
{
    for (size_t next = 0; next < run->tasks.count;) {
        Result__V1__Tasks part = RESULT__V1__TASKS__INIT;
        size_t count = res_part_rows(next, run->tasks.count);
        RES_TRY(res_arena_allocate(&sink->scratch, &part.task, count, err));
        part.run = run->number;
        for (size_t bytes = 0; part.n_task < count && bytes < TASK_PART_BYTES; part.n_task++) {
            const res_task *task = &run->tasks.items[next++];
            RES_TRY(encode_task(sink, task, &part.task[part.n_task], err));
            bytes += TASK_BYTES + strlen(task->domain) + strlen(task->name) +
                     task->bucket_count * BUCKET_BYTES;
        }
        RES_TRY(res_sink_write(sink, &part.base, run, err));
    }
    return RES_OK;
}

static res_status encode_samples(res_sink *sink, res_run *run, const res_block *block,
                                 res_error *err)
{
    Result__V1__Samples part = RESULT__V1__SAMPLES__INIT;
    RES_TRY(res_columns_allocate(&part.base, block->sample_count, &sink->scratch, err));
    part.run = run->number;
    uint64_t time_ns = 0;
    uint64_t stack = 0;
    for (size_t i = 0; i < block->sample_count; i++) {
        const res_sample *sample = &block->samples[i];
        part.time_ns[i] = res_delta(sample->time_ns, &time_ns);
        part.event[i] = sample->event;
        part.thread[i] = sample->thread;
        part.cpu[i] = res_optional_encode(sample->cpu);
        part.stack[i] = res_delta(sample->stack, &stack);
        part.labels[i] = sample->labels;
        part.value[i] = sample->value;
    }
    return res_sink_write_columns(sink, &part.base, run, err);
}

static res_status encode_switches(res_sink *sink, res_run *run, const res_block *block,
                                  res_error *err)
{
    Result__V1__Switches part = RESULT__V1__SWITCHES__INIT;
    RES_TRY(res_columns_allocate(&part.base, block->switch_count, &sink->scratch, err));
    part.run = run->number;
    uint64_t time_ns = 0;
    for (size_t i = 0; i < block->switch_count; i++) {
        const res_switch *change = &block->switches[i];
        part.time_ns[i] = res_delta(change->time_ns, &time_ns);
        part.thread[i] = change->thread;
        part.cpu[i] = res_optional_encode(change->cpu);
        part.kind[i] = change->kind;
    }
    return res_sink_write_columns(sink, &part.base, run, err);
}

static res_status encode_spans(res_sink *sink, res_run *run, const res_block *block, res_error *err)
{
    Result__V1__Spans part = RESULT__V1__SPANS__INIT;
    RES_TRY(res_columns_allocate(&part.base, block->span_count, &sink->scratch, err));
    part.run = run->number;
    uint64_t time_ns = 0;
    for (size_t i = 0; i < block->span_count; i++) {
        const res_span *span = &block->spans[i];
        part.time_ns[i] = res_delta(span->time_ns, &time_ns);
        part.duration_ns[i] = span->duration_ns;
        part.thread[i] = span->thread;
        part.labels[i] = span->labels;
        part.depth[i] = span->depth;
    }
    return res_sink_write_columns(sink, &part.base, run, err);
}

res_status res_encode_block(res_sink *sink, res_run *run, const res_block *block, res_error *err)
{
    if (block->sample_count)
        RES_TRY(encode_samples(sink, run, block, err));
    if (block->switch_count)
        RES_TRY(encode_switches(sink, run, block, err));
    return block->span_count ? encode_spans(sink, run, block, err) : RES_OK;
}
