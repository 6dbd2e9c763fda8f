/* Reads the two sides into one result. Both calls set a diff's names, result and sides. */
#ifndef RDIFF_SIDES_H
#define RDIFF_SIDES_H

#include "common/input.h"
#include "rdiff/diff.h"

typedef struct sides_request {
    input_options source;
    char **paths; /* files or folders: two, or one that is split */
    const char *output;
    const char *split_key;  /* NULL splits by the label that rcollect --versus gives */
    const char *base_value; /* NULL leaves the choice to the values */
} sides_request;

RES_MUST_USE res_status sides_read_two(diff *d, sides_request *request, res_error *err);
RES_MUST_USE res_status sides_read_split(diff *d, sides_request *request, res_error *err);

#endif
