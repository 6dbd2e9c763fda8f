/* A function's instructions, build by build, and the locations that are charged to each. */
#ifndef RREPORT_ASSEMBLY_LISTING_H
#define RREPORT_ASSEMBLY_LISTING_H

#include "rreport/instructions.h"
#include "rreport/report.h"

/* The code that a report has at hand. Zeroed but for `r`, it is closed. */
typedef struct code_library {
    const report *r;
    code_store store;
    const char **obstacles; /* by module: why its code is missing, or NULL */
    disassembler decoder;
} code_library;

/* Takes the code that the result holds. */
RES_MUST_USE res_status code_library_open(code_library *library, res_error *err);

void code_library_close(code_library *library);

/* Reads what it lacks of these locations' code from the recorded binaries. */
RES_MUST_USE res_status code_library_fetch(code_library *library, const res_ids *locations,
                                           res_error *err);

/* Appends the locations whose inline chain has the symbol. */
RES_MUST_USE res_status assembly_locations(const res_catalog *catalog, uint32_t symbol,
                                           res_ids *locations, res_error *err);

/* Each symbol's self value with that of the helpers inlined into it, and without its own inlined
 * copies. The caller frees *heat. */
RES_MUST_USE res_status assembly_weigh_functions(const res_catalog *catalog, uint32_t event,
                                                 double **heat, res_error *err);

typedef struct assembly_row {
    instruction code;        /* its indices are rows. Without a piece, only its text is set */
    const code_piece *piece; /* NULL for samples whose code is missing; the text then says why */
    const code_frame *own;   /* the function's own level in the inline chain; NULL if it has none */
    bool follows_gap;        /* it does not continue the row before */
} assembly_row;

/* The rows of one binary. */
typedef struct assembly_build {
    const res_module *module;
    uint32_t first_row;
    uint32_t end_row;
    size_t undecoded_bytes;
} assembly_build;

typedef struct assembly_charge {
    uint32_t location;
    uint32_t row;
} assembly_charge;

/* A zeroed one is empty. */
typedef struct assembly_listing {
    RES_VEC(assembly_row) rows;
    RES_VEC(assembly_build) builds;
    RES_VEC(assembly_charge) charges;
    const char *obstacle; /* why some code is missing; NULL if none is */
    bool has_code;
    res_arena texts;
} assembly_listing;

void assembly_listing_deinit(assembly_listing *listing);

/* Lists the code of the symbol at these locations, each of which gets a row. Where the symbol is
 * inlined, that is the part of the surrounding function which came from it. */
RES_MUST_USE res_status assembly_listing_init(assembly_listing *listing, code_library *library,
                                              uint32_t symbol, const res_ids *locations,
                                              res_error *err);

/* The outermost level of a chain: the function that the code was compiled into. */
const code_frame *code_frame_outermost(const code_frame *frame);

#endif
