#include "capture/symbols/perf_map.h"

#include "capture/symbols/elf_file.h"
#include "support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

static const uint64_t NS_PER_SECOND = 1000000000;

/* A file's time lags by up to a tick of the kernel, which is commonly this long. */
static const uint64_t TICK_NS = 4000000;

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t res_jit_now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* When the file was last written, by the monotonic clock. */
static uint64_t written_ns(const struct stat *status, uint64_t now_ns)
{
    uint64_t unix_ns = clock_ns(CLOCK_REALTIME);
    uint64_t file_ns = (uint64_t)res_file_time_ns(status->st_mtim);
    uint64_t age_ns = unix_ns > file_ns ? unix_ns - file_ns : 0;
    return now_ns > age_ns ? now_ns - age_ns : 0;
}

static uint64_t hash_tail(FILE *stream, off_t end)
{
    char tail[256];
    off_t size = end < (off_t)sizeof tail ? end : (off_t)sizeof tail;
    ssize_t got = pread(fileno(stream), tail, (size_t)size, end - size);
    return got > 0 ? res_hash_bytes(tail, (size_t)got, 0) : 0;
}

/* `code` has the line's times. */
static res_status read_line(res_perf_map_file *map, char *line, res_jit_code code, res_error *err)
{
    if (map->line_count++ == 0 && res_text_starts_with(line, "\xef\xbb\xbf"))
        line += 3;
    if (*line && !line[strspn(line, " \t\r\n")])
        return RES_OK;
    char *size_text;
    char *name;
    code.start = strtoull(line, &size_text, 16);
    code.size = strtoull(size_text, &name, 16);
    size_t gap = strspn(name, " \t");
    bool has_numbers = name != size_text;
    name += gap;
    name[strcspn(name, "\r\n")] = '\0';
    if (!has_numbers || !gap || !*name) {
        if (map->bad_line_count++ == 0)
            map->first_bad_line = map->line_count;
        return RES_OK;
    }
    RES_TRY(res_jit_table_name(&map->table, name, &code, err));
    const res_jit_code *known = res_jit_table_newest(&map->table, code.start);
    bool is_repeated = known && known->function == code.function && known->start == code.start &&
                       known->size == code.size &&
                       known == res_jit_table_newest(&map->table, code.start + code.size - 1);
    return is_repeated ? RES_OK : res_jit_table_add(&map->table, &code, err);
}

/* `times` holds for all lines, but the file's own time is that of the last one. */
static res_status read_lines(res_perf_map_file *map, FILE *stream, res_jit_code times,
                             uint64_t last_line_ns, bool is_last, res_error *err)
{
    RES_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    if (fseeko(stream, map->consumed_size, SEEK_SET) != 0)
        return RES_OK;
    while (map->consumed_size < map->seen_size) {
        ssize_t size = getline(&line, &capacity, stream);
        if (size <= 0 || (line[size - 1] != '\n' && !is_last))
            break;
        map->consumed_size += size;
        if (map->consumed_size == map->seen_size && times.earliest_ns < last_line_ns)
            times.earliest_ns = last_line_ns;
        RES_TRY(read_line(map, line, times, err));
    }
    return RES_OK;
}

static bool is_unchanged(const res_perf_map_file *map, const struct stat *status)
{
    return map->exists && status->st_ino == map->inode && status->st_size == map->seen_size &&
           status->st_mtim.tv_sec == map->seen_time.tv_sec &&
           status->st_mtim.tv_nsec == map->seen_time.tv_nsec;
}

/* The file is opened anew each time, so that thousands of processes cost no descriptors. */
res_status res_perf_map_read(res_perf_map_file *map, const char *path, bool is_last, res_error *err)
{
    res_jit_code times = {.earliest_ns = map->looked_ns, .latest_ns = UINT64_MAX};
    map->looked_ns = map->is_watched ? res_jit_now_ns() : 0;
    struct stat status;
    if (stat(path, &status) != 0 ||
        (is_unchanged(map, &status) && (!is_last || map->consumed_size == map->seen_size)))
        return RES_OK;
    RES_SCOPED(fclose_scoped) FILE *stream = res_open_regular(path);
    map->open_errno = stream ? 0 : errno;
    if (!stream)
        return RES_OK;

    /* The JVM writes its whole map anew, with code that may have come at any time since. */
    bool is_new = status.st_ino != map->inode || status.st_size < map->consumed_size ||
                  hash_tail(stream, map->consumed_size) != map->tail_hash;
    if (is_new && map->consumed_size) {
        times.earliest_ns = map->written_ns;
        map->consumed_size = 0;
        map->line_count = map->bad_line_count = 0;
    }
    map->exists = true;
    map->inode = status.st_ino;
    map->seen_size = status.st_size;
    map->seen_time = status.st_mtim;
    if (map->is_watched) {
        map->written_ns = written_ns(&status, res_jit_now_ns());
        times.latest_ns = map->written_ns + TICK_NS;
        if (times.latest_ns < times.earliest_ns)
            times.latest_ns = times.earliest_ns;
    }
    if (map->is_watched && map->written_ns + NS_PER_SECOND < map->born_ns)
        map->consumed_size = map->seen_size;
    RES_TRY(read_lines(map, stream, times, is_new ? 0 : map->written_ns, is_last, err));
    map->tail_hash = hash_tail(stream, map->consumed_size);
    return RES_OK;
}

bool res_perf_map_describe(const res_perf_map_file *map, const char *name, char *text, size_t size)
{
    if (map->open_errno)
        snprintf(text, size, "no names from %s: %s", name, strerror(map->open_errno));
    else if (map->bad_line_count)
        snprintf(text, size,
                 "%s: skipped %" PRIu64 " line%s without an address, a size and a name "
                 "(first at line %" PRIu64 ")",
                 name, map->bad_line_count, res_plural(map->bad_line_count), map->first_bad_line);
    else if (map->exists && !map->table.codes.count)
        snprintf(text, size, "no names from %s: %s", name,
                 map->seen_size && !map->line_count ? "it is older than its process"
                                                    : "it lists no code");
    else
        return false;
    return true;
}

void res_jit_anchor_format(int32_t pid, uint64_t base, char anchor[RES_JIT_ANCHOR_CAPACITY])
{
    snprintf(anchor, RES_JIT_ANCHOR_CAPACITY, "perf-%" PRId32 ".map@0x%" PRIx64, pid, base);
}

bool res_jit_anchor_parse(const char *anchor, int32_t *pid, uint64_t *base)
{
    if (!res_text_starts_with(anchor, "perf-"))
        return false;
    char *rest;
    *pid = (int32_t)strtol(anchor + strlen("perf-"), &rest, 10);
    if (!res_text_starts_with(rest, ".map@0x"))
        return false;
    *base = strtoull(rest + strlen(".map@"), &rest, 16);
    return !*rest;
}
