/* The frames around a file's chunks: its header and its index. See docs/format.md. */
#ifndef FILE_LAYOUT_H
#define FILE_LAYOUT_H

#include "support/vec.h"

enum {
    RES_FORMAT_MAJOR = 1,
    RES_FORMAT_MINOR = 1,
    RES_HEADER_BYTES = 32,
    RES_SIGNATURE_BYTES = 16, /* of the header: the same in every version */
    RES_FRAME_PREFIX_BYTES = 8,
    RES_INDEX_TAIL_BYTES = 8
};

#define RES_INDEX_MAGIC 0x184D2A53U

typedef struct res_file_header {
    uint64_t file_id;
    uint16_t major;
    uint16_t minor;
} res_file_header;

/* Readers that need only sums leave a time line's chunks compressed. */
#define RES_ENTRY_TIMELINE 1U

typedef struct res_index_entry {
    uint32_t size;
    uint32_t check;
    uint32_t run_plus_one; /* 0 for the symbol section */
    uint32_t flags;        /* RES_ENTRY_* */
} res_index_entry;

typedef RES_VEC(res_index_entry) res_index_entries;

uint32_t res_load_u32(const uint8_t *bytes);

/* The checksum of headers, indexes and compressed chunks. */
uint32_t res_layout_check(const void *bytes, size_t size);

/* Against compression bombs: RES_E_LIMIT if a file's chunks, its time lines aside, inflate to too
 * much for its size. */
RES_MUST_USE res_status res_layout_check_inflation(uint64_t inflated_bytes, uint64_t file_bytes,
                                                   res_error *err);

void res_header_encode(res_file_header header, uint8_t bytes[RES_HEADER_BYTES]);

/* False if the checksum is wrong. */
bool res_header_decode(const uint8_t bytes[RES_HEADER_BYTES], res_file_header *header);

RES_MUST_USE res_status res_index_encode(uint64_t file_id, const res_index_entries *entries,
                                         res_bytes *out, res_error *err);

/* The size of the index frame that ends in these bytes. */
uint64_t res_index_size_from_tail(const uint8_t tail[RES_INDEX_TAIL_BYTES]);

/* RES_E_CORRUPT unless the bytes are one whole index frame. */
RES_MUST_USE res_status res_index_decode(const uint8_t *bytes, size_t size, uint64_t *file_id,
                                         res_index_entries *entries, res_error *err);

#endif
