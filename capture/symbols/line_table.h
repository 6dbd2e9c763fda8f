/* One unit's table of source files and lines, of DWARF 2 to 5.
 *
 * libdw has a reader too, but it sorts all rows into one list. That takes longer than the rest of
 * symbolizing together, and mixes the lines of discarded code in with those of real code. */
#ifndef CAPTURE_SYMBOLS_LINE_TABLE_H
#define CAPTURE_SYMBOLS_LINE_TABLE_H

#include "support/arena.h"

#include <elfutils/libdw.h>

typedef struct res_line_table res_line_table;

/* Reads the list of files. A table that is missing or malformed is empty. `folder` is where the
 * unit was compiled, or NULL. Paths live in `text`. */
RES_MUST_USE res_status res_line_table_open(Dwarf_Die *unit, const char *folder, res_arena *text,
                                            res_line_table **out, res_error *err);

void res_line_table_close(res_line_table *table);

/* "" if there is no such file. */
RES_MUST_USE res_status res_line_table_path(res_line_table *table, uint64_t number,
                                            const char **path, res_error *err);

/* "" and 0 if no line is known. */
RES_MUST_USE res_status res_line_table_find(res_line_table *table, uint64_t elf_vaddr,
                                            const char **path, uint32_t *line, res_error *err);

/* Linkers leave the DWARF of the code that they discard at address 0 or 1. */
static inline bool res_is_discarded_code(uint64_t start)
{
    return start <= 1;
}

#endif
