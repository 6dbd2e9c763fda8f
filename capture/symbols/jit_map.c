/* A JIT's perf-PID.map: lines of "START SIZE NAME", appended as code is compiled.
 *
 * Entries overlap and keep coming, so they are hashed, not sorted. Each is filed under the one or
 * two cells that it touches, in a grid whose cells are the next power of two above its size. */
#include "capture/symbols/elf_file.h"
#include "capture/symbols/symbol_source.h"
#include "support/hash.h"

#include <string.h>

#define FINEST_GRID 6

typedef struct jit_entry {
    uint64_t start;
    uint64_t size;
    const char *name;
    uint32_t older; /* in the same cell: a position plus one, or 0 */
} jit_entry;

typedef struct jit_map {
    res_symbols base;
    const char *path;
    ino_t inode;
    off_t seen_size;
    off_t consumed_size; /* up to the last whole line */
    RES_VEC(jit_entry) entries;
    res_map newest_in_cell;
    uint64_t grids_in_use; /* a bit for each */
} jit_map;

static void deinit(res_symbols *base)
{
    jit_map *map = (jit_map *)base;
    res_vec_deinit(&map->entries);
    res_map_deinit(&map->newest_in_cell);
}

static uint64_t cell_key(uint64_t address, unsigned grid)
{
    return address >> grid << FINEST_GRID | grid;
}

static res_status file_in_cell(jit_map *map, jit_entry entry, uint64_t cell, res_error *err)
{
    res_map_get(&map->newest_in_cell, cell, &entry.older);
    RES_TRY(res_vec_push(&map->entries, entry, err));
    return res_map_put(&map->newest_in_cell, cell, (uint32_t)map->entries.count, err);
}

static res_status read_line(jit_map *map, const char *line, res_error *err)
{
    char *size_text;
    char *name;
    jit_entry entry = {.start = strtoull(line, &size_text, 16)};
    entry.size = strtoull(size_text, &name, 16);
    size_t gap = strspn(name, " \t");
    size_t length = strcspn(name + gap, "\r\n");
    uint64_t last = entry.start + entry.size - 1;
    if (!entry.size || entry.size > INT64_MAX || last < entry.start || !gap || !length)
        return RES_OK;
    if (!(entry.name = res_arena_copy(&map->base.text, name + gap, length)))
        return res_fail_memory(err);

    unsigned grid = FINEST_GRID;
    while (entry.size > UINT64_C(1) << grid)
        grid++;
    map->grids_in_use |= UINT64_C(1) << grid;
    RES_TRY(file_in_cell(map, entry, cell_key(entry.start, grid), err));
    if (cell_key(last, grid) != cell_key(entry.start, grid))
        RES_TRY(file_in_cell(map, entry, cell_key(last, grid), err));
    return RES_OK;
}

/* The file is opened anew each time, so that thousands of processes cost no descriptors. */
static res_status catch_up(jit_map *map, res_error *err)
{
    struct stat status;
    if (stat(map->path, &status) != 0 ||
        (status.st_ino == map->inode && status.st_size == map->seen_size))
        return RES_OK;
    if (status.st_ino != map->inode || status.st_size < map->seen_size)
        map->consumed_size = 0; /* written anew */
    map->inode = status.st_ino;
    map->seen_size = status.st_size;

    RES_SCOPED(fclose_scoped) FILE *stream = res_open_regular(map->path);
    if (!stream || fseeko(stream, map->consumed_size, SEEK_SET) != 0)
        return RES_OK;
    RES_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, stream)) > 0 && line[size - 1] == '\n';) {
        RES_TRY(read_line(map, line, err));
        map->consumed_size += size;
    }
    return RES_OK;
}

static res_status look_up(res_symbols *base, uint64_t address, res_error *err)
{
    jit_map *map = (jit_map *)base;
    RES_TRY(catch_up(map, err));
    uint32_t newest = 0;
    for (uint64_t grids = map->grids_in_use; grids; grids &= grids - 1) {
        uint32_t at = 0;
        res_map_get(&map->newest_in_cell, cell_key(address, (unsigned)__builtin_ctzll(grids)), &at);
        while (at > newest) {
            const jit_entry *entry = &map->entries.items[at - 1];
            if (address - entry->start < entry->size)
                newest = at;
            at = entry->older;
        }
    }
    if (!newest)
        return RES_OK;
    return res_symbols_add_frame(base, res_function_named(map->entries.items[newest - 1].name),
                                 err);
}

res_status res_symbols_open_jit_map(const char *path, res_symbols **out, res_error *err)
{
    jit_map *map;
    RES_TRY(res_allocate(&map, 1, err));
    map->base = (res_symbols){look_up, deinit};
    RES_SCOPED(res_symbols_close_scoped) res_symbols *symbols = &map->base;
    if (!(map->path = res_arena_copy(&symbols->text, path, strlen(path))))
        return res_fail_memory(err);
    *out = RES_TAKE(symbols);
    return RES_OK;
}
