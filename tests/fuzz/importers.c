/* The targets that read a profile. */
#include "fuzz.h"

#include "format_support/importer.h"
#include "support/hash.h"
#include "tests/unit/forge.h"

#include <sanitizer/asan_interface.h>
#include <string.h>
#include <sys/mman.h>

enum { GUARD_BYTES = 4096 };

static void read_remark(void *context, const char *text)
{
    (void)context;
    FUZZ_CHECK(strlen(text) > 0);
}

static const res_listener listener = {read_remark};

/* Importers count on a mapping, whose end ASan does not guard unless it is told to. */
static const uint8_t *map_guarded(int fd, size_t size)
{
    uint8_t *bytes = mmap(NULL, size + GUARD_BYTES, PROT_READ, MAP_PRIVATE, fd, 0);
    FUZZ_CHECK(bytes != MAP_FAILED);
    ASAN_POISON_MEMORY_REGION(bytes + size, GUARD_BYTES);
    return bytes;
}

static void unmap_guarded(res_input *input)
{
    ASAN_UNPOISON_MEMORY_REGION(input->bytes + input->size, GUARD_BYTES);
    munmap((void *)input->bytes, input->size + GUARD_BYTES);
}

static void import(res_recogniser *recognise, res_importer *importer, const uint8_t *bytes,
                   size_t size)
{
    if (size == 0)
        return;
    RES_SCOPED(fuzz_file_close) fuzz_file file = fuzz_file_create(bytes, size);
    RES_SCOPED(unmap_guarded)
    res_input input = {.name = "input",
                       .fd = file.fd,
                       .bytes = map_guarded(file.fd, size),
                       .size = size,
                       .opts = {RES_SIZE(res_import_opts), .listener = listener}};
    recognise(&input);

    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    FUZZ_MUST(res_writer_create_in_memory(input.name, NULL, &writer, &err));
    res_error refusal = {0};
    if (!fuzz_accepts(importer(&input, writer, &refusal), &refusal))
        return;
    if (fuzz_accepts(res_writer_take_result(writer, &result, &refusal), &refusal))
        fuzz_exercise(result, res_hash_bytes(bytes, size, 0));
}

#define DEFINE_TARGET(name, ...)                                                                   \
    void fuzz_##name(const uint8_t *bytes, size_t size)                                            \
    {                                                                                              \
        import(res_##name##_recognise, res_##name##_import, bytes, size);                          \
    }

RES_FORMATS(DEFINE_TARGET, RES_NO_FORMAT, DEFINE_TARGET)

/* A file may lack the fields, which is then the caller's fault. */
static res_status import_with_fields(const res_input *input, res_writer *writer, res_error *err)
{
    res_input asking = *input;
    asking.opts.fields = "fd,buf";
    asking.opts.weight = "count";
    res_status status = res_perf_import(&asking, writer, err);
    return status == RES_E_INVALID && strstr(err->message, " field ")
               ? res_fail(err, RES_E_UNSUPPORTED, "it lacks the fields")
               : status;
}

void fuzz_perf_fields(const uint8_t *bytes, size_t size)
{
    import(res_perf_recognise, import_with_fields, bytes, size);
}

/* What comes before an importer: unpacking, the signatures and every recogniser. */
void fuzz_any(const uint8_t *bytes, size_t size)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    res_error refusal = {0};
    fuzz_accepts(res_import_open_memory("input", bytes, size, NULL, &result, &refusal), &refusal);
}

void fuzz_res(const uint8_t *bytes, size_t size)
{
    RES_SCOPED(fuzz_file_close) fuzz_file file = fuzz_file_create(bytes, size);
    uint64_t choice = res_hash_bytes(bytes, size, 0);
    for (uint32_t verifies = 0; verifies < 2; verifies++) {
        if (!fuzz_is_thorough && verifies != choice >> 63)
            continue;
        RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
        res_reader_opts opts = {RES_SIZE(res_reader_opts), .flags = verifies * RES_READ_VERIFY,
                                .listener = listener};
        res_error err = {0};
        if (fuzz_accepts(res_result_open_fd(file.fd, &opts, &result, &err), &err))
            fuzz_exercise(result, choice);
    }
}

/* Each delimited field is a chunk without its file id and sequence number. The field's number,
 * less 1, holds its index entry: the run plus 1, then a bit for a time line. Any other field
 * leaves the index out. */
void fuzz_chunks(const uint8_t *bytes, size_t size)
{
    RES_SCOPED(forge_deinit) forgery forged = {.major = 1, .file_id = 1};
    bool has_index = true;
    fuzz_bytes in = {bytes, size};
    for (fuzz_field field; fuzz_take_field(&in, &field);) {
        if ((field.tag & 7) != FUZZ_DELIMITED) {
            has_index = false;
            continue;
        }
        uint32_t entry = (uint32_t)(field.tag >> 3) - 1;
        forge_add_chunk(&forged, field.content.at, field.content.left);
        forged.chunks.items[forged.chunks.count - 1].run_plus_one = entry >> 1;
        forged.chunks.items[forged.chunks.count - 1].flags = entry & 1;
    }
    RES_AUTO_VEC res_bytes file = forge_assemble(&forged, has_index);
    fuzz_res(file.items, file.count);
}
