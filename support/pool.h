/* Gives each distinct string or key a dense id, from 0. A zeroed pool is empty.
 *
 * Entries never move, are aligned to 8 bytes and are followed by a NUL byte. A struct that serves
 * as a key must have no padding. */
#ifndef SUPPORT_POOL_H
#define SUPPORT_POOL_H

#include "support/arena.h"
#include "support/hash.h"
#include "support/vec.h"

typedef struct res_pool {
    RES_VEC(const char *) entries;
    res_index index;
    res_arena arena;
} res_pool;

void res_pool_deinit(res_pool *pool);

/* A new entry gets the id that entries.count had before the call. */
RES_MUST_USE res_status res_pool_intern(res_pool *pool, const void *bytes, size_t size,
                                        uint32_t *id, res_error *err);

/* Replaces *text by the pool's copy of it. NULL counts as "". */
RES_MUST_USE res_status res_pool_intern_text(res_pool *pool, const char **text, res_error *err);

/* Adds an entry that look-ups will not find, for tables whose ids are given. */
RES_MUST_USE res_status res_pool_append(res_pool *pool, const void *bytes, size_t size,
                                        res_error *err);

bool res_pool_find(const res_pool *pool, const void *bytes, size_t size, uint32_t *id);

/* Each entry is preceded by its id and size, so that its pointer is enough to find them. */
static inline uint32_t res_pool_entry_id(const void *entry)
{
    return ((const uint32_t *)entry)[-2];
}

static inline uint32_t res_pool_entry_size(const void *entry)
{
    return ((const uint32_t *)entry)[-1];
}

#endif
