/* Walks a file's frames, by its index if that is intact and else by scanning, and reports what is
 * missing or damaged. */
#include "file/features.h"
#include "file/layout.h"
#include "file/loader.h"
#include "file/unpacker.h"

#include "support/advice.h"
#include "support/cancel.h"
#include "support/handles.h"
#include "support/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    SHOWN_FAULTS = 8,
    FAULT_BYTES = 256,
    SEARCH_BYTES = 32 << 10,
    /* Against files that are nothing but false starts. */
    MAX_FAILED_FRAMES = 4096
};

typedef struct reader {
    res_result *result;
    res_reader_opts opts;
    res_unpacker unpacker;
    res_loader loader;
    res_file_header header;
    bool knows_file_id;
    uint64_t next_sequence;
    uint64_t inflated_bytes;
    size_t fault_count;
    char faults[SHOWN_FAULTS][FAULT_BYTES];
} reader;

static void reader_deinit(reader *r)
{
    res_unpacker_deinit(&r->unpacker);
    res_loader_deinit(&r->loader);
}

/* Faults are held back, so that a file with nothing left in it gets a single line. */
static RES_PRINTF(2) void note_fault(reader *r, const char *format, ...)
{
    r->result->flags |= RES_RESULT_PARTIAL;
    if (r->fault_count++ >= SHOWN_FAULTS)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(r->faults[r->fault_count - 1], FAULT_BYTES, format, arguments);
    va_end(arguments);
}

static void note_damage(reader *r, uint64_t offset, uint64_t end, const char *cause)
{
    note_fault(r, "bytes %" PRIu64 " to %" PRIu64 " are damaged (%s)", offset, end - 1, cause);
}

static res_status read_header(reader *r, res_error *err)
{
    const char *name = r->result->name;
    uint64_t size = r->result->storage.size;
    size_t header_size = size < RES_HEADER_BYTES ? size : RES_HEADER_BYTES;
    const uint8_t *bytes;
    if (size == 0)
        return res_fail(err, RES_E_FORMAT, "%s: the file is empty", name);
    RES_TRY(res_unpacker_read(&r->unpacker, 0, header_size, &bytes, err));
    if (!res_result_recognize(bytes, header_size))
        return res_fail(err, RES_E_FORMAT, "%s: not a .res file", name);
    if (header_size < RES_HEADER_BYTES)
        return res_fail(err, RES_E_CORRUPT, "%s: cut at byte %zu, inside its header", name,
                        header_size);
    r->knows_file_id = res_header_decode(bytes, &r->header);
    if (!r->knows_file_id)
        note_damage(r, RES_SIGNATURE_BYTES, RES_HEADER_BYTES, "the header fails its checksum");
    else if (r->header.major != RES_FORMAT_MAJOR)
        return res_fail(err, RES_E_TOO_NEW,
                        "%s: format version %u.%u is not version %u; upgrade libresult to read it",
                        name, r->header.major, r->header.minor, RES_FORMAT_MAJOR);
    return RES_OK;
}

static bool is_own_id(reader *r, uint64_t file_id)
{
    if (!r->knows_file_id)
        r->header.file_id = file_id;
    r->knows_file_id = true;
    return file_id == r->header.file_id;
}

/* RES_E_CORRUPT unless this file's index lies there. */
static res_status read_index(reader *r, uint64_t offset, uint64_t size, res_index_entries *entries,
                             res_error *err)
{
    const uint8_t *bytes;
    uint64_t file_id;
    uint64_t file_size = r->result->storage.size;
    if (offset < RES_HEADER_BYTES || offset > file_size || size > file_size - offset ||
        size < RES_FRAME_PREFIX_BYTES)
        return res_fail(err, RES_E_CORRUPT, "the index is incomplete");
    RES_TRY(res_unpacker_read(&r->unpacker, offset, RES_FRAME_PREFIX_BYTES, &bytes, err));
    if (res_load_u32(bytes) != RES_INDEX_MAGIC)
        return res_fail(err, RES_E_CORRUPT, "no index starts there");
    RES_TRY(res_unpacker_read(&r->unpacker, offset, size, &bytes, err));
    RES_TRY(res_index_decode(bytes, size, &file_id, entries, err));
    return is_own_id(r, file_id) ? RES_OK
                                 : res_fail(err, RES_E_CORRUPT, "the index is another file's");
}

/* RES_E_CORRUPT unless the file ends in an index that accounts for every byte. */
static res_status read_final_index(reader *r, res_index_entries *entries, res_error *err)
{
    uint64_t file_size = r->result->storage.size;
    const uint8_t *tail;
    RES_TRY(res_unpacker_read(&r->unpacker, file_size - RES_INDEX_TAIL_BYTES, RES_INDEX_TAIL_BYTES,
                              &tail, err));
    uint64_t size = res_index_size_from_tail(tail);
    RES_TRY(read_index(r, file_size - size, size, entries, err));
    size += RES_HEADER_BYTES;
    for (size_t i = 0; i < entries->count; i++) {
        if (entries->items[i].size > RES_MAX_FRAME_BYTES)
            return RES_E_CORRUPT;
        size += entries->items[i].size;
    }
    return size == file_size ? RES_OK : RES_E_CORRUPT;
}

static res_status unpack(reader *r, res_chunk_position position, const res_chunk **chunk,
                         res_error *err)
{
    RES_TRY(res_unpacker_chunk(&r->unpacker, position, chunk, err));
    if (!is_own_id(r, (*chunk)->file_id))
        return res_fail(err, RES_E_CORRUPT, "a chunk is another file's");
    if ((*chunk)->sequence < r->next_sequence)
        return res_fail(err, RES_E_CORRUPT, "chunk %" PRIu64 " is repeated or out of order",
                        (*chunk)->sequence);
    return RES_OK;
}

static res_status load(reader *r, const res_chunk *chunk, res_chunk_position position,
                       res_error *err)
{
    for (size_t i = 0; i < chunk->n_required; i++) {
        if (!res_feature_is_known(chunk->required[i]))
            return res_fail(err, RES_E_TOO_NEW,
                            "it needs format feature %u; upgrade libresult to read it",
                            chunk->required[i]);
    }
    r->inflated_bytes += res_chunk_is_timeline(chunk) ? 0 : r->unpacker.inflated.count;
    RES_TRY(res_layout_check_inflation(r->inflated_bytes, r->result->storage.size, err));
    if (res_message_has_unknown_fields(&chunk->base))
        r->result->flags |= RES_RESULT_NEWER;
    RES_TRY(res_load_symbols(&r->loader, chunk, err));
    return res_load_runs(&r->loader, chunk, position, err);
}

/* Passes on a failure that is more than damage, with its place. */
static res_status give_up(const reader *r, res_status status, uint64_t offset,
                          const res_error *cause, res_error *err)
{
    if (err)
        *err = *cause;
    if (status != RES_E_IO)
        res_error_prefix(err, "%s: byte %" PRIu64, r->result->name, offset);
    return status;
}

/* ---- With the index ---- */

static res_status load_entry(reader *r, res_index_entry entry, uint64_t offset, res_error *err)
{
    res_chunk_position position = {offset, entry.size};
    const uint8_t *bytes;
    const res_chunk *chunk;
    RES_TRY(res_cancel_check(&r->opts.cancel, err));
    RES_TRY(res_unpacker_read(&r->unpacker, offset, entry.size, &bytes, err));
    if (res_layout_check(bytes, entry.size) != entry.check)
        return res_fail(err, RES_E_CORRUPT, "a chunk fails its checksum");
    /* After a loss a time line must be decoded, to learn which lost rows it refers to. In a later
     * version's file it may hold what we must know of. */
    if ((entry.flags & RES_ENTRY_TIMELINE) && !r->loader.has_lost_any &&
        r->header.minor <= RES_FORMAT_MINOR)
        return res_load_timeline_position(&r->loader, entry.run_plus_one - 1, position, err);
    RES_TRY(unpack(r, position, &chunk, err));
    if (chunk->sequence != r->next_sequence)
        return res_fail(err, RES_E_CORRUPT, "chunk %" PRIu64 " is out of order", chunk->sequence);
    return load(r, chunk, position, err);
}

static res_status walk_index(reader *r, const res_index_entries *entries, res_error *err)
{
    uint64_t offset = RES_HEADER_BYTES;
    for (size_t i = 0; i < entries->count; offset += entries->items[i++].size) {
        res_index_entry entry = entries->items[i];
        res_error cause;
        r->next_sequence = i;
        res_status status = load_entry(r, entry, offset, &cause);
        if (status == RES_E_CORRUPT) {
            note_damage(r, offset, offset + entry.size, cause.message);
            res_loader_lose(&r->loader, entry.run_plus_one, entry.flags & RES_ENTRY_TIMELINE);
        } else if (status != RES_OK) {
            return give_up(r, status, offset, &cause, err);
        }
    }
    return RES_OK;
}

/* ---- Without it ---- */

typedef struct scan {
    uint64_t offset;
    uint64_t bad_offset; /* where the present stretch of unreadable bytes began; 0 if none */
    res_error bad_cause;
    bool is_bad_frame_complete; /* the stretch begins with one, so no cut explains it */
    size_t failed_frames;
    bool has_ended;
} scan;

static void end_bad_stretch(reader *r, scan *s)
{
    if (s->bad_offset)
        note_damage(r, s->bad_offset, s->offset, s->bad_cause.message);
}

/* Checks that no chunk is missing before number `sequence`. */
static void reach_sequence(reader *r, scan *s, uint64_t sequence)
{
    end_bad_stretch(r, s);
    if (sequence > r->next_sequence) {
        if (!s->bad_offset)
            note_fault(r, "%" PRIu64 " chunk%s missing before byte %" PRIu64,
                       sequence - r->next_sequence,
                       sequence - r->next_sequence == 1 ? " is" : "s are", s->offset);
        res_loader_lose(&r->loader, 0, true);
    }
    s->bad_offset = 0;
    s->is_bad_frame_complete = false;
    r->next_sequence = sequence + 1;
}

static res_status scan_chunk(reader *r, scan *s, res_error *err)
{
    res_chunk_position position = {s->offset};
    const res_chunk *chunk;
    RES_TRY(res_unpacker_measure(&r->unpacker, s->offset, &position.size, err));
    if (!s->bad_offset)
        s->is_bad_frame_complete = true;
    RES_TRY(unpack(r, position, &chunk, err));
    reach_sequence(r, s, chunk->sequence);
    res_status status = load(r, chunk, position, err);
    if (status == RES_E_CORRUPT) {
        note_damage(r, s->offset, s->offset + position.size, err->message);
        res_loader_lose(&r->loader, 0, true);
    } else {
        RES_TRY(status);
    }
    s->offset += position.size;
    return RES_OK;
}

static res_status scan_frame(reader *r, scan *s, res_error *err)
{
    uint64_t left = r->result->storage.size - s->offset;
    const uint8_t *bytes;
    RES_TRY(res_cancel_check(&r->opts.cancel, err));
    if (left < RES_SIGNATURE_BYTES)
        return res_fail(err, RES_E_CORRUPT, "a chunk is incomplete");
    RES_TRY(res_unpacker_read(&r->unpacker, s->offset, RES_SIGNATURE_BYTES, &bytes, err));
    if (res_result_recognize(bytes, RES_SIGNATURE_BYTES)) {
        end_bad_stretch(r, s);
        note_fault(r, "another result starts at byte %" PRIu64 "; " RES_ADVICE_MERGE, s->offset);
        s->has_ended = true;
        return RES_OK;
    }
    if (res_load_u32(bytes) != RES_INDEX_MAGIC)
        return scan_chunk(r, s, err);

    RES_AUTO_VEC res_index_entries entries = {0};
    uint64_t size = RES_FRAME_PREFIX_BYTES + (uint64_t)res_load_u32(bytes + 4);
    if (!s->bad_offset)
        s->is_bad_frame_complete = size <= left;
    RES_TRY(read_index(r, s->offset, size, &entries, err));
    reach_sequence(r, s, entries.count);
    s->has_ended = true;
    s->offset += size;
    left -= size;
    if (left == 0) {
        if (!r->fault_count)
            note_fault(r, "the index does not describe the chunks before it");
        return RES_OK;
    }
    RES_TRY(res_unpacker_read(&r->unpacker, s->offset,
                              left < RES_SIGNATURE_BYTES ? left : RES_SIGNATURE_BYTES, &bytes,
                              err));
    bool is_joined =
        left >= RES_SIGNATURE_BYTES && res_result_recognize(bytes, RES_SIGNATURE_BYTES);
    note_fault(r, "%" PRIu64 " byte%s after its end at byte %" PRIu64 " %s not read%s", left,
               res_plural(left), s->offset, left == 1 ? "was" : "were",
               is_joined ? "; " RES_ADVICE_MERGE : "");
    return RES_OK;
}

/* Moves to the next place where a frame may start, or to the end. */
static res_status search_frame(reader *r, scan *s, res_error *err)
{
    uint64_t file_size = r->result->storage.size;
    for (s->offset++; s->failed_frames < MAX_FAILED_FRAMES && s->offset + 4 <= file_size;) {
        const uint8_t *bytes;
        size_t size = file_size - s->offset < SEARCH_BYTES ? file_size - s->offset : SEARCH_BYTES;
        RES_TRY(res_cancel_check(&r->opts.cancel, err));
        RES_TRY(res_unpacker_read(&r->unpacker, s->offset, size, &bytes, err));
        for (size_t i = 0; i + 4 <= size; i++, s->offset++) {
            uint32_t magic = res_load_u32(bytes + i);
            if (magic == ZSTD_MAGICNUMBER || magic == RES_INDEX_MAGIC ||
                res_result_recognize(bytes + i, sizeof magic))
                return RES_OK;
        }
    }
    s->offset = file_size;
    return RES_OK;
}

static res_status scan_file(reader *r, res_error *err)
{
    uint64_t file_size = r->result->storage.size;
    scan s = {.offset = RES_HEADER_BYTES};
    while (!s.has_ended && s.offset < file_size) {
        res_error cause;
        res_status status = scan_frame(r, &s, &cause);
        if (status == RES_OK)
            continue;
        if (status != RES_E_CORRUPT)
            return give_up(r, status, s.offset, &cause, err);
        if (!s.bad_offset) {
            s.bad_offset = s.offset;
            s.bad_cause = cause;
        }
        s.failed_frames++;
        RES_TRY(search_frame(r, &s, err));
    }
    if (!s.has_ended && s.is_bad_frame_complete)
        end_bad_stretch(r, &s);
    else if (!s.has_ended)
        note_fault(r, "cut short or still being written: intact up to byte %" PRIu64 " of %" PRIu64,
                   s.bad_offset ? s.bad_offset : s.offset, file_size);
    return RES_OK;
}

/* ---- Opening ---- */

/* Tells of the faults, and keeps them with the runs, so that a copy still shows its past. */
static res_status report_faults(const reader *r, res_error *err)
{
    res_result *result = r->result;
    for (size_t i = 0; i < r->fault_count && i < SHOWN_FAULTS; i++)
        res_remark(&r->opts.listener, "%s: %s", result->name, r->faults[i]);
    if (r->fault_count > SHOWN_FAULTS)
        res_remark(&r->opts.listener, "%s: %zu more faults", result->name,
                   r->fault_count - SHOWN_FAULTS);
    char note[2 * FAULT_BYTES];
    snprintf(note, sizeof note, "read from a file with %zu fault%s: %s", r->fault_count,
             res_plural(r->fault_count), r->faults[0]);
    size_t partial_count = 0;
    for (size_t i = 0; i < result->runs.count; i++) {
        res_run *run = result->runs.items[i];
        partial_count += (run->outcome.flags & RES_RUN_PARTIAL) != 0;
        if (r->fault_count)
            RES_TRY(res_run_add_property(run, (res_pair){RES_PROPERTY_NOTE, note}, err));
    }
    if (partial_count && !r->fault_count)
        res_remark(&r->opts.listener, "%s: %zu of %zu runs %s marked as damaged or unfinished",
                   result->name, partial_count, result->runs.count,
                   partial_count == 1 ? "is" : "are");
    return RES_OK;
}

static res_status read_file(reader *r, res_error *err)
{
    RES_AUTO_VEC res_index_entries entries = {0};
    RES_TRY(read_header(r, err));
    res_error cause;
    res_status status = read_final_index(r, &entries, &cause);
    if (status != RES_OK && status != RES_E_CORRUPT)
        return give_up(r, status, r->result->storage.size, &cause, err);
    RES_TRY(status == RES_OK ? walk_index(r, &entries, err) : scan_file(r, err));

    bool has_data;
    RES_TRY(res_loader_settle(&r->loader, r->opts.flags & RES_READ_VERIFY, &r->opts.listener,
                              &has_data, err));
    if (!has_data && (r->result->flags & RES_RESULT_PARTIAL))
        return res_fail(err, RES_E_CORRUPT, "%s: no run data is left%s%s", r->result->name,
                        r->fault_count ? ": " : "", r->faults[0]);
    return report_faults(r, err);
}

static res_status open_result(int fd, const char *path, const res_reader_opts *opts,
                              res_result **out, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_SCOPED(reader_deinit) reader r = {0};
    RES_TRY(res_struct_copy(&r.opts, sizeof r.opts, opts, err));
    RES_TRY(res_flags_check(r.opts.flags, RES_READ_VERIFY, err));
    RES_TRY(res_result_create(r.opts.name ? r.opts.name : path ? path : "the file", &result, err));
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    result->storage.fd =
        path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : fcntl(fd, F_DUPFD_CLOEXEC, 3);
    struct stat status;
    if (result->storage.fd < 0 || fstat(result->storage.fd, &status) != 0)
        return res_fail_errno(err, "%s: cannot open", result->name);
    if (!S_ISREG(status.st_mode))
        return res_fail(err, RES_E_FORMAT, "%s: not a regular file", result->name);
    result->storage.size = (uint64_t)status.st_size;
    r.unpacker.result = r.loader.result = r.result = result;
    r.loader.cancel = r.opts.cancel;
    RES_TRY(read_file(&r, err));
    *out = RES_TAKE(result);
    return RES_OK;
}

res_status res_result_open(const char *path, const res_reader_opts *opts, res_result **out,
                           res_error *err)
{
    return open_result(-1, path, opts, out, err);
}

res_status res_result_open_fd(int fd, const res_reader_opts *opts, res_result **out, res_error *err)
{
    return open_result(fd, NULL, opts, out, err);
}
