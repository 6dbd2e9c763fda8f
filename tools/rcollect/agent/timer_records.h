/* Turns the messages of the agent's sampler into the records that the kernel would have sent. */
#ifndef RCOLLECT_AGENT_TIMER_RECORDS_H
#define RCOLLECT_AGENT_TIMER_RECORDS_H

#include "rcollect/agent/slots.h"
#include "support/hash.h"

/* Zeroed, but for the first two, it is ready. */
typedef struct timer_records {
    slot_context *context;
    bool has_stacks;
    res_map process_by_pid;
    RES_VEC(struct timed_process) processes;
    uint64_t samples;
    double sampled_ns;
} timer_records;

void timer_records_deinit(timer_records *feed);

/* Counts from 0 again, and forgets the processes that none of the readers is in. */
RES_MUST_USE res_status timer_records_rotate(timer_records *feed, const slot_reader *readers,
                                             size_t count, res_error *err);

/* In each round: this for every slot, and then the next for every slot. */
void timer_records_drain(timer_records *feed, slot_reader *reader);
void timer_records_update_maps(timer_records *feed, slot_reader *reader);

/* Reports the end of a slot's thread. */
void timer_records_end_thread(timer_records *feed, const slot_reader *reader);

/* Remarks on what the timers cannot see. */
void timer_records_describe(const timer_records *feed, const res_listener *notes);

#endif
