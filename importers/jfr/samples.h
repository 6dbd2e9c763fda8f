/* The samples of a recording. They are gathered from all chunks before any is written, because
 * they come in no order of time, and the run's events are known only at the end. */
#ifndef IMPORTERS_JFR_SAMPLES_H
#define IMPORTERS_JFR_SAMPLES_H

#include "format_support/input.h"
#include "importers/jfr/facts.h"

/* A type of event that is read. */
typedef struct res_jfr_source {
    const char *name;
    const char *unit;
    const char *weight; /* the field that holds it, in ticks if it is a time; NULL for 1 */
    res_event_kind kind;
} res_jfr_source;

/* The first two are worked out from the samples and their interval. Those that users most likely
 * want come first. */
enum { RES_JFR_CPU, RES_JFR_WALL, RES_JFR_SOURCE_COUNT = 13 };
extern const res_jfr_source res_jfr_sources[RES_JFR_SOURCE_COUNT];

typedef struct res_jfr_tally {
    uint64_t cut_stacks;
    uint64_t without_stack;
    uint64_t without_interval[2]; /* for RES_JFR_CPU and RES_JFR_WALL */
    uint64_t unread_events;
    uint64_t commonest_unread_count; /* in any one chunk */
    char commonest_unread[64];
    bool has_jdk_cpu_time;
} res_jfr_tally;

/* Set the first two, and zero the rest. */
typedef struct res_jfr_samples {
    const res_input *input;
    res_writer *writer;
    res_jfr_facts facts;
    /* `event` indexes res_jfr_sources, and `thread` is 1 more than an index into `threads`. */
    RES_VEC(res_sample) samples;
    res_pool threads; /* of res_thread */
    res_jfr_tally tally;
} res_jfr_samples;

void res_jfr_samples_deinit(res_jfr_samples *samples);

/* A chunk that fails adds no sample. That is no failure of this call. */
RES_MUST_USE res_status res_jfr_gather(res_jfr_samples *samples, res_jfr_chunk *chunk,
                                       res_error *err);

#endif
