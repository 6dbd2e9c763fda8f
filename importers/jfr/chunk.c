#include "importers/jfr/chunk.h"

#include "importers/jfr/values.h"
#include "support/text.h"

#include <endian.h>
#include <inttypes.h>

/* The type ids of the two records that are no events. */
enum { METADATA, CONSTANTS };

enum { VERSION = 2, MAX_ELEMENT_DEPTH = 32, SPARE_STEPS = 1 << 24 };

typedef struct __attribute__((packed)) chunk_header {
    char magic[4];
    uint16_t major;
    uint16_t minor;
    uint64_t size;
    uint64_t constants_offset;
    uint64_t metadata_offset;
    uint64_t start_unix_ns;
    uint64_t duration_ns;
    uint64_t start_ticks;
    uint64_t ticks_per_second;
    uint8_t generation; /* counts the flushes, and becomes 0 when the chunk is finished */
    uint8_t unused[2];
    uint8_t flags;
} chunk_header;

_Static_assert(sizeof(chunk_header) == RES_JFR_HEADER_BYTES, "it is the file's own layout");

static bool has_memory(res_jfr_chunk *chunk, const uint8_t *at, res_status status)
{
    if (status != RES_OK)
        res_jfr_fail(chunk, at, RES_E_NO_MEMORY, "out of memory");
    return status == RES_OK;
}

/* Gives the offset of the metadata. */
static size_t read_header(res_jfr_chunk *chunk, size_t bytes_left)
{
    const uint8_t *at = chunk->start;
    chunk_header header = {0};
    memcpy(&header, at, bytes_left < sizeof header ? bytes_left : sizeof header);
    uint64_t size = be64toh(header.size);
    uint64_t metadata = be64toh(header.metadata_offset);
    chunk->start_unix_ns = (int64_t)be64toh(header.start_unix_ns);
    chunk->duration_ns = (int64_t)be64toh(header.duration_ns);
    chunk->start_ticks = (int64_t)be64toh(header.start_ticks);
    chunk->ticks_per_second = (int64_t)be64toh(header.ticks_per_second);
    chunk->is_finished = header.generation == 0;
    chunk->has_compressed_integers = header.flags & 1;
    if (memcmp(header.magic, RES_JFR_MAGIC, sizeof header.magic) != 0)
        res_jfr_fail(chunk, at, RES_E_CORRUPT, "no chunk of a flight recording begins here");
    else if (bytes_left < sizeof header)
        res_jfr_fail(chunk, at, RES_E_CORRUPT, "the file ends within a chunk's header");
    else if (be16toh(header.major) != VERSION)
        res_jfr_fail(chunk, at, RES_E_UNSUPPORTED,
                     "the format has version %u.%u; only %d is read, as OpenJDK 8u262, 11 and "
                     "later write it",
                     be16toh(header.major), be16toh(header.minor), VERSION);
    else if (!metadata || !header.constants_offset)
        res_jfr_fail(chunk, at, RES_E_CORRUPT,
                     "the chunk was never finished, so it has no stacks or names; stop or dump "
                     "the recording first");
    else if (size > bytes_left)
        res_jfr_fail(chunk, at, RES_E_CORRUPT,
                     "the chunk is cut short: it has %zu of its %" PRIu64 " bytes", bytes_left,
                     size);
    else if (size > UINT32_MAX)
        res_jfr_fail(chunk, at, RES_E_LIMIT, "the chunk is past the limit of 4 GiB");
    else if (metadata < sizeof header || metadata >= size || chunk->start_unix_ns < 0 ||
             chunk->duration_ns < 0 || chunk->ticks_per_second <= 0)
        res_jfr_fail(chunk, at, RES_E_CORRUPT, "the chunk's header has impossible sizes or times");
    else
        chunk->size = (size_t)size;
    chunk->steps_left = SPARE_STEPS + (uint64_t)chunk->size * RES_JFR_STEPS_PER_BYTE;
    return (size_t)metadata;
}

/* Moves *position to the next record, and gives this one's type id and first field. */
static bool next_record(res_jfr_chunk *chunk, size_t *position, uint64_t *id, const uint8_t **at)
{
    if (!*position)
        *position = RES_JFR_HEADER_BYTES;
    if (*position >= chunk->size || res_jfr_has_failed(chunk))
        return false;
    const uint8_t *start = *at = chunk->start + *position;
    uint64_t size = res_jfr_read_integer(chunk, at, 4);
    *id = res_jfr_read_integer(chunk, at, 8);
    if (size < (size_t)(*at - start) || size > chunk->size - *position)
        res_jfr_fail(chunk, start, RES_E_CORRUPT, "a record has the impossible size %" PRIu64,
                     size);
    *position += (size_t)size;
    return !res_jfr_has_failed(chunk);
}

/* ---- Types ---- */

/* The metadata is a tree of elements, like XML, whose texts are indices into a list. */
typedef struct metadata_reader {
    res_jfr_chunk *chunk;
    const uint8_t *at;
    RES_VEC(const char *) texts;
} metadata_reader;

static const char *read_text(metadata_reader *m)
{
    uint64_t index = res_jfr_read_integer(m->chunk, &m->at, 4);
    if (index < m->texts.count)
        return m->texts.items[index];
    res_jfr_fail(m->chunk, m->at, RES_E_CORRUPT, "the metadata names a text that it does not have");
    return "";
}

static void add_type(metadata_reader *m, const char *name, uint64_t id)
{
    static const res_jfr_type primitives[] = {
        {"boolean", .encoding = RES_JFR_FIXED, 1},       {"byte", .encoding = RES_JFR_FIXED, 1},
        {"float", .encoding = RES_JFR_FIXED, 4},         {"double", .encoding = RES_JFR_FIXED, 8},
        {"char", .encoding = RES_JFR_INTEGER, 2},        {"short", .encoding = RES_JFR_INTEGER, 2},
        {"int", .encoding = RES_JFR_INTEGER, 4},         {"long", .encoding = RES_JFR_INTEGER, 8},
        {"java.lang.String", .encoding = RES_JFR_STRING}};
    res_jfr_chunk *chunk = m->chunk;
    res_jfr_type type = {name};
    for (size_t i = 0; i < RES_COUNT_OF(primitives); i++) {
        if (res_text_equals(name, primitives[i].name))
            type = primitives[i];
    }
    type.id = id;
    if (has_memory(chunk, m->at, res_vec_push(&chunk->types, type, NULL)))
        has_memory(chunk, m->at,
                   res_map_put(&chunk->type_of_id, id, (uint32_t)chunk->types.count - 1, NULL));
}

static uint64_t read_id(metadata_reader *m, const char *text)
{
    res_jfr_spend(m->chunk, m->at, strlen(text));
    return strtoull(text, NULL, 10);
}

static void read_element(metadata_reader *m, const char *parent, uint32_t depth)
{
    res_jfr_chunk *chunk = m->chunk;
    if (depth > MAX_ELEMENT_DEPTH)
        res_jfr_fail(chunk, m->at, RES_E_LIMIT,
                     "the metadata is nested deeper than the limit of %d", MAX_ELEMENT_DEPTH);
    const char *element = read_text(m);
    res_jfr_field about = {""};
    uint64_t id = 0;
    for (uint32_t left = res_jfr_read_count(chunk, &m->at); left && !res_jfr_has_failed(chunk);
         left--) {
        const char *key = read_text(m);
        const char *value = read_text(m);
        if (res_text_equals(key, "name"))
            about.name = value;
        else if (res_text_equals(key, "id"))
            id = read_id(m, value);
        else if (res_text_equals(key, "class"))
            about.type_id = read_id(m, value);
        about.is_key |= res_text_equals(key, "constantPool") && res_text_equals(value, "true");
        about.is_array |= res_text_equals(key, "dimension") && res_text_equals(value, "1");
    }
    if (res_jfr_has_failed(chunk))
        return;
    if (res_text_equals(element, "class")) {
        add_type(m, about.name, id);
    } else if (res_text_equals(element, "field") && res_text_equals(parent, "class")) {
        res_jfr_type *type = &chunk->types.items[chunk->types.count - 1];
        has_memory(chunk, m->at, res_vec_push(&type->fields, about, NULL));
    }
    for (uint32_t left = res_jfr_read_count(chunk, &m->at); left && !res_jfr_has_failed(chunk);
         left--)
        read_element(m, element, depth + 1);
}

res_jfr_type *res_jfr_find_type(const res_jfr_chunk *chunk, uint64_t id)
{
    uint32_t index;
    return res_map_get(&chunk->type_of_id, id, &index) ? &chunk->types.items[index] : NULL;
}

static void read_types(res_jfr_chunk *chunk, size_t offset)
{
    metadata_reader m = {chunk};
    uint64_t id;
    if (!next_record(chunk, &offset, &id, &m.at))
        return;
    if (id != METADATA)
        res_jfr_fail(chunk, m.at, RES_E_CORRUPT, "the metadata is not where the header says");
    for (int i = 0; i < 3; i++) /* its start, duration and id */
        res_jfr_read_integer(chunk, &m.at, 8);
    for (uint32_t left = res_jfr_read_count(chunk, &m.at); left && !res_jfr_has_failed(chunk);
         left--)
        has_memory(chunk, m.at,
                   res_vec_push(&m.texts, res_jfr_read_string(chunk, &m.at, &chunk->names), NULL));
    read_element(&m, "", 0);
    res_vec_deinit(&m.texts);

    for (size_t i = 0; i < chunk->types.count; i++) {
        res_jfr_type *type = &chunk->types.items[i];
        if (type->encoding == RES_JFR_STRING)
            chunk->string_type = type;
        for (size_t k = 0; k < type->fields.count; k++)
            type->fields.items[k].type = res_jfr_find_type(chunk, type->fields.items[k].type_id);
    }
}

/* ---- Constants and events ---- */

static void check_end(res_jfr_chunk *chunk, const uint8_t *start, const uint8_t *at, size_t end)
{
    if (at > chunk->start + end)
        res_jfr_fail(chunk, start, RES_E_CORRUPT, "a record's values run past its end");
}

static void read_pool(res_jfr_chunk *chunk, const uint8_t **at)
{
    const uint8_t *start = *at;
    uint64_t id = res_jfr_read_integer(chunk, at, 8);
    res_jfr_type *type = res_jfr_find_type(chunk, id);
    uint32_t count = res_jfr_read_count(chunk, at);
    if (count && !type) {
        res_jfr_fail(chunk, start, RES_E_CORRUPT,
                     "constants have the type %" PRIu64 ", which the chunk does not describe", id);
        return;
    }
    while (count-- && !res_jfr_has_failed(chunk)) {
        uint64_t key = res_jfr_read_integer(chunk, at, 8);
        has_memory(chunk, *at,
                   res_map_put(&type->constants, key, (uint32_t)(*at - chunk->start), NULL));
        res_jfr_skip(chunk, at, type);
    }
}

/* Events may come before their constants. Walking all records, and not the chain of those with
 * constants, also proves that they fill the chunk. */
static void read_constants(res_jfr_chunk *chunk)
{
    uint64_t id;
    const uint8_t *at;
    for (size_t position = 0; next_record(chunk, &position, &id, &at);) {
        if (id != CONSTANTS)
            continue;
        const uint8_t *start = at;
        for (int i = 0; i < 3; i++) /* its start, duration and the way to the one before */
            res_jfr_read_integer(chunk, &at, 8);
        res_jfr_skip(chunk, &at, &(res_jfr_type){.encoding = RES_JFR_FIXED, .size = 1});
        for (uint32_t left = res_jfr_read_count(chunk, &at); left && !res_jfr_has_failed(chunk);
             left--)
            read_pool(chunk, &at);
        check_end(chunk, start, at, position);
    }
}

void res_jfr_chunk_init(res_jfr_chunk *chunk, const uint8_t *file, size_t file_size, size_t offset)
{
    *chunk = (res_jfr_chunk){file + offset, offset};
    read_types(chunk, read_header(chunk, file_size - offset));
    read_constants(chunk);
}

void res_jfr_chunk_deinit(res_jfr_chunk *chunk)
{
    for (size_t i = 0; i < chunk->types.count; i++) {
        res_vec_deinit(&chunk->types.items[i].fields);
        res_map_deinit(&chunk->types.items[i].constants);
    }
    res_vec_deinit(&chunk->types);
    res_map_deinit(&chunk->type_of_id);
    res_arena_deinit(&chunk->names);
    res_arena_deinit(&chunk->texts);
}

bool res_jfr_next_event(res_jfr_chunk *chunk, size_t *position, res_jfr_value *event)
{
    uint64_t id;
    while (next_record(chunk, position, &id, &event->at)) {
        if (id == METADATA || id == CONSTANTS)
            continue;
        event->type = res_jfr_find_type(chunk, id);
        if (event->type)
            return true;
        res_jfr_fail(chunk, event->at, RES_E_CORRUPT,
                     "an event has the type %" PRIu64 ", which the chunk does not describe", id);
    }
    return false;
}

void res_jfr_check_event(res_jfr_chunk *chunk, res_jfr_value event, size_t position)
{
    const uint8_t *at = event.at;
    res_jfr_skip(chunk, &at, event.type);
    check_end(chunk, event.at, at, position);
}
