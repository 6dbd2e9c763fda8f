#include "capture/records/trace_fields.h"

#include "support/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <regex.h>
#include <traceevent/event-parse.h>

enum { LONGEST_FORMAT = 1 << 16 };

/* ---- Formats ---- */

RES_DEFINE_SCOPED(struct tep_handle, tep_free)

static res_status fail_damaged(res_error *err)
{
    return res_fail(err, RES_E_CORRUPT, "its format is damaged");
}

static bool is_one_of(const char *type, const char *const *names)
{
    if (res_text_starts_with(type, "const "))
        type += strlen("const ");
    return res_text_is_among(type, names);
}

/* The arguments of a system call are stored as whole unsigned registers, whatever their types. */
static void narrow_argument(res_trace_field *field, const char *type)
{
    static const char *const ints[] = {"int", "pid_t", "clockid_t", "key_t", "s32", "__s32", NULL};
    static const char *const unsigned_ints[] = {"unsigned int", "unsigned", "uid_t", "gid_t",
                                                "u32",          "__u32",    NULL};
    static const char *const longs[] = {"long", "off_t", "loff_t", NULL};
    field->is_int = is_one_of(type, ints) || is_one_of(type, unsigned_ints);
    if (is_one_of(type, ints) || is_one_of(type, longs))
        field->type = RES_FIELD_SIGNED;
}

static res_trace_field describe(const struct tep_format_field *parsed)
{
    res_trace_field field = {.offset = (uint32_t)parsed->offset,
                             .size = (uint32_t)parsed->size,
                             .is_dynamic = parsed->flags & TEP_FIELD_IS_DYNAMIC,
                             .is_relative = parsed->flags & TEP_FIELD_IS_RELATIVE};
    bool is_number = !(parsed->flags & TEP_FIELD_IS_ARRAY) && !field.is_dynamic &&
                     (field.size == 1 || field.size == 2 || field.size == 4 || field.size == 8);
    /* libtraceevent takes any array of bytes for a string, such as an IP address. */
    bool is_text = parsed->flags & TEP_FIELD_IS_STRING && strstr(parsed->type, "char") &&
                   !strstr(parsed->type, "unsigned");
    field.type = !is_number                             ? is_text ? RES_FIELD_TEXT : RES_FIELD_BYTES
                 : parsed->flags & TEP_FIELD_IS_POINTER ? RES_FIELD_POINTER
                 : parsed->flags & TEP_FIELD_IS_SIGNED  ? RES_FIELD_SIGNED
                                                        : RES_FIELD_UNSIGNED;
    if (field.type == RES_FIELD_UNSIGNED && field.size == 8)
        narrow_argument(&field, parsed->type);
    return field;
}

/* The library's tokenizer keeps its place in global variables. */
static const struct tep_event *parse(struct tep_handle *handle, const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct tep_event *event = NULL;
    pthread_mutex_lock(&lock);
    enum tep_errno failure = tep_parse_format(handle, &event, text, strlen(text), "");
    pthread_mutex_unlock(&lock);
    return failure ? NULL : event;
}

/* The library leaks or stops without a word at a damaged line, so it gets only lines of this shape:
 * the common fields, an empty line, and the tracepoint's own. */
#define WORD "[A-Za-z_][A-Za-z0-9_]*"
#define TYPE WORD "([ *]+" WORD ")*"
#define FIXED TYPE "[ *]+" WORD "(\\[[-+*/() A-Za-z0-9_]*\\])?"
#define DYNAMIC "__(data|rel)_loc " TYPE "\\[\\] " WORD
#define FIELD "\tfield:(" FIXED "|" DYNAMIC ");\toffset:[0-9]+;\tsize:[0-9]+;\tsigned:[01];\n"

static res_status check_shape(const char *lines, res_error *err)
{
    /* It takes some words that end so for macros. */
    if (strstr(lines, "_PR_FMT"))
        return fail_damaged(err);
    regex_t shape;
    if (regcomp(&shape, "^(" FIELD ")+\n(" FIELD ")*\n?$", REG_EXTENDED | REG_NOSUB) != 0)
        return res_fail_memory(err);
    int outcome = regexec(&shape, lines, 0, NULL, 0);
    regfree(&shape);
    return outcome == REG_ESPACE ? res_fail_memory(err) : outcome ? fail_damaged(err) : RES_OK;
}

static int count_fields(const char *lines)
{
    int count = 0;
    for (; (lines = strstr(lines, "\tfield:")); lines++)
        count++;
    return count;
}

res_status res_trace_fields_parse(const char *format, res_arena *arena, res_trace_fields *fields,
                                  res_error *err)
{
    /* How the kernel would print a sample is C code that the library may not follow. */
    const char *start = strstr(format, "\tfield:");
    const char *end = start ? strstr(start, "\nprint fmt:") : NULL;
    if (!end)
        return fail_damaged(err);
    if (end - start > LONGEST_FORMAT)
        return res_fail(err, RES_E_LIMIT, "its format is over the limit of %d bytes",
                        LONGEST_FORMAT);
    const char *lines = res_arena_printf(arena, "%.*s\n", (int)(end - start), start);
    const char *text =
        lines ? res_arena_printf(arena, "name: a\nID: 1\nformat:\n%sprint fmt: \"\"\n", lines)
              : NULL;
    RES_SCOPED(tep_free_scoped) struct tep_handle *handle = tep_alloc();
    if (!text || !handle)
        return res_fail_memory(err);
    RES_TRY(check_shape(lines, err));
    const struct tep_event *event = parse(handle, text);
    if (!event || event->format.nr_common + event->format.nr_fields != count_fields(lines))
        return fail_damaged(err);
    for (const struct tep_format_field *at = event->format.fields; at; at = at->next) {
        res_trace_field field = describe(at);
        if (!(field.name = res_arena_copy(arena, at->name, strlen(at->name))))
            return res_fail_memory(err);
        RES_TRY(res_vec_push(fields, field, err));
    }
    return RES_OK;
}

/* ---- Values ---- */

static res_perf_cursor part_of(res_perf_cursor raw, uint64_t offset, uint64_t size)
{
    res_perf_take(&raw, offset, 1);
    res_perf_cursor part = res_perf_part(&raw, size);
    part.is_overrun |= raw.is_overrun;
    return part;
}

static res_perf_cursor find_data(const res_trace_field *field, res_perf_cursor raw)
{
    /* An array of no size takes the rest of the sample. */
    uint64_t size =
        field->size || field->offset > raw.left ? field->size : raw.left - field->offset;
    res_perf_cursor own = part_of(raw, field->offset, size);
    if (!field->is_dynamic)
        return own;
    uint32_t place = res_perf_u32(&own);
    uint64_t base = field->is_relative ? (uint64_t)field->offset + field->size : 0;
    return own.is_overrun ? own : part_of(raw, base + (place & UINT16_MAX), place >> 16);
}

static void read_number(const res_trace_field *field, res_perf_cursor data, res_field_value *value)
{
    uint64_t bits = field->size == 1   ? *data.at
                    : field->size == 2 ? res_perf_u16(&data)
                    : field->size == 4 ? res_perf_u32(&data)
                                       : res_perf_u64(&data);
    bool is_signed = field->type == RES_FIELD_SIGNED;
    if (field->is_int)
        bits = (uint32_t)bits;
    if (is_signed && field->size == 1)
        bits = (uint64_t)(int8_t)bits;
    else if (is_signed && field->size == 2)
        bits = (uint64_t)(int16_t)bits;
    else if (is_signed && (field->size == 4 || field->is_int))
        bits = (uint64_t)(int32_t)bits;
    value->is_text =
        field->type == RES_FIELD_POINTER || (field->type == RES_FIELD_UNSIGNED && bits > INT64_MAX);
    if (value->is_text)
        snprintf(value->text, sizeof value->text, "0x%" PRIx64, bits);
    else
        value->number = (int64_t)bits;
}

bool res_trace_field_read(const res_trace_field *field, res_perf_cursor raw, res_field_value *value)
{
    res_perf_cursor data = find_data(field, raw);
    value->is_text = true;
    value->number = 0;
    value->text[0] = '\0';
    if (data.is_overrun)
        return false;
    if (field->type == RES_FIELD_TEXT) {
        snprintf(value->text, sizeof value->text, "%.*s", (int)data.left, (const char *)data.at);
    } else if (field->type == RES_FIELD_BYTES) {
        for (size_t i = 0; i < data.left && 2 * i + 2 < sizeof value->text; i++)
            snprintf(value->text + 2 * i, 3, "%02x", data.at[i]);
    } else {
        read_number(field, data, value);
    }
    return true;
}
