/* What an importer lost, skipped or guessed. */
#ifndef FORMAT_SUPPORT_NOTES_H
#define FORMAT_SUPPORT_NOTES_H

#include "format_support/input.h"

/* Tells the listener now, and keeps the text in the run for those who read it later. */
RES_MUST_USE res_status res_add_note(const res_input *input, res_writer *writer, uint32_t run,
                                     res_error *err, const char *format, ...) RES_PRINTF(5);

#endif
