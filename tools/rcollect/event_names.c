#include "rcollect/event_names.h"

#include "support/text.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define PMU_FOLDER "bus/event_source/devices"

enum { MAX_SPELLINGS = 5, SOFTWARE_CGROUP_SWITCHES = 11 };

/* Tables of these are indexed by the kernel's numbers. The first spelling is the usual one. */
typedef const char *spellings[MAX_SPELLINGS];

static const spellings hardware_events[] = {
    [PERF_COUNT_HW_CPU_CYCLES] = {"cycles", "cpu-cycles"},
    [PERF_COUNT_HW_INSTRUCTIONS] = {"instructions"},
    [PERF_COUNT_HW_CACHE_REFERENCES] = {"cache-references"},
    [PERF_COUNT_HW_CACHE_MISSES] = {"cache-misses"},
    [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = {"branches", "branch-instructions"},
    [PERF_COUNT_HW_BRANCH_MISSES] = {"branch-misses"},
    [PERF_COUNT_HW_BUS_CYCLES] = {"bus-cycles"},
    [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = {"stalled-cycles-frontend", "idle-cycles-frontend"},
    [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = {"stalled-cycles-backend", "idle-cycles-backend"},
    [PERF_COUNT_HW_REF_CPU_CYCLES] = {"ref-cycles"}};

static const spellings software_events[] = {
    [PERF_COUNT_SW_CPU_CLOCK] = {"cpu-clock"},
    [PERF_COUNT_SW_TASK_CLOCK] = {"task-clock"},
    [PERF_COUNT_SW_PAGE_FAULTS] = {"page-faults", "faults"},
    [PERF_COUNT_SW_CONTEXT_SWITCHES] = {"context-switches", "cs"},
    [PERF_COUNT_SW_CPU_MIGRATIONS] = {"cpu-migrations", "migrations"},
    [PERF_COUNT_SW_PAGE_FAULTS_MIN] = {"minor-faults"},
    [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = {"major-faults"},
    [PERF_COUNT_SW_ALIGNMENT_FAULTS] = {"alignment-faults"},
    [PERF_COUNT_SW_EMULATION_FAULTS] = {"emulation-faults"},
    [SOFTWARE_CGROUP_SWITCHES] = {"cgroup-switches"}};

static const spellings caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = {"L1-dcache", "l1-d", "l1d", "L1-data"},
    [PERF_COUNT_HW_CACHE_L1I] = {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    [PERF_COUNT_HW_CACHE_LL] = {"LLC", "L2"},
    [PERF_COUNT_HW_CACHE_DTLB] = {"dTLB", "d-tlb", "Data-TLB"},
    [PERF_COUNT_HW_CACHE_ITLB] = {"iTLB", "i-tlb", "Instruction-TLB"},
    [PERF_COUNT_HW_CACHE_BPU] = {"branch", "bpu", "btb", "bpc"},
    [PERF_COUNT_HW_CACHE_NODE] = {"node"}};

static const spellings cache_operations[] = {
    [PERF_COUNT_HW_CACHE_OP_READ] = {"load", "loads", "read"},
    [PERF_COUNT_HW_CACHE_OP_WRITE] = {"store", "stores", "write"},
    [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetch", "prefetches", "speculative-read",
                                         "speculative-load"}};

static const spellings cache_results[] = {
    [PERF_COUNT_HW_CACHE_RESULT_ACCESS] = {"refs", "Reference", "ops", "access"},
    [PERF_COUNT_HW_CACHE_RESULT_MISS] = {"misses", "miss"}};

/* ---- Generic events ---- */

/* If *rest starts with one of the table's words, moves past it and its dash. */
static bool take_word(const char **rest, const spellings *table, size_t count, uint64_t *number)
{
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < MAX_SPELLINGS && table[row][i]; i++) {
            size_t length = strlen(table[row][i]);
            if (strncasecmp(*rest, table[row][i], length) != 0)
                continue;
            const char *after = *rest + length;
            if (!*after || (*after == '-' && after[1])) {
                *rest = after + (*after == '-');
                *number = row;
                return true;
            }
        }
    }
    return false;
}

static bool find_whole(const char *name, const spellings *table, size_t count, uint64_t *number)
{
    return take_word(&name, table, count, number) && !*name;
}

static bool find_cache(const char *name, uint64_t *config)
{
    uint64_t cache;
    uint64_t operation = PERF_COUNT_HW_CACHE_OP_READ;
    uint64_t result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;
    if (!take_word(&name, caches, RES_COUNT_OF(caches), &cache))
        return false;
    take_word(&name, cache_operations, RES_COUNT_OF(cache_operations), &operation);
    take_word(&name, cache_results, RES_COUNT_OF(cache_results), &result);
    *config = cache | operation << 8 | result << 16;
    return !*name;
}

bool event_parse_raw(const char *name, uint64_t *config)
{
    if (*name++ != 'r')
        return false;
    name += res_text_starts_with(name, "0x") ? 2 : 0;
    size_t digits = strspn(name, "0123456789abcdefABCDEF");
    *config = strtoull(name, NULL, 16);
    return digits > 0 && digits <= 16 && !name[digits];
}

bool event_find_generic(const char *name, struct perf_event_attr *attr)
{
    uint64_t config;
    if (find_whole(name, hardware_events, RES_COUNT_OF(hardware_events), &config))
        attr->type = PERF_TYPE_HARDWARE;
    else if (find_whole(name, software_events, RES_COUNT_OF(software_events), &config))
        attr->type = PERF_TYPE_SOFTWARE;
    else if (find_cache(name, &config))
        attr->type = PERF_TYPE_HW_CACHE;
    else if (event_parse_raw(name, &config))
        attr->type = PERF_TYPE_RAW;
    else
        return false;
    attr->config = config;
    return true;
}

static res_status add_name(name_list *names, const char *name, res_error *err)
{
    if (!name)
        return res_fail_memory(err);
    return res_vec_push(names, name, err);
}

static res_status list_table(const spellings *table, size_t count, name_list *names, res_error *err)
{
    for (size_t row = 0; row < count; row++) {
        if (table[row][0])
            RES_TRY(add_name(names, table[row][0], err));
    }
    return RES_OK;
}

res_status event_list_generic(res_arena *texts, name_list *names, res_error *err)
{
    RES_TRY(list_table(software_events, RES_COUNT_OF(software_events), names, err));
    RES_TRY(list_table(hardware_events, RES_COUNT_OF(hardware_events), names, err));
    for (size_t c = 0; c < RES_COUNT_OF(caches); c++) {
        for (size_t o = 0; o < RES_COUNT_OF(cache_operations); o++) {
            const char *singular = cache_operations[o][0];
            const char *plural = cache_operations[o][1];
            RES_TRY(add_name(names, res_arena_printf(texts, "%s-%s", caches[c][0], plural), err));
            RES_TRY(add_name(names, res_arena_printf(texts, "%s-%s-misses", caches[c][0], singular),
                             err));
        }
    }
    return RES_OK;
}

/* ---- Events in sysfs ---- */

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
