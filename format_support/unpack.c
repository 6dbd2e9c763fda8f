#include "format_support/unpack.h"

#include "support/cancel.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#define ZLIB_CONST
#include <zlib.h>

/* Up to MAX_IN_MEMORY_MIB, any content is kept, and needs no folder that can be written. More goes
 * to disk, but only while it is no denser than real profiles are: a bomb stops there. */
enum { MAX_IN_MEMORY_MIB = 256, MAX_RATIO = 256 };

enum { STEP_BYTES = 128 << 10, GZIP_WRAPPER = 16 };

typedef struct unpacking {
    const res_input *input;
    size_t stored_size;
    size_t consumed;
    uint8_t *buffer; /* of STEP_BYTES */
    int fd;
    size_t written;
    bool is_on_disk;
} unpacking;

static void unpacking_deinit(unpacking *job)
{
    free(job->buffer);
    if (job->fd >= 0)
        close(job->fd);
}

/* ---- Where the content goes ---- */

static res_status fail_to_keep(res_error *err)
{
    return res_fail_errno(err, "cannot keep an unpacked copy");
}

static res_status move_to_disk(unpacking *job, res_error *err)
{
    RES_SCOPED(fclose_scoped) FILE *file = tmpfile();
    if (!file)
        return fail_to_keep(err);
    for (off_t done = 0; (size_t)done < job->written;) {
        if (sendfile(fileno(file), job->fd, &done, job->written - (size_t)done) <= 0)
            return fail_to_keep(err);
    }
    job->is_on_disk = true;
    return dup3(fileno(file), job->fd, O_CLOEXEC) < 0 ? fail_to_keep(err) : RES_OK;
}

static res_status make_room(unpacking *job, size_t size, res_error *err)
{
    if (job->written + size <= (size_t)MAX_IN_MEMORY_MIB << 20)
        return RES_OK;
    double progress = (double)job->consumed / (double)job->input->size;
    if ((double)job->written > MAX_RATIO * progress * (double)job->stored_size)
        return res_fail(err, RES_E_LIMIT,
                        "unpacks past the limit of %d MiB for what is packed more than %d times; "
                        "if it is genuine, unpack it first",
                        MAX_IN_MEMORY_MIB, MAX_RATIO);
    return job->is_on_disk ? RES_OK : move_to_disk(job, err);
}

static res_status keep(unpacking *job, const uint8_t *bytes, size_t size, res_error *err)
{
    RES_TRY(res_cancel_check(&job->input->opts.cancel, err));
    RES_TRY(make_room(job, size, err));
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(job->fd, bytes + done, size - done));
        if (written < 0)
            return fail_to_keep(err);
        done += (size_t)written;
    }
    job->written += size;
    return RES_OK;
}

/* ---- gzip and zstd. Either may be several streams in a row, as `cat` joins them. ---- */

static bool is_gzip(const uint8_t *bytes, size_t size)
{
    return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

static bool is_zstd(const uint8_t *bytes, size_t size)
{
    uint32_t magic = 0;
    memcpy(&magic, bytes, size < sizeof magic ? 0 : sizeof magic);
    magic = le32toh(magic);
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static res_status fail_in_stream(const unpacking *job, const char *packer, const char *damage,
                                 res_error *err)
{
    return res_fail(err, RES_E_CORRUPT, "byte %zu: the %s stream is %s%s", job->consumed, packer,
                    damage ? "damaged: " : "cut short", damage ? damage : "");
}

static res_status fail_after_stream(const unpacking *job, const char *packer, res_error *err)
{
    return res_fail(err, RES_E_CORRUPT, "byte %zu: other data follows the %s stream", job->consumed,
                    packer);
}

static void end_inflating(z_stream *stream)
{
    inflateEnd(stream);
}

static res_status unpack_gzip_in_steps(unpacking *job, res_error *err)
{
    const res_input *input = job->input;
    RES_SCOPED(end_inflating) z_stream stream = {.next_in = input->bytes};
    if (inflateInit2(&stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
        return res_fail_memory(err);
    for (size_t left = input->size;;) {
        stream.next_out = job->buffer;
        stream.avail_out = STEP_BYTES;
        stream.avail_in = left < UINT_MAX ? (uInt)left : UINT_MAX;
        int status = inflate(&stream, Z_NO_FLUSH);
        job->consumed = (size_t)(stream.next_in - input->bytes);
        left = input->size - job->consumed;
        if (status == Z_MEM_ERROR)
            return res_fail_memory(err);
        if (status != Z_OK && status != Z_STREAM_END)
            return fail_in_stream(job, "gzip", stream.msg, err);
        RES_TRY(keep(job, job->buffer, STEP_BYTES - stream.avail_out, err));
        if (status == Z_OK)
            continue;
        if (!left)
            return RES_OK;
        if (!is_gzip(stream.next_in, left))
            return fail_after_stream(job, "gzip", err);
        inflateReset(&stream);
    }
}

typedef struct libdeflate_decompressor decompressor;
RES_DEFINE_SCOPED(decompressor, libdeflate_free_decompressor)

/* libdeflate takes a third of zlib's time, but needs room for all the content, and cannot say where
 * a stream is damaged. A stream ends with the size of its content. */
static res_status unpack_gzip(unpacking *job, res_error *err)
{
    enum { MOST_BYTES_AT_ONCE = 4 << 20 };
    const res_input *input = job->input;
    uint32_t size = 0;
    if (input->size >= sizeof size)
        memcpy(&size, input->bytes + input->size - sizeof size, sizeof size);
    size = le32toh(size);
    if (size == 0 || size > MOST_BYTES_AT_ONCE)
        return unpack_gzip_in_steps(job, err);
    RES_AUTO_FREE uint8_t *content = malloc(size);
    RES_SCOPED(libdeflate_free_decompressor_scoped) decompressor *inflater =
        libdeflate_alloc_decompressor();
    if (!content || !inflater)
        return res_fail_memory(err);
    size_t used;
    bool is_whole = libdeflate_gzip_decompress_ex(inflater, input->bytes, input->size, content,
                                                  size, &used, NULL) == LIBDEFLATE_SUCCESS &&
                    used == input->size;
    return is_whole ? keep(job, content, size, err) : unpack_gzip_in_steps(job, err);
}

RES_DEFINE_SCOPED(ZSTD_DCtx, ZSTD_freeDCtx)

static res_status unpack_zstd(unpacking *job, res_error *err)
{
    const res_input *input = job->input;
    RES_SCOPED(ZSTD_freeDCtx_scoped) ZSTD_DCtx *stream = ZSTD_createDCtx();
    if (!stream)
        return res_fail_memory(err);
    for (ZSTD_inBuffer in = {input->bytes, input->size};;) {
        ZSTD_outBuffer out = {job->buffer, STEP_BYTES};
        size_t wanted = ZSTD_decompressStream(stream, &out, &in);
        job->consumed = in.pos;
        if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
            return res_fail_memory(err);
        if (ZSTD_getErrorCode(wanted) == ZSTD_error_frameParameter_windowTooLarge)
            return res_fail(err, RES_E_LIMIT,
                            "its zstd window is past the limit of 128 MiB; unpack it first");
        if (ZSTD_isError(wanted))
            return fail_in_stream(job, "zstd", ZSTD_getErrorName(wanted), err);
        RES_TRY(keep(job, job->buffer, out.pos, err));
        if (in.pos == in.size && !wanted)
            return RES_OK;
        if (in.pos == in.size && out.pos < out.size)
            return fail_in_stream(job, "zstd", NULL, err);
        if (!wanted && !is_zstd(input->bytes + in.pos, in.size - in.pos))
            return fail_after_stream(job, "zstd", err);
    }
}

bool res_is_packed(const res_input *input)
{
    return is_gzip(input->bytes, input->size) ||
           (is_zstd(input->bytes, input->size) && !res_result_recognize(input->bytes, input->size));
}

static res_status unpack(unpacking *job, res_error *err)
{
    RES_TRY(res_allocate(&job->buffer, STEP_BYTES, err));
    job->fd = memfd_create("libresult", MFD_CLOEXEC);
    if (job->fd < 0)
        return fail_to_keep(err);
    return is_gzip(job->input->bytes, job->input->size) ? unpack_gzip(job, err)
                                                        : unpack_zstd(job, err);
}

res_status res_unpack(const res_input *input, size_t stored_size, int *fd, res_error *err)
{
    RES_SCOPED(unpacking_deinit) unpacking job = {input, stored_size, .fd = -1};
    res_status status = unpack(&job, err);
    if (status != RES_OK) {
        res_error_prefix(err, "%s", input->name);
        return status;
    }
    *fd = job.fd;
    job.fd = -1;
    return RES_OK;
}
