#include "file/quick_unpack.h"

#include "support/varint.h"

#include <endian.h>

typedef struct span {
    const uint8_t *at;
    const uint8_t *end;
} span;

static inline bool take_varint(span *in, uint64_t *out)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *out = value;
            return true;
        }
    }
    return false;
}

static bool take_content(span *in, span *content)
{
    uint64_t size;
    if (!take_varint(in, &size) || size > (uint64_t)(in->end - in->at))
        return false;
    *content = (span){in->at, in->at + size};
    in->at = content->end;
    return true;
}

static bool is_varint(ProtobufCType type)
{
    return type == PROTOBUF_C_TYPE_UINT32 || type == PROTOBUF_C_TYPE_UINT64 ||
           type == PROTOBUF_C_TYPE_SINT64;
}

static inline void store(void *entries, size_t index, ProtobufCType type, uint64_t value)
{
    if (type == PROTOBUF_C_TYPE_UINT32)
        ((uint32_t *)entries)[index] = (uint32_t)value;
    else
        ((uint64_t *)entries)[index] =
            type == PROTOBUF_C_TYPE_SINT64 ? (value >> 1) ^ -(value & 1) : value;
}

/* These give a repeated field its entries, and return their number or 0. */

static size_t unpack_column(span in, ProtobufCType type, void **entries, res_arena *arena)
{
    /* An entry takes at least a byte. */
    size_t entry_size = type == PROTOBUF_C_TYPE_UINT32 ? sizeof(uint32_t) : sizeof(uint64_t);
    void *column = *entries = res_arena_alloc(arena, (size_t)(in.end - in.at) * entry_size);
    size_t count = 0;
    for (uint64_t value; column && in.at < in.end; store(column, count++, type, value)) {
        if (!res_take_short_varint(&in.at, in.end, &value) && !take_varint(&in, &value))
            return 0;
    }
    return count;
}

static ProtobufCMessage *unpack_message(span in, const ProtobufCMessageDescriptor *descriptor,
                                        res_arena *arena);

/* The schema has no cycles, so it bounds the recursion. */
static size_t unpack_part(span in, const ProtobufCMessageDescriptor *descriptor, void **entries,
                          res_arena *arena)
{
    ProtobufCMessage **part = *entries = res_arena_alloc(arena, sizeof *part);
    return part && (*part = unpack_message(in, descriptor, arena));
}

static bool unpack_field(span *in, uint64_t wire_type, const ProtobufCFieldDescriptor *field,
                         char *message, res_arena *arena)
{
    void *member = message + field->offset;
    uint64_t value;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t *count = (size_t *)(message + field->quantifier_offset);
        span content;
        if (*count || wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
            !take_content(in, &content))
            return false;
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            *count = unpack_part(content, field->descriptor, member, arena);
        else if (is_varint(field->type))
            *count = unpack_column(content, field->type, member, arena);
        return *count > 0;
    }
    if (field->type == PROTOBUF_C_TYPE_FIXED64 && wire_type == PROTOBUF_C_WIRE_TYPE_64BIT &&
        in->end - in->at >= (ptrdiff_t)sizeof value) {
        memcpy(&value, in->at, sizeof value);
        in->at += sizeof value;
        value = le64toh(value);
    } else if (!is_varint(field->type) || wire_type != PROTOBUF_C_WIRE_TYPE_VARINT ||
               !take_varint(in, &value)) {
        return false;
    }
    store(member, 0, field->type, value);
    return true;
}

static ProtobufCMessage *unpack_message(span in, const ProtobufCMessageDescriptor *descriptor,
                                        res_arena *arena)
{
    char *message = res_arena_alloc(arena, descriptor->sizeof_message);
    if (!message)
        return NULL;
    protobuf_c_message_init(descriptor, message);
    for (uint64_t tag; in.at < in.end;) {
        if (!take_varint(&in, &tag) || tag > INT32_MAX)
            return NULL;
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(descriptor, (unsigned)tag >> 3);
        if (!field || !unpack_field(&in, tag & 7, field, message, arena))
            return NULL;
    }
    return (ProtobufCMessage *)message;
}

const res_chunk *res_quick_unpack(const uint8_t *bytes, size_t size, res_arena *arena)
{
    return (const res_chunk *)unpack_message((span){bytes, bytes + size},
                                             &result__v1__chunk__descriptor, arena);
}
