#include "importers/native/extents.h"

res_status res_extents_add(res_extents *extents, uint64_t start, uint64_t end, uint32_t id,
                           res_error *err)
{
    return start < end ? res_vec_push(extents, ((res_extent){start, end, id, 0}), err) : RES_OK;
}

static int compare_extents(const void *left, const void *right)
{
    const res_extent *a = left;
    const res_extent *b = right;
    if (a->start != b->start)
        return RES_COMPARE(a->start, b->start);
    return a->end != b->end ? RES_COMPARE(b->end, a->end) : RES_COMPARE(a->id, b->id);
}

/* Positions here count from 1, and 0 is none. */
static size_t last_open_at(const res_extents *extents, size_t position, uint64_t address)
{
    while (position && extents->items[position - 1].end <= address)
        position = extents->items[position - 1].enclosing;
    return position;
}

void res_extents_sort(res_extents *extents)
{
    size_t sorted = 1;
    while (sorted < extents->count &&
           compare_extents(&extents->items[sorted - 1], &extents->items[sorted]) <= 0)
        sorted++;
    if (sorted < extents->count)
        res_vec_sort(extents, compare_extents);
    for (size_t i = 0; i < extents->count; i++)
        extents->items[i].enclosing = (uint32_t)last_open_at(extents, i, extents->items[i].start);
}

const res_extent *res_extents_find(const res_extents *extents, uint64_t address)
{
    size_t low = 0;
    for (size_t high = extents->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (extents->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    size_t position = last_open_at(extents, low, address);
    return position ? &extents->items[position - 1] : NULL;
}
