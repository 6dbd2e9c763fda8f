/* Adds one event up by function, module, line, thread or another key, run by run. */
#ifndef RESULT_TABLE_H
#define RESULT_TABLE_H

#include <result/catalog.h>

typedef struct res_table res_table;

/* If some run has the label and no sample does, RES_BY_LABEL makes rows of whole runs, as
 * RES_BY_HOST does. */
typedef enum res_table_key {
    RES_BY_FUNCTION = 0, /* sets a row's name, module, file and symbol */
    RES_BY_MODULE = 1,   /* module */
    RES_BY_LINE = 2,     /* name (the function), module, file, symbol and number (the line) */
    RES_BY_THREAD = 3,   /* name and, with one run, number (the tid) */
    RES_BY_PROCESS = 4,  /* name and, with one run, number (the pid) */
    RES_BY_RUN = 5,      /* name (the id) */
    RES_BY_HOST = 6,     /* name */
    RES_BY_EVENT = 7,    /* nothing: one row holds the whole event */
    RES_BY_LABEL = 8,    /* name (the value of the samples' or runs' label `label`) */
    RES_BY_PROGRAM = 9   /* name: all processes of that name, summed. Since 1.1 */
} res_table_key;

/* Narrows a table by function, module or line to the direct calls of one function. A row's `total`
 * is then the value of the stacks that hold its call, each counted once, and its `self` is the part
 * that the called function spent itself. Calls of a function to itself belong to the call that
 * entered it. Since 1.1. */
typedef enum res_table_calls {
    RES_CALLS_ALL = 0,
    RES_CALLS_TO = 1,  /* rows are the function's callers */
    RES_CALLS_FROM = 2 /* rows are its callees */
} res_table_calls;

typedef struct res_table_opts {
    uint32_t struct_size;
    uint32_t by;       /* a res_table_key */
    const char *label; /* for RES_BY_LABEL */
    uint32_t calls;    /* a res_table_calls. Since 1.1 */
    uint32_t symbol;   /* the function of `calls`. Since 1.1 */
} res_table_opts;

/* A row's figures in one run. */
typedef struct res_cell {
    int64_t self;
    int64_t total;
    uint64_t samples;
    uint32_t run;
    uint32_t reserved;
} res_cell;

/* Values are sums over all runs, in the unit and scale of the catalog's event. */
typedef struct res_row {
    uint32_t struct_size;
    uint32_t symbol; /* RES_NOT_FOUND if the key has none */
    const char *name;
    const char *module;
    const char *file;
    int64_t number;   /* RES_NO_ID if there is none */
    int64_t self;     /* callees left out */
    int64_t total;    /* callees included, recursion counted once */
    uint64_t samples; /* those behind `self` */
    /* Means divide by it. By run or host it counts the row's own runs, and so it does by function
     * or line if all runs have RES_PROPERTY_INDEPENDENT_ROWS. */
    uint64_t run_count;
    /* Half the width of Student's 95% interval of the mean. NaN for one run or collapsed runs. */
    double self_ci95;
    double total_ci95;
    const res_cell *cells; /* by rising run; a run without a cell had nothing here */
    uint64_t cell_count;
} res_row;

/* `event` is the catalog's. Without options, rows are functions. The catalog must outlive the
 * table. */
RES_API RES_MUST_USE res_status res_table_create(const res_catalog *catalog, uint32_t event,
                                                 const res_table_opts *opts, res_table **out,
                                                 res_error *err);

RES_API void res_table_destroy(res_table *table);

/* The catalog's event that was added up, which has the unit and scale of the values. */
RES_API const res_event *res_table_event(const res_table *table);

/* Rows come by falling mean of self, then by name. */
RES_API size_t res_table_row_count(const res_table *table);
RES_API const res_row *res_table_row(const res_table *table, size_t index);

/* The whole event, as one row. Here and by run or host, an event that was only counted has its
 * counter as its value. */
RES_API const res_row *res_table_whole(const res_table *table);

#endif
