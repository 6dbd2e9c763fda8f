/* Names, lines and inline chains for one module's code. One thread at a time per handle. */
#ifndef CAPTURE_SYMBOLS_SYMBOLS_H
#define CAPTURE_SYMBOLS_SYMBOLS_H

#include "capture/symbols/binary.h"

#include <result/model.h>

typedef struct res_symbols res_symbols;

/* One level of an inline chain. */
typedef struct res_named_frame {
    res_function function;
    const char *file;
    uint32_t line;
} res_named_frame;

/* Offsets are file offsets. May be slow. The binary must outlive the handle. */
RES_MUST_USE res_status res_symbols_open_binary(const res_binary *binary, res_symbols **out,
                                                res_error *err);

/* A table in the form of /proc/kallsyms. With an `anchor`, offsets count from that symbol, so the
 * table may come from another boot; with "", they are addresses. *out is NULL if the table hides
 * its addresses or lacks the anchor. The anchor "[NAME]" is the start of that module's code. */
RES_MUST_USE res_status res_symbols_open_kallsyms(const char *path, const char *anchor,
                                                  res_symbols **out, res_error *err);

/* The same for a machine whose files lie below `root`, which must outlive the handle. */
RES_MUST_USE res_status res_symbols_open_kallsyms_below(const char *root, const char *path,
                                                        const char *anchor, res_symbols **out,
                                                        res_error *err);

void res_symbols_close(res_symbols *symbols);

/* Whether it has read of code that comes and goes, so that a later run needs a new handle. */
bool res_symbols_is_passing(const res_symbols *symbols);

/* What has been found garbled or missing so far and what that costs, as words that can follow the
 * module's name. NULL if nothing has. */
const char *res_symbols_fault(const res_symbols *symbols);

/* The chain at `offset`, innermost first; *count is 0 if nothing is known. For a return address,
 * pass the byte before it. The array lives until the next call, its text as long as the handle. */
RES_MUST_USE res_status res_symbols_look_up(res_symbols *symbols, uint64_t offset,
                                            const res_named_frame **frames, size_t *count,
                                            res_error *err);

#endif
