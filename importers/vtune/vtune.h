/* What the readers of VTune's results and reports share. */
#ifndef IMPORTERS_VTUNE_VTUNE_H
#define IMPORTERS_VTUNE_VTUNE_H

#include "format_support/text/records.h"

#define RES_VTUNE_TOOL "VTune"
#define RES_VTUNE_ALIGNED ' '       /* stands for the separator in a report written as text */
#define RES_VTUNE_TID_TAG " (TID: " /* follows a thread's name */
#define RES_VTUNE_EVENT_COUNT "Hardware Event Count"

/* The unit of a metric that can be added up, or NULL for a ratio. `name` is its path, joined by
 * colons. `has_only_integers` decides for names that are not known: VTune prints every ratio with
 * decimals. */
const char *res_vtune_unit(const char *name, bool has_only_integers);

/* A res_event_kind. */
uint32_t res_vtune_kind(const char *name);

/* A table with a row per function, thread or the like, or a tree of stacks. */
RES_MUST_USE res_status res_vtune_import_table(const res_text_header *header, res_writer *writer,
                                               res_error *err);

RES_MUST_USE res_status res_vtune_import_summary(const res_text_header *header, res_writer *writer,
                                                 res_error *err);

/* Moves to the first line of a summary written as text. False if the input is none. */
bool res_vtune_find_text_summary(const res_input *input, res_lines *out);
RES_MUST_USE res_status res_vtune_import_text_summary(res_lines lines, res_writer *writer,
                                                      res_error *err);

/* The SQLite database of a result. */
RES_MUST_USE res_status res_vtune_import_result(const res_input *input, res_writer *writer,
                                                res_error *err);

#endif
