/* A chunk of a Java Flight Recorder file, and the values in it. Each chunk describes its own types
 * and holds its own constants, and no value states its size, so nothing can be read without them.
 *
 * After a failure every value is absent, so one check serves many reads. */
#ifndef IMPORTERS_JFR_CHUNK_H
#define IMPORTERS_JFR_CHUNK_H

#include "support/arena.h"
#include "support/hash.h"
#include "support/vec.h"

#define RES_JFR_MAGIC "FLR"
#define RES_JFR_HEADER_BYTES 68U

typedef struct res_jfr_type res_jfr_type;

typedef struct res_jfr_field {
    const char *name;
    uint64_t type_id;
    res_jfr_type *type; /* NULL if the chunk does not describe it */
    bool is_key;        /* into the constants of its type */
    bool is_array;
} res_jfr_field;

typedef enum res_jfr_encoding {
    RES_JFR_STRUCT,
    RES_JFR_INTEGER,
    RES_JFR_FIXED, /* bytes, booleans and floating point */
    RES_JFR_STRING
} res_jfr_encoding;

struct res_jfr_type {
    const char *name;
    uint64_t id;
    res_jfr_encoding encoding;
    uint32_t size; /* of a number that is not compressed */
    RES_VEC(res_jfr_field) fields;
    res_map constants; /* from a key to its value's offset in the chunk */
};

/* A place in the chunk. Equal constants have the same `at`. A zeroed value is absent. */
typedef struct res_jfr_value {
    const res_jfr_type *type;
    const uint8_t *at;
} res_jfr_value;

typedef struct res_jfr_chunk {
    const uint8_t *start;
    size_t offset; /* in the file */
    size_t size;   /* 0 until the header has proved sound */
    int64_t start_unix_ns;
    int64_t duration_ns;
    int64_t start_ticks;
    int64_t ticks_per_second;
    bool is_finished;
    bool has_compressed_integers;
    RES_VEC(res_jfr_type) types;
    res_map type_of_id;
    const res_jfr_type *string_type;
    res_arena names;
    res_arena texts; /* those of res_jfr_text, for its caller to reset */
    uint64_t steps_left;
    res_error failure;
} res_jfr_chunk;

/* Reads the header, types and constants of the chunk at `offset` of a file. Deinit it in any case.
 */
void res_jfr_chunk_init(res_jfr_chunk *chunk, const uint8_t *file, size_t file_size, size_t offset);
void res_jfr_chunk_deinit(res_jfr_chunk *chunk);

static inline bool res_jfr_has_failed(const res_jfr_chunk *chunk)
{
    return chunk->failure.status != RES_OK;
}

/* NULL if the chunk has none with this id. */
res_jfr_type *res_jfr_find_type(const res_jfr_chunk *chunk, uint64_t id);

/* Gives each event in turn. `position` starts at 0. */
bool res_jfr_next_event(res_jfr_chunk *chunk, size_t *position, res_jfr_value *event);

/* Fails unless the event's fields lie within its record, which ends at `position`. */
void res_jfr_check_event(res_jfr_chunk *chunk, res_jfr_value event, size_t position);

#endif
