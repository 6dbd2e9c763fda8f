/* Bytes that are slow to make, kept from one run to the next in $XDG_CACHE_HOME/libresult.
 *
 * Nothing here can fail: whatever is absent, damaged or unsafe to use is made anew by the caller.
 * Any number of threads and processes may use it at once. */
#ifndef CAPTURE_SYMBOLS_DISK_CACHE_H
#define CAPTURE_SYMBOLS_DISK_CACHE_H

#include "support/error.h"

#include <sys/uio.h>

#define RES_DISK_CACHE_BYTES (UINT64_C(1) << 30)
#define RES_DISK_CACHE_ENTRIES 1000

typedef struct res_cache_entry {
    const void *bytes; /* mapped for reading, from the start of a page; NULL if there is no entry */
    size_t size;
} res_cache_entry;

typedef struct res_cache_name {
    char text[48];
} res_cache_name;

/* False if it is turned off or has no safe place. */
bool res_disk_cache_is_usable(void);

/* `name` is that of a file. `key` is a hash of all that the bytes depend on, their layout too. */
res_cache_entry res_disk_cache_find(const char *name, uint64_t key);

/* Joins the parts, and replaces any entry of that name, if there is room. */
void res_disk_cache_store(const char *name, uint64_t key, const struct iovec *parts, size_t count);

/* A zeroed entry is fine. */
void res_cache_entry_close(res_cache_entry *entry);

#endif
