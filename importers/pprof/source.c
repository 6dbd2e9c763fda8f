/* Recognises a profile, inflates it and finds its parts. */
#include "importers/pprof/source.h"

#include "format_support/importer.h"
#include "support/advice.h"
#include "support/cancel.h"

#include <inttypes.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

RES_DECLARE_IMPORTER(pprof);

enum { HEAD_BYTES = 4096, HEAD_FIELDS = 8, GZIP_WRAPPER = 16, INFLATE_STEP = 256 << 10 };

/* ---- The container ---- */

static bool is_gzip(const uint8_t *bytes, size_t size)
{
    return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

static void end_inflating(z_stream *stream)
{
    inflateEnd(stream);
}

/* Inflates until the input ends or `out` holds `limit` bytes. */
static res_status inflate_up_to(const res_input *input, size_t limit, res_bytes *out,
                                res_error *err)
{
    RES_SCOPED(end_inflating) z_stream stream = {.next_in = input->bytes};
    if (inflateInit2(&stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
        return res_fail_memory(err);
    for (size_t left = input->size; out->count < limit;) {
        size_t step = limit - out->count < INFLATE_STEP ? limit - out->count : INFLATE_STEP;
        /* The recogniser inflates only the start, and could not pass the status on. */
        if (out->count >= INFLATE_STEP)
            RES_TRY(res_cancel_check(&input->opts.cancel, err));
        RES_TRY(res_vec_reserve(out, step, err));
        stream.next_out = out->items + out->count;
        stream.avail_out = (uInt)step;
        stream.avail_in = left < UINT_MAX ? (uInt)left : UINT_MAX;
        int status = inflate(&stream, Z_NO_FLUSH);
        size_t offset = (size_t)(stream.next_in - input->bytes);
        left = input->size - offset;
        out->count += step - stream.avail_out;
        if (status == Z_MEM_ERROR)
            return res_fail_memory(err);
        if (status == Z_STREAM_END && !left)
            break;
        if (status == Z_STREAM_END && !is_gzip(stream.next_in, left))
            return res_fail(err, RES_E_CORRUPT, "byte %zu: other data follows the gzip stream",
                            offset);
        if (status == Z_STREAM_END)
            inflateReset(&stream);
        else if (status != Z_OK)
            return res_fail(err, RES_E_CORRUPT, "byte %zu: the gzip stream is %s%s", offset,
                            stream.msg ? "damaged: " : "cut short", stream.msg ? stream.msg : "");
    }
    return RES_OK;
}

static res_wire wire_over(const uint8_t *bytes, size_t size)
{
    return (res_wire){bytes, bytes, bytes + size};
}

static bool starts_with(const res_wire *wire, const char *prefix, size_t size)
{
    return (size_t)(wire->end - wire->at) >= size && memcmp(wire->at, prefix, size) == 0;
}

/* The formats of gperftools, and Go's text dumps. */
static bool is_legacy(const res_wire *wire)
{
    static const char *const titles[] = {"heap profile: ",
                                         "--- heapz ",
                                         "--- contention",
                                         "--- mutex:",
                                         "--- threadz ",
                                         "goroutine profile: total ",
                                         "threadcreate profile: total "};
    for (size_t i = 0; i < RES_COUNT_OF(titles); i++) {
        if (starts_with(wire, titles[i], strlen(titles[i])))
            return true;
    }
    /* A CPU profile begins with the words 0, 3 and 0, of either width and byte order. */
    for (size_t width = 4; width <= 8; width += 4) {
        char little[24] = {0};
        char big[24] = {0};
        little[width] = big[2 * width - 1] = 3;
        if (starts_with(wire, little, 3 * width) || starts_with(wire, big, 3 * width))
            return true;
    }
    return false;
}

static bool fits_schema(const res_wire_field *field)
{
    bool is_message = field->number <= PROFILE_STRING || field->number == PROFILE_PERIOD_TYPE;
    return field->number == PROFILE_COMMENT || field->has_content == is_message;
}

/* Protobuf has no signature, and text can parse as fields. A profile, though, soon has a byte
 * that text lacks: the tag of an id, or the length of its first, empty string. */
static bool begins_like_profile(res_wire wire)
{
    res_wire_field field;
    size_t count = 0;
    for (; count < HEAD_FIELDS && res_wire_has_more(&wire); count++) {
        const uint8_t tag = *wire.at;
        if (res_wire_next(&wire, &field, NULL) != RES_OK) {
            if (tag >> 3 >= PROFILE_FIELD_END || tag >> 3 == 0 || (tag & 5))
                return false;
            break;
        }
        if (field.number < PROFILE_FIELD_END ? !fits_schema(&field) : count < 2)
            return false;
    }
    for (const uint8_t *at = wire.origin; count && at < wire.at; at++) {
        if (*at < '\t')
            return true;
    }
    return false;
}

bool res_pprof_recognise(const res_input *input)
{
    RES_AUTO_VEC res_bytes inflated = {0};
    res_wire head = wire_over(input->bytes, input->size);
    if (is_gzip(input->bytes, input->size)) {
        if (inflate_up_to(input, HEAD_BYTES, &inflated, NULL) != RES_OK)
            return true;
        head = wire_over(inflated.items, inflated.count);
    }
    return is_legacy(&head) || begins_like_profile(head);
}

res_status res_pprof_unwrap(const res_input *input, res_bytes *inflated, res_wire *profile,
                            res_error *err)
{
    *profile = wire_over(input->bytes, input->size);
    if (is_gzip(input->bytes, input->size)) {
        size_t limit = (size_t)RES_PPROF_MAX_INFLATED_MIB << 20;
        RES_TRY(inflate_up_to(input, limit, inflated, err));
        if (inflated->count == limit)
            return res_fail(err, RES_E_LIMIT,
                            "inflates past the limit of %d MiB; if it is genuine, gunzip it first",
                            RES_PPROF_MAX_INFLATED_MIB);
        *profile = wire_over(inflated->items, inflated->count);
    }
    if (is_legacy(profile))
        return res_fail(err, RES_E_FORMAT,
                        "is in a legacy pprof format; convert it with: "
                        "go tool pprof -proto -output=new.pb.gz [PROGRAM] %s",
                        input->name);
    return RES_OK;
}

/* ---- The profile's fields ---- */

static res_status add_string(res_pprof_source *source, const res_wire *content, res_error *err)
{
    size_t size = (size_t)(content->end - content->at);
    if (size > RES_MAX_TEXT_BYTES)
        return res_wire_fail(content, err, RES_E_LIMIT, "a string is past the limit of %u bytes",
                             RES_MAX_TEXT_BYTES);
    if (size && !source->strings.count)
        return res_wire_fail(content, err, RES_E_CORRUPT, "the first string is not empty");
    char *text = res_arena_copy(&source->arena, content->at, size);
    if (!text)
        return res_fail_memory(err);
    /* Text ends at a NUL byte, which would make different names equal. */
    for (char *nul = text; (nul = memchr(nul, '\0', size - (size_t)(nul - text)));)
        *nul = '?';
    return res_vec_push(&source->strings, text, err);
}

static res_status check_field(const res_wire_field *field, size_t occurrence, res_error *err)
{
    if (!fits_schema(field))
        return res_wire_fail(&field->content, err, RES_E_CORRUPT,
                             "field %" PRIu64 " does not have the type that pprof gives it",
                             field->number);
    if (field->number == PROFILE_TIME && occurrence > 1)
        return res_wire_fail(&field->content, err, RES_E_CORRUPT,
                             "a second profile follows the first; " RES_ADVICE_MERGE);
    if (field->number != PROFILE_SAMPLE && occurrence > RES_PPROF_MAX_ROWS)
        return res_wire_fail(&field->content, err, RES_E_LIMIT,
                             "a table is past the limit of %d rows", RES_PPROF_MAX_ROWS);
    return RES_OK;
}

res_status res_pprof_survey(res_pprof_source *source, res_error *err)
{
    size_t occurrences[PROFILE_FIELD_END] = {0};
    for (res_wire wire = source->whole; res_wire_has_more(&wire);) {
        const res_wire start = wire;
        res_wire_field field;
        RES_TRY(res_wire_next(&wire, &field, err));
        if (field.number >= PROFILE_FIELD_END)
            continue;
        RES_TRY(res_cancel_check_at(&source->input->opts.cancel, occurrences[field.number], err));
        RES_TRY(check_field(&field, ++occurrences[field.number], err));
        if (occurrences[field.number] == 1)
            source->stretches[field.number] = start;
        source->stretches[field.number].end = wire.at;
        source->last[field.number] = field;
        if (field.number == PROFILE_STRING)
            RES_TRY(add_string(source, &field.content, err));
    }
    res_wire end = {source->whole.origin, source->whole.end};
    if (!occurrences[PROFILE_STRING] || !occurrences[PROFILE_SAMPLE_TYPE])
        return res_wire_fail(&end, err, RES_E_CORRUPT, "the profile ends without %s",
                             occurrences[PROFILE_STRING] ? "a sample type" : "a string table");
    return RES_OK;
}

void res_pprof_source_deinit(res_pprof_source *source)
{
    res_vec_deinit(&source->strings);
    res_vec_deinit(&source->locations);
    res_map_deinit(&source->location_rows);
    res_arena_deinit(&source->arena);
}

res_status res_pprof_visit(const res_pprof_source *source, unsigned number,
                           res_pprof_visitor *visit, void *context, res_error *err)
{
    for (res_wire wire = source->stretches[number]; res_wire_has_more(&wire);) {
        res_wire_field field;
        RES_TRY(res_wire_next(&wire, &field, err));
        if (field.number == number)
            RES_TRY(visit(context, &field, err));
    }
    return RES_OK;
}

res_status res_pprof_text(const res_pprof_source *source, const res_wire_field *field,
                          uint64_t index, const char **text, res_error *err)
{
    if (index >= source->strings.count)
        return res_wire_fail(&field->content, err, RES_E_CORRUPT,
                             "refers to string %" PRIu64 ", but there are only %zu", index,
                             source->strings.count);
    *text = source->strings.items[index];
    return RES_OK;
}

res_status res_pprof_field_text(const res_pprof_source *source, unsigned number, const char **text,
                                res_error *err)
{
    return res_pprof_text(source, &source->last[number], source->last[number].value, text, err);
}

res_status res_pprof_keep(const res_pprof_source *source, const char *key, const char *value,
                          res_error *err)
{
    return value[0] ? res_writer_add_property(source->writer, source->run, key, value, err)
                    : RES_OK;
}

res_status res_pprof_note(const res_pprof_source *source, const char *text, res_error *err)
{
    res_remark(&source->input->opts.listener, "%s: %s", source->input->name, text);
    return res_pprof_keep(source, RES_PROPERTY_NOTE, text, err);
}
