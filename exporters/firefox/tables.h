/* The tables of one thread: stacks, frames, functions, symbols, libraries in use, and strings. */
#ifndef EXPORTERS_FIREFOX_TABLES_H
#define EXPORTERS_FIREFOX_TABLES_H

#include "support/json.h"
#include "support/pool.h"

#include <result/catalog.h>

typedef enum res_firefox_category {
    RES_FIREFOX_OTHER,
    RES_FIREFOX_USER,
    RES_FIREFOX_KERNEL,
    RES_FIREFOX_JIT,
    RES_FIREFOX_TASK
} res_firefox_category;

/* The modules that any thread has used, which the profile lists once. */
typedef struct res_firefox_libraries {
    res_ids modules;
    res_map rows;
} res_firefox_libraries;

/* A table is a pool of rows, each an array of int32_t. */
typedef struct res_firefox_tables {
    const res_catalog *catalog;
    res_firefox_libraries *libraries;
    res_pool stacks;
    res_pool frames;
    res_pool functions;
    res_pool symbols;
    res_pool resources;
    res_pool strings;
    res_map stack_rows;    /* by the result's stack */
    res_map function_rows; /* by the catalog's symbol */
    res_ids pending;
} res_firefox_tables;

void res_firefox_tables_deinit(res_firefox_tables *tables);

RES_MUST_USE res_status res_firefox_add_string(res_firefox_tables *tables, const char *text,
                                               int32_t *row, res_error *err);

/* Adds one of the result's stacks, with a row for each inlined frame too. */
RES_MUST_USE res_status res_firefox_add_stack(res_firefox_tables *tables, uint32_t stack,
                                              uint32_t *row, res_error *err);

/* Writes the tables as members of the open object. */
void res_firefox_write_tables(const res_firefox_tables *tables, res_json *json);

#endif
