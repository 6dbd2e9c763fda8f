#include "importers/pprof/wire.h"

#include "support/varint.h"

#include <inttypes.h>
#include <string.h>

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_LENGTH = 2, WIRE_FIXED32 = 5 };

static inline res_status read_varint(res_wire *wire, uint64_t *out, res_error *err)
{
    uint64_t value = 0;
    const uint8_t *at = wire->at;
    if (at < wire->end && *at < 0x80) {
        *out = *wire->at++;
        return RES_OK;
    }
    for (unsigned shift = 0; shift < 64 && at < wire->end; shift += 7) {
        value |= (uint64_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80) {
            wire->at = at;
            *out = value;
            return RES_OK;
        }
    }
    return res_wire_fail(wire, err, RES_E_CORRUPT, "a number is %s",
                         at == wire->end ? "cut short" : "longer than 64 bits");
}

res_status res_wire_next(res_wire *wire, res_wire_field *field, res_error *err)
{
    const res_wire start = {wire->origin, wire->at, wire->at};
    uint64_t tag;
    RES_TRY(read_varint(wire, &tag, err));
    unsigned type = tag & 7;
    *field = (res_wire_field){tag >> 3, type != WIRE_VARINT, 0, start};
    if (!field->number)
        return res_wire_fail(&start, err, RES_E_CORRUPT, "a field has the number 0");
    if (type == WIRE_VARINT)
        return read_varint(wire, &field->value, err);

    uint64_t size = type == WIRE_FIXED64 ? 8 : 4;
    if (type == WIRE_LENGTH)
        RES_TRY(read_varint(wire, &size, err));
    else if (type != WIRE_FIXED64 && type != WIRE_FIXED32)
        return res_wire_fail(&start, err, RES_E_CORRUPT, "a field has the unknown type %u", type);
    if (size > (uint64_t)(wire->end - wire->at))
        return res_wire_fail(&start, err, RES_E_CORRUPT,
                             "a field of %" PRIu64 " bytes is cut short after %td", size,
                             wire->end - wire->at);
    /* No field of a profile has a fixed size, so those pass for content that nobody asks for. */
    field->content = (res_wire){wire->origin, wire->at, wire->at + size};
    wire->at += size;
    return RES_OK;
}

/* Refuses a field that is a number. */
static res_status wire_need_content(const res_wire_field *field, res_error *err)
{
    if (field->has_content)
        return RES_OK;
    return res_wire_fail(&field->content, err, RES_E_CORRUPT,
                         "field %" PRIu64 " is a number, where a message belongs", field->number);
}

res_status res_wire_read_flat(const res_wire_field *message, uint64_t *values, size_t count,
                              res_error *err)
{
    RES_TRY(wire_need_content(message, err));
    memset(values, 0, count * sizeof *values);
    for (res_wire wire = message->content; res_wire_has_more(&wire);) {
        res_wire_field field;
        RES_TRY(res_wire_next(&wire, &field, err));
        if (field.number >= count)
            continue;
        if (field.has_content)
            return res_wire_fail(&field.content, err, RES_E_CORRUPT,
                                 "field %" PRIu64 " is not a number", field.number);
        values[field.number] = field.value;
    }
    return RES_OK;
}

res_status res_wire_read_list(const res_wire_field *field, res_numbers *list, size_t limit,
                              const char *what, res_error *err)
{
    res_wire wire = field->content;
    size_t size = (size_t)(wire.end - wire.at);
    RES_TRY(res_vec_reserve(list, (size < limit ? size : limit) + 1, err));
    if (!field->has_content)
        list->items[list->count++] = field->value;
    size_t count = list->count;
    for (; res_wire_has_more(&wire) && count <= limit; count++) {
        if (!res_take_short_varint(&wire.at, wire.end, &list->items[count]))
            RES_TRY(read_varint(&wire, &list->items[count], err));
    }
    list->count = count;
    if (list->count > limit)
        return res_wire_fail(&field->content, err, RES_E_LIMIT, "past the limit of %zu %s", limit,
                             what);
    return RES_OK;
}
