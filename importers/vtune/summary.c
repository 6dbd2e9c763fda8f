/* VTune's summary report: a tree of metrics, with small tables in between that have no end mark.
 * Times and counts become counters, facts about the machine the run's own, the rest properties. */
#include "importers/vtune/vtune.h"

#include "format_support/text/number.h"
#include "support/text.h"

#include <time.h>

enum { MAX_LEVELS = 32, MAX_NAME_BYTES = 1024, NS_DECIMALS = 9 };

/* Everything measured hangs below it, but is no part of it. */
#define ROOT_METRIC "elapsed time"
#define PLATFORM_SECTION "collection and platform info"

typedef struct counter {
    res_event event;
    res_counter count;
} counter;

typedef struct reader {
    const res_input *input;
    res_text_record row;
    char separator;
    res_arena arena;
    const char *paths[MAX_LEVELS]; /* of the last row of each level; "" for a root without one */
    size_t depth;
    bool in_metrics;
    bool in_platform;
    bool in_event_table;
    const char *section;
    RES_VEC(counter) counters;
    RES_VEC(res_pair) properties;
    const char *command;
    res_run_info info;
    res_run_outcome outcome;
} reader;

static void reader_deinit(reader *r)
{
    res_text_record_deinit(&r->row);
    res_arena_deinit(&r->arena);
    res_vec_deinit(&r->counters);
    res_vec_deinit(&r->properties);
}

/* The rest of the line from a cell on, as written: values hold bare quotes and separators. */
static const char *rest_of_line(reader *r, const res_lines *lines, size_t first)
{
    const char *at = lines->text;
    const char *end = at + lines->size;
    const char *cell = res_text_record_cell(&r->row, first);
    bool is_quoted = false;
    for (size_t passed = 0; passed < first && at < end; at++) {
        is_quoted ^= *at == '"';
        passed += *at == r->separator && !is_quoted;
    }
    while (at < end && *at == ' ')
        at++;
    while (end > at && (end[-1] == ' ' || end[-1] == r->separator))
        end--;
    /* A cell that is quoted as a whole, as a spreadsheet saves it, has no lone quote inside. */
    bool is_one_cell =
        r->row.cells.count <= first + 1 && end - at >= 2 && *at == '"' && end[-1] == '"';
    for (const char *quote = at + 1; is_one_cell && quote < end - 1; quote++) {
        if (*quote == '"')
            is_one_cell = *++quote == '"';
    }
    return is_one_cell ? res_arena_copy(&r->arena, cell, strlen(cell))
                       : res_arena_copy(&r->arena, at, (size_t)(end - at));
}

static res_status add_counter(reader *r, const char *name, const char *unit, const char *text,
                              res_error *err)
{
    res_number number;
    if (!res_number_parse_any(text, !res_text_equals(unit, "seconds"), &number) ||
        !res_number_convert(&number, unit))
        return res_fail(err, RES_E_CORRUPT, "column 3: '%.60s' is not a number", text);
    if (number.is_abridged)
        return res_fail(err, RES_E_CORRUPT,
                        "column 3: '%.60s' has lost digits, probably in a spreadsheet", text);
    res_scale scale = {0};
    res_scale_include(&scale, &number);
    counter added = {{RES_SIZE(res_event), .flags = RES_EVENT_COUNTED_ONLY | RES_EVENT_NO_COUNTS,
                      .name = name, .unit = unit, .scale = res_scale_decimals(&scale),
                      .kind = res_vtune_kind(name)}};
    uint64_t rounded = 0;
    if (!res_number_to_value(&number, added.event.scale, &added.count.value, &rounded))
        return res_fail(err, RES_E_OVERFLOW, "column 3: '%.60s' does not fit in 64 bits", text);
    if (added.event.kind == RES_KIND_CPU_TIME)
        added.event.flags |= RES_EVENT_DEFAULT;
    int64_t value;
    if (res_name_is(name, ROOT_METRIC) && number.digits >= 0 &&
        res_number_to_value(&number, NS_DECIMALS, &value, &rounded))
        r->outcome.elapsed_ns = (uint64_t)value;
    if (res_name_is(name, "total thread count") && res_integer_parse(text, &value) && value >= 0)
        r->outcome.thread_count = (uint64_t)value;
    return res_vec_push(&r->counters, added, err);
}

static bool take_start_time(reader *r, const char *text)
{
    struct tm parts = {0};
    const char *end = strptime(text, "%H:%M:%S %d/%m/%Y UTC", &parts);
    return end && !*end &&
           !__builtin_mul_overflow((int64_t)timegm(&parts), 1000000000, &r->info.start_unix_ns);
}

/* False if the run has no field for it. */
static bool take_platform_fact(reader *r, const char *path, const char *value)
{
    int64_t count;
    if (res_name_is(path, "application command line"))
        r->command = value;
    else if (res_name_is(path, "computer name"))
        r->info.host = value;
    else if (res_name_is(path, "operating system"))
        r->info.kernel = value;
    else if (res_name_is(path, "cpu:name"))
        r->info.cpu_model = value;
    else if (res_name_is(path, "cpu:logical cpu count") && res_integer_parse(value, &count) &&
             count >= 0 && count <= UINT32_MAX)
        r->info.cpu_count = (uint32_t)count;
    else
        return res_name_is(path, "collection start time") && take_start_time(r, value);
    return true;
}

static res_status take_metric(reader *r, const char *path, const char *value, res_error *err)
{
    if (!*value || (r->in_platform && take_platform_fact(r, path, value)))
        return RES_OK;
    /* Text such as "8.9% (3.922 out of 44)" is a ratio whatever its name. */
    const char *unit = r->in_metrics && !strchr(value, '%')
                           ? res_vtune_unit(path, !value[strspn(value, "0123456789")])
                           : NULL;
    if (unit)
        return add_counter(r, path, unit, value, err);
    return res_vec_push(&r->properties, ((res_pair){path, value}), err);
}

static res_status take_table_row(reader *r, const res_lines *lines, res_error *err)
{
    if (res_name_is(res_text_record_cell(&r->row, 1), "hardware event type")) {
        r->in_event_table = true;
        return RES_OK;
    }
    const char *text = r->in_event_table ? res_arena_printf(&r->arena, "Hardware Event Count:%s",
                                                            res_text_record_cell(&r->row, 1))
                                         : rest_of_line(r, lines, 1);
    if (!text)
        return res_fail_memory(err);
    if (r->in_event_table)
        return add_counter(r, text, "count", res_text_record_cell(&r->row, 2), err);
    return res_vec_push(&r->properties, ((res_pair){r->section, text}), err);
}

static res_status take_row(reader *r, const res_lines *lines, res_error *err)
{
    int64_t level;
    const char *name = res_text_record_cell(&r->row, 1);
    if (!res_integer_parse(res_text_record_cell(&r->row, 0), &level) || level < 0 ||
        level >= MAX_LEVELS)
        return res_fail(err, RES_E_CORRUPT, "column 1: '%.60s' is not a level from 0 to %d",
                        res_text_record_cell(&r->row, 0), MAX_LEVELS - 1);
    if (strlen(name) > MAX_NAME_BYTES && r->row.cells.count <= 3)
        return res_fail(err, RES_E_LIMIT, "column 2: a metric's name is past the limit of %d bytes",
                        MAX_NAME_BYTES);
    if (level == 0 && r->row.cells.count > 3 && !res_name_is(name, ROOT_METRIC))
        return take_table_row(r, lines, err);

    size_t depth = (size_t)level < r->depth ? (size_t)level : r->depth;
    const char *parent = depth ? r->paths[depth - 1] : "";
    const char *path = res_arena_printf(&r->arena, "%s%s%s", parent, *parent ? ":" : "", name);
    const char *value = rest_of_line(r, lines, 2);
    if (!path || !value)
        return res_fail_memory(err);
    if (depth == 0) {
        r->section = path;
        r->in_metrics = res_name_is(name, ROOT_METRIC);
        r->in_platform = res_name_is(name, PLATFORM_SECTION);
        r->in_event_table = false;
    }
    r->paths[depth] = depth == 0 && (r->in_metrics || r->in_platform) ? "" : path;
    r->depth = depth + 1;
    return take_metric(r, path, value, err);
}

static res_status write_run(reader *r, res_writer *writer, res_error *err)
{
    uint32_t run;
    r->info.command = &r->command;
    r->info.command_count = r->command != NULL;
    RES_TRY(res_writer_begin_run(writer, &r->info, &run, err));
    for (size_t i = 0; i < r->counters.count; i++) {
        uint32_t event;
        RES_TRY(res_writer_add_event(writer, run, &r->counters.items[i].event, &event, err));
        RES_TRY(res_writer_add_counter(writer, run, event, &r->counters.items[i].count, err));
    }
    for (size_t i = 0; i < r->properties.count; i++) {
        const res_pair *property = &r->properties.items[i];
        RES_TRY(res_writer_add_property(writer, run, property->key, property->value, err));
    }
    return res_writer_end_run(writer, run, &r->outcome, err);
}

res_status res_vtune_import_summary(const res_text_header *header, res_writer *writer,
                                    res_error *err)
{
    res_lines lines = header->lines;
    const res_input *input = lines.input;
    RES_SCOPED(reader_deinit) reader r = {
        .input = input,
        .separator = header->separator,
        .section = "table",
        .info = {RES_SIZE(res_run_info), .id = res_input_run_id(input), .tool = RES_VTUNE_TOOL},
        .outcome = {RES_SIZE(res_run_outcome)}};
    while (res_lines_next(&lines)) {
        RES_TRY(res_text_record_split(&r.row, &lines, r.separator, err));
        res_status status = r.row.cells.count ? take_row(&r, &lines, err) : RES_OK;
        if (status != RES_OK) {
            res_error_prefix(err, "%s: line %" PRIu64, input->name, lines.number);
            return status;
        }
    }
    if (!r.counters.count)
        return res_fail_at_line(input, header->lines.number, err, RES_E_CORRUPT,
                                "the summary has no Elapsed Time, nor any count");
    return write_run(&r, writer, err);
}
