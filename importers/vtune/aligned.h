/* The tables of VTune's text reports. A ruler of dashes below the header shows where each column
 * is, since names hold spaces and cells can be empty. */
#ifndef IMPORTERS_VTUNE_ALIGNED_H
#define IMPORTERS_VTUNE_ALIGNED_H

#include "format_support/text/sheet.h"

bool res_vtune_line_begins(const res_lines *line, const char *text);

/* Takes the spaces off both ends, and gives the number at the start. */
size_t res_vtune_trim(res_lines *line);

/* Whether it is one of those that a report has around it, if standard error was saved too. */
bool res_vtune_is_message(const res_lines *line);

/* A report's first line may follow a message of progress without a line break. Drops that. */
void res_vtune_skip_progress(res_lines *line);

/* Whether the line after `header` is a ruler. */
bool res_vtune_find_ruler(const res_lines *header, res_lines *ruler);

/* Cuts a line into cells without spaces around them. RES_E_FORMAT: it has text between the ruler's
 * columns. RES_E_LIMIT: they are too many. */
RES_MUST_USE res_status res_vtune_cut(res_text_record *record, const res_lines *line,
                                      const res_lines *ruler);

/* Reads the table whose header is the current line. */
RES_MUST_USE res_status res_vtune_load_aligned(res_sheet *sheet, res_lines lines, res_error *err);

#endif
