/* The three forms in which `perf stat` prints. Each reader leaves its last run open. */
#ifndef PERFSTAT_FORMS_H
#define PERFSTAT_FORMS_H

#include "importers/perfstat/runs.h"

/* The default. `part` is any stretch of the input, here and for JSON. */
bool res_stat_is_aligned(res_slice part);
RES_MUST_USE res_status res_stat_read_aligned(res_stat_runs *runs, res_error *err);

/* -j */
bool res_stat_is_json(res_slice part);
RES_MUST_USE res_status res_stat_read_json(res_stat_runs *runs, res_error *err);

/* -x */
bool res_stat_is_separated(const res_input *input);
RES_MUST_USE res_status res_stat_read_separated(res_stat_runs *runs, res_error *err);

#endif
