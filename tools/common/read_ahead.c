#include "common/read_ahead.h"

#include <malloc.h>
#include <pthread.h>
#include <string.h>

/* With a slot to spare, neither a reader nor the user waits at every input. */
enum { READERS = 2, SLOTS = READERS + 1 };

typedef struct slot {
    bool is_ready;
    res_bytes remarks; /* held back, so that they come in the order of the inputs */
    res_status status;
    res_error error;
    res_result *result;
} slot;

struct read_ahead {
    const cli_words *paths;
    res_import_opts opts;
    pthread_t readers[READERS];
    size_t reader_count;
    slot slots[SLOTS]; /* the inputs take them in turn */

    pthread_mutex_t lock;
    pthread_cond_t has_room;
    pthread_cond_t has_result;
    size_t begun;
    size_t handed_out;
    size_t released;
    size_t end; /* no input from here on is begun */
};

static void hold_remark(void *context, const char *text)
{
    slot *s = context;
    if (res_vec_append(&s->remarks, text, strlen(text) + 1, NULL) != RES_OK)
        cli_remark("%s", text);
}

/* Called with the lock held, which it lets go of while it reads. */
static void read_next(read_ahead *ahead, bool holds_remarks)
{
    const char *path = ahead->paths->items[ahead->begun];
    slot *s = &ahead->slots[ahead->begun++ % SLOTS];
    pthread_mutex_unlock(&ahead->lock);
    res_import_opts opts = ahead->opts;
    if (holds_remarks)
        opts.listener = (res_listener){.remark = hold_remark, .context = s};
    res_result_close(RES_TAKE(s->result));
    s->remarks.count = 0;
    s->status = res_import_open(path, &opts, &s->result, &s->error);
    pthread_mutex_lock(&ahead->lock);
    s->is_ready = true;
    pthread_cond_signal(&ahead->has_result);
}

static void *run_reader(void *context)
{
    read_ahead *ahead = context;
    pthread_mutex_lock(&ahead->lock);
    while (ahead->begun < ahead->end) {
        if (ahead->begun < ahead->released + SLOTS)
            read_next(ahead, true);
        else
            pthread_cond_wait(&ahead->has_room, &ahead->lock);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

/* By default, malloc gives each input's memory back to the kernel, and faults it in for the next.
 */
static void keep_freed_memory(void)
{
    enum { LARGEST_KEPT_BLOCK_BYTES = 4 << 20, KEPT_BYTES = 16 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
}

res_status read_ahead_create(const cli_words *paths, const res_import_opts *opts, read_ahead **out,
                             res_error *err)
{
    read_ahead *ahead;
    RES_TRY(res_allocate(&ahead, 1, err));
    *ahead = (read_ahead){paths,
                          *opts,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_room = PTHREAD_COND_INITIALIZER,
                          .has_result = PTHREAD_COND_INITIALIZER,
                          .end = paths->count};
    if (paths->count > 1)
        keep_freed_memory();
    /* A lone input is read in the open, where its progress shows. */
    while (paths->count > 1 && ahead->reader_count < READERS &&
           pthread_create(&ahead->readers[ahead->reader_count], NULL, run_reader, ahead) == 0)
        ahead->reader_count++;
    *out = ahead;
    return RES_OK;
}

void read_ahead_destroy(read_ahead *ahead)
{
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->end = 0;
    pthread_cond_broadcast(&ahead->has_room);
    pthread_mutex_unlock(&ahead->lock);
    for (size_t i = 0; i < ahead->reader_count; i++)
        pthread_join(ahead->readers[i], NULL);
    for (size_t i = 0; i < SLOTS; i++) {
        res_result_close(ahead->slots[i].result);
        res_vec_deinit(&ahead->slots[i].remarks);
    }
    free(ahead);
}

res_status read_ahead_next(read_ahead *ahead, const res_result **out, res_error *err)
{
    pthread_mutex_lock(&ahead->lock);
    ahead->released = ahead->handed_out;
    pthread_cond_signal(&ahead->has_room);
    slot *s = &ahead->slots[ahead->handed_out++ % SLOTS];
    if (!ahead->reader_count)
        read_next(ahead, false);
    while (!s->is_ready)
        pthread_cond_wait(&ahead->has_result, &ahead->lock);
    s->is_ready = false;
    pthread_mutex_unlock(&ahead->lock);

    const char *remarks = (const char *)s->remarks.items;
    for (size_t at = 0; at < s->remarks.count; at += strlen(remarks + at) + 1)
        cli_remark("%s", remarks + at);
    if (s->status == RES_OK)
        *out = s->result;
    else
        *err = s->error;
    return s->status;
}
