/* Finds and follows processes that run without us, the machine, or a part of it. */
#ifndef RCOLLECT_TARGETS_ATTACH_H
#define RCOLLECT_TARGETS_ATTACH_H

#include "rcollect/events/counters.h"
#include "rcollect/targets/process_table.h"

typedef struct attach_target {
    const collect_options *options;
    process_list processes; /* those attached to, by rising pid; none for the whole machine */
    machine_part part;
    size_t watched;  /* the first of them that has not ended */
    int exit_fd;     /* readable once `watched` has ended; -1 where the kernel offers none */
    res_ids running; /* the pids that ran before the tracker did, so /proc must describe them */
    cpu_times used;  /* at the last target_update */
    bool has_times;
    uint64_t next_update_ns;
    system_text description; /* such as "process 12" */
    res_bytes command_text;
    RES_VEC(char *) command; /* of the first process; ends with NULL */
} attach_target;

/* Call target_close after a failure too. */
RES_MUST_USE res_status target_open(attach_target *target, const collect_options *options,
                                    res_error *err);

void target_close(attach_target *target);

/* Whether it is a cgroup or chosen CPUs. */
bool target_is_part_of_machine(const attach_target *target);

/* Reads its CPU times. False once all of it has ended. */
bool target_update(attach_target *target);

/* The same, but only as often as is cheap: the kernel visits every thread for a process's times. */
bool target_follow(attach_target *target);

/* Opens the events for all its threads, each exactly once, and switches the tracker on. With
 * --children, the descendants that run now join `processes`. */
RES_MUST_USE res_status target_attach(attach_target *target, counter_set *counters,
                                      const res_listener *listener, res_error *err);

#endif
