/* Holds records until no earlier one can come. Equal times keep their order of arrival.
 * A zeroed queue is empty. */
#ifndef CAPTURE_RECORDS_ORDERED_QUEUE_H
#define CAPTURE_RECORDS_ORDERED_QUEUE_H

#include "capture/records/decoder.h"

typedef struct res_ordered_queue {
    RES_VEC(struct res_ordered_queue_entry) heap;
    res_record *newest; /* NULL once it has been taken */
    uint64_t arrivals;
} res_ordered_queue;

void res_ordered_queue_deinit(res_ordered_queue *queue);

/* Copies the record and its words, and its bytes too unless they will stay where they are. */
RES_MUST_USE res_status res_ordered_queue_add(res_ordered_queue *queue, const res_record *record,
                                              bool bytes_stay, res_error *err);

/* The earliest record, which the caller frees; NULL if there is none up to `limit_ns`. */
res_record *res_ordered_queue_take(res_ordered_queue *queue, uint64_t limit_ns);

/* The record that would be taken next; NULL if there is none. */
const res_record *res_ordered_queue_first(const res_ordered_queue *queue);

#endif
