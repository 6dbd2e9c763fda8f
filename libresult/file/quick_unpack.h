/* Unpacks chunks of columns, which hold nearly all of a file's bytes, in one pass where protobuf-c
 * takes three. Without it, opening a file takes a sixth more instructions, and reading its samples
 * a fifth more. */
#ifndef FILE_QUICK_UNPACK_H
#define FILE_QUICK_UNPACK_H

#include "file/columns.h"

/* NULL for a chunk with anything else in it, for a malformed one, and when memory runs out:
 * protobuf-c deals with those. */
const res_chunk *res_quick_unpack(const uint8_t *bytes, size_t size, res_arena *arena);

#endif
