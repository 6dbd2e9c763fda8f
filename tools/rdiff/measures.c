#include "rdiff/measures.h"

#include "support/handles.h"

enum {
    RUSAGE_STEP_NS = 1000,
    PROC_STEP_NS = 10000000,   /* a process that is not our child has its times in clock ticks */
    RSS_STEP_BYTES = 32 * 4096 /* the kernel adds up a process's pages in batches */
};

const char *measure_name(run_measure measure)
{
    static const char *const names[] = {"", "elapsed", "cpu-time", "max-rss"};
    return names[measure];
}

/* Any other run's elapsed time is that of the recording: a window, or the span of its samples. */
static bool is_whole_command(const res_run_outcome *outcome)
{
    return (outcome->flags & RES_RUN_EXITED) && (outcome->flags & RES_RUN_CPU_TIMES);
}

/* In nanoseconds or bytes; 0 if the run does not have it. */
static uint64_t measure_of(const res_run *run, run_measure measure)
{
    const res_run_outcome *outcome = res_run_get_outcome(run);
    switch (measure) {
    case MEASURE_ELAPSED:
        return is_whole_command(outcome) && !res_run_value(run, RES_PROPERTY_TOGETHER)
                   ? outcome->elapsed_ns
                   : 0;
    case MEASURE_CPU_TIME:
        return outcome->flags & RES_RUN_CPU_TIMES ? outcome->user_ns + outcome->system_ns : 0;
    case MEASURE_MAX_RSS:
        return outcome->max_rss_bytes;
    default:
        return 0;
    }
}

static uint64_t step_of(const res_run *run, run_measure measure)
{
    if (measure == MEASURE_MAX_RSS)
        return RSS_STEP_BYTES;
    return is_whole_command(res_run_get_outcome(run)) ? RUSAGE_STEP_NS : PROC_STEP_NS;
}

/* The steps by which the value moves are given as its samples. The test then allows for rounding,
 * and does not take runs that happen to be equal for certainty. */
static res_status add_measure(res_writer *writer, uint32_t run, const res_run *source,
                              run_measure measure, res_error *err)
{
    uint64_t value = measure_of(source, measure);
    /* A process that was watched may well have been idle. */
    bool is_known = measure == MEASURE_CPU_TIME
                        ? res_run_get_outcome(source)->flags & RES_RUN_CPU_TIMES
                        : value > 0;
    if (!is_known)
        return RES_OK;
    res_event event = {RES_SIZE(res_event), .name = measure_name(measure),
                       .unit = measure == MEASURE_MAX_RSS ? "bytes" : "nanoseconds",
                       .run_count = res_run_weight(source)};
    res_sum sum = {.count = value ? (value - 1) / step_of(source, measure) + 1 : 0};
    uint32_t index;
    RES_TRY(res_add_checked(&sum.value, value, err));
    RES_TRY(res_writer_add_event(writer, run, &event, &index, err));
    return res_writer_add_sum(writer, run, index, &sum, err);
}

static res_status add_run(res_writer *writer, const res_run *source, res_error *err)
{
    uint32_t run;
    size_t count;
    RES_TRY(res_writer_begin_run(writer, res_run_get_info(source), &run, err));
    for (run_measure measure = MEASURE_ELAPSED; measure < MEASURE_END; measure++)
        RES_TRY(add_measure(writer, run, source, measure, err));
    const res_run_id *members = res_run_members(source, &count);
    for (size_t i = 0; i < count; i++)
        RES_TRY(res_writer_add_member(writer, run, &members[i], err));
    const char *pair = res_run_value(source, RES_PROPERTY_PAIR);
    if (pair)
        RES_TRY(res_writer_add_property(writer, run, RES_PROPERTY_PAIR, pair, err));
    return res_writer_end_run(writer, run, res_run_get_outcome(source), err);
}

res_status measures_gather(const res_result *source, res_result **out, res_error *err)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_TRY(res_writer_create_in_memory(res_result_name(source), NULL, &writer, err));
    for (uint32_t i = 0; i < res_result_run_count(source); i++)
        RES_TRY(add_run(writer, res_result_run(source, i), err));
    return res_writer_take_result(writer, out, err);
}
