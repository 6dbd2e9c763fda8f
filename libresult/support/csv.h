/* Text in CSV cells, which must stay text in a spreadsheet. */
#ifndef SUPPORT_CSV_H
#define SUPPORT_CSV_H

#include "support/error.h"

#include <stdio.h>

/* Writes one cell, quoted where needed, behind a ' if a spreadsheet would take it for a formula. */
RES_MUST_USE res_status res_csv_write_text(FILE *out, const char *text, res_error *err);

/* A cell's text without that guard. */
const char *res_csv_unguard(const char *cell);

#endif
