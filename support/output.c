#include "support/output.h"

#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_MODE = 0666 };

typedef struct res_output_callback {
    res_write_callback *write;
    void *context;
    int failure; /* an errno value; once it is set, `write` is not called again */
    char buffer[64 << 10];
} res_output_callback;

static bool choose_temporary_name(res_output *output)
{
    uint64_t unique;
    if (getentropy(&unique, sizeof unique) != 0)
        return false;
    int folder_length = (int)(res_base_name(output->target) - output->target);
    char *name;
    if (asprintf(&name, "%.*s.res-%016" PRIx64, folder_length, output->target, unique) < 0)
        return false;
    output->temporary = name;
    return true;
}

/* A file without a name leaves nothing behind if we are killed. Not all file systems have them. */
static int open_temporary(res_output *output)
{
    RES_AUTO_FREE char *folder = strdup(output->target);
    if (!folder)
        return -1;
    if (access("/proc/self/fd", X_OK) == 0) {
        int fd = open(dirname(folder), O_WRONLY | O_TMPFILE | O_CLOEXEC, FILE_MODE);
        if (fd >= 0)
            return fd;
    }
    if (!choose_temporary_name(output))
        return -1;
    return open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
}

static int open_descriptor(res_output *output, const char *path, bool in_place)
{
    if (res_text_equals(path, "-") || res_text_equals(path, "/dev/stdout"))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    /* Whoever opened such a descriptor would not see a file that replaced theirs. */
    in_place |= res_text_starts_with(path, "/dev/fd/") || res_text_equals(path, "/dev/stderr") ||
                res_text_starts_with(path, "/proc/self/fd/");
    if (in_place || (exists && !S_ISREG(old.st_mode)))
        return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, FILE_MODE);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT || !*path)
        return -1;
    /* Replace the file behind a link, not the link. */
    output->target = exists ? realpath(path, NULL) : strdup(path);
    int fd = output->target ? open_temporary(output) : -1;
    if (fd >= 0 && exists)
        fchmod(fd, old.st_mode & 0777);
    return fd;
}

res_status res_output_open(res_output *output, const char *path, bool in_place, res_error *err)
{
    RES_SCOPED(res_output_close) res_output opened = {0};
    opened.name = strdup(res_text_equals(path, "-") ? "standard output" : path);
    if (!opened.name)
        return res_fail_memory(err);
    int fd = open_descriptor(&opened, path, in_place);
    if (fd < 0)
        return res_fail_errno(err, "%s: cannot write", opened.name);
    opened.stream = fdopen(fd, "w");
    if (!opened.stream) {
        close(fd);
        return res_fail_memory(err);
    }
    *output = opened;
    opened = (res_output){0};
    return RES_OK;
}

static ssize_t write_to_callback(void *cookie, const char *bytes, size_t size)
{
    res_output_callback *callback = cookie;
    if (!callback->failure && size)
        callback->failure = callback->write(callback->context, bytes, size);
    return callback->failure ? 0 : (ssize_t)size;
}

res_status res_output_open_callback(res_output *output, const char *name, res_write_callback *write,
                                    void *context, res_error *err)
{
    RES_SCOPED(res_output_close) res_output opened = {0};
    RES_TRY(res_allocate(&opened.callback, 1, err));
    opened.callback->write = write;
    opened.callback->context = context;
    opened.name = strdup(name);
    opened.stream =
        fopencookie(opened.callback, "w", (cookie_io_functions_t){.write = write_to_callback});
    if (!opened.name || !opened.stream)
        return res_fail_memory(err);
    setvbuf(opened.stream, opened.callback->buffer, _IOFBF, sizeof opened.callback->buffer);
    *output = opened;
    opened = (res_output){0};
    return RES_OK;
}

void res_output_close(res_output *output)
{
    /* What is still buffered belongs to a job that has failed. */
    if (output->callback)
        output->callback->failure = ECANCELED;
    if (output->stream)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    free(output->name);
    free(output->target);
    free(output->temporary);
    free(output->callback);
    *output = (res_output){0};
}

res_status res_output_fail(const res_output *output, res_error *err)
{
    if (output->callback && output->callback->failure)
        errno = output->callback->failure;
    return res_fail_errno(err, "%s: cannot write", output->name);
}

res_status res_output_flush(res_output *output, res_error *err)
{
    if (fflush(output->stream) != 0 || ferror(output->stream))
        return res_output_fail(output, err);
    return RES_OK;
}

static bool give_temporary_name(res_output *output)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fileno(output->stream));
    return choose_temporary_name(output) &&
           linkat(AT_FDCWD, link, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) == 0;
}

res_status res_output_commit(res_output *output, res_error *err)
{
    RES_TRY(res_output_flush(output, err));
    if ((output->target && !output->temporary && !give_temporary_name(output)) ||
        fclose(RES_TAKE(output->stream)) != 0 ||
        (output->target && rename(output->temporary, output->target) != 0))
        return res_fail_errno(err, "%s: cannot write", output->name);
    free(RES_TAKE(output->temporary));
    return RES_OK;
}
