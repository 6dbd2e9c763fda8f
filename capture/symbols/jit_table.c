/* Entries overlap and keep coming, so they are hashed, not sorted. Each is filed under the one or
 * two cells that it touches, in a grid whose cells are the next power of two above its size. */
#include "capture/symbols/jit_table.h"

#include "support/jit_names.h"

#include <string.h>

#define FINEST_GRID 6

/* Code is freed after it has stopped running, so code that ran this recently is likely alive. */
static const uint64_t STILL_HOT_NS = 20000000;

typedef struct res_jit_link {
    uint32_t code;  /* a position plus one */
    uint32_t older; /* in the same cell: a position plus one, or 0 */
} cell_link;

void res_jit_table_deinit(res_jit_table *table)
{
    res_vec_deinit(&table->codes);
    res_pool_deinit(&table->functions);
    res_vec_deinit(&table->links);
    res_map_deinit(&table->newest_in_cell);
    res_vec_deinit(&table->candidates);
    *table = (res_jit_table){0};
}

static res_status keep_function(res_jit_table *table, const void *bytes, size_t size,
                                res_jit_code *code, res_error *err)
{
    uint32_t id;
    RES_TRY(res_pool_intern(&table->functions, bytes, size, &id, err));
    code->function = (const void *)table->functions.entries.items[id];
    return RES_OK;
}

res_status res_jit_table_name(res_jit_table *table, const char *name, res_jit_code *code,
                              res_error *err)
{
    res_jit_name parsed;
    res_jit_name_parse(name, &parsed);
    char key[sizeof(res_jit_function) + sizeof parsed];
    const res_jit_function head = {parsed.line, parsed.is_python};
    char *end = stpcpy(stpcpy(mempcpy(key, &head, sizeof head), parsed.function) + 1, parsed.file);
    return keep_function(table, key, (size_t)(end - key), code, err);
}

res_function res_jit_code_function(const res_jit_code *code)
{
    const char *name = code->function->texts;
    return res_jit_function_at(name, name + strlen(name) + 1, code->function->line);
}

/* ---- The grids ---- */

static uint64_t cell_key(uint64_t runtime_addr, unsigned grid)
{
    return runtime_addr >> grid << FINEST_GRID | grid;
}

static res_status file_in_cell(res_jit_table *table, uint64_t cell, res_error *err)
{
    cell_link link = {(uint32_t)table->codes.count};
    res_map_get(&table->newest_in_cell, cell, &link.older);
    RES_TRY(res_vec_push(&table->links, link, err));
    return res_map_put(&table->newest_in_cell, cell, (uint32_t)table->links.count, err);
}

res_status res_jit_table_add(res_jit_table *table, const res_jit_code *code, res_error *err)
{
    uint64_t last = code->start + code->size - 1;
    if (!code->size || code->size > INT64_MAX || last < code->start)
        return RES_OK;
    unsigned grid = FINEST_GRID;
    while (code->size > UINT64_C(1) << grid)
        grid++;
    uint64_t first_cell = cell_key(code->start, grid);
    table->grids_in_use |= UINT64_C(1) << grid;
    RES_TRY(res_vec_push(&table->codes, *code, err));
    RES_TRY(file_in_cell(table, first_cell, err));
    return cell_key(last, grid) == first_cell ? RES_OK
                                              : file_in_cell(table, cell_key(last, grid), err);
}

/* Goes through the codes that hold an address, newest first within each grid. */
typedef struct scan {
    const res_jit_table *table;
    uint64_t runtime_addr;
    uint64_t grids; /* that are left */
    uint32_t link;
} scan;

static scan scan_of(const res_jit_table *table, uint64_t runtime_addr)
{
    return (scan){table, runtime_addr, table->grids_in_use};
}

/* The next code that is newer than `floor`, or 0. */
static uint32_t scan_next(scan *s, uint32_t floor)
{
    while (s->link || s->grids) {
        if (!s->link) {
            uint64_t cell = cell_key(s->runtime_addr, (unsigned)__builtin_ctzll(s->grids));
            res_map_get(&s->table->newest_in_cell, cell, &s->link);
            s->grids &= s->grids - 1;
            continue;
        }
        cell_link link = s->table->links.items[s->link - 1];
        const res_jit_code *code = &s->table->codes.items[link.code - 1];
        s->link = link.code > floor ? link.older : 0;
        if (link.code > floor && s->runtime_addr - code->start < code->size)
            return link.code;
    }
    return 0;
}

/* The newest code at the address that had surely been announced by then, or 0. */
static uint32_t newest_by(const res_jit_table *table, uint64_t runtime_addr, uint64_t time_ns)
{
    uint32_t newest = 0;
    scan s = scan_of(table, runtime_addr);
    for (uint32_t id; (id = scan_next(&s, newest));) {
        if (table->codes.items[id - 1].latest_ns <= time_ns)
            newest = id;
    }
    return newest;
}

const res_jit_code *res_jit_table_newest(const res_jit_table *table, uint64_t runtime_addr)
{
    uint32_t id = newest_by(table, runtime_addr, UINT64_MAX);
    return id ? &table->codes.items[id - 1] : NULL;
}

/* ---- Time ---- */

static void lower_to(uint64_t *bound, uint64_t value)
{
    if (*bound > value)
        *bound = value;
}

res_status res_jit_table_find(res_jit_table *table, uint64_t runtime_addr, uint64_t time_ns,
                              res_jit_match *match, res_error *err)
{
    const res_jit_code *codes = table->codes.items;
    uint32_t sure = newest_by(table, runtime_addr, time_ns);
    uint64_t first_ns = UINT64_MAX;
    *match = (res_jit_match){sure, .until_ns = UINT64_MAX};
    table->candidates.count = 0;
    scan s = scan_of(table, runtime_addr);
    for (uint32_t id; (id = scan_next(&s, sure));) {
        const res_jit_code *code = &codes[id - 1];
        lower_to(&first_ns, code->earliest_ns);
        lower_to(&match->until_ns,
                 code->earliest_ns > time_ns ? code->earliest_ns : code->latest_ns);
        RES_TRY(res_vec_push(&table->candidates, id, err));
    }
    match->is_early = !sure && table->candidates.count && first_ns > time_ns;
    const res_jit_function *function = sure ? codes[sure - 1].function : NULL;
    for (size_t i = 0; i < table->candidates.count; i++) {
        uint32_t id = table->candidates.items[i];
        if (codes[id - 1].earliest_ns > (match->is_early ? first_ns : time_ns))
            continue;
        match->is_doubtful |= function && function != codes[id - 1].function;
        function = codes[id - 1].function;
        if (!match->code || (match->is_early ? id < match->code : id > match->code))
            match->code = id;
    }
    if (sure && match->is_doubtful && time_ns - codes[sure - 1].sampled_ns < STILL_HOT_NS) {
        match->code = sure;
        match->until_ns = time_ns;
    }
    return RES_OK;
}

res_status res_jit_table_prune(res_jit_table *table, uint64_t time_ns, res_error *err)
{
    RES_SCOPED(res_jit_table_deinit) res_jit_table old = *table;
    *table = (res_jit_table){0};
    for (size_t i = 0; i < old.codes.count; i++) {
        res_jit_code code = old.codes.items[i];
        if (newest_by(&old, code.start, time_ns) > i + 1 &&
            newest_by(&old, code.start + code.size - 1, time_ns) > i + 1)
            continue;
        RES_TRY(
            keep_function(table, code.function, res_pool_entry_size(code.function), &code, err));
        RES_TRY(res_jit_table_add(table, &code, err));
    }
    return RES_OK;
}
