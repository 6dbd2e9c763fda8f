/* Fills and writes the cells that hold lists, as csv_schema.h describes them. */
#ifndef EXPORTERS_CSV_CELLS_H
#define EXPORTERS_CSV_CELLS_H

#include "format_support/csv_schema.h"

#include "support/csv.h"

#include <stdio.h>

/* Adds the fields of `record` that are set, and always the first. */
RES_MUST_USE res_status res_csv_cell_add_details(res_csv_cell *cell, const res_csv_detail *details,
                                                 const void *record, res_error *err);

/* Writes a comma and the cell, which is then empty again. A list of empty items is left out. */
RES_MUST_USE res_status res_csv_cell_write(res_csv_cell *cell, FILE *out, res_error *err);

#endif
