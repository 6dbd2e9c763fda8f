#include "format_support/text/sheet.h"

#include "support/text.h"

/* Short rows are padded, so a wide header above many of them could fill the memory. */
enum { MAX_CELLS_PER_BYTE = 4, SPARE_CELLS = 1 << 20 };

void res_sheet_deinit(res_sheet *sheet)
{
    res_vec_deinit(&sheet->columns);
    res_vec_deinit(&sheet->rows);
    res_vec_deinit(&sheet->cells);
    res_pool_deinit(&sheet->texts);
}

res_status res_sheet_set_header(res_sheet *sheet, const res_text_record *record, res_error *err)
{
    const char *empty = "";
    RES_TRY(res_pool_intern_text(&sheet->texts, &empty, err));
    for (size_t i = 0; i < record->cells.count; i++) {
        char *name = record->cells.items[i] + strspn(record->cells.items[i], " ");
        for (size_t length = strlen(name); length && name[length - 1] == ' ';)
            name[--length] = '\0';
        res_sheet_column column = {.name = name};
        RES_TRY(res_pool_intern_text(&sheet->texts, &column.name, err));
        RES_TRY(res_vec_push(&sheet->columns, column, err));
    }
    return RES_OK;
}

/* Files joined by cat repeat their header, and perhaps their byte-order mark. */
static bool repeats_header(const res_sheet *sheet, const res_text_record *record)
{
    if (record->cells.count != sheet->columns.count ||
        !res_text_ends_with(record->cells.items[0], sheet->columns.items[0].name))
        return false;
    for (size_t i = 1; i < record->cells.count; i++) {
        if (!res_text_equals(record->cells.items[i], sheet->columns.items[i].name))
            return false;
    }
    return true;
}

/* A row with another separator is one cell too, but must not pass for a remark. */
static bool is_remark(const res_text_record *record, const res_lines *start)
{
    const char *text = record->cells.items[0];
    if (*start->text == '#' && res_text_starts_with(text, "# "))
        return true;
    const char *last = text + strlen(text);
    while (last > text && !strchr(",;\t|", last[-1]))
        last--;
    return record->cells.count == 1 && !res_is_number(last);
}

res_status res_sheet_add_row(res_sheet *sheet, const res_text_record *record,
                             const res_lines *start, res_error *err)
{
    size_t width = sheet->columns.count;
    if (record->cells.count > width)
        return res_fail(err, RES_E_CORRUPT,
                        "%s: line %" PRIu64 ", column %zu: the header has only %zu columns; put a "
                        "name or number that holds the separator in double quotes",
                        sheet->input->name, start->number, record->cells.count, width);
    if (record->cells.count == 1 && !res_is_number(record->cells.items[0]))
        return res_fail_at_line(sheet->input, start->number, err, RES_E_CORRUPT,
                                "'%.60s' does not use the separator of the header",
                                record->cells.items[0]);
    if (sheet->cells.count / MAX_CELLS_PER_BYTE > sheet->input->size + SPARE_CELLS)
        return res_fail_at_line(sheet->input, start->number, err, RES_E_LIMIT,
                                "the rows lack most of the header's %zu columns", width);
    res_sheet_row row = {start->number, sheet->cells.count, strspn(record->cells.items[0], " ")};
    for (size_t i = 0; i < start->size && start->text[i] == ' '; i++)
        row.indent++;
    RES_TRY(res_vec_push(&sheet->rows, row, err));
    RES_TRY(res_vec_extend(&sheet->cells, row.first_cell + width, err));
    for (size_t i = 0; i < record->cells.count; i++) {
        const char *cell = record->cells.items[i];
        if (*cell)
            RES_TRY(res_pool_intern(&sheet->texts, cell, strlen(cell),
                                    &sheet->cells.items[row.first_cell + i], err));
    }
    return RES_OK;
}

res_status res_sheet_load(res_sheet *sheet, const res_text_header *header, res_error *err)
{
    RES_SCOPED(res_text_record_deinit) res_text_record record = {0};
    res_lines lines = header->lines;
    const res_input *input = lines.input;
    sheet->input = input;
    sheet->separator = header->separator;
    /* A comma separates cells where it is not the decimal mark. */
    sheet->expects_point = header->separator == ',';
    sheet->header_line = lines.number;
    RES_TRY(res_text_record_read(&record, &lines, sheet->separator, err));
    RES_TRY(res_sheet_set_header(sheet, &record, err));

    uint64_t remarks = 0;
    uint64_t first_remark = 0;
    while (res_lines_next(&lines)) {
        const res_lines start = lines;
        RES_TRY(res_text_record_read(&record, &lines, sheet->separator, err));
        if (!record.cells.count || repeats_header(sheet, &record))
            continue;
        if (!is_remark(&record, &start))
            RES_TRY(res_sheet_add_row(sheet, &record, &start, err));
        else if (!remarks++)
            first_remark = start.number;
        res_lines_report_progress(&lines);
    }
    if (!sheet->rows.count)
        return res_fail_at_line(input, sheet->header_line, err, RES_E_CORRUPT,
                                "no row of values follows the header");
    if (remarks)
        res_remark(&input->opts.listener,
                   "%s: skipped %" PRIu64 " line%s without a value, starting at line %" PRIu64,
                   input->name, remarks, res_plural(remarks), first_remark);
    return RES_OK;
}

size_t res_sheet_find(const res_sheet *sheet, const char *names)
{
    for (size_t column = 0; column < sheet->columns.count; column++) {
        if (res_name_is(sheet->columns.items[column].name, names))
            return column;
    }
    return RES_NO_COLUMN;
}

void res_sheet_locate(const res_sheet *sheet, size_t row, size_t column, res_error *err)
{
    uint64_t line = sheet->rows.items[row].line;
    if (column == RES_NO_COLUMN)
        res_error_prefix(err, "%s: line %" PRIu64, sheet->input->name, line);
    else
        res_error_prefix(err, "%s: line %" PRIu64 ", column %zu (%.80s)", sheet->input->name, line,
                         column + 1, sheet->columns.items[column].name);
}
