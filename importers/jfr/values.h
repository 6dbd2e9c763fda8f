/* Decodes the numbers, strings, structs and arrays of a chunk. */
#ifndef IMPORTERS_JFR_VALUES_H
#define IMPORTERS_JFR_VALUES_H

#include "importers/jfr/chunk.h"

/* These read at *at, and move it past what they have read. */
uint64_t res_jfr_read_integer(res_jfr_chunk *chunk, const uint8_t **at, uint32_t size);
const char *res_jfr_read_string(res_jfr_chunk *chunk, const uint8_t **at, res_arena *arena);
void res_jfr_skip(res_jfr_chunk *chunk, const uint8_t **at, const res_jfr_type *type);

/* The number of items that follow, each of which takes a byte at least. */
uint32_t res_jfr_read_count(res_jfr_chunk *chunk, const uint8_t **at);

/* A field of a struct, or the constant that it names. Absent if either is. */
res_jfr_value res_jfr_member(res_jfr_chunk *chunk, res_jfr_value value, const char *name);

/* A field's number, or 0. */
int64_t res_jfr_number(res_jfr_chunk *chunk, res_jfr_value value, const char *name);

/* A field's text, or "". A symbol, a thread state and the like count as their one string. */
const char *res_jfr_text(res_jfr_chunk *chunk, res_jfr_value value, const char *name);

typedef struct res_jfr_array {
    const res_jfr_field *field;
    const uint8_t *at;
    uint32_t left;
} res_jfr_array;

/* Empty if the field is absent or no array. */
res_jfr_array res_jfr_items(res_jfr_chunk *chunk, res_jfr_value value, const char *name);
bool res_jfr_next_item(res_jfr_chunk *chunk, res_jfr_array *array, res_jfr_value *item);

/* Counts work towards the chunk's limit. Many values may share a long constant, so the chunk's size
 * alone is no bound. */
#define RES_JFR_STEPS_PER_BYTE 256U
void res_jfr_spend(res_jfr_chunk *chunk, const uint8_t *at, uint64_t steps);

/* Keeps the first failure, with the place in the file that `at` is. */
void res_jfr_fail(res_jfr_chunk *chunk, const uint8_t *at, res_status status, const char *format,
                  ...) RES_PRINTF(4);

#endif
