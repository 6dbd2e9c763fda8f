/* The code that a runtime has announced, by address and time. A zeroed table is empty. */
#ifndef CAPTURE_SYMBOLS_JIT_TABLE_H
#define CAPTURE_SYMBOLS_JIT_TABLE_H

#include "support/pool.h"

#include <result/model.h>

/* One for all the code of a function. */
typedef struct res_jit_function {
    uint32_t line;
    uint32_t is_python;
    char texts[]; /* its name, and then its file */
} res_jit_function;

typedef struct res_jit_code {
    uint64_t start;
    uint64_t size;
    /* It was announced between these times: from 0 to UINT64_MAX if nobody knows when. */
    uint64_t earliest_ns;
    uint64_t latest_ns;
    uint64_t sampled_ns; /* when it last ran, for the table's user to set */
    const res_jit_function *function;
    /* Where its records begin in a jitdump; 0 for none. */
    uint64_t load_at;
    uint64_t lines_at;
    uint64_t frames_at;
} res_jit_code;

typedef struct res_jit_table {
    RES_VEC(res_jit_code) codes; /* in the order of their announcement */
    res_pool functions;
    RES_VEC(struct res_jit_link) links;
    res_map newest_in_cell;
    uint64_t grids_in_use; /* a bit for each */
    res_ids candidates;    /* of the look-up in hand */
} res_jit_table;

typedef struct res_jit_match {
    uint32_t code;     /* its position plus one; 0 if nothing was ever announced there */
    bool is_doubtful;  /* another function may have been there */
    bool is_early;     /* the code was only announced later */
    uint64_t until_ns; /* the answer holds before this time, unless the table grows */
} res_jit_match;

void res_jit_table_deinit(res_jit_table *table);

/* Sets the code's function from the name that the runtime gave it. */
RES_MUST_USE res_status res_jit_table_name(res_jit_table *table, const char *name,
                                           res_jit_code *code, res_error *err);

/* Code that is empty or wraps around is left out. */
RES_MUST_USE res_status res_jit_table_add(res_jit_table *table, const res_jit_code *code,
                                          res_error *err);

/* The last code that was announced at an address; NULL if none. It lives until the table grows. */
const res_jit_code *res_jit_table_newest(const res_jit_table *table, uint64_t runtime_addr);

/* The code that was at an address at a time, or else the first to come there. */
RES_MUST_USE res_status res_jit_table_find(res_jit_table *table, uint64_t runtime_addr,
                                           uint64_t time_ns, res_jit_match *match, res_error *err);

/* Forgets the code that had been replaced by that time. The rest gets new positions. */
RES_MUST_USE res_status res_jit_table_prune(res_jit_table *table, uint64_t time_ns, res_error *err);

/* Its texts live as long as the table, or until that is pruned. */
res_function res_jit_code_function(const res_jit_code *code);

#endif
