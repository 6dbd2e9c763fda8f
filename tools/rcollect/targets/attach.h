/* A process that runs without us, or the whole machine: finding it, and following it. */
#ifndef RCOLLECT_TARGETS_ATTACH_H
#define RCOLLECT_TARGETS_ATTACH_H

#include "rcollect/events/counters.h"

typedef struct cpu_times {
    uint64_t user_ns;
    uint64_t system_ns;
} cpu_times;

typedef struct attach_target {
    pid_t pid;           /* KERNEL_ANY for the whole machine */
    int exit_fd;         /* readable once it has ended; -1 where the kernel offers none */
    uint64_t start_tick; /* tells it from a later process with its number */
    cpu_times used;      /* at the last target_update */
    res_bytes command_text;
    RES_VEC(char *) command; /* ends with NULL */
} attach_target;

/* Call target_close after a failure too. */
RES_MUST_USE res_status target_open(attach_target *target, const collect_options *options,
                                    res_error *err);

void target_close(attach_target *target);

/* Reads its CPU times. False once it has ended. */
bool target_update(attach_target *target);

/* Opens the events for all its threads, each exactly once. */
RES_MUST_USE res_status target_attach(const attach_target *target, counter_set *counters,
                                      const res_listener *listener, res_error *err);

#endif
