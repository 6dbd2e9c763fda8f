/* Hash tables. A zeroed one is empty. */
#ifndef SUPPORT_HASH_H
#define SUPPORT_HASH_H

#include "support/error.h"
#include "support/prefetch.h"

uint64_t res_hash_bytes(const void *bytes, size_t size, uint64_t seed);

static inline uint64_t res_hash_pair(uint64_t a, uint64_t b)
{
    uint64_t hash = (a ^ (a >> 32)) * 0x9e3779b97f4a7c15U + b;
    hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9U;
    return hash ^ (hash >> 32);
}

/* Finds the ids of rows that are kept elsewhere. The caller compares the candidates:
 *
 *     uint32_t id;
 *     for (res_probe p = res_index_probe(index, hash); res_index_next(index, &p, &id);)
 *         if (equal(rows[id], wanted)) ...
 */
typedef struct res_index {
    struct res_index_slot {
        uint32_t hash;
        uint32_t id_plus_one;
    } * slots;
    size_t mask;
    size_t count;
} res_index;

typedef struct res_probe {
    size_t position;
    uint32_t hash;
} res_probe;

void res_index_deinit(res_index *index);

RES_MUST_USE res_status res_index_insert(res_index *index, uint64_t hash, uint32_t id,
                                         res_error *err);

static inline res_probe res_index_probe(const res_index *index, uint64_t hash)
{
    return (res_probe){(uint32_t)hash & index->mask, (uint32_t)hash};
}

/* Asks the processor for the slot of a look-up that is soon to come. */
static inline void res_index_prefetch(const res_index *index, uint64_t hash)
{
    if (index->slots)
        res_prefetch(&index->slots[res_index_probe(index, hash).position]);
}

static inline bool res_index_next(const res_index *index, res_probe *probe, uint32_t *id)
{
    while (index->slots && index->slots[probe->position].id_plus_one) {
        struct res_index_slot slot = index->slots[probe->position];
        probe->position = (probe->position + 1) & index->mask;
        if (slot.hash == probe->hash) {
            *id = slot.id_plus_one - 1;
            return true;
        }
    }
    return false;
}

/* Maps 64-bit keys to 32-bit values, such as positions in a vector. */
typedef struct res_map {
    struct res_map_slot {
        uint64_t key;
        uint32_t value;
        uint32_t is_used;
    } * slots;
    size_t mask;
    size_t count;
} res_map;

void res_map_deinit(res_map *map);

/* Adds the key, or replaces its value. */
RES_MUST_USE res_status res_map_put(res_map *map, uint64_t key, uint32_t value, res_error *err);

void res_map_remove(res_map *map, uint64_t key);

static inline struct res_map_slot *res_map_slot_for(const res_map *map, uint64_t key)
{
    size_t position = res_hash_pair(key, 0) & map->mask;
    while (map->slots[position].is_used && map->slots[position].key != key)
        position = (position + 1) & map->mask;
    return &map->slots[position];
}

static inline void res_map_prefetch(const res_map *map, uint64_t key)
{
    if (map->slots)
        res_prefetch(&map->slots[res_hash_pair(key, 0) & map->mask]);
}

static inline bool res_map_get(const res_map *map, uint64_t key, uint32_t *value)
{
    if (!map->slots)
        return false;
    const struct res_map_slot *slot = res_map_slot_for(map, key);
    if (slot->is_used)
        *value = slot->value;
    return slot->is_used;
}

static inline uint64_t res_pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#endif
