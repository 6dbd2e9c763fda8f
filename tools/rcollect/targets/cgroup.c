#include "rcollect/targets/cgroup.h"

#include "support/text.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MATCHES_SHOWN = 4 };

RES_DEFINE_SCOPED(FTS, fts_close)

/* The controller perf_event is in the hierarchy of version 2, unless one of version 1 has it. */
static bool find_hierarchy(system_text *folder)
{
    folder->text[0] = '\0';
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return false;
    char line[2 * PATH_MAX];
    for (struct mntent mount; getmntent_r(mounts, &mount, line, sizeof line);) {
        bool has_controller =
            res_text_equals(mount.mnt_type, "cgroup") && hasmntopt(&mount, "perf_event");
        if (has_controller || (res_text_equals(mount.mnt_type, "cgroup2") && !*folder->text))
            snprintf(folder->text, sizeof folder->text, "%s", mount.mnt_dir);
        if (has_controller)
            break;
    }
    endmntent(mounts);
    return *folder->text;
}

static const char *path_within(const system_text *hierarchy, const char *folder)
{
    const char *path = folder + strlen(hierarchy->text);
    return *path ? path : "/";
}

res_status cgroup_visit_all(cgroup_visitor *visit, void *context, res_error *err)
{
    system_text hierarchy;
    if (!find_hierarchy(&hierarchy))
        return RES_OK;
    RES_SCOPED(fts_close_scoped) FTS *walk = fts_open(
        (char *[]){hierarchy.text, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    if (!walk)
        return res_fail_errno(err, "%s: cannot read", hierarchy.text);
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        struct stat status; /* a cgroup's id is its folder's inode */
        if (entry->fts_info == FTS_D && stat(entry->fts_path, &status) == 0)
            RES_TRY(visit(context, status.st_ino, path_within(&hierarchy, entry->fts_path), err));
    }
    return RES_OK;
}

/* ---- Finding one ---- */

typedef struct search {
    const char *name;
    size_t match_count;
    system_text matches;
} search;

static res_status note_match(void *context, uint64_t id, const char *path, res_error *err)
{
    (void)id;
    (void)err;
    search *s = context;
    if (!res_text_equals(res_base_name(path), s->name) || s->match_count++ >= MAX_MATCHES_SHOWN)
        return RES_OK;
    size_t used = strlen(s->matches.text);
    snprintf(s->matches.text + used, sizeof s->matches.text - used, "%s%s", used ? ", " : "", path);
    return RES_OK;
}

/* The real path of PREFIX/PATH, if that is a folder of the hierarchy; else NULL. */
static char *resolve(const system_text *hierarchy, const char *prefix, const char *path)
{
    char joined[2 * PATH_MAX];
    snprintf(joined, sizeof joined, "%s%s%s/", prefix, *prefix ? "/" : "", path);
    RES_AUTO_FREE char *folder = realpath(joined, NULL);
    size_t length = strlen(hierarchy->text);
    bool is_inside = folder && res_text_starts_with(folder, hierarchy->text) &&
                     (folder[length] == '/' || !folder[length]);
    return is_inside ? RES_TAKE(folder) : NULL;
}

static res_status find_folder(const system_text *hierarchy, const char *name, char **folder,
                              res_error *err)
{
    if ((*folder = resolve(hierarchy, "", name)) ||
        (*folder = resolve(hierarchy, hierarchy->text, name)))
        return RES_OK;
    search s = {name};
    RES_TRY(cgroup_visit_all(note_match, &s, err));
    if (s.match_count > 1)
        return res_fail(err, RES_E_INVALID, "%zu cgroups are named '%s'; give the whole path: %s%s",
                        s.match_count, name, s.matches.text,
                        s.match_count > MAX_MATCHES_SHOWN ? ", ..." : "");
    if (s.match_count && (*folder = resolve(hierarchy, hierarchy->text, s.matches.text)))
        return RES_OK;
    return res_fail(err, RES_E_INVALID,
                    "there is no cgroup '%s' in %s, the hierarchy that perf events follow; "
                    "/proc/PID/cgroup shows that of a process",
                    name, hierarchy->text);
}

res_status cgroup_open(const char *name, int *fd, system_text *path, res_error *err)
{
    system_text hierarchy;
    if (!find_hierarchy(&hierarchy))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "--cgroup needs a mounted cgroup2, or a cgroup with the controller "
                        "perf_event");
    RES_AUTO_FREE char *folder = NULL;
    RES_TRY(find_folder(&hierarchy, name, &folder, err));
    *fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd < 0)
        return res_fail_errno(err, "%s: cannot open", folder);
    snprintf(path->text, sizeof path->text, "%s", path_within(&hierarchy, folder));
    return RES_OK;
}

/* ---- Following one ---- */

bool cgroup_exists(int fd)
{
    return faccessat(fd, "cgroup.procs", F_OK, 0) == 0;
}

bool cgroup_read_times(int fd, cpu_times *times)
{
    system_text stat;
    system_read(&stat, "/proc/self/fd/%d/cpu.stat", fd);
    const char *user = strstr(stat.text, "\nuser_usec ");
    const char *system = strstr(stat.text, "\nsystem_usec ");
    if (!user || !system)
        return false;
    *times = (cpu_times){1000 * strtoull(strchr(user, ' '), NULL, 10),
                         1000 * strtoull(strchr(system, ' '), NULL, 10)};
    return true;
}

/* ---- Members ---- */

static res_status list_members(int fd, const char *file_name, res_ids *ids, res_error *err)
{
    enum { MOST_LIST_BYTES = 64 << 20 };
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    RES_SCOPED(fts_close_scoped) FTS *walk = fts_open(
        (char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!walk)
        return res_fail_errno(err, "cannot read the cgroup");
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        RES_AUTO_VEC res_bytes list = {0};
        if (!res_text_equals(entry->fts_name, file_name) ||
            system_read_whole(entry->fts_path, MOST_LIST_BYTES, &list, NULL) != RES_OK)
            continue;
        for (char *rest = (char *)list.items, *line; (line = strsep(&rest, "\n")) && *line;)
            RES_TRY(res_vec_push(ids, (uint32_t)strtoul(line, NULL, 10), err));
    }
    return RES_OK;
}

res_status cgroup_list_processes(int fd, res_ids *pids, res_error *err)
{
    return list_members(fd, "cgroup.procs", pids, err);
}

res_status cgroup_list_threads(int fd, res_ids *tids, res_error *err)
{
    bool is_version_1 = faccessat(fd, "cgroup.threads", F_OK, 0) != 0;
    return list_members(fd, is_version_1 ? "tasks" : "cgroup.threads", tids, err);
}

/* Each line is ID:CONTROLLERS:PATH. That of version 2 is the last, and names no controllers. */
bool cgroup_of_thread(int32_t tid, system_text *path)
{
    system_text lines;
    system_read(&lines, "/proc/%d/cgroup", tid);
    const char *line = strstr(lines.text, "perf_event");
    line = line ? line : strstr(lines.text, "0::/");
    const char *start = line ? strchr(line, '/') : NULL;
    if (start)
        snprintf(path->text, sizeof path->text, "%.*s", (int)strcspn(start, "\n"), start);
    return start;
}
