/* Files that people take for a profile, and that no importer reads. */
#ifndef LIBCONVERT_UNREAD_H
#define LIBCONVERT_UNREAD_H

#include "format_support/input.h"

/* Fails on such a file, saying what it is and what to do instead. It is asked before the importers,
 * since a lenient one could misread it.
 * Weak signatures are for an input that no importer has recognised. */
RES_MUST_USE res_status res_refuse_unread(const res_input *input, bool is_weak, res_error *err);

#endif
