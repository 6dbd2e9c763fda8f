/* A function's figures line by line, and the text of its source file. */
#ifndef RREPORT_SOURCE_LINES_H
#define RREPORT_SOURCE_LINES_H

#include "rreport/row_figures.h"

/* ---- Figures ---- */

/* Sums over all runs, in the unit and scale of the catalog's event. */
typedef struct source_line {
    const char *file; /* as recorded; "" if unknown */
    uint32_t symbol;
    uint32_t number;  /* 0 if unknown */
    int64_t self;     /* the line's own code, and that of the helpers inlined there */
    int64_t total;    /* with the functions that it calls; recursion counts once */
    uint64_t samples; /* those behind `self` */
} source_line;

typedef struct source_function {
    const char *file;         /* the one to show, as recorded; "" if it has no line numbers */
    uint32_t first_line;      /* where to start: its declaration, else its first figure */
    const source_line *lines; /* the numbered ones of `file`, rising */
    size_t line_count;
    const source_line *strays; /* lines of other files, and code without a line */
    size_t stray_count;
    const source_line *hottest; /* of `lines`: by self or, if none has any, by total; or NULL */
    int64_t self;               /* of lines and strays */
    bool has_several_builds;    /* so one number may stand for different lines */
} source_function;

/* The lines of all functions, added up in one pass. A zeroed one is empty. */
typedef struct source_lines {
    RES_VEC(source_line) lines;
    source_function *functions;     /* by symbol */
    uint64_t run_count;             /* means divide by it */
    bool has_lines_of_other_events; /* set it before gathering, to list those without figures */
} source_lines;

void source_lines_deinit(source_lines *all);

RES_MUST_USE res_status source_lines_gather(source_lines *all, const res_catalog *catalog,
                                            uint32_t event, res_error *err);

/* Appends a charge for each location behind the self value of one of these lines. Rows are their
 * positions. */
RES_MUST_USE res_status source_lines_charge(const res_catalog *catalog, const source_line *lines,
                                            size_t count, row_charges *charges, res_error *err);

/* ---- Text ---- */

#define SOURCE_MAX_BYTES (64U << 20)

/* A zeroed one is empty. */
typedef struct source_text {
    RES_VEC(const char *) lines; /* line N is item N - 1: the file's bytes, without the line end */
    const char *origin;          /* the file that was read; NULL if none, or if it is embedded */
    const char *obstacle;        /* why there is no text, as a phrase; NULL if there is */
    bool is_newer;               /* than the recording */
    res_arena arena;
} source_text;

void source_text_deinit(source_text *text);

/* Takes a recorded path's text from the result's attachments. Failing that, and only if the report
 * may read source, from the longest end of the path that exists in one of its source folders, or
 * else from the path itself. Finding none is no failure. */
RES_MUST_USE res_status source_text_load(source_text *text, const report *r, const char *path,
                                         res_error *err);

/* Why the figures may not belong to these lines, as a sentence; NULL if nothing suggests it. */
const char *source_text_warning(const source_text *text, const source_function *function);

#endif
