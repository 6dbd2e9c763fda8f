/* What the name of an output says, and names for outputs that were given none. */
#ifndef TOOLS_OUTPUTS_H
#define TOOLS_OUTPUTS_H

#include "common/cli.h"

/* Whether the path ends in a dot and this word, in any letter case. */
bool outputs_has_ending(const char *path, const char *word);

/* Unless a format was given, takes the one that the path ends in, if any. `path` may be NULL. */
void outputs_infer_format(cli_choice *format, const char *path);

/* The input's path with `extension` in place of its own. The caller frees *out. */
RES_MUST_USE res_status outputs_name_beside(const char *input, const char *extension, char **out,
                                            res_error *err);

#endif
