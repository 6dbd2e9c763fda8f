/* What a recording says besides its samples: about the process, the machine and the sampler. */
#ifndef IMPORTERS_JFR_FACTS_H
#define IMPORTERS_JFR_FACTS_H

#include "importers/jfr/values.h"
#include "support/pool.h"

#include <result/model.h>

/* They hold from chunk to chunk, since async-profiler states them only in its first. Zeroed facts
 * are empty. */
typedef struct res_jfr_facts {
    res_pool texts;
    res_run_info info;
    const char *arguments; /* the main class and what follows it */
    int64_t pid;
    uint64_t lost_samples;
    uint64_t losses; /* times that the JDK had to drop a buffer */
    bool is_async_profiler;
    const char *event;      /* what async-profiler was told to sample */
    int64_t interval_ns;    /* of jdk.ExecutionSample; 0 if unknown, or async-profiler's default */
    bool has_wall_interval; /* async-profiler sampled wall time beside `event` */
    int64_t wall_interval_ns;
} res_jfr_facts;

void res_jfr_facts_deinit(res_jfr_facts *facts);

/* Whether res_jfr_take_fact reads the events of this type. */
bool res_jfr_is_fact(const res_jfr_type *type);

RES_MUST_USE res_status res_jfr_take_fact(res_jfr_facts *facts, res_jfr_chunk *chunk,
                                          res_jfr_value event, res_error *err);

/* The time that one sample stands for, or 0 if that is not known. */
int64_t res_jfr_cpu_interval(const res_jfr_facts *facts);
int64_t res_jfr_wall_interval(const res_jfr_facts *facts);

/* Whether a jdk.ExecutionSample of a thread in this state is one of wall time. */
bool res_jfr_samples_wall_time(const res_jfr_facts *facts, const char *state);

#endif
