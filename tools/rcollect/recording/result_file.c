#include "rcollect/recording/result_file.h"

#include "common/terminal.h"
#include "support/output.h"
#include "support/text.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool names_descriptor(const char *path)
{
    return res_text_equals(path, "-") || res_text_starts_with(path, "/dev/std") ||
           res_text_starts_with(path, "/dev/fd/") || res_text_starts_with(path, "/proc/self/fd/");
}

static res_status check_writable(const char *path, res_error *err)
{
    RES_SCOPED(res_output_close) res_output never_committed = {0};
    return res_output_open(&never_committed, path, false, err);
}

/* As when the name after -o was forgotten, and the command took its place. */
static bool is_program(const char *path)
{
    char start[5] = "";
    FILE *file = access(path, X_OK) == 0 ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool has_start = fgets(start, sizeof start, file);
    fclose(file);
    return has_start && (res_text_equals(start, "\177ELF") || res_text_starts_with(start, "#!"));
}

/* Behind a link it is the file that moves, so that the link leads to the new result. */
static res_status plan_to_keep(result_file *file, res_error *err)
{
    struct stat status;
    bool is_link = lstat(file->path, &status) == 0 && S_ISLNK(status.st_mode);
    file->previous = is_link ? realpath(file->path, NULL) : strdup(file->path);
    char *old;
    if (!file->previous || asprintf(&old, "%s.old", file->previous) < 0)
        return res_fail_memory(err);
    file->previous_old = old;
    if (lstat(old, &status) == 0 && S_ISDIR(status.st_mode))
        return res_fail(err, RES_E_IO, "%s: cannot keep the previous result: it is a folder", old);
    return output_claim(&file->claims, old, err);
}

res_status result_file_init(result_file *file, const char *path, res_error *err)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    *file = (result_file){
        .path = path,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .is_stream = names_descriptor(path) || (exists && !S_ISREG(status.st_mode)),
        .is_standard_output = res_text_equals(path, "-") || res_text_equals(path, "/dev/stdout") ||
                              res_text_equals(path, "/dev/fd/1")};
    if (terminal_is_output(path))
        return res_fail(err, RES_E_INVALID, "%s is a terminal, and a result is binary",
                        file->is_standard_output ? "standard output" : path);
    if (!file->is_stream || (exists && S_ISFIFO(status.st_mode) && !names_descriptor(path))) {
        RES_TRY(output_claim(&file->claims, path, err));
        /* Another recorder may have made the file before it let go of the name. */
        exists = stat(path, &status) == 0;
    }
    if (file->is_stream)
        return result_file_begin(file, err);
    if (is_program(path))
        return res_fail(err, RES_E_INVALID, "%s: is a program; name another output with -o", path);
    RES_TRY(check_writable(path, err));
    return exists && status.st_size > 0 ? plan_to_keep(file, err) : RES_OK;
}

void result_file_deinit(result_file *file)
{
    res_writer_destroy(file->writer);
    output_claims_release(&file->claims);
    free(file->previous);
    free(file->previous_old);
}

res_status result_file_begin(result_file *file, res_error *err)
{
    if (file->writer)
        return RES_OK;
    if (file->previous && rename(file->previous, file->previous_old) != 0)
        return res_fail_errno(err, "%s: cannot keep the previous result", file->previous_old);
    const res_writer_opts opts = {RES_SIZE(res_writer_opts),
                                  .flags = RES_WRITE_LIVE | RES_WRITE_SORT_LOCATIONS};
    return res_writer_create(file->path, &opts, &file->writer, err);
}
