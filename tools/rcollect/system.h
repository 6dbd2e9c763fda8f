/* What /proc, /sys and the clocks say about this machine. */
#ifndef RCOLLECT_SYSTEM_H
#define RCOLLECT_SYSTEM_H

#include "support/vec.h"

#include <sys/types.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* The kernel keeps each of its small files within a page. */
typedef struct system_text {
    char text[4096];
} system_text;

/* Reads the start of a file, without its last newline. The text is "" on failure. */
bool system_read(system_text *out, const char *path_format, ...) RES_PRINTF(2);

/* Reads what follows "KEY:" in a file of such lines. */
bool system_read_field(system_text *out, const char *key, const char *path_format, ...)
    RES_PRINTF(3);

/* Reads all of a regular file of up to `limit` bytes, and adds a NUL that is not counted. */
RES_MUST_USE res_status system_read_whole(const char *path, size_t limit, res_bytes *content,
                                          res_error *err);

/* The same for /proc/PID/NAME. False if it cannot be read or is empty. */
bool system_read_process_file(pid_t pid, const char *name, res_bytes *content);

/* The value of kernel.perf_event_NAME. */
int64_t system_perf_setting(const char *name, int64_t if_unknown);

/* Appends the numbers of a list such as "0-3,8". */
RES_MUST_USE res_status system_parse_ranges(const char *list, res_ids *numbers, res_error *err);

RES_MUST_USE res_status system_online_cpus(res_ids *cpus, res_error *err);

/* Replaces `numbers` with the entries of a folder that are numbers, in rising order. */
RES_MUST_USE res_status system_list_numbers(const char *folder, res_ids *numbers, res_error *err);

void system_list_sort(res_ids *numbers);

/* Whether a list in rising order holds the number. */
bool system_list_has(const res_ids *numbers, uint32_t number);

void system_cpu_model(system_text *model);

uint64_t system_now_ns(clockid_t clock);

/* Closes a descriptor unless it is -1, and sets it to that. It suits RES_SCOPED. */
void system_close(int *fd);

#endif
