/* The records of one mapped file, with compressed ones unpacked. */
#ifndef PERF_DATA_STREAM_H
#define PERF_DATA_STREAM_H

#include "importers/perf_data/recording.h"

#include <zstd.h>

typedef struct res_perf_item {
    const uint8_t *bytes; /* NULL at the end of the stream */
    size_t size;
    uint32_t type;
    uint16_t misc;
    bool is_lasting; /* it lies in the file; otherwise it lives until the next one is read */
} res_perf_item;

/* Set the first five, and `position` to `start`. */
typedef struct res_perf_stream {
    const uint8_t *file;
    size_t start;
    size_t end;
    bool is_swapped;
    bool may_end_in_text; /* a pipe that perf's messages went into as well */

    size_t position;
    size_t item_offset; /* of the last record, or of the compressed one that held it */
    bool is_cut;        /* it ended within a record */
    bool ends_in_text;

    ZSTD_DStream *inflater;
    ZSTD_inBuffer packed;
    bool may_hold_more; /* the inflater may have output left */
    res_bytes unpacked;
    size_t unpacked_position;
    uint64_t packed_bytes;
    uint64_t inflated_bytes;
    uint64_t inflated_records;
} res_perf_stream;

/* Goes back to the start, and frees what the stream holds. */
void res_perf_stream_rewind(res_perf_stream *stream);

RES_MUST_USE res_status res_perf_stream_next(res_perf_stream *stream, res_perf_item *item,
                                             res_error *err);

/* Takes the pages that were read lately out of resident memory. They stay readable. */
void res_perf_stream_give_back(const res_perf_stream *stream);

static inline res_perf_cursor res_perf_item_body(const res_perf_item *item, bool is_swapped)
{
    size_t header_size = sizeof(struct perf_event_header);
    return (res_perf_cursor){item->bytes + header_size, item->size - header_size, is_swapped};
}

#endif
