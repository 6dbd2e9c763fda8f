/* libresult-convert: results from and to other tools' formats. The rules of result.h hold. */
#ifndef RESULT_CONVERT_H
#define RESULT_CONVERT_H

#include <result/result.h>

#define RES_FORMAT_IMPORTS 1U
#define RES_FORMAT_EXPORTS 2U
#define RES_FORMAT_TIMELINE 4U /* its export uses time lines */
#define RES_FORMAT_BINARY 8U

typedef struct res_format {
    uint32_t struct_size;
    uint32_t flags; /* RES_FORMAT_* */
    const char *name;
    const char *description;
    const char *extension; /* the usual one, with its dot */
} res_format;

/* Lists the formats; NULL after the last. They live as long as the program. */
RES_API const res_format *res_format_at(size_t index);

/* NULL if there is no such format. */
RES_API const res_format *res_format_find(const char *name);

/* The exportable format that a file name's ending stands for, or NULL. *stem_length, if wanted,
 * is the length of the path without that ending. */
RES_API const res_format *res_format_for_path(const char *path, size_t *stem_length);

#define RES_IMPORT_SUMS_ONLY 1U  /* res_import_open: the caller needs no time line */
#define RES_IMPORT_DEBUGINFOD 2U /* may fetch binaries from the servers in DEBUGINFOD_URLS */

typedef struct res_import_opts {
    uint32_t struct_size;
    uint32_t flags;       /* RES_IMPORT_* */
    const char *format;   /* NULL recognises it by content */
    const char *symfs;    /* a folder that holds the recorded machine's binaries */
    const char *kallsyms; /* the recorded kernel's symbol table */
    res_listener listener;
    res_cancel cancel; /* if set, it replaces the writer's own during the call. Since 1.1 */
    /* The fields of perf.data's tracepoints and probes to keep as labels, separated by commas; and
     * one, as "size" or "size:bytes", whose sum becomes an event. RES_E_INVALID: no tracepoint of
     * the file has such a field. Other formats ignore both, with a remark. Since 1.1 */
    const char *fields;
    const char *weight;
} res_import_opts;

/* Opens a file of any importable format; "-" is standard input. The caller closes *out, whose
 * flags say whether the input was whole. RES_E_FORMAT: no format knows it. RES_E_CORRUPT: it is
 * malformed. */
RES_API RES_MUST_USE res_status res_import_open(const char *path, const res_import_opts *opts,
                                                res_result **out, res_error *err);

/* Streams the runs of such a file into `writer`. With `symfs`, `kallsyms` or debuginfod, what a
 * .res file left unresolved is resolved on the way. */
RES_API RES_MUST_USE res_status res_import_into(res_writer *writer, const char *path,
                                                const res_import_opts *opts, res_error *err);

/* The same two for the bytes of such a file, which the caller may free afterwards. `name` takes the
 * place of the path in messages and in the ids of runs, and is never opened. Since 1.1. */
RES_API RES_MUST_USE res_status res_import_open_memory(const char *name, const void *bytes,
                                                       size_t size, const res_import_opts *opts,
                                                       res_result **out, res_error *err);
RES_API RES_MUST_USE res_status res_import_memory_into(res_writer *writer, const char *name,
                                                       const void *bytes, size_t size,
                                                       const res_import_opts *opts, res_error *err);

/* Stores the machine code of the functions that hold these offsets of `module`, with their lines,
 * as attachments of the kind RES_ATTACHMENT_CODE. The binary is found and checked as it is for
 * names. An offset in no function is skipped. RES_E_UNSUPPORTED: some or all of the code is not to
 * be had; the rest is stored, and the writer stays usable. Since 1.1. */
RES_API RES_MUST_USE res_status res_import_code(res_writer *writer, const res_module *module,
                                                const uint64_t *file_offsets, size_t count,
                                                const res_import_opts *opts, res_error *err);

/* Whether `path` is a folder that holds one recording, rather than a folder of files. */
RES_API bool res_import_is_recording_folder(const char *path);

#define RES_EXPORT_SUM 1U       /* where a format holds one run: the sum of runs, not their mean */
#define RES_EXPORT_NO_INLINE 2U /* charge inlined code to the function that holds it */

typedef struct res_export_opts {
    uint32_t struct_size;
    uint32_t flags;    /* RES_EXPORT_* */
    const char *event; /* where a format holds one event: which, by res_catalog_find_event */
    res_listener listener;
    res_cancel cancel; /* since 1.1 */
} res_export_opts;

/* Writes `result` to `path` ("-" is standard output), which appears only if all goes well.
 * RES_E_UNSUPPORTED: the result lacks what the format needs. */
RES_API RES_MUST_USE res_status res_export(const res_result *result, const char *format,
                                           const char *path, const res_export_opts *opts,
                                           res_error *err);

/* Hands `write` the bytes that res_export would put in a file. After a failure, discard what it
 * has taken. Since 1.1. */
RES_API RES_MUST_USE res_status res_export_to_callback(const res_result *result, const char *format,
                                                       res_write_callback *write, void *context,
                                                       const res_export_opts *opts, res_error *err);

#endif
