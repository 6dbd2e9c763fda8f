#include "capture/records/ordered_queue.h"

typedef struct res_ordered_queue_entry {
    uint64_t time_ns;
    uint64_t arrival;
    res_record *record;
} entry;

static bool precedes(const entry *a, const entry *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->arrival < b->arrival;
}

void res_ordered_queue_deinit(res_ordered_queue *queue)
{
    for (size_t i = 0; i < queue->heap.count; i++)
        free(queue->heap.items[i].record);
    res_vec_deinit(&queue->heap);
}

res_status res_ordered_queue_add(res_ordered_queue *queue, const res_record *record,
                                 bool bytes_stay, res_error *err)
{
    RES_TRY(res_vec_reserve(&queue->heap, 1, err));
    entry added = {record->time_ns, queue->arrivals++, res_record_copy(record, bytes_stay)};
    if (!added.record)
        return res_fail_memory(err);
    entry *heap = queue->heap.items;
    size_t hole = queue->heap.count++;
    for (; hole && precedes(&added, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = added;
    return RES_OK;
}

res_record *res_ordered_queue_take(res_ordered_queue *queue, uint64_t limit_ns)
{
    entry *heap = queue->heap.items;
    if (queue->heap.count == 0 || heap[0].time_ns > limit_ns)
        return NULL;
    res_record *first = heap[0].record;
    size_t count = --queue->heap.count;
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[count]))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = heap[count];
    return first;
}
