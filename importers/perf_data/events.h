/* A recording's events as a run's, and their names where the file does not list them. */
#ifndef IMPORTERS_PERF_DATA_EVENTS_H
#define IMPORTERS_PERF_DATA_EVENTS_H

#include "importers/perf_data/recording.h"

/* It leaves `in` overrun if it is malformed. */
RES_MUST_USE res_status res_perf_read_tracing_data(res_perf_recording *recording,
                                                   res_perf_cursor *in, res_error *err);

/* Names the tracepoints of this id that have no name yet. `format` is NULL if it is unknown. */
void res_perf_name_tracepoint(res_perf_recording *recording, uint64_t id, const char *name,
                              const char *format);

/* Adds the events to a run, in order, making up names as perf does where there are none. */
RES_MUST_USE res_status res_perf_write_events(res_perf_recording *recording, res_writer *writer,
                                              uint32_t run, res_error *err);

#endif
