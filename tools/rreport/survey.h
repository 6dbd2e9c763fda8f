/* The runs of a summary, added up, and the ways to state a fact about them. */
#ifndef RREPORT_SURVEY_H
#define RREPORT_SURVEY_H

#include "rreport/facts.h"

/* A figure added up over the runs that know it. */
typedef struct tally {
    uint64_t sum;
    uint64_t runs;
} tally;

typedef struct survey {
    facts *f;
    const report *r;
    RES_VEC(const res_run *) runs; /* those in use */
    uint64_t run_count;            /* with collapsed ones unfolded */
    tally elapsed, user, system, threads, sampled_threads, lost, throttles, cut;
    uint64_t samples;      /* of the runs that count their losses */
    uint64_t partial_runs; /* in use or not */
    uint64_t left_out_runs;
} survey;

void survey_deinit(survey *s);

/* Fills in a survey that has only its first two fields. */
RES_MUST_USE res_status survey_runs(survey *s, res_error *err);

/* The rest set `has_failed` of the facts if memory runs out, and go on with an empty text. */
const char *survey_keep(facts *f, const char *text);

#define SAY(s, ...) survey_keep((s)->f, res_arena_printf(&(s)->f->texts, __VA_ARGS__))

void survey_add_fact(survey *s, fact_topic topic, fact item);

void survey_add_count(survey *s, fact_topic topic, fact item, uint64_t count, const char *comment);

/* " (in 2 of 3 runs)", or nothing if these are all the runs. */
const char *survey_coverage(survey *s, uint64_t runs);

#endif
