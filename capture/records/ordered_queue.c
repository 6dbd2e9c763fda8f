#include "capture/records/ordered_queue.h"

/* Records that arrived one after the other and in order of time, linked by `next`. A CPU's records
 * come like that, so the heap has about an entry for each CPU and round. */
typedef struct res_ordered_queue_entry {
    uint64_t time_ns; /* of the first */
    uint64_t arrival;
    res_record *first;
} entry;

static bool precedes(const entry *a, const entry *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->arrival < b->arrival;
}

void res_ordered_queue_deinit(res_ordered_queue *queue)
{
    for (res_record *record; (record = res_ordered_queue_take(queue, UINT64_MAX));)
        free(record);
    res_vec_deinit(&queue->heap);
}

res_status res_ordered_queue_add(res_ordered_queue *queue, const res_record *record,
                                 bool bytes_stay, res_error *err)
{
    RES_TRY(res_vec_reserve(&queue->heap, 1, err));
    res_record *copy = res_record_copy(record, bytes_stay);
    if (!copy)
        return res_fail_memory(err);
    res_record *previous = queue->newest;
    copy->next = NULL;
    queue->newest = copy;
    if (previous && previous->time_ns <= copy->time_ns) {
        previous->next = copy;
        return RES_OK;
    }
    entry added = {copy->time_ns, queue->arrivals++, copy};
    entry *heap = queue->heap.items;
    size_t hole = queue->heap.count++;
    for (; hole && precedes(&added, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = added;
    return RES_OK;
}

static void replace_top(res_ordered_queue *queue, entry moved)
{
    entry *heap = queue->heap.items;
    size_t count = queue->heap.count;
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &moved))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = moved;
}

const res_record *res_ordered_queue_first(const res_ordered_queue *queue)
{
    return queue->heap.count ? queue->heap.items[0].first : NULL;
}

res_record *res_ordered_queue_take(res_ordered_queue *queue, uint64_t limit_ns)
{
    const entry *heap = queue->heap.items;
    if (queue->heap.count == 0 || heap[0].time_ns > limit_ns)
        return NULL;
    res_record *first = heap[0].first;
    if (first == queue->newest)
        queue->newest = NULL;
    replace_top(queue, first->next ? (entry){first->next->time_ns, heap[0].arrival, first->next}
                                   : heap[--queue->heap.count]);
    return first;
}
