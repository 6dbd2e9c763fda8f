#include "rcollect/events/perf_event_open.h"

#include "rcollect/system.h"
#include "support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The highest values of kernel.perf_event_paranoid at which an ordinary user gets each. */
enum {
    PARANOID_FOR_FIELDS = -1,
    PARANOID_FOR_SYSTEM = 0,
    PARANOID_FOR_KERNEL = 1,
    PARANOID_FOR_USER = 2
};

enum { INTEL_ANY_THREAD = 1 << 21 };

static int open_event(const struct perf_event_attr *attr, int subject, int cpu, int group_fd,
                      unsigned long flags)
{
    struct perf_event_attr sized = *attr;
    sized.size = sizeof sized;
    return (int)syscall(SYS_perf_event_open, &sized, subject, cpu, group_fd,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

int kernel_open_event(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
    return open_event(attr, tid, cpu, group_fd, 0);
}

int kernel_open_cgroup_event(const struct perf_event_attr *attr, int cgroup_fd, int cpu,
                             int group_fd)
{
    return open_event(attr, cgroup_fd, cpu, group_fd, PERF_FLAG_PID_CGROUP);
}

bool kernel_accepts(const struct perf_event_attr *attr)
{
    int fd = kernel_open_event(attr, KERNEL_SELF, KERNEL_ANY, KERNEL_NO_GROUP);
    return fd >= 0 && close(fd) == 0;
}

struct perf_event_attr kernel_dummy_event(void)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .exclude_callchain_kernel = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

static int64_t paranoid_level(void)
{
    return system_perf_setting("paranoid", INT64_MIN);
}

static res_status blame_paranoid(const char *what, int needed, res_error *err)
{
    return res_fail(err, RES_E_UNSUPPORTED,
                    "%s is not permitted: kernel.perf_event_paranoid is %" PRId64
                    ", and it takes %d or less, or CAP_PERFMON",
                    what, paranoid_level(), needed);
}

res_status kernel_check_access(res_error *err)
{
    struct perf_event_attr dummy = kernel_dummy_event();
    if (kernel_accepts(&dummy))
        return RES_OK;
    int refusal = errno;
    if (refusal == EACCES && paranoid_level() > PARANOID_FOR_USER)
        return blame_paranoid("perf_event_open", PARANOID_FOR_USER, err);
    /* The kernel itself would answer a call without an event with EFAULT. */
    system_text seccomp;
    if (syscall(SYS_perf_event_open, NULL, 0, 0, -1, 0) < 0 && errno != EFAULT &&
        system_read_field(&seccomp, "Seccomp", "/proc/self/status") &&
        !res_text_equals(seccomp.text, "0"))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "perf_event_open is denied by a seccomp filter, as is usual in containers; "
                        "Docker allows it with --cap-add PERFMON");
    if (refusal == ENOSYS)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "this kernel has no perf_event_open (CONFIG_PERF_EVENTS)");
    errno = refusal;
    if (refusal == EACCES || refusal == EPERM)
        return res_fail_errno(err, "perf_event_open is denied by a security module or sandbox");
    return res_fail_errno(err, "perf_event_open failed");
}

/* Tries another attr in the place of the event. */
static bool opens_instead(const event_spec *spec, pid_t tid, const struct perf_event_attr *attr)
{
    int cpu = spec->cpus ? (int)strtol(spec->cpus, NULL, 10) : tid == KERNEL_ANY ? 0 : KERNEL_ANY;
    int fd = kernel_open_event(attr, tid == KERNEL_ANY ? tid : KERNEL_SELF, cpu, KERNEL_NO_GROUP);
    return fd >= 0 && close(fd) == 0;
}

static bool is_denied_sibling(const event_spec *spec)
{
    struct perf_event_attr own_thread = spec->attr;
    own_thread.config &= ~(uint64_t)INTEL_ANY_THREAD;
    return spec->attr.type == PERF_TYPE_RAW && own_thread.config != spec->attr.config &&
           !opens_instead(spec, KERNEL_SELF, &spec->attr) &&
           opens_instead(spec, KERNEL_SELF, &own_thread);
}

static res_status explain_denial(const event_spec *spec, pid_t tid, res_error *err)
{
    if (tid == KERNEL_ANY && paranoid_level() > PARANOID_FOR_SYSTEM)
        return blame_paranoid("recording the whole machine, a CPU or a cgroup", PARANOID_FOR_SYSTEM,
                              err);
    if (is_denied_sibling(spec))
        return blame_paranoid("counting for both threads of a core", PARANOID_FOR_SYSTEM, err);
    if (tid > 0)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "attaching to %d is not permitted: a process of another user, or one that "
                        "cannot be traced, takes CAP_PERFMON or CAP_SYS_PTRACE",
                        tid);
    if (!spec->attr.exclude_kernel && paranoid_level() > PARANOID_FOR_KERNEL)
        return blame_paranoid("recording kernel mode", PARANOID_FOR_KERNEL, err);
    if ((spec->attr.sample_type & PERF_SAMPLE_RAW) && paranoid_level() > PARANOID_FOR_FIELDS)
        return blame_paranoid("reading its fields", PARANOID_FOR_FIELDS, err);
    return res_fail(err, RES_E_UNSUPPORTED, "this event is not permitted without CAP_SYS_ADMIN");
}

static bool counts_cycles(bool excludes_guests)
{
    struct perf_event_attr cycles = kernel_dummy_event();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    cycles.exclude_guest = excludes_guests;
    return kernel_accepts(&cycles);
}

bool kernel_counts_only_host(void)
{
    return !counts_cycles(false) && counts_cycles(true);
}

const char *kernel_explain_no_pmu(void)
{
    return counts_cycles(false) || counts_cycles(true)
               ? NULL
               : "this machine has no hardware counters (no PMU), as is usual in virtual machines";
}

/* Finds the part of the request that the kernel minds by leaving each out in turn. */
static const char *unsupported_part(const event_spec *spec, pid_t tid)
{
    struct perf_event_attr attr = spec->attr;
    if (spec->group && opens_instead(spec, tid, &attr))
        return "it does not fit in its group, which has too many events or mixes PMUs";
    attr.precise_ip = 0;
    if (spec->attr.precise_ip && opens_instead(spec, tid, &attr))
        return "this machine cannot sample it that precisely; :P takes the best that it can";
    attr = spec->attr;
    attr.exclude_idle = 0;
    if (spec->attr.exclude_idle && opens_instead(spec, tid, &attr))
        return "its PMU cannot leave idle time out; drop the modifier I";
    attr.exclude_guest = 1;
    attr.exclude_host = 0;
    if (spec->has_guest_modes && opens_instead(spec, tid, &attr))
        return "its PMU cannot count in guests; drop the modifier G";
    attr = (struct perf_event_attr){.type = attr.type,
                                    .config = attr.config,
                                    .config1 = attr.config1,
                                    .config2 = attr.config2,
                                    .disabled = 1,
                                    .exclude_kernel = attr.exclude_kernel};
    if (spec->attr.sample_period && opens_instead(spec, tid, &attr))
        return "it can be counted (--count), but not sampled";
    attr.exclude_kernel = 0;
    if (spec->has_modes && opens_instead(spec, tid, &attr))
        return "its PMU cannot tell user mode from kernel mode; drop the modifier";
    if (spec->core && spec->is_part)
        return "this kind of core does not support it; rcollect --list shows what each kind has";
    if (tid != KERNEL_ANY && spec->cpus && opens_instead(spec, KERNEL_ANY, &attr))
        return "it can be counted only for the whole machine (-a --count)";
    if (tid != KERNEL_ANY && spec->cpus && !spec->core && !event_is_of_cores(&attr))
        return "this machine does not support it, or only for the whole machine (-a --count)";
    return "this machine does not support it (see rcollect --list)";
}

static res_status explain_unsupported(const event_spec *spec, pid_t tid, res_error *err)
{
    const char *no_pmu = event_is_of_cores(&spec->attr) ? kernel_explain_no_pmu() : NULL;
    if (no_pmu)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s; cpu-clock and page-faults work (see rcollect --list)", no_pmu);
    return res_fail(err, RES_E_UNSUPPORTED, "%s", unsupported_part(spec, tid));
}

static res_status explain(const event_spec *spec, pid_t tid, int refusal, res_error *err)
{
    struct rlimit files;
    switch (refusal) {
    case EACCES:
    case EPERM:
        return explain_denial(spec, tid, err);
    case EMFILE:
        getrlimit(RLIMIT_NOFILE, &files);
        return res_fail(err, RES_E_LIMIT,
                        "the limit of %ju open files (ulimit -Hn) is too low: each event takes one "
                        "for every thread and CPU",
                        (uintmax_t)files.rlim_cur);
    case ENOENT:
    case ENODEV:
    case EINVAL:
    case EOPNOTSUPP:
        return explain_unsupported(spec, tid, err);
    default:
        errno = refusal;
        return res_fail_errno(err, "cannot open the event");
    }
}

res_status kernel_explain_refusal(const event_spec *spec, pid_t tid, int refusal, res_error *err)
{
    res_status status = explain(spec, tid, refusal, err);
    if (spec->name)
        res_error_prefix(err, "%s", spec->name);
    return status;
}
