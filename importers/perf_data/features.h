/* The header's optional sections. */
#ifndef IMPORTERS_PERF_DATA_FEATURES_H
#define IMPORTERS_PERF_DATA_FEATURES_H

#include "importers/perf_data/recording.h"

/* Skips what is malformed, with a note that gives `offset` as its place. */
RES_MUST_USE res_status res_perf_read_feature(res_perf_recording *recording, uint64_t feature,
                                              uint64_t offset, res_perf_cursor in, res_error *err);

/* Leaves `in` overrun if it is malformed. */
RES_MUST_USE res_status res_perf_read_build_id(res_perf_recording *recording, uint16_t misc,
                                               res_perf_cursor *in, res_error *err);

#endif
