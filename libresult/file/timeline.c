/* Streams a run's time line from where opening found its chunks. */
#include "file/block.h"
#include "file/unpacker.h"

#include <inttypes.h>

struct res_timeline {
    const res_run *run;
    size_t next;
    res_unpacker unpacker;
    res_block_buffer buffer;
    res_block block;
};

res_status res_timeline_open(const res_result *result, uint32_t run, res_timeline **out,
                             res_error *err)
{
    if (run >= result->runs.count)
        return res_fail(err, RES_E_INVALID, "%s has no run %u", result->name, run);
    res_timeline *timeline;
    RES_TRY(res_allocate(&timeline, 1, err));
    timeline->run = result->runs.items[run];
    timeline->unpacker.result = result;
    *out = timeline;
    return RES_OK;
}

void res_timeline_close(res_timeline *timeline)
{
    if (!timeline)
        return;
    res_unpacker_deinit(&timeline->unpacker);
    res_block_buffer_deinit(&timeline->buffer);
    free(timeline);
}

static res_status read_block(res_timeline *timeline, res_chunk_position position, res_error *err)
{
    const res_chunk *chunk;
    const res_run *run = timeline->run;
    const res_tables *tables = &timeline->unpacker.result->tables;
    res_block_buffer *buffer = &timeline->buffer;
    RES_TRY(res_unpacker_chunk(&timeline->unpacker, position, &chunk, err));
    RES_TRY(res_block_decode(chunk, buffer, err));
    if ((res_chunk_is_timeline(chunk) && buffer->run != run->number) ||
        (buffer->samples.count && buffer->last_event >= run->events.count) ||
        buffer->last_thread >= run->threads.count || buffer->last_stack >= tables->stacks.count ||
        buffer->last_labels >= tables->label_sets.count)
        return res_fail(err, RES_E_CORRUPT, "the time line refers to a row that does not exist");
    return RES_OK;
}

res_status res_timeline_next(res_timeline *timeline, const res_block **block, res_error *err)
{
    if (timeline->next == timeline->run->timeline.count) {
        *block = NULL;
        return RES_OK;
    }
    res_chunk_position position = timeline->run->timeline.items[timeline->next++];
    res_status status = read_block(timeline, position, err);
    if (status == RES_E_CORRUPT)
        res_error_prefix(err, "%s: byte %" PRIu64, timeline->unpacker.result->name,
                         position.offset);
    RES_TRY(status);
    const res_block_buffer *buffer = &timeline->buffer;
    timeline->block = (res_block){RES_SIZE(res_block),
                                  .samples = buffer->samples.items,
                                  .sample_count = buffer->samples.count,
                                  .switches = buffer->switches.items,
                                  .switch_count = buffer->switches.count,
                                  .spans = buffer->spans.items,
                                  .span_count = buffer->spans.count};
    *block = &timeline->block;
    return RES_OK;
}
