/* A function's instructions, build by build, and the locations that are charged to each. */
#ifndef RREPORT_ASSEMBLY_LISTING_H
#define RREPORT_ASSEMBLY_LISTING_H

#include "rreport/instructions.h"
#include "rreport/row_figures.h"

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
    bool has_undecoded;
    res_ids runs; /* those that had it, rising; filled only if there are several builds */
} assembly_build;

/* A zeroed one is empty. */
typedef struct assembly_listing {
    RES_VEC(assembly_row) rows;
    RES_VEC(assembly_build) builds;
    row_charges charges;
    const char *obstacle; /* why some code is missing; NULL if none is */
    bool has_code;
    bool has_shared_run; /* a collapsed run holds several builds */
    res_arena texts;
} assembly_listing;

void assembly_listing_deinit(assembly_listing *listing);

/* Lists the code of the symbol at these locations, each of which gets a row. Where the symbol is
 * inlined, that is the part of the surrounding function which came from it. */
RES_MUST_USE res_status assembly_listing_init(assembly_listing *listing, code_library *library,
                                              uint32_t symbol, const res_ids *locations,
                                              res_error *err);

/* What a build's means divide by: the runs that had it or, if it is the only one, all. */
uint64_t assembly_run_count(const assembly_listing *listing, size_t build,
                            const res_catalog *catalog, uint32_t event);

/* Why the listing must be read with care, as sentences; NULL after the last. */
enum { ASSEMBLY_MOST_WARNINGS = 4 };
void assembly_warnings(const assembly_listing *listing, const report *r,
                       const char *warnings[ASSEMBLY_MOST_WARNINGS + 1]);

/* Its arrow: up or down for a jump within the piece, right for one that leaves it or for a call,
 * and left for a return. "" for any other instruction. */
const char *assembly_flow_mark(const assembly_row *row);

/* The outermost level of a chain: the function that the code was compiled into. */
const code_frame *code_frame_outermost(const code_frame *frame);

#endif
