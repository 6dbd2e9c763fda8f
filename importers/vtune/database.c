#include "importers/vtune/database.h"

#include "support/cancel.h"
#include "support/text.h"

enum { MAX_COLUMNS = 8, STEPS_PER_CALLBACK = 64, READ_VERSION_AT = 19, WAL_VERSION = 2 };

/* Pages that point at each other, or many rows that share a long text, could make a small file
 * take for ever. A step is one instruction of SQLite, or a byte of text. */
enum { STEPS_PER_BYTE = 256, SPARE_STEPS = 1 << 24 };

struct res_vtune_table {
    res_vtune_db *db;
    const char *name;
    const char *columns[MAX_COLUMNS];
    int column_count;
    sqlite3_stmt *scan;
    sqlite3_stmt *lookup;
    sqlite3_stmt *current; /* the one of the two that is at a row */
};

RES_DEFINE_SCOPED(sqlite3_stmt, sqlite3_finalize)
RES_DEFINE_SCOPED(char, sqlite3_free)

static bool has_failed(const res_vtune_db *db)
{
    return db->failure.status != RES_OK;
}

static void spend(res_vtune_db *db, uint64_t steps)
{
    if (steps <= db->steps_left)
        db->steps_left -= steps;
    else if (!has_failed(db))
        res_error_set(&db->failure, RES_E_LIMIT,
                      "reading the database takes more than the limit of %d steps for each byte",
                      STEPS_PER_BYTE);
}

static int should_stop(void *context)
{
    res_vtune_db *db = context;
    spend(db, STEPS_PER_CALLBACK);
    return has_failed(db) || res_cancel_check(&db->input->opts.cancel, &db->failure) != RES_OK;
}

/* Keeps the failure that `code` may be. `table` is NULL for the database as a whole. */
static bool succeeds(res_vtune_db *db, const char *table, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE || has_failed(db))
        return !has_failed(db);
    if (code == SQLITE_NOMEM) {
        res_error_set(&db->failure, RES_E_NO_MEMORY, "out of memory");
        return false;
    }
    if (code == SQLITE_TOOBIG)
        res_error_set(&db->failure, RES_E_LIMIT, "a text is past the limit of %u bytes",
                      RES_MAX_TEXT_BYTES);
    else
        res_error_set(&db->failure, RES_E_CORRUPT, "the database is damaged or cut short (%s)",
                      sqlite3_errmsg(db->handle));
    res_error_prefix(&db->failure, "table %s", table ? table : "sqlite_master");
    return false;
}

/* Takes the text, which sqlite3_mprintf has made. NULL after a failure. */
static sqlite3_stmt *prepare(res_vtune_db *db, const char *table, char *text)
{
    RES_SCOPED(sqlite3_free_scoped) char *sql = text;
    sqlite3_stmt *statement = NULL;
    if (!has_failed(db))
        succeeds(db, table,
                 sql ? sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL) : SQLITE_NOMEM);
    return statement;
}

static bool step(res_vtune_db *db, const char *table, sqlite3_stmt *statement)
{
    int code = has_failed(db) ? SQLITE_DONE : sqlite3_step(statement);
    return succeeds(db, table, code) && code == SQLITE_ROW;
}

static const char *text_at(res_vtune_db *db, sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    if (!text && sqlite3_errcode(db->handle) == SQLITE_NOMEM)
        succeeds(db, NULL, SQLITE_NOMEM);
    spend(db, (uint64_t)sqlite3_column_bytes(statement, column));
    return text ? text : "";
}

res_status res_vtune_db_open(res_vtune_db *db, const res_input *input, res_error *err)
{
    *db = (res_vtune_db){input, .steps_left = SPARE_STEPS + STEPS_PER_BYTE * (uint64_t)input->size};
    if (input->size > READ_VERSION_AT && input->bytes[READ_VERSION_AT] == WAL_VERSION)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "the database has a write-ahead log, which is not read; take it in with: "
                        "sqlite3 FILE 'PRAGMA journal_mode=delete'");
    if (sqlite3_open_v2(":memory:", &db->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return res_fail_memory(err);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_drop_modules(db->handle, NULL);
    sqlite3_limit(db->handle, SQLITE_LIMIT_LENGTH, RES_MAX_TEXT_BYTES);
    sqlite3_progress_handler(db->handle, STEPS_PER_CALLBACK, should_stop, db);
    /* From the mapped bytes, so that a packed or piped file is no different, and nothing is ever
     * written or locked beside the input. */
    sqlite3_int64 size = (sqlite3_int64)input->size;
    if (succeeds(db, NULL,
                 sqlite3_deserialize(db->handle, "main", (unsigned char *)input->bytes, size, size,
                                     SQLITE_DESERIALIZE_READONLY)))
        succeeds(db, NULL,
                 sqlite3_exec(db->handle,
                              "PRAGMA cell_size_check = ON; SELECT 1 FROM sqlite_master LIMIT 1",
                              NULL, NULL, NULL));
    return res_vtune_db_check(db, err);
}

void res_vtune_db_close(res_vtune_db *db)
{
    for (size_t i = 0; i < db->tables.count; i++) {
        sqlite3_finalize(db->tables.items[i]->scan);
        sqlite3_finalize(db->tables.items[i]->lookup);
    }
    sqlite3_close(db->handle);
    res_vec_deinit(&db->tables);
    res_arena_deinit(&db->arena);
}

res_status res_vtune_db_check(const res_vtune_db *db, res_error *err)
{
    return has_failed(db) ? res_fail(err, (res_status)db->failure.status, "%s", db->failure.message)
                          : RES_OK;
}

static uint64_t pragma(res_vtune_db *db, const char *name)
{
    RES_SCOPED(sqlite3_finalize_scoped)
    sqlite3_stmt *statement = prepare(db, NULL, sqlite3_mprintf("PRAGMA %s", name));
    return step(db, NULL, statement) ? (uint64_t)sqlite3_column_int64(statement, 0) : 0;
}

uint64_t res_vtune_db_surplus(res_vtune_db *db)
{
    uint64_t used = pragma(db, "page_count") * pragma(db, "page_size");
    return used < db->input->size ? db->input->size - used : 0;
}

/* Marks the wanted columns that the table stores. False if there is no such table. */
static bool find_columns(const res_vtune_table *table, bool is_stored[MAX_COLUMNS])
{
    enum { NAME = 1, IS_COMPUTED = 6 };
    res_vtune_db *db = table->db;
    /* This does not look into a view, as the pragma would. */
    int code = sqlite3_table_column_metadata(db->handle, "main", table->name, NULL, NULL, NULL,
                                             NULL, NULL, NULL);
    if (code == SQLITE_ERROR || !succeeds(db, table->name, code))
        return false;
    RES_SCOPED(sqlite3_finalize_scoped)
    sqlite3_stmt *statement =
        prepare(db, table->name, sqlite3_mprintf("PRAGMA table_xinfo(%Q)", table->name));
    while (step(db, table->name, statement)) {
        const char *name = text_at(db, statement, NAME);
        for (int i = 0; i < table->column_count; i++)
            is_stored[i] |= res_text_equals(name, table->columns[i]) &&
                            !sqlite3_column_int(statement, IS_COMPUTED);
    }
    return true;
}

res_vtune_table *res_vtune_table_open(res_vtune_db *db, const char *name, const char *columns)
{
    res_vtune_table *table = res_arena_calloc(&db->arena, 1, sizeof *table);
    char *words = res_arena_copy(&db->arena, columns, strlen(columns));
    name = res_arena_copy(&db->arena, name, strlen(name));
    if (!table || !words || !name || res_vec_push(&db->tables, table, NULL) != RES_OK) {
        succeeds(db, NULL, SQLITE_NOMEM);
        return NULL;
    }
    *table = (res_vtune_table){db, name};
    bool may_be_absent[MAX_COLUMNS] = {0};
    bool is_stored[MAX_COLUMNS] = {0};
    for (char *word; table->column_count < MAX_COLUMNS && (word = strsep(&words, " "));) {
        may_be_absent[table->column_count] = *word == '?';
        table->columns[table->column_count++] = word + (*word == '?');
    }
    if (!find_columns(table, is_stored))
        return NULL;

    sqlite3_str *list = sqlite3_str_new(db->handle);
    for (int i = 0; i < table->column_count; i++) {
        if (!is_stored[i] && !may_be_absent[i] && !has_failed(db))
            res_error_set(&db->failure, RES_E_UNSUPPORTED, "table %s: it stores no column '%s'",
                          name, table->columns[i]);
        sqlite3_str_appendf(list, is_stored[i] ? "%s\"%w\"" : "%sNULL", i ? ", " : "",
                            table->columns[i]);
    }
    RES_SCOPED(sqlite3_free_scoped) char *selection = sqlite3_str_finish(list);
    if (!succeeds(db, name, selection ? SQLITE_OK : SQLITE_NOMEM))
        return NULL;
    table->scan = prepare(db, name, sqlite3_mprintf("SELECT %s FROM \"%w\"", selection, name));
    table->lookup = prepare(
        db, name, sqlite3_mprintf("SELECT %s FROM \"%w\" WHERE rowid = ?", selection, name));
    return has_failed(db) ? NULL : table;
}

bool res_vtune_table_next(res_vtune_table *table)
{
    if (!table)
        return false;
    table->current = step(table->db, table->name, table->scan) ? table->scan : NULL;
    return table->current != NULL;
}

bool res_vtune_table_seek(res_vtune_table *table, int64_t row)
{
    if (!table)
        return false;
    table->current = NULL;
    if (row < 0)
        return false;
    res_vtune_db *db = table->db;
    sqlite3_reset(table->lookup);
    sqlite3_bind_int64(table->lookup, 1, row);
    if (step(db, table->name, table->lookup)) {
        table->current = table->lookup;
    } else if (!db->lost_rows++) {
        db->lost_table = table->name;
        db->lost_row = row;
    }
    return table->current != NULL;
}

static bool find_cell(const res_vtune_table *table, const char *column, int *index)
{
    for (*index = 0; table && table->current && *index < table->column_count; ++*index) {
        if (res_text_equals(table->columns[*index], column))
            return true;
    }
    return false;
}

int64_t res_vtune_table_number(const res_vtune_table *table, const char *column)
{
    int index;
    return find_cell(table, column, &index) &&
                   sqlite3_column_type(table->current, index) == SQLITE_INTEGER
               ? sqlite3_column_int64(table->current, index)
               : RES_VTUNE_NONE;
}

const char *res_vtune_table_text(const res_vtune_table *table, const char *column)
{
    int index;
    return find_cell(table, column, &index) ? text_at(table->db, table->current, index) : "";
}
