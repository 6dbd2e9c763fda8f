#include "capture/records/host.h"

#include "capture/records/cursor.h"
#include "capture/symbols/elf_file.h"
#include "support/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

RES_DEFINE_SCOPED(DIR, closedir)

typedef struct lines {
    FILE *stream;
    char *text; /* without its newline */
    size_t capacity;
} lines;

static void lines_close(lines *file)
{
    if (file->stream)
        fclose(file->stream);
    free(file->text);
}

static lines lines_of_process(int32_t pid, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return (lines){res_open_regular(path)};
}

static bool next_line(lines *file)
{
    if (!file->stream || getline(&file->text, &file->capacity, file->stream) <= 0)
        return false;
    file->text[strcspn(file->text, "\n")] = '\0';
    return true;
}

static res_record map_record(int32_t pid, const char *path, res_map_record map)
{
    return (res_record){.kind = RES_RECORD_MAP,
                        .misc = pid == RES_NO_ID ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
                        .pid = pid,
                        .tid = pid,
                        .bytes = path,
                        .map = map};
}

/* ---- The kernel ---- */

uint8_t res_host_kernel_build_id(uint8_t build_id[RES_BUILD_ID_BYTES])
{
    uint8_t notes[4096];
    RES_SCOPED(fclose_scoped) FILE *stream = res_open_regular("/sys/kernel/notes");
    res_perf_cursor in = {notes, stream ? fread(notes, 1, sizeof notes, stream) : 0};
    while (in.left) {
        uint64_t name_size = res_perf_u32(&in);
        uint64_t size = res_perf_u32(&in);
        uint32_t type = res_perf_u32(&in);
        const uint8_t *name = res_perf_take(&in, (name_size + 3) / 4, 4);
        const uint8_t *content = res_perf_take(&in, (size + 3) / 4, 4);
        if (name && content && type == NT_GNU_BUILD_ID && name_size == sizeof "GNU" &&
            memcmp(name, "GNU", name_size) == 0 && size <= RES_BUILD_ID_BYTES) {
            memcpy(build_id, content, size);
            return (uint8_t)size;
        }
    }
    return 0;
}

/* Only per-CPU variables are listed before the start of the code. 0 if addresses are hidden. */
static uint64_t find_anchor(const char **map_name)
{
    RES_SCOPED(lines_close) lines table = {res_open_regular(RES_HOST_KALLSYMS)};
    for (int code_lines = 0; code_lines < 16 && next_line(&table);) {
        char *rest;
        uint64_t addr = strtoull(table.text, &rest, 16);
        code_lines += res_text_starts_with(rest, " T ") || res_text_starts_with(rest, " t ");
        if (res_text_ends_with(rest, " _text") || res_text_ends_with(rest, " _stext")) {
            *map_name = res_text_ends_with(rest, " _text") ? RES_KERNEL_NAME "_text"
                                                           : RES_KERNEL_NAME "_stext";
            return addr;
        }
    }
    return 0;
}

bool res_host_shows_kernel_addresses(void)
{
    const char *map_name;
    return find_anchor(&map_name) != 0;
}

static res_status describe_modules(res_record_sink *sink, void *context, res_error *err)
{
    RES_SCOPED(lines_close) lines modules = {res_open_regular("/proc/modules")};
    while (next_line(&modules)) {
        char name[64];
        char path[sizeof name + 2];
        res_map_record map = {0};
        if (sscanf(modules.text, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &map.size,
                   &map.start) != 3 ||
            map.start == 0)
            continue;
        snprintf(path, sizeof path, "[%s]", name);
        res_record record = map_record(RES_NO_ID, path, map);
        RES_TRY(sink(context, &record, err));
    }
    return RES_OK;
}

res_status res_host_describe_kernel(res_record_sink *sink, void *context, res_error *err)
{
    const char *name = RES_KERNEL_NAME;
    res_map_record map = {.file_offset = find_anchor(&name)};
    map.build_id_size = res_host_kernel_build_id(map.build_id);
    res_record everything = map_record(RES_NO_ID, name, map);
    RES_TRY(sink(context, &everything, err));
    return describe_modules(sink, context, err);
}

/* ---- Processes ---- */

static bool has_memory(int32_t tid)
{
    RES_SCOPED(lines_close) lines sizes = lines_of_process(tid, "statm");
    return next_line(&sizes) && strtoull(sizes.text, NULL, 10) > 0;
}

int32_t res_host_live_thread(int32_t pid)
{
    if (has_memory(pid))
        return pid;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    RES_SCOPED(closedir_scoped) DIR *tasks = opendir(path);
    for (struct dirent *task; tasks && (task = readdir(tasks));) {
        int32_t tid = (int32_t)strtol(task->d_name, NULL, 10);
        if (tid && tid != pid && has_memory(tid))
            return tid;
    }
    return pid;
}

static res_status describe_threads(int32_t pid, res_record_sink *sink, void *context,
                                   res_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    RES_SCOPED(closedir_scoped) DIR *tasks = opendir(path);
    for (struct dirent *task; tasks && (task = readdir(tasks));) {
        snprintf(path, sizeof path, "task/%s/comm", task->d_name);
        RES_SCOPED(lines_close) lines name = lines_of_process(pid, path);
        if (task->d_name[0] == '.' || !next_line(&name))
            continue;
        res_record record = {.kind = RES_RECORD_NAME,
                             .pid = pid,
                             .tid = (int32_t)strtol(task->d_name, NULL, 10),
                             .bytes = name.text};
        RES_TRY(sink(context, &record, err));
    }
    return RES_OK;
}

/* The path in a line of /proc/PID/maps; NULL unless the line maps code. */
static const char *parse_map(const char *line, res_map_record *map)
{
    uint64_t end;
    char access[5];
    unsigned major;
    unsigned minor;
    int path_at;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &map->start,
               &end, access, &map->file_offset, &major, &minor, &map->inode, &path_at) != 7 ||
        !strchr(access, 'x'))
        return NULL;
    map->size = end - map->start;
    map->device = makedev(major, minor);
    return line[path_at] ? line + path_at : "//anon";
}

bool res_host_read_map_line(int32_t pid, const char *line, res_record *record)
{
    res_map_record map = {0};
    const char *path = parse_map(line, &map);
    if (!path)
        return false;
    *record = map_record(pid, path, map);
    record->byte_count = strlen(path) + 1;
    return true;
}

/* Gives every map, or those of `only_path` if that is not NULL. */
static res_status describe_maps(int32_t pid, int32_t tid, const char *only_path,
                                res_record_sink *sink, void *context, res_error *err)
{
    RES_SCOPED(lines_close) lines maps = lines_of_process(tid, "maps");
    while (next_line(&maps)) {
        res_record record;
        if (!res_host_read_map_line(pid, maps.text, &record) ||
            (only_path && !res_text_equals(record.bytes, only_path)))
            continue;
        RES_TRY(sink(context, &record, err));
        if (only_path)
            break;
    }
    return RES_OK;
}

res_status res_host_describe_process(int32_t pid, res_record_sink *sink, void *context,
                                     res_error *err)
{
    char link[PATH_MAX];
    char program[PATH_MAX] = "";
    int32_t tid = res_host_live_thread(pid);
    snprintf(link, sizeof link, "/proc/%d/exe", tid);
    RES_TRY(describe_threads(pid, sink, context, err));
    if (readlink(link, program, sizeof program - 1) > 0)
        RES_TRY(describe_maps(pid, tid, program, sink, context, err));
    return describe_maps(pid, tid, NULL, sink, context, err);
}

bool res_host_file_is_remade(const char *path, uint64_t inode_generation)
{
    RES_SCOPED(fclose_scoped) FILE *file = res_open_regular(path);
    uint32_t generation[2] = {0}; /* the request speaks of a long, and file systems write an int */
    return file && ioctl(fileno(file), FS_IOC_GETVERSION, generation) == 0 && generation[0] &&
           generation[0] != inode_generation;
}

bool res_host_process_is_older(int32_t pid, int64_t unix_ns)
{
    enum { FIELDS_FROM_NAME_TO_START = 20 };
    RES_SCOPED(lines_close) lines stat = lines_of_process(pid, "stat");
    const char *field = next_line(&stat) ? strrchr(stat.text, ')') : NULL;
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
        field = strchr(field + 1, ' ');
    struct timespec now;
    struct timespec uptime;
    if (!field || clock_gettime(CLOCK_REALTIME, &now) || clock_gettime(CLOCK_BOOTTIME, &uptime))
        return false;
    int64_t start_ns = strtoll(field, NULL, 10) * (1000000000 / sysconf(_SC_CLK_TCK));
    return res_file_time_ns(now) - res_file_time_ns(uptime) + start_ns < unix_ns;
}

int32_t res_host_inner_pid(int32_t pid)
{
    RES_SCOPED(lines_close) lines status = lines_of_process(pid, "status");
    while (next_line(&status)) {
        if (res_text_starts_with(status.text, "NSpid:\t"))
            return (int32_t)strtol(strrchr(status.text, '\t'), NULL, 10);
    }
    return pid;
}

int res_host_open_other_tmp(int32_t pid)
{
    char path[PATH_MAX];
    struct stat theirs;
    struct stat ours;
    snprintf(path, sizeof path, "/proc/%d/root/tmp", res_host_live_thread(pid));
    if (stat(path, &theirs) != 0 ||
        (stat("/tmp", &ours) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
        return -1;
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}
