#include "file/unpacker.h"

#include "file/layout.h"
#include "file/quick_unpack.h"
#include "support/protobuf.h"

#include <errno.h>
#include <unistd.h>
#include <zstd_errors.h>

enum { WINDOW_BYTES = 64 << 10, FRAME_DESCRIPTOR_AT = 4, FRAME_HAS_CHECKSUM = 4 };

void res_unpacker_deinit(res_unpacker *unpacker)
{
    res_vec_deinit(&unpacker->window);
    ZSTD_freeDCtx(unpacker->decompressor);
    res_vec_deinit(&unpacker->inflated);
    res_arena_deinit(&unpacker->arena);
}

static res_status move_window(res_unpacker *unpacker, uint64_t offset, size_t size, res_error *err)
{
    const res_storage *storage = &unpacker->result->storage;
    res_bytes *window = &unpacker->window;
    if (size < WINDOW_BYTES)
        size = storage->size - offset < WINDOW_BYTES ? storage->size - offset : WINDOW_BYTES;
    window->count = 0;
    unpacker->window_offset = offset;
    RES_TRY(res_vec_reserve(window, size, err));
    while (window->count < size) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(storage->fd, window->items + window->count,
                                     size - window->count, (off_t)(offset + window->count)));
        if (got < 0)
            return res_fail_errno(err, "%s: cannot read", unpacker->result->name);
        if (got == 0)
            return res_fail(err, RES_E_IO, "%s: the file shrank while it was read",
                            unpacker->result->name);
        window->count += (size_t)got;
    }
    return RES_OK;
}

res_status res_unpacker_read(res_unpacker *unpacker, uint64_t offset, size_t size,
                             const uint8_t **bytes, res_error *err)
{
    if (unpacker->result->storage.fd < 0) {
        *bytes = unpacker->result->storage.memory.items + offset;
        return RES_OK;
    }
    if (!unpacker->window.items || offset < unpacker->window_offset ||
        offset + size > unpacker->window_offset + unpacker->window.count)
        RES_TRY(move_window(unpacker, offset, size, err));
    *bytes = unpacker->window.items + (offset - unpacker->window_offset);
    return RES_OK;
}

res_status res_unpacker_measure(res_unpacker *unpacker, uint64_t offset, uint32_t *size,
                                res_error *err)
{
    uint64_t left = unpacker->result->storage.size - offset;
    size_t most = left < RES_MAX_FRAME_BYTES ? left : RES_MAX_FRAME_BYTES;
    for (size_t tried = 1 << 10;; tried *= 4) {
        const uint8_t *bytes;
        tried = tried < most ? tried : most;
        RES_TRY(res_unpacker_read(unpacker, offset, tried, &bytes, err));
        if (tried >= sizeof(uint32_t) && res_load_u32(bytes) != ZSTD_MAGICNUMBER)
            return res_fail(err, RES_E_CORRUPT, "no chunk starts there");
        size_t found = ZSTD_findFrameCompressedSize(bytes, tried);
        if (!ZSTD_isError(found)) {
            *size = (uint32_t)found;
            return RES_OK;
        }
        if (tried == most || ZSTD_getErrorCode(found) != ZSTD_error_srcSize_wrong)
            return res_fail(err, RES_E_CORRUPT, "a chunk is incomplete");
    }
}

static res_status inflate(res_unpacker *unpacker, const uint8_t *frame, size_t size, res_error *err)
{
    unsigned long long content_size = ZSTD_getFrameContentSize(frame, size);
    if (content_size == ZSTD_CONTENTSIZE_ERROR || content_size == ZSTD_CONTENTSIZE_UNKNOWN ||
        !(frame[FRAME_DESCRIPTOR_AT] & FRAME_HAS_CHECKSUM))
        return res_fail(err, RES_E_CORRUPT, "a chunk lacks its size or checksum");
    if (content_size > RES_MAX_CHUNK_BYTES)
        return res_fail(err, RES_E_CORRUPT, "a chunk claims %llu bytes, past the limit of %u",
                        content_size, RES_MAX_CHUNK_BYTES);
    if (!unpacker->decompressor)
        unpacker->decompressor = ZSTD_createDCtx();
    if (!unpacker->decompressor)
        return res_fail_memory(err);
    unpacker->inflated.count = 0;
    RES_TRY(res_vec_reserve(&unpacker->inflated, content_size, err));
    unpacker->inflated.count = content_size;
    size_t got = ZSTD_decompressDCtx(unpacker->decompressor, unpacker->inflated.items, content_size,
                                     frame, size);
    if (got != content_size)
        return res_fail(err, RES_E_CORRUPT, "a chunk fails its checksum");
    return RES_OK;
}

res_status res_unpacker_chunk(res_unpacker *unpacker, res_chunk_position position,
                              const res_chunk **chunk, res_error *err)
{
    const uint8_t *frame;
    RES_TRY(res_unpacker_read(unpacker, position.offset, position.size, &frame, err));
    RES_TRY(inflate(unpacker, frame, position.size, err));
    res_arena_reset(&unpacker->arena);
    *chunk = res_quick_unpack(unpacker->inflated.items, unpacker->inflated.count, &unpacker->arena);
    if (*chunk)
        return RES_OK;
    return res_protobuf_unpack(&result__v1__chunk__descriptor, unpacker->inflated.items,
                               unpacker->inflated.count, &unpacker->arena, chunk, err);
}
