/* How every tool opens its inputs: the options for formats, symbols and filters. */
#ifndef TOOLS_INPUT_H
#define TOOLS_INPUT_H

#include "common/frames.h"

#include <result/convert.h>

/* A zeroed one has the defaults. */
typedef struct input_options {
    const char *format;
    const char *symfs;
    const char *kallsyms;
    bool uses_debuginfod;
    const char *fields;
    const char *weight;
    cli_pairs where;
    cli_pairs labels;
    frame_options frames;
    res_filter filter; /* all but its lists */
    bool has_met_partial_input;
} input_options;

void input_options_deinit(input_options *options);

/* The options' help sections. They live as long as the program, so call each once. */
cli_section input_section(input_options *options);
cli_section input_filter_section(input_options *options);
cli_section input_frames_section(input_options *options);

/* An exportable format's name, as a const char *. */
cli_parser input_parse_export_format;

/* The help of an option that takes one of the formats with this RES_FORMAT_* flag. */
enum { INPUT_HELP_SIZE = 256 };
const char *input_describe_formats(uint32_t ability, const char *fallback,
                                   char help[INPUT_HELP_SIZE]);

res_import_opts input_import_opts(const input_options *options, bool needs_timeline);

/* NULL if no filter was given. */
const res_filter *input_filter(input_options *options);

/* Whether the filter picks among the samples of a run, and not only among runs. */
bool input_picks_samples(const input_options *options);

/* Opens an input of any format, unfiltered. */
RES_MUST_USE res_status input_open_whole(input_options *options, const char *path,
                                         bool needs_timeline, res_result **out, res_error *err);

/* The same, through the filter. */
RES_MUST_USE res_status input_open(input_options *options, const char *path, bool needs_timeline,
                                   res_result **out, res_error *err);

/* Says so if the filter has left this result without a sample, or without a frame. */
void input_remark_if_emptied(const input_options *options, const res_result *filtered);

/* Refuses an output that is the input under any name. */
RES_MUST_USE res_status input_protect(const char *input, const char *output, res_error *err);

/* The exit status after work that ended with `status`, whose error it prints. */
int input_exit_status(const input_options *options, res_status status, const res_error *err);

#endif
