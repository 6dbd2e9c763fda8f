/* Go's regular expressions, as drop_frames and keep_frames hold them, matched by PCRE2. */
#ifndef IMPORTERS_PPROF_PATTERN_H
#define IMPORTERS_PPROF_PATTERN_H

#include "support/error.h"

typedef struct res_pattern res_pattern;

/* RES_E_UNSUPPORTED names what is malformed or too large. */
RES_MUST_USE res_status res_pattern_compile(const char *text, res_pattern **out, res_error *err);

void res_pattern_destroy(res_pattern *pattern);

/* Whether the whole text matches. RES_E_LIMIT once all matches together have cost too much. */
RES_MUST_USE res_status res_pattern_match(res_pattern *pattern, const char *text, size_t length,
                                          bool *matches, res_error *err);

#endif
