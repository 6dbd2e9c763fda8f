/* The output of `perf stat -x`, as whole-run counters. Its rows have no header and no quoting:
 *
 *     [time] [CPU, thread or socket [CPUs]] value unit event [cgroup] [spread%] ns percent ...
 */
#include "importers/perfstat/forms.h"

#include "format_support/text/table_header.h"
#include "support/text.h"

#include <ctype.h>

#define SEPARATORS RES_ALL_SEPARATORS ":"

/* A time, a place and its CPUs, and the first half of a value that a decimal comma split. */
enum { MAX_CELLS_BEFORE_VALUE = 4, MAX_SHARE = 20000 };

/* Where the parts of a row are among its cells. */
typedef struct layout {
    size_t value;
    size_t unit; /* two after `value` if a decimal comma split it */
    size_t event_end;
    bool has_cgroup;
    bool is_mean; /* of the runs of -r */
    bool is_timed;
    bool has_times;
    int64_t running_ns;
    int64_t share; /* of the time in which it ran, in hundredths of a percent */
} layout;

static bool is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool is_value(const char *text)
{
    return res_is_number(text) || res_name_is(text, "<not counted>|<not supported>");
}

/* Sockets, dies, cores, caches and nodes are followed by their number of CPUs. */
static bool is_group_of_cpus(const char *text)
{
    return (text[0] == 'S' || text[0] == 'N') && text[1] >= '0' && text[1] <= '9';
}

static bool is_split_fraction(const res_text_record *row, size_t at)
{
    const char *cell = res_text_record_cell(row, at);
    return at > 0 && strlen(cell) == 2 && is_digits(cell) &&
           is_digits(res_text_record_cell(row, at - 1));
}

/* The terms of pmu/a=1,b=2/ are split like cells. */
static size_t find_event_end(const res_text_record *row, size_t first)
{
    const char *slash = strchr(res_text_record_cell(row, first), '/');
    if (slash && !strchr(slash + 1, '/')) {
        for (size_t at = first + 1; at < row->cells.count && !is_digits(row->cells.items[at]);
             at++) {
            if (strchr(row->cells.items[at], '/'))
                return at + 1;
        }
    }
    return first + 1;
}

static void find_times(const res_text_record *row, layout *parts)
{
    size_t at = parts->event_end;
    const char *cell = res_text_record_cell(row, at);
    parts->has_cgroup = *cell && !res_is_number(cell) && !res_text_ends_with(cell, "%");
    at += parts->has_cgroup || !*cell;
    if (res_text_ends_with(res_text_record_cell(row, at + 1), "%"))
        at++;
    parts->is_mean = res_text_ends_with(res_text_record_cell(row, at), "%");
    at += parts->is_mean;

    char percent[32];
    bool is_split = is_split_fraction(row, at + 2);
    snprintf(percent, sizeof percent, "%s%s%s", res_text_record_cell(row, at + 1),
             is_split ? "." : "", is_split ? res_text_record_cell(row, at + 2) : "");
    res_number share;
    uint64_t rounded = 0;
    parts->has_times = res_integer_parse(res_text_record_cell(row, at), &parts->running_ns) &&
                       res_number_parse_any(percent, false, &share) &&
                       res_number_to_value(&share, 2, &parts->share, &rounded) && !rounded &&
                       parts->running_ns >= 0 && parts->share >= 0 && parts->share <= MAX_SHARE;
}

static bool find_layout(const res_text_record *row, layout *parts)
{
    for (size_t at = 0; at <= MAX_CELLS_BEFORE_VALUE; at++) {
        const char *event = res_text_record_cell(row, at + 2);
        if (!is_value(res_text_record_cell(row, at)) ||
            is_value(res_text_record_cell(row, at + 1)) || !*event || is_value(event))
            continue;
        bool is_split = is_split_fraction(row, at) && *res_text_record_cell(row, at + 1) &&
                        !(at >= 2 && is_group_of_cpus(res_text_record_cell(row, at - 2)));
        *parts = (layout){
            .value = at - is_split, .unit = at + 1, .event_end = find_event_end(row, at + 2)};
        parts->is_timed = parts->value > 0 && res_is_number(res_text_record_cell(row, 0));
        /* Any other number before the value belongs to a name that was split, or is a stray. */
        size_t last = parts->value - 1;
        if (parts->value > parts->is_timed && res_is_number(res_text_record_cell(row, last)) &&
            !(last > 0 && is_group_of_cpus(res_text_record_cell(row, last - 1))))
            return false;
        if (parts->is_timed && !strpbrk(res_text_record_cell(row, 0), ".,"))
            return false;
        find_times(row, parts);
        return true;
    }
    return false;
}

static res_header_match judge_row(const res_text_record *row)
{
    layout parts;
    if (!find_layout(row, &parts))
        return RES_UNLIKE;
    return parts.has_times ? RES_CERTAIN : RES_POSSIBLE;
}

static res_header_match judge_whole_row(const res_text_record *row)
{
    return judge_row(row) == RES_CERTAIN ? RES_CERTAIN : RES_UNLIKE;
}

bool res_stat_is_separated(const res_input *input)
{
    res_text_header first;
    /* A row of a table with a header may have the same shape. */
    return res_text_header_find(input, SEPARATORS, judge_whole_row, &first) &&
           !res_table_header_find(input, &first);
}

/* ---- Reading ---- */

typedef struct reader {
    res_stat_runs *runs;
    res_text_record row;
    char separator;
    RES_VEC(char) joined;
    uint64_t first_line; /* of counts */
    layout first;        /* of the current run */
} reader;

static void reader_deinit(reader *r)
{
    res_text_record_deinit(&r->row);
    res_vec_deinit(&r->joined);
}

static res_status join_cells(reader *r, size_t first, size_t end, char glue, const char **out,
                             res_error *err)
{
    r->joined.count = 0;
    for (size_t at = first; at < end; at++) {
        const char *cell = res_text_record_cell(&r->row, at);
        if (at > first)
            RES_TRY(res_vec_push(&r->joined, glue, err));
        RES_TRY(res_vec_append(&r->joined, cell, strlen(cell), err));
    }
    RES_TRY(res_vec_push(&r->joined, '\0', err));
    *out = r->joined.items;
    return res_pool_intern_text(&r->runs->texts, out, err);
}

static res_status take_row(reader *r, const layout *parts, uint64_t line, res_error *err)
{
    res_stat_row taken = {.line = line,
                          .unit = res_text_record_cell(&r->row, parts->unit),
                          .is_mean = parts->is_mean,
                          .is_timed = parts->is_timed};
    const char *value;
    RES_TRY(join_cells(r, 0, parts->value, ',', &taken.place, err));
    RES_TRY(join_cells(r, parts->value, parts->unit, '.', &value, err));
    RES_TRY(join_cells(r, parts->unit + 1, parts->event_end + parts->has_cgroup,
                       (char)(r->separator == ':' ? ':' : ','), &taken.event, err));
    taken.is_counted = res_number_parse_any(value, !*taken.unit, &taken.value);
    if (taken.is_counted && taken.value.is_abridged)
        return res_fail_at_line(r->runs->input, line, err, RES_E_CORRUPT,
                                "'%s' has lost digits, probably in a spreadsheet", value);
    res_number time;
    uint64_t rounded = 0;
    if (parts->is_timed && res_number_parse_any(res_text_record_cell(&r->row, 0), false, &time))
        res_number_to_value(&time, RES_STAT_NS_DECIMALS, &taken.time_ns, &rounded);
    if (parts->has_times && parts->running_ns) {
        taken.running_ns = parts->running_ns;
        taken.share = parts->share;
    }
    if (!r->runs->rows.count)
        r->first = *parts;
    return res_stat_add_row(r->runs, taken, err);
}

/* A damaged row still has its percentage. */
static bool resembles_row(const res_text_record *row)
{
    for (size_t at = 4; at < row->cells.count; at++) {
        if (res_name_is(row->cells.items[at], "100.00|100,00"))
            return true;
    }
    return false;
}

static res_status read_line(reader *r, const res_lines *lines, res_error *err)
{
    /* A spreadsheet's #VALUE! is no comment. */
    if (lines->text[0] == '#' && (lines->size == 1 || !isupper((unsigned char)lines->text[1])))
        return res_stat_add_comment(r->runs, res_lines_slice(lines), err);
    RES_TRY(res_text_record_split(&r->row, lines, r->separator, err));
    /* perf stat shares standard error with the program, whose lines come first. */
    if (lines->number < r->first_line && !resembles_row(&r->row)) {
        r->runs->skipped++;
        return RES_OK;
    }
    bool has_rows = r->runs->rows.count > 0;
    layout parts;
    if (!find_layout(&r->row, &parts)) {
        /* A further metric of the event above has neither a value nor an event. */
        size_t value = has_rows ? r->first.value : 0;
        for (size_t at = value ? value - 1 : 0; at <= value; at++) {
            if (!*res_text_record_cell(&r->row, at) && !*res_text_record_cell(&r->row, at + 2))
                return RES_OK;
        }
        return res_fail_at_line(lines->input, lines->number, err, RES_E_CORRUPT,
                                "expected a number, a unit and an event in columns %zu to %zu",
                                value + 1, value + 3);
    }
    if (has_rows && r->first.has_times && !parts.has_times)
        return res_fail_at_line(lines->input, lines->number, err, RES_E_CORRUPT,
                                "the event is not followed by its running time and percentage");
    return take_row(r, &parts, lines->number, err);
}

res_status res_stat_read_separated(res_stat_runs *runs, res_error *err)
{
    res_text_header first;
    if (!res_text_header_find(runs->input, SEPARATORS, judge_row, &first))
        return res_fail(err, RES_E_CORRUPT,
                        "%s: no line has a number, a unit and an event, as perf stat writes them",
                        runs->input->name);
    RES_SCOPED(reader_deinit) reader r = {runs, .separator = first.separator,
                                          .first_line = first.lines.number};
    for (res_lines lines = res_lines_of(runs->input); res_lines_next(&lines);)
        RES_TRY(read_line(&r, &lines, err));
    return RES_OK;
}
