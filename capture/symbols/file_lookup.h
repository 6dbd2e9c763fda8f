/* The places where binaries and their debug files are kept. */
#ifndef CAPTURE_SYMBOLS_FILE_LOOKUP_H
#define CAPTURE_SYMBOLS_FILE_LOOKUP_H

#include "capture/symbols/elf_file.h"

typedef struct res_file_lookup res_file_lookup;

/* One search for one file. */
struct res_file_lookup {
    const res_binary_search *search;
    int32_t live_pid;     /* whose root folder is searched too; 0 if none */
    const char *build_id; /* "" if unknown */
    bool wants_debug;     /* the debug file, not the code */
    /* Judges a file; NULL accepts those of the build id. */
    bool (*accepts)(res_file_lookup *lookup, const res_elf_file *file);
    void *context;
    res_elf_file found; /* the caller closes it */
};

/* Allows for old perf's ids, which are padded with zeros or cut to 20 bytes. */
bool res_build_id_matches(const char *recorded, const char *actual);

/* A debug file stands in for missing code, but the lookup goes on. */
bool res_file_lookup_is_over(const res_file_lookup *lookup);

/* These do nothing once the lookup is over. */
void res_file_lookup_try(res_file_lookup *lookup, const char *path_format, ...) RES_PRINTF(2);
/* Tries an absolute path under symfs, under our own root and under the live process's. */
void res_file_lookup_try_roots(res_file_lookup *lookup, const char *path_format, ...) RES_PRINTF(2);
void res_file_lookup_try_build_id_folders(res_file_lookup *lookup);
void res_file_lookup_try_debuginfod(res_file_lookup *lookup);

#endif
