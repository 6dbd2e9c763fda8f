/* A table below a header, held in memory because a cell's meaning depends on its whole column. */
#ifndef FORMAT_SUPPORT_TEXT_SHEET_H
#define FORMAT_SUPPORT_TEXT_SHEET_H

#include "format_support/text/number.h"
#include "format_support/text/records.h"

#include "support/pool.h"

#define RES_NO_COLUMN SIZE_MAX

typedef struct res_sheet_column {
    const char *name;
    /* Set by the reader for each column of values, before res_sheet_settle. */
    bool has_values;
    bool is_whole;    /* its values are counts, so that 1.234 is no fraction */
    const char *unit; /* NULL takes the unit behind its first value, if there is one */
    /* Set by res_sheet_settle. */
    char decimal_mark;
} res_sheet_column;

typedef struct res_sheet_row {
    uint64_t line;
    size_t first_cell;
    size_t indent; /* spaces before its first cell's text, inside or outside its quotes */
} res_sheet_row;

/* A zeroed sheet is empty. */
typedef struct res_sheet {
    const res_input *input;
    char separator;
    bool expects_point; /* as the decimal mark, where no value proves which it is */
    uint64_t header_line;
    RES_VEC(res_sheet_column) columns;
    RES_VEC(res_sheet_row) rows;
    res_ids cells;
    res_pool texts;
    uint64_t rounded; /* values that res_sheet_value could not give exactly */
} res_sheet;

void res_sheet_deinit(res_sheet *sheet);

/* Reads all rows but empty ones, repeated headers and lone remarks. */
RES_MUST_USE res_status res_sheet_load(res_sheet *sheet, const res_text_header *header,
                                       res_error *err);

/* For a table whose cells the caller finds itself, in place of res_sheet_load. Set `input` first.
 */
RES_MUST_USE res_status res_sheet_set_header(res_sheet *sheet, const res_text_record *record,
                                             res_error *err);

/* `start` is the row's line. */
RES_MUST_USE res_status res_sheet_add_row(res_sheet *sheet, const res_text_record *record,
                                          const res_lines *start, res_error *err);

/* The first column that has one of `names`, as res_name_is takes them, or RES_NO_COLUMN. */
size_t res_sheet_find(const res_sheet *sheet, const char *names);

/* Equal cells have equal ids. The empty cell has id 0, and RES_NO_COLUMN holds nothing else. */
static inline uint32_t res_sheet_id(const res_sheet *sheet, size_t row, size_t column)
{
    if (column == RES_NO_COLUMN)
        return 0;
    return sheet->cells.items[sheet->rows.items[row].first_cell + column];
}

/* Lives as long as the sheet. */
static inline const char *res_sheet_text(const res_sheet *sheet, size_t row, size_t column)
{
    return sheet->texts.entries.items[res_sheet_id(sheet, row, column)];
}

/* Puts the file, the line and the column in front of the message. */
void res_sheet_locate(const res_sheet *sheet, size_t row, size_t column, res_error *err);

#define res_fail_at_cell(sheet, row, column, err, ...)                                             \
    (res_error_set(err, RES_E_CORRUPT, __VA_ARGS__), res_sheet_locate(sheet, row, column, err),    \
     RES_E_CORRUPT)

/* ---- Values ---- */

/* False for an empty cell and for a dash. */
bool res_sheet_has_value(const res_sheet *sheet, size_t row, size_t column);

/* How many of a column's cells are what. */
typedef struct res_cell_counts {
    size_t filled;
    size_t numbers; /* the next two are among them */
    size_t integers;
    size_t percentages;
} res_cell_counts;

res_cell_counts res_sheet_count_cells(const res_sheet *sheet, size_t column);

/* Decides the decimal mark and unit of each column of values. Refuses a cell that is no number,
 * and one like 1.234 unless its column, the other columns or the separator tell what it means. */
RES_MUST_USE res_status res_sheet_settle(res_sheet *sheet, res_error *err);

/* A settled cell that has a value, converted to `unit` if it names another. */
RES_MUST_USE res_status res_sheet_number(const res_sheet *sheet, size_t row, size_t column,
                                         const char *unit, res_number *number, res_error *err);

/* The same as a value of `event`. */
RES_MUST_USE res_status res_sheet_value(res_sheet *sheet, size_t row, size_t column,
                                        const res_event *event, int64_t *value, res_error *err);

/* Reads a whole number from 0 to `most`. A cell without a value leaves *value as it is. */
RES_MUST_USE res_status res_sheet_integer(const res_sheet *sheet, size_t row, size_t column,
                                          int64_t most, int64_t *value, res_error *err);

/* ---- Rows of totals ---- */

/* The columns by which such a row is known. All but `value` may be RES_NO_COLUMN. */
typedef struct res_total_columns {
    size_t name;
    size_t value;
    size_t run;
    size_t event;
    size_t details[2]; /* filled only in rows of real functions */
    bool is_tree; /* its first row and the indented ones are frames, whatever they are called */
} res_total_columns;

/* Removes rows that add up the others. Refuses a row called Total that does not. */
RES_MUST_USE res_status res_sheet_drop_totals(res_sheet *sheet, const res_total_columns *columns,
                                              res_error *err);

#endif
