#include "support/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 1024, LARGEST_DOUBLED_BYTES = 1 << 20 };

struct res_arena_block {
    struct res_arena_block *next;
    size_t size;
    uint64_t memory[];
};

static void free_blocks(struct res_arena_block *block)
{
    while (block) {
        struct res_arena_block *next = block->next;
        free(block);
        block = next;
    }
}

void res_arena_deinit(res_arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (res_arena){0};
}

void res_arena_reset(res_arena *arena)
{
    if (arena->blocks) {
        free_blocks(arena->blocks->next);
        arena->blocks->next = NULL;
    }
    arena->used = 0;
}

void *res_arena_alloc(res_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + 7) & ~(size_t)7;
    struct res_arena_block *block = arena->blocks;
    if (!block || block->size - arena->used < size) {
        size_t block_size = block ? block->size * 2 : FIRST_BLOCK_BYTES;
        if (block_size > LARGEST_DOUBLED_BYTES)
            block_size = LARGEST_DOUBLED_BYTES;
        if (block_size < size)
            block_size = size;
        block = malloc(sizeof *block + block_size);
        if (!block)
            return NULL;
        block->next = arena->blocks;
        block->size = block_size;
        *arena = (res_arena){.blocks = block};
    }
    void *memory = (char *)block->memory + arena->used;
    arena->used += size;
    return memory;
}

void *res_arena_calloc(res_arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size))
        return NULL;
    void *memory = res_arena_alloc(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *res_arena_copy(res_arena *arena, const void *bytes, size_t size)
{
    char *copy = res_arena_alloc(arena, size + 1);
    if (!copy)
        return NULL;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *res_arena_printf(res_arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = res_arena_copy(arena, text, (size_t)length);
    free(text);
    return copy;
}
