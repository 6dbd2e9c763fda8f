/* Words what a run has lost, skipped or guessed. A note goes to the listener and into the run. */
#ifndef CAPTURE_RECORDS_RUN_NOTES_H
#define CAPTURE_RECORDS_RUN_NOTES_H

#include "capture/records/module_cache.h"

enum { RES_MOST_UNKNOWN_NUMBERS = 6 };

/* Counts what a newer kernel or perf has added, by its number. A zeroed tally is empty. */
typedef struct res_unknown_numbers {
    uint64_t count;
    size_t distinct; /* one more than the list holds if there are more */
    int64_t numbers[RES_MOST_UNKNOWN_NUMBERS];
} res_unknown_numbers;

void res_unknown_numbers_add(res_unknown_numbers *tally, int64_t number);

typedef struct res_record_gaps {
    uint64_t stray_samples;
    uint64_t samples_without_deferred_chain;
    uint64_t samples_without_cgroup;
    res_unknown_numbers unknown_types;
    res_unknown_numbers unknown_markers;
} res_record_gaps;

RES_MUST_USE res_status res_note(const res_pipeline_opts *opts, const char *text, res_error *err);

/* Once the run's names have been found. */
RES_MUST_USE res_status res_note_gaps(res_module_cache *cache, const res_record_gaps *gaps,
                                      res_error *err);

#endif
