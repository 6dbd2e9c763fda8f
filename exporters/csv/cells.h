/* Builds the lists that cells hold, as importers/csv/schema.h describes them. */
#ifndef EXPORTERS_CSV_CELLS_H
#define EXPORTERS_CSV_CELLS_H

#include "importers/csv/schema.h"

#include "support/vec.h"

#include <stdio.h>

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

/* Adds the fields of `record` that are set, and always the first. */
RES_MUST_USE res_status res_csv_cell_add_details(res_csv_cell *cell, const res_csv_detail *details,
                                                 const void *record, res_error *err);

/* Writes a comma and the cell, which is then empty again. A list of empty items is left out. */
RES_MUST_USE res_status res_csv_cell_write(res_csv_cell *cell, FILE *out, res_error *err);

#endif
