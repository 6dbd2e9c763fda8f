/* Decodes the chunks of a time line. */
#ifndef FILE_BLOCK_H
#define FILE_BLOCK_H

#include "file/columns.h"
#include "support/vec.h"

#include <result/reader.h>

/* A zeroed one is empty. */
typedef struct res_block_buffer {
    RES_VEC(res_sample) samples;
    RES_VEC(res_switch) switches;
    RES_VEC(res_span) spans;
    uint32_t run;
    /* The highest ids that the records use, so that one comparison checks them all. */
    uint64_t last_event;
    uint64_t last_thread;
    uint64_t last_stack;
    uint64_t last_labels;
} res_block_buffer;

void res_block_buffer_deinit(res_block_buffer *buffer);

static inline bool res_chunk_is_timeline(const res_chunk *chunk)
{
    return chunk->n_samples || chunk->n_switches || chunk->n_spans;
}

/* Replaces the buffer's records by the chunk's. */
RES_MUST_USE res_status res_block_decode(const res_chunk *chunk, res_block_buffer *buffer,
                                         res_error *err);

#endif
