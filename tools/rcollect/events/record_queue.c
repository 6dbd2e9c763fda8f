#include "rcollect/events/record_queue.h"

#include <linux/perf_event.h>
#include <string.h>

/* A lost map or name would spoil all later samples, so those records have room to spare. */
enum { BYTES_FOR_SAMPLES = 112 << 20, BYTES_FOR_ALL = 128 << 20 };

void queue_deinit(record_queue *queue)
{
    res_vec_deinit(&queue->waiting);
    pthread_cond_destroy(&queue->has_changed);
    pthread_mutex_destroy(&queue->lock);
}

static void *make_room(res_bytes *waiting, size_t size, size_t limit)
{
    if (waiting->count + size > limit || res_vec_reserve(waiting, size, NULL) != RES_OK)
        return NULL;
    waiting->count += size;
    return waiting->items + waiting->count - size;
}

void queue_begin_round(record_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
}

void queue_end_round(record_queue *queue)
{
    /* Without its mark, a round merely joins the next. */
    const struct perf_event_header mark = {.type = QUEUE_ROUND_END, .size = sizeof mark};
    void *room = make_room(&queue->waiting, sizeof mark, BYTES_FOR_ALL);
    if (room)
        memcpy(room, &mark, sizeof mark);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_changed);
}

void *queue_claim(record_queue *queue, uint32_t type, size_t size)
{
    bool is_frequent = type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH ||
                       type == PERF_RECORD_SWITCH_CPU_WIDE;
    void *room = make_room(&queue->waiting, size, is_frequent ? BYTES_FOR_SAMPLES : BYTES_FOR_ALL);
    queue->dropped += !room;
    return room;
}

res_status queue_end_file(record_queue *queue, res_error *err)
{
    const struct perf_event_header mark = {.type = QUEUE_FILE_END, .size = sizeof mark};
    queue_begin_round(queue);
    res_status status = res_vec_append(&queue->waiting, (const uint8_t *)&mark, sizeof mark, err);
    queue_end_round(queue);
    return status;
}

void queue_close(record_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_changed);
}

bool queue_take(record_queue *queue, res_bytes *batch)
{
    res_bytes spare = {.items = batch->items, .capacity = batch->capacity};
    pthread_mutex_lock(&queue->lock);
    while (!queue->waiting.count && !queue->is_closed)
        pthread_cond_wait(&queue->has_changed, &queue->lock);
    *batch = queue->waiting;
    queue->waiting = spare;
    pthread_mutex_unlock(&queue->lock);
    return batch->count > 0;
}
