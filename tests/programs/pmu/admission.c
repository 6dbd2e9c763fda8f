/* Which events the kernel opens. Each rule names its place in the source of Linux 6.1 or 6.12. */
#include "machine.h"

#include <errno.h>
#include <unistd.h>

enum {
    SLOTS = 0x400,
    MEM_LOADS = 0x1cd,
    MEM_LOADS_AUX = 0x8203,
    ANY_THREAD = 1 << 21,
    AMD_CYCLES = 0x76,
    AMD_OPS = 0xc1,
    PMU_TYPE_SHIFT = 32
};

static bool is_generic(const event *e)
{
    return e->attr.type == PERF_TYPE_HARDWARE || e->attr.type == PERF_TYPE_HW_CACHE;
}

static bool serves(const pmu *p, int cpu)
{
    return cpu < 0 || (cpu >= p->first_cpu && cpu <= p->last_cpu);
}

/* perf_allow_cpu, include/linux/perf_event.h */
static bool may_watch_cpus(void)
{
    return stand_in.paranoid < 0 ? geteuid() == 0 : stand_in.paranoid == 0;
}

/* perf_try_init_event, kernel/events/core.c: PERF_PMU_CAP_NO_EXCLUDE */
static bool excludes_any(const struct perf_event_attr *attr)
{
    return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_idle ||
           attr->exclude_guest || attr->exclude_host;
}

static int map_event(event *e)
{
    e->code = e->attr.config;
    if (!is_generic(e))
        return 0;
    uint64_t key = (uint64_t)e->attr.type << 32 | (uint32_t)e->attr.config;
    e->code = (uint64_t)fact_find(&e->pmu->generics, key, 0);
    return e->code ? 0 : ENOENT;
}

/* validate_group, in arch/x86/events/core.c and drivers/perf/arm_pmu.c. It tries the group on an
 * empty PMU, so it knows nothing of the watchdog's counter. */
static int validate_group(const event *e)
{
    const event *members[MAX_MEMBERS + 1];
    size_t count = e->leader == e ? 0 : list_members(e->leader, members);
    members[count++] = e;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (members[i]->pmu != e->pmu)
            return EINVAL;
        /* validate_event, arm_pmu.c: an event that is switched off takes no counter. */
        if (e->pmu->driver < ARM || !members[i]->attr.disabled || members[i]->attr.enable_on_exec)
            members[kept++] = members[i];
    }
    return fit_together(members, kept) ? 0 : EINVAL;
}

static bool has_member(const event *e, uint64_t code)
{
    const event *members[MAX_MEMBERS];
    for (size_t i = e->leader == e ? 0 : list_members(e->leader, members); i-- > 0;) {
        if (members[i]->code == code)
            return true;
    }
    return false;
}

/* intel_pmu_hw_config, arch/x86/events/intel/core.c */
static int init_intel(const event *e)
{
    bool has_metrics = fact_find(&e->pmu->masks, SLOTS, 0) > 0;
    bool is_metric = e->code >= 0x8000 && e->code <= 0x8700 && !(e->code & 0xff);
    if (has_metrics && is_metric &&
        (e->attr.sample_period || e->leader->code != SLOTS || e->leader->attr.sample_period))
        return EINVAL;
    if (e->pmu->needs_aux && e->code == MEM_LOADS && (e->attr.sample_type & PERF_SAMPLE_DATA_SRC) &&
        !has_member(e, MEM_LOADS_AUX))
        return ENODATA;
    return (e->code & ANY_THREAD) && !may_watch_cpus() ? EACCES : 0;
}

/* perf_ibs_init, arch/x86/events/amd/ibs.c. Before Linux 6.2 it has no context for tasks. */
static int init_ibs(const event *e)
{
    return excludes_any(&e->attr) || (e->pid >= 0 && stand_in.version < 602) ? EINVAL : 0;
}

/* x86_pmu_event_init and x86_pmu_hw_config, arch/x86/events/core.c */
static int init_x86(event *e)
{
    if (!serves(e->pmu, e->cpu) || map_event(e))
        return ENOENT;
    /* amd_pmu_hw_config, amd/core.c, leaves precise events to IBS, which takes two. */
    if (e->pmu->driver == AMD && e->attr.precise_ip)
        return e->attr.precise_ip > 2 || (e->code != AMD_CYCLES && e->code != AMD_OPS)
                   ? EOPNOTSUPP
                   : init_ibs(e);
    if ((int)e->attr.precise_ip > e->pmu->precision)
        return EOPNOTSUPP;
    if (e->attr.precise_ip && !e->attr.sample_period)
        return EINVAL;
    int refusal = e->pmu->driver == INTEL ? init_intel(e) : 0;
    return refusal ? refusal : validate_group(e);
}

/* armpmu_event_init, drivers/perf/arm_pmu.c */
static int init_arm(event *e)
{
    if (!serves(e->pmu, e->cpu) || map_event(e))
        return ENOENT;
    /* m1_pmu_set_event_filter, drivers/perf/apple_m1_cpu_pmu.c */
    if (e->pmu->driver == APPLE && !e->attr.exclude_guest)
        return EOPNOTSUPP;
    /* armv8pmu_set_event_filter, arch/arm64/kernel/perf_event.c */
    if (e->pmu->driver == ARM && e->attr.exclude_idle)
        return EOPNOTSUPP;
    return validate_group(e);
}

/* uncore_pmu_event_init, arch/x86/events/intel/uncore.c, and rapl_pmu_event_init, rapl.c */
static int init_uncore(event *e)
{
    map_event(e);
    if (e->attr.sample_period || e->pid >= 0 || e->cpu < 0 || excludes_any(&e->attr))
        return EINVAL;
    /* perf_event_open, kernel/events/core.c: a group has one hardware PMU. */
    return e->leader->pmu && e->leader->pmu != e->pmu ? EINVAL : 0;
}

static int try_pmu(event *e, const pmu *p)
{
    e->pmu = p;
    if (p->driver == UNCORE || p->driver == IBS)
        return e->attr.type != p->type ? ENOENT : p->driver == IBS ? init_ibs(e) : init_uncore(e);
    if (e->attr.type != p->type && !is_generic(e) &&
        (p->driver < ARM || e->attr.type != PERF_TYPE_RAW))
        return ENOENT;
    return p->driver < ARM ? init_x86(e) : init_arm(e);
}

static const pmu *find_pmu(uint32_t type)
{
    for (size_t i = 0; i < stand_in.pmu_count; i++) {
        if (stand_in.pmus[i].type == type)
            return &stand_in.pmus[i];
    }
    return NULL;
}

/* perf_init_event, kernel/events/core.c */
static int init_event(event *e)
{
    uint32_t chosen = is_generic(e) ? (uint32_t)(e->attr.config >> PMU_TYPE_SHIFT) : 0;
    const pmu *p = find_pmu(chosen ? chosen : e->attr.type);
    /* PERF_PMU_CAP_EXTENDED_HW_TYPE came to arm_pmu.c with Linux 6.6. */
    if (chosen && (!p || (p->driver >= ARM && stand_in.version < 606)))
        return ENOENT;
    if (p)
        return try_pmu(e, p);
    if (!is_generic(e) && e->attr.type != PERF_TYPE_RAW)
        return 0;
    for (size_t i = 0; i < stand_in.pmu_count; i++) {
        int refusal = try_pmu(e, &stand_in.pmus[i]);
        if (refusal != ENOENT)
            return refusal;
    }
    return ENOENT;
}

/* perf_event_open, perf_event_alloc and find_get_context, kernel/events/core.c */
int admit(event *e)
{
    if (!e->attr.exclude_kernel && stand_in.paranoid > 1)
        return EACCES;
    if (e->attr.inherit && (e->attr.sample_type & PERF_SAMPLE_READ) && stand_in.version < 612)
        return EINVAL;
    /* perf_trace_event_perm, kernel/trace/trace_event_perf.c. It exempts a task's own system
     * calls and uprobes, which the stand-in cannot tell from other tracepoints. */
    if (e->attr.type == PERF_TYPE_TRACEPOINT && (e->attr.sample_type & PERF_SAMPLE_RAW) &&
        stand_in.paranoid >= 0)
        return EPERM;
    int refusal = init_event(e);
    return !refusal && e->pid < 0 && stand_in.paranoid > 0 ? EACCES : refusal;
}
