/* Decides which analysis, and which of its variants, applies to a result. */
#ifndef ANALYSIS_CHOICE_H
#define ANALYSIS_CHOICE_H

#include "analysis/binding.h"

/* A zeroed one is empty. Call choice_deinit after a failure too. */
typedef struct analysis_choice {
    analysis analysis;
    analysis_binding binding;
    char core[48];      /* the PMU of the kind of core that it is for; "" if no event names one */
    bool was_named;     /* by the user or the runs, and not guessed from the events */
    const char *reason; /* why this variant */
    name_text variants; /* it, and all that fit as well */
    size_t variant_count;
    name_text withheld; /* the metrics on which those disagree */
} analysis_choice;

/* Each may be NULL. */
typedef struct analysis_request {
    const char *name;    /* else the recorded one, or the shipped one that makes the most metrics */
    const char *variant; /* else the CPU and the events decide */
    const char *core;    /* a PMU; else that of the busiest kind of core */
} analysis_request;

RES_MUST_USE res_status choice_init(analysis_choice *choice, const res_catalog *catalog,
                                    const analysis_request *request, res_error *err);

void choice_deinit(analysis_choice *choice);

#endif
