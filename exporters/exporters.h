/* Each exporter, for the table in importers/formats.c. */
#ifndef EXPORTERS_EXPORTERS_H
#define EXPORTERS_EXPORTERS_H

#include "support/error.h"

#include <result/convert.h>
#include <stdio.h>

/* `opts` is never NULL. `out` may be a pipe; the caller checks it for failed writes. */
typedef res_status res_exporter(const res_result *result, const res_export_opts *opts, FILE *out,
                                res_error *err);

res_exporter res_perf_export, res_pprof_export, res_csv_export, res_folded_export,
    res_firefox_export, res_svg_export;

#endif
