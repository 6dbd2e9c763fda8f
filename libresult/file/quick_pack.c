/* Everything is packed backwards, so that each length is known when its turn comes. The functions
 * take the place where their bytes end, and return the place where they start. */
#include "file/quick_pack.h"

#include <endian.h>

enum { LONGEST_VARINT = 10 };

static size_t entry_count(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    return field->label == PROTOBUF_C_LABEL_REPEATED
               ? RES_FIELD(const size_t, message, field->quantifier_offset)
               : 0;
}

/* The schema has no cycles, so it bounds the recursion, here and below. */
static size_t most_varints(const ProtobufCMessage *message)
{
    /* Every field has a tag, and a number or a length. */
    size_t varints = 2 * (size_t)message->descriptor->n_fields;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        size_t count = entry_count(message, field);
        varints += count && field->type == PROTOBUF_C_TYPE_MESSAGE
                       ? most_varints(*RES_FIELD(ProtobufCMessage * *const, message, field->offset))
                       : count;
    }
    return varints;
}

static inline uint8_t *put_varint(uint8_t *end, uint64_t value)
{
    /* One or two bytes, without a branch between them that no processor could predict. */
    if (value < 1 << 14) {
        size_t is_long = value >= 0x80;
        end[-2] = (uint8_t)(value | 0x80);
        end[-1] = (uint8_t)(value >> 7 * is_long);
        return end - 1 - is_long;
    }
    uint8_t *start = end - (70 - __builtin_clzll(value)) / 7;
    uint8_t *at = start;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return start;
}

static inline uint8_t *put_numbers(uint8_t *at, const void *entries, size_t count,
                                   ProtobufCType type)
{
    const uint32_t *narrow = entries;
    const uint64_t *wide = entries;
    while (count && type == PROTOBUF_C_TYPE_UINT32)
        at = put_varint(at, narrow[--count]);
    while (count && type == PROTOBUF_C_TYPE_UINT64)
        at = put_varint(at, wide[--count]);
    while (count--)
        at = put_varint(at, wide[count] << 1 ^ -(wide[count] >> 63));
    return at;
}

static uint8_t *put_tag(uint8_t *end, const ProtobufCFieldDescriptor *field, uint32_t wire_type)
{
    return put_varint(end, field->id << 3 | wire_type);
}

static uint8_t *put_single(uint8_t *end, const void *member, const ProtobufCFieldDescriptor *field)
{
    uint64_t value = field->type == PROTOBUF_C_TYPE_UINT32 ? *(const uint32_t *)member
                                                           : *(const uint64_t *)member;
    if (!value)
        return end;
    if (field->type != PROTOBUF_C_TYPE_FIXED64)
        return put_tag(put_numbers(end, member, 1, field->type), field,
                       PROTOBUF_C_WIRE_TYPE_VARINT);
    value = htole64(value);
    return put_tag(memcpy(end - sizeof value, &value, sizeof value), field,
                   PROTOBUF_C_WIRE_TYPE_64BIT);
}

static uint8_t *put_message(uint8_t *at, const ProtobufCMessage *message, res_packed_chunk *out)
{
    for (unsigned i = message->descriptor->n_fields; i--;) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        size_t count = entry_count(message, field);
        if (field->label != PROTOBUF_C_LABEL_REPEATED)
            at = put_single(at, (const char *)message + field->offset, field);
        if (!count)
            continue;
        const void *entries = RES_FIELD(void *const, message, field->offset);
        bool is_column = field->type != PROTOBUF_C_TYPE_MESSAGE;
        uint8_t *content = is_column ? put_numbers(at, entries, count, field->type)
                                     : put_message(at, *(ProtobufCMessage *const *)entries, out);
        at = put_tag(put_varint(content, (uint64_t)(at - content)), field,
                     PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
        if (is_column && out->column_count < RES_COUNT_OF(out->column_starts))
            out->column_starts[out->column_count++] = at;
    }
    return at;
}

res_status res_quick_pack(const res_chunk *chunk, res_bytes *room, res_packed_chunk *out,
                          res_error *err)
{
    room->count = 0;
    RES_TRY(res_vec_reserve(room, most_varints(&chunk->base) * LONGEST_VARINT, err));
    uint8_t *end = room->items + room->capacity;
    *out = (res_packed_chunk){.end = end};
    out->start = put_message(end, &chunk->base, out);
    return RES_OK;
}
