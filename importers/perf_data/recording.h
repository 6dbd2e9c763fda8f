/* What a perf.data file says of itself: its events, its features and where its records lie. */
#ifndef PERF_DATA_RECORDING_H
#define PERF_DATA_RECORDING_H

#include "capture/records/cursor.h"
#include "capture/records/decoder.h"
#include "capture/records/payloads.h"
#include "format_support/input.h"
#include "support/pool.h"

/* The records that perf itself adds to the kernel's. */
enum {
    RES_PERF_FIRST_OWN_RECORD = 64,
    RES_PERF_RECORD_ATTR = 64,
    RES_PERF_RECORD_EVENT_TYPE = 65,
    RES_PERF_RECORD_TRACING_DATA = 66,
    RES_PERF_RECORD_BUILD_ID = 67,
    RES_PERF_RECORD_FINISHED_ROUND = 68,
    RES_PERF_RECORD_AUXTRACE = 71,
    RES_PERF_RECORD_STAT = 76,
    RES_PERF_RECORD_STAT_ROUND = 77,
    RES_PERF_RECORD_EVENT_UPDATE = 78,
    RES_PERF_RECORD_FEATURE = 80,
    RES_PERF_RECORD_COMPRESSED = 81,
    RES_PERF_RECORD_COMPRESSED2 = 83,
    RES_PERF_LAST_OWN_RECORD = 86,
    RES_PERF_FIRST_SIMPLEPERF_RECORD = 32768
};

enum { RES_PERF_FEATURE_TRACING_DATA = 1, RES_PERF_FEATURE_HOSTNAME = 3 };

typedef struct res_perf_count {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
} res_perf_count;

typedef struct res_perf_event {
    res_pipeline_attr layout;
    const char *name;   /* NULL if the file has none */
    const char *format; /* of a tracepoint; NULL likewise */
    uint32_t group;
    bool has_samples;
    res_perf_count count;
    const char *unit; /* of the count times `factor`; NULL and 0 if the file has none */
    double factor;
} res_perf_event;

typedef struct res_perf_recording {
    const res_input *input;
    res_arena arena;
    bool is_swapped;
    bool is_pipe;
    bool is_folder;
    uint64_t data_start;
    uint64_t data_end;
    const char *unfinished;        /* why the file is not whole; NULL if it is */
    uint64_t described_end;        /* of the last part that the header points to */
    uint64_t trailing_bytes;       /* after that */
    RES_VEC(const char *) skipped; /* what could not be read, although the records are intact */

    RES_VEC(res_perf_event) events;
    res_decoder decoder;
    res_field_request fields;
    res_run_info info;
    RES_VEC(res_pair) properties;
    RES_VEC(res_pair) build_ids; /* by path */
    const char *kernel_build_id;
    uint64_t clock_unix_ns; /* one instant by the wall clock and by the records'; 0 if unknown */
    uint64_t clock_ns;

    res_pool count_sources;         /* an event on one CPU and thread */
    RES_VEC(res_perf_count) counts; /* the latest of each */
    uint64_t counted_ns;
} res_perf_recording;

void res_perf_recording_close(res_perf_recording *recording);

/* Copies a field of text, which need not end in NUL. */
RES_MUST_USE res_status res_perf_keep_text(res_perf_recording *recording, res_perf_cursor field,
                                           const char **out, res_error *err);

/* Notes a part beside the records that cannot be read. */
RES_MUST_USE res_status res_perf_skip(res_perf_recording *recording, uint64_t offset,
                                      const char *what, res_error *err);

/* The event that has this id, or NULL. */
res_perf_event *res_perf_event_by_id(const res_perf_recording *recording, uint64_t id);

#endif
