/* The output of `perf stat -j`: an object on each line. */
#include "importers/perfstat/forms.h"

#include "format_support/json/reader.h"

#include <ctype.h>

enum { MOST_MENDED_BYTES = 4096 };

bool res_stat_is_json(res_slice part)
{
    return res_slice_find(part, "\"counter-value\"") && res_slice_find(part, "\"pcnt-running\"");
}

typedef struct object {
    res_stat_row row;
    bool has_value;
    const char *where;
    const char *cgroup;
} object;

static void read_member(res_json_reader *json, res_arena *texts, object *out)
{
    res_stat_row *row = &out->row;
    if (res_json_key_is(json, "counter-value")) {
        out->has_value = true;
        row->is_counted = json->token.kind != RES_JSON_TEXT ||
                          !res_name_is(res_json_string(json), "<not counted>|<not supported>");
        if (row->is_counted)
            row->value = res_json_number(json);
    } else if (res_json_key_is(json, "event")) {
        row->event = res_json_keep_string(json, texts);
    } else if (res_json_key_is(json, "unit")) {
        row->unit = res_json_keep_string(json, texts);
    } else if (res_json_key_is(json, "cgroup")) {
        out->cgroup = res_json_keep_string(json, texts);
    } else if (res_json_key_is(json, "event-runtime")) {
        row->running_ns = res_json_integer(json);
    } else if (res_json_key_is(json, "pcnt-running")) {
        row->share = res_json_scaled(json, RES_STAT_SHARE_DECIMALS);
    } else if (res_json_key_is(json, "variance")) {
        row->is_mean = true;
    } else if (res_json_key_is(json, "interval")) {
        row->is_timed = true;
        row->time_ns = res_json_scaled(json, RES_STAT_NS_DECIMALS);
    } else if (res_name_is(res_json_last_key(json),
                           "cpu|core|cache|cluster|die|socket|node|thread")) {
        out->where = res_json_keep_string(json, texts);
    }
}

/* The object lasts from `start` to the end of the input. */
static res_status parse_object(const res_input *input, size_t start, res_arena *texts, object *out,
                               res_error *err)
{
    RES_SCOPED(res_json_reader_deinit) res_json_reader json = {0};
    res_json_reader_init_at(&json, input, start, err);
    RES_JSON_EACH(&json, RES_JSON_OBJECT)
        read_member(&json, texts, out);
    return res_json_finish(&json);
}

static bool has_decimal_commas(res_slice line)
{
    line.start = res_slice_find(line, "\"pcnt-running\"");
    const char *comma = res_slice_find(line, ",");
    return comma && comma + 1 < line.end && isdigit((unsigned char)comma[1]);
}

/* perf writes its locale's decimal commas even here, which is not JSON. */
static bool parse_with_commas(res_slice line, res_arena *texts, object *out)
{
    uint8_t copy[MOST_MENDED_BYTES];
    res_input mended = {.name = "", .bytes = copy, .size = res_slice_size(line)};
    if (mended.size > sizeof copy)
        return false;
    memcpy(copy, line.start, mended.size);
    for (size_t i = 1; i + 1 < mended.size; i++) {
        if (copy[i] == ',' && isdigit(copy[i - 1]) && isdigit(copy[i + 1]))
            copy[i] = '.';
    }
    return parse_object(&mended, 0, texts, out, NULL) == RES_OK;
}

static res_status read_object(res_stat_runs *runs, const res_lines *lines, res_arena *texts,
                              res_error *err)
{
    const res_input *input = runs->input;
    res_input up_to_here = *input;
    up_to_here.size = (size_t)(lines->text + lines->size - (const char *)input->bytes);
    object found = {{.line = lines->number, .event = "", .unit = ""}, .where = "", .cgroup = ""};
    if (!has_decimal_commas(res_lines_slice(lines)) ||
        !parse_with_commas(res_lines_slice(lines), texts, &found))
        RES_TRY(parse_object(&up_to_here, up_to_here.size - lines->size, texts, &found, err));
    if (!found.has_value || !*found.row.event)
        return res_fail_at_line(input, lines->number, err, RES_E_CORRUPT,
                                "expected both \"counter-value\" and \"event\"");
    found.row.place = res_arena_printf(texts, "%" PRId64 " %s", found.row.time_ns, found.where);
    found.row.event =
        res_arena_printf(texts, "%s%s%s", found.row.event, *found.cgroup ? "," : "", found.cgroup);
    if (!found.row.place || !found.row.event)
        return res_fail_memory(err);
    return res_stat_add_row(runs, found.row, err);
}

res_status res_stat_read_json(res_stat_runs *runs, res_error *err)
{
    RES_SCOPED(res_arena_deinit) res_arena texts = {0};
    for (res_lines lines = res_lines_of(runs->input); res_lines_next(&lines);) {
        res_slice line = res_slice_trim(res_lines_slice(&lines));
        RES_TRY(res_lines_check(&lines, err));
        res_arena_reset(&texts);
        /* The program's own lines may be JSON too. A last one without its ending may be cut. */
        if (res_slice_find(line, "\"counter-") || (*line.start == '{' && lines.next == line.end))
            RES_TRY(read_object(runs, &lines, &texts, err));
        else if (*line.start == '#')
            RES_TRY(res_stat_add_comment(runs, line, err));
        else
            runs->skipped += !res_slice_find(line, "\"metric-value\"");
    }
    return RES_OK;
}
