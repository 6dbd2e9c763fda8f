/* Memory that is freed all at once, and never moves. A zeroed arena is empty. */
#ifndef SUPPORT_ARENA_H
#define SUPPORT_ARENA_H

#include "support/error.h"

typedef struct res_arena {
    struct res_arena_block *blocks;
    size_t used; /* of the first block */
} res_arena;

void res_arena_deinit(res_arena *arena);

/* Forgets every allocation, and keeps one block for reuse. */
void res_arena_reset(res_arena *arena);

/* These return NULL when memory runs out. Memory is aligned to 8 bytes, and not zeroed. */
void *res_arena_alloc(res_arena *arena, size_t size);

/* The copy is followed by a NUL byte. */
void *res_arena_copy(res_arena *arena, const void *bytes, size_t size);

char *res_arena_printf(res_arena *arena, const char *format, ...) RES_PRINTF(2);

/* Allocates `count` zeroed items for the pointer at `out`. */
#define res_arena_allocate(arena, out, count, err)                                                 \
    ((*(out) = res_arena_calloc(arena, count, sizeof **(out))) ? RES_OK : res_fail_memory(err))
void *res_arena_calloc(res_arena *arena, size_t count, size_t item_size);

#endif
