/* Maps the pages of a file ahead of its reader, and gives back those behind, on another thread.
 * The kernel's work on them is up to a quarter of importing stack copies. */
#ifndef PERF_DATA_PAGER_H
#define PERF_DATA_PAGER_H

#include "importers/perf_data/stream.h"

#include <pthread.h>

/* How much may be read between two calls of res_perf_pager_follow. */
enum { RES_PERF_PAGER_STEP_BYTES = 8 << 20 };

/* A zeroed pager is idle. */
typedef struct res_perf_pager {
    pthread_t thread;
    bool is_busy;
    res_perf_stream stream; /* a copy, of which only the file and the position count */
} res_perf_pager;

void res_perf_pager_follow(res_perf_pager *pager, const res_perf_stream *stream);

/* Call it before the file is unmapped. */
void res_perf_pager_wait(res_perf_pager *pager);

#endif
