/* Recognises a profile and finds its parts. */
#include "importers/pprof/source.h"

#include "format_support/importer.h"
#include "support/advice.h"
#include "support/cancel.h"

#include <inttypes.h>
#include <string.h>

RES_DECLARE_IMPORTER(pprof);

enum { HEAD_FIELDS = 8 };

/* ---- Recognising ---- */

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
    return begins_like_profile(res_pprof_wire_of(input));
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
