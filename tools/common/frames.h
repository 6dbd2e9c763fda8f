/* --show, --hide and --scripts, which choose the frames that a tool sees. */
#ifndef TOOLS_FRAMES_H
#define TOOLS_FRAMES_H

#include "common/cli.h"

#include <result/merge.h>

/* A zeroed one shows all. */
typedef struct frame_options {
    cli_words shown;
    cli_words hidden;
    bool shows_scripts;
} frame_options;

void frame_options_deinit(frame_options *options);

/* It lives as long as the program, so call it once. */
cli_section frames_section(frame_options *options, const char *title);

/* Whether any of the options was given. */
bool frames_are_chosen(const frame_options *options);

/* Sets the filter's part on frames. */
void frames_fill_filter(const frame_options *options, res_filter *filter);

#endif
