/* Turns files, folders and lists into the paths of many inputs, and merges them. */
#ifndef TOOLS_INPUT_LIST_H
#define TOOLS_INPUT_LIST_H

#include "common/input.h"
#include "support/arena.h"

/* A zeroed one is empty. */
typedef struct inputs {
    cli_words paths;
    res_arena texts;
    const char *output; /* if set, it is passed over in folders and refused elsewhere */
    bool skips_bad;
    size_t skipped;
} inputs;

void inputs_deinit(inputs *list);

/* Adds a file, or the files below a folder in order of name, less hidden ones and FILE.old. */
RES_MUST_USE res_status inputs_add(inputs *list, const char *path, res_error *err);

/* Adds what a file lists, one path to a line; "-" is standard input. */
RES_MUST_USE res_status inputs_add_listed(inputs *list, const char *list_path, res_error *err);

/* Merges the inputs into `writer`, one at a time, through the filter of `source`. */
RES_MUST_USE res_status inputs_merge(inputs *list, input_options *source, const char *collapse,
                                     res_writer *writer, uint64_t *run_count, res_error *err);

#endif
