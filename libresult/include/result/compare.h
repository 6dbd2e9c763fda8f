/* Compares two sets of runs, or many groups, row by row, and tells a change from noise.
 *
 * Both sets are runs of one result, so that one catalog matches their events and functions;
 * res_writer_copy joins results. docs/statistics.md gives the method. */
#ifndef RESULT_COMPARE_H
#define RESULT_COMPARE_H

#include <result/table.h>

typedef struct res_comparison res_comparison;

/* The first two index every array of two below. */
typedef enum res_side { RES_SIDE_BASE = 0, RES_SIDE_NEW = 1, RES_SIDE_NEITHER = 2 } res_side;

#define RES_COMPARE_TOTAL 1U     /* compare values with callees, not self values */
#define RES_COMPARE_NORMALIZE 2U /* scale each run to the base's mean, and so compare shares */
#define RES_COMPARE_SERIES 4U    /* the groups are in order; only for many groups. Since 1.1 */

typedef struct res_compare_opts {
    uint32_t struct_size;
    uint32_t flags;    /* RES_COMPARE_* */
    uint32_t by;       /* a res_table_key other than RES_BY_RUN and RES_BY_HOST */
    uint32_t reserved; /* 0 */
    const char *label; /* for RES_BY_LABEL */
} res_compare_opts;

/* `sides` holds a res_side for each run of the catalog's result. Damaged and unfinished runs are
 * left out of a side that has whole ones. The catalog must outlive the comparison.
 * RES_E_UNSUPPORTED: a side has no whole run, and the catalog lacks RES_CATALOG_KEEP_PARTIAL.
 * RES_E_MISMATCH: a side has no run with figures for this event. */
RES_API RES_MUST_USE res_status res_comparison_create(const res_catalog *catalog, uint32_t event,
                                                      const uint8_t *sides,
                                                      const res_compare_opts *opts,
                                                      res_comparison **out, res_error *err);

/* Sets each of many groups against the rest, or with RES_COMPARE_SERIES the groups from each one on
 * against those before it. `groups` holds a number below `group_count`, or RES_NOT_FOUND, for each
 * run. A row has a change for its clearest such contrast, and one for each further significant one.
 * The comparison's own sides are those of the program's first change. The catalog must outlive it.
 * RES_E_MISMATCH: fewer than two groups have figures for this event. Since 1.1. */
RES_API RES_MUST_USE res_status res_comparison_create_for_groups(
    const res_catalog *catalog, uint32_t event, const uint32_t *groups, uint32_t group_count,
    const res_compare_opts *opts, res_comparison **out, res_error *err);

RES_API void res_comparison_destroy(res_comparison *comparison);

/* A new comparison has the whole 5% chance of a false alarm to itself. To read several events with
 * 5% in all, give their comparisons shares that add up to 1. This renews the rows in place.
 * RES_E_INVALID: `share` is not above 0 and at most 1. Since 1.1. */
RES_API RES_MUST_USE res_status res_comparison_set_error_share(res_comparison *comparison,
                                                               double share, res_error *err);

/* ---- What was compared ---- */

/* Whether rows could be tested, or why there are only differences. */
typedef enum res_basis {
    RES_BASIS_TESTED = 0,
    RES_BASIS_ONE_RUN = 1,   /* a side has a single run */
    RES_BASIS_COLLAPSED = 2, /* a collapsed run has no spread */
    RES_BASIS_RATES = 3,     /* the event is a number of samples, taken at different rates */
    RES_BASIS_TOO_SMALL = 4  /* no row has enough samples */
} res_basis;

#define RES_DESIGN_COUNTERS 1U         /* a side only counted the event, so there are no rows */
#define RES_DESIGN_WEIGHTED 2U         /* the sides spread differently over their hosts */
#define RES_DESIGN_HOSTS_APART 4U      /* too few runs share a host to tell hosts from sides */
#define RES_DESIGN_OTHER_CPU 8U        /* one side has a CPU model that the other lacks */
#define RES_DESIGN_OTHER_PRIVILEGE 16U /* the same for user and kernel mode */
#define RES_DESIGN_SEQUENTIAL 32U      /* one side was recorded after the other */
#define RES_DESIGN_NORMALIZED 64U      /* rows are scaled; the program's is not, and is untested */
/* Since 1.1. */
#define RES_DESIGN_PAIRED 128U /* each run is set against its partner; see RES_PROPERTY_PAIR */
#define RES_DESIGN_INDEPENDENT_ROWS 256U /* a run has RES_PROPERTY_INDEPENDENT_ROWS */

typedef struct res_compare_design {
    uint32_t struct_size;
    uint32_t flags;           /* RES_DESIGN_* */
    uint32_t basis;           /* a res_basis */
    uint32_t block_count;     /* hosts within which the sides are compared; 1 if runs are pooled */
    uint64_t runs[2];         /* behind the means, those inside collapsed runs included */
    uint64_t partial_runs[2]; /* left out as damaged or unfinished */
    uint64_t stray_runs[2];   /* left out because the other side lacks their host */
    uint64_t tested_rows;     /* the family over which p-values are adjusted */

    /* Since 1.1. */
    uint64_t pairs;            /* that are whole; too few of them are not used */
    uint64_t unpaired_runs[2]; /* left out of a paired test for want of a partner */
    uint64_t groups;           /* that have figures; 0 in a comparison of two sides */
} res_compare_design;

RES_API const res_compare_design *res_comparison_design(const res_comparison *comparison);

/* The side that a run counts for, or RES_SIDE_NEITHER if it was left out. */
RES_API res_side res_comparison_side(const res_comparison *comparison, uint32_t run);

/* What a run's values are multiplied by in its side's means of rows; 0 if it was left out. */
RES_API double res_comparison_weight(const res_comparison *comparison, uint32_t run);

/* ---- Rows ---- */

#define RES_SAME_PERCENT 5.0 /* a change that matters is larger */

typedef enum res_verdict {
    RES_VERDICT_INCONCLUSIVE = 0, /* also for a row that was not tested */
    RES_VERDICT_SAME = 1,         /* not significant, and the interval is within RES_SAME_PERCENT */
    RES_VERDICT_SLOWER = 2,       /* significantly more of the event */
    RES_VERDICT_FASTER = 3
} res_verdict;

#define RES_CHANGE_TESTED 1U
#define RES_CHANGE_APPEARED 2U /* no stack of the base has it */
#define RES_CHANGE_VANISHED 4U /* no stack of the new side has it */

/* Values are in the unit and scale of the catalog's event. Percentages are of the size of the
 * base's mean, and infinite where that is 0 and the value is not. */
typedef struct res_change {
    uint32_t struct_size;
    uint32_t flags;   /* RES_CHANGE_* */
    uint32_t verdict; /* a res_verdict */
    uint32_t reserved;
    /* The key columns, and a cell for each run, also for runs on neither side. The row's own sums
     * mix both sides. */
    const res_row *row;
    int64_t sum[2];
    /* The sum over the number of runs, except that with RES_DESIGN_WEIGHTED both means weigh the
     * hosts alike, and with RES_DESIGN_NORMALIZED they are of scaled runs. */
    double mean[2];
    double share_percent[2]; /* of the whole program */
    double difference;       /* new less base */
    double change_percent;

    /* NaN or 0 unless the row was tested. */
    double difference_ci95; /* half the width of the 95% interval */
    double change_ci95;     /* the same in percent */
    double p;
    double p_adjusted;         /* for all the rows and groups that were tested */
    double detectable_percent; /* the smallest change that these runs find four times in five */
    uint64_t runs_needed;      /* on each side to find RES_SAME_PERCENT so; 0 if no number will */

    /* Since 1.1. */
    uint64_t runs[2]; /* behind each mean */
    uint32_t group;   /* the one that stands out or begins the new level; else RES_NOT_FOUND */
    uint32_t reserved2;
} res_change;

/* Row 0 is the whole program, named "[total]". The others come by falling size of difference. */
RES_API size_t res_comparison_row_count(const res_comparison *comparison);
RES_API const res_change *res_comparison_row(const res_comparison *comparison, size_t index);

/* Gives the mean of `change`, a row of this comparison, in each group; NaN where one has no runs.
 * `means` has room for the `group_count` that the comparison was created with.
 * RES_E_INVALID: the comparison is of two sides. Since 1.1. */
RES_API RES_MUST_USE res_status res_comparison_group_means(const res_comparison *comparison,
                                                           const res_change *change, double *means,
                                                           res_error *err);

/* A res_verdict as "slower", "faster", "same" or "inconclusive". */
RES_API const char *res_verdict_name(uint32_t verdict);

#define RES_GATE_SHARE_PERCENT 1.0

/* Whether the row is slower, grew by more than `percent`, and holds RES_GATE_SHARE_PERCENT of
 * either side. */
RES_API bool res_change_is_regression(const res_change *change, double percent);

#endif
