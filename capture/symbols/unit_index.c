#include "capture/symbols/unit_index.h"

#include "capture/symbols/disk_cache.h"
#include "support/hash.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LAYOUT_VERSION = 1, LEAST_CACHED_EXTENTS = 500 };

void res_unit_index_deinit(res_unit_index *index)
{
    res_vec_deinit(&index->die_offsets);
    res_vec_deinit(&index->extents);
}

static res_cache_name name_entry(uint64_t stamp)
{
    res_cache_name name;
    snprintf(name.text, sizeof name.text, "units-%016" PRIx64, stamp);
    return name;
}

/* Another libdw may understand more of the same file. */
static uint64_t key_of(uint64_t stamp)
{
    const char *version = dwfl_version(NULL);
    return res_hash_bytes(version, strlen(version), res_hash_pair(stamp, LAYOUT_VERSION));
}

/* An entry has the number of units, their offsets, and then the extents. */
res_status res_unit_index_recall(res_unit_index *index, uint64_t stamp, res_error *err)
{
    if (!stamp)
        return RES_OK;
    RES_SCOPED(res_cache_entry_close)
    res_cache_entry entry = res_disk_cache_find(name_entry(stamp).text, key_of(stamp));
    const uint64_t *words = entry.bytes;
    if (!words)
        return RES_OK;
    size_t count = words[0];
    const res_address_range *extents = (const res_address_range *)(words + 1 + count);
    size_t extent_count = (entry.size - (1 + count) * sizeof *words) / sizeof *extents;
    RES_TRY(res_vec_append(&index->die_offsets, words + 1, count, err));
    return res_vec_append(&index->extents, extents, extent_count, err);
}

void res_unit_index_store(const res_unit_index *index, uint64_t stamp)
{
    uint64_t count = index->die_offsets.count;
    const struct iovec parts[] = {
        {&count, sizeof count},
        {index->die_offsets.items, count * sizeof *index->die_offsets.items},
        {index->extents.items, index->extents.count * sizeof *index->extents.items}};
    if (stamp && index->extents.count >= LEAST_CACHED_EXTENTS)
        res_disk_cache_store(name_entry(stamp).text, key_of(stamp), parts, RES_COUNT_OF(parts));
}
