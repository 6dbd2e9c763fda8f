/* Wall-clock time, as the draining thread sees it. Between the rounds, at the sampling rate, it
 * follows the switches in the rings and looks at a few threads that have begun to wait. */
#ifndef RCOLLECT_WALL_TRACKER_H
#define RCOLLECT_WALL_TRACKER_H

#include "rcollect/agent/link.h"
#include "rcollect/events/rings.h"
#include "rcollect/targets/attach.h"

#include <poll.h>

/* Without --wall there is none, so the functions take NULL. */
typedef struct wall_tracker wall_tracker;

typedef struct wall_job {
    const collect_options *options;
    ring_set *rings;
    const agent_link *agent;     /* may be NULL */
    const attach_target *target; /* NULL for a command */
} wall_job;

/* Fails, naming the cause, unless we may look at the threads that are to be recorded. */
RES_MUST_USE res_status wall_check_access(const attach_target *target, res_error *err);

RES_MUST_USE res_status wall_create(const wall_job *job, wall_tracker **out, res_error *err);

void wall_destroy(wall_tracker *wall);

/* Once the events are on: time counts from `begin_ns`. */
void wall_begin(wall_tracker *wall, uint64_t begin_ns);

/* Waits for the descriptors as ppoll does, and looks at threads meanwhile. To save waking up once
 * more, it returns at the last tick that comes in time. */
void wall_poll(wall_tracker *wall, struct pollfd *watched, size_t count, uint64_t wait_ns);

/* Shortly before the end: looks at every wait that has had no look. */
void wall_look_at_all(wall_tracker *wall);

/* Charges all time up to `end_ns`, which has passed, and none after it. */
void wall_end(wall_tracker *wall, uint64_t end_ns);

/* Within a round of the queue, in the place of rings_drain. Unless `file_end_ns` is
 * UINT64_MAX, all time up to then is charged, and what follows stands alone. */
void wall_drain(wall_tracker *wall, record_queue *queue, uint64_t file_end_ns);

/* After a file's last round: remarks on what is missing. */
void wall_describe(wall_tracker *wall, const res_listener *notes);

#endif
