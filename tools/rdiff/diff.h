/* What an output is given, and the outputs. */
#ifndef RDIFF_DIFF_H
#define RDIFF_DIFF_H

#include "common/cli.h"
#include "common/grid.h"

#include <result/result.h>

typedef struct diff_event {
    uint32_t index; /* in the catalog */
    const res_event *event;
    res_comparison *comparison; /* res_comparison_side tells which runs it rests on */
} diff_event;

typedef struct diff {
    /* What was asked for. */
    res_table_opts by;
    uint32_t flags;     /* RES_COMPARE_* */
    uint64_t row_limit; /* rows after the program's; 0 for the output's own default */
    double fail_above;  /* in percent; NaN if there is no gate */

    /* What is compared. */
    const char *names[2];   /* by res_side: a path, or KEY=VALUE */
    res_result *result;     /* the runs of both sides, without time lines */
    RES_VEC(uint8_t) sides; /* a res_side for each of them */
    res_catalog *catalog;

    /* What was found. The first event is the one to show, and the one that the gate judges. */
    RES_VEC(diff_event) events;
    cli_words notes; /* warnings and remarks, which standard error gets too */
    res_arena texts;
} diff;

void diff_deinit(diff *d);

/* Compares the event of this name, or if it is NULL every event that both sides have. */
RES_MUST_USE res_status diff_compare(diff *d, const char *event_name, res_error *err);

/* Adds to the notes. */
RES_MUST_USE res_status diff_note(diff *d, res_error *err, const char *format, ...) RES_PRINTF(3);

/* Why a comparison has only differences, as a clause; NULL if it was tested. */
const char *diff_why_untested(const res_comparison *comparison);

/* Slower or faster. */
bool diff_is_significant(const res_change *change);

/* Tested, and inconclusive. */
bool diff_is_undecided(const res_change *change);

/* "appeared", "vanished" or "both". */
const char *diff_presence(const res_change *change);

/* What makes the first event's verdicts less sure than they look, as sentences; NULL after the
 * last. */
const char *diff_caveat(const diff *d, size_t index);

/* The rows that pass the gate only for want of runs: their intervals reach past it. */
size_t diff_count_doubtful(const diff *d);

/* Whether this row of the first event fails the gate. */
bool diff_fails_gate(const diff *d, const res_change *change);

typedef res_status diff_output(const diff *d, FILE *out, res_error *err);

diff_output diff_print_text;
diff_output diff_print_markdown;
diff_output diff_print_csv;
diff_output diff_print_json;
diff_output diff_print_html;

#endif
