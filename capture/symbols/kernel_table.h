/* The kernel's symbols by address, in a form without pointers, which the disk cache can keep. */
#ifndef CAPTURE_SYMBOLS_KERNEL_TABLE_H
#define CAPTURE_SYMBOLS_KERNEL_TABLE_H

#include "support/vec.h"

typedef struct res_kernel_symbol {
    uint64_t address;
    uint32_t text;   /* where the table's text has its type letter, which its name follows */
    uint32_t module; /* where that has "[MODULE]"; 0 for the kernel's own */
} res_kernel_symbol;

/* A zeroed table is empty. */
typedef struct res_kernel_table {
    RES_VEC(res_kernel_symbol) symbols;
    RES_VEC(char) text;
    bool is_whole; /* and sorted; else it has the first lines of the running kernel's table */
} res_kernel_table;

void res_kernel_table_deinit(res_kernel_table *table);

/* Makes room for a usual kernel's symbols, so that they are not moved as the table grows. */
RES_MUST_USE res_status res_kernel_table_expect_kernel(res_kernel_table *table, res_error *err);

/* `module` is "" for the kernel's own. Texts that the table gave out before may move. */
RES_MUST_USE res_status res_kernel_table_add(res_kernel_table *table, uint64_t address, char type,
                                             const char *name, const char *module, res_error *err);

/* After the last symbol. */
void res_kernel_table_complete(res_kernel_table *table);

/* Adds the symbols that a whole table has of one module. */
RES_MUST_USE res_status res_kernel_table_copy_module(res_kernel_table *table,
                                                     const res_kernel_table *whole,
                                                     const char *module, res_error *err);

static inline char res_kernel_symbol_type(const res_kernel_table *table,
                                          const res_kernel_symbol *symbol)
{
    return table->text.items[symbol->text];
}

static inline const char *res_kernel_symbol_name(const res_kernel_table *table,
                                                 const res_kernel_symbol *symbol)
{
    return table->text.items + symbol->text + 1;
}

static inline const char *res_kernel_symbol_module(const res_kernel_table *table,
                                                   const res_kernel_symbol *symbol)
{
    return table->text.items + symbol->module;
}

static inline bool res_kernel_type_is_code(char type)
{
    return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

/* The position of the first symbol past an address. */
size_t res_kernel_table_next(const res_kernel_table *table, uint64_t address);

/* The function that holds an address, or NULL. */
const res_kernel_symbol *res_kernel_table_find(const res_kernel_table *table, uint64_t address);

#endif
