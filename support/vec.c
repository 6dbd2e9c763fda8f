#include "support/vec.h"

void *res_vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
    size_t needed;
    if (__builtin_add_overflow(count, extra, &needed))
        return NULL;
    size_t larger = *capacity < 4 ? 8 : *capacity * 2;
    if (larger < needed)
        larger = needed;
    void *grown = reallocarray(items, larger, item_size);
    if (grown)
        *capacity = larger;
    return grown;
}
