/* Go's regular expressions, as drop_frames and keep_frames hold them.
 *
 * regcomp reads another syntax, and a short pattern can make it or regexec take gigabytes. Here
 * all ways through a pattern advance together, so a match costs at most text times pattern. */
#ifndef IMPORTERS_PPROF_PATTERN_H
#define IMPORTERS_PPROF_PATTERN_H

#include "support/vec.h"

/* A zeroed pattern has no steps, and cannot be matched. */
typedef struct res_pattern {
    RES_VEC(struct res_pattern_step) steps;
    res_ids ways; /* the steps that wait for the next byte */
    res_ids pending;
    uint64_t position; /* counts on from text to text */
    uint64_t work;
} res_pattern;

/* RES_E_UNSUPPORTED names what is malformed, too large or not known here (Unicode classes), and
 * leaves the pattern zeroed. */
RES_MUST_USE res_status res_pattern_compile(res_pattern *pattern, const char *text, res_error *err);

void res_pattern_deinit(res_pattern *pattern);

/* Whether the whole text matches. RES_E_LIMIT once all matches together have cost too much. */
RES_MUST_USE res_status res_pattern_match(res_pattern *pattern, const char *text, size_t length,
                                          bool *matches, res_error *err);

#endif
