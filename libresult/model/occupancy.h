/* Adds a run's thread switches up to the time that it spent on 0, 1, 2... CPUs. */
#ifndef MODEL_OCCUPANCY_H
#define MODEL_OCCUPANCY_H

#include "support/hash.h"
#include "support/vec.h"

/* A zeroed one is empty. */
typedef struct res_occupancy {
    res_map running; /* tids */
    uint64_t time_ns;
    RES_VEC(uint64_t) busy_ns;
} res_occupancy;

void res_occupancy_deinit(res_occupancy *occupancy);

/* `cpu_count`, if known, bounds what a lost switch can do. */
RES_MUST_USE res_status res_occupancy_switch(res_occupancy *occupancy, uint64_t time_ns,
                                             int32_t tid, bool is_running, uint32_t cpu_count,
                                             res_error *err);

/* Counts what is left of the elapsed time as idle. */
void res_occupancy_end(res_occupancy *occupancy, uint64_t elapsed_ns);

#endif
