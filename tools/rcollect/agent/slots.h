/* Reads one thread's slot. Every value is copied first, and then checked. */
#ifndef RCOLLECT_AGENT_SLOTS_H
#define RCOLLECT_AGENT_SLOTS_H

#include "rcollect/agent/memory.h"
#include "rcollect/agent/records.h"
#include "support/pool.h"

/* What the readers of all slots share. */
typedef struct slot_context {
    agent_memory memory;
    record_queue *queue; /* within a round */
    res_pool names;      /* of the tasks, by their numbers less 1 */
    uint64_t instances;
    uint64_t spans;
    uint64_t left_open;
    uint64_t unsure_samples;
    uint64_t nonsense; /* values that no agent can have written */
} slot_context;

typedef struct slot_reader {
    agent_slot *slot; /* NULL if the slot is not in use */
    agent_record_source source;
    uint64_t first_ns;
    uint64_t birth_observed_ns;
    uint64_t end_ns; /* 0 while the thread lives */
    uint64_t named_ns;
    uint64_t span_tail;
    uint64_t message_tail;
    uint64_t trail_head;       /* at the last round */
    uint32_t earlier;          /* the index, plus 1, of the slot that had its tid before */
    res_ids numbers;           /* of its tasks; 0 until needed */
    RES_VEC(agent_tally) sent; /* its tallies as they were when they were last sent */
} slot_reader;

/* False, with the slot left mapped, if it names no thread. */
bool slot_reader_init(slot_reader *reader, slot_context *context, agent_slot *slot);

void slot_reader_deinit(slot_reader *reader);

/* Whether the thread has ended, or called exec. */
bool slot_is_abandoned(const slot_reader *reader);

/* Brings a time from the agent within the run so far. */
uint64_t slot_clamp_time(const slot_context *context, uint64_t time_ns);

/* The run's number for one of the thread's tasks; 0 for none. */
uint32_t slot_task_number(slot_reader *reader, slot_context *context, uint32_t task);

/* The number of the thread's innermost task at a time; that of "[unknown]" if it is forgotten. */
uint32_t slot_task_at(slot_reader *reader, slot_context *context, uint64_t time_ns);

/* Sends a new name of the thread, and its new spans. */
void slot_send_records(slot_reader *reader, slot_context *context);

/* Sends what its tallies have gained since the last call, and its time up to `until_ns`. */
void slot_send_totals(slot_reader *reader, slot_context *context, uint64_t until_ns);

/* Once, after `end_ns` is set. */
void slot_send_last_totals(slot_reader *reader, slot_context *context);

#endif
