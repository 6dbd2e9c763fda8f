/* Settles what is kept of the payloads of a perf.data file's samples. */
#ifndef PERF_DATA_FIELDS_H
#define PERF_DATA_FIELDS_H

#include "importers/perf_data/recording.h"

/* Gives a payload to the events of loads, and to the tracepoints that have a field which the
 * options of the import name. The events must have their names. */
RES_MUST_USE res_status res_perf_choose_payloads(res_perf_recording *recording, res_error *err);

#endif
