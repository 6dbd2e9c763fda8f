/* What was measured exactly of each whole run, as events that a comparison can take. */
#ifndef RDIFF_MEASURES_H
#define RDIFF_MEASURES_H

#include <result/result.h>

typedef enum run_measure {
    MEASURE_NONE, /* an event of the input */
    MEASURE_ELAPSED,
    MEASURE_CPU_TIME,
    MEASURE_MAX_RSS,
    MEASURE_END
} run_measure;

/* The name of its event. */
const char *measure_name(run_measure measure);

/* A result with a run for each of the source's, whose events are the measures that it has. */
RES_MUST_USE res_status measures_gather(const res_result *source, res_result **out, res_error *err);

#endif
