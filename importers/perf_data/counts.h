/* The counts that `perf stat record` writes in place of samples. */
#ifndef PERF_DATA_COUNTS_H
#define PERF_DATA_COUNTS_H

#include "importers/perf_data/recording.h"

/* Takes the body of a STAT record. */
RES_MUST_USE res_status res_perf_read_count(res_perf_recording *recording, res_perf_cursor *in,
                                            res_error *err);

/* Makes the event one that was only counted, if the recording has counts and it has no samples. */
void res_perf_describe_count(const res_perf_recording *recording, const res_perf_event *event,
                             res_event *described);

/* After the run's events are written. */
RES_MUST_USE res_status res_perf_write_counts(const res_perf_recording *recording,
                                              res_writer *writer, uint32_t run, res_error *err);

#endif
