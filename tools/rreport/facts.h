/* What a summary says of a result, as data that text, CSV, XML and the page all show. */
#ifndef RREPORT_FACTS_H
#define RREPORT_FACTS_H

#include "common/waits.h"
#include "rreport/report.h"

/* No text is NULL. Any may come from the input, so it needs escaping. */
typedef struct fact {
    const char *key;      /* for programs: "elapsed_time". A group may repeat one. */
    const char *name;     /* for people: "Elapsed time" */
    const char *value;    /* exact: a plain decimal if is_number, else the whole text */
    const char *unit;     /* of a number */
    const char *readable; /* the value in fitting units, with what explains it */
    bool is_number;
    bool is_warning; /* the figures are the worse for it */
} fact;

typedef struct fact_group {
    const char *key;
    const char *title;
    RES_VEC(fact) facts; /* may be empty */
} fact_group;

typedef enum fact_topic {
    FACTS_OVERVIEW,   /* times, threads, runs */
    FACTS_EVENTS,     /* each event's total */
    FACTS_QUALITY,    /* what was lost, cut, unresolved or left out; the runs' notes */
    FACTS_COLLECTION, /* command, start, rates, labels */
    FACTS_PLATFORM,
    FACTS_DETAILS, /* the runs' other properties */
    FACTS_TOPIC_COUNT
} fact_topic;

enum { FACTS_USUAL_ROWS = 5 }; /* of hotspots and of waits */

/* A zeroed one is empty. */
typedef struct facts {
    fact_group groups[FACTS_TOPIC_COUNT];
    res_cpu_histogram *histogram;
    const char *histogram_basis; /* where it comes from, or why there is none */
    res_table *hotspots;         /* of the report's event, by function */
    wait_summary waits;
    res_arena texts;
    bool has_failed;
} facts;

void facts_deinit(facts *f);

/* Of the runs in use. Times and totals are means per run unless the report sums runs; losses are
 * always sums. What is not known has no fact. */
RES_MUST_USE res_status facts_gather(facts *f, const report *r, res_error *err);

/* Whether a number of busy CPUs means the same in all of the histogram's runs. */
bool facts_can_judge(const res_cpu_histogram *histogram);

#endif
