/* Estimates from a run's samples how many CPUs it kept busy, window by window. */
#ifndef AGGREGATE_CPU_LOAD_H
#define AGGREGATE_CPU_LOAD_H

#include "support/vec.h"

#include <result/reader.h>

typedef struct res_window {
    uint64_t index; /* it starts at index * window_ns */
    uint64_t cpu_ns;
} res_window;

/* A zeroed one is empty. */
typedef struct res_cpu_load {
    uint64_t window_ns;
    RES_VEC(res_window) windows; /* by rising index; idle ones are left out */
} res_cpu_load;

void res_cpu_load_deinit(res_cpu_load *load);

/* Leaves the load empty unless the run has a time line with samples of CPU time, or of cycles at a
 * fixed frequency. */
RES_MUST_USE res_status res_cpu_load_estimate(res_cpu_load *load, const res_result *result,
                                              uint32_t run, const res_cancel *cancel,
                                              res_error *err);

/* No machine has more. It bounds what a made-up file can have us allocate. */
#define RES_MAX_BUSY_CPUS 65536U

#endif
