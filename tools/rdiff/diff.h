/* What an output is given, and the outputs. */
#ifndef RDIFF_DIFF_H
#define RDIFF_DIFF_H

#include "common/cli.h"
#include "common/grid.h"
#include "rdiff/measures.h"
#include "support/pool.h"

#include <result/result.h>

/* Flags that rdiff adds to a row's RES_CHANGE_*. */
#define DIFF_ROW_WITHHELD (1U << 30) /* its test was set aside; see coverage.h */
#define DIFF_ROW_FAILS (1U << 31)    /* it fails the gate */

typedef struct diff_event {
    const res_catalog *catalog;
    uint32_t index; /* in that catalog */
    run_measure measure;
    const res_event *event;
    res_comparison *comparison; /* res_comparison_side tells which runs it rests on */
    RES_VEC(res_change) rows;   /* those of the comparison, as they are to be shown */
    /* The work in a run that the new side's samples miss, less the base's. With many groups, that
     * of the least covered one, less that of the best. */
    double unseen;
    double unseen_margin;     /* by how much that may be off */
    const char *why_withheld; /* a clause; NULL if `unseen` is 0 */
    size_t withheld_rows;
} diff_event;

/* What the gate judges only when asked. */
enum { GATE_ROWS = 1, GATE_MEMORY = 2 };

typedef struct diff {
    /* What was asked for. */
    res_table_opts by;
    uint32_t flags;     /* RES_COMPARE_* */
    uint64_t row_limit; /* rows after the program's; 0 for the output's own default */
    double fail_above;  /* in percent; NaN if there is no gate */
    unsigned gate;      /* GATE_* */
    bool is_series;

    /* What is compared. */
    const char *names[2];   /* by res_side: a path, or KEY=VALUE */
    res_result *result;     /* the runs of both sides, without time lines */
    RES_VEC(uint8_t) sides; /* a res_side for each of them */
    res_catalog *catalog;
    res_result *measures; /* the same runs, with their exact measures as events */
    res_catalog *measure_catalog;

    /* Of a series, or of more than two groups. With more than two, every run is on the base side.
     */
    const char *split_key;
    res_pool groups; /* the key's values, in order */
    res_ids group_of_run;

    /* What was found. The first event is the one to show, and exact measures come last. */
    RES_VEC(diff_event) events;
    size_t failed_rows;   /* of the gate */
    size_t moved_rows;    /* that pass it because their work came from other rows */
    size_t doubtful_rows; /* that pass it only for want of runs: their intervals reach past it */
    cli_words notes;      /* warnings and remarks, which standard error gets too */
    res_arena texts;
} diff;

void diff_deinit(diff *d);

/* Compares the event of this name, or if it is NULL every event and exact measure that both sides
 * have. */
RES_MUST_USE res_status diff_compare(diff *d, const char *event_name, res_error *err);

/* Whether there are more than two groups, in place of two sides. */
static inline bool diff_has_groups(const diff *d)
{
    return d->groups.entries.count > 2;
}

/* Adds to the notes. */
RES_MUST_USE res_status diff_note(diff *d, res_error *err, const char *format, ...) RES_PRINTF(3);

/* Why a comparison has only differences, as a clause; NULL if it was tested. */
const char *diff_why_untested(const res_comparison *comparison);

/* Slower or faster. */
bool diff_is_significant(const res_change *change);

/* Tested, and inconclusive. */
bool diff_is_undecided(const res_change *change);

/* For people: the verdict, "untested" or "withheld". */
const char *diff_verdict(const res_change *change);

/* "appeared", "vanished" or "both". */
const char *diff_presence(const res_change *change);

/* What makes the first event's verdicts less sure than they look, as sentences; NULL after the
 * last. */
const char *diff_caveat(const diff *d, size_t index);

typedef res_status diff_output(const diff *d, FILE *out, res_error *err);

diff_output diff_print_text;
diff_output diff_print_markdown;
diff_output diff_print_csv;
diff_output diff_print_json;
diff_output diff_print_html;

#endif
