#include "file/layout.h"

#include <endian.h>
#include <result/reader.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { ENTRY_BYTES = 16, EMPTY_INDEX_BYTES = RES_FRAME_PREFIX_BYTES + 8 + RES_INDEX_TAIL_BYTES };

/* A skippable zstd frame's magic and size, then bytes that a text-mode transfer would change. */
static const uint8_t signature[RES_SIGNATURE_BYTES] = {
    0x52, 0x2a, 0x4d, 0x18, 24, 0, 0, 0, 'R', 'E', 'S', 'U', 'L', 'T', '\r', '\n'};

uint32_t res_load_u32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return le32toh(value);
}

static uint64_t load_u64(const uint8_t *bytes)
{
    return res_load_u32(bytes) | (uint64_t)res_load_u32(bytes + 4) << 32;
}

static uint8_t *store_u32(uint8_t *at, uint32_t value)
{
    value = htole32(value);
    return mempcpy(at, &value, sizeof value);
}

static uint8_t *store_u64(uint8_t *at, uint64_t value)
{
    return store_u32(store_u32(at, (uint32_t)value), (uint32_t)(value >> 32));
}

uint32_t res_layout_check(const void *bytes, size_t size)
{
    return (uint32_t)XXH64(bytes, size, 0);
}

res_status res_layout_check_inflation(uint64_t inflated_bytes, uint64_t file_bytes, res_error *err)
{
    enum { FREE_BYTES = 32 << 20, MAX_RATIO = 512 };
    if (inflated_bytes > FREE_BYTES + MAX_RATIO * file_bytes)
        return res_fail(err, RES_E_LIMIT, "its tables inflate past the limit of %d times its size",
                        MAX_RATIO);
    return RES_OK;
}

static void seal(uint8_t *frame, uint8_t *end)
{
    store_u32(end, res_layout_check(frame, (size_t)(end - frame)));
}

static bool is_sealed(const uint8_t *frame, size_t size)
{
    return res_load_u32(frame + size - 4) == res_layout_check(frame, size - 4);
}

bool res_result_recognize(const void *start, size_t size)
{
    return size >= sizeof(uint32_t) &&
           memcmp(start, signature, size < sizeof signature ? size : sizeof signature) == 0;
}

void res_header_encode(res_file_header header, uint8_t bytes[RES_HEADER_BYTES])
{
    uint8_t *at = mempcpy(bytes, signature, sizeof signature);
    at = store_u32(at, header.major | (uint32_t)header.minor << 16);
    seal(bytes, store_u64(at, header.file_id));
}

bool res_header_decode(const uint8_t bytes[RES_HEADER_BYTES], res_file_header *header)
{
    uint32_t version = res_load_u32(bytes + RES_SIGNATURE_BYTES);
    *header = (res_file_header){load_u64(bytes + RES_SIGNATURE_BYTES + 4), (uint16_t)version,
                                (uint16_t)(version >> 16)};
    return is_sealed(bytes, RES_HEADER_BYTES);
}

res_status res_index_encode(uint64_t file_id, const res_index_entries *entries, res_bytes *out,
                            res_error *err)
{
    size_t size = EMPTY_INDEX_BYTES + entries->count * ENTRY_BYTES;
    if (size > UINT32_MAX)
        return res_fail(err, RES_E_LIMIT, "the file has too many chunks for its index");
    out->count = 0;
    RES_TRY(res_vec_extend(out, size, err));
    uint8_t *at = store_u32(out->items, RES_INDEX_MAGIC);
    at = store_u32(at, (uint32_t)size - RES_FRAME_PREFIX_BYTES);
    at = store_u64(at, file_id);
    for (size_t i = 0; i < entries->count; i++) {
        res_index_entry entry = entries->items[i];
        at = store_u32(store_u32(at, entry.size), entry.check);
        at = store_u32(store_u32(at, entry.run_plus_one), entry.flags);
    }
    seal(out->items, store_u32(at, (uint32_t)entries->count));
    return RES_OK;
}

uint64_t res_index_size_from_tail(const uint8_t tail[RES_INDEX_TAIL_BYTES])
{
    return EMPTY_INDEX_BYTES + (uint64_t)res_load_u32(tail) * ENTRY_BYTES;
}

res_status res_index_decode(const uint8_t *bytes, size_t size, uint64_t *file_id,
                            res_index_entries *entries, res_error *err)
{
    if (size < EMPTY_INDEX_BYTES || res_load_u32(bytes) != RES_INDEX_MAGIC ||
        res_index_size_from_tail(bytes + size - RES_INDEX_TAIL_BYTES) != size ||
        !is_sealed(bytes, size))
        return res_fail(err, RES_E_CORRUPT, "the index fails its checksum");
    size_t count = (size - EMPTY_INDEX_BYTES) / ENTRY_BYTES;
    entries->count = 0;
    RES_TRY(res_vec_extend(entries, count, err));
    *file_id = load_u64(bytes + RES_FRAME_PREFIX_BYTES);
    const uint8_t *at = bytes + RES_FRAME_PREFIX_BYTES + sizeof *file_id;
    for (size_t i = 0; i < count; i++, at += ENTRY_BYTES)
        entries->items[i] = (res_index_entry){res_load_u32(at), res_load_u32(at + 4),
                                              res_load_u32(at + 8), res_load_u32(at + 12)};
    return RES_OK;
}
