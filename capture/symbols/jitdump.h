/* A JIT's jit-PID.dump: records of code as it is loaded and moved, with times, lines and call frame
 * information. Only names and places are kept in memory; the rest is read when it is asked for. */
#ifndef CAPTURE_SYMBOLS_JITDUMP_H
#define CAPTURE_SYMBOLS_JITDUMP_H

#include "capture/symbols/jit_table.h"

#include <stdio.h>

/* Zeroed, but for the first two, it has read nothing. */
typedef struct res_jitdump {
    FILE *stream;    /* which it closes */
    bool uses_times; /* the samples' clock is CLOCK_MONOTONIC; reset if the file has another */
    res_jit_table table;

    uint64_t position;   /* of the first record that has not been read; 0 before the header */
    uint64_t horizon_ns; /* the time of the last one that has */
    bool is_cut;         /* when last read, the file ended within a record */
    const char *damage;  /* what is wrong at `position`, where reading has ended; NULL if nothing */
    bool is_swapped;
    bool is_from_v8;
    uint64_t lines_at; /* records that wait for the code that they describe */
    uint64_t frames_at;
    res_bytes record; /* in hand */
} res_jitdump;

void res_jitdump_deinit(res_jitdump *dump);

/* Adds what the file has gained, and stops after the first record that is later than `until_ns`. */
RES_MUST_USE res_status res_jitdump_read(res_jitdump *dump, uint64_t until_ns, res_error *err);

/* The line at an offset into code of this dump. *file and *line stay as they are if it has none.
 * The text lives until the dump's next call. */
RES_MUST_USE res_status res_jitdump_find_line(res_jitdump *dump, const res_jit_code *code,
                                              uint64_t offset, const char **file, uint32_t *line,
                                              res_error *err);

/* The code's .eh_frame, which lies as if it followed the code at the next multiple of 8. *size is 0
 * if it has none. The bytes live until the dump's next call. */
RES_MUST_USE res_status res_jitdump_read_frames(res_jitdump *dump, const res_jit_code *code,
                                                const uint8_t **bytes, size_t *size,
                                                res_error *err);

/* Copies machine code from an offset, and returns how many of `size` bytes there were. */
size_t res_jitdump_read_code(res_jitdump *dump, const res_jit_code *code, uint64_t offset,
                             uint8_t *bytes, size_t size);

#endif
