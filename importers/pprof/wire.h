/* A checked cursor over a profile's protobuf fields.
 *
 * protobuf-c cannot say at which byte a message is malformed, and holds all samples at once, in
 * up to fifty times their size. */
#ifndef IMPORTERS_PPROF_WIRE_H
#define IMPORTERS_PPROF_WIRE_H

#include "support/vec.h"

typedef struct res_wire {
    const uint8_t *origin; /* the profile's first byte, from which messages count */
    const uint8_t *at;
    const uint8_t *end;
} res_wire;

typedef struct res_wire_field {
    uint64_t number;
    bool has_content; /* it is text, a message or a packed list, rather than one number */
    uint64_t value;
    res_wire content; /* empty, at the field's start, if it has none */
} res_wire_field;

typedef RES_VEC(uint64_t) res_numbers;

#define res_wire_offset(wire) ((size_t)((wire)->at - (wire)->origin))

#define res_wire_fail(wire, err, status, ...)                                                      \
    (res_error_set(err, status, __VA_ARGS__),                                                      \
     res_error_prefix(err, "byte %zu", res_wire_offset(wire)), (status))

static inline bool res_wire_has_more(const res_wire *wire)
{
    return wire->at < wire->end;
}

RES_MUST_USE res_status res_wire_next(res_wire *wire, res_wire_field *field, res_error *err);

/* Reads a message of plain numbers into values[field number]. Later fields are skipped. */
RES_MUST_USE res_status res_wire_read_flat(const res_wire_field *message, uint64_t *values,
                                           size_t count, res_error *err);

/* Appends one occurrence of a repeated number, packed or not, up to `limit` numbers in all. */
RES_MUST_USE res_status res_wire_read_list(const res_wire_field *field, res_numbers *list,
                                           size_t limit, const char *what, res_error *err);

#endif
