/* Takes a .res file apart and puts it together again with valid checksums, so that tests can play
 * a later writer or a hostile one. Written from docs/format.md, without the library's own code. */
#ifndef TESTS_FORGE_H
#define TESTS_FORGE_H

#include "support/vec.h"

/* A zeroed one has no chunks. */
typedef struct forgery {
    uint16_t major;
    uint16_t minor;
    uint64_t file_id;
    RES_VEC(struct forged_chunk {
        res_bytes message;
        uint32_t run_plus_one;
        uint32_t flags;
    }) chunks;
} forgery;

/* `file` must be whole. */
forgery forge_take_apart(const res_bytes *file);
void forge_deinit(forgery *f);

/* Adds a chunk at the end, with the file's id and the next sequence number before `fields`. */
void forge_add_chunk(forgery *f, const void *fields, size_t size);

res_bytes forge_assemble(const forgery *f, bool with_index);

#endif
