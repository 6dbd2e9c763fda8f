/* Each exporter, for the table in importers/formats.h. */
#ifndef EXPORTERS_EXPORTERS_H
#define EXPORTERS_EXPORTERS_H

#include "importers/formats.h"
#include "support/error.h"

#include <result/convert.h>
#include <stdio.h>

/* `opts` is never NULL. `out` may be a pipe; the caller checks it for failed writes. */
typedef res_status res_exporter(const res_result *result, const res_export_opts *opts, FILE *out,
                                res_error *err);

#define RES_DECLARE_EXPORTER(name, ...) res_exporter res_##name##_export;

RES_FORMATS(RES_NO_FORMAT, RES_DECLARE_EXPORTER, RES_DECLARE_EXPORTER)

#endif
