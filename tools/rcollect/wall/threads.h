/* Divides each thread's time into running, ready and waiting, from its switches.
 *
 * The switches give the length of every wait, and looks give the stacks of some. A wait that a look
 * found is charged to its stack exactly. The others are charged to a wait of the same thread and of
 * about the same length that a look did find, so that short waits are not taken for the long ones
 * that looks find more easily. */
#ifndef RCOLLECT_WALL_THREADS_H
#define RCOLLECT_WALL_THREADS_H

#include "rcollect/agent/link.h"
#include "rcollect/wall/blocked.h"
#include "support/hash.h"

/* Between ticks, unless there is haste. Waking up is most of what a tick costs. */
enum { WALL_SLOW_PERIODS = 4 };

typedef enum wall_state { WALL_IS_RUNNING, WALL_IS_READY, WALL_IS_WAITING } wall_state;

typedef struct missed_waits {
    uint64_t waiting_ns;
    uint64_t woken_ns; /* after a look had found the thread woken, and without a CPU */
} missed_waits;

typedef struct wall_thread {
    int32_t pid;
    int32_t tid;
    wall_state state;
    bool is_presumed; /* no switch has shown its state yet */
    bool has_sample;
    bool has_fresh_sample; /* it has not waited since */
    uint32_t unseen_place; /* in `unseen`, from 1; 0 if it is not there */
    uint64_t since_ns;     /* when it entered its state */
    uint64_t settled_ns;   /* the observed time up to which its time is in the sums below */
    uint64_t flushed_ns;

    /* A look counts if the switches, which come later, show that it lay within one wait. */
    blocked_answer answer;
    uint64_t look_ns; /* when the look began; 0 if there is none */
    uint64_t look_end_ns;

    uint64_t running_ns; /* these are yet to be charged */
    uint64_t ready_ns;
    missed_waits missed[WALL_CLASSES];
} wall_thread;

/* Zeroed, but for the first three, it is empty. If memory runs out, `dropped` grows. */
typedef struct wall_threads {
    const agent_link *agent; /* which knows the pauses; may be NULL */
    uint64_t period_ns;
    bool samples_all_modes; /* so that a sample stands for all the running before it */

    uint64_t begin_ns; /* time outside these two is charged to nothing */
    uint64_t end_ns;
    uint64_t credit_end_ns; /* for haste */
    RES_VEC(wall_thread) live;
    res_map place_by_tid;
    res_ids unseen;    /* the tids of those whose present wait has had no look */
    size_t next_flush; /* a place in `live` */
    res_bytes outbox;  /* records for the queue */
    uint64_t dropped;
    int32_t denied_pid; /* the last process that we could not look at */
} wall_threads;

void wall_threads_deinit(wall_threads *threads);

/* Time counts from now on. What state each thread is in is not known yet. */
void wall_threads_begin(wall_threads *threads, uint64_t time_ns);

/* Charges all time so far, and forgets the looks, so that the records that follow stand alone. */
void wall_threads_cut(wall_threads *threads, uint64_t time_ns);

/* NULL if it is not followed. The answer lives until a thread is added or ends. */
wall_thread *wall_threads_find(const wall_threads *threads, int32_t tid);

/* Follows a thread from now on, in the place of any that had its tid. NULL if memory is short. */
wall_thread *wall_threads_add(wall_threads *threads, int32_t pid, int32_t tid, wall_state state,
                              uint64_t time_ns);

/* Charges all of its time, and forgets it. */
void wall_threads_end(wall_threads *threads, wall_thread *thread, uint64_t time_ns);

/* The same for one that went out of sight at an unknown time before `time_ns`. */
void wall_threads_lose(wall_threads *threads, wall_thread *thread, uint64_t time_ns);

/* Forgets what state it is in, until a switch or a look shows that. */
void wall_threads_doubt(wall_threads *threads, wall_thread *thread, uint64_t time_ns);

void wall_threads_switch(wall_threads *threads, wall_thread *thread, wall_state state,
                         uint64_t time_ns);

/* It was sampled on a CPU, which gives a stack to the time that it ran or was ready. */
void wall_threads_note_sample(wall_threads *threads, wall_thread *thread, uint64_t time_ns);

/* Whether the waits of late are worth a tick in each period. */
bool wall_threads_have_haste(const wall_threads *threads, uint64_t time_ns);

/* Takes a thread off `unseen`, and gives room for a look at it that has `content_bytes`. Its
 * thread and time are set. NULL if memory is short. */
wall_look *wall_threads_begin_look(wall_threads *threads, wall_thread *thread, size_t content_bytes,
                                   uint64_t time_ns);

void wall_threads_end_look(wall_threads *threads, wall_thread *thread, blocked_answer answer,
                           uint64_t time_ns);

/* Charges the time of up to `most` threads in turn, of those that were not flushed lately. All
 * switches up to `time_ns` must have been applied. */
void wall_threads_flush(wall_threads *threads, size_t most, uint64_t time_ns);

#endif
