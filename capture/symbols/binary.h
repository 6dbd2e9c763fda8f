/* Finds the ELF file that a recording mapped, and only that one: no name beats a wrong one. */
#ifndef CAPTURE_SYMBOLS_BINARY_H
#define CAPTURE_SYMBOLS_BINARY_H

#include "support/error.h"

#include <libelf.h>

/* What a recording says about a mapped file. */
typedef struct res_binary_query {
    const char *path;     /* as recorded; "[vdso]" for the vDSO */
    const char *build_id; /* lower-case hex; "" if unknown */
    uint64_t device;      /* as makedev gives it; 0 if unknown */
    uint64_t inode;
    int64_t recorded_unix_ns; /* when the recording began; 0 if unknown */
    bool is_same_host;        /* device, inode and vDSO mean the same here */
    /* A process that may still have it mapped, perhaps deleted or in another mount namespace. */
    int32_t live_pid; /* 0 if none */
    uint64_t map_start;
    uint64_t map_end;
} res_binary_query;

/* Where to look besides the recorded path, perf's build-id cache and the system's debug folders. */
typedef struct res_binary_search {
    const char *symfs; /* NULL if none; the user vouches for its files that have no build id */
    bool uses_debuginfod;
} res_binary_search;

typedef enum res_binary_miss {
    RES_BINARY_FOUND,
    RES_BINARY_ABSENT,
    RES_BINARY_DIFFERENT, /* the file at that path is another build */
    RES_BINARY_UNPROVEN,  /* there is a file, and nothing to check it against */
    RES_BINARY_UNREADABLE /* it is the one, but cannot be mapped, or has just been cut short */
} res_binary_miss;

/* As a phrase; NULL for one that was found. */
const char *res_binary_miss_text(res_binary_miss miss);

/* The length of a map's path without the kernel's mark on a file that has been deleted. */
size_t res_map_path_length(const char *path);

/* Immutable once found, so threads may share it. It holds no file descriptor. */
typedef struct res_binary res_binary;

/* Quick: it reads headers only. *out is NULL unless *miss is RES_BINARY_FOUND.
 * `search` must outlive the binary. */
RES_MUST_USE res_status res_binary_find(const res_binary_search *search,
                                        const res_binary_query *query, res_binary **out,
                                        res_binary_miss *miss, res_error *err);

void res_binary_close(res_binary *binary);

/* Lower-case hex; "" if it has none. */
const char *res_binary_build_id(const res_binary *binary);

/* False if no loaded segment holds the offset. */
bool res_binary_elf_vaddr(const res_binary *binary, uint64_t file_offset, uint64_t *elf_vaddr);

/* libelf and libdw handles take one thread each, so every user opens a view of its own. */
typedef struct res_elf_view {
    Elf *elf; /* NULL if there is no such file */
    void *mapping;
    size_t mapping_size;
    uint64_t stamp; /* a hash that changes whenever the file does; 0 for a copy of memory */
} res_elf_view;

res_elf_view res_binary_view(const res_binary *binary);

/* The separate debug file, by build id or debuglink. This may be slow. */
res_elf_view res_binary_debug_view(const res_binary *binary);

/* What a file's .debug_sup says of the file of DWARF that it shares with others, or is. */
typedef struct res_supplement_link {
    const char *path; /* NULL without such a section; "" in the shared file */
    const void *checksum;
    size_t checksum_size;
} res_supplement_link;

res_supplement_link res_supplement_link_read(const res_elf_view *view);

/* The file of DWARF that dwz made several binaries share, by the path that they give, and its build
 * id or the checksum in its .debug_sup. */
res_elf_view res_binary_shared_debug_view(const res_binary *binary, const char *path,
                                          const char *build_id);

/* The package of its split DWARF, NAME.dwp. Each unit in it has an id to check. */
res_elf_view res_binary_package_view(const res_binary *binary);

/* False once the file has been overwritten in place. A view's headers and call frame information
 * are copies, and stay good; touching the rest of it could then raise SIGBUS. */
bool res_binary_is_intact(const res_binary *binary);

typedef enum res_binary_state {
    RES_BINARY_UNTOUCHED,
    RES_BINARY_TOUCHED,     /* in any way: its contents may differ, even with its date set back */
    RES_BINARY_OUT_OF_SIGHT /* deleted, or in a container that has gone */
} res_binary_state;

/* What has become of the file since it was found. */
res_binary_state res_binary_check(const res_binary *binary);

/* A zeroed view is fine. Close views before their binary. */
void res_elf_view_close(res_elf_view *view);

#endif
