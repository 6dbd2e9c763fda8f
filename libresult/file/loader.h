/* Builds a result from its chunks, checking every reference once. Failures are RES_E_CORRUPT with
 * a cause; the caller knows the place. */
#ifndef FILE_LOADER_H
#define FILE_LOADER_H

#include "file/block.h"
#include "model/result.h"

typedef struct res_loading_run {
    res_run *run;
    bool has_ended;
    bool is_damaged;
    bool has_wrong_sums; /* they disagree with the end record */
} res_loading_run;

typedef struct res_loader {
    res_result *result;
    res_cancel cancel;
    RES_VEC(res_loading_run) runs;
    res_map runs_by_number;
    size_t first_open; /* the runs before it have ended */
    res_block_buffer block;
    bool has_lost_any;     /* so references may lead to lost rows */
    bool has_lost_symbols; /* or may have: no later run can be trusted */
    uint64_t lost_rows;
} res_loader;

void res_loader_deinit(res_loader *loader);

/* Notes that a chunk is lost: of this run, or with 0 of the symbols or of an unknown part. */
void res_loader_lose(res_loader *loader, uint32_t run_plus_one, bool may_be_timeline);

typedef enum res_shared_table {
    RES_STRINGS,
    RES_MODULES,
    RES_FUNCTIONS,
    RES_LOCATIONS,
    RES_STACKS,
    RES_LABEL_SETS
} res_shared_table;

/* Checks that a row exists. After a loss, missing rows are filled in as "[lost]". */
RES_MUST_USE res_status res_loader_need(res_loader *loader, res_shared_table table, uint64_t id,
                                        res_error *err);

/* Accounts for rows that are about to be filled in. */
RES_MUST_USE res_status res_loader_count_lost(res_loader *loader, const char *what, size_t count,
                                              uint64_t id, res_error *err);

RES_MUST_USE res_status res_loader_string(res_loader *loader, uint64_t id, const char **text,
                                          res_error *err);

RES_MUST_USE res_status res_load_symbols(res_loader *loader, const res_chunk *chunk,
                                         res_error *err);

/* The collector and sampling sections. A time line's chunk is checked, and noted at `position`. */
RES_MUST_USE res_status res_load_runs(res_loader *loader, const res_chunk *chunk,
                                      res_chunk_position position, res_error *err);

/* Notes a time line's chunk without decoding it. */
RES_MUST_USE res_status res_load_timeline_position(res_loader *loader, uint32_t run,
                                                   res_chunk_position position, res_error *err);

/* After the last chunk: orders and marks the runs, drops repeated ones, and adds up the samples of
 * those that lack their sums. With `verifies`, compares the others' sums with their samples. */
RES_MUST_USE res_status res_loader_settle(res_loader *loader, bool verifies,
                                          const res_listener *listener, bool *has_data,
                                          res_error *err);

#endif
