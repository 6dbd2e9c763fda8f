/* Opens many inputs in order, each on another thread while those before it are in use. */
#ifndef TOOLS_READ_AHEAD_H
#define TOOLS_READ_AHEAD_H

#include "common/cli.h"

#include <result/convert.h>

typedef struct read_ahead read_ahead;

/* `paths` and the texts of `opts` must outlive it. */
RES_MUST_USE res_status read_ahead_create(const cli_words *paths, const res_import_opts *opts,
                                          read_ahead **out, res_error *err);

void read_ahead_destroy(read_ahead *ahead);

/* Prints the next input's remarks, and gives its result, which lives until the next call. After a
 * failure it goes on with the input after that. */
RES_MUST_USE res_status read_ahead_next(read_ahead *ahead, const res_result **out, res_error *err);

#endif
