#include "importers/csv/columns.h"

#include "format_support/text/table_header.h"
#include "support/csv.h"
#include "support/text.h"

#include <ctype.h>
#include <stdio.h>

#define RATIO_WORDS "rate|ratio|cpi|ipc|per|min|max|median|stddev|stdev|std|ci95|p50|p90|p95|p99"
#define SHARE_WORDS "percent|percentage|pct|share|overhead"
#define MEAN_WORDS "mean|avg|average"
#define SELF_WORDS "self|exclusive|excl|flat|own|tottime"
#define INCLUSIVE_WORDS "total|inclusive|incl|cum|cumulative|children|cumtime"
#define INDEX_NAMES "|#|no|no.|nr|id|index|rank|row|unnamed: 0|address|start address|runs"
/* A name that ends in one of these says where a row is, as in "Call Depth" or "Thread ID". */
#define POSITION_WORDS                                                                             \
    "level|lvl|depth|rank|ranking|position|pos|order|index|idx|id|pid|tid|ppid|line|lineno|"       \
    "column|col|offset|address|addr|number|no|no.|nr|timestamp|year"

static const char *const role_names[RES_ROLE_COUNT] = {
    [RES_ROLE_RUN] = "run|run id|trial|iteration",
    [RES_ROLE_HOST] = "host|hostname|machine",
    [RES_ROLE_EVENT] = "event|metric",
    [RES_ROLE_UNIT] = "unit|units",
    [RES_ROLE_SAMPLES] = "samples|sample count",
    [RES_ROLE_PROCESS] = "process",
    [RES_ROLE_THREAD] = "thread",
    [RES_ROLE_PID] = "pid",
    [RES_ROLE_TID] = "tid",
    [RES_ROLE_STACK] = RES_STACK_NAMES,
    [RES_ROLE_FUNCTION] = RES_FUNCTION_NAMES,
    [RES_ROLE_MODULE] = RES_MODULE_NAMES,
    [RES_ROLE_FILE] = "file|source file|filename",
    [RES_ROLE_LINE] = "line|source line|lineno|line number|line no",
    [RES_ROLE_STACK_MODULES] = "stack modules",
    [RES_ROLE_STACK_SYMBOLS] = "stack symbols",
    [RES_ROLE_STACK_FILES] = "stack files",
    [RES_ROLE_STACK_INLINED] = "stack inlined",
    [RES_ROLE_SAMPLE_LABELS] = "sample labels",
    [RES_ROLE_COUNTED] = "counted",
    [RES_ROLE_LABELS] = "labels",
    [RES_ROLE_PARTIAL] = "partial",
    [RES_ROLE_RUN_COUNT] = "run count",
    [RES_ROLE_EVENT_INDEX] = "event index",
    [RES_ROLE_EVENT_DETAILS] = "event details",
    [RES_ROLE_RUN_DETAILS] = "run details",
    [RES_ROLE_RUN_MODULES] = "run modules",
};

void res_csv_table_deinit(res_csv_table *table)
{
    res_sheet_deinit(&table->sheet);
    res_vec_deinit(&table->values);
    res_vec_deinit(&table->run_labels);
    res_vec_deinit(&table->sample_labels);
    res_arena_deinit(&table->names);
}

const char *res_csv_text(const res_csv_table *table, size_t row, res_role role)
{
    return res_csv_unguard(res_sheet_text(&table->sheet, row, table->at[role]));
}

/* ---- Headers ---- */

uint32_t res_csv_kind(const char *name, const char *unit)
{
    int64_t size;
    bool is_cpu_time = res_unit_dimension(unit, &size) == RES_DIMENSION_TIME &&
                       res_name_has(name, "cpu|cputime") &&
                       !res_name_has(name, "user|sys|system|kernel|idle|wait|off|spin");
    return is_cpu_time ? RES_KIND_CPU_TIME : RES_KIND_OTHER;
}

/* "CPU (ms)" and "cpu_ms" are one name. */
static res_status name_column(res_csv_table *table, size_t column, res_named_column *out,
                              res_error *err)
{
    const char *header = table->sheet.columns.items[column].name;
    char *name;
    RES_TRY(res_arena_allocate(&table->names, &name, strlen(header) + 1, err));
    *out = (res_named_column){column, name};
    for (const char *at = header; *at; at++) {
        if (strchr(" _()[]", *at))
            continue;
        if (name > out->name && strchr(" _()[]", at[-1]))
            *name++ = '_';
        *name++ = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    }
    return RES_OK;
}

/* ---- Roles ---- */

#define fail_at_header(table, err, ...)                                                            \
    res_fail_at_line((table)->sheet.input, (table)->sheet.header_line, err, RES_E_CORRUPT,         \
                     __VA_ARGS__)

static res_status refuse_duplicates(const res_csv_table *table, res_error *err)
{
    RES_SCOPED(res_map_deinit) res_map seen = {0};
    for (size_t column = 0; column < table->sheet.columns.count; column++) {
        const char *name = table->sheet.columns.items[column].name;
        uint32_t first;
        if (*name && res_map_get(&seen, res_pool_entry_id(name), &first))
            return fail_at_header(table, err, "columns %u and %zu are both called '%.60s'",
                                  first + 1, column + 1, name);
        RES_TRY(res_map_put(&seen, res_pool_entry_id(name), (uint32_t)column, err));
    }
    return RES_OK;
}

static void find_roles(res_csv_table *table)
{
    const res_sheet *sheet = &table->sheet;
    for (size_t role = 0; role < RES_ROLE_COUNT; role++) {
        bool applies = role < RES_ROLE_STACK_MODULES || table->at[RES_ROLE_EVENT] != RES_NO_COLUMN;
        table->at[role] = applies ? res_sheet_find(sheet, role_names[role]) : RES_NO_COLUMN;
    }
    if (table->at[RES_ROLE_FUNCTION] == RES_NO_COLUMN && table->at[RES_ROLE_STACK] == RES_NO_COLUMN)
        table->at[RES_ROLE_FUNCTION] = res_sheet_find(sheet, RES_VAGUE_FUNCTION_NAMES);
    table->is_ours = table->at[RES_ROLE_STACK_MODULES] != RES_NO_COLUMN ||
                     table->at[RES_ROLE_EVENT_DETAILS] != RES_NO_COLUMN;
}

static bool has_role(const res_csv_table *table, size_t column)
{
    for (size_t role = 0; role < RES_ROLE_COUNT; role++) {
        if (table->at[role] == column)
            return true;
    }
    return false;
}

/* ---- The other columns ---- */

/* Columns of numbers are listed from the best to add up to the worst. */
typedef enum content { AMOUNTS, MEANS, SHARES, RATIOS, POSITIONS, TEXTS, NOTHING } content;

static bool names_position(const char *name)
{
    const char *last_word = name;
    for (const char *at = name; *at; at++) {
        bool starts_word = at > name && (strchr(" _-", at[-1]) || (islower((unsigned char)at[-1]) &&
                                                                   isupper((unsigned char)*at)));
        last_word = starts_word ? at : last_word;
    }
    return res_name_is(last_word, POSITION_WORDS) && !res_name_is(name, "number");
}

/* Whatever it is called, a column that counts the rows is a rank. */
static bool counts_rows(const res_sheet *sheet, size_t column)
{
    enum { FEWEST_ROWS = 4 };
    int64_t first = 0, number;
    for (size_t row = 0; row < sheet->rows.count; row++) {
        if (!res_integer_parse(res_sheet_text(sheet, row, column), &number))
            return false;
        first = row == 0 && number == 1 ? 1 : first;
        if (number != first + (int64_t)row)
            return false;
    }
    return sheet->rows.count >= FEWEST_ROWS && column + 1 < sheet->columns.count;
}

static content classify(const res_csv_table *table, size_t column, bool has_self)
{
    const char *name = table->sheet.columns.items[column].name;
    if (has_role(table, column) || res_name_is(name, INDEX_NAMES))
        return NOTHING;
    res_cell_counts counts = res_sheet_count_cells(&table->sheet, column);
    if (!counts.filled)
        return NOTHING;
    if (res_name_is(name, RES_GROUP_NAMES))
        return TEXTS;
    /* A column that is meant to hold numbers is refused at its first other cell. */
    if (!res_column_unit(name) &&
        counts.numbers * 2 < counts.filled + !res_name_has(name, RES_VALUE_WORDS))
        return TEXTS;
    if (!res_column_unit(name) && !res_name_has(name, RES_WHOLE_WORDS) &&
        (names_position(name) ||
         (!res_name_has(name, RES_VALUE_WORDS) && counts_rows(&table->sheet, column))))
        return POSITIONS;
    /* A benchmark repeats until its time is up, so more iterations are less cost. */
    if (res_name_is(name, "iterations") &&
        res_sheet_find(&table->sheet, "real time") != RES_NO_COLUMN)
        return RATIOS;
    if (res_name_has(name, RATIO_WORDS) || strchr(name, '/') ||
        (has_self && res_name_has(name, INCLUSIVE_WORDS)))
        return RATIOS;
    if (counts.percentages || strchr(name, '%') ||
        (res_name_has(name, SHARE_WORDS) && !res_column_unit(name)))
        return SHARES;
    return res_name_has(name, MEAN_WORDS) ? MEANS : AMOUNTS;
}

static res_status take_values(res_csv_table *table, size_t column, content held, res_error *err)
{
    res_sheet_column *about = &table->sheet.columns.items[column];
    res_named_column named;
    RES_TRY(name_column(table, column, &named, err));
    about->has_values = true;
    about->unit = held == SHARES ? "%" : res_column_unit(about->name);
    about->is_whole =
        held == AMOUNTS && (about->unit ? res_name_is(about->unit, "bytes|nanoseconds")
                                        : res_name_has(about->name, RES_WHOLE_WORDS));
    return res_vec_push(&table->values, named, err);
}

static bool has_only_whole_units(const res_csv_table *table)
{
    for (size_t row = 0; row < table->sheet.rows.count; row++) {
        if (!res_name_is(res_csv_text(table, row, RES_ROLE_UNIT), "count|nanoseconds|bytes"))
            return false;
    }
    return true;
}

/* The rows of `rreport hotspots` are means, but their samples are those of all runs. */
static void notice_means(res_csv_table *table)
{
    size_t runs = res_sheet_find(&table->sheet, "runs");
    for (size_t row = 0; row < table->sheet.rows.count; row++) {
        int64_t count;
        if (res_integer_parse(res_sheet_text(&table->sheet, row, runs), &count) && count > 1) {
            res_remark(&table->sheet.input->opts.listener,
                       "%s: this is a report over several runs; its self column is read as one "
                       "run, without sample counts",
                       table->sheet.input->name);
            table->at[RES_ROLE_SAMPLES] = RES_NO_COLUMN;
            return;
        }
    }
}

static res_status take_long_values(res_csv_table *table, content *contents, res_error *err)
{
    size_t column = res_sheet_find(&table->sheet, "value");
    bool is_report = column == RES_NO_COLUMN;
    if (is_report)
        column = res_sheet_find(&table->sheet, "self");
    if (column == RES_NO_COLUMN)
        return RES_OK;
    RES_TRY(take_values(table, column, AMOUNTS, err));
    table->sheet.columns.items[column].is_whole = !is_report && has_only_whole_units(table);
    contents[column] = NOTHING;
    if (is_report)
        notice_means(table);
    return RES_OK;
}

/* Numbers of calls say nothing of time, so a share of self time goes before them. */
static res_status take_shares_beside_calls(res_csv_table *table, content *contents, res_error *err)
{
    const res_sheet *sheet = &table->sheet;
    bool has_calls = false;
    for (size_t column = 0; column < sheet->columns.count; column++) {
        if (contents[column] == AMOUNTS &&
            !res_name_has(sheet->columns.items[column].name, "calls"))
            return RES_OK;
        has_calls |= contents[column] == AMOUNTS;
    }
    for (size_t column = 0; has_calls && column < sheet->columns.count; column++) {
        if (contents[column] != SHARES ||
            !res_name_has(sheet->columns.items[column].name, SELF_WORDS))
            continue;
        RES_TRY(take_values(table, column, SHARES, err));
        contents[column] = NOTHING;
    }
    return RES_OK;
}

/* Means and shares of one whole add up too, but are second best. */
static res_status take_wide_values(res_csv_table *table, content *contents, res_error *err)
{
    size_t samples = table->at[RES_ROLE_SAMPLES];
    RES_TRY(take_shares_beside_calls(table, contents, err));
    for (content wanted = AMOUNTS; wanted < RATIOS && (wanted == AMOUNTS || !table->values.count);
         wanted++) {
        if (wanted == SHARES && samples != RES_NO_COLUMN)
            return take_values(table, samples, AMOUNTS, err);
        for (size_t column = 0; column < table->sheet.columns.count; column++) {
            if (contents[column] != wanted)
                continue;
            RES_TRY(take_values(table, column, wanted, err));
            contents[column] = NOTHING;
        }
    }
    return RES_OK;
}

static res_status refuse_without_values(const res_csv_table *table, const content *contents,
                                        res_error *err)
{
    for (size_t column = table->sheet.columns.count; column-- > 0;) {
        for (size_t row = 0; contents[column] == TEXTS && row < table->sheet.rows.count; row++) {
            const char *text = res_sheet_text(&table->sheet, row, column);
            if (*text && !res_is_number(text))
                return res_fail_at_cell(&table->sheet, row, column, err,
                                        "'%.60s' is not a number, and no other column holds values",
                                        text);
        }
    }
    return fail_at_header(table, err,
                          "no column holds values that can be added up, such as cpu_ms");
}

/* Gathers the columns of text, and names those of numbers that were not taken. */
static res_status sort_the_rest(res_csv_table *table, const content *contents,
                                res_named_columns *texts, res_error *err)
{
    char left_out[256] = "";
    for (size_t column = 0; column < table->sheet.columns.count; column++) {
        if (contents[column] == TEXTS && !table->is_ours) {
            res_named_column named;
            RES_TRY(name_column(table, column, &named, err));
            RES_TRY(res_vec_push(texts, named, err));
        } else if (contents[column] != NOTHING) {
            size_t used = strlen(left_out);
            snprintf(left_out + used, sizeof left_out - used, "%s'%s'", used ? ", " : "",
                     table->sheet.columns.items[column].name);
        }
    }
    if (*left_out)
        res_remark(&table->sheet.input->opts.listener, "%s: columns that are not added up: %s",
                   table->sheet.input->name, left_out);
    return RES_OK;
}

static res_status drop_totals(res_csv_table *table, res_error *err)
{
    static const res_role captions[] = {RES_ROLE_FUNCTION, RES_ROLE_STACK, RES_ROLE_MODULE,
                                        RES_ROLE_THREAD, RES_ROLE_PROCESS};
    for (size_t i = 0; i < RES_COUNT_OF(captions); i++) {
        res_total_columns columns = {table->at[captions[i]],
                                     table->values.items[0].column,
                                     table->at[RES_ROLE_RUN],
                                     table->at[RES_ROLE_EVENT],
                                     {table->at[RES_ROLE_MODULE], table->at[RES_ROLE_STACK]}};
        /* In an export, rows without a function are real if they have an event. */
        if (table->is_ours)
            columns.details[1] = table->at[RES_ROLE_EVENT];
        if (columns.name != RES_NO_COLUMN)
            return res_sheet_drop_totals(&table->sheet, &columns, err);
    }
    return RES_OK;
}

res_status res_csv_table_load(res_csv_table *table, const res_text_header *header, res_error *err)
{
    res_sheet *sheet = &table->sheet;
    RES_TRY(res_sheet_load(sheet, header, err));
    RES_TRY(refuse_duplicates(table, err));
    if (res_sheet_find(sheet, "verdict") != RES_NO_COLUMN &&
        res_sheet_find(sheet, "p adjusted") != RES_NO_COLUMN)
        return fail_at_header(table, err, "this is a comparison of profiles, not a profile");
    find_roles(table);

    RES_AUTO_FREE content *contents = NULL;
    RES_TRY(res_allocate(&contents, sheet->columns.count, err));
    bool has_self = false;
    for (size_t column = 0; column < sheet->columns.count; column++)
        has_self |= res_name_has(sheet->columns.items[column].name, SELF_WORDS);
    for (size_t column = 0; column < sheet->columns.count; column++)
        contents[column] = classify(table, column, has_self);
    if (table->at[RES_ROLE_EVENT] != RES_NO_COLUMN)
        RES_TRY(take_long_values(table, contents, err));
    if (!table->values.count && !table->is_ours)
        RES_TRY(take_wide_values(table, contents, err));
    if (!table->values.count)
        return refuse_without_values(table, contents, err);
    if (table->at[RES_ROLE_EVENT] != RES_NO_COLUMN && table->values.count > 1)
        return fail_at_header(table, err,
                              "beside an event column, call the one column of values 'value'");
    if (table->at[RES_ROLE_COUNTED] != RES_NO_COLUMN) {
        res_sheet_column *counted = &sheet->columns.items[table->at[RES_ROLE_COUNTED]];
        counted->has_values = true;
        counted->is_whole = sheet->columns.items[table->values.items[0].column].is_whole;
    }
    RES_TRY(res_sheet_settle(sheet, err));
    RES_TRY(drop_totals(table, err));

    RES_AUTO_VEC res_named_columns texts = {0};
    RES_TRY(sort_the_rest(table, contents, &texts, err));
    return res_csv_assign_labels(table, &texts, err);
}
