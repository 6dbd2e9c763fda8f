/* Turns chunks into frames, in a file or in memory. */
#ifndef FILE_SINK_H
#define FILE_SINK_H

#include "file/columns.h"
#include "file/layout.h"
#include "model/run.h"
#include "support/output.h"

#include <zstd.h>

typedef struct res_sink {
    res_output output;
    res_bytes *memory; /* takes the place of `output` if set */
    res_cancel cancel;
    uint64_t file_id;
    uint64_t size;
    uint64_t inflated_bytes; /* of the chunks that are no time line */
    res_index_entries entries;
    res_arena scratch; /* for building the next chunk; emptied once that is written */
    ZSTD_CCtx *compressor;
    res_bytes packed;
    res_bytes frame;
} res_sink;

/* Writes the header to `output`, which is open. A zeroed sink with `memory` set needs none. */
RES_MUST_USE res_status res_sink_begin_file(res_sink *sink, res_error *err);
void res_sink_close(res_sink *sink);

/* Writes a chunk that holds only `part`. `run` is NULL for the symbol section. A chunk of the time
 * line is also noted in its run. */
RES_MUST_USE res_status res_sink_write(res_sink *sink, ProtobufCMessage *part, res_run *run,
                                       res_error *err);

/* The same for a part that res_columns_allocate prepared. */
RES_MUST_USE res_status res_sink_write_columns(res_sink *sink, ProtobufCMessage *part, res_run *run,
                                               res_error *err);

/* Writes the index, and commits the file. */
RES_MUST_USE res_status res_sink_finish(res_sink *sink, res_error *err);

#endif
