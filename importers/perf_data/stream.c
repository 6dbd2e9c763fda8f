#include "importers/perf_data/stream.h"

#include "support/prefetch.h"

#include <sys/mman.h>

/* Twice the largest record, and small enough to stay in the processor's cache. */
enum { UNPACKED_BYTES = 128 << 10, HEADER_BYTES = sizeof(struct perf_event_header) };

/* Against compression bombs. Real records differ in their times, which takes a byte or more. */
enum {
    FREE_RECORDS = 1 << 21,
    MAX_RECORDS_PER_BYTE = 16,
    FREE_INFLATED_BYTES = 1 << 30,
    MAX_INFLATION = 4096
};

void res_perf_stream_rewind(res_perf_stream *stream)
{
    ZSTD_freeDStream(stream->inflater);
    res_vec_deinit(&stream->unpacked);
    *stream = (res_perf_stream){stream->file,       stream->start,           stream->end,
                                stream->is_swapped, stream->may_end_in_text, stream->start};
}

void res_perf_stream_give_back(const res_perf_stream *stream)
{
    /* Records that wait for their turn are read again some way behind the position. */
    static const size_t REACH_BYTES = 256 << 20;
    static const size_t LARGEST_PAGE_BYTES = 2 << 20;
    size_t from = stream->position > REACH_BYTES ? stream->position - REACH_BYTES : 0;
    from -= from % LARGEST_PAGE_BYTES;
    madvise((void *)(stream->file + from), stream->position - from, MADV_DONTNEED);
}

/* Leaves item->bytes NULL if the record is not all there. */
static res_status split_off(res_perf_cursor in, res_perf_item *item, res_error *err)
{
    res_perf_cursor fields = in;
    *item = (res_perf_item){0};
    item->type = res_perf_u32(&fields);
    item->misc = res_perf_u16(&fields);
    item->size = res_perf_u16(&fields);
    if (fields.is_overrun)
        return RES_OK;
    if (item->type >= RES_PERF_FIRST_SIMPLEPERF_RECORD)
        item->size |= (size_t)item->misc << 16;
    if (item->size < HEADER_BYTES || item->type == 0 || item->type > UINT16_MAX)
        return res_fail(err, RES_E_CORRUPT, "no record starts here");
    /* These two are followed by a payload that their size leaves out. */
    uint64_t payload = item->type == RES_PERF_RECORD_AUXTRACE       ? res_perf_u64(&fields)
                       : item->type == RES_PERF_RECORD_TRACING_DATA ? res_perf_u32(&fields)
                                                                    : 0;
    const uint8_t *bytes = res_perf_take(&in, item->size, 1);
    if (bytes && res_perf_take(&in, payload, 1)) {
        item->bytes = bytes;
        item->size += payload;
    }
    return RES_OK;
}

/* All compressed records form one zstd stream, and a record may straddle two of them. */
static res_status inflate_more(res_perf_stream *stream, res_error *err)
{
    res_bytes *unpacked = &stream->unpacked;
    unpacked->count -= stream->unpacked_position;
    memmove(unpacked->items, unpacked->items + stream->unpacked_position, unpacked->count);
    stream->unpacked_position = 0;
    if (unpacked->count == UNPACKED_BYTES)
        return res_fail(err, RES_E_CORRUPT, "a compressed record is too long");
    ZSTD_outBuffer out = {unpacked->items, UNPACKED_BYTES, unpacked->count};
    size_t result = ZSTD_decompressStream(stream->inflater, &out, &stream->packed);
    if (ZSTD_isError(result))
        return res_fail(err, RES_E_CORRUPT, "cannot decompress: %s", ZSTD_getErrorName(result));
    stream->inflated_bytes += out.pos - unpacked->count;
    if (stream->inflated_bytes > FREE_INFLATED_BYTES + MAX_INFLATION * stream->packed_bytes ||
        stream->inflated_records > FREE_RECORDS + MAX_RECORDS_PER_BYTE * stream->packed_bytes)
        return res_fail(
            err, RES_E_LIMIT,
            "it inflates past the limit of %d bytes or %d records for each of its bytes",
            MAX_INFLATION, MAX_RECORDS_PER_BYTE);
    unpacked->count = out.pos;
    stream->may_hold_more = out.pos == out.size || stream->packed.pos < stream->packed.size;
    return RES_OK;
}

static res_status next_unpacked(res_perf_stream *stream, res_perf_item *item, res_error *err)
{
    for (;;) {
        size_t position = stream->unpacked_position;
        res_perf_cursor in = {stream->unpacked.items + position, stream->unpacked.count - position,
                              stream->is_swapped};
        RES_TRY(split_off(in, item, err));
        if (item->bytes) {
            stream->unpacked_position += item->size;
            stream->inflated_records++;
        }
        if (item->bytes || !stream->may_hold_more)
            return RES_OK;
        RES_TRY(inflate_more(stream, err));
    }
}

static res_status feed(res_perf_stream *stream, const res_perf_item *item, res_error *err)
{
    if (!stream->inflater) {
        RES_TRY(res_vec_reserve(&stream->unpacked, UNPACKED_BYTES, err));
        if (!(stream->inflater = ZSTD_createDStream()))
            return res_fail_memory(err);
    }
    res_perf_cursor body = res_perf_item_body(item, stream->is_swapped);
    if (item->type == RES_PERF_RECORD_COMPRESSED2)
        body = res_perf_part(&body, res_perf_u64(&body));
    if (body.is_overrun)
        return res_fail(err, RES_E_CORRUPT, "a compressed record is shorter than it says");
    stream->packed = (ZSTD_inBuffer){body.at, body.left};
    stream->packed_bytes += item->size;
    stream->may_hold_more = true;
    return RES_OK;
}

static bool is_text(res_perf_cursor in)
{
    for (size_t i = 0; i < in.left; i++) {
        if (in.at[i] < ' ' && in.at[i] != '\n' && in.at[i] != '\t')
            return false;
    }
    return in.left && in.at[in.left - 1] == '\n';
}

/* Samples with stack copies lie far apart, and are all of one size. */
static void prefetch_header(const res_perf_stream *stream, size_t usual_size)
{
    enum { RECORDS_AHEAD = 4, LINE_BYTES = 64, HEAD_LINES = 5 };
    size_t ahead = stream->position + RECORDS_AHEAD * usual_size;
    for (size_t i = 0; i < HEAD_LINES && ahead + i * LINE_BYTES < stream->end; i++)
        res_prefetch(stream->file + ahead + i * LINE_BYTES - sizeof(uint64_t));
}

res_status res_perf_stream_next(res_perf_stream *stream, res_perf_item *item, res_error *err)
{
    for (;;) {
        if (stream->inflater) {
            RES_TRY(next_unpacked(stream, item, err));
            if (item->bytes)
                return RES_OK;
        }
        stream->item_offset = stream->position;
        res_perf_cursor in = {stream->file + stream->position, stream->end - stream->position,
                              stream->is_swapped};
        stream->ends_in_text = stream->may_end_in_text && is_text(in);
        if (stream->ends_in_text)
            in.left = 0;
        RES_TRY(split_off(in, item, err));
        if (!item->bytes) {
            stream->is_cut = in.left || stream->unpacked_position < stream->unpacked.count;
            return RES_OK;
        }
        stream->position += item->size;
        prefetch_header(stream, item->size);
        item->is_lasting = true;
        if (item->type != RES_PERF_RECORD_COMPRESSED && item->type != RES_PERF_RECORD_COMPRESSED2)
            return RES_OK;
        RES_TRY(feed(stream, item, err));
    }
}
