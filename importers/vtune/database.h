/* The tables of a VTune result's SQLite database, read a row at a time.
 *
 * Whoever made the file also wrote its schema, so no view, trigger, computed column or virtual
 * table of it is ever run. After a failure every row is absent, so one check serves many reads. */
#ifndef IMPORTERS_VTUNE_DATABASE_H
#define IMPORTERS_VTUNE_DATABASE_H

#include "format_support/input.h"

#include "support/arena.h"
#include "support/vec.h"

#include <sqlite3.h>

/* VTune's mark for "no row", and what a cell without a whole number reads as. */
#define RES_VTUNE_NONE (-1)

typedef struct res_vtune_db {
    const res_input *input;
    sqlite3 *handle;
    RES_VEC(struct res_vtune_table *) tables;
    res_arena arena;
    uint64_t steps_left;
    res_error failure;
    uint64_t lost_rows; /* look-ups of a row that is not there */
    const char *lost_table;
    int64_t lost_row;
} res_vtune_db;

typedef struct res_vtune_table res_vtune_table;

RES_MUST_USE res_status res_vtune_db_open(res_vtune_db *db, const res_input *input, res_error *err);
void res_vtune_db_close(res_vtune_db *db);

/* The first failure of the calls below. */
RES_MUST_USE res_status res_vtune_db_check(const res_vtune_db *db, res_error *err);

/* The bytes of the input that lie behind the database's last page. */
uint64_t res_vtune_db_surplus(res_vtune_db *db);

/* Opens a table for reading `columns`, which are joined by spaces. Columns differ between VTune's
 * versions, so one that starts with '?' may be absent. So may a table, which is then NULL and has
 * no rows. It lives as long as `db`. */
res_vtune_table *res_vtune_table_open(res_vtune_db *db, const char *name, const char *columns);

/* Moves to the next row, at first to the first. False at the end. */
bool res_vtune_table_next(res_vtune_table *table);

/* Moves to the row that another one refers to. False if `row` is negative, or if it is lost. */
bool res_vtune_table_seek(res_vtune_table *table, int64_t row);

/* The cells of the current row, which are empty if there is none. Text lives until the table
 * moves. */
int64_t res_vtune_table_number(const res_vtune_table *table, const char *column);
const char *res_vtune_table_text(const res_vtune_table *table, const char *column);

#endif
