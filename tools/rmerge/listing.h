/* Says what a merge would read, as CSV on standard output, for programs that share the work out. */
#ifndef RMERGE_LISTING_H
#define RMERGE_LISTING_H

#include "common/input_list.h"

/* A row for each input. None is opened. */
RES_MUST_USE res_status listing_print_files(const inputs *list, res_error *err);

/* A row for each run or member of a collapsed run, and one for an input that has none. */
RES_MUST_USE res_status listing_print_runs(const inputs *list, input_options *source,
                                           res_error *err);

#endif
