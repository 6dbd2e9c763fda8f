/* Decides which analysis, and which of its variants, applies to a result. */
#ifndef ANALYSIS_CHOICE_H
#define ANALYSIS_CHOICE_H

#include "analysis/binding.h"

/* A zeroed one is empty. Call choice_deinit after a failure too. */
typedef struct analysis_choice {
    analysis analysis;
    analysis_binding binding;
    bool was_named;     /* by the user or the runs, and not guessed from the events */
    const char *reason; /* why this variant */
    name_text variants; /* it, and all that fit as well */
    size_t variant_count;
    name_text withheld; /* the metrics on which those disagree */
} analysis_choice;

/* Without a name, takes the analysis that the runs were recorded with, or else the shipped one
 * that makes the most of their events. Without a variant, the CPU and the events decide. */
RES_MUST_USE res_status choice_init(analysis_choice *choice, const res_catalog *catalog,
                                    const char *name, const char *variant, res_error *err);

void choice_deinit(analysis_choice *choice);

#endif
