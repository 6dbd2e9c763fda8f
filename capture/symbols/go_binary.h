/* Finds Go's table in a binary, and what else it takes to read it. */
#ifndef CAPTURE_SYMBOLS_GO_BINARY_H
#define CAPTURE_SYMBOLS_GO_BINARY_H

#include "capture/symbols/elf_file.h"
#include "capture/symbols/go_table.h"

/* The table points into the view, and is zeroed if there is none. False if there should be one and
 * it is garbled. */
bool res_go_table_read(res_go_table *table, const res_elf_view *view);

/* After that, finds the trees of inlined calls. False if there should be some. */
bool res_go_table_read_inline_trees(res_go_table *table, const res_elf_view *view);

#endif
