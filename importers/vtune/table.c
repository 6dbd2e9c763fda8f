/* VTune's hotspots, hw-events and top-down reports, under any grouping. */
#include "importers/vtune/vtune.h"

#include "format_support/text/frames.h"
#include "importers/vtune/aligned.h"
#include "support/text.h"

#include <stdio.h>

#define STACK_COLUMNS "function stack|source function stack"
#define DESCRIBING_COLUMNS                                                                         \
    "function|source function|function (full)|module|module path|source file|source file path|"    \
    "source line|start address|address|thread|process|pid|tid|source|assembly"

typedef struct metric {
    size_t column;
    res_event event;
    int64_t factor;
    uint32_t index;
} metric;

/* A row of a tree that may still get children. */
typedef struct ancestor {
    size_t indent;
    uint32_t stack;
} ancestor;

typedef struct reader {
    res_sheet sheet;
    res_writer *writer;
    uint32_t run;
    bool is_tree;
    struct {
        size_t function, full_name, module, file, line, thread, process, pid, tid;
        size_t grouping; /* the first column, if it is none of those */
    } at;
    RES_VEC(metric) metrics;
    RES_VEC(ancestor) ancestors;
    res_arena names;
    res_arena scratch;
} reader;

static void reader_deinit(reader *r)
{
    res_sheet_deinit(&r->sheet);
    res_vec_deinit(&r->metrics);
    res_vec_deinit(&r->ancestors);
    res_arena_deinit(&r->names);
    res_arena_deinit(&r->scratch);
}

/* The grid of the GUI names each level of its grouping: "Function / Call Stack". */
static bool first_level_is(const char *header, const char *names)
{
    char level[64];
    const char *end = strstr(header, " / ");
    snprintf(level, sizeof level, "%.*s", (int)(end ? (size_t)(end - header) : strlen(header)),
             header);
    return res_name_is(level, names);
}

static size_t find_column(const reader *r, const char *names)
{
    return first_level_is(r->sheet.columns.items[0].name, names) ? 0
                                                                 : res_sheet_find(&r->sheet, names);
}

static res_status find_columns(reader *r, res_error *err)
{
    size_t stack = find_column(r, STACK_COLUMNS);
    r->at.function = find_column(r, "function|source function");
    r->is_tree = stack != RES_NO_COLUMN;
    bool lists_callers = r->is_tree && r->at.function != RES_NO_COLUMN;
    for (size_t i = 0; i < r->sheet.columns.count; i++)
        lists_callers |= res_text_ends_with_any_case(r->sheet.columns.items[i].name, ":Children");
    if (lists_callers)
        return res_fail_at_line(r->sheet.input, r->sheet.header_line, err, RES_E_UNSUPPORTED,
                                "VTune's callstacks and gprof-cc reports repeat their values; "
                                "write the report with -report top-down");
    if (r->is_tree && stack != 0)
        return res_fail_at_line(r->sheet.input, r->sheet.header_line, err, RES_E_CORRUPT,
                                "the indented column %s must come first",
                                r->sheet.columns.items[stack].name);
    if (r->is_tree)
        r->at.function = stack;
    r->at.full_name = find_column(r, "function (full)");
    if (r->at.function == RES_NO_COLUMN)
        r->at.function = r->at.full_name;
    r->at.module = find_column(r, "module");
    r->at.file = find_column(r, "source file");
    r->at.line = find_column(r, "source line");
    r->at.thread = find_column(r, "thread");
    r->at.process = find_column(r, "process");
    r->at.pid = find_column(r, "pid");
    r->at.tid = find_column(r, "tid");
    const char *first = r->sheet.columns.items[0].name;
    bool is_grouping = *first && !first_level_is(first, DESCRIBING_COLUMNS "|" STACK_COLUMNS) &&
                       !res_vtune_unit(first, false);
    r->at.grouping = is_grouping ? 0 : RES_NO_COLUMN;
    return RES_OK;
}

/* Rows that were unfolded in the GUI's grid break their parent down, and add nothing to it. */
static void drop_unfolded_rows(res_sheet *sheet)
{
    size_t kept = 0;
    size_t top_indent = sheet->rows.items[0].indent;
    for (size_t row = 0; row < sheet->rows.count; row++) {
        if (sheet->rows.items[row].indent <= top_indent)
            sheet->rows.items[kept++] = sheet->rows.items[row];
    }
    if (kept < sheet->rows.count)
        res_remark(&sheet->input->opts.listener,
                   "%s: skipped %zu indented row%s, already counted in the rows above",
                   sheet->input->name, sheet->rows.count - kept,
                   res_plural(sheet->rows.count - kept));
    sheet->rows.count = kept;
}

/* Text has large counts in thousands or millions, as in "INST_RETIRED.ANY (K)". */
static res_status name_metric(reader *r, const char *header, metric *out, res_error *err)
{
    bool is_text = r->sheet.separator == RES_VTUNE_ALIGNED;
    out->factor = is_text && res_text_ends_with(header, " (K)")   ? 1000
                  : is_text && res_text_ends_with(header, " (M)") ? 1000000
                                                                  : 1;
    size_t length = strlen(header) - (out->factor == 1 ? 0 : strlen(" (K)"));
    out->event.name = res_arena_copy(&r->names, header, length);
    return out->event.name ? RES_OK : res_fail_memory(err);
}

static res_status choose_metrics(reader *r, res_error *err)
{
    size_t left_out = 0;
    const char *example = NULL;
    for (size_t column = 0; column < r->sheet.columns.count; column++) {
        res_sheet_column *about = &r->sheet.columns.items[column];
        if (!*about->name || column == r->at.grouping || column == r->at.function ||
            first_level_is(about->name, DESCRIBING_COLUMNS))
            continue;
        metric added = {column, {RES_SIZE(res_event), .flags = RES_EVENT_NO_COUNTS}};
        RES_TRY(name_metric(r, about->name, &added, err));
        res_cell_counts counts = res_sheet_count_cells(&r->sheet, column);
        about->unit =
            res_vtune_unit(about->name, counts.filled && counts.integers == counts.filled);
        /* A total is a share of the root, and follows from the stacks anyway. */
        if (!about->unit || counts.percentages ||
            res_text_ends_with_any_case(added.event.name, ":Total")) {
            example = left_out++ ? example : about->name;
            continue;
        }
        about->has_values = true;
        about->is_whole = !res_text_equals(about->unit, "seconds");
        added.event.unit = about->unit;
        added.event.kind = res_vtune_kind(added.event.name);
        RES_TRY(res_vec_push(&r->metrics, added, err));
    }
    if (!r->metrics.count)
        return res_fail_at_line(r->sheet.input, r->sheet.header_line, err, RES_E_UNSUPPORTED,
                                "no column holds times or counts that can be added up, such as %s",
                                r->is_tree ? "CPU Time:Self" : "CPU Time");
    if (left_out)
        res_remark(&r->sheet.input->opts.listener,
                   "%s: left out %zu column%s that cannot be added up, such as '%s'",
                   r->sheet.input->name, left_out, res_plural(left_out), example);
    return RES_OK;
}

static res_status add_event(reader *r, metric *each, res_error *err)
{
    res_scale scale = {0};
    for (size_t row = 0; row < r->sheet.rows.count; row++) {
        res_number number;
        if (!res_sheet_has_value(&r->sheet, row, each->column))
            continue;
        RES_TRY(res_sheet_number(&r->sheet, row, each->column, each->event.unit, &number, err));
        if (number.is_abridged)
            return res_fail_at_cell(&r->sheet, row, each->column, err,
                                    "'%.60s' has lost digits, probably in a spreadsheet",
                                    res_sheet_text(&r->sheet, row, each->column));
        res_scale_include(&scale, &number);
    }
    each->event.scale = res_scale_decimals(&scale);
    return res_writer_add_event(r->writer, r->run, &each->event, &each->index, err);
}

/* Without its indentation, and "" for VTune's "[Unknown]". */
static const char *known_text(const reader *r, size_t row, size_t column)
{
    const char *text = res_sheet_text(&r->sheet, row, column);
    return res_name_is(text, "[unknown]") ? "" : text + strspn(text, " ");
}

static res_status add_stack(reader *r, size_t row, uint32_t *stack, res_error *err)
{
    int64_t line = 0;
    if (*known_text(r, row, r->at.line))
        RES_TRY(res_sheet_integer(&r->sheet, row, r->at.line, UINT32_MAX, &line, err));
    res_text_frame frame = {.name = known_text(r, row, r->at.function),
                            .module_name = known_text(r, row, r->at.module),
                            .function_file = known_text(r, row, r->at.file),
                            .file = known_text(r, row, r->at.file),
                            .line = (uint32_t)line};
    /* Beside a line, the file is that line's, and may be a header that was inlined. */
    frame.is_local = *frame.file && !line;
    /* The full name has the parameters that keep overloads apart. */
    if (!res_text_equals(frame.name, known_text(r, row, r->at.full_name)))
        frame.linkage_name = known_text(r, row, r->at.full_name);
    if (!r->is_tree) {
        bool is_placed = *frame.name || *frame.module_name || *frame.file || line;
        return res_add_text_frames(r->writer, &frame, is_placed, stack, err);
    }
    size_t indent = r->sheet.rows.items[row].indent;
    while (r->ancestors.count && r->ancestors.items[r->ancestors.count - 1].indent >= indent)
        r->ancestors.count--;
    *stack = r->ancestors.count ? r->ancestors.items[r->ancestors.count - 1].stack : 0;
    RES_TRY(res_add_text_frames(r->writer, &frame, 1, stack, err));
    return res_vec_push(&r->ancestors, ((ancestor){indent, *stack}), err);
}

/* Reads "a.out (TID: 12)", and the id's own column where there is one. */
static res_status read_name_and_id(reader *r, size_t row, size_t name_column, size_t id_column,
                                   const char **name, int32_t *id, res_error *err)
{
    int64_t number = RES_NO_ID;
    *name = known_text(r, row, name_column);
    const char *tag = strstr(*name, name_column == r->at.thread ? RES_VTUNE_TID_TAG : " (PID: ");
    if (tag) {
        long tagged = strtol(strchr(tag, ':') + 1, NULL, 10);
        number = tagged >= 0 && tagged <= INT32_MAX ? tagged : RES_NO_ID;
        *name = res_arena_copy(&r->scratch, *name, (size_t)(tag - *name));
        if (!*name)
            return res_fail_memory(err);
    }
    if (*known_text(r, row, id_column))
        RES_TRY(res_sheet_integer(&r->sheet, row, id_column, INT32_MAX, &number, err));
    *id = (int32_t)number;
    return RES_OK;
}

static res_status add_thread(reader *r, size_t row, uint32_t *id, res_error *err)
{
    res_thread thread;
    res_arena_reset(&r->scratch);
    RES_TRY(read_name_and_id(r, row, r->at.thread, r->at.tid, &thread.name, &thread.tid, err));
    RES_TRY(
        read_name_and_id(r, row, r->at.process, r->at.pid, &thread.process_name, &thread.pid, err));
    if (!*thread.name && !*thread.process_name && thread.pid < 0 && thread.tid < 0)
        return RES_OK;
    return res_writer_add_thread(r->writer, r->run, &thread, id, err);
}

static res_status add_row(reader *r, size_t row, res_error *err)
{
    res_sum sum = {0};
    RES_TRY(add_stack(r, row, &sum.stack, err));
    RES_TRY(add_thread(r, row, &sum.thread, err));
    if (r->at.grouping != RES_NO_COLUMN) {
        res_label label = {.key = r->sheet.columns.items[r->at.grouping].name,
                           .text = res_sheet_text(&r->sheet, row, r->at.grouping)};
        RES_TRY(res_writer_add_labels(r->writer, &label, 1, &sum.labels, err));
    }
    for (const metric *each = r->metrics.items; each < r->metrics.items + r->metrics.count;
         each++) {
        if (!res_sheet_has_value(&r->sheet, row, each->column))
            continue;
        RES_TRY(res_sheet_value(&r->sheet, row, each->column, &each->event, &sum.value, err));
        RES_TRY(res_multiply_checked(&sum.value, each->factor, err));
        RES_TRY(res_writer_add_sum(r->writer, r->run, each->index, &sum, err));
    }
    return RES_OK;
}

res_status res_vtune_import_table(const res_text_header *header, res_writer *writer, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = {.writer = writer};
    const res_input *input = header->lines.input;
    RES_TRY(header->separator == RES_VTUNE_ALIGNED
                ? res_vtune_load_aligned(&r.sheet, header->lines, err)
                : res_sheet_load(&r.sheet, header, err));
    RES_TRY(find_columns(&r, err));
    if (!r.is_tree && strstr(r.sheet.columns.items[0].name, " / "))
        drop_unfolded_rows(&r.sheet);
    RES_TRY(choose_metrics(&r, err));
    /* The grid of the GUI has tabs, and times such as 1.250s. */
    r.sheet.expects_point |= r.sheet.separator == '\t';
    RES_TRY(res_sheet_settle(&r.sheet, err));
    res_total_columns columns = {r.at.function == RES_NO_COLUMN ? 0 : r.at.function,
                                 r.metrics.items[0].column,
                                 RES_NO_COLUMN,
                                 RES_NO_COLUMN,
                                 {r.at.module, r.at.full_name},
                                 r.is_tree};
    RES_TRY(res_sheet_drop_totals(&r.sheet, &columns, err));

    res_run_info info = {RES_SIZE(res_run_info), .id = res_input_run_id(input),
                         .tool = RES_VTUNE_TOOL};
    RES_TRY(res_writer_begin_run(writer, &info, &r.run, err));
    for (size_t i = 0; i < r.metrics.count; i++)
        RES_TRY(add_event(&r, &r.metrics.items[i], err));
    for (size_t row = 0; row < r.sheet.rows.count; row++)
        RES_TRY(add_row(&r, row, err));
    res_remark_rounded(&input->opts.listener, input->name, r.sheet.rounded);
    return res_writer_end_run(writer, r.run, NULL, err);
}
