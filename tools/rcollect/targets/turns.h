/* Lets two commands take turns in short slices, by stopping one and continuing the other, so that
 * both meet the same noise. Left to the scheduler, they would be as quiet, but biased.
 *
 * Each command leads a session of its own, and is signalled by its process groups. */
#ifndef RCOLLECT_TARGETS_TURNS_H
#define RCOLLECT_TARGETS_TURNS_H

#include "support/vec.h"

#include <signal.h>

typedef struct process_group {
    pid_t id;
    int pipe[2]; /* when it closes, however we end, the kernel continues the group */
} process_group;

typedef struct turn_side {
    pid_t session; /* 0 unless the side is present */
    RES_VEC(process_group) groups;
    res_ids processes; /* those seen at the last search, in rising order */
    bool was_refused;  /* some group could not be stopped */
} turn_side;

typedef struct turn_taker {
    turn_side sides[2];
    size_t running; /* the side whose turn it is */
    bool has_ended; /* nothing is stopped any more */
    uint64_t turn_end_ns;
    uint64_t next_search_ns;
    res_ids strangers; /* processes of neither side, in rising order */
    unsigned short random[3];
    sigset_t old_mask;
} turn_taker;

/* Call it before the threads that live meanwhile are started: from here on, Ctrl-Z waits for
 * turns_advance. */
void turns_init(turn_taker *turns);

/* Continues everything. */
void turns_deinit(turn_taker *turns);

/* Stops a command that leads a session, until its turn comes. */
RES_MUST_USE res_status turns_join(turn_taker *turns, size_t side, pid_t leader, res_error *err);

/* The side's command has ended. What it left behind runs freely, and so does the other side. */
void turns_leave(turn_taker *turns, size_t side);

/* Lets both sides run freely. They still get our signals. */
void turns_end(turn_taker *turns);

/* After Ctrl-Z, stops both sides and us, and returns when we go on. */
void turns_obey_terminal_stop(turn_taker *turns);

/* Does that, and changes sides if it is time. */
RES_MUST_USE res_status turns_advance(turn_taker *turns, res_error *err);

/* The time until turns_advance is due. */
uint64_t turns_wait_ns(const turn_taker *turns);

/* Sends a signal to all processes of both sides. */
void turns_signal(turn_taker *turns, int number);

#endif
