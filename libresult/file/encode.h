/* Writes the parts of a result as chunks. */
#ifndef FILE_ENCODE_H
#define FILE_ENCODE_H

#include "file/sink.h"

/* How much of the shared tables is in the file. */
typedef struct res_written {
    size_t strings;
    size_t modules;
    size_t functions;
    size_t locations;
    size_t stacks;
    size_t label_sets;
    size_t attachments;
    res_ids resolved; /* locations whose frames are not in it yet */
    bool sorts_locations;
    res_ids location_ids; /* by the writer's id, the file's */
} res_written;

/* Writes what the tables have gained. */
RES_MUST_USE res_status res_encode_symbols(res_sink *sink, const res_tables *tables,
                                           res_written *written, res_error *err);

RES_MUST_USE res_status res_encode_begin(res_sink *sink, res_run *run, res_error *err);
RES_MUST_USE res_status res_encode_members(res_sink *sink, res_run *run, res_error *err);

/* The properties before `first_property` went into the begin record. */
RES_MUST_USE res_status res_encode_end(res_sink *sink, res_run *run, size_t first_property,
                                       res_error *err);

RES_MUST_USE res_status res_encode_threads(res_sink *sink, res_run *run, size_t first_id,
                                           res_error *err);
RES_MUST_USE res_status res_encode_sums(res_sink *sink, res_run *run, res_error *err);
RES_MUST_USE res_status res_encode_tasks(res_sink *sink, res_run *run, res_error *err);

/* At most RES_PART_ROWS records of each kind. */
RES_MUST_USE res_status res_encode_block(res_sink *sink, res_run *run, const res_block *block,
                                         res_error *err);

static inline size_t res_part_rows(size_t first, size_t end)
{
    return end - first < RES_PART_ROWS ? end - first : RES_PART_ROWS;
}

#endif
