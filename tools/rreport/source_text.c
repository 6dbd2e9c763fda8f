/* Finds and reads source files. Their paths come from the input, so they are not trusted. */
#include "rreport/source_lines.h"

#include "support/descriptor.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void source_text_deinit(source_text *text)
{
    res_vec_deinit(&text->lines);
    res_arena_deinit(&text->arena);
    *text = (source_text){0};
}

static res_status give_up(source_text *text, const char *path, const char *cause, res_error *err)
{
    text->obstacle = res_arena_printf(&text->arena, "%s: %s", path, cause);
    return text->obstacle ? RES_OK : res_fail_memory(err);
}

/* `bytes` is followed by a NUL byte. Lines end as they do for a compiler: in LF, CR LF or CR. */
static res_status split_lines(source_text *text, const char *path, char *bytes, size_t size,
                              res_error *err)
{
    if (strlen(bytes) < size)
        return give_up(text, path, "not a text file", err);
    if (res_text_starts_with(bytes, BYTE_ORDER_MARK))
        bytes += strlen(BYTE_ORDER_MARK);
    while (*bytes) {
        char *end = bytes + strcspn(bytes, "\r\n");
        RES_TRY(res_vec_push(&text->lines, bytes, err));
        bytes = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
    }
    return text->lines.count ? RES_OK : give_up(text, path, "the file is empty", err);
}

/* Reads no more than the stated size, which also keeps what /proc makes up out of reports. */
static res_status read_file(source_text *text, const report *r, const char *path, res_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return give_up(text, path, "not a regular file", err);
    RES_SCOPED(res_close_descriptor) int fd =
        open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, &status) != 0)
        return give_up(text, path, strerror(errno), err);
    if (status.st_size > SOURCE_MAX_BYTES)
        return give_up(text, path, "larger than the limit of 64 MiB", err);
    char *bytes = res_arena_alloc(&text->arena, (size_t)status.st_size + 1);
    text->origin = res_arena_printf(&text->arena, "%s", path);
    if (!bytes || !text->origin)
        return res_fail_memory(err);
    ssize_t size = status.st_size ? read(fd, bytes, (size_t)status.st_size) : 0;
    if (size < 0)
        return give_up(text, path, strerror(errno), err);
    bytes[size] = '\0';
    int64_t start_ns = report_first_start(r);
    text->is_newer = start_ns && status.st_mtime > start_ns / 1000000000;
    return split_lines(text, path, bytes, (size_t)size, err);
}

/* Tries ever shorter ends of the path. None with ".." in it, which could lead out of the folder. */
static bool find_moved(const report *r, const char *path, char found[PATH_MAX])
{
    size_t length = strlen(path);
    const char *end = length < PATH_MAX ? path : path + length - PATH_MAX;
    for (const char *up; (up = strstr(end, "../"));)
        end = up + strlen("../");
    for (; *(end += strspn(end, "/\\")); end += strcspn(end, "/\\")) {
        for (size_t i = 0; i < r->source_dirs.count; i++) {
            struct stat status;
            if (snprintf(found, PATH_MAX, "%s/%s", r->source_dirs.items[i], end) < PATH_MAX &&
                stat(found, &status) == 0 && S_ISREG(status.st_mode))
                return true;
        }
    }
    return false;
}

res_status source_text_load(source_text *text, const report *r, const char *path, res_error *err)
{
    const res_attachment *attachment;
    for (uint32_t i = 0; (attachment = res_result_attachment(r->result, i)); i++) {
        if (attachment->kind != RES_ATTACHMENT_SOURCE || !res_text_equals(attachment->name, path))
            continue;
        char *bytes = res_arena_copy(&text->arena, attachment->content, attachment->content_bytes);
        if (!bytes)
            return res_fail_memory(err);
        return split_lines(text, path, bytes, attachment->content_bytes, err);
    }
    if (!r->reads_source)
        return give_up(text, path, "not embedded in the result", err);
    char moved[PATH_MAX];
    return read_file(text, r, find_moved(r, path, moved) ? moved : path, err);
}

const char *source_text_warning(const source_text *text, const source_function *function)
{
    if (!text->obstacle && function->line_count &&
        function->lines[function->line_count - 1].number > text->lines.count)
        return "The file is too short for the recorded lines, so it is another version.";
    if (!text->obstacle && text->is_newer)
        return "The file is newer than the recording, so lines may have moved.";
    return function->has_several_builds
               ? "The runs are of different builds, whose lines may differ; --where picks runs."
               : NULL;
}
