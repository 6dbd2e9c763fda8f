/* What a result has for an export to hold. */
#ifndef FORMAT_SUPPORT_EXPORT_CONTENTS_H
#define FORMAT_SUPPORT_EXPORT_CONTENTS_H

#include <result/convert.h>

/* The catalog for an export, and the event that its options pick (`event` may be NULL). */
RES_MUST_USE res_status res_export_catalog(const res_result *result, const res_export_opts *opts,
                                           res_catalog **catalog, uint32_t *event, res_error *err);

/* Remarks on the events that were only counted, which `format` has no place for.
 * RES_E_UNSUPPORTED if the result has no others. */
RES_MUST_USE res_status res_export_check_sampled(const res_catalog *catalog, const char *format,
                                                 const res_listener *listener, res_error *err);

/* Whether any run in use has tasks. */
bool res_export_has_tasks(const res_catalog *catalog);

/* Whether every run in use that has samples has them on a time line, and some run does. */
bool res_export_has_timeline(const res_catalog *catalog);

#endif
