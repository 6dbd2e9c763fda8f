/* The places where binaries and their debug files are kept. */
#ifndef NATIVE_PLACES_H
#define NATIVE_PLACES_H

#include "importers/native/elf_file.h"

typedef struct res_hunt res_hunt;

/* One search for one file. */
struct res_hunt {
    const res_binary_search *search;
    int32_t live_pid;     /* whose root folder is searched too; 0 if none */
    const char *build_id; /* "" if unknown */
    bool wants_debug;     /* the debug file, not the code */
    /* Judges a file; NULL accepts those of the build id. */
    bool (*accepts)(res_hunt *hunt, const res_elf_file *file);
    void *context;
    res_elf_file found; /* the caller closes it */
};

/* Allows for old perf's ids, which are padded with zeros or cut to 20 bytes. */
bool res_build_id_matches(const char *recorded, const char *actual);

/* A debug file stands in for missing code, but the hunt goes on. */
bool res_hunt_is_over(const res_hunt *hunt);

/* These do nothing once the hunt is over. */
void res_hunt_try(res_hunt *hunt, const char *path_format, ...) RES_PRINTF(2);
/* Tries an absolute path under symfs, under our own root and under the live process's. */
void res_hunt_try_roots(res_hunt *hunt, const char *path_format, ...) RES_PRINTF(2);
void res_hunt_try_build_id_folders(res_hunt *hunt);
void res_hunt_try_debuginfod(res_hunt *hunt);

#endif
