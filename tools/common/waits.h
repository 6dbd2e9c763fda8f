/* The longest waits of the event wall-clock, by system call and calling function. A server's spare
 * threads wait longer than anything else in it, so theirs are a list of their own. */
#ifndef TOOLS_WAITS_H
#define TOOLS_WAITS_H

#include "common/grid.h"

#include <result/catalog.h>

typedef struct wait_row {
    const char *call;
    const res_symbol *function; /* the innermost outside the kernel and the system's libraries */
    const char *callers;        /* those further out, as far as half of the row shares them */
    int64_t value;
    uint32_t id; /* among all rows, in the order in which they were met */
} wait_row;

/* The time of some threads, summed over the runs. */
typedef struct wait_list {
    const char *key; /* for programs */
    const char *title;
    RES_VEC(wait_row) rows; /* by falling value */
    uint64_t thread_count;
    int64_t running;
    int64_t ready;
    int64_t whole;
} wait_list;

/* A zeroed one is empty. */
typedef struct wait_summary {
    const res_event *event; /* NULL if the event has no states */
    wait_list working;
    wait_list idle; /* empty if no thread works */
    res_arena texts;
} wait_summary;

void waits_deinit(wait_summary *summary);

/* Keeps up to `most_rows` in each list. The catalog must outlive the summary. */
RES_MUST_USE res_status waits_gather(wait_summary *summary, const res_catalog *catalog,
                                     uint32_t event, size_t most_rows, res_error *err);

/* Makes an indented table of a list, whose values are divided by `divisor`. */
void waits_fill_grid(const wait_summary *summary, const wait_list *list, uint64_t divisor, grid *g);

typedef struct wait_sentence {
    char text[512];
} wait_sentence;

/* Says whose time a list's shares are of. */
wait_sentence waits_explain(const wait_summary *summary, const wait_list *list, uint64_t divisor);

#endif
