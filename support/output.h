/* An output file that appears whole or not at all. */
#ifndef SUPPORT_OUTPUT_H
#define SUPPORT_OUTPUT_H

#include "support/error.h"

#include <stdio.h>

typedef struct res_output {
    FILE *stream;
    char *name;      /* for messages */
    char *target;    /* where the commit puts the file; NULL when writing in place */
    char *temporary; /* its name until then; NULL while it has none */
    struct res_output_callback *callback; /* where the stream leads, if not to a file */
} res_output;

/* "-" is standard output. Devices and pipes are always written in place. */
RES_MUST_USE res_status res_output_open(res_output *output, const char *path, bool in_place,
                                        res_error *err);

/* An output whose stream hands its bytes to `write`, and has no file descriptor. */
RES_MUST_USE res_status res_output_open_callback(res_output *output, const char *name,
                                                 res_write_callback *write, void *context,
                                                 res_error *err);

/* Discards the file unless it was committed or written in place. A zeroed output is fine. */
void res_output_close(res_output *output);

/* Reports the write to the stream that has just failed. */
RES_MUST_USE res_status res_output_fail(const res_output *output, res_error *err);

/* Reports any write to the stream that has failed so far. */
RES_MUST_USE res_status res_output_flush(res_output *output, res_error *err);

RES_MUST_USE res_status res_output_commit(res_output *output, res_error *err);

#endif
