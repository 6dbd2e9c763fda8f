/* The output. A file is checked before the command starts, and touched only after it has. */
#ifndef RCOLLECT_RECORDING_RESULT_FILE_H
#define RCOLLECT_RECORDING_RESULT_FILE_H

#include "rcollect/recording/output_claim.h"

#include <pthread.h>
#include <result/writer.h>

typedef struct result_file {
    const char *path;
    bool is_stream; /* a device, a pipe or an open descriptor: it cannot be read back */
    bool is_standard_output;
    char *previous;     /* the file to keep; NULL if there is none */
    char *previous_old; /* where to keep it */
    output_claims claims;
    res_writer *writer;   /* NULL until result_file_begin */
    pthread_mutex_t lock; /* held by the recorder that uses the writer */
} result_file;

/* Fails if the result could not be written, or another recorder writes it. Call result_file_deinit
 * after a failure too. */
RES_MUST_USE res_status result_file_init(result_file *file, const char *path, res_error *err);

void result_file_deinit(result_file *file);

/* The first call moves the previous result aside and starts the new one. */
RES_MUST_USE res_status result_file_begin(result_file *file, res_error *err);

#endif
