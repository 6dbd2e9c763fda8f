#include "file/sink.h"

#include "file/features.h"
#include "file/quick_pack.h"
#include "support/cancel.h"

#include <sys/random.h>

/* How hard zstd looks for repeats. 0 leaves a setting to the level. */
typedef struct effort {
    int level;
    int hash_log;
    int min_match;
} effort;

/* Symbols repeat, so effort pays there. On samples it gains a few percent at most. Sums have hardly
 * a repeat but runs of one value, and are most of what a merge writes. */
static effort effort_for(const res_sink *sink, const res_chunk *chunk, const res_run *run)
{
    if (sink->memory)
        return (effort){.level = -5};
    if (chunk->n_sums)
        return (effort){.level = 1, .hash_log = 6, .min_match = 7};
    return (effort){.level = run ? 1 : 6};
}

static res_status put(res_sink *sink, const void *bytes, size_t size, res_error *err)
{
    sink->size += size;
    if (sink->memory)
        return res_vec_append(sink->memory, bytes, size, err);
    if (fwrite(bytes, 1, size, sink->output.stream) != size)
        return res_output_fail(&sink->output, err);
    return RES_OK;
}

res_status res_sink_begin_file(res_sink *sink, res_error *err)
{
    if (getentropy(&sink->file_id, sizeof sink->file_id) != 0)
        return res_fail_errno(err, "cannot make a random file id");
    uint8_t header[RES_HEADER_BYTES];
    res_header_encode((res_file_header){sink->file_id, RES_FORMAT_MAJOR, RES_FORMAT_MINOR}, header);
    return put(sink, header, sizeof header, err);
}

void res_sink_close(res_sink *sink)
{
    res_output_close(&sink->output);
    res_vec_deinit(&sink->entries);
    res_arena_deinit(&sink->scratch);
    ZSTD_freeCCtx(sink->compressor);
    res_vec_deinit(&sink->packed);
    res_vec_deinit(&sink->frame);
}

/* Puts the part into the one field of a chunk that has its type. */
static void wrap(res_chunk *chunk, ProtobufCMessage **part)
{
    for (unsigned i = 0; i < chunk->base.descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &chunk->base.descriptor->fields[i];
        if (field->descriptor == (*part)->descriptor) {
            RES_FIELD(size_t, chunk, field->quantifier_offset) = 1;
            RES_FIELD(ProtobufCMessage **, chunk, field->offset) = part;
        }
    }
}

typedef res_status packer(const res_chunk *chunk, res_bytes *room, res_packed_chunk *out,
                          res_error *err);

static res_status pack_any(const res_chunk *chunk, res_bytes *room, res_packed_chunk *out,
                           res_error *err)
{
    size_t size = protobuf_c_message_get_packed_size(&chunk->base);
    if (size > RES_MAX_CHUNK_BYTES)
        return res_fail(err, RES_E_LIMIT, "a record is past the limit of %u bytes",
                        RES_MAX_CHUNK_BYTES);
    RES_TRY(res_vec_reserve(room, size, err));
    protobuf_c_message_pack(&chunk->base, room->items);
    *out = (res_packed_chunk){room->items, room->items + size};
    return RES_OK;
}

static res_status compress_piece(res_sink *sink, const uint8_t *start, const uint8_t *end,
                                 ZSTD_EndDirective directive, res_error *err)
{
    ZSTD_inBuffer in = {start, (size_t)(end - start)};
    RES_TRY(res_vec_reserve(&sink->frame, ZSTD_compressBound(in.size), err));
    ZSTD_outBuffer out = {sink->frame.items, sink->frame.capacity, sink->frame.count};
    /* With room for the worst case, only an allocation can fail. */
    if (ZSTD_compressStream2(sink->compressor, &out, &in, directive) != 0)
        return res_fail_memory(err);
    sink->frame.count = out.pos;
    return RES_OK;
}

/* Each long column gets a zstd block, and with it a Huffman code, of its own. */
static res_status compress(res_sink *sink, const res_packed_chunk *packed, effort wanted,
                           res_error *err)
{
    enum { SHORTEST_BLOCK_BYTES = 512 };
    if (!sink->compressor) {
        sink->compressor = ZSTD_createCCtx();
        if (!sink->compressor)
            return res_fail_memory(err);
        ZSTD_CCtx_setParameter(sink->compressor, ZSTD_c_checksumFlag, 1);
    }
    ZSTD_CCtx_setParameter(sink->compressor, ZSTD_c_compressionLevel, wanted.level);
    ZSTD_CCtx_setParameter(sink->compressor, ZSTD_c_hashLog, wanted.hash_log);
    ZSTD_CCtx_setParameter(sink->compressor, ZSTD_c_minMatch, wanted.min_match);
    ZSTD_CCtx_setPledgedSrcSize(sink->compressor, (size_t)(packed->end - packed->start));
    sink->frame.count = 0;
    const uint8_t *done = packed->start;
    for (size_t i = packed->column_count; i--;) {
        const uint8_t *cut = packed->column_starts[i];
        if (cut - done < SHORTEST_BLOCK_BYTES || packed->end - cut < SHORTEST_BLOCK_BYTES)
            continue;
        RES_TRY(compress_piece(sink, done, cut, ZSTD_e_flush, err));
        done = cut;
    }
    return compress_piece(sink, done, packed->end, ZSTD_e_end, err);
}

static res_status write_part(res_sink *sink, ProtobufCMessage *part, packer *pack, res_run *run,
                             res_error *err)
{
    res_chunk chunk = RESULT__V1__CHUNK__INIT;
    res_packed_chunk packed;
    RES_TRY(res_cancel_check(&sink->cancel, err));
    chunk.file_id = sink->file_id;
    chunk.sequence = sink->entries.count;
    wrap(&chunk, &part);
    uint32_t feature = run ? res_feature_needed(&chunk, run) : 0;
    chunk.required = &feature;
    chunk.n_required = feature != 0;
    RES_TRY(pack(&chunk, &sink->packed, &packed, err));
    res_arena_reset(&sink->scratch);
    RES_TRY(compress(sink, &packed, effort_for(sink, &chunk, run), err));

    bool is_timeline = run && (chunk.n_samples || chunk.n_switches || chunk.n_spans);
    res_index_entry entry = {(uint32_t)sink->frame.count,
                             res_layout_check(sink->frame.items, sink->frame.count),
                             run ? run->number + 1 : 0, is_timeline ? RES_ENTRY_TIMELINE : 0};
    RES_TRY(res_vec_push(&sink->entries, entry, err));
    sink->inflated_bytes += is_timeline ? 0 : (size_t)(packed.end - packed.start);
    if (is_timeline)
        RES_TRY(res_vec_push(&run->timeline, ((res_chunk_position){sink->size, entry.size}), err));
    return put(sink, sink->frame.items, sink->frame.count, err);
}

res_status res_sink_write(res_sink *sink, ProtobufCMessage *part, res_run *run, res_error *err)
{
    return write_part(sink, part, pack_any, run, err);
}

res_status res_sink_write_columns(res_sink *sink, ProtobufCMessage *part, res_run *run,
                                  res_error *err)
{
    res_columns_shrink(part);
    return write_part(sink, part, res_quick_pack, run, err);
}

res_status res_sink_finish(res_sink *sink, res_error *err)
{
    RES_TRY(res_index_encode(sink->file_id, &sink->entries, &sink->frame, err));
    RES_TRY(put(sink, sink->frame.items, sink->frame.count, err));
    /* No file is committed that a reader would refuse. */
    res_status status = res_layout_check_inflation(sink->inflated_bytes, sink->size, err);
    if (status != RES_OK) {
        res_error_prefix(err, "%s", sink->output.name);
        return status;
    }
    return res_output_commit(&sink->output, err);
}
