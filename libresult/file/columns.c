#include "file/columns.h"

/* 0 if the field is no column. */
static size_t entry_size(const ProtobufCFieldDescriptor *field)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return 0;
    return field->type == PROTOBUF_C_TYPE_UINT32 ? sizeof(uint32_t) : sizeof(uint64_t);
}

res_status res_columns_allocate(ProtobufCMessage *part, size_t row_count, res_arena *arena,
                                res_error *err)
{
    for (unsigned i = 0; i < part->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &part->descriptor->fields[i];
        if (!entry_size(field))
            continue;
        void *entries = res_arena_alloc(arena, row_count * entry_size(field));
        if (!entries)
            return res_fail_memory(err);
        RES_FIELD(void *, part, field->offset) = entries;
        RES_FIELD(size_t, part, field->quantifier_offset) = row_count;
    }
    return RES_OK;
}

void res_columns_shrink(ProtobufCMessage *part)
{
    static const uint64_t zero = 0;
    bool is_first = true;
    for (unsigned i = 0; i < part->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &part->descriptor->fields[i];
        size_t size = entry_size(field);
        if (!size)
            continue;
        const char *entries = RES_FIELD(char *, part, field->offset);
        size_t *count = &RES_FIELD(size_t, part, field->quantifier_offset);
        if (!is_first && *count && memcmp(entries, entries + size, (*count - 1) * size) == 0)
            *count = memcmp(entries, &zero, size) != 0;
        is_first = false;
    }
}

res_status res_columns_check(const ProtobufCMessage *part, res_error *err)
{
    size_t row_count = SIZE_MAX;
    for (unsigned i = 0; i < part->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &part->descriptor->fields[i];
        if (!entry_size(field))
            continue;
        size_t count = RES_FIELD(const size_t, part, field->quantifier_offset);
        if (row_count == SIZE_MAX)
            row_count = count;
        if (count > 1 && count != row_count)
            return res_fail(err, RES_E_CORRUPT, "%s.%s has %zu entries for %zu rows",
                            part->descriptor->short_name, field->name, count, row_count);
    }
    return RES_OK;
}

/* The schema has no cycles, so it bounds the recursion. */
bool res_message_has_unknown_fields(const ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        ProtobufCMessage *const *inner =
            &RES_FIELD(ProtobufCMessage *const, message, field->offset);
        size_t count = *inner != NULL;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = RES_FIELD(const size_t, message, field->quantifier_offset);
            inner = RES_FIELD(ProtobufCMessage *const *, message, field->offset);
        }
        for (size_t j = 0; j < count; j++) {
            if (res_message_has_unknown_fields(inner[j]))
                return true;
        }
    }
    return message->n_unknown_fields > 0;
}
