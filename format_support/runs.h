/* What importers say about the runs that they write. */
#ifndef FORMAT_SUPPORT_RUNS_H
#define FORMAT_SUPPORT_RUNS_H

#include "format_support/input.h"

/* Tells of something that was lost, skipped or guessed: in a remark now, and in the run for good.
 */
RES_MUST_USE __attribute__((format(printf, 5, 6))) res_status
res_note_in_run(const res_input *input, res_writer *writer, uint32_t run, res_error *err,
                const char *format, ...);

/* Begins one of the two runs of an input that holds both sides of a comparison. `evidence` says
 * how the input shows that, for a remark. */
RES_MUST_USE res_status res_begin_side(const res_input *input, res_writer *writer, res_side side,
                                       res_run_info info, const char *evidence, uint32_t *run,
                                       res_error *err);

#endif
