/* Reads the range of --started: two times of day, or two dates with or without times. */
#ifndef TOOLS_START_RANGE_H
#define TOOLS_START_RANGE_H

#include "common/cli.h"

/* Its target is a res_filter. */
cli_parser start_range_parse;

#endif
