/* VTune's summary report: a tree of metrics, with small tables in between that have no end mark.
 * Times and counts become counters, facts about the machine the run's own, the rest properties. */
#include "importers/vtune/vtune.h"

#include "format_support/text/number.h"
#include "importers/vtune/aligned.h"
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
    bool is_text;
    const char *section;
    RES_VEC(counter) counters;
    RES_VEC(res_pair) properties;
    const char *command;
    res_run_info info;
    res_run_outcome outcome;
} reader;

static reader reader_of(const res_input *input, char separator)
{
    return (reader){
        .input = input,
        .separator = separator,
        .is_text = separator == RES_VTUNE_ALIGNED,
        .section = "table",
        .info = {RES_SIZE(res_run_info), .id = res_input_run_id(input), .tool = RES_VTUNE_TOOL},
        .outcome = {RES_SIZE(res_run_outcome)}};
}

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
    const char *place = r->is_text ? "" : "column 3: ";
    res_number number;
    if (!res_number_parse_any(text, !res_text_equals(unit, "seconds"), &number) ||
        !res_number_convert(&number, unit))
        return res_fail(err, RES_E_CORRUPT, "%s'%.60s' is not a number", place, text);
    if (number.is_abridged)
        return res_fail(err, RES_E_CORRUPT, "%s'%.60s' has lost digits, probably in a spreadsheet",
                        place, text);
    res_scale scale = {0};
    res_scale_include(&scale, &number);
    counter added = {{RES_SIZE(res_event), .flags = RES_EVENT_COUNTED_ONLY | RES_EVENT_NO_COUNTS,
                      .name = name, .unit = unit, .scale = res_scale_decimals(&scale),
                      .kind = res_vtune_kind(name)}};
    uint64_t rounded = 0;
    if (!res_number_to_value(&number, added.event.scale, &added.count.value, &rounded))
        return res_fail(err, RES_E_OVERFLOW, "%s'%.60s' does not fit in 64 bits", place, text);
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
    bool is_integer = !value[strspn(value, r->is_text ? "0123456789," : "0123456789")];
    /* The text also has N/A, and remarks in brackets behind a number. */
    bool is_measured = !r->is_text || (*value >= '0' && *value <= '9' && !strchr(value, '('));
    const char *unit = r->in_metrics && is_measured && !strchr(value, '%')
                           ? res_vtune_unit(path, is_integer)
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

/* `value` lives in the arena, and is NULL if memory ran out. */
static res_status take_entry(reader *r, size_t level, const char *name, const char *value,
                             res_error *err)
{
    size_t depth = level < r->depth ? level : r->depth;
    const char *parent = depth ? r->paths[depth - 1] : "";
    const char *path = res_arena_printf(&r->arena, "%s%s%s", parent, *parent ? ":" : "", name);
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

    return take_entry(r, (size_t)level, name, rest_of_line(r, lines, 2), err);
}

static res_status write_run(reader *r, uint64_t first_line, res_writer *writer, res_error *err)
{
    if (!r->counters.count)
        return res_fail_at_line(r->input, first_line, err, RES_E_CORRUPT,
                                "the summary has no Elapsed Time, nor any count");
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
    RES_SCOPED(reader_deinit) reader r = reader_of(input, header->separator);
    while (res_lines_next(&lines)) {
        RES_TRY(res_text_record_split(&r.row, &lines, r.separator, err));
        res_status status = r.row.cells.count ? take_row(&r, &lines, err) : RES_OK;
        if (status != RES_OK) {
            res_error_prefix(err, "%s: line %" PRIu64, input->name, lines.number);
            return status;
        }
    }
    return write_run(&r, header->lines.number, writer, err);
}

/* ---- As text ---- */

/* Its lines are "Name: value", indented by their level. Older versions, and custom analyses, have
 * underlined sections instead, with the platform's facts in tables. */
enum { SPACES_PER_LEVEL = 4, HINT_LINES = 4 };

#define HINT "If you want to skip descriptions"

typedef struct text_reader {
    reader *summary;
    res_lines lines;
    res_lines ruler; /* of the table that may go on; its size is 0 if there is none */
    enum { OTHER_TABLE, PARAMETERS, EVENTS } table;
    size_t count_column;
    size_t core_column; /* 0 unless the CPU is a hybrid one */
    bool has_sections;
    bool has_elapsed_time;
    bool has_ended;
} text_reader;

static bool begins_metrics(const res_lines *line)
{
    return res_vtune_line_begins(line, "Elapsed Time:");
}

/* The program's own output may stand above the report, and tell its elapsed time too. */
bool res_vtune_find_text_summary(const res_input *input, res_lines *out)
{
    for (*out = res_lines_of(input); res_lines_next_in_head(out);) {
        res_vtune_skip_progress(out);
        res_lines next = *out;
        bool is_platform = res_vtune_line_begins(out, "Collection and Platform Info");
        if ((!is_platform && !begins_metrics(out)) || !res_lines_next(&next))
            continue;
        res_vtune_skip_progress(&next);
        if (is_platform && res_vtune_line_begins(&next, "-----"))
            return true;
        for (uint32_t i = 0; !is_platform && i < RES_HEAD_LINES && !begins_metrics(&next); i++) {
            res_lines bare = next;
            res_vtune_trim(&bare);
            if (res_vtune_line_begins(&bare, "Paused Time:") ||
                res_vtune_line_begins(&bare, "Clockticks:") ||
                res_vtune_line_begins(&bare, "Effective Time:") ||
                res_vtune_line_begins(&bare, "Collection and Platform Info"))
                return true;
            if (!res_lines_next(&next))
                break;
            res_vtune_skip_progress(&next);
        }
    }
    return false;
}

static const char *copy_trimmed(reader *r, res_lines line)
{
    res_vtune_trim(&line);
    return res_arena_copy(&r->arena, line.text, line.size);
}

static res_status add_text_property(reader *r, const res_lines *line, res_error *err)
{
    const char *text = copy_trimmed(r, *line);
    return text ? res_vec_push(&r->properties, ((res_pair){r->section, text}), err)
                : res_fail_memory(err);
}

static void end_at_other_report(text_reader *t)
{
    const res_input *input = t->summary->input;
    res_remark(&input->opts.listener,
               "%s: line %" PRIu64
               ": another report begins here and is not read; keep each in a file of its own",
               input->name, t->lines.number);
    t->has_ended = true;
}

static res_status take_text_header(text_reader *t, res_error *err)
{
    const res_text_record *row = &t->summary->row;
    const char *first = res_text_record_cell(row, 0);
    t->count_column = t->core_column = 0;
    for (size_t i = row->cells.count; i-- > 1;) {
        if (res_text_starts_with(row->cells.items[i], RES_VTUNE_EVENT_COUNT))
            t->count_column = i;
        if (res_name_is(row->cells.items[i], "core type"))
            t->core_column = i;
        if (res_name_is(row->cells.items[i], "function (full)") && !t->has_ended)
            end_at_other_report(t);
    }
    t->table = res_name_is(first, "parameter")                                ? PARAMETERS
               : res_name_is(first, "hardware event type") && t->count_column ? EVENTS
                                                                              : OTHER_TABLE;
    res_lines header = t->lines;
    t->lines = t->ruler;
    return t->table == OTHER_TABLE && !t->has_ended ? add_text_property(t->summary, &header, err)
                                                    : RES_OK;
}

static res_status take_text_row(text_reader *t, res_error *err)
{
    reader *r = t->summary;
    const char *name = res_text_record_cell(&r->row, 0);
    if (t->table == OTHER_TABLE)
        return add_text_property(r, &t->lines, err);
    if (t->table == PARAMETERS) {
        const char *value = res_text_record_cell(&r->row, 1);
        return take_entry(r, r->in_platform && res_name_is(r->section, "cpu") ? 2 : 1, name,
                          res_arena_copy(&r->arena, value, strlen(value)), err);
    }
    const char *core = t->core_column ? res_text_record_cell(&r->row, t->core_column) : "";
    const char *event =
        res_arena_printf(&r->arena, RES_VTUNE_EVENT_COUNT ":%s%s%s", name, *core ? ":" : "", core);
    return event
               ? add_counter(r, event, "count", res_text_record_cell(&r->row, t->count_column), err)
               : res_fail_memory(err);
}

static res_status take_text_entry(text_reader *t, bool is_title, res_error *err)
{
    reader *r = t->summary;
    res_lines line = t->lines;
    size_t level = res_vtune_trim(&line) / SPACES_PER_LEVEL;
    char *name = res_arena_copy(&r->arena, line.text, line.size);
    if (!name)
        return res_fail_memory(err);
    char *colon = res_text_ends_with(name, ":") && !strstr(name, ": ") ? strrchr(name, ':')
                                                                       : strstr(name, ": ");
    const char *value = colon ? colon + 1 + strspn(colon + 1, " ") : "";
    if (colon)
        *colon = '\0';
    /* Such as the further lines of the operating system's name. */
    if (!colon && !is_title && (t->has_sections || strchr(name, '=')))
        return add_text_property(r, &t->lines, err);
    if (strlen(name) > MAX_NAME_BYTES || level >= MAX_LEVELS - 1)
        return res_fail(err, RES_E_LIMIT,
                        "a metric is past the limit of %d bytes for its name, or %d levels",
                        MAX_NAME_BYTES, MAX_LEVELS - 1);
    bool is_cpu_section = is_title && r->in_platform && res_name_is(name, "cpu");
    bool is_in_section = t->has_sections && !is_title && !res_name_is(name, ROOT_METRIC);
    RES_TRY(take_entry(r, level + (is_cpu_section || is_in_section), name, value, err));
    if (is_cpu_section)
        r->section = name;
    return RES_OK;
}

static res_status take_text_line(text_reader *t, res_error *err)
{
    reader *r = t->summary;
    res_lines bare = t->lines;
    res_vtune_trim(&bare);
    /* Advice, and the messages of VTune's command line. */
    if (res_vtune_line_begins(&bare, "|") || res_vtune_is_message(&t->lines))
        return RES_OK;
    if (res_vtune_line_begins(&t->lines, HINT)) {
        for (int i = 1; i < HINT_LINES &&
                        !memmem(t->lines.text, t->lines.size, "-format=csv", strlen("-format=csv"));
             i++)
            res_lines_next(&t->lines);
        return RES_OK;
    }
    if (begins_metrics(&t->lines) && t->has_elapsed_time) {
        end_at_other_report(t);
        return RES_OK;
    }
    t->has_elapsed_time |= begins_metrics(&t->lines);

    res_lines ruler;
    bool is_underlined = res_vtune_find_ruler(&t->lines, &ruler);
    if (is_underlined)
        t->ruler = ruler;
    res_status cut = t->ruler.size ? res_vtune_cut(&r->row, &t->lines, &t->ruler) : RES_E_FORMAT;
    if (cut == RES_E_NO_MEMORY)
        return res_fail_memory(err);
    if (cut == RES_OK && r->row.cells.count >= 2)
        return is_underlined ? take_text_header(t, err) : take_text_row(t, err);
    /* A parameter's value may take several lines, or be empty. */
    if (t->ruler.size && t->table == PARAMETERS && !is_underlined)
        return add_text_property(r, &t->lines, err);
    t->ruler.size = 0;
    t->has_sections |= is_underlined;
    RES_TRY(take_text_entry(t, is_underlined, err));
    if (is_underlined)
        t->lines = ruler;
    return RES_OK;
}

res_status res_vtune_import_text_summary(res_lines lines, res_writer *writer, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = reader_of(lines.input, RES_VTUNE_ALIGNED);
    text_reader t = {&r, lines};
    do {
        RES_TRY(res_lines_check(&t.lines, err));
        res_vtune_skip_progress(&t.lines);
        res_status status = take_text_line(&t, err);
        if (status != RES_OK) {
            res_error_prefix(err, "%s: line %" PRIu64, r.input->name, t.lines.number);
            return status;
        }
    } while (!t.has_ended && res_lines_next(&t.lines));
    return write_run(&r, lines.number, writer, err);
}
