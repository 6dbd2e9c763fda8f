/* Removes the files that --runtimes has caused: each process's perf map, and the logs that V8 then
 * leaves in the working folder.
 *
 * A map is ours if it was made while we watched, by one of the command's processes, in the way of a
 * runtime whose switch the user did not set. In any doubt, a file stays. */
#ifndef RCOLLECT_RUNTIMES_CLEANUP_H
#define RCOLLECT_RUNTIMES_CLEANUP_H

#include "capture/records/pipeline.h"

typedef struct runtime_cleanup runtime_cleanup;

/* Starts a thread, so block the signals first. `asked_for` is from switches_set. */
RES_MUST_USE res_status cleanup_start(unsigned asked_for, runtime_cleanup **out, res_error *err);

/* After a run's names have been read, removes the files of its processes that have ended. Any
 * thread may call it. It takes NULL. */
RES_MUST_USE res_status cleanup_after_run(runtime_cleanup *cleanup,
                                          const res_pipeline_survey *survey, res_error *err);

/* Removes the rest, but for those of processes that still run, and frees it. It takes NULL.
 * `listener` may be NULL. */
void cleanup_finish(runtime_cleanup *cleanup, const res_listener *listener);

#endif
