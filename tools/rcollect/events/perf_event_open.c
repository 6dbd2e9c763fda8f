#include "rcollect/events/perf_event_open.h"

#include "rcollect/system.h"
#include "support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The highest values of kernel.perf_event_paranoid at which an ordinary user gets each. */
enum { PARANOID_FOR_SYSTEM = 0, PARANOID_FOR_KERNEL = 1, PARANOID_FOR_USER = 2 };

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

static res_status explain_denial(const event_spec *spec, pid_t tid, res_error *err)
{
    if (tid == KERNEL_ANY && paranoid_level() > PARANOID_FOR_SYSTEM)
        return blame_paranoid("recording the whole machine, a CPU or a cgroup", PARANOID_FOR_SYSTEM,
                              err);
    if (tid > 0)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "attaching to %d is not permitted: a process of another user, or one that "
                        "cannot be traced, takes CAP_PERFMON or CAP_SYS_PTRACE",
                        tid);
    if (!spec->attr.exclude_kernel && paranoid_level() > PARANOID_FOR_KERNEL)
        return blame_paranoid("recording kernel mode", PARANOID_FOR_KERNEL, err);
    return res_fail(err, RES_E_UNSUPPORTED, "this event is not permitted without CAP_SYS_ADMIN");
}

static bool lacks_pmu(const struct perf_event_attr *attr)
{
    struct perf_event_attr cycles = kernel_dummy_event();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    return (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
            attr->type == PERF_TYPE_RAW) &&
           !kernel_accepts(&cycles);
}

/* Finds the part of the request that the kernel minds by leaving each out in turn. */
static const char *unsupported_part(const event_spec *spec, pid_t tid)
{
    struct perf_event_attr attr = spec->attr;
    if (lacks_pmu(&attr))
        return "this machine has no hardware counters (no PMU), as is usual in virtual machines; "
               "cpu-clock and page-faults work (see rcollect --list)";
    if (spec->group && kernel_accepts(&attr))
        return "it does not fit in its group, which has too many events or mixes PMUs";
    attr.precise_ip = 0;
    if (spec->attr.precise_ip && kernel_accepts(&attr))
        return "this machine cannot sample it that precisely";
    attr = (struct perf_event_attr){.type = attr.type,
                                    .config = attr.config,
                                    .config1 = attr.config1,
                                    .config2 = attr.config2,
                                    .disabled = 1,
                                    .exclude_kernel = attr.exclude_kernel};
    if (spec->attr.sample_period && kernel_accepts(&attr))
        return "it can be counted (--count), but not sampled";
    attr.exclude_kernel = 0;
    if (spec->has_modes && kernel_accepts(&attr))
        return "its PMU cannot tell user mode from kernel mode";
    if (spec->cpus && tid != KERNEL_ANY)
        return "this machine does not support it, or only for the whole machine (-a --count)";
    return "this machine does not support it (see rcollect --list)";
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
        return res_fail(err, RES_E_UNSUPPORTED, "%s", unsupported_part(spec, tid));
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
