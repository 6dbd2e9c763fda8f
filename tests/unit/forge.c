#include "forge.h"

#include <zstd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { HEADER_BYTES = 32, ENTRY_BYTES = 16 };

static uint64_t get(const uint8_t *at, size_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | at[size];
    return value;
}

static void put_bytes(res_bytes *out, const void *bytes, size_t size)
{
    if (res_vec_append(out, bytes, size, NULL) != RES_OK)
        abort();
}

static void put(res_bytes *out, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        put_bytes(out, &(uint8_t){(uint8_t)(value >> 8 * i)}, 1);
}

forgery forge_take_apart(const res_bytes *file)
{
    const uint8_t *bytes = file->items;
    forgery f = {(uint16_t)get(bytes + 16, 2), (uint16_t)get(bytes + 18, 2), get(bytes + 20, 8)};
    size_t count = get(bytes + file->count - 8, 4);
    const uint8_t *entry = bytes + file->count - 8 - count * ENTRY_BYTES;
    for (const uint8_t *frame = bytes + HEADER_BYTES; count--; entry += ENTRY_BYTES) {
        size_t size = get(entry, 4);
        struct forged_chunk chunk = {
            {0}, (uint32_t)get(entry + 8, 4), (uint32_t)get(entry + 12, 4)};
        if (res_vec_extend(&chunk.message, ZSTD_getFrameContentSize(frame, size), NULL) != RES_OK ||
            ZSTD_isError(ZSTD_decompress(chunk.message.items, chunk.message.count, frame, size)) ||
            res_vec_push(&f.chunks, chunk, NULL) != RES_OK)
            abort();
        frame += size;
    }
    return f;
}

void forge_deinit(forgery *f)
{
    for (size_t i = 0; i < f->chunks.count; i++)
        res_vec_deinit(&f->chunks.items[i].message);
    res_vec_deinit(&f->chunks);
}

void forge_add_chunk(forgery *f, const void *fields, size_t size)
{
    struct forged_chunk chunk = {{0}};
    put(&chunk.message, 1 << 3 | 1, 1);
    put(&chunk.message, f->file_id, 8);
    put(&chunk.message, 2 << 3, 1);
    size_t sequence = f->chunks.count;
    for (; sequence > 0x7f; sequence >>= 7)
        put(&chunk.message, sequence | 0x80, 1);
    put(&chunk.message, sequence, 1);
    put_bytes(&chunk.message, fields, size);
    if (res_vec_push(&f->chunks, chunk, NULL) != RES_OK)
        abort();
}

static void put_frame(res_bytes *out, ZSTD_CCtx *compressor, const res_bytes *message)
{
    if (res_vec_reserve(out, ZSTD_compressBound(message->count), NULL) != RES_OK)
        abort();
    out->count += ZSTD_compress2(compressor, out->items + out->count, out->capacity - out->count,
                                 message->items, message->count);
}

res_bytes forge_assemble(const forgery *f, bool with_index)
{
    res_bytes out = {0};
    RES_AUTO_VEC res_bytes index = {0};
    put_bytes(&out, "R*M\x18\x18\0\0\0RESULT\r\n", 16);
    put(&out, f->major, 2);
    put(&out, f->minor, 2);
    put(&out, f->file_id, 8);
    put(&out, XXH64(out.items, out.count, 0), 4);
    put(&index, 0x184D2A53, 4);
    put(&index, 16 + ENTRY_BYTES * f->chunks.count, 4);
    put(&index, f->file_id, 8);

    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
    for (size_t i = 0; i < f->chunks.count; i++) {
        size_t start = out.count;
        put_frame(&out, compressor, &f->chunks.items[i].message);
        put(&index, out.count - start, 4);
        put(&index, XXH64(out.items + start, out.count - start, 0), 4);
        put(&index, f->chunks.items[i].run_plus_one, 4);
        put(&index, f->chunks.items[i].flags, 4);
    }
    ZSTD_freeCCtx(compressor);
    put(&index, f->chunks.count, 4);
    put(&index, XXH64(index.items, index.count, 0), 4);
    put_bytes(&out, index.items, with_index ? index.count : 0);
    return out;
}
