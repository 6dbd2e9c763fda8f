/* A user's pattern for names. A name as a report prints it, such as run(int), is rarely a regular
 * expression for itself, so it matches too. */
#ifndef MERGE_NAME_PATTERN_H
#define MERGE_NAME_PATTERN_H

#include "support/error.h"

#include <regex.h>
#include <result/model.h>

typedef struct res_name_pattern {
    const char *text;
    regex_t compiled;
    int fault;       /* of regcomp */
    bool is_literal; /* set by its user: it is only a name */
    bool has_met_name;
} res_name_pattern;

void res_name_pattern_init(res_name_pattern *pattern, const char *text);
void res_name_pattern_deinit(res_name_pattern *pattern);

bool res_name_pattern_matches(res_name_pattern *pattern, const char *name);

/* By the name that reports show, which has no suffix of a compiler's clone. */
RES_MUST_USE res_status res_name_pattern_matches_function(res_name_pattern *pattern,
                                                          const res_function *function,
                                                          bool *matches, res_error *err);

/* After all names were tried: RES_E_INVALID if it is neither one of them nor an expression. */
RES_MUST_USE res_status res_name_pattern_check(const res_name_pattern *pattern, res_error *err);

#endif
