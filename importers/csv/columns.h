/* Decides what each column of a table means.
 *
 * A long table, such as our own, names each row's event in a column. A wide one, as people type
 * them, has a column of values for each event. */
#ifndef IMPORTERS_CSV_COLUMNS_H
#define IMPORTERS_CSV_COLUMNS_H

#include "format_support/text/sheet.h"

/* Columns that label runs whatever they hold, even numbers. */
#define RES_GROUP_NAMES "set|side|build|version|variant|config|configuration|commit|branch|date"

typedef enum res_role {
    RES_ROLE_RUN,
    RES_ROLE_HOST,
    RES_ROLE_EVENT,
    RES_ROLE_UNIT,
    RES_ROLE_SAMPLES,
    /* These say where a row's value was spent. */
    RES_ROLE_PROCESS,
    RES_ROLE_THREAD,
    RES_ROLE_PID,
    RES_ROLE_TID,
    RES_ROLE_STACK,
    RES_ROLE_FUNCTION,
    RES_ROLE_MODULE,
    RES_ROLE_FILE,
    RES_ROLE_LINE,
    /* From here on, only in long tables. */
    RES_ROLE_STACK_MODULES,
    RES_ROLE_STACK_SYMBOLS,
    RES_ROLE_STACK_FILES,
    RES_ROLE_STACK_INLINED,
    RES_ROLE_SAMPLE_LABELS,
    RES_ROLE_COUNTED,
    RES_ROLE_LABELS,
    RES_ROLE_PARTIAL,
    RES_ROLE_RUN_COUNT,
    RES_ROLE_EVENT_INDEX,
    RES_ROLE_EVENT_DETAILS,
    RES_ROLE_RUN_DETAILS,
    RES_ROLE_RUN_MODULES,
    RES_ROLE_COUNT
} res_role;

/* A column of values, or of labels. Its name is in lower case, with '_' between words. */
typedef struct res_named_column {
    size_t column;
    const char *name;
} res_named_column;

typedef RES_VEC(res_named_column) res_named_columns;

/* A zeroed table is empty. */
typedef struct res_csv_table {
    res_sheet sheet;
    size_t at[RES_ROLE_COUNT]; /* RES_NO_COLUMN for a role that no column has */
    bool is_ours;              /* an export, perhaps saved again by a spreadsheet */
    res_named_columns values;
    res_named_columns run_labels;
    res_named_columns sample_labels;
    res_arena names;
} res_csv_table;

void res_csv_table_deinit(res_csv_table *table);

/* Loads the sheet, gives its columns their meanings, settles its numbers and drops its totals. */
RES_MUST_USE res_status res_csv_table_load(res_csv_table *table, const res_text_header *header,
                                           res_error *err);

/* Sorts the columns of text that have no role into labels of runs and labels of samples. */
RES_MUST_USE res_status res_csv_assign_labels(res_csv_table *table, const res_named_columns *texts,
                                              res_error *err);

/* The cell of a role, without the guard against formulas; "" if there is no such column. */
const char *res_csv_text(const res_csv_table *table, size_t row, res_role role);

/* The kind of the event that a column of a wide table stands for. */
uint32_t res_csv_kind(const char *name, const char *unit);

#endif
