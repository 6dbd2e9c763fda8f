/* Reads a perf.data file's header, and the records that stand in for it in a pipe. */
#ifndef IMPORTERS_PERF_DATA_HEADER_H
#define IMPORTERS_PERF_DATA_HEADER_H

#include "importers/perf_data/recording.h"

/* Reads the header and, unless it is a pipe's, the events and features. Messages lack the name. */
RES_MUST_USE res_status res_perf_recording_open(res_perf_recording *recording,
                                                const res_input *input, res_error *err);

/* Takes one of perf's own records, such as those that stand in for the header in a pipe.
 * `body` follows its first eight bytes, and includes any payload that its size leaves out. */
RES_MUST_USE res_status res_perf_recording_add_record(res_perf_recording *recording, uint32_t type,
                                                      uint16_t misc, uint64_t offset,
                                                      res_perf_cursor body, res_error *err);

#endif
