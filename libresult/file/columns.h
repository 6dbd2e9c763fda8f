/* Tables as messages of packed columns. A column other than the first may be empty, for all zeros,
 * or have one entry that holds for every row. */
#ifndef FILE_COLUMNS_H
#define FILE_COLUMNS_H

#include "support/arena.h"

#include <result.pb-c.h>
#include <string.h>

/* Few enough that any table's part stays far below the limit on chunks. */
enum { RES_PART_ROWS = 1 << 16 };

typedef Result__V1__Chunk res_chunk;

#define RES_FIELD(type, message, offset) (*(type *)((char *)(message) + (offset)))

#define RES_COLUMN_AT(part, column, row)                                                           \
    ((part)->n_##column > 1 ? (part)->column[row] : (part)->n_##column ? (part)->column[0] : 0)

/* Gives every column of `part` room for `row_count` rows. */
RES_MUST_USE res_status res_columns_allocate(ProtobufCMessage *part, size_t row_count,
                                             res_arena *arena, res_error *err);

/* Shrinks the columns whose rows are all the same. */
void res_columns_shrink(ProtobufCMessage *part);

/* RES_E_CORRUPT unless every column fits the first. */
RES_MUST_USE res_status res_columns_check(const ProtobufCMessage *part, res_error *err);

/* Whether a later release put fields into the message, or into one inside it. */
bool res_message_has_unknown_fields(const ProtobufCMessage *message);

/* The difference to store for `value`, which becomes the previous one. */
static inline int64_t res_delta(uint64_t value, uint64_t *previous)
{
    uint64_t difference = value - *previous;
    *previous = value;
    return (int64_t)difference;
}

/* Pids, tids and CPUs are stored plus one, so that "unknown" costs nothing. */
static inline uint32_t res_optional_encode(int32_t id)
{
    return (uint32_t)id + 1;
}

static inline int32_t res_optional_decode(uint32_t stored)
{
    return (int32_t)(stored - 1);
}

static inline ProtobufCBinaryData res_text_bytes(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

#endif
