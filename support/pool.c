#include "support/pool.h"

#include <string.h>

void res_pool_deinit(res_pool *pool)
{
    res_vec_deinit(&pool->entries);
    res_index_deinit(&pool->index);
    res_arena_deinit(&pool->arena);
}

res_status res_pool_append(res_pool *pool, const void *bytes, size_t size, res_error *err)
{
    if (size >= UINT32_MAX || pool->entries.count >= RES_MAX_TABLE_ROWS)
        return res_fail(err, RES_E_LIMIT, "a table is past the limit of %u rows or 4 GiB a row",
                        RES_MAX_TABLE_ROWS);
    uint32_t *header = res_arena_alloc(&pool->arena, 2 * sizeof *header + size + 1);
    if (!header)
        return res_fail_memory(err);
    header[0] = (uint32_t)pool->entries.count;
    header[1] = (uint32_t)size;
    char *entry = (char *)(header + 2);
    if (size)
        memcpy(entry, bytes, size);
    entry[size] = '\0';
    return res_vec_push(&pool->entries, entry, err);
}

static bool find(const res_pool *pool, uint64_t hash, const void *bytes, size_t size, uint32_t *out)
{
    uint32_t id;
    for (res_probe p = res_index_probe(&pool->index, hash);
         res_index_next(&pool->index, &p, &id);) {
        const char *entry = pool->entries.items[id];
        if (res_pool_entry_size(entry) == size && (!size || memcmp(entry, bytes, size) == 0)) {
            *out = id;
            return true;
        }
    }
    return false;
}

bool res_pool_find(const res_pool *pool, const void *bytes, size_t size, uint32_t *id)
{
    return find(pool, res_hash_bytes(bytes, size, 0), bytes, size, id);
}

res_status res_pool_intern(res_pool *pool, const void *bytes, size_t size, uint32_t *id,
                           res_error *err)
{
    uint64_t hash = res_hash_bytes(bytes, size, 0);
    if (find(pool, hash, bytes, size, id))
        return RES_OK;
    uint32_t next = (uint32_t)pool->entries.count;
    RES_TRY(res_pool_append(pool, bytes, size, err));
    RES_TRY(res_index_insert(&pool->index, hash, next, err));
    *id = next;
    return RES_OK;
}

res_status res_pool_intern_text(res_pool *pool, const char **text, res_error *err)
{
    uint32_t id;
    RES_TRY(res_pool_intern(pool, *text, *text ? strlen(*text) : 0, &id, err));
    *text = pool->entries.items[id];
    return RES_OK;
}
