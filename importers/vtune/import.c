/* Recognises VTune's results and reports, and tells their kinds apart. */
#include "format_support/importer.h"

#include "format_support/text/number.h"
#include "format_support/text/table_header.h"
#include "importers/vtune/aligned.h"
#include "importers/vtune/vtune.h"
#include "support/text.h"

RES_DECLARE_IMPORTER(vtune);

/* Spelled with spaces: cpu_time is somebody's own column, in a unit that we do not know. */
static bool is_vtune_column(const char *cell)
{
    return res_text_starts_with_any_case(cell, "CPU Time:") ||
           res_text_starts_with_any_case(cell, RES_VTUNE_EVENT_COUNT) ||
           (!strchr(cell, '_') &&
            res_name_is(cell, "cpu time|clockticks|instructions retired|cpi rate|function (full)|"
                              "function stack|source function stack|hierarchy level"));
}

static res_header_match judge_header(const res_text_record *record)
{
    bool has_vtune_column = false;
    for (size_t i = 0; i < record->cells.count; i++) {
        const char *cell = record->cells.items[i];
        if (res_is_number(cell) || res_name_is(cell, "run|host|stack|event|unit|samples"))
            return RES_UNLIKE;
        has_vtune_column |= is_vtune_column(cell);
    }
    return has_vtune_column && record->cells.count >= 2 ? RES_CERTAIN : RES_UNLIKE;
}

/* A header of VTune's with a ruler below it. */
static bool find_aligned_header(const res_input *input, res_lines *out)
{
    RES_SCOPED(res_text_record_deinit) res_text_record record = {0};
    for (*out = res_lines_of(input); res_lines_next_in_head(out);) {
        res_lines ruler;
        res_vtune_skip_progress(out);
        if (res_vtune_find_ruler(out, &ruler) && res_vtune_cut(&record, out, &ruler) == RES_OK &&
            judge_header(&record) == RES_CERTAIN)
            return true;
    }
    return false;
}

static bool is_database(const res_input *input)
{
    static const char magic[] = "SQLite format 3";
    return input->size >= sizeof magic && memcmp(input->bytes, magic, sizeof magic) == 0;
}

bool res_vtune_recognise(const res_input *input)
{
    res_lines lines;
    if (is_database(input) || res_vtune_find_text_summary(input, &lines) ||
        find_aligned_header(input, &lines))
        return true;
    res_text_header header;
    res_text_header other;
    /* A row of another table may name one of VTune's metrics. */
    return res_text_header_find(input, RES_ALL_SEPARATORS, judge_header, &header) &&
           !(res_table_header_find(input, &other) && other.lines.number < header.lines.number);
}

res_status res_vtune_import(const res_input *input, res_writer *writer, res_error *err)
{
    if (is_database(input))
        return res_vtune_import_result(input, writer, err);
    res_text_header header = {.separator = RES_VTUNE_ALIGNED};
    res_lines summary;
    bool has_table = find_aligned_header(input, &header.lines);
    /* A summary has tables of its own. */
    if (res_vtune_find_text_summary(input, &summary) &&
        (!has_table || summary.number < header.lines.number))
        return res_vtune_import_text_summary(summary, writer, err);
    if (has_table)
        return res_vtune_import_table(&header, writer, err);
    if (!res_text_header_find(input, RES_ALL_SEPARATORS, judge_header, &header))
        return res_fail(err, RES_E_FORMAT, "%s: no line is the header of a VTune report",
                        input->name);
    RES_SCOPED(res_text_record_deinit) res_text_record record = {0};
    RES_TRY(res_text_record_split(&record, &header.lines, header.separator, err));
    for (size_t i = 0; i < record.cells.count; i++) {
        if (!res_name_is(record.cells.items[i], "hierarchy level"))
            continue;
        if (i > 0)
            return res_fail_at_line(input, header.lines.number, err, RES_E_CORRUPT,
                                    "a summary's columns must keep VTune's order: Hierarchy "
                                    "Level, Metric Name, Metric Value");
        return res_vtune_import_summary(&header, writer, err);
    }
    return res_vtune_import_table(&header, writer, err);
}
