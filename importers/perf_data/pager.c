#include "importers/perf_data/pager.h"

#include "support/thread.h"

#include <sys/mman.h>

/* Newer than the oldest headers that we build with. Before Linux 5.14, the reader faults. */
enum { POPULATE_READ = 22 };

enum { LARGEST_PAGE_BYTES = 2 << 20, AHEAD_BYTES = 2 * RES_PERF_PAGER_STEP_BYTES };

static void *turn_pages(void *context)
{
    res_perf_stream *stream = context;
    size_t from = stream->position - stream->position % LARGEST_PAGE_BYTES;
    size_t left = stream->end - from;
    madvise((void *)(stream->file + from), left < AHEAD_BYTES ? left : AHEAD_BYTES, POPULATE_READ);
    /* The last records that were read still wait for their turn. */
    stream->position = from > LARGEST_PAGE_BYTES ? from - LARGEST_PAGE_BYTES : 0;
    res_perf_stream_give_back(stream);
    return NULL;
}

void res_perf_pager_follow(res_perf_pager *pager, const res_perf_stream *stream)
{
    res_perf_pager_wait(pager);
    pager->stream = *stream;
    pager->is_busy = res_thread_start(&pager->thread, turn_pages, &pager->stream);
    if (!pager->is_busy)
        res_perf_stream_give_back(stream);
}

void res_perf_pager_wait(res_perf_pager *pager)
{
    if (pager->is_busy)
        pthread_join(pager->thread, NULL);
    pager->is_busy = false;
}
