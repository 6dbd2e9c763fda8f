/* What /proc and /sys tell of the running kernel and its processes. */
#ifndef CAPTURE_RECORDS_HOST_H
#define CAPTURE_RECORDS_HOST_H

#include "capture/records/decoder.h"

#define RES_KERNEL_NAME "[kernel.kallsyms]"
#define RES_HOST_KALLSYMS "/proc/kallsyms"

/* Receives records that are made up from those files, as perf makes them up. */
typedef res_status res_record_sink(void *context, const res_record *record, res_error *err);

/* Gives maps for the kernel and its modules. It reads only the first lines of the symbol table. */
RES_MUST_USE res_status res_host_describe_kernel(res_record_sink *sink, void *context,
                                                 res_error *err);

/* Gives a process's threads and its maps of code, the program's first. One that has just ended
 * gives nothing. */
RES_MUST_USE res_status res_host_describe_process(int32_t pid, res_record_sink *sink, void *context,
                                                  res_error *err);

/* The number under which /proc shows a process's memory, program and root. That is its pid, until
 * its first thread ends and leaves others behind. */
int32_t res_host_live_thread(int32_t pid);

/* Makes a record, which points into the line, of a line of /proc/PID/maps that maps code. */
bool res_host_read_map_line(int32_t pid, const char *line, res_record *record);

bool res_host_shows_kernel_addresses(void);

/* The size of the running kernel's build id; 0 if it is not to be had. */
uint8_t res_host_kernel_build_id(uint8_t build_id[RES_BUILD_ID_BYTES]);

/* Whether the file at a path was made anew since it had this generation, as far as one can tell. */
bool res_host_file_is_remade(const char *path, uint64_t inode_generation);

/* Whether a process of this pid runs, and was started before that time. */
bool res_host_process_is_older(int32_t pid, int64_t unix_ns);

/* The pid by which a process knows itself. */
int32_t res_host_inner_pid(int32_t pid);

/* A descriptor of a process's /tmp, which outlives the process; -1 if it is our own /tmp. */
int res_host_open_other_tmp(int32_t pid);

#endif
