/* What an exporter gives the table of formats. */
#ifndef FORMAT_SUPPORT_EXPORTER_H
#define FORMAT_SUPPORT_EXPORTER_H

#include "support/error.h"

#include <result/convert.h>
#include <stdio.h>

/* `opts` is never NULL. `out` may be a pipe; the caller checks it for failed writes. */
typedef res_status res_exporter(const res_result *result, const res_export_opts *opts, FILE *out,
                                res_error *err);

/* The exporter and the table both declare it in this way, so that their types agree. */
#define RES_DECLARE_EXPORTER(name) res_exporter res_##name##_export

#endif
