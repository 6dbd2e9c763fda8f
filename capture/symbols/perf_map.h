/* A JIT's perf-PID.map: lines of "START SIZE NAME", appended as code is compiled. The lines have no
 * times, but one who keeps looking at the file knows between which two looks each was written. */
#ifndef CAPTURE_SYMBOLS_PERF_MAP_H
#define CAPTURE_SYMBOLS_PERF_MAP_H

#include "capture/symbols/jit_table.h"

#include <sys/types.h>

/* Zeroed, it has read nothing. */
typedef struct res_perf_map_file {
    res_jit_table table;
    bool is_watched;  /* set by its user: the runtime runs now, and lines get times */
    uint64_t born_ns; /* set by its user: what was written before is another process's */

    bool exists;
    int open_errno;
    uint64_t line_count;
    uint64_t bad_line_count;
    uint64_t first_bad_line;

    uint64_t looked_ns;
    uint64_t written_ns;
    ino_t inode;
    off_t seen_size;
    struct timespec seen_time;
    off_t consumed_size; /* up to the last whole line */
    uint64_t tail_hash;  /* of the last bytes before that */
} res_perf_map_file;

/* Adds what the file has gained. It need not exist. The last look also takes a line that has no
 * end. Times are those of CLOCK_MONOTONIC. */
RES_MUST_USE res_status res_perf_map_read(res_perf_map_file *map, const char *path, bool is_last,
                                          res_error *err);

/* Says in a sentence what is wrong with the file. False if nothing is, or if there is none. */
bool res_perf_map_describe(const res_perf_map_file *map, const char *name, char *text, size_t size);

/* CLOCK_MONOTONIC, by which runtimes and live samples tell the time. */
uint64_t res_jit_now_ns(void);

/* The anchor of a JIT module whose code had no name when it ran. It says in which map to look, and
 * where the module's offsets begin. */
enum { RES_JIT_ANCHOR_CAPACITY = 48 };
void res_jit_anchor_format(int32_t pid, uint64_t base, char anchor[RES_JIT_ANCHOR_CAPACITY]);
bool res_jit_anchor_parse(const char *anchor, int32_t *pid, uint64_t *base);

#endif
