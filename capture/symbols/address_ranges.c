#include "capture/symbols/address_ranges.h"

res_status res_address_ranges_add(res_address_ranges *ranges, uint64_t start, uint64_t end,
                                  uint32_t id, res_error *err)
{
    return start < end ? res_vec_push(ranges, ((res_address_range){start, end, id, 0}), err)
                       : RES_OK;
}

static int compare_extents(const void *left, const void *right)
{
    const res_address_range *a = left;
    const res_address_range *b = right;
    if (a->start != b->start)
        return RES_COMPARE(a->start, b->start);
    return a->end != b->end ? RES_COMPARE(b->end, a->end) : RES_COMPARE(a->id, b->id);
}

/* Positions here count from 1, and 0 is none. */
static size_t last_open_at(const res_address_ranges *ranges, size_t position, uint64_t address)
{
    while (position && ranges->items[position - 1].end <= address)
        position = ranges->items[position - 1].enclosing;
    return position;
}

void res_address_ranges_sort(res_address_ranges *ranges)
{
    size_t sorted = 1;
    while (sorted < ranges->count &&
           compare_extents(&ranges->items[sorted - 1], &ranges->items[sorted]) <= 0)
        sorted++;
    if (sorted < ranges->count)
        res_vec_sort(ranges, compare_extents);
    for (size_t i = 0; i < ranges->count; i++)
        ranges->items[i].enclosing = (uint32_t)last_open_at(ranges, i, ranges->items[i].start);
}

const res_address_range *res_address_ranges_find(const res_address_ranges *ranges, uint64_t address)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    size_t position = last_open_at(ranges, low, address);
    return position ? &ranges->items[position - 1] : NULL;
}
