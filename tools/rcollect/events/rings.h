/* The kernel's ring buffers, one for each CPU, which all events of that CPU share. */
#ifndef RCOLLECT_EVENTS_RINGS_H
#define RCOLLECT_EVENTS_RINGS_H

#include "rcollect/events/plan.h"
#include "rcollect/events/record_queue.h"
#include "support/hash.h"

typedef struct ring {
    int fd; /* readable when the ring is a quarter full */
    struct perf_event_mmap_page *control;
    size_t data_bytes;
} ring;

/* A zeroed set is empty. */
typedef struct ring_set {
    const event_plan *plan;
    RES_VEC(ring) rings; /* in the order of the plan's CPUs */
    bool was_shrunk;     /* by the limit on locked memory */
    res_map event_of_id;
} ring_set;

/* Maps rings as large as the plan calls for and the limit on locked memory allows, alike in all
 * the sets. If `pinned` lists any CPUs, the others get the smallest rings. */
RES_MUST_USE res_status rings_open(ring_set *const *sets, size_t set_count, const event_plan *plan,
                                   const res_ids *pinned, res_error *err);

void rings_close(ring_set *set);

/* Sends the records of an opened event to the ring of the plan's CPU `cpu_index`. */
RES_MUST_USE res_status rings_connect(ring_set *set, size_t cpu_index, int fd, uint64_t id,
                                      uint32_t event, res_error *err);

/* Within a round of the queue, moves all records there. */
void rings_drain(ring_set *set, record_queue *queue);

#endif
