#include "capture/symbols/symbolizer.h"

#include "support/cancel.h"
#include "support/thread.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

typedef struct request {
    uint64_t offset;
    uint32_t location;
} request;

typedef RES_VEC(request) requests;

typedef struct answer {
    uint32_t location;
    uint32_t frame_count;
    size_t first_frame;
} answer;

typedef struct answers {
    RES_VEC(answer) rows;
    RES_VEC(res_named_frame) frames;
} answers;

struct res_symbol_source {
    res_symbol_origin origin;
    size_t index; /* among the symbolizer's */
    /* Under the lock. */
    requests waiting;
    bool is_claimed; /* it stands in line, or a thread works on it */
    res_symbol_source *next_in_line;
    /* For the thread that works on it. */
    bool is_opened;
    res_symbols *symbols;
};

struct res_symbolizer {
    RES_VEC(res_symbol_source *) sources;
    pthread_t thread;
    bool has_thread;
    bool has_new_requests; /* something was asked since the thread was last woken */
    atomic_bool is_cancelled;

    pthread_mutex_t lock;
    pthread_cond_t wakeup;
    res_symbol_source *first_in_line;
    res_symbol_source *last_in_line;
    answers ready;
    bool is_closing;
    res_error failure;
};

static void answers_deinit(answers *all)
{
    res_vec_deinit(&all->rows);
    res_vec_deinit(&all->frames);
}

static res_status add_answer(answers *all, uint32_t location, const res_named_frame *frames,
                             size_t count, res_error *err)
{
    answer row = {location, (uint32_t)count, all->frames.count};
    RES_TRY(res_vec_append(&all->frames, frames, count, err));
    return res_vec_push(&all->rows, row, err);
}

/* ---- Looking up, on either thread ---- */

static res_status open_source(res_symbol_source *source, res_error *err)
{
    const res_symbol_origin *origin = &source->origin;
    source->is_opened = true;
    if (origin->binary)
        return res_symbols_open_binary(origin->binary, &source->symbols, err);
    return res_symbols_open_kallsyms(origin->kallsyms, origin->anchor, &source->symbols, err);
}

static res_status answer_one(res_symbolizer *symbolizer, res_symbol_source *source, request asked,
                             res_error *err)
{
    const res_named_frame *frames;
    size_t count;
    RES_TRY(res_symbols_look_up(source->symbols, asked.offset, &frames, &count, err));
    if (count == 0)
        return RES_OK;
    pthread_mutex_lock(&symbolizer->lock);
    res_status status = add_answer(&symbolizer->ready, asked.location, frames, count, err);
    pthread_mutex_unlock(&symbolizer->lock);
    return status;
}

static int compare_requests(const void *a, const void *b)
{
    return RES_COMPARE(((const request *)a)->offset, ((const request *)b)->offset);
}

/* Frees the batch. Only the caller's thread has a `cancel`. */
static res_status answer_batch(res_symbolizer *symbolizer, res_symbol_source *source,
                               requests batch, const res_cancel *cancel, res_error *err)
{
    RES_AUTO_FREE request *asked = batch.items;
    /* Neighbours find their unit and its lines still in the processor's cache. */
    res_vec_sort(&batch, compare_requests);
    if (!source->is_opened)
        RES_TRY(open_source(source, err));
    for (size_t i = 0; source->symbols && i < batch.count && !symbolizer->is_cancelled; i++) {
        RES_TRY(res_cancel_check(cancel, err));
        RES_TRY(answer_one(symbolizer, source, asked[i], err));
    }
    return RES_OK;
}

static void join_line(res_symbolizer *symbolizer, res_symbol_source *source)
{
    source->is_claimed = true;
    source->next_in_line = NULL;
    if (symbolizer->first_in_line)
        symbolizer->last_in_line->next_in_line = source;
    else
        symbolizer->first_in_line = source;
    symbolizer->last_in_line = source;
}

/* Called with the lock held, which it lets go of while it works. */
static void serve_line(res_symbolizer *symbolizer, const res_cancel *cancel)
{
    while (symbolizer->first_in_line && !symbolizer->is_cancelled) {
        res_symbol_source *source = symbolizer->first_in_line;
        symbolizer->first_in_line = source->next_in_line;
        requests batch = source->waiting;
        source->waiting = (requests){0};

        res_error failure;
        pthread_mutex_unlock(&symbolizer->lock);
        res_status status = answer_batch(symbolizer, source, batch, cancel, &failure);
        pthread_mutex_lock(&symbolizer->lock);

        if (status != RES_OK) {
            symbolizer->failure = failure;
            symbolizer->is_cancelled = true;
        }
        source->is_claimed = false;
        if (source->waiting.count)
            join_line(symbolizer, source);
    }
}

static void *serve_until_closed(void *context)
{
    res_symbolizer *symbolizer = context;
    pthread_mutex_lock(&symbolizer->lock);
    for (serve_line(symbolizer, NULL); !symbolizer->is_closing; serve_line(symbolizer, NULL))
        pthread_cond_wait(&symbolizer->wakeup, &symbolizer->lock);
    pthread_mutex_unlock(&symbolizer->lock);
    return NULL;
}

/* ---- The caller's side ---- */

res_status res_symbolizer_create(res_symbolizer **out, res_error *err)
{
    RES_TRY(res_allocate(out, 1, err));
    pthread_mutex_init(&(*out)->lock, NULL);
    pthread_cond_init(&(*out)->wakeup, NULL);
    return RES_OK;
}

/* The thread may hold most of the work, so the caller goes on being asked while it waits. */
static void join_thread(res_symbolizer *symbolizer, const res_cancel *cancel)
{
    enum { NS_PER_SECOND = 1000000000, WAIT_NS = 10000000 };
    while (cancel && cancel->is_requested && !symbolizer->is_cancelled) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + WAIT_NS) / NS_PER_SECOND;
        until.tv_nsec = (until.tv_nsec + WAIT_NS) % NS_PER_SECOND;
        if (pthread_timedjoin_np(symbolizer->thread, NULL, &until) == 0)
            return;
        res_error failure;
        if (res_cancel_check(cancel, &failure) == RES_OK)
            continue;
        pthread_mutex_lock(&symbolizer->lock);
        symbolizer->failure = failure;
        symbolizer->is_cancelled = true;
        pthread_mutex_unlock(&symbolizer->lock);
    }
    pthread_join(symbolizer->thread, NULL);
}

static void close_line(res_symbolizer *symbolizer, const res_cancel *cancel)
{
    pthread_mutex_lock(&symbolizer->lock);
    symbolizer->is_closing = true;
    pthread_cond_signal(&symbolizer->wakeup);
    serve_line(symbolizer, cancel);
    pthread_mutex_unlock(&symbolizer->lock);
    if (symbolizer->has_thread)
        join_thread(symbolizer, cancel);
    symbolizer->has_thread = symbolizer->is_closing = false;
}

static void close_source(res_symbol_source *source)
{
    res_symbols_close(RES_TAKE(source->symbols));
    source->is_opened = false;
}

void res_symbolizer_remove_source(res_symbolizer *symbolizer, res_symbol_source *source)
{
    if (!source)
        return;
    res_symbol_source *last = symbolizer->sources.items[--symbolizer->sources.count];
    symbolizer->sources.items[source->index] = last;
    last->index = source->index;
    close_source(source);
    res_vec_deinit(&source->waiting);
    free(source);
}

void res_symbolizer_destroy(res_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    symbolizer->is_cancelled = true;
    close_line(symbolizer, NULL);
    while (symbolizer->sources.count)
        res_symbolizer_remove_source(symbolizer, symbolizer->sources.items[0]);
    res_vec_deinit(&symbolizer->sources);
    answers_deinit(&symbolizer->ready);
    pthread_cond_destroy(&symbolizer->wakeup);
    pthread_mutex_destroy(&symbolizer->lock);
    free(symbolizer);
}

res_status res_symbolizer_add_source(res_symbolizer *symbolizer, const res_symbol_origin *origin,
                                     res_symbol_source **out, res_error *err)
{
    RES_TRY(res_vec_reserve(&symbolizer->sources, 1, err));
    RES_TRY(res_allocate(out, 1, err));
    **out = (res_symbol_source){*origin, symbolizer->sources.count};
    symbolizer->sources.items[symbolizer->sources.count++] = *out;
    return RES_OK;
}

const char *res_symbol_source_fault(const res_symbol_source *source)
{
    if (!source || !source->is_opened)
        return NULL;
    if (source->symbols)
        return res_symbols_fault(source->symbols);
    return source->origin.kallsyms ? "the table of kernel symbols has no addresses for it" : NULL;
}

res_status res_symbolizer_ask(res_symbolizer *symbolizer, res_symbol_source *source,
                              uint64_t offset, uint32_t location, res_error *err)
{
    symbolizer->has_new_requests = true;
    pthread_mutex_lock(&symbolizer->lock);
    res_status status = res_vec_push(&source->waiting, ((request){offset, location}), err);
    if (!source->is_claimed)
        join_line(symbolizer, source);
    pthread_mutex_unlock(&symbolizer->lock);
    return status;
}

void res_symbolizer_wake(res_symbolizer *symbolizer)
{
    if (!symbolizer->has_new_requests)
        return;
    symbolizer->has_new_requests = false;
    /* If no thread is to be had, res_symbolizer_finish does all the work. */
    if (!symbolizer->has_thread)
        symbolizer->has_thread =
            res_thread_start(&symbolizer->thread, serve_until_closed, symbolizer);
    pthread_cond_signal(&symbolizer->wakeup);
}

res_status res_frames_from_names(res_frames *frames, res_writer *writer,
                                 const res_named_frame *names, size_t count, res_error *err)
{
    frames->count = 0;
    for (size_t i = 0; i < count; i++) {
        res_frame frame = {.file = names[i].file, .line = names[i].line};
        RES_TRY(res_writer_add_function(writer, &names[i].function, &frame.function, err));
        RES_TRY(res_vec_push(frames, frame, err));
    }
    return RES_OK;
}

static int compare_answers(const void *a, const void *b)
{
    return RES_COMPARE(((const answer *)a)->location, ((const answer *)b)->location);
}

res_status res_symbolizer_deliver(res_symbolizer *symbolizer, res_writer *writer, res_error *err)
{
    pthread_mutex_lock(&symbolizer->lock);
    RES_SCOPED(answers_deinit) answers ready = symbolizer->ready;
    symbolizer->ready = (answers){0};
    res_status status = (res_status)symbolizer->failure.status;
    if (status != RES_OK && err)
        *err = symbolizer->failure;
    pthread_mutex_unlock(&symbolizer->lock);
    RES_TRY(status);

    /* The file must not depend on which thread was quicker. */
    res_vec_sort(&ready.rows, compare_answers);
    RES_AUTO_VEC res_frames frames = {0};
    for (size_t i = 0; i < ready.rows.count; i++) {
        const answer *row = &ready.rows.items[i];
        RES_TRY(res_frames_from_names(&frames, writer, ready.frames.items + row->first_frame,
                                      row->frame_count, err));
        RES_TRY(
            res_writer_resolve_location(writer, row->location, frames.items, frames.count, err));
    }
    return RES_OK;
}

res_status res_symbolizer_finish(res_symbolizer *symbolizer, res_writer *writer,
                                 const res_cancel *cancel, res_error *err)
{
    res_symbolizer_wake(symbolizer);
    close_line(symbolizer, cancel);
    RES_TRY(res_symbolizer_deliver(symbolizer, writer, err));
    for (size_t i = 0; i < symbolizer->sources.count; i++) {
        res_symbol_source *source = symbolizer->sources.items[i];
        if (source->symbols && res_symbols_is_passing(source->symbols))
            close_source(source);
    }
    return RES_OK;
}
