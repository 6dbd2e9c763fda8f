/* Text in CSV cells, which must stay text in a spreadsheet. */
#ifndef SUPPORT_CSV_H
#define SUPPORT_CSV_H

#include "support/vec.h"

#include <stdio.h>

/* Writes one cell, quoted where needed, behind a ' if a spreadsheet would take it for a formula. */
RES_MUST_USE res_status res_csv_write_text(FILE *out, const char *text, res_error *err);

/* A cell's text without that guard. */
const char *res_csv_unguard(const char *cell);

/* ---- Lists in a cell: items are joined by ; and their parts by =, with \ to escape both ---- */

typedef RES_VEC(char) res_csv_letters;

/* A zeroed cell is empty. */
typedef struct res_csv_cell {
    res_csv_letters text;
    res_csv_letters item;
    size_t item_count;
    bool has_text; /* some item is not empty */
} res_csv_cell;

void res_csv_cell_deinit(res_csv_cell *cell);

/* Adds an item to the list. */
RES_MUST_USE res_status res_csv_cell_add(res_csv_cell *cell, const char *item, res_error *err);

/* Adds the item first=second, or first=second=third unless that is NULL. */
RES_MUST_USE res_status res_csv_cell_add_parts(res_csv_cell *cell, const char *first,
                                               const char *second, const char *third,
                                               res_error *err);

#endif
