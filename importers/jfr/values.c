#include "importers/jfr/values.h"

#include "support/formatting.h"
#include "support/text.h"

enum { MAX_NESTING = 32 };

/* What the first byte of a string says. */
enum { NO_STRING, EMPTY, CONSTANT, UTF8, UTF16, LATIN1 };

void res_jfr_fail(res_jfr_chunk *chunk, const uint8_t *at, res_status status, const char *format,
                  ...)
{
    if (res_jfr_has_failed(chunk))
        return;
    char cause[256];
    RES_FORMAT_INTO(cause, format);
    res_error_set(&chunk->failure, status, "byte %zu: %s",
                  chunk->offset + (size_t)(at - chunk->start), cause);
}

void res_jfr_spend(res_jfr_chunk *chunk, const uint8_t *at, uint64_t steps)
{
    if (steps <= chunk->steps_left)
        chunk->steps_left -= steps;
    else
        res_jfr_fail(chunk, at, RES_E_LIMIT,
                     "reading the chunk takes more than the limit of %u steps for each byte",
                     RES_JFR_STEPS_PER_BYTE);
}

static bool has_room(res_jfr_chunk *chunk, const uint8_t *at, uint64_t size)
{
    if (size > (size_t)(chunk->start + chunk->size - at))
        res_jfr_fail(chunk, at, RES_E_CORRUPT, "a value runs past the end of its chunk");
    return !res_jfr_has_failed(chunk);
}

static uint64_t read_fixed(res_jfr_chunk *chunk, const uint8_t **at, uint32_t size)
{
    uint64_t value = 0;
    if (!has_room(chunk, *at, size))
        return 0;
    while (size--)
        value = value << 8 | *(*at)++;
    return value;
}

uint64_t res_jfr_read_integer(res_jfr_chunk *chunk, const uint8_t **at, uint32_t size)
{
    if (!chunk->has_compressed_integers)
        return read_fixed(chunk, at, size);
    uint64_t value = 0;
    for (uint32_t shift = 0; has_room(chunk, *at, 1); shift += 7) {
        uint64_t byte = *(*at)++;
        /* The ninth byte gives all its bits. */
        if (byte < 0x80 || shift == 56)
            return value | byte << shift;
        value |= (byte & 0x7f) << shift;
    }
    return 0;
}

uint32_t res_jfr_read_count(res_jfr_chunk *chunk, const uint8_t **at)
{
    uint64_t count = res_jfr_read_integer(chunk, at, 4);
    return has_room(chunk, *at, count) ? (uint32_t)count : 0;
}

/* ---- Strings ---- */

static char *put_utf8(char *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> (6 * more));
    while (more--)
        *out++ = (char)(0x80 | (code >> (6 * more) & 0x3f));
    return out;
}

/* Writes at most 3 bytes a unit. */
static char *convert_units(res_jfr_chunk *chunk, const uint8_t **at, bool is_utf16, uint32_t count,
                           char *out)
{
    enum { HIGH = 0xd800, LOW = 0xdc00, HALF_BITS = 10, HALF_BYTES = 3 };
    for (uint32_t previous = 0; count-- && !res_jfr_has_failed(chunk);) {
        uint32_t code =
            (uint16_t)(is_utf16 ? res_jfr_read_integer(chunk, at, 2) : read_fixed(chunk, at, 1));
        if (previous >> HALF_BITS == HIGH >> HALF_BITS && code >> HALF_BITS == LOW >> HALF_BITS) {
            code = 0x10000 + ((previous - HIGH) << HALF_BITS) + (code - LOW);
            out -= HALF_BYTES;
        }
        out = put_utf8(out, code);
        previous = code;
    }
    return out;
}

static uint32_t read_tag(res_jfr_chunk *chunk, const uint8_t **at)
{
    uint32_t tag = (uint32_t)read_fixed(chunk, at, 1);
    if (tag > LATIN1)
        res_jfr_fail(chunk, *at - 1, RES_E_CORRUPT, "a string has the unknown encoding %u", tag);
    return tag > LATIN1 ? NO_STRING : tag;
}

const char *res_jfr_read_string(res_jfr_chunk *chunk, const uint8_t **at, res_arena *arena)
{
    uint32_t tag = read_tag(chunk, at);
    const uint8_t *constant;
    uint32_t offset;
    if (tag == CONSTANT) {
        uint64_t key = res_jfr_read_integer(chunk, at, 8);
        if (!chunk->string_type || !res_map_get(&chunk->string_type->constants, key, &offset))
            return "";
        constant = chunk->start + offset;
        at = &constant;
        tag = read_tag(chunk, at);
    }
    uint32_t count = tag >= UTF8 ? res_jfr_read_count(chunk, at) : 0;
    res_jfr_spend(chunk, *at, count);
    if (!count || res_jfr_has_failed(chunk))
        return "";
    char *text = res_arena_alloc(arena, (size_t)count * (tag == UTF8 ? 1 : 3) + 1);
    if (!text) {
        res_jfr_fail(chunk, *at, RES_E_NO_MEMORY, "out of memory");
        return "";
    }
    char *end = tag == UTF8 ? mempcpy(text, *at, count)
                            : convert_units(chunk, at, tag == UTF16, count, text);
    *at += tag == UTF8 ? count : 0;
    *end = '\0';
    return text;
}

static void skip_string(res_jfr_chunk *chunk, const uint8_t **at)
{
    uint32_t tag = read_tag(chunk, at);
    if (tag == CONSTANT)
        res_jfr_read_integer(chunk, at, 8);
    uint32_t count = tag >= UTF8 ? res_jfr_read_count(chunk, at) : 0;
    if (tag != UTF16) {
        *at += count;
        return;
    }
    res_jfr_spend(chunk, *at, count);
    while (count-- && !res_jfr_has_failed(chunk))
        res_jfr_read_integer(chunk, at, 2);
}

/* ---- Structs and arrays ---- */

static void skip_field(res_jfr_chunk *chunk, const uint8_t **at, const res_jfr_field *field,
                       uint32_t depth);

static void skip_value(res_jfr_chunk *chunk, const uint8_t **at, const res_jfr_type *type,
                       uint32_t depth)
{
    if (!type)
        res_jfr_fail(chunk, *at, RES_E_CORRUPT, "the chunk does not describe this value's type");
    else if (depth > MAX_NESTING)
        res_jfr_fail(chunk, *at, RES_E_LIMIT, "values are nested deeper than the limit of %d",
                     MAX_NESTING);
    else if (type->encoding == RES_JFR_INTEGER)
        res_jfr_read_integer(chunk, at, type->size);
    else if (type->encoding == RES_JFR_FIXED)
        read_fixed(chunk, at, type->size);
    else if (type->encoding == RES_JFR_STRING)
        skip_string(chunk, at);
    else
        for (size_t i = 0; i < type->fields.count && !res_jfr_has_failed(chunk); i++)
            skip_field(chunk, at, &type->fields.items[i], depth + 1);
}

static void skip_field(res_jfr_chunk *chunk, const uint8_t **at, const res_jfr_field *field,
                       uint32_t depth)
{
    uint32_t count = field->is_array ? res_jfr_read_count(chunk, at) : 1;
    res_jfr_spend(chunk, *at, (uint64_t)count + field->is_array);
    while (count-- && !res_jfr_has_failed(chunk)) {
        if (field->is_key)
            res_jfr_read_integer(chunk, at, 8);
        else
            skip_value(chunk, at, field->type, depth);
    }
}

void res_jfr_skip(res_jfr_chunk *chunk, const uint8_t **at, const res_jfr_type *type)
{
    skip_value(chunk, at, type, 0);
}

/* Moves value->at to the field. */
static const res_jfr_field *find_field(res_jfr_chunk *chunk, res_jfr_value *value, const char *name)
{
    size_t count = value->at ? value->type->fields.count : 0;
    for (size_t i = 0; i < count && !res_jfr_has_failed(chunk); i++) {
        const res_jfr_field *field = &value->type->fields.items[i];
        if (res_text_equals(field->name, name))
            return field->type ? field : NULL;
        skip_field(chunk, &value->at, field, 0);
    }
    return NULL;
}

static res_jfr_value value_of(res_jfr_chunk *chunk, const res_jfr_field *field, const uint8_t *at)
{
    uint32_t offset;
    if (!field->is_key)
        return (res_jfr_value){field->type, at};
    return res_map_get(&field->type->constants, res_jfr_read_integer(chunk, &at, 8), &offset)
               ? (res_jfr_value){field->type, chunk->start + offset}
               : (res_jfr_value){0};
}

res_jfr_value res_jfr_member(res_jfr_chunk *chunk, res_jfr_value value, const char *name)
{
    const res_jfr_field *field = find_field(chunk, &value, name);
    return field && !field->is_array ? value_of(chunk, field, value.at) : (res_jfr_value){0};
}

int64_t res_jfr_number(res_jfr_chunk *chunk, res_jfr_value value, const char *name)
{
    value = res_jfr_member(chunk, value, name);
    if (value.at && value.type->encoding == RES_JFR_FIXED && value.type->size == 1)
        return (int64_t)read_fixed(chunk, &value.at, 1);
    if (!value.at || value.type->encoding != RES_JFR_INTEGER)
        return 0;
    uint64_t number = res_jfr_read_integer(chunk, &value.at, value.type->size);
    return value.type->size == 4 ? (int32_t)number : (int64_t)number;
}

const char *res_jfr_text(res_jfr_chunk *chunk, res_jfr_value value, const char *name)
{
    value = res_jfr_member(chunk, value, name);
    if (value.at && value.type->fields.count == 1)
        value = res_jfr_member(chunk, value, value.type->fields.items[0].name);
    return value.at && value.type->encoding == RES_JFR_STRING
               ? res_jfr_read_string(chunk, &value.at, &chunk->texts)
               : "";
}

res_jfr_array res_jfr_items(res_jfr_chunk *chunk, res_jfr_value value, const char *name)
{
    const res_jfr_field *field = find_field(chunk, &value, name);
    uint32_t count = field && field->is_array ? res_jfr_read_count(chunk, &value.at) : 0;
    return (res_jfr_array){field, value.at, count};
}

bool res_jfr_next_item(res_jfr_chunk *chunk, res_jfr_array *array, res_jfr_value *item)
{
    if (!array->left)
        return false;
    array->left--;
    *item = value_of(chunk, array->field, array->at);
    skip_field(chunk, &array->at,
               &(res_jfr_field){.type = array->field->type, .is_key = array->field->is_key}, 0);
    return !res_jfr_has_failed(chunk);
}
