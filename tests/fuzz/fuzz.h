/* What the fuzz targets share. A target aborts when it finds a fault. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include "libconvert/formats.h"
#include "support/handles.h"
#include "support/vec.h"

typedef void fuzz_function(const uint8_t *bytes, size_t size);

typedef struct fuzz_target {
    const char *name;
    fuzz_function *run;
} fuzz_target;

/* Ends with one that has no name. */
extern const fuzz_target fuzz_targets[];

/* Exits if there is no such target. */
const fuzz_target *fuzz_target_find(const char *name);

fuzz_function fuzz_res, fuzz_chunks, fuzz_any, fuzz_unwind, fuzz_binary, fuzz_symbol_table,
    fuzz_perf_map, fuzz_jitdump, fuzz_go_table, fuzz_dwarf_package, fuzz_perf_fields,
    fuzz_trace_format, fuzz_analysis, fuzz_agent, fuzz_code;

/* Each format that can be imported has a target of its name. */
#define FUZZ_DECLARE(name, ...) fuzz_function fuzz_##name;
RES_FORMATS(FUZZ_DECLARE, RES_NO_FORMAT, FUZZ_DECLARE)

_Noreturn void fuzz_fail(const char *what, const char *detail);

#define FUZZ_CHECK(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __func__))

/* For a call that names `&err` as its last argument. */
#define FUZZ_MUST(call)                                                                            \
    do {                                                                                           \
        res_error err = {0};                                                                       \
        if ((call) != RES_OK)                                                                      \
            fuzz_fail(#call, err.message);                                                         \
    } while (0)

/* Whether a call succeeded. A refusal must give a reason, and blame the input, not the caller. */
bool fuzz_accepts(res_status status, const res_error *err);

/* A file in memory. */
typedef struct fuzz_file {
    int fd;
    char path[32];
} fuzz_file;

fuzz_file fuzz_file_create(const void *bytes, size_t size);
void fuzz_file_close(fuzz_file *file);

/* Puts a result through the reports, a merge and the exporters, and checks that totals hold.
 * While fuzzing, `choice` picks one of these, since all together would be too slow. */
void fuzz_exercise(const res_result *result, uint64_t choice);

/* Set by the replay: fuzz_exercise leaves nothing out. */
extern bool fuzz_is_thorough;

/* Takes a little-endian number off the front of the bytes; zeros once they run out. */
typedef struct fuzz_bytes {
    const uint8_t *at;
    size_t left;
} fuzz_bytes;

uint64_t fuzz_take(fuzz_bytes *in, size_t size);

/* A field of a protobuf message. */
typedef struct fuzz_field {
    uint64_t tag;
    uint64_t number;    /* if it is a varint */
    fuzz_bytes content; /* if not */
} fuzz_field;

enum { FUZZ_VARINT = 0, FUZZ_FIXED64 = 1, FUZZ_DELIMITED = 2, FUZZ_FIXED32 = 5 };

bool fuzz_take_varint(fuzz_bytes *in, uint64_t *value);
bool fuzz_take_field(fuzz_bytes *in, fuzz_field *field);

#endif
