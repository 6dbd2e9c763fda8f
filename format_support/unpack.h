/* Takes the gzip or zstd off an input, so that no importer has to. */
#ifndef FORMAT_SUPPORT_UNPACK_H
#define FORMAT_SUPPORT_UNPACK_H

#include "format_support/input.h"

/* False for a .res file, although that is a zstd stream too. */
bool res_is_packed(const res_input *input);

/* Writes the content of a packed input to a temporary file, which the caller closes. The limit on
 * its size follows from `stored_size`, which is the size before any layer was taken off. */
RES_MUST_USE res_status res_unpack(const res_input *input, size_t stored_size, int *fd,
                                   res_error *err);

#endif
