#include "rcollect/system.h"

#include "support/text.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HIGHEST_IN_RANGE = 1 << 16, READ_BYTES = 1 << 16 };

RES_DEFINE_SCOPED(DIR, closedir)

__attribute__((format(printf, 1, 0))) static FILE *open_path(const char *format, va_list arguments)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, format, arguments);
    return fopen(path, "re");
}

bool system_read(system_text *out, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    RES_SCOPED(fclose_scoped) FILE *file = open_path(path_format, arguments);
    va_end(arguments);
    size_t size = file ? fread(out->text, 1, sizeof out->text - 1, file) : 0;
    out->text[size - (size && out->text[size - 1] == '\n')] = '\0';
    return file && !ferror(file);
}

bool system_read_field(system_text *out, const char *key, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    RES_SCOPED(fclose_scoped) FILE *file = open_path(path_format, arguments);
    va_end(arguments);
    out->text[0] = '\0';
    for (system_text line; file && fgets(line.text, sizeof line.text, file);) {
        if (!res_text_starts_with(line.text, key))
            continue;
        const char *rest = line.text + strlen(key);
        rest += strspn(rest, " \t");
        if (*rest++ != ':')
            continue;
        rest += strspn(rest, " \t");
        snprintf(out->text, sizeof out->text, "%.*s", (int)strcspn(rest, "\n"), rest);
        return true;
    }
    return false;
}

res_status system_read_whole(const char *path, size_t limit, res_bytes *content, res_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return res_fail(err, RES_E_IO, "%s: not a regular file", path);
    RES_SCOPED(system_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    for (content->count = 0; content->count <= limit;) {
        RES_TRY(res_vec_reserve(content, READ_BYTES, err));
        ssize_t size = fd < 0 ? -1 : read(fd, content->items + content->count, READ_BYTES);
        if (size < 0)
            return res_fail_errno(err, "%s: cannot read", path);
        if (size == 0) {
            content->items[content->count] = '\0';
            return RES_OK;
        }
        content->count += (size_t)size;
    }
    return res_fail(err, RES_E_LIMIT, "%s: larger than %zu bytes", path, limit);
}

bool system_read_process_file(pid_t pid, const char *name, res_bytes *content)
{
    enum { MAX_BYTES = 64 << 20 };
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return system_read_whole(path, MAX_BYTES, content, NULL) == RES_OK && content->count;
}

int64_t system_perf_setting(const char *name, int64_t if_unknown)
{
    system_text value;
    return system_read(&value, "/proc/sys/kernel/perf_event_%s", name)
               ? strtoll(value.text, NULL, 10)
               : if_unknown;
}

res_status system_parse_ranges(const char *list, res_ids *numbers, res_error *err)
{
    for (const char *rest = list; *rest;) {
        char *end;
        unsigned long first = strtoul(rest, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        if (end == rest || last < first || last > HIGHEST_IN_RANGE || (*end && *end != ','))
            return res_fail(err, RES_E_CORRUPT, "'%s' is not a list of ranges", list);
        for (unsigned long number = first; number <= last; number++)
            RES_TRY(res_vec_push(numbers, (uint32_t)number, err));
        rest = end + (*end == ',');
    }
    return RES_OK;
}

res_status system_online_cpus(res_ids *cpus, res_error *err)
{
    system_text list;
    if (!system_read(&list, "/sys/devices/system/cpu/online"))
        snprintf(list.text, sizeof list.text, "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    return system_parse_ranges(list.text, cpus, err);
}

static int compare_numbers(const void *a, const void *b)
{
    return RES_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void system_list_sort(res_ids *numbers)
{
    res_vec_sort(numbers, compare_numbers);
}

res_status system_list_numbers(const char *folder, res_ids *numbers, res_error *err)
{
    numbers->count = 0;
    RES_SCOPED(closedir_scoped) DIR *entries = opendir(folder);
    if (!entries)
        return res_fail_errno(err, "%s: cannot read", folder);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (isdigit((unsigned char)entry->d_name[0]))
            RES_TRY(res_vec_push(numbers, (uint32_t)strtoul(entry->d_name, NULL, 10), err));
    }
    system_list_sort(numbers);
    return RES_OK;
}

bool system_list_has(const res_ids *numbers, uint32_t number)
{
    return numbers->count &&
           bsearch(&number, numbers->items, numbers->count, sizeof number, compare_numbers);
}

void system_cpu_model(system_text *model)
{
    /* Arm gives numbers in place of a name. */
    system_text maker;
    system_text part;
    if (!system_read_field(model, "model name", "/proc/cpuinfo") &&
        system_read_field(&maker, "CPU implementer", "/proc/cpuinfo") &&
        system_read_field(&part, "CPU part", "/proc/cpuinfo"))
        snprintf(model->text, sizeof model->text, "implementer %s, part %s", maker.text, part.text);
}

uint64_t system_now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void system_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
