/* A pprof profile on its way out. */
#ifndef EXPORTERS_PPROF_PROFILE_H
#define EXPORTERS_PPROF_PROFILE_H

#include "exporters/pprof/stream.h"
#include "format_support/export_sums.h"
#include "format_support/pprof_conventions.h"

#include <result/convert.h>

/* One sample type. */
typedef struct res_pprof_column {
    const char *type;
    const char *unit;
    res_column values;
} res_pprof_column;

typedef struct res_pprof_profile {
    const res_result *result;
    const res_export_opts *opts;
    res_catalog *catalog;
    RES_VEC(const res_run *) runs; /* those in use */
    /* Every run came from pprof, so its names and units go back as they were found. */
    bool is_returning;
    uint32_t main_event;
    size_t main_column;
    RES_VEC(res_pprof_column) columns;
    res_fold fold;
    res_arena arena;
    res_pprof_stream stream;
    /* pprof's id of each location that a sample uses, else 0. One more entry, the last, stands
     * for the missing stack. */
    res_ids location_ids;
    uint32_t location_count;
} res_pprof_profile;

/* Writes the sample types, period, times and comments. */
RES_MUST_USE res_status res_pprof_write_header(res_pprof_profile *profile, res_error *err);

/* Writes the locations that have ids, with their mappings and functions. */
RES_MUST_USE res_status res_pprof_write_symbols(res_pprof_profile *profile, res_error *err);

#endif
