/* The default output of `perf stat`, whose numbers are spelled as in the user's locale:
 *
 *     [time] [CPU, thread or socket [CPUs]] value [unit] event [cgroup] [# metric] [(share%)]
 */
#include "importers/perfstat/forms.h"

#define TITLE "Performance counter stats for "
#define DIGITS "0123456789"

enum { MAX_NUMBER_BYTES = 64 };

bool res_stat_is_aligned(res_slice part)
{
    return res_slice_find(part, TITLE) ||
           (res_slice_find(part, " time ") && res_slice_find(part, " counts unit events"));
}

/* ---- Numbers ---- */

/* Counts have no decimals, or two or six, so three digits after a mark are a group. */
static bool parse_number(res_slice text, bool is_count, res_number *out)
{
    char copy[MAX_NUMBER_BYTES];
    if (res_slice_is_empty(text) || res_slice_size(text) >= sizeof copy)
        return false;
    snprintf(copy, sizeof copy, "%.*s", (int)res_slice_size(text), text.start);
    bool is_number =
        res_number_parse_any(copy, is_count, out) && !*out->suffix && !out->is_abridged;
    out->suffix = "";
    return is_number;
}

static bool parse_scaled(res_slice text, uint32_t decimals, int64_t *out)
{
    res_number number;
    uint64_t rounded = 0;
    return parse_number(text, false, &number) && number.digits >= 0 &&
           res_number_to_value(&number, decimals, out, &rounded);
}

static bool begins_with_digits(res_slice text, size_t count)
{
    return res_slice_size(text) >= count &&
           res_slice_consists_of((res_slice){text.start, text.start + count}, DIGITS);
}

/* Some locales group with plain spaces. */
static res_slice take_number(res_slice *text)
{
    res_slice number = res_slice_take_word(text);
    for (res_slice rest = *text;
         res_slice_skip(&rest, " ") && begins_with_digits(rest, 3) && !begins_with_digits(rest, 4);
         *text = rest)
        number.end = res_slice_take_word(&rest).end;
    return number;
}

/* ---- Rows ---- */

/* It has nine decimals and a point, in any locale. */
static bool take_time(res_slice *text, int64_t *time_ns)
{
    res_slice rest = *text;
    res_slice word = res_slice_take_word(&rest);
    if (res_slice_size(word) <= RES_STAT_NS_DECIMALS + 1 ||
        word.end[-RES_STAT_NS_DECIMALS - 1] != '.' ||
        !begins_with_digits((res_slice){word.end - RES_STAT_NS_DECIMALS, word.end},
                            RES_STAT_NS_DECIMALS) ||
        !parse_scaled(word, RES_STAT_NS_DECIMALS, time_ns))
        return false;
    *text = rest;
    return true;
}

/* Passes over CPU3, S0-D0-C1 and its number of CPUs, or a thread's NAME-TID. */
static void skip_place(res_slice *text)
{
    res_slice rest = *text;
    res_slice word = res_slice_take_word(&rest);
    if (res_slice_skip(&word, "CPU") && res_slice_consists_of(word, DIGITS)) {
        *text = rest;
        return;
    }
    if ((res_slice_skip(&word, "S") || res_slice_skip(&word, "N")) && begins_with_digits(word, 1) &&
        res_slice_consists_of(word, DIGITS "-CDILS")) {
        res_slice_take_word(&rest);
        *text = rest;
        return;
    }
    for (rest = *text; !res_slice_is_empty(rest);) {
        word = res_slice_take_word(&rest);
        const char *dash = memrchr(word.start, '-', res_slice_size(word));
        res_slice next = res_slice_trim(rest);
        if (dash && res_slice_consists_of((res_slice){dash + 1, word.end}, DIGITS) &&
            (begins_with_digits(next, 1) || res_slice_starts_with(next, "<not "))) {
            *text = rest;
            return;
        }
    }
}

/* Takes the spread of -r and the share of a multiplexed event off the end. */
static void take_percentages(res_slice *text, res_stat_row *row)
{
    res_slice rest = *text;
    res_slice share = res_slice_take_last_word(&rest);
    if ((res_slice_ends_with(share, "%)") || res_slice_ends_with(share, "%]")) &&
        (res_slice_skip(&share, "(") || res_slice_skip(&share, "[")) &&
        parse_scaled((res_slice){share.start, share.end - 2}, RES_STAT_SHARE_DECIMALS, &row->share))
        *text = rest;
    row->is_mean = res_slice_cut_at(text, "( +-");
}

typedef struct reader {
    res_stat_runs *runs;
    bool is_in_block; /* between the title and the elapsed time */
    bool is_in_table; /* of --table */
} reader;

/* One space follows the value if a unit does, and padding if not. */
static res_status read_event(reader *r, res_slice text, res_stat_row *row, res_error *err)
{
    bool is_adjacent = !res_slice_starts_with(text, "  ");
    res_slice unit = {0};
    res_slice event = res_slice_take_word(&text);
    text = res_slice_trim(text);
    if (res_slice_starts_with(text, "(") && res_slice_find(text, ")")) {
        /* Up to perf 4.19, as in "task-clock (msec)". */
        unit = (res_slice){text.start + 1, res_slice_find(text, ")")};
        text.start = unit.end + 1;
    } else if (is_adjacent && !res_slice_is_empty(text)) {
        unit = event;
        event = res_slice_take_word(&text);
    }
    RES_TRY(res_stat_join(r->runs, unit, (res_slice){0}, &row->unit, err));
    return res_stat_join(r->runs, event, res_slice_trim(text), &row->event, err);
}

static res_status read_row(reader *r, const res_lines *lines, res_error *err)
{
    res_slice text = res_lines_slice(lines);
    res_stat_row row = {.line = lines->number};
    row.is_timed = take_time(&text, &row.time_ns);
    if (!row.is_timed && !r->is_in_block) {
        r->runs->skipped++;
        return RES_OK;
    }
    take_percentages(&text, &row);
    bool has_metric = res_slice_cut_at(&text, " # ");
    skip_place(&text);
    RES_TRY(res_stat_join(r->runs, res_slice_trim((res_slice){lines->text, text.start}),
                          (res_slice){0}, &row.place, err));
    text = res_slice_trim(text);
    /* A further metric has no value, and at most the name of its group. */
    if (res_slice_is_empty(text) || (has_metric && *text.start >= 'A'))
        return RES_OK;
    row.is_counted =
        !res_slice_skip(&text, "<not counted>") && !res_slice_skip(&text, "<not supported>");
    res_number metric;
    res_slice rest;
    if ((row.is_counted && !parse_number(take_number(&text), true, &row.value)) ||
        res_slice_is_empty(rest = text) || parse_number(res_slice_take_word(&rest), true, &metric))
        return res_fail_at_line(lines->input, lines->number, err, RES_E_CORRUPT,
                                "expected a count and an event; --metric-only prints neither");
    RES_TRY(read_event(r, text, &row, err));
    return res_stat_add_row(r->runs, row, err);
}

/* ---- The title and the times ---- */

static res_status end_run(reader *r, res_error *err)
{
    if (r->is_in_block)
        r->runs->outcome.flags |= RES_RUN_UNFINISHED;
    r->is_in_block = r->is_in_table = false;
    return res_stat_end_run(r->runs, err);
}

static res_status read_title(reader *r, res_slice text, res_error *err)
{
    /* After intervals, the title is that of their summary. */
    if (r->runs->has_title)
        RES_TRY(end_run(r, err));
    r->runs->has_title = r->is_in_block = true;
    if (!res_slice_skip(&text, "'") || res_slice_starts_with(text, "system wide'") ||
        res_slice_starts_with(text, "CPU(s) "))
        return RES_OK;
    const char *quote = memrchr(text.start, '\'', res_slice_size(text));
    text.end = quote ? quote : text.end;
    return res_stat_join(r->runs, text, (res_slice){0}, &r->runs->command, err);
}

static bool read_seconds(reader *r, res_slice line)
{
    res_run_outcome *outcome = &r->runs->outcome;
    int64_t ns;
    if (!r->runs->has_title || !res_slice_find(line, " seconds ") ||
        !parse_scaled(res_slice_take_word(&line), RES_STAT_NS_DECIMALS, &ns))
        return false;
    if (res_slice_find(line, " seconds time elapsed")) {
        outcome->elapsed_ns = (uint64_t)ns;
        r->is_in_block = r->is_in_table = false;
    } else if (res_slice_equals(line, " seconds user")) {
        outcome->user_ns = (uint64_t)ns;
    } else if (res_slice_equals(line, " seconds sys")) {
        outcome->system_ns = (uint64_t)ns;
        outcome->flags |= RES_RUN_CPU_TIMES;
    } else {
        return false;
    }
    return true;
}

static res_status read_line(reader *r, const res_lines *lines, res_error *err)
{
    res_slice line = res_slice_trim(res_lines_slice(lines));
    res_slice rest = line;
    if (res_slice_skip(&rest, TITLE))
        return read_title(r, rest, err);
    if (res_slice_starts_with(line, RES_STAT_RUN_START))
        RES_TRY(end_run(r, err));
    r->is_in_table |= r->is_in_block && res_slice_starts_with(line, "# Table of ");
    if (*line.start == '#')
        return res_stat_add_comment(r->runs, line, err);
    if (read_seconds(r, line) || r->is_in_table)
        return RES_OK;
    /* A last line without its ending may have lost a part of its event's name. */
    if (lines->next == line.end && r->is_in_block)
        return RES_OK;
    return read_row(r, lines, err);
}

res_status res_stat_read_aligned(res_stat_runs *runs, res_error *err)
{
    reader r = {runs};
    for (res_lines lines = res_lines_of(runs->input); res_lines_next(&lines);) {
        RES_TRY(res_lines_check(&lines, err));
        RES_TRY(read_line(&r, &lines, err));
    }
    return end_run(&r, err);
}
