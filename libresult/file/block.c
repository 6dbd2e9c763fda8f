#include "file/block.h"

void res_block_buffer_deinit(res_block_buffer *buffer)
{
    res_vec_deinit(&buffer->samples);
    res_vec_deinit(&buffer->switches);
    res_vec_deinit(&buffer->spans);
}

static inline uint32_t noted(uint64_t *last, uint64_t id)
{
    *last = id > *last ? id : *last;
    return (uint32_t)id;
}

static res_status decode_samples(const Result__V1__Samples *message, res_block_buffer *buffer,
                                 res_error *err)
{
    RES_TRY(res_columns_check(&message->base, err));
    RES_TRY(res_vec_reserve(&buffer->samples, message->n_time_ns, err));
    /* Local copies, which the compiler knows that the stores below leave alone. */
    const Result__V1__Samples part = *message;
    res_block_buffer out = *buffer;
    uint64_t time_ns = 0;
    uint64_t stack = 0;
    for (size_t i = 0; i < part.n_time_ns; i++) {
        time_ns += (uint64_t)part.time_ns[i];
        stack += (uint64_t)RES_COLUMN_AT(&part, stack, i);
        out.samples.items[i] =
            (res_sample){.time_ns = time_ns,
                         .value = RES_COLUMN_AT(&part, value, i),
                         .event = noted(&out.last_event, RES_COLUMN_AT(&part, event, i)),
                         .thread = noted(&out.last_thread, RES_COLUMN_AT(&part, thread, i)),
                         .stack = noted(&out.last_stack, stack),
                         .labels = noted(&out.last_labels, RES_COLUMN_AT(&part, labels, i)),
                         .cpu = res_optional_decode(RES_COLUMN_AT(&part, cpu, i))};
    }
    out.samples.count = part.n_time_ns;
    out.run = part.run;
    *buffer = out;
    return RES_OK;
}

static res_status decode_switches(const Result__V1__Switches *part, res_block_buffer *buffer,
                                  res_error *err)
{
    RES_TRY(res_columns_check(&part->base, err));
    RES_TRY(res_vec_extend(&buffer->switches, part->n_time_ns, err));
    uint64_t time_ns = 0;
    for (size_t i = 0; i < part->n_time_ns; i++) {
        time_ns += (uint64_t)part->time_ns[i];
        buffer->switches.items[i] =
            (res_switch){.time_ns = time_ns,
                         .thread = noted(&buffer->last_thread, RES_COLUMN_AT(part, thread, i)),
                         .cpu = res_optional_decode(RES_COLUMN_AT(part, cpu, i)),
                         .kind = RES_COLUMN_AT(part, kind, i)};
    }
    buffer->run = part->run;
    return RES_OK;
}

static res_status decode_spans(const Result__V1__Spans *part, res_block_buffer *buffer,
                               res_error *err)
{
    RES_TRY(res_columns_check(&part->base, err));
    RES_TRY(res_vec_extend(&buffer->spans, part->n_time_ns, err));
    uint64_t time_ns = 0;
    for (size_t i = 0; i < part->n_time_ns; i++) {
        time_ns += (uint64_t)part->time_ns[i];
        buffer->spans.items[i] =
            (res_span){.time_ns = time_ns,
                       .duration_ns = RES_COLUMN_AT(part, duration_ns, i),
                       .thread = noted(&buffer->last_thread, RES_COLUMN_AT(part, thread, i)),
                       .labels = noted(&buffer->last_labels, RES_COLUMN_AT(part, labels, i)),
                       .depth = RES_COLUMN_AT(part, depth, i)};
    }
    buffer->run = part->run;
    return RES_OK;
}

res_status res_block_decode(const res_chunk *chunk, res_block_buffer *buffer, res_error *err)
{
    buffer->samples.count = buffer->switches.count = buffer->spans.count = 0;
    buffer->last_event = buffer->last_thread = buffer->last_stack = buffer->last_labels = 0;
    if (chunk->n_samples + chunk->n_switches + chunk->n_spans > 1)
        return res_fail(err, RES_E_CORRUPT, "a chunk holds several parts of a time line");
    if (chunk->n_samples)
        return decode_samples(chunk->samples[0], buffer, err);
    if (chunk->n_switches)
        return decode_switches(chunk->switches[0], buffer, err);
    return chunk->n_spans ? decode_spans(chunk->spans[0], buffer, err) : RES_OK;
}
