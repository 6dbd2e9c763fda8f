/* Work of a known CPU time, whatever the speed and the load of the machine. */
#ifndef SPIN_H
#define SPIN_H

#include <stdint.h>
#include <time.h>

#define MS INT64_C(1000000)

static volatile uint64_t sink; /* a store to it after a call keeps that from becoming a jump */

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static int64_t cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Spends `ns` of this thread's CPU time in user mode. As a macro, it is its caller's own code.
 *
 * Reading the CPU clock is a system call. An ordinary user cannot sample that, and on a crowded
 * CPU it gets the thread preempted between the ticks that drive sampling by timers. CPU time cannot
 * outrun the wall clock, so the loop watches that, and only then asks how much is still due. */
#define SPIN(ns)                                                                                   \
    for (int64_t end = cpu_ns() + (ns), due; (due = end - cpu_ns()) > 0;) {                        \
        for (int64_t until = clock_ns(CLOCK_MONOTONIC) + due;                                      \
             clock_ns(CLOCK_MONOTONIC) < until;) {                                                 \
            uint64_t state = sink | 1;                                                             \
            for (int step = 0; step < 50000; step++)                                               \
                state = state * state + __LINE__;                                                  \
            sink = state;                                                                          \
        }                                                                                          \
    }

#endif
