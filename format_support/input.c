#include "format_support/input.h"

#include "format_support/unpack.h"
#include "support/cancel.h"
#include "support/hash.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Up to this size an input is hashed in one piece, which gives the ids of release 1.0. */
enum { HASH_WHOLE_BYTES = 8 << 20, HASH_STEP_BYTES = 64 << 10 };
enum { HASH_WINDOW_BYTES = 16 << 10, HASH_WINDOW_COUNT = HASH_WHOLE_BYTES / HASH_WINDOW_BYTES };

enum { COPY_STEP_BYTES = 4 << 20, MAX_PACKED_LAYERS = 2 };

/* Whether `name` is in the folder, with this type unless that is 0. `path` gets its path. */
static bool holds(const char *folder, const char *name, mode_t type, char path[PATH_MAX])
{
    struct stat status;
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && stat(path, &status) == 0 &&
           (!type || (status.st_mode & S_IFMT) == type);
}

/* Finds the main file of a recording of perf or VTune that is a folder. */
static bool find_main_file(const char *folder, char path[PATH_MAX])
{
    return holds(folder, RES_VTUNE_DATABASE, S_IFREG, path) ||
           (holds(folder, "data.0", 0, path) && holds(folder, "data", S_IFREG, path));
}

static bool is_raw_vtune_result(const char *folder)
{
    char path[PATH_MAX];
    return holds(folder, "data.0", S_IFDIR, path) && holds(folder, RES_VTUNE_SETTINGS, 0, path);
}

bool res_import_is_recording_folder(const char *path)
{
    char main_file[PATH_MAX];
    return find_main_file(path, main_file) || is_raw_vtune_result(path);
}

bool res_is_vtune_description(const char *path)
{
    return res_text_ends_with(path, ".vtune") || res_text_ends_with(path, ".amplxe");
}

/* Replaces *path by `main_file` if it stands for a recording that has several files. */
static res_status choose_file(res_input *input, const char **path, char main_file[PATH_MAX],
                              res_error *err)
{
    char beside[PATH_MAX];
    const char *folder = *path;
    struct stat status;
    if (res_is_vtune_description(*path) && stat(*path, &status) == 0 && S_ISREG(status.st_mode)) {
        snprintf(beside, sizeof beside, "%s", *path);
        folder = dirname(beside);
    }
    if (find_main_file(folder, main_file)) {
        input->folder = folder == *path ? *path : NULL;
        *path = main_file;
    } else if (is_raw_vtune_result(folder)) {
        return res_fail(err, RES_E_FORMAT,
                        "%s: the VTune result has no " RES_VTUNE_DATABASE
                        "; make it with: vtune -finalize -r %s",
                        input->name, folder);
    }
    return RES_OK;
}

static res_status copy_to(FILE *copy, const res_input *input, res_error *err)
{
    char buffer[1 << 16];
    for (;;) {
        RES_TRY(res_cancel_check(&input->opts.cancel, err));
        ssize_t size = read(input->fd, buffer, sizeof buffer);
        if (size < 0 && errno == EINTR)
            continue; /* the signal may have been the wish to cancel */
        if (size < 0)
            return res_fail_errno(err, "%s: cannot read", input->name);
        if (fwrite(buffer, 1, (size_t)size, copy) != (size_t)size || fflush(copy) != 0)
            return res_fail_errno(err, "%s: cannot keep a temporary copy", input->name);
        if (size == 0)
            return RES_OK;
    }
}

static res_status spool(res_input *input, res_error *err)
{
    FILE *copy = tmpfile();
    if (!copy)
        return res_fail_errno(err, "%s: cannot keep a temporary copy", input->name);
    res_status status = copy_to(copy, input, err);
    if (status == RES_OK && dup3(fileno(copy), input->fd, O_CLOEXEC) < 0)
        status = res_fail_errno(err, "%s: cannot keep a temporary copy", input->name);
    fclose(copy);
    return status;
}

static res_status open_descriptor(res_input *input, const char *path, res_error *err)
{
    char main_file[PATH_MAX];
    bool is_standard_input = res_text_equals(path, "-");
    input->name = is_standard_input ? "standard input" : path;
    if (is_standard_input) {
        if (isatty(STDIN_FILENO))
            return res_fail(err, RES_E_FORMAT, "standard input is a terminal, not a profile");
        input->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    } else {
        RES_TRY(choose_file(input, &path, main_file, err));
        input->real_path = realpath(path, NULL);
        input->fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    return input->fd < 0 ? res_fail_errno(err, "%s: cannot open", input->name) : RES_OK;
}

/* Importers give pages back as they go, which would wipe the caller's, and a result reads its time
 * lines long after the call. So they get a file, which lives in memory too. */
static res_status copy_memory(res_input *input, const uint8_t *bytes, size_t size, res_error *err)
{
    input->fd = memfd_create("libresult", MFD_CLOEXEC);
    if (input->fd < 0)
        return res_fail_errno(err, "%s: cannot keep a temporary copy", input->name);
    for (size_t done = 0; done < size;) {
        RES_TRY(res_cancel_check(&input->opts.cancel, err));
        size_t step = size - done < COPY_STEP_BYTES ? size - done : COPY_STEP_BYTES;
        ssize_t written = TEMP_FAILURE_RETRY(write(input->fd, bytes + done, step));
        if (written < 0)
            return res_fail_errno(err, "%s: cannot keep a temporary copy", input->name);
        done += (size_t)written;
    }
    return RES_OK;
}

static res_status map_whole(res_input *input, res_error *err)
{
    struct stat status;
    if (fstat(input->fd, &status) != 0)
        return res_fail_errno(err, "%s: cannot read", input->name);
    if (S_ISDIR(status.st_mode))
        return res_fail(err, RES_E_FORMAT, "%s: is a folder, not a profile", input->name);
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        return res_fail(err, RES_E_FORMAT, "%s: is a device, not a profile", input->name);
    if (!S_ISREG(status.st_mode)) {
        free(RES_TAKE(input->real_path));
        RES_TRY(spool(input, err));
        if (fstat(input->fd, &status) != 0)
            return res_fail_errno(err, "%s: cannot read", input->name);
    }
    if (status.st_size == 0)
        return res_fail(err, RES_E_FORMAT, "%s: the file is empty", input->name);
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, input->fd, 0);
    if (bytes == MAP_FAILED)
        return res_fail_errno(err, "%s: cannot read", input->name);
    input->bytes = bytes;
    input->size = (size_t)status.st_size;
    return RES_OK;
}

static res_status unpack_layer(res_input *input, size_t stored_size, res_error *err)
{
    int fd;
    RES_TRY(res_unpack(input, stored_size, &fd, err));
    /* A perf.data without a clock is dated by its file. */
    struct stat status;
    if (fstat(input->fd, &status) == 0)
        futimens(fd, (struct timespec[]){status.st_atim, status.st_mtim});
    munmap((void *)RES_TAKE(input->bytes), input->size);
    close(input->fd);
    input->fd = fd;
    return map_whole(input, err);
}

static res_status map_unpacked(res_input *input, res_error *err)
{
    RES_TRY(map_whole(input, err));
    size_t stored_size = input->size;
    for (int layers = 0; res_is_packed(input); layers++) {
        if (layers == MAX_PACKED_LAYERS)
            return res_fail(err, RES_E_LIMIT,
                            "%s: is packed more than %d times over; unpack it first", input->name,
                            MAX_PACKED_LAYERS);
        input->packed_id = res_input_run_id(input);
        input->was_packed = true;
        RES_TRY(unpack_layer(input, stored_size, err));
    }
    return RES_OK;
}

/* A mistyped path would otherwise pass for a place that has no symbols. */
res_status res_check_symbol_places(const char *symfs, const char *kallsyms, res_error *err)
{
    struct stat status;
    if (symfs && stat(symfs, &status) != 0)
        return res_fail_errno(err, "%s: cannot look for binaries there", symfs);
    if (symfs && !S_ISDIR(status.st_mode))
        return res_fail(err, RES_E_INVALID, "%s: cannot look for binaries there: not a folder",
                        symfs);
    if (kallsyms && (access(kallsyms, R_OK) != 0 || stat(kallsyms, &status) != 0))
        return res_fail_errno(err, "%s: cannot read kernel symbols", kallsyms);
    if (kallsyms && !S_ISREG(status.st_mode))
        return res_fail(err, RES_E_INVALID, "%s: cannot read kernel symbols: not a regular file",
                        kallsyms);
    return RES_OK;
}

static res_status take_options(res_input *input, const res_import_opts *opts, res_error *err)
{
    RES_TRY(res_struct_copy(&input->opts, sizeof input->opts, opts, err));
    RES_TRY(res_flags_check(input->opts.flags, RES_IMPORT_SUMS_ONLY | RES_IMPORT_DEBUGINFOD, err));
    RES_TRY(res_check_symbol_places(input->opts.symfs, input->opts.kallsyms, err));
    return RES_OK;
}

res_status res_input_open(res_input *input, const char *path, const res_import_opts *opts,
                          res_error *err)
{
    RES_SCOPED(res_input_close) res_input opened = {.fd = -1};
    RES_TRY(take_options(&opened, opts, err));
    RES_TRY(open_descriptor(&opened, path, err));
    RES_TRY(map_unpacked(&opened, err));
    *input = opened;
    opened = (res_input){0};
    return RES_OK;
}

res_status res_input_open_memory(res_input *input, const char *name, const void *bytes, size_t size,
                                 const res_import_opts *opts, res_error *err)
{
    RES_SCOPED(res_input_close) res_input opened = {.name = name, .fd = -1, .is_from_memory = true};
    RES_TRY(take_options(&opened, opts, err));
    RES_TRY(copy_memory(&opened, bytes, size, err));
    RES_TRY(map_unpacked(&opened, err));
    *input = opened;
    opened = (res_input){0};
    return RES_OK;
}

void res_input_close(res_input *input)
{
    if (input->bytes)
        munmap((void *)input->bytes, input->size);
    if (input->name && input->fd >= 0)
        close(input->fd);
    free(input->real_path);
    *input = (res_input){0};
}

void res_input_give_back(const res_input *input, size_t position)
{
    madvise((void *)input->bytes, position, MADV_DONTNEED);
}

bool res_input_seeks_symbols(const res_input *input)
{
    return input->opts.symfs || input->opts.kallsyms || (input->opts.flags & RES_IMPORT_DEBUGINFOD);
}

static void hash_into(uint64_t halves[2], const void *bytes, size_t size)
{
    halves[0] = res_hash_bytes(bytes, size, halves[0]);
    halves[1] = res_hash_bytes(bytes, size, ~halves[1]);
}

static res_run_id id_of(const uint64_t halves[2])
{
    res_run_id id;
    for (size_t i = 0; i < sizeof id.bytes; i++)
        id.bytes[i] = (uint8_t)(halves[i / 8] >> (i % 8 * 8));
    return id;
}

static void hash_size_and_origin(const res_input *input, uint64_t halves[2])
{
    halves[0] = halves[1] = input->size;
    const char *origin = input->is_from_memory ? input->name : input->real_path;
    if (origin)
        hash_into(halves, origin, strlen(origin));
}

res_run_id res_input_run_id(const res_input *input)
{
    if (input->was_packed)
        return input->packed_id;
    uint64_t halves[2];
    hash_size_and_origin(input, halves);
    if (input->size <= HASH_WHOLE_BYTES) {
        hash_into(halves, input->bytes, input->size);
        return id_of(halves);
    }
    /* Read, not mapped, so that the file does not count as resident memory. */
    uint8_t piece[HASH_STEP_BYTES];
    for (size_t offset = 0; offset < input->size; offset += sizeof piece) {
        ssize_t size = pread(input->fd, piece, sizeof piece, (off_t)offset);
        uint64_t hash = res_hash_bytes(piece, size > 0 ? (size_t)size : 0, 0);
        hash_into(halves, &(uint64_t){htole64(hash)}, sizeof hash);
    }
    return id_of(halves);
}

res_run_id res_input_spot_run_id(const res_input *input)
{
    if (input->was_packed || input->size <= HASH_WHOLE_BYTES)
        return res_input_run_id(input);
    uint64_t halves[2];
    hash_size_and_origin(input, halves);
    uint8_t window[HASH_WINDOW_BYTES];
    for (size_t i = 0; i < HASH_WINDOW_COUNT; i++) {
        size_t offset = (input->size - sizeof window) * i / (HASH_WINDOW_COUNT - 1);
        ssize_t size = pread(input->fd, window, sizeof window, (off_t)offset);
        hash_into(halves, window, size > 0 ? (size_t)size : 0);
    }
    return id_of(halves);
}

res_run_id res_input_next_run_id(res_run_id previous)
{
    uint64_t halves[2] = {0};
    hash_into(halves, previous.bytes, sizeof previous.bytes);
    return id_of(halves);
}
