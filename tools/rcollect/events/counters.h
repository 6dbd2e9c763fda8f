/* The events of a plan, opened for the threads or CPUs of one run. */
#ifndef RCOLLECT_EVENTS_COUNTERS_H
#define RCOLLECT_EVENTS_COUNTERS_H

#include "rcollect/events/rings.h"

#define COUNTERS_TRACKER UINT32_MAX
#define COUNTERS_SWITCHES (UINT32_MAX - 1)
#define COUNTERS_NO_CLOCK UINT32_MAX

typedef struct counter_reading {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t lost;
} counter_reading;

typedef struct counter {
    int fd;
    uint32_t event; /* its index in the plan, COUNTERS_TRACKER or COUNTERS_SWITCHES */
    uint64_t id;    /* by which its records name it */
    uint32_t clock; /* the index of its clock, or COUNTERS_NO_CLOCK */
    bool leads;
    bool may_wait; /* for a hardware counter: its own, or another of its group */
    counter_reading last;
} counter;

/* Measures how long a thread and its descendants run on one CPU, which is how long a hardware event
 * of theirs should count there. The event's own time enabled is no measure of that: it includes
 * some of their time on other CPUs, but not all. */
typedef struct cpu_clock {
    int fd;
    uint64_t last_ns;
    uint64_t gain_ns; /* between the last two readings */
} cpu_clock;

/* The part of the machine to which events for KERNEL_ANY are limited. The tracker never is: a
 * process may map its code elsewhere, and then move in. */
typedef struct machine_part {
    int cgroup_fd; /* -1 for all cgroups */
    res_ids cpus;  /* in rising order; none for all */
} machine_part;

typedef struct counter_set {
    const event_plan *plan;
    ring_set *rings; /* NULL if the events are only counted */
    RES_VEC(counter) counters;
    const machine_part *part; /* NULL for all of it */
    RES_VEC(cpu_clock) clocks;
} counter_set;

/* Opens every event, switched off, for a thread and all that it starts from now on, or for
 * KERNEL_ANY. A thread that has ended is passed over. */
RES_MUST_USE res_status counters_open(counter_set *set, pid_t tid, res_error *err);

/* Closes all events, with the copies that new threads inherited. The set can be used again. */
void counters_close(counter_set *set);

void counters_switch_tracker(const counter_set *set, bool is_on);
void counters_switch_events(const counter_set *set, bool is_on);

/* Ends the records of thread switches, and lets the samples go on. */
void counters_stop_switches(const counter_set *set);

/* Fills `totals`, which has a zeroed entry for each event, and counts the records that found
 * their ring full, all since the last call. That count stays 0 before Linux 6.0. */
RES_MUST_USE res_status counters_read(counter_set *set, res_counter *totals, uint64_t *lost,
                                      res_error *err);

/* Scales a count up to the whole time for which its event was enabled. */
res_counter counters_scale(res_counter raw);

#endif
