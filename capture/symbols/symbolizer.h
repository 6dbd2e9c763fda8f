/* Finds the names of locations on a thread of its own, so that the caller never waits for them. */
#ifndef CAPTURE_SYMBOLS_SYMBOLIZER_H
#define CAPTURE_SYMBOLS_SYMBOLIZER_H

#include "capture/symbols/symbols.h"
#include "support/vec.h"

#include <result/writer.h>

typedef struct res_symbolizer res_symbolizer;
typedef struct res_symbol_source res_symbol_source;

/* Either binary or kallsyms is set. All of it must outlive the symbolizer. */
typedef struct res_symbol_origin {
    const res_binary *binary;
    const char *kallsyms;
    const char *anchor;
} res_symbol_origin;

typedef RES_VEC(res_frame) res_frames;

RES_MUST_USE res_status res_symbolizer_create(res_symbolizer **out, res_error *err);

void res_symbolizer_destroy(res_symbolizer *symbolizer);

/* Opens nothing yet. The symbolizer owns *out. */
RES_MUST_USE res_status res_symbolizer_add_source(res_symbolizer *symbolizer,
                                                  const res_symbol_origin *origin,
                                                  res_symbol_source **out, res_error *err);

/* Between runs only. It takes NULL. */
void res_symbolizer_remove_source(res_symbolizer *symbolizer, res_symbol_source *source);

/* Asks for the names of a pending location; `offset` is as res_symbols_look_up takes it. */
RES_MUST_USE res_status res_symbolizer_ask(res_symbolizer *symbolizer, res_symbol_source *source,
                                           uint64_t offset, uint32_t location, res_error *err);

/* Wakes the thread for what has been asked. */
void res_symbolizer_wake(res_symbolizer *symbolizer);

/* Resolves the locations whose names are ready. */
RES_MUST_USE res_status res_symbolizer_deliver(res_symbolizer *symbolizer, res_writer *writer,
                                               res_error *err);

/* Ends a run: shares the remaining work with the thread, and resolves every location that has a
 * name. What has been loaded serves later runs too, as far as it cannot go out of date. */
RES_MUST_USE res_status res_symbolizer_finish(res_symbolizer *symbolizer, res_writer *writer,
                                              const res_cancel *cancel, res_error *err);

/* After that, as res_symbols_fault. It takes NULL. */
const char *res_symbol_source_fault(const res_symbol_source *source);

/* Adds a chain's functions to the writer, and sets `frames` to the chain with their ids. */
RES_MUST_USE res_status res_frames_from_names(res_frames *frames, res_writer *writer,
                                              const res_named_frame *names, size_t count,
                                              res_error *err);

#endif
