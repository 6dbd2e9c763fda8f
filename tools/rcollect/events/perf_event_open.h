/* The perf_event_open system call, and what lies behind its refusals. */
#ifndef RCOLLECT_EVENTS_PERF_EVENT_OPEN_H
#define RCOLLECT_EVENTS_PERF_EVENT_OPEN_H

#include "rcollect/events/event_spec.h"

#include <sys/types.h>

enum { KERNEL_SELF = 0, KERNEL_ANY = -1, KERNEL_NO_GROUP = -1 };

/* Returns a descriptor that closes on exec, or -1 with errno set. */
int kernel_open_event(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd);

/* The same for the threads of the cgroup whose folder is open, and of those below it. */
int kernel_open_cgroup_event(const struct perf_event_attr *attr, int cgroup_fd, int cpu,
                             int group_fd);

/* Whether the event opens for this thread. */
bool kernel_accepts(const struct perf_event_attr *attr);

/* An event that counts nothing and that every user may open, on the clock of our time lines. */
struct perf_event_attr kernel_dummy_event(void);

/* Whether the cores' PMU opens only events that leave guests out, as Apple's does. */
bool kernel_counts_only_host(void);

/* Why there are no hardware counters, or NULL if there are. */
const char *kernel_explain_no_pmu(void);

/* Fails, naming the cause, if this process may not use perf_event_open at all. */
RES_MUST_USE res_status kernel_check_access(res_error *err);

/* Explains why `spec` did not open for `tid`: a thread, KERNEL_SELF or KERNEL_ANY. */
RES_MUST_USE res_status kernel_explain_refusal(const event_spec *spec, pid_t tid, int refusal,
                                               res_error *err);

#endif
