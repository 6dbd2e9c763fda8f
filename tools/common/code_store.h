/* The machine code that results hold as attachments, and --embed-code, which puts it there. */
#ifndef TOOLS_CODE_STORE_H
#define TOOLS_CODE_STORE_H

#include "support/pool.h"

#include <result/convert.h>

/* One level of an inline chain. */
typedef struct code_frame {
    const char *function;
    const char *file;
    uint32_t line;
    const struct code_frame *caller; /* the one that it is inlined into, or NULL */
} code_frame;

typedef struct code_range {
    uint32_t size;
    const code_frame *frame; /* the innermost */
} code_range;

typedef struct code_target {
    uint64_t address;
    const char *function;
} code_target;

/* A stretch of one function's code, as proto/code.proto describes it. */
typedef struct code_piece {
    uint32_t build; /* tells the binaries of one store apart */
    uint32_t machine;
    uint64_t file_offset;
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    const code_range *ranges;
    size_t range_count;
    const code_target *targets;
    size_t target_count;
    bool is_embedded; /* and not read from the binary just now */
    bool is_disputed; /* other bytes were stored for the same place, so builds share a name */
} code_piece;

/* Reads one attachment into `arena`. RES_E_CORRUPT if it is malformed. */
RES_MUST_USE res_status code_piece_unpack(res_arena *arena, const res_attachment *attachment,
                                          code_piece *piece, res_error *err);

/* A zeroed one is empty. Pieces never move, and outlive the results that they came from. */
typedef struct code_store {
    res_pool builds;
    RES_VEC(code_piece *) pieces; /* by build and offset */
    res_arena arena;
} code_store;

void code_store_deinit(code_store *store);

/* What a module's code is filed under: its build id, else its path. */
const char *code_build_name(const res_module *module);

/* Adds a result's code. A malformed attachment is left out, with a remark. */
RES_MUST_USE res_status code_store_load(code_store *store, const res_result *result,
                                        bool is_embedded, res_error *err);

/* The offset of a byte of the location's instruction. False if it has no address. */
bool code_offset_of(const res_location *location, uint64_t *offset);

/* NULL if the store lacks the location's code. */
const code_piece *code_store_find(const code_store *store, const res_result *result,
                                  uint32_t location);

/* Where code comes from: as res_import_code, which serves if `read` is NULL. */
typedef struct code_origin {
    const res_import_opts *opts;
    res_status (*read)(void *context, res_writer *writer, const res_module *module,
                       const uint64_t *offsets, size_t count, res_error *err);
    void *context;
} code_origin;

/* Adds to `writer` the code of those locations that the store lacks. `obstacles` is indexed by
 * module, and gets the reason, in the store's memory, for each one whose code is not all there. */
RES_MUST_USE res_status code_store_fetch(code_store *store, const res_result *result,
                                         const res_ids *locations, const code_origin *origin,
                                         res_writer *writer, const char **obstacles,
                                         res_error *err);

/* A function is hot if its own code, inlined helpers included, holds this share of an event. */
#define CODE_HOT_SHARE 0.005

/* Adds the code of the result's hot functions to `writer`, and tells the listener how that went. */
RES_MUST_USE res_status code_embed(res_writer *writer, const res_result *result,
                                   const code_origin *origin, const res_listener *listener,
                                   res_error *err);

#endif
