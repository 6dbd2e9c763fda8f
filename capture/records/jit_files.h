/* Finds the perf map and the jitdump of one process, also in a container, and follows them. */
#ifndef CAPTURE_RECORDS_JIT_FILES_H
#define CAPTURE_RECORDS_JIT_FILES_H

#include "capture/records/address_space.h"
#include "capture/records/pipeline.h"
#include "capture/symbols/jitdump.h"
#include "capture/symbols/perf_map.h"

typedef struct res_jit_files {
    const res_pipeline_opts *opts;
    int32_t pid;
    int32_t inner_pid; /* by which it knows itself */
    bool has_sought_folder;
    bool has_sought_map;
    bool is_map_guessed;
    char *map_path;  /* NULL if there is nowhere to look */
    int held_folder; /* through which that path leads; -1 if none */
    res_perf_map_file map;
    char *dump_name; /* NULL if it has mapped none */
    res_jitdump dump;
    bool is_dump_buffered; /* so that its newest records are still in the process */
    uint64_t next_read_ns;
} res_jit_files;

/* `born_ns` is 0 if the process is older than the recording. */
void res_jit_files_init(res_jit_files *files, const res_pipeline_opts *opts, int32_t pid,
                        uint64_t born_ns);
void res_jit_files_deinit(res_jit_files *files);

/* Opens the /tmp of the process's container before its first sample, by when it may be gone. */
void res_jit_files_hold_folder(res_jit_files *files);

/* A runtime makes its jitdump known by mapping it. */
bool res_is_jitdump_path(const char *path);

RES_MUST_USE res_status res_jit_files_open_dump(res_jit_files *files, const char *path,
                                                bool has_monotonic_clock, res_error *err);

/* Reads what is needed for a sample of that time in that mapping. Cheap if it has just done so. */
RES_MUST_USE res_status res_jit_files_follow(res_jit_files *files, const res_mapping *mapping,
                                             uint64_t time_ns, res_error *err);

RES_MUST_USE res_status res_jit_files_read_rest(res_jit_files *files, res_error *err);

/* These say in a sentence what is wrong with a file. False if nothing is. */
bool res_jit_files_describe_map(const res_jit_files *files, char *text, size_t size);
bool res_jit_files_describe_dump(const res_jit_files *files, char *text, size_t size);

#endif
