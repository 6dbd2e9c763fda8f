/* Turns the messages of the agent's sampler into the records that the kernel would have sent. */
#ifndef RCOLLECT_AGENT_TIMER_FEED_H
#define RCOLLECT_AGENT_TIMER_FEED_H

#include "rcollect/agent/slots.h"
#include "support/hash.h"

/* Zeroed, but for the first two, it is ready. */
typedef struct timer_feed {
    slot_context *context;
    bool has_stacks;
    res_map process_by_pid;
    RES_VEC(struct timed_process) processes;
    uint64_t samples;
    double sampled_ns;
} timer_feed;

void timer_feed_deinit(timer_feed *feed);

/* Counts from 0 again, and forgets the processes that none of the readers is in. */
RES_MUST_USE res_status timer_feed_rotate(timer_feed *feed, const slot_reader *readers,
                                          size_t count, res_error *err);

/* In each round: this for every slot, and then the next for every slot. */
void timer_feed_drain(timer_feed *feed, slot_reader *reader);
void timer_feed_update_maps(timer_feed *feed, slot_reader *reader);

/* Reports the end of a slot's thread. */
void timer_feed_end_thread(timer_feed *feed, const slot_reader *reader);

/* Remarks on what the timers cannot see. */
void timer_feed_describe(const timer_feed *feed, const res_listener *notes);

#endif
