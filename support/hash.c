#include "support/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_SLOT_COUNT = 16 };

uint64_t res_hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(size ? bytes : "", size, seed);
}

/* Linear probing stays short while at most half of the slots are used. */
static bool is_crowded(size_t count, size_t mask)
{
    return count * 2 >= mask;
}

static size_t next_mask(size_t mask)
{
    return mask ? mask * 2 + 1 : FIRST_SLOT_COUNT - 1;
}

void res_index_deinit(res_index *index)
{
    free(index->slots);
    *index = (res_index){0};
}

static void place(res_index *index, struct res_index_slot slot)
{
    size_t position = slot.hash & index->mask;
    while (index->slots[position].id_plus_one)
        position = (position + 1) & index->mask;
    index->slots[position] = slot;
    index->count++;
}

res_status res_index_insert(res_index *index, uint64_t hash, uint32_t id, res_error *err)
{
    if (is_crowded(index->count, index->mask)) {
        res_index larger = {.mask = next_mask(index->mask)};
        RES_TRY(res_allocate(&larger.slots, larger.mask + 1, err));
        for (size_t i = 0; index->slots && i <= index->mask; i++) {
            if (index->slots[i].id_plus_one)
                place(&larger, index->slots[i]);
        }
        free(index->slots);
        *index = larger;
    }
    place(index, (struct res_index_slot){(uint32_t)hash, id + 1});
    return RES_OK;
}

void res_map_deinit(res_map *map)
{
    free(map->slots);
    *map = (res_map){0};
}

res_status res_map_put(res_map *map, uint64_t key, uint32_t value, res_error *err)
{
    if (is_crowded(map->count, map->mask)) {
        res_map larger = {.mask = next_mask(map->mask), .count = map->count};
        RES_TRY(res_allocate(&larger.slots, larger.mask + 1, err));
        for (size_t i = 0; map->slots && i <= map->mask; i++) {
            if (map->slots[i].is_used)
                *res_map_slot_for(&larger, map->slots[i].key) = map->slots[i];
        }
        free(map->slots);
        *map = larger;
    }
    struct res_map_slot *slot = res_map_slot_for(map, key);
    map->count += !slot->is_used;
    *slot = (struct res_map_slot){key, value, true};
    return RES_OK;
}

void res_map_remove(res_map *map, uint64_t key)
{
    struct res_map_slot *slot = map->slots ? res_map_slot_for(map, key) : NULL;
    if (!slot || !slot->is_used)
        return;
    slot->is_used = false;
    map->count--;
    /* The keys behind the hole may have probed past it, so they are placed again. */
    for (size_t i = ((size_t)(slot - map->slots) + 1) & map->mask; map->slots[i].is_used;
         i = (i + 1) & map->mask) {
        struct res_map_slot moved = map->slots[i];
        map->slots[i].is_used = false;
        *res_map_slot_for(map, moved.key) = moved;
    }
}
