/* The rows of one run, on their way into a writer. */
#ifndef IMPORTERS_CSV_RUN_H
#define IMPORTERS_CSV_RUN_H

#include "importers/csv/places.h"

typedef struct res_csv_rows {
    const uint32_t *items; /* rows of the sheet; never empty */
    size_t count;
} res_csv_rows;

/* What is worth one remark for a whole file. */
typedef struct res_csv_warnings {
    uint64_t without_value; /* rows */
    uint64_t abridged;      /* values such as 1.23E+11 */
    uint64_t changed;       /* events of an export whose rows no longer give their total */
} res_csv_warnings;

/* Adds the events, counters and sums of `rows` to an open run. */
RES_MUST_USE res_status res_csv_add_events(res_csv_table *table, res_csv_places *places,
                                           uint32_t run, res_csv_rows rows,
                                           res_csv_warnings *warnings, res_error *err);

#endif
