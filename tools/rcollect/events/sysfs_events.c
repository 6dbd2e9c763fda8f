#include "rcollect/events/sysfs_events.h"

#include "support/text.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define PMU_FOLDER "bus/event_source/devices"

static res_status add_name(name_list *names, const char *name, res_error *err)
{
    if (!name)
        return res_fail_memory(err);
    return res_vec_push(names, name, err);
}

bool event_read_pmu(system_text *out, const char *sysfs, const char *pmu, const char *folder,
                    const char *name)
{
    return system_read(out, "%s/" PMU_FOLDER "/%s/%s/%s", sysfs, pmu, folder, name);
}

/* Cuts the last part off a path, and returns it. */
static const char *pop_part(char *path)
{
    char *slash = strrchr(path, '/');
    *slash = '\0';
    return slash + 1;
}

static bool describes_alias(const char *file)
{
    return res_text_ends_with(file, ".scale") || res_text_ends_with(file, ".unit") ||
           res_text_ends_with(file, ".per-pkg") || res_text_ends_with(file, ".snapshot");
}

res_status event_list_aliases(const char *sysfs, const char *pattern, res_arena *texts,
                              name_list *names, res_error *err)
{
    char paths[PATH_MAX];
    snprintf(paths, sizeof paths, "%s/" PMU_FOLDER "/*/events/%s", sysfs, pattern);
    RES_SCOPED(globfree) glob_t found = {0};
    if (glob(paths, 0, NULL, &found) == GLOB_NOSPACE)
        return res_fail_memory(err);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *alias = pop_part(found.gl_pathv[i]);
        pop_part(found.gl_pathv[i]);
        const char *pmu = pop_part(found.gl_pathv[i]);
        if (!describes_alias(alias))
            RES_TRY(add_name(names, res_arena_printf(texts, "%s/%s/", pmu, alias), err));
    }
    return RES_OK;
}

res_status event_list_pmus(const char *sysfs, const char *pattern, res_arena *texts,
                           name_list *names, res_error *err)
{
    static const char *const affixes[][2] = {
        {"", ""}, {"", "_[0-9]*"}, {"uncore_", ""}, {"uncore_", "_[0-9]*"}};
    for (size_t form = 0; form < RES_COUNT_OF(affixes) && !names->count; form++) {
        char paths[PATH_MAX];
        snprintf(paths, sizeof paths, "%s/" PMU_FOLDER "/%s%s%s/type", sysfs, affixes[form][0],
                 pattern, affixes[form][1]);
        RES_SCOPED(globfree) glob_t found = {0};
        if (glob(paths, 0, NULL, &found) == GLOB_NOSPACE)
            return res_fail_memory(err);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            pop_part(found.gl_pathv[i]);
            RES_TRY(
                add_name(names, res_arena_printf(texts, "%s", pop_part(found.gl_pathv[i])), err));
        }
    }
    return RES_OK;
}

bool event_is_named_by_pmu(const char *sysfs, const char *pmu, uint64_t code)
{
    static const char term[] = "event=";
    char paths[PATH_MAX];
    snprintf(paths, sizeof paths, "%s/" PMU_FOLDER "/%s/events/*", sysfs, pmu);
    RES_SCOPED(globfree) glob_t found = {0};
    glob(paths, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        system_text alias;
        if (system_read(&alias, "%s", found.gl_pathv[i]) &&
            res_text_starts_with(alias.text, term) &&
            strtoull(alias.text + strlen(term), NULL, 0) == code)
            return true;
    }
    return false;
}

static res_status find_tracefs(const char *sysfs, char folder[PATH_MAX], res_error *err)
{
    snprintf(folder, PATH_MAX, "%s/kernel/tracing/events", sysfs);
    if (access(folder, R_OK | X_OK) == 0)
        return RES_OK;
    const char *cause = errno == EACCES ? "this user may not read" : "is not mounted at";
    snprintf(folder, PATH_MAX, "%s/kernel/debug/tracing/events", sysfs);
    if (access(folder, R_OK | X_OK) == 0)
        return RES_OK;
    return res_fail(err, RES_E_IO, "tracepoints need tracefs, which %s %s/kernel/tracing", cause,
                    sysfs);
}

res_status event_list_tracepoints(const char *sysfs, const char *system_pattern,
                                  const char *name_pattern, res_arena *texts, name_list *names,
                                  res_error *err)
{
    char folder[PATH_MAX];
    RES_TRY(find_tracefs(sysfs, folder, err));
    char paths[PATH_MAX];
    snprintf(paths, sizeof paths, "%s/%s/%s/id", folder, system_pattern, name_pattern);
    RES_SCOPED(globfree) glob_t found = {0};
    if (glob(paths, 0, NULL, &found) == GLOB_NOSPACE)
        return res_fail_memory(err);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        pop_part(found.gl_pathv[i]);
        const char *name = pop_part(found.gl_pathv[i]);
        const char *system = pop_part(found.gl_pathv[i]);
        RES_TRY(add_name(names, res_arena_printf(texts, "%s:%s", system, name), err));
    }
    return RES_OK;
}

res_status event_read_format(const char *sysfs, const char *name, res_bytes *format, res_error *err)
{
    enum { LARGEST_FILE = 1 << 20 };
    char folder[PATH_MAX];
    RES_TRY(find_tracefs(sysfs, folder, err));
    int system_length = (int)strcspn(name, ":");
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%.*s/%s/format", folder, system_length, name,
             name + system_length + 1);
    return system_read_whole(path, LARGEST_FILE, format, err);
}

res_status event_find_tracepoint(const char *sysfs, const char *name, struct perf_event_attr *attr,
                                 res_error *err)
{
    char folder[PATH_MAX];
    RES_TRY(find_tracefs(sysfs, folder, err));
    int system_length = (int)strcspn(name, ":");
    system_text id;
    if (!system_read(&id, "%s/%.*s/%s/id", folder, system_length, name, name + system_length + 1))
        return res_fail_errno(err, "cannot read the id of %s in %s", name, folder);
    attr->type = PERF_TYPE_TRACEPOINT;
    attr->config = strtoull(id.text, NULL, 10);
    return RES_OK;
}
