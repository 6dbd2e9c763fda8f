/* Carries perf_event records from the thread that drains their sources to the one that unwinds
 * and writes. Adding never waits for that work: past a bound, records are dropped and counted. */
#ifndef RCOLLECT_EVENTS_RECORD_QUEUE_H
#define RCOLLECT_EVENTS_RECORD_QUEUE_H

#include "support/vec.h"

#include <pthread.h>

/* The types of the empty records that follow each round, and the last round of a rotated file. The
 * kernel's types lie between them. */
enum { QUEUE_ROUND_END = 0, QUEUE_FILE_END = 1 << 15 };

typedef struct record_queue {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    res_bytes waiting;
    uint64_t dropped;
    bool is_closed;
} record_queue;

#define RECORD_QUEUE_INIT                                                                          \
    ((record_queue){.lock = PTHREAD_MUTEX_INITIALIZER, .has_changed = PTHREAD_COND_INITIALIZER})

void queue_deinit(record_queue *queue);

/* In a round, every source is drained once. */
void queue_begin_round(record_queue *queue);
void queue_end_round(record_queue *queue);

/* Within a round, gives room for one record of this type and size, or NULL if it is dropped. */
void *queue_claim(record_queue *queue, uint32_t type, size_t size);

/* Between rounds. It finds room even in a full queue. */
RES_MUST_USE res_status queue_end_file(record_queue *queue, res_error *err);

/* No more rounds will come. */
void queue_close(record_queue *queue);

/* Waits for records, and swaps them into `batch`. False when the queue is closed and empty. */
bool queue_take(record_queue *queue, res_bytes *batch);

#endif
