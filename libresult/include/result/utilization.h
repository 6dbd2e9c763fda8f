/* How many CPUs a program kept busy, and how well they were used while each row's code ran. */
#ifndef RESULT_UTILIZATION_H
#define RESULT_UTILIZATION_H

#include <result/table.h>

/* The limits are VTune's. */
typedef enum res_usage {
    RES_USAGE_IDLE = 0, /* no CPU */
    RES_USAGE_POOR = 1, /* up to 50% of the CPUs */
    RES_USAGE_OK = 2,   /* up to 85% */
    RES_USAGE_IDEAL = 3
} res_usage;

#define RES_USAGE_COUNT 4

RES_API res_usage res_usage_of(uint64_t busy_cpus, uint32_t cpu_count);

/* A res_usage as "idle", "poor", "ok" or "ideal". */
RES_API const char *res_usage_name(uint32_t usage);

#define RES_UTILIZATION_ESTIMATED 1U  /* some run has no thread switches, so its samples served */
#define RES_UTILIZATION_MIXED_CPUS 2U /* the runs' CPU counts differ, or some are unknown */

/* ---- Elapsed time by the number of CPUs busy ---- */

/* Times are sums over the runs in use that have thread switches or a time line of CPU time. */
typedef struct res_cpu_histogram {
    uint32_t struct_size;
    uint32_t flags;          /* RES_UTILIZATION_* */
    const uint64_t *busy_ns; /* entry N is the time with exactly N CPUs busy; the last is not 0 */
    uint64_t busy_count;
    uint64_t elapsed_ns; /* the sum of the entries */
    uint64_t cpu_ns;     /* their integral: each times its N */
    /* Each run is judged by its own CPU count, and left out of these if that is unknown. */
    uint64_t usage_ns[RES_USAGE_COUNT];
    uint64_t run_count;     /* means divide by it; 0 if there is no histogram */
    uint64_t left_out_runs; /* those in use that have nothing to make one from */
    uint32_t cpu_count;     /* the largest of any run; 0 if unknown */
    uint32_t reserved;
} res_cpu_histogram;

/* Reads time lines only where it has to estimate. The histogram may outlive the catalog. */
RES_API RES_MUST_USE res_status res_cpu_histogram_create(const res_catalog *catalog,
                                                         res_cpu_histogram **out, res_error *err);

RES_API void res_cpu_histogram_destroy(res_cpu_histogram *histogram);

/* ---- A table's self values, split by utilization ---- */

typedef struct res_usage_split res_usage_split;

/* Sums over all runs, by res_usage. They add up to the row's `self`; idle is always 0. */
typedef struct res_usage_shares {
    int64_t self[RES_USAGE_COUNT];
} res_usage_shares;

/* A run's time line is read unless the run had one kind of utilization throughout. Where a run
 * lacks what it takes, the call succeeds and res_usage_split_obstacle says so. The split may
 * outlive the table. */
RES_API RES_MUST_USE res_status res_usage_split_create(const res_table *table,
                                                       res_usage_split **out, res_error *err);

RES_API void res_usage_split_destroy(res_usage_split *split);

/* NULL if there is a split. Else why not, as a phrase: "the result has no time line". */
RES_API const char *res_usage_split_obstacle(const res_usage_split *split);

RES_API uint32_t res_usage_split_flags(const res_usage_split *split); /* RES_UTILIZATION_* */

/* The CPU count by which the runs were judged; the largest, if they differ. */
RES_API uint32_t res_usage_split_cpu_count(const res_usage_split *split);

/* For the table's row of this index. NULL if there is no split. */
RES_API const res_usage_shares *res_usage_split_row(const res_usage_split *split, size_t index);

#endif
