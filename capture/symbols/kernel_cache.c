#include "capture/symbols/kernel_cache.h"

#include "capture/symbols/elf_file.h"
#include "support/hash.h"
#include "support/text.h"

#include <errno.h>
#include <limits.h>

#define ENTRY_NAME "kernel"

enum { LAYOUT_VERSION = 1, SMALLEST_PAGE_BYTES = 4096 };

/* The symbols follow it, and then their text. */
typedef struct table_header {
    uint32_t symbol_count;
    uint32_t is_whole;
} table_header;

static FILE *open_below(const char *root, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, name);
    return res_open_regular(path);
}

/* A module that is built and loaded anew often has its old size and address, but its folder in
 * /sys gets a new inode. */
static bool describe_module(FILE *out, const char *root, const char *line)
{
    char name[64];
    char phase[16];
    char address[24];
    char path[PATH_MAX];
    struct stat folder;
    if (sscanf(line, "%63s %*s %*s %*s %15s %23s", name, phase, address) != 3)
        return false;
    snprintf(path, sizeof path, "%s/sys/module/%s", root, name);
    return stat(path, &folder) == 0 &&
           fprintf(out, "[%s] %s %s %ju\n", name, phase, address, (uintmax_t)folder.st_ino) > 0;
}

/* NULL if some part is not to be had. The caller frees it. */
static char *describe_state(const char *root)
{
    RES_SCOPED(fclose_scoped) FILE *boot = open_below(root, "/proc/sys/kernel/random/boot_id");
    RES_SCOPED(fclose_scoped) FILE *modules = open_below(root, "/proc/modules");
    bool is_known = boot && (modules || errno == ENOENT);
    RES_AUTO_FREE char *state = NULL;
    size_t size;
    FILE *out = open_memstream(&state, &size);
    if (!out)
        return NULL;
    RES_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    is_known = is_known && getline(&line, &capacity, boot) > 0 && fputs(line, out) >= 0;
    while (is_known && modules && getline(&line, &capacity, modules) > 0)
        is_known = describe_module(out, root, line);
    is_known = is_known && (!modules || feof(modules));
    return fclose(out) == 0 && is_known ? RES_TAKE(state) : NULL;
}

static bool is_state_unchanged(const res_kernel_cache *cache)
{
    RES_AUTO_FREE char *now = describe_state(cache->root);
    return now && res_text_equals(now, cache->state);
}

static uint64_t key_of(const res_kernel_cache *cache)
{
    return res_hash_bytes(cache->state, strlen(cache->state), LAYOUT_VERSION);
}

void res_kernel_cache_open(res_kernel_cache *cache, const char *root)
{
    *cache = (res_kernel_cache){root, res_disk_cache_is_usable() ? describe_state(root) : NULL};
    if (cache->state)
        cache->entry = res_disk_cache_find(ENTRY_NAME, key_of(cache));
    const table_header *header = cache->entry.bytes;
    if (!header)
        return;
    res_kernel_symbol *symbols = (res_kernel_symbol *)(header + 1);
    cache->table = (res_kernel_table){.symbols = {symbols, header->symbol_count},
                                      .text.items = (char *)(symbols + header->symbol_count),
                                      .is_whole = header->is_whole};
}

void res_kernel_cache_close(res_kernel_cache *cache)
{
    res_cache_entry_close(&cache->entry);
    free(cache->state);
    *cache = (res_kernel_cache){0};
}

bool res_kernel_cache_has_module(res_kernel_cache *cache, const char *module)
{
    /* A long recording may come to its first module hours after the cache was opened. */
    if (cache->table.is_whole && !cache->has_checked_modules && !is_state_unchanged(cache))
        res_kernel_cache_close(cache);
    cache->has_checked_modules = true;
    return cache->table.is_whole && strstr(cache->state, module);
}

/* The kernel's code is of one piece, and so is that of each module. */
bool res_kernel_cache_has_address(res_kernel_cache *cache, uint64_t address)
{
    const res_kernel_table *table = &cache->table;
    size_t next = res_kernel_table_next(table, address);
    if (next == 0)
        return false;
    const res_kernel_symbol *before = &table->symbols.items[next - 1];
    const res_kernel_symbol *after = next < table->symbols.count ? before + 1 : NULL;
    if (!before->module)
        return after && !after->module;
    bool is_between_functions = after && after->module == before->module &&
                                res_kernel_type_is_code(res_kernel_symbol_type(table, before)) &&
                                res_kernel_type_is_code(res_kernel_symbol_type(table, after));
    char module[NAME_MAX];
    snprintf(module, sizeof module, "%s", res_kernel_symbol_module(table, before));
    return (is_between_functions ||
            address / SMALLEST_PAGE_BYTES == before->address / SMALLEST_PAGE_BYTES) &&
           res_kernel_cache_has_module(cache, module);
}

bool res_kernel_cache_wants(const res_kernel_cache *cache, const res_kernel_table *table)
{
    return cache->state && !cache->table.is_whole &&
           (table->is_whole || table->symbols.count > cache->table.symbols.count);
}

void res_kernel_cache_store(const res_kernel_cache *cache, const res_kernel_table *table)
{
    if (!res_kernel_cache_wants(cache, table) || !is_state_unchanged(cache))
        return;
    table_header header = {(uint32_t)table->symbols.count, table->is_whole};
    const struct iovec parts[] = {
        {&header, sizeof header},
        {table->symbols.items, table->symbols.count * sizeof *table->symbols.items},
        {table->text.items, table->text.count}};
    res_disk_cache_store(ENTRY_NAME, key_of(cache), parts, RES_COUNT_OF(parts));
}
