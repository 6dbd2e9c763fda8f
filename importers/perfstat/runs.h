/* Adds the rows of `perf stat` up to runs of counters, whichever way they were printed. */
#ifndef PERFSTAT_RUNS_H
#define PERFSTAT_RUNS_H

#include "format_support/text/number.h"
#include "format_support/text/records.h"
#include "support/pool.h"

enum { RES_STAT_NS_DECIMALS = 9, RES_STAT_SHARE_DECIMALS = 2 };

typedef struct res_stat_row {
    uint64_t line;
    const char *place; /* the interval and the CPUs or the thread */
    const char *event; /* with its control group, since those may contain each other */
    const char *unit;  /* "" for a count */
    bool is_counted;
    bool is_mean; /* of the runs of -r */
    bool is_timed;
    res_number value;
    int64_t time_ns; /* the end of its interval */
    int64_t running_ns;
    int64_t share;  /* of the time in which it ran, in hundredths of a percent; 0 if unknown */
    uint32_t total; /* which of the run's totals it adds to */
} res_stat_row;

typedef struct res_stat_runs {
    const res_input *input;
    res_writer *writer;
    res_pool texts;
    RES_VEC(char) joined;
    res_run_id next_id;
    uint64_t run_count;
    uint64_t rounded;
    uint64_t skipped; /* lines of other text */
    /* Of the current run. */
    const char *started;
    const char *command;
    bool has_title;
    res_run_outcome outcome;
    RES_VEC(res_stat_row) rows;
} res_stat_runs;

void res_stat_runs_deinit(res_stat_runs *runs);

/* A copy of the parts that are not empty, joined by commas, which lives as long as `runs`. */
RES_MUST_USE res_status res_stat_join(res_stat_runs *runs, res_slice first, res_slice second,
                                      const char **out, res_error *err);

#define RES_STAT_RUN_START "# started on "

/* A line that begins with '#'. RES_STAT_RUN_START begins a new run. */
RES_MUST_USE res_status res_stat_add_comment(res_stat_runs *runs, res_slice line, res_error *err);

/* Copies the row's texts. */
RES_MUST_USE res_status res_stat_add_row(res_stat_runs *runs, res_stat_row row, res_error *err);

/* Writes the rows so far, if there are any. */
RES_MUST_USE res_status res_stat_end_run(res_stat_runs *runs, res_error *err);

#endif
