/* The fields of a tracepoint or a probe: where its format says they are, and what a sample's raw
 * data holds there. */
#ifndef CAPTURE_RECORDS_TRACE_FIELDS_H
#define CAPTURE_RECORDS_TRACE_FIELDS_H

#include "capture/records/cursor.h"
#include "support/arena.h"
#include "support/vec.h"

typedef enum res_field_type {
    RES_FIELD_UNSIGNED,
    RES_FIELD_SIGNED,
    RES_FIELD_POINTER,
    RES_FIELD_TEXT,
    RES_FIELD_BYTES
} res_field_type;

typedef struct res_trace_field {
    const char *name;
    res_field_type type;
    uint32_t offset;
    uint32_t size;
    bool is_int;      /* only its low 32 bits count */
    bool is_dynamic;  /* it holds the offset and size of its data */
    bool is_relative; /* and that offset counts from its own end */
} res_trace_field;

typedef RES_VEC(res_trace_field) res_trace_fields;

/* Appends the fields that the text of a tracepoint's `format` file describes, less those that all
 * tracepoints have. Their names go into `arena`. RES_E_CORRUPT: it is no such text. */
RES_MUST_USE res_status res_trace_fields_parse(const char *format, res_arena *arena,
                                               res_trace_fields *fields, res_error *err);

enum { RES_FIELD_TEXT_SIZE = 256 };

typedef struct res_field_value {
    bool is_text; /* as are pointers, arrays and numbers above INT64_MAX, in hex */
    int64_t number;
    char text[RES_FIELD_TEXT_SIZE];
} res_field_value;

/* False if the raw data ends before the field does. A longer text than fits is cut. */
bool res_trace_field_read(const res_trace_field *field, res_perf_cursor raw,
                          res_field_value *value);

#endif
