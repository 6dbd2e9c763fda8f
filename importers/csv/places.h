/* Where a row's value was spent: its stack, its thread and its labels. */
#ifndef IMPORTERS_CSV_PLACES_H
#define IMPORTERS_CSV_PLACES_H

#include "format_support/text/frames.h"
#include "importers/csv/columns.h"

typedef struct res_csv_places {
    const res_csv_table *table;
    res_writer *writer;
    res_arena scratch;
    res_text_frames frames;
    res_pool stack_keys;   /* the cells that make up a stack */
    res_ids stacks;        /* by key */
    res_map homes;         /* from a function's cell to its module's, if it has just one */
    uint32_t modules_cell; /* the current run's run_modules */
    res_map modules;       /* from a hash of their names to the writer's ids */
    uint64_t renamed;      /* rows of an export whose function is not the end of their stack */
} res_csv_places;

RES_MUST_USE res_status res_csv_places_init(res_csv_places *places, const res_csv_table *table,
                                            res_writer *writer, res_error *err);

void res_csv_places_deinit(res_csv_places *places);

/* Takes the build ids of the modules of the coming rows from this row's run_modules. */
RES_MUST_USE res_status res_csv_places_set_modules(res_csv_places *places, size_t row,
                                                   res_error *err);

/* Sets the stack, the thread and the labels of `sum`. */
RES_MUST_USE res_status res_csv_places_add(res_csv_places *places, uint32_t run, size_t row,
                                           res_sum *sum, res_error *err);

#endif
