/* The numbers of a sheet. */
#include "format_support/text/sheet.h"

#include "support/cancel.h"
#include "support/text.h"

#define NO_ROW SIZE_MAX

bool res_sheet_has_value(const res_sheet *sheet, size_t row, size_t column)
{
    const char *text = res_sheet_text(sheet, row, column);
    while (*text == ' ')
        text++;
    bool may_be_dash = *text == '-' || *text == '\xe2';
    return *text && !(may_be_dash && res_name_is(text, "-|\xe2\x80\x93|\xe2\x80\x94"));
}

res_cell_counts res_sheet_count_cells(const res_sheet *sheet, size_t column)
{
    res_cell_counts counts = {0};
    for (size_t row = 0; row < sheet->rows.count; row++) {
        if (!res_sheet_has_value(sheet, row, column))
            continue;
        const char *text = res_sheet_text(sheet, row, column);
        res_number number;
        counts.filled++;
        if (!res_number_parse_any(text, true, &number))
            continue;
        counts.numbers++;
        counts.percentages += *number.suffix == '%';
        counts.integers += !*number.suffix && !strchr(text, '.') && number.exponent >= 0;
    }
    return counts;
}

/* The first row of each kind in a column. */
typedef struct decimal_mark_rows {
    size_t needs_point;
    size_t needs_comma;
    size_t ambiguous;
} decimal_mark_rows;

static void note_row(size_t *first, size_t row)
{
    if (*first == NO_ROW)
        *first = row;
}

static res_status examine(res_sheet *sheet, size_t column, decimal_mark_rows *found, res_error *err)
{
    res_sheet_column *about = &sheet->columns.items[column];
    *found = (decimal_mark_rows){NO_ROW, NO_ROW, NO_ROW};
    for (size_t row = 0; row < sheet->rows.count; row++) {
        if (!res_sheet_has_value(sheet, row, column))
            continue;
        const char *text = res_sheet_text(sheet, row, column);
        res_number point;
        res_number comma;
        bool fits_point = res_number_parse(text, '.', &point);
        bool fits_comma = res_number_parse(text, ',', &comma);
        if (!fits_point && !fits_comma)
            return res_fail_at_cell(sheet, row, column, err, "'%.60s' is not a number", text);
        if (fits_point != fits_comma)
            note_row(fits_point ? &found->needs_point : &found->needs_comma, row);
        else if (point.exponent != comma.exponent)
            note_row(&found->ambiguous, row);
        const char *suffix = fits_point ? point.suffix : comma.suffix;
        if (!about->unit && *suffix)
            about->unit = suffix;
    }
    if (found->needs_point == NO_ROW || found->needs_comma == NO_ROW)
        return RES_OK;
    size_t first =
        found->needs_point < found->needs_comma ? found->needs_point : found->needs_comma;
    size_t second = found->needs_point + found->needs_comma - first;
    return res_fail_at_cell(sheet, second, column, err,
                            "'%.60s' and '%.60s' on line %" PRIu64 " disagree on the decimal mark",
                            res_sheet_text(sheet, second, column),
                            res_sheet_text(sheet, first, column), sheet->rows.items[first].line);
}

/* For a column that proves nothing itself. `others` is the mark that the other columns prove. */
static res_status infer_mark(res_sheet *sheet, size_t column, size_t row, char others,
                             res_error *err)
{
    res_sheet_column *about = &sheet->columns.items[column];
    const char *text = res_sheet_text(sheet, row, column);
    char seen = strchr(text, ',') ? ',' : '.';
    if (others || sheet->expects_point)
        about->decimal_mark = (char)(others ? others : '.');
    else if (about->is_whole)
        about->decimal_mark = seen == ',' ? '.' : ',';
    else
        return res_fail_at_cell(sheet, row, column, err,
                                "'%.60s' is ambiguous: add a 0 at its end if '%c' is the decimal "
                                "mark, or remove the thousands separators from the column",
                                text, seen);
    if (!others && !about->is_whole && seen == ',')
        res_remark(&sheet->input->opts.listener,
                   "%s: line %" PRIu64 ", column %zu: took the comma in '%.60s' for a thousands "
                   "separator",
                   sheet->input->name, sheet->rows.items[row].line, column + 1, text);
    return RES_OK;
}

res_status res_sheet_settle(res_sheet *sheet, res_error *err)
{
    RES_AUTO_FREE decimal_mark_rows *found = NULL;
    RES_TRY(res_allocate(&found, sheet->columns.count, err));
    bool has_point = false;
    bool has_comma = false;
    for (size_t column = 0; column < sheet->columns.count; column++) {
        if (!sheet->columns.items[column].has_values)
            continue;
        RES_TRY(res_cancel_check(&sheet->input->opts.cancel, err));
        RES_TRY(examine(sheet, column, &found[column], err));
        has_point |= found[column].needs_point != NO_ROW;
        has_comma |= found[column].needs_comma != NO_ROW;
    }
    char proven = (char)(has_point == has_comma ? '\0' : has_point ? '.' : ',');
    for (size_t column = 0; column < sheet->columns.count; column++) {
        const decimal_mark_rows *own = &found[column];
        if (!sheet->columns.items[column].has_values)
            continue;
        sheet->columns.items[column].decimal_mark = own->needs_comma == NO_ROW ? '.' : ',';
        if (own->ambiguous != NO_ROW && own->needs_point == NO_ROW && own->needs_comma == NO_ROW)
            RES_TRY(infer_mark(sheet, column, own->ambiguous, proven, err));
    }
    return RES_OK;
}

res_status res_sheet_number(const res_sheet *sheet, size_t row, size_t column, const char *unit,
                            res_number *number, res_error *err)
{
    const char *text = res_sheet_text(sheet, row, column);
    if (!res_number_parse(text, sheet->columns.items[column].decimal_mark, number))
        return res_fail_at_cell(sheet, row, column, err, "'%.60s' is not a number", text);
    if (!res_number_convert(number, unit))
        return res_fail_at_cell(sheet, row, column, err, "'%.60s' is not in the column's unit, %s",
                                text, unit);
    return RES_OK;
}

res_status res_sheet_value(res_sheet *sheet, size_t row, size_t column, const res_event *event,
                           int64_t *value, res_error *err)
{
    res_number number;
    RES_TRY(res_sheet_number(sheet, row, column, event->unit, &number, err));
    if (res_number_to_value(&number, event->scale, value, &sheet->rounded))
        return RES_OK;
    res_error_set(err, RES_E_OVERFLOW, "'%.60s' does not fit in 64 bits",
                  res_sheet_text(sheet, row, column));
    res_sheet_locate(sheet, row, column, err);
    return RES_E_OVERFLOW;
}

res_status res_sheet_integer(const res_sheet *sheet, size_t row, size_t column, int64_t most,
                             int64_t *value, res_error *err)
{
    if (!res_sheet_has_value(sheet, row, column))
        return RES_OK;
    const char *text = res_sheet_text(sheet, row, column);
    int64_t read;
    if (!res_integer_parse(text, &read) || read < 0 || read > most)
        return res_fail_at_cell(sheet, row, column, err,
                                "'%.60s' is not a whole number from 0 to %" PRId64, text, most);
    *value = read;
    return RES_OK;
}
