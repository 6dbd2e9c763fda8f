#include "importers/vtune/aligned.h"

#include "support/text.h"

bool res_vtune_line_begins(const res_lines *line, const char *text)
{
    return line->size >= strlen(text) && memcmp(line->text, text, strlen(text)) == 0;
}

size_t res_vtune_trim(res_lines *line)
{
    size_t indent = 0;
    while (indent < line->size && line->text[indent] == ' ')
        indent++;
    line->text += indent;
    line->size -= indent;
    while (line->size && line->text[line->size - 1] == ' ')
        line->size--;
    return indent;
}

bool res_vtune_is_message(const res_lines *line)
{
    return res_vtune_line_begins(line, "vtune: ") || res_vtune_line_begins(line, "amplxe: ") ||
           res_vtune_line_begins(line, "war:");
}

void res_vtune_skip_progress(res_lines *line)
{
    static const char last_step[] = "Generating a report";
    const char *found = res_vtune_is_message(line)
                            ? memmem(line->text, line->size, last_step, strlen(last_step))
                            : NULL;
    if (!found)
        return;
    res_lines rest = *line;
    rest.text = found + strlen(last_step);
    rest.size -= (size_t)(rest.text - line->text);
    res_vtune_trim(&rest);
    if (rest.size)
        *line = rest;
}

bool res_vtune_find_ruler(const res_lines *header, res_lines *ruler)
{
    *ruler = *header;
    if (!res_lines_next(ruler))
        return false;
    for (size_t i = 0; i < ruler->size; i++) {
        if (ruler->text[i] != '-' && ruler->text[i] != ' ')
            return false;
    }
    return true;
}

/* Where the line is after as many places as the ruler has of `mark` from *column on. */
static size_t advance(const res_lines *line, size_t at, const res_lines *ruler, size_t *column,
                      char mark, bool counts_characters)
{
    for (; at < line->size && *column < ruler->size && ruler->text[*column] == mark; ++*column) {
        at++;
        while (counts_characters && at < line->size && (line->text[at] & 0xc0) == 0x80)
            at++;
    }
    return at;
}

static res_status cut(res_text_record *record, const res_lines *line, const res_lines *ruler,
                      bool counts_characters)
{
    res_arena_reset(&record->arena);
    record->cells.count = 0;
    for (size_t at = 0, column = 0; at < line->size && column < ruler->size;) {
        size_t start = advance(line, at, ruler, &column, ' ', counts_characters);
        while (at < start) {
            if (line->text[at++] != ' ')
                return RES_E_FORMAT;
        }
        at = advance(line, start, ruler, &column, '-', counts_characters);
        if (column == ruler->size)
            at = line->size;
        res_lines cell = {.text = line->text + start, .size = at - start};
        res_vtune_trim(&cell);
        if (record->cells.count == RES_MAX_COLUMNS)
            return RES_E_LIMIT;
        char *text = res_arena_copy(&record->arena, cell.text, cell.size);
        RES_TRY(text ? res_vec_push(&record->cells, text, NULL) : RES_E_NO_MEMORY);
    }
    while (record->cells.count && !*record->cells.items[record->cells.count - 1])
        record->cells.count--;
    return RES_OK;
}

res_status res_vtune_cut(res_text_record *record, const res_lines *line, const res_lines *ruler)
{
    /* Whether a name outside ASCII is padded by bytes or by characters, only the gaps can tell. */
    res_status status = cut(record, line, ruler, false);
    return status == RES_E_FORMAT ? cut(record, line, ruler, true) : status;
}

static res_status read_row(res_text_record *record, const res_lines *line, const res_lines *ruler,
                           res_error *err)
{
    res_status status = res_vtune_cut(record, line, ruler);
    if (status == RES_E_NO_MEMORY)
        return res_fail_memory(err);
    if (status == RES_E_LIMIT)
        return res_fail_at_line(line->input, line->number, err, status,
                                "has more than the limit of %u columns", RES_MAX_COLUMNS);
    if (status != RES_OK || record->cells.count < 2)
        return res_fail_at_line(line->input, line->number, err, RES_E_CORRUPT,
                                "does not fit the columns that line %" PRIu64
                                " marks; keep each report in a file of its own, with lines that "
                                "are not wrapped, or write it with -format csv",
                                ruler->number);
    return RES_OK;
}

res_status res_vtune_load_aligned(res_sheet *sheet, res_lines lines, res_error *err)
{
    RES_SCOPED(res_text_record_deinit) res_text_record record = {0};
    const res_input *input = lines.input;
    *sheet = (res_sheet){input, ' ', .expects_point = true, .header_line = lines.number};
    res_lines ruler;
    res_vtune_find_ruler(&lines, &ruler);
    RES_TRY(read_row(&record, &lines, &ruler, err));
    RES_TRY(res_sheet_set_header(sheet, &record, err));
    for (lines = ruler; res_lines_next(&lines);) {
        RES_TRY(res_lines_check(&lines, err));
        res_vtune_skip_progress(&lines);
        if (res_vtune_is_message(&lines))
            continue;
        res_lines next;
        if (res_vtune_find_ruler(&lines, &next))
            return res_fail_at_line(input, lines.number, err, RES_E_UNSUPPORTED,
                                    "a second table begins here; keep each report in a file of its "
                                    "own, and write it without -report-width");
        RES_TRY(read_row(&record, &lines, &ruler, err));
        /* The rest of a number would be missing without a trace. */
        if (lines.next == lines.text + lines.size && lines.size < ruler.size &&
            (record.cells.count < sheet->columns.count ||
             res_is_number(record.cells.items[record.cells.count - 1])))
            return res_fail_at_line(input, lines.number, err, RES_E_CORRUPT,
                                    "the file ends in the middle of a row");
        RES_TRY(res_sheet_add_row(sheet, &record, &lines, err));
        res_lines_report_progress(&lines);
    }
    return sheet->rows.count ? RES_OK
                             : res_fail_at_line(input, sheet->header_line, err, RES_E_CORRUPT,
                                                "no row of values follows the header");
}
