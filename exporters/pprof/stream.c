#include "exporters/pprof/stream.h"

#include "support/utf8.h"

#include <string.h>

enum { BATCH_BYTES = 64 << 10, GZIP_WRAPPER = 16, DEFAULT_MEMORY_LEVEL = 8 };

res_status res_pprof_stream_open(res_pprof_stream *stream, FILE *out, res_error *err)
{
    *stream = (res_pprof_stream){.out = out};
    if (deflateInit2(&stream->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
                     DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return res_fail_memory(err);
    int64_t first;
    return res_pprof_stream_text(stream, "", &first, err);
}

void res_pprof_stream_close(res_pprof_stream *stream)
{
    deflateEnd(&stream->gzip);
    res_vec_deinit(&stream->pending);
    res_pool_deinit(&stream->strings);
}

res_status res_pprof_stream_text(res_pprof_stream *stream, const char *text, int64_t *index,
                                 res_error *err)
{
    RES_TRY(res_pool_intern_text(&stream->strings, &text, err));
    *index = res_pool_entry_id(text);
    return RES_OK;
}

static void compress_pending(res_pprof_stream *stream, int flush)
{
    uint8_t compressed[16 << 10];
    stream->gzip.next_in = stream->pending.items;
    stream->gzip.avail_in = (uInt)stream->pending.count;
    do {
        stream->gzip.next_out = compressed;
        stream->gzip.avail_out = sizeof compressed;
        deflate(&stream->gzip, flush);
        fwrite(compressed, 1, sizeof compressed - stream->gzip.avail_out, stream->out);
    } while (stream->gzip.avail_out == 0);
    stream->pending.count = 0;
}

res_status res_pprof_stream_write(res_pprof_stream *stream, const Pprof__Profile *piece,
                                  res_error *err)
{
    res_bytes *pending = &stream->pending;
    RES_TRY(res_vec_reserve(pending, pprof__profile__get_packed_size(piece), err));
    pending->count += pprof__profile__pack(piece, pending->items + pending->count);
    if (pending->count >= BATCH_BYTES)
        compress_pending(stream, Z_NO_FLUSH);
    return RES_OK;
}

res_status res_pprof_stream_finish(res_pprof_stream *stream, res_error *err)
{
    for (size_t i = 0; i < stream->strings.entries.count; i++) {
        RES_AUTO_FREE char *text = res_utf8_repair(stream->strings.entries.items[i]);
        if (!text)
            return res_fail_memory(err);
        ProtobufCBinaryData bytes = {strlen(text), (uint8_t *)text};
        RES_TRY(res_pprof_stream_append(stream, string_table, bytes, err));
    }
    compress_pending(stream, Z_FINISH);
    return RES_OK;
}
