/* A profile in the Firefox Profiler's processed format, on its way out. */
#ifndef EXPORTERS_FIREFOX_PROFILE_H
#define EXPORTERS_FIREFOX_PROFILE_H

#include "exporters/firefox/tables.h"
#include "format_support/export_sums.h"

#include <result/convert.h>

/* The format counts milliseconds, which are nanoseconds with six decimals. */
enum { RES_FIREFOX_MS_SCALE = 6, RES_FIREFOX_NS_PER_MS = 1000000 };

typedef struct res_firefox_sample {
    int64_t time_ns;
    int64_t value;
    uint32_t stack;
} res_firefox_sample;

/* What one thread did. Times count from the profile's start. */
typedef struct res_firefox_track {
    RES_VEC(res_firefox_sample) samples;
    RES_VEC(res_span) spans;
} res_firefox_track;

typedef struct res_firefox_profile {
    const res_result *result;
    const res_export_opts *opts;
    res_catalog *catalog;
    uint32_t event;
    bool has_timeline;
    /* A value times weight_factor is a weight of weight_type with weight_scale decimals. */
    const char *weight_type;
    int64_t weight_factor;
    uint32_t weight_scale;
    bool is_cpu_time; /* and weights are nanoseconds */
    res_json json;
    res_firefox_libraries libraries;
    res_arena arena;
    /* How often each pid and tid has been given out: the viewer needs them to be unique. */
    res_map pid_uses;
    res_map tid_uses;
    int64_t end_ns;
} res_firefox_profile;

/* Writes the tracks that are not empty, one for each of `threads`, as elements of the open array.
 * `run_title` follows the names of their processes. */
RES_MUST_USE res_status res_firefox_write_threads(res_firefox_profile *profile,
                                                  const res_thread *threads,
                                                  res_firefox_track *tracks, size_t count,
                                                  const char *run_title, res_error *err);

void res_firefox_write_meta(res_firefox_profile *profile);

/* Writes those that the threads so far have used. */
void res_firefox_write_libraries(res_firefox_profile *profile);

#endif
