/* The CPUs that the two commands of --together share. */
#ifndef RCOLLECT_TARGETS_PINNING_H
#define RCOLLECT_TARGETS_PINNING_H

#include "support/vec.h"

#include <sys/types.h>

/* A zeroed one pins nothing. */
typedef struct cpu_pinning {
    res_ids cpus; /* in rising order */
} cpu_pinning;

/* Takes `count` of the CPUs that we may use, and moves us to the rest, if any are left. Call it
 * before any thread is started. */
RES_MUST_USE res_status pinning_init(cpu_pinning *pinning, uint64_t count, res_error *err);

void pinning_deinit(cpu_pinning *pinning);

/* Confines a process, and all that it starts from now on. */
RES_MUST_USE res_status pinning_apply(const cpu_pinning *pinning, pid_t pid, res_error *err);

#endif
