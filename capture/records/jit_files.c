#include "capture/records/jit_files.h"

#include "capture/records/host.h"
#include "capture/symbols/elf_file.h"
#include "support/text.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

/* The lines of a live map get their times from these looks. */
static const uint64_t LOOK_INTERVAL_NS = 5000000;

/* A finished jitdump is read only so far ahead of the samples, which keeps look-ups short. */
static const uint64_t READ_AHEAD_NS = 1000000000;

void res_jit_files_init(res_jit_files *files, const res_pipeline_opts *opts, int32_t pid,
                        uint64_t born_ns)
{
    *files = (res_jit_files){opts, pid, pid, .held_folder = -1,
                             .map = {.is_watched = opts->is_live, .born_ns = born_ns}};
}

void res_jit_files_deinit(res_jit_files *files)
{
    if (files->held_folder >= 0)
        close(files->held_folder);
    free(files->map_path);
    free(files->dump_name);
    res_jit_table_deinit(&files->map.table);
    res_jitdump_deinit(&files->dump);
}

/* Whether /proc shows the recorded process, and not a later one with its pid. */
static bool is_running(const res_jit_files *files)
{
    const res_pipeline_opts *opts = files->opts;
    return opts->is_live ||
           (opts->is_same_host && res_host_process_is_older(files->pid, opts->start_unix_ns));
}

void res_jit_files_hold_folder(res_jit_files *files)
{
    if (files->has_sought_folder || !is_running(files))
        return;
    files->has_sought_folder = true;
    files->held_folder = res_host_open_other_tmp(files->pid);
    files->inner_pid = res_host_inner_pid(files->pid);
}

static bool RES_PRINTF(2) exists(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return access(path, F_OK) == 0;
}

/* ---- The jitdump ---- */

bool res_is_jitdump_path(const char *path)
{
    return fnmatch("jit-[0-9]*.dump", res_base_name(path), 0) == 0;
}

res_status res_jit_files_open_dump(res_jit_files *files, const char *recorded,
                                   bool has_monotonic_clock, res_error *err)
{
    if (files->dump_name)
        return RES_OK;
    const char *name = res_base_name(recorded);
    if (!(files->dump_name = strdup(name)))
        return res_fail_memory(err);
    files->inner_pid = (int32_t)strtol(name + strlen("jit-"), NULL, 10);
    const char *symfs = files->opts->search.symfs;
    char path[PATH_MAX];
    if ((symfs && (exists(path, "%s%s", symfs, recorded) || exists(path, "%s/%s", symfs, name))) ||
        (is_running(files) &&
         exists(path, "/proc/%d/root%s", res_host_live_thread(files->pid), recorded)) ||
        (files->opts->is_same_host && exists(path, "%s", recorded)))
        files->dump = (res_jitdump){res_open_regular(path), has_monotonic_clock};
    return RES_OK;
}

/* ---- The map ---- */

static res_status lists_code_in(const char *path, const res_mapping *mapping, bool *does,
                                res_error *err)
{
    res_perf_map_file map = {0};
    res_status status = res_perf_map_read(&map, path, true, err);
    *does = false;
    for (size_t i = 0; i < map.table.codes.count && !*does; i++)
        *does = map.table.codes.items[i].start - mapping->start < mapping->end - mapping->start;
    res_jit_table_deinit(&map.table);
    return status;
}

static int is_map_name(const struct dirent *entry)
{
    return fnmatch("perf-[0-9]*.map", entry->d_name, 0) == 0;
}

/* A process in a container names its map by a pid that perf does not record. Addresses are random,
 * so if just one map in the container's /tmp lists code in its memory, that is taken for its own.
 */
static res_status guess_map(res_jit_files *files, const res_mapping *mapping, char path[PATH_MAX],
                            res_error *err)
{
    enum { MOST_MAPS = 16 };
    const char *symfs = files->opts->search.symfs;
    RES_AUTO_FREE struct dirent **entries = NULL;
    int count = exists(path, "%s/tmp", symfs) ? scandir(path, &entries, is_map_name, NULL) : 0;
    int fitting = 0;
    res_status status = RES_OK;
    for (int i = 0; i < count; i++) {
        char candidate[PATH_MAX];
        bool fits = false;
        if (count <= MOST_MAPS && status == RES_OK &&
            exists(candidate, "%s/tmp/%s", symfs, entries[i]->d_name))
            status = lists_code_in(candidate, mapping, &fits, err);
        if (fits && fitting++ == 0)
            memcpy(path, candidate, PATH_MAX);
        free(entries[i]);
    }
    files->is_map_guessed = fitting == 1;
    return status;
}

static res_status seek_map(res_jit_files *files, const res_mapping *mapping, res_error *err)
{
    const res_pipeline_opts *opts = files->opts;
    const char *symfs = opts->search.symfs;
    files->has_sought_map = true;
    res_jit_files_hold_folder(files);
    int32_t pid = files->inner_pid;
    char path[PATH_MAX];
    bool is_found = symfs && (exists(path, "%s/tmp/perf-%d.map", symfs, pid) ||
                              exists(path, "%s/perf-%d.map", symfs, pid));
    if (!is_found && files->held_folder >= 0)
        is_found = exists(path, "/proc/self/fd/%d/perf-%d.map", files->held_folder, pid);
    else if (!is_found && opts->is_same_host)
        is_found = exists(path, "/tmp/perf-%d.map", pid);
    if (!is_found && symfs && !opts->is_live && !files->dump.stream)
        RES_TRY(guess_map(files, mapping, path, err));
    if (!is_found && !files->is_map_guessed && !opts->is_live)
        return RES_OK;
    files->map_path = strdup(path);
    return files->map_path ? res_perf_map_read(&files->map, path, !opts->is_live, err)
                           : res_fail_memory(err);
}

/* ---- Both ---- */

res_status res_jit_files_follow(res_jit_files *files, const res_mapping *mapping, uint64_t time_ns,
                                res_error *err)
{
    bool is_live = files->opts->is_live;
    uint64_t now_ns = is_live ? res_jit_now_ns() : time_ns;
    if (now_ns < files->next_read_ns && (!is_live || time_ns <= files->map.looked_ns))
        return RES_OK;
    if (!files->has_sought_map)
        RES_TRY(seek_map(files, mapping, err));
    else if (is_live)
        RES_TRY(res_perf_map_read(&files->map, files->map_path, false, err));
    files->next_read_ns = now_ns + (is_live ? LOOK_INTERVAL_NS : READ_AHEAD_NS);
    RES_TRY(res_jitdump_read(&files->dump, files->next_read_ns + READ_AHEAD_NS, err));
    files->is_dump_buffered |= is_live && files->dump.is_cut;
    return RES_OK;
}

res_status res_jit_files_read_rest(res_jit_files *files, res_error *err)
{
    if (files->map_path)
        RES_TRY(res_perf_map_read(&files->map, files->map_path, true, err));
    return res_jitdump_read(&files->dump, UINT64_MAX, err);
}

bool res_jit_files_describe_map(const res_jit_files *files, char *text, size_t size)
{
    if (!files->map_path || files->dump.table.codes.count)
        return false;
    const char *name = res_base_name(files->map_path);
    if (res_perf_map_describe(&files->map, name, text, size))
        return true;
    snprintf(text, size, "took %s for the map of process %d, since its addresses fit", name,
             files->pid);
    return files->is_map_guessed;
}

bool res_jit_files_describe_dump(const res_jit_files *files, char *text, size_t size)
{
    const res_jitdump *dump = &files->dump;
    const char *name = files->dump_name;
    if (!name)
        return false;
    if (!dump->stream)
        snprintf(text, size, "no names from %s: it was not found or cannot be read", name);
    else if (dump->is_cut && files->opts->is_live)
        snprintf(text, size,
                 "%s: its last records were still in the runtime's buffer, so the newest code has "
                 "no name or an earlier one's, unless a perf map names it",
                 name);
    else if (dump->damage || dump->is_cut)
        snprintf(text, size,
                 "%s: at byte %" PRIu64 ", %s, so later code has no name or an earlier one's", name,
                 dump->position, dump->damage ? dump->damage : "the file ends within a record");
    else if (!dump->table.codes.count)
        snprintf(text, size, "no names from %s: it lists no code", name);
    else
        return false;
    return true;
}
