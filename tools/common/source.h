/* How every tool opens its inputs: the options for formats, symbols and filters. */
#ifndef TOOLS_SOURCE_H
#define TOOLS_SOURCE_H

#include "common/cli.h"

#include <result/convert.h>

#define SOURCE_VERSUS_KEY "side" /* the label that rcollect --versus sets to base or new */

/* A zeroed one has the defaults. */
typedef struct source_options {
    const char *format;
    const char *symfs;
    const char *kallsyms;
    bool uses_debuginfod;
    cli_pairs where;
    cli_pairs labels;
    res_filter filter; /* all but its two lists */
    bool has_met_partial_input;
} source_options;

void source_options_deinit(source_options *options);

/* The options' two help sections. They live as long as the program, so call each once. */
cli_section source_input_section(source_options *options);
cli_section source_filter_section(source_options *options);

/* An importable or exportable format's name, as a const char *. */
cli_parser source_parse_import_format;
cli_parser source_parse_export_format;

/* The help of an option that takes one of the formats with this RES_FORMAT_* flag. */
enum { SOURCE_HELP_SIZE = 256 };
const char *source_describe_formats(uint32_t ability, const char *fallback,
                                    char help[SOURCE_HELP_SIZE]);

res_import_opts source_import_opts(const source_options *options, bool needs_timeline);

/* NULL if no filter was given. */
const res_filter *source_filter(source_options *options);

/* Whether the filter picks among the samples of a run, and not only among runs. */
bool source_picks_samples(const source_options *options);

/* Opens an input of any format, unfiltered. */
RES_MUST_USE res_status source_open_whole(source_options *options, const char *path,
                                          bool needs_timeline, res_result **out, res_error *err);

/* The same, through the filter. */
RES_MUST_USE res_status source_open(source_options *options, const char *path, bool needs_timeline,
                                    res_result **out, res_error *err);

/* Whether any run has a label of this key, as opposed to its samples. */
bool source_labels_runs(const res_result *result, const char *key);

/* Says so if the filter has left this result without a sample. */
void source_remark_if_emptied(const source_options *options, const res_result *filtered);

/* The event that `name` stands for, or an error that lists those there are. */
RES_MUST_USE res_status source_find_event(const res_catalog *catalog, const char *name,
                                          uint32_t *event, res_error *err);

/* Refuses an output that is the input under any name. */
RES_MUST_USE res_status source_protect(const char *input, const char *output, res_error *err);

/* The exit status after work that ended with `status`, whose error it prints. */
int source_exit_status(const source_options *options, res_status status, const res_error *err);

#endif
