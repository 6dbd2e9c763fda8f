/* What the runs say in words: their commands, hosts, labels, properties and notes. */
#ifndef RREPORT_RUN_DETAILS_H
#define RREPORT_RUN_DETAILS_H

#include "rreport/survey.h"

/* Adds a fact for each subject, with its distinct values, and one for each note. */
RES_MUST_USE res_status run_details_add(survey *s, res_error *err);

#endif
