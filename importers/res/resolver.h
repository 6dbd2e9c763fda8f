/* Names the code that a result left unresolved, from the binaries that the user points to. */
#ifndef IMPORTERS_RES_RESOLVER_H
#define IMPORTERS_RES_RESOLVER_H

#include "format_support/input.h"

/* Copies `result` into `writer` with those names, and says how many it found. */
RES_MUST_USE res_status res_copy_resolving(res_writer *writer, const res_result *result,
                                           const res_input *input, res_error *err);

#endif
