/* Reads a result's bytes through a window, and turns its frames back into chunks. */
#ifndef FILE_UNPACKER_H
#define FILE_UNPACKER_H

#include "file/columns.h"
#include "model/result.h"

#include <zstd.h>

#define RES_MAX_FRAME_BYTES ZSTD_COMPRESSBOUND(RES_MAX_CHUNK_BYTES)

/* Zero it and set `result`. */
typedef struct res_unpacker {
    const res_result *result;
    res_bytes window;
    uint64_t window_offset;
    ZSTD_DCtx *decompressor;
    res_bytes inflated;
    res_arena arena;
} res_unpacker;

void res_unpacker_deinit(res_unpacker *unpacker);

/* The range must lie within the storage. The bytes live until the next read. */
RES_MUST_USE res_status res_unpacker_read(res_unpacker *unpacker, uint64_t offset, size_t size,
                                          const uint8_t **bytes, res_error *err);

/* The size of the zstd frame at `offset`. RES_E_CORRUPT if there is no whole one. */
RES_MUST_USE res_status res_unpacker_measure(res_unpacker *unpacker, uint64_t offset,
                                             uint32_t *size, res_error *err);

/* The chunk lives until the next one is unpacked. RES_E_CORRUPT gives a cause, but no place. */
RES_MUST_USE res_status res_unpacker_chunk(res_unpacker *unpacker, res_chunk_position position,
                                           const res_chunk **chunk, res_error *err);

#endif
