/* The output of `perf stat -x`, as whole-run counters. Its rows have no header and no quoting:
 *
 *     [time] [CPU, thread or socket [CPUs]] value unit event [cgroup] [spread%] ns percent ...
 */
#include "format_support/importer.h"

#include "format_support/text/number.h"
#include "format_support/text/table_header.h"
#include "support/pool.h"
#include "support/properties.h"
#include "support/text.h"

RES_DECLARE_IMPORTER(perfstat);

#define SEPARATORS RES_ALL_SEPARATORS ":"
#define RUN_START "# started on "

/* A time, a place and its CPUs, and the first half of a value that a decimal comma split. */
enum { MAX_CELLS_BEFORE_VALUE = 4, WHOLE_SHARE = 10000, MAX_SHARE = 2 * WHOLE_SHARE };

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

static bool starts_run(const res_lines *lines)
{
    return lines->size >= strlen(RUN_START) && !memcmp(lines->text, RUN_START, strlen(RUN_START));
}

bool res_perfstat_recognise(const res_input *input)
{
    res_lines lines = res_lines_of(input);
    res_text_header first;
    if (res_lines_next_in_head(&lines) && starts_run(&lines))
        return true;
    /* A row of a table with a header may have the same shape. */
    return res_text_header_find(input, SEPARATORS, judge_whole_row, &first) &&
           !res_table_header_find(input, &first);
}

/* ---- Reading ---- */

typedef struct reading {
    uint64_t line;
    const char *place; /* the interval and the CPUs; all three texts are interned */
    const char *event;
    const char *unit;
    bool is_counted;
    res_number value;
    res_counter times;
    uint32_t total; /* which of the run's totals it adds to */
} reading;

typedef struct total {
    res_event event;
    res_scale scale;
    uint32_t index;
} total;

typedef struct reader {
    const res_input *input;
    res_writer *writer;
    res_text_record row;
    char separator;
    res_pool texts;
    RES_VEC(char) joined;
    res_run_id next_id;
    uint64_t run_count;
    uint64_t rounded;
    uint64_t first_line; /* of counts */
    uint64_t skipped;
    /* Of the current run. */
    const char *started;
    layout first;
    RES_VEC(reading) readings;
} reader;

static void reader_deinit(reader *r)
{
    res_text_record_deinit(&r->row);
    res_pool_deinit(&r->texts);
    res_vec_deinit(&r->joined);
    res_vec_deinit(&r->readings);
}

static res_status intern(reader *r, const char *text, size_t size, const char **out, res_error *err)
{
    uint32_t id;
    RES_TRY(res_pool_intern(&r->texts, text, size, &id, err));
    *out = r->texts.entries.items[id];
    return RES_OK;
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
    return intern(r, r->joined.count ? r->joined.items : "", r->joined.count, out, err);
}

static res_status take_reading(reader *r, const layout *parts, uint64_t line, res_error *err)
{
    reading taken = {.line = line, .unit = res_text_record_cell(&r->row, parts->unit)};
    const char *value;
    RES_TRY(join_cells(r, 0, parts->value, ',', &taken.place, err));
    RES_TRY(join_cells(r, parts->value, parts->unit, '.', &value, err));
    /* Control groups may contain each other, so each one's count is an event of its own. */
    RES_TRY(join_cells(r, parts->unit + 1, parts->event_end + parts->has_cgroup,
                       (char)(r->separator == ':' ? ':' : ','), &taken.event, err));
    taken.is_counted = res_number_parse_any(value, !*taken.unit, &taken.value);
    if (taken.is_counted && taken.value.is_abridged)
        return res_fail_at_line(r->input, line, err, RES_E_CORRUPT,
                                "'%s' has lost digits, probably in a spreadsheet", value);
    taken.unit = *taken.unit ? taken.unit : "count";
    RES_TRY(res_pool_intern_text(&r->texts, &taken.unit, err));
    uint64_t running = (uint64_t)parts->running_ns;
    uint64_t share = (uint64_t)parts->share;
    if (parts->has_times && share && running < UINT64_MAX / WHOLE_SHARE)
        taken.times = (res_counter){0, running * WHOLE_SHARE / share, running};
    if (!r->readings.count)
        r->first = *parts;
    return res_vec_push(&r->readings, taken, err);
}

/* ---- Writing ---- */

typedef struct run_totals {
    RES_VEC(total) all;
    res_map repeats; /* by place and event: how often it was met */
    res_map indexes; /* by event and repeat */
} run_totals;

static void run_totals_deinit(run_totals *totals)
{
    res_vec_deinit(&totals->all);
    res_map_deinit(&totals->repeats);
    res_map_deinit(&totals->indexes);
}

/* An event that was asked for twice is listed twice in each place, and must not add up. */
static res_status assign_total(run_totals *totals, reading *row, res_error *err)
{
    uint32_t event = res_pool_entry_id(row->event);
    uint64_t in_place = res_pair_key(res_pool_entry_id(row->place), event);
    uint32_t repeat = 0;
    res_map_get(&totals->repeats, in_place, &repeat);
    RES_TRY(res_map_put(&totals->repeats, in_place, repeat + 1, err));
    if (!res_map_get(&totals->indexes, res_pair_key(event, repeat), &row->total)) {
        total added = {{RES_SIZE(res_event), .flags = RES_EVENT_COUNTED_ONLY | RES_EVENT_NO_COUNTS,
                        .name = row->event, .unit = row->unit}};
        row->total = (uint32_t)totals->all.count;
        RES_TRY(res_vec_push(&totals->all, added, err));
        RES_TRY(res_map_put(&totals->indexes, res_pair_key(event, repeat), row->total, err));
    }
    if (row->is_counted)
        res_scale_include(&totals->all.items[row->total].scale, &row->value);
    return RES_OK;
}

static res_status write_counter(reader *r, uint32_t run, const total *to, const reading *row,
                                res_error *err)
{
    res_counter counter = row->times;
    if (row->unit != to->event.unit)
        return res_fail_at_line(r->input, row->line, err, RES_E_CORRUPT,
                                "%s is in %s here, but in %s above", row->event, row->unit,
                                to->event.unit);
    if (!res_number_to_value(&row->value, to->event.scale, &counter.value, &r->rounded))
        return res_fail_at_line(r->input, row->line, err, RES_E_OVERFLOW,
                                "the value does not fit in 64 bits");
    return res_writer_add_counter(r->writer, run, to->index, &counter, err);
}

static res_status write_run(reader *r, reading *rows, size_t count, res_error *err)
{
    RES_SCOPED(run_totals_deinit) run_totals totals = {0};
    for (size_t i = 0; i < count; i++)
        RES_TRY(assign_total(&totals, &rows[i], err));
    uint32_t run;
    res_run_info info = {RES_SIZE(res_run_info), .id = r->next_id, .tool = "perf stat"};
    r->next_id = res_input_next_run_id(r->next_id);
    r->run_count++;
    RES_TRY(res_writer_begin_run(r->writer, &info, &run, err));
    for (size_t i = 0; i < totals.all.count; i++) {
        total *each = &totals.all.items[i];
        each->event.scale = res_scale_decimals(&each->scale);
        RES_TRY(res_writer_add_event(r->writer, run, &each->event, &each->index, err));
    }
    for (size_t i = 0; i < count; i++) {
        if (rows[i].is_counted)
            RES_TRY(write_counter(r, run, &totals.all.items[rows[i].total], &rows[i], err));
    }
    /* It names no time zone, so it stays text. */
    if (r->started)
        RES_TRY(res_writer_add_property(r->writer, run, RES_PROPERTY_STARTED, r->started, err));
    if (r->first.is_mean)
        RES_TRY(res_writer_add_property(r->writer, run, RES_PROPERTY_NOTE,
                                        "the counts are means over perf stat's own repeats", err));
    return res_writer_end_run(r->writer, run, NULL, err);
}

/* Runs that a shell appended to one file have no line between them, but list the same rows. */
static size_t rows_per_run(const reader *r)
{
    const reading *rows = r->readings.items;
    size_t count = r->readings.count;
    size_t period = 1;
    while (period < count &&
           (rows[period].event != rows->event || rows[period].place != rows->place))
        period++;
    for (size_t i = period; i < count; i++) {
        if (rows[i].event != rows[i - period].event || rows[i].place != rows[i - period].place)
            return count;
    }
    return r->started || count % period ? count : period;
}

static res_status write_readings(reader *r, res_error *err)
{
    size_t count = r->readings.count;
    if (!count)
        return RES_OK;
    size_t period = rows_per_run(r);
    size_t runs = 0;
    for (size_t first = 0; first < count; first += period, runs++)
        RES_TRY(write_run(r, r->readings.items + first, period, err));
    if (runs > 1)
        res_remark(&r->input->opts.listener,
                   "%s: the same events are listed %zu times; each is a run", r->input->name, runs);
    r->readings.count = 0;
    return RES_OK;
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
    if (starts_run(lines)) {
        RES_TRY(write_readings(r, err));
        return intern(r, lines->text + strlen(RUN_START), lines->size - strlen(RUN_START),
                      &r->started, err);
    }
    if (lines->text[0] == '#')
        return RES_OK;
    RES_TRY(res_text_record_split(&r->row, lines, r->separator, err));
    /* perf stat shares standard error with the program, whose lines come first. */
    if (lines->number < r->first_line && !resembles_row(&r->row)) {
        r->skipped++;
        return RES_OK;
    }
    bool has_rows = r->readings.count > 0;
    layout parts;
    if (!find_layout(&r->row, &parts)) {
        /* A further metric of the event above has neither a value nor an event. */
        size_t value = has_rows ? r->first.value : 0;
        for (size_t at = value ? value - 1 : 0; at <= value; at++) {
            if (!*res_text_record_cell(&r->row, at) && !*res_text_record_cell(&r->row, at + 2))
                return RES_OK;
        }
        return res_fail_at_line(r->input, lines->number, err, RES_E_CORRUPT,
                                "expected a number, a unit and an event in columns %zu to %zu",
                                value + 1, value + 3);
    }
    if (has_rows && r->first.has_times && !parts.has_times)
        return res_fail_at_line(r->input, lines->number, err, RES_E_CORRUPT,
                                "the event is not followed by its running time and percentage");
    /* --summary repeats what the intervals add up to. */
    if (has_rows && r->first.is_timed && !parts.is_timed)
        return RES_OK;
    return take_reading(r, &parts, lines->number, err);
}

res_status res_perfstat_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = {input, writer, .next_id = res_input_run_id(input)};
    res_text_header first;
    res_lines lines = res_lines_of(input);
    if (!res_text_header_find(input, SEPARATORS, judge_row, &first))
        return res_fail(
            err, RES_E_CORRUPT,
            "%s: no line has a number, a unit and an event, as perf stat -x, writes them",
            input->name);
    r.separator = first.separator;
    r.first_line = first.lines.number;
    while (res_lines_next(&lines))
        RES_TRY(read_line(&r, &lines, err));
    RES_TRY(write_readings(&r, err));
    if (!r.run_count)
        return res_fail(err, RES_E_CORRUPT, "%s: holds no counts", input->name);
    if (r.skipped)
        res_remark(&input->opts.listener, "%s: skipped %" PRIu64 " line%s above the first count",
                   input->name, r.skipped, res_plural(r.skipped));
    res_remark_rounded(&input->opts.listener, input->name, r.rounded);
    return RES_OK;
}
