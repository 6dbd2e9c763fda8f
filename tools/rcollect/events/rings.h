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
    uint64_t followed;       /* the position up to which rings_follow has read */
    uint64_t switch_records; /* drained since their taker last zeroed this */
} ring;

typedef struct ring_turn {
    uint64_t time_ns; /* of the next record to follow */
    ring *ring;
} ring_turn;

/* A zeroed set is empty. */
typedef struct ring_set {
    const event_plan *plan;
    RES_VEC(ring) rings; /* in the order of the plan's CPUs */
    bool was_shrunk;     /* by the limit on locked memory */
    res_map event_of_id;
    RES_VEC(ring_turn) turns; /* room for rings_follow */
} ring_set;

/* Maps rings as large as the plan calls for and the limit on locked memory allows, alike in all
 * the sets. If `pinned` lists any CPUs, the others get the smallest rings. */
RES_MUST_USE res_status rings_open(ring_set *const *sets, size_t set_count, const event_plan *plan,
                                   const res_ids *pinned, res_error *err);

void rings_close(ring_set *set);

/* Sends the records of an opened event to the ring of the plan's CPU `cpu_index`. */
RES_MUST_USE res_status rings_connect(ring_set *set, size_t cpu_index, int fd, uint64_t id,
                                      uint32_t event, res_error *err);

/* What a record says of a thread. */
typedef struct ring_notice {
    uint32_t type; /* PERF_RECORD_* */
    uint16_t misc;
    int32_t pid;
    int32_t tid;
    int32_t parent_tid; /* of a fork */
    uint32_t event;     /* of a sample */
    uint64_t time_ns;
} ring_notice;

typedef void ring_follower(void *context, const ring_notice *notice);

/* Shows the records up to a time that has passed, once each and in order, and leaves them there. */
void rings_follow(ring_set *set, uint64_t until_ns, ring_follower *follow, void *context);

/* Within a round of the queue, moves the records up to a time there. With --wall, it moves only
 * those that have been followed, and drops the switches, whose cost must end here. */
void rings_drain(ring_set *set, record_queue *queue, uint64_t until_ns);

#endif
