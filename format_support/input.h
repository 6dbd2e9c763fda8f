/* A file on its way in, as every importer gets it. */
#ifndef FORMAT_SUPPORT_INPUT_H
#define FORMAT_SUPPORT_INPUT_H

#include "support/error.h"

#include <result/convert.h>

typedef struct res_input {
    const char *name;     /* for messages: the path as given, or "standard input" */
    const char *folder;   /* set if the input is a recording's folder, whose main file is open */
    int fd;               /* can seek: a pipe or memory has been copied to a temporary file */
    const uint8_t *bytes; /* the whole file, unpacked and mapped read-only; never empty */
    size_t size;
    res_import_opts opts;
    char *real_path; /* NULL for a pipe or memory */
    bool is_from_memory;
    bool was_packed;
    res_run_id packed_id; /* an id comes from the bytes as they are stored */
} res_input;

/* Files of a VTune result, from its folder. */
#define RES_VTUNE_DATABASE "sqlite-db/dicer.db"
#define RES_VTUNE_SETTINGS "config/collection.cfg"

/* Whether a file is named like the one that stands for a VTune result in its GUI. */
bool res_is_vtune_description(const char *path);

RES_MUST_USE res_status res_input_open(res_input *input, const char *path,
                                       const res_import_opts *opts, res_error *err);

RES_MUST_USE res_status res_input_open_memory(res_input *input, const char *name, const void *bytes,
                                              size_t size, const res_import_opts *opts,
                                              res_error *err);

/* A zeroed input is fine. */
void res_input_close(res_input *input);

/* Lets the bytes before `position` leave resident memory. They can still be read. */
void res_input_give_back(const res_input *input, size_t position);

/* Fails unless each is NULL, or a folder and a file that can be read. */
RES_MUST_USE res_status res_check_symbol_places(const char *symfs, const char *kallsyms,
                                                res_error *err);

/* Whether the user has said where to find symbols that a .res file lacks. */
bool res_input_seeks_symbols(const res_input *input);

/* The id of the first run of the input: a hash of its bytes and of its real path, or of its name if
 * it is from memory. */
res_run_id res_input_run_id(const res_input *input);

/* The same from evenly spread windows of a large input, which spares a pass over it. Only for
 * recordings, which differ everywhere if they differ at all, since their records carry times. */
res_run_id res_input_spot_run_id(const res_input *input);

/* The id of the run that follows another in the same input. */
res_run_id res_input_next_run_id(res_run_id previous);

#endif
