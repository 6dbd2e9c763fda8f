#include "rcollect/runtimes/cleanup.h"

#include "rcollect/runtimes/switches.h"
#include "rcollect/targets/process_table.h"
#include "support/hash.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAP_FOLDER "/tmp"

/* What was learnt of a map's process when the map appeared. */
typedef struct new_map {
    pid_t pid;
    bool is_of_command;
    bool is_folder_read_only;
    unsigned asked_for;
    char *working_folder; /* NULL if the process had gone */
} new_map;

struct runtime_cleanup {
    unsigned asked_for;
    time_t start;
    int inotify;
    int stop;
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* of the rest, and of reading `inotify` */
    RES_VEC(new_map) maps;
    char *folder_without_log; /* the first where V8 could not create ours */
    res_map running; /* the command's pids that outlived their run, and may yet write a map */
};

/* ---- Watching ---- */

static bool is_our_descendant(pid_t pid)
{
    enum { MOST_GENERATIONS = 1000 };
    process_stat process;
    for (int i = 0; i < MOST_GENERATIONS && pid != getpid() && process_read(pid, &process); i++)
        pid = process.parent;
    return pid == getpid();
}

static void note_new_file(runtime_cleanup *cleanup, const char *name)
{
    if (fnmatch("perf-[1-9]*.map", name, 0) != 0)
        return;
    char *end;
    long pid = strtol(name + strlen("perf-"), &end, 10);
    if (pid > INT32_MAX || !res_text_equals(end, ".map"))
        return;
    char link[64];
    snprintf(link, sizeof link, "/proc/%ld/cwd", pid);
    new_map map = {(pid_t)pid, .working_folder = realpath(link, NULL)};
    map.is_folder_read_only = map.working_folder && access(map.working_folder, W_OK) != 0;
    map.asked_for = switches_of_process(map.pid);
    map.is_of_command = is_our_descendant(map.pid);
    if (res_vec_push(&cleanup->maps, map, NULL) != RES_OK)
        free(map.working_folder);
}

static void read_events(runtime_cleanup *cleanup)
{
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t size; (size = read(cleanup->inotify, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            if (event->len)
                note_new_file(cleanup, event->name);
            at += sizeof *event + event->len;
        }
    }
}

/* A script may live for only a few milliseconds, which is less than a round of the recording. */
static void *watch(void *context)
{
    runtime_cleanup *cleanup = context;
    struct pollfd watched[] = {{cleanup->stop, POLLIN}, {cleanup->inotify, POLLIN}};
    while ((poll(watched, RES_COUNT_OF(watched), -1) > 0 || errno == EINTR) &&
           !watched[0].revents) {
        pthread_mutex_lock(&cleanup->lock);
        read_events(cleanup);
        pthread_mutex_unlock(&cleanup->lock);
    }
    return NULL;
}

static res_status start_watching(runtime_cleanup *cleanup, res_error *err)
{
    cleanup->stop = eventfd(0, EFD_CLOEXEC);
    cleanup->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (cleanup->stop < 0 || cleanup->inotify < 0 ||
        inotify_add_watch(cleanup->inotify, MAP_FOLDER, IN_CREATE) < 0)
        return res_fail_errno(err, "--runtimes cannot watch " MAP_FOLDER " with inotify");
    errno = pthread_create(&cleanup->thread, NULL, watch, cleanup);
    cleanup->has_thread = !errno;
    return errno ? res_fail_errno(err, "cannot start a thread") : RES_OK;
}

res_status cleanup_start(unsigned asked_for, runtime_cleanup **out, res_error *err)
{
    runtime_cleanup *cleanup;
    RES_TRY(res_allocate(&cleanup, 1, err));
    *cleanup = (runtime_cleanup){asked_for, time(NULL), .lock = PTHREAD_MUTEX_INITIALIZER};
    res_status status = start_watching(cleanup, err);
    if (status == RES_OK)
        *out = cleanup;
    else
        cleanup_finish(cleanup, NULL);
    return status;
}

/* ---- Removing ---- */

/* There is one for each worker thread. */
static void remove_v8_logs(const runtime_cleanup *cleanup, pid_t pid, const char *folder)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "isolate-0x*-%d-v8.log", pid);
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct stat status;
        if (fnmatch(pattern, entry->d_name, 0) == 0 &&
            fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && status.st_mtime >= cleanup->start)
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

static bool is_running(pid_t pid)
{
    process_stat process;
    return process_read(pid, &process) && !process.has_ended;
}

/* Returns false if the process still needs files that are ours. */
static bool remove_files(runtime_cleanup *cleanup, const new_map *map)
{
    char path[64];
    snprintf(path, sizeof path, MAP_FOLDER "/perf-%d.map", map->pid);
    unsigned files = switches_kind_of_map(path);
    files |= files == FILE_NODE_MAP ? FILE_V8_LOG : 0;
    files &= ~(cleanup->asked_for | map->asked_for);
    if ((files & FILE_V8_LOG) && map->is_folder_read_only && !cleanup->folder_without_log)
        cleanup->folder_without_log = strdup(map->working_folder);
    if (!files || is_running(map->pid))
        return !files;
    if (files & ~(unsigned)FILE_V8_LOG)
        unlink(path);
    if (files & FILE_DOTNET_MAP) { /* before .NET 8 */
        snprintf(path, sizeof path, MAP_FOLDER "/perfinfo-%d.map", map->pid);
        unlink(path);
    }
    if ((files & FILE_V8_LOG) && map->working_folder)
        remove_v8_logs(cleanup, map->pid, map->working_folder);
    if (files & FILE_V8_LOG)
        remove_v8_logs(cleanup, map->pid, ".");
    return true;
}

static res_status remove_ended(runtime_cleanup *cleanup, const res_pipeline_survey *survey,
                               res_error *err)
{
    RES_AUTO_VEC res_ids ended = {0};
    RES_TRY(res_vec_append(&ended, survey->ended.items, survey->ended.count, err));
    system_list_sort(&ended);
    for (size_t i = 0; i < ended.count; i++)
        res_map_remove(&cleanup->running, ended.items[i]);
    for (size_t i = 0; i < survey->running.count; i++)
        RES_TRY(res_map_put(&cleanup->running, survey->running.items[i], 0, err));
    read_events(cleanup);
    size_t kept = 0;
    for (size_t i = 0; i < cleanup->maps.count; i++) {
        new_map map = cleanup->maps.items[i];
        bool has_ended = system_list_has(&ended, (uint32_t)map.pid);
        map.is_of_command |= has_ended;
        if (has_ended && remove_files(cleanup, &map))
            free(map.working_folder);
        else
            cleanup->maps.items[kept++] = map;
    }
    cleanup->maps.count = kept;
    return RES_OK;
}

res_status cleanup_after_run(runtime_cleanup *cleanup, const res_pipeline_survey *survey,
                             res_error *err)
{
    if (!cleanup)
        return RES_OK;
    pthread_mutex_lock(&cleanup->lock);
    res_status status = remove_ended(cleanup, survey, err);
    pthread_mutex_unlock(&cleanup->lock);
    return status;
}

void cleanup_finish(runtime_cleanup *cleanup, const res_listener *listener)
{
    if (!cleanup)
        return;
    if (cleanup->has_thread) {
        eventfd_write(cleanup->stop, 1);
        pthread_join(cleanup->thread, NULL);
        read_events(cleanup);
    }
    size_t left = 0;
    pid_t first_left = 0;
    for (size_t i = 0; i < cleanup->maps.count; i++) {
        const new_map *map = &cleanup->maps.items[i];
        uint32_t unused;
        if ((map->is_of_command || res_map_get(&cleanup->running, (uint32_t)map->pid, &unused)) &&
            !remove_files(cleanup, map) && !left++)
            first_left = map->pid;
        free(map->working_folder);
    }
    if (left && listener)
        res_remark(listener,
                   "--runtimes leaves the files of %zu running process%s, such as " MAP_FOLDER
                   "/perf-%d.map",
                   left, left > 1 ? "es" : "", first_left);
    if (cleanup->folder_without_log && listener)
        res_remark(listener,
                   "--runtimes made Node print V8's log to its standard output, as it cannot write "
                   "to its working folder, %s",
                   cleanup->folder_without_log);
    free(cleanup->folder_without_log);
    system_close(&cleanup->inotify);
    system_close(&cleanup->stop);
    res_vec_deinit(&cleanup->maps);
    res_map_deinit(&cleanup->running);
    free(cleanup);
}
