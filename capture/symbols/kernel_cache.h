/* The running kernel's table of symbols in the disk cache, for as long as the boot and the modules
 * stay the same. BPF programs and trampolines come and go without a trace in either, so the cache
 * never speaks for the places where they can be. */
#ifndef CAPTURE_SYMBOLS_KERNEL_CACHE_H
#define CAPTURE_SYMBOLS_KERNEL_CACHE_H

#include "capture/symbols/disk_cache.h"
#include "capture/symbols/kernel_table.h"

/* A zeroed one has nothing, and keeps nothing. */
typedef struct res_kernel_cache {
    const char *root;
    char *state; /* the boot and the modules when it was opened; NULL if it keeps nothing */
    res_cache_entry entry;
    res_kernel_table table; /* points into the entry */
    bool has_checked_modules;
} res_kernel_cache;

/* `root` is the folder that holds proc and sys, and must outlive the cache. */
void res_kernel_cache_open(res_kernel_cache *cache, const char *root);

void res_kernel_cache_close(res_kernel_cache *cache);

/* Whether its table has what the kernel would list now: around an address, or for "[MODULE]". */
bool res_kernel_cache_has_address(res_kernel_cache *cache, uint64_t address);
bool res_kernel_cache_has_module(res_kernel_cache *cache, const char *module);

/* Whether a table, read since the cache was opened, goes further than its own. */
bool res_kernel_cache_wants(const res_kernel_cache *cache, const res_kernel_table *table);

void res_kernel_cache_store(const res_kernel_cache *cache, const res_kernel_table *table);

#endif
