/* Writes a gzipped profile piece by piece: protobuf messages that follow each other merge. */
#ifndef EXPORTERS_PPROF_STREAM_H
#define EXPORTERS_PPROF_STREAM_H

#include "support/pool.h"

#include <pprof.pb-c.h>
#include <stdio.h>
#include <zlib.h>

/* It must not move once it is open. */
typedef struct res_pprof_stream {
    FILE *out;
    z_stream gzip;
    res_bytes pending;
    res_pool strings;
} res_pprof_stream;

RES_MUST_USE res_status res_pprof_stream_open(res_pprof_stream *stream, FILE *out, res_error *err);

/* A zeroed stream is fine. */
void res_pprof_stream_close(res_pprof_stream *stream);

/* The index of `text` in the string table. NULL counts as "". */
RES_MUST_USE res_status res_pprof_stream_text(res_pprof_stream *stream, const char *text,
                                              int64_t *index, res_error *err);

RES_MUST_USE res_status res_pprof_stream_write(res_pprof_stream *stream,
                                               const Pprof__Profile *piece, res_error *err);

/* Writes one entry of a repeated field of the profile. */
#define res_pprof_stream_append(stream, field, entry, err)                                         \
    ({                                                                                             \
        __typeof__(entry) entry_ = (entry);                                                        \
        Pprof__Profile piece_ = PPROF__PROFILE__INIT;                                              \
        piece_.field = &entry_;                                                                    \
        piece_.n_##field = 1;                                                                      \
        res_pprof_stream_write(stream, &piece_, err);                                              \
    })

/* Writes the string table and ends the gzip stream. */
RES_MUST_USE res_status res_pprof_stream_finish(res_pprof_stream *stream, res_error *err);

#endif
