#include "capture/records/generic_events.h"

#include "support/error.h"
#include "support/text.h"

#include <stdio.h>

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
    [PERF_COUNT_SW_DUMMY] = {"dummy"},
    [PERF_COUNT_SW_BPF_OUTPUT] = {"bpf-output"},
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

bool res_perf_parse_raw(const char *name, uint64_t *config)
{
    if (*name++ != 'r')
        return false;
    name += res_text_starts_with(name, "0x") ? 2 : 0;
    size_t digits = strspn(name, "0123456789abcdefABCDEF");
    *config = strtoull(name, NULL, 16);
    return digits > 0 && digits <= 16 && !name[digits];
}

static bool counts_nothing(uint64_t software_event)
{
    return software_event == PERF_COUNT_SW_DUMMY || software_event == PERF_COUNT_SW_BPF_OUTPUT;
}

bool res_perf_generic_find(const char *name, struct perf_event_attr *attr)
{
    uint64_t config;
    if (find_whole(name, hardware_events, RES_COUNT_OF(hardware_events), &config))
        attr->type = PERF_TYPE_HARDWARE;
    else if (find_whole(name, software_events, RES_COUNT_OF(software_events), &config) &&
             !counts_nothing(config))
        attr->type = PERF_TYPE_SOFTWARE;
    else if (find_cache(name, &config))
        attr->type = PERF_TYPE_HW_CACHE;
    else if (res_perf_parse_raw(name, &config))
        attr->type = PERF_TYPE_RAW;
    else
        return false;
    attr->config = config;
    return true;
}

bool res_perf_generic_name(const struct perf_event_attr *attr, char name[RES_PERF_NAME_CAPACITY])
{
    /* On a hybrid CPU, the upper half picks the kind of core. */
    uint32_t config = (uint32_t)attr->config;
    uint8_t cache = (uint8_t)config;
    uint8_t operation = (uint8_t)(config >> 8);
    uint32_t result = config >> 16;
    if (attr->type == PERF_TYPE_HARDWARE && config < RES_COUNT_OF(hardware_events))
        return snprintf(name, RES_PERF_NAME_CAPACITY, "%s", hardware_events[config][0]);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < RES_COUNT_OF(software_events))
        return snprintf(name, RES_PERF_NAME_CAPACITY, "%s", software_events[config][0]);
    if (attr->type != PERF_TYPE_HW_CACHE || cache >= RES_COUNT_OF(caches) ||
        operation >= RES_COUNT_OF(cache_operations) || result >= RES_COUNT_OF(cache_results))
        return false;
    /* "loads", but "load-misses". */
    bool is_miss = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
    return snprintf(name, RES_PERF_NAME_CAPACITY, "%s-%s%s", caches[cache][0],
                    cache_operations[operation][!is_miss], is_miss ? "-misses" : "");
}

bool res_perf_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

res_event res_perf_describe(const struct perf_event_attr *attr, const char *name, uint32_t group)
{
    return (res_event){RES_SIZE(res_event),
                       .flags = RES_EVENT_PERF | (attr->exclude_kernel ? RES_EVENT_NO_KERNEL : 0) |
                                (attr->exclude_user ? RES_EVENT_NO_USER : 0),
                       .name = name,
                       .unit = res_perf_is_clock(attr) ? "nanoseconds" : "count",
                       .kind = res_perf_is_clock(attr) ? RES_KIND_CPU_TIME : RES_KIND_OTHER,
                       .period = attr->freq ? 0 : attr->sample_period,
                       .frequency_hz = attr->freq ? attr->sample_freq : 0,
                       .group = group,
                       .perf_type = attr->type,
                       .perf_config = attr->config};
}
