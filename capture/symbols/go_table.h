/* Reads the table with which Go's runtime walks its own stacks, which stripping leaves in place.
 * It has had four layouts: those of Go 1.2, 1.16, 1.18 and 1.20. */
#ifndef CAPTURE_SYMBOLS_GO_TABLE_H
#define CAPTURE_SYMBOLS_GO_TABLE_H

#include "capture/symbols/dwarf_cursor.h"
#include "capture/symbols/symbol_source.h"

typedef enum res_go_layout { RES_GO_1_2, RES_GO_1_16, RES_GO_1_18, RES_GO_1_20 } res_go_layout;

/* It owns nothing. Zeroed, it has no functions. */
typedef struct res_go_table {
    res_go_layout layout;
    uint8_t instruction_size;
    uint8_t word_size;
    uint64_t function_count;
    res_dwarf_cursor index; /* the start of each function, and the offset of its entry */
    res_dwarf_cursor entries;
    res_dwarf_cursor names;
    res_dwarf_cursor file_lists;
    res_dwarf_cursor paths;
    res_dwarf_cursor values; /* that change with the address */

    /* The rest is not in the table, or not always. Since 1.18, offsets count from the first two. */
    uint64_t text_vaddr;
    uint64_t function_data_vaddr;
    res_dwarf_cursor module;       /* the runtime's record of these; empty if unknown */
    res_dwarf_cursor inline_trees; /* a section that holds them all; empty if unknown */
    uint64_t inline_trees_vaddr;
} res_go_table;

/* The bytes begin with the table, and may go on past it. False unless they have a sound header. */
bool res_go_table_open(res_go_table *table, res_dwarf_cursor bytes);

enum { RES_GO_TOP_FRAME = 1, RES_GO_WRITES_SP = 2 }; /* flags, since Go 1.17 */

typedef struct res_go_function {
    uint64_t start;
    uint64_t size;
    const char *name;     /* "" if its entry is garbled */
    uint32_t frame_sizes; /* these four are offsets into `values`, and 0 if absent */
    uint32_t files;
    uint32_t lines;
    uint32_t inlined_calls;
    uint32_t file_list;
    uint32_t start_line;
    uint8_t flags;
    bool has_inline_tree;
    uint64_t inline_tree; /* from `function_data_vaddr` */
} res_go_function;

/* False if no function holds the address. */
bool res_go_table_find(const res_go_table *table, uint64_t elf_vaddr, res_go_function *out);

/* By how many bytes the function has lowered the stack pointer; -1 if the table does not say. */
int32_t res_go_frame_size(const res_go_table *table, const res_go_function *function,
                          uint64_t elf_vaddr);

/* Appends the chain at an address, innermost first. Its text points into the table. */
RES_MUST_USE res_status res_go_add_frames(const res_go_table *table,
                                          const res_go_function *function, uint64_t elf_vaddr,
                                          res_named_frames *frames, res_error *err);

/* Where some function's tree of inlined calls would be. False if no function has one. */
bool res_go_table_any_inline_tree(const res_go_table *table, uint64_t *elf_vaddr);

/* Whether `inline_trees` has what such trees look like, at the places where they should be. */
bool res_go_table_has_inline_trees(const res_go_table *table);

#endif
