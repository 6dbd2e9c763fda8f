/* Holds records until no earlier one can come. Equal times keep their order of arrival.
 * A zeroed queue is empty. */
#ifndef PERF_QUEUE_H
#define PERF_QUEUE_H

#include "importers/perf/records.h"

typedef struct res_queue {
    RES_VEC(struct res_queue_entry) heap;
    uint64_t arrivals;
} res_queue;

void res_queue_deinit(res_queue *queue);

/* Copies the record and its words, and its bytes too unless they will stay where they are. */
RES_MUST_USE res_status res_queue_add(res_queue *queue, const res_record *record, bool bytes_stay,
                                      res_error *err);

/* The earliest record, which the caller frees; NULL if there is none up to `limit_ns`. */
res_record *res_queue_take(res_queue *queue, uint64_t limit_ns);

#endif
