/* The folder of --rotate. A file grows under a hidden name, and gets its own when it is finished.
 */
#ifndef RCOLLECT_RECORDING_RESULT_FOLDER_H
#define RCOLLECT_RECORDING_RESULT_FOLDER_H

#include "rcollect/options.h"
#include "rcollect/recording/result_file.h"

#include <limits.h>

/* A zeroed one is closed. */
typedef struct result_folder {
    const char *path;
    uint64_t keep;                /* 0 for all */
    char host[HOST_NAME_MAX + 1]; /* as the names spell it */
    char *hidden_path;
    int64_t start_unix_ns; /* of the file that grows */
} result_folder;

/* Makes the folder if need be, and initialises `file` with the hidden name. */
RES_MUST_USE res_status result_folder_open(result_folder *folder, const collect_options *options,
                                           result_file *file, res_error *err);

void result_folder_close(result_folder *folder);

/* Finishes the file, names it, and removes those beyond --keep. result_file_begin then starts the
 * next. */
RES_MUST_USE res_status result_folder_publish(result_folder *folder, result_file *file,
                                              res_error *err);

#endif
