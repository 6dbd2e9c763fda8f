/* Packs chunks of columns to the same bytes as protobuf-c, in one pass where that takes two, and
 * tells where the columns lie. */
#ifndef FILE_QUICK_PACK_H
#define FILE_QUICK_PACK_H

#include "file/columns.h"
#include "support/vec.h"

typedef struct res_packed_chunk {
    const uint8_t *start;
    const uint8_t *end;
    const uint8_t *column_starts[8]; /* from the last column backwards */
    size_t column_count;
} res_packed_chunk;

/* The chunk's part must have only numbers. *out points into `room`. */
RES_MUST_USE res_status res_quick_pack(const res_chunk *chunk, res_bytes *room,
                                       res_packed_chunk *out, res_error *err);

#endif
