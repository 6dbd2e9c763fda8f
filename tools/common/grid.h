/* A report's rows and columns, printed as aligned text, CSV, JSON or Markdown.
 *
 * Cells are added row by row, left to right. If memory runs out, printing reports it. */
#ifndef TOOLS_GRID_H
#define TOOLS_GRID_H

#include "common/terminal.h"
#include "support/arena.h"
#include "support/vec.h"

typedef enum grid_type {
    GRID_TEXT,   /* left-aligned; a string in JSON */
    GRID_NAME,   /* the same, but shortened if the line is too long */
    GRID_FIGURE, /* right-aligned; a number in JSON, or null if empty */
    GRID_PROSE,  /* for the last column: text that wraps if the line is too long */
} grid_type;

typedef struct grid_column {
    const char *title;
    grid_type type;
    unsigned spare; /* see grid_add_spare_column */
} grid_column;

typedef struct grid_cell {
    const char *text;
    const char *prefix; /* ours, such as the branches of a tree; for text only, never shortened */
    terminal_style style;
} grid_cell;

/* A zeroed grid is empty. */
typedef struct grid {
    RES_VEC(grid_column) columns;
    RES_VEC(grid_cell) cells;
    res_arena texts;
    bool has_failed;
    bool hides_empty_columns; /* in text, unless they have no title and so serve as a margin */
    /* A long table of CSV or JSON is printed in parts, each from a grid of its own. */
    bool follows_part;
    bool precedes_part;
} grid;

void grid_deinit(grid *g);

void grid_add_column(grid *g, const char *title, grid_type type);

void grid_add_columns(grid *g, const grid_column *columns, size_t count);

/* A column that text leaves out when names would get too narrow, the highest `spare` first. */
void grid_add_spare_column(grid *g, const char *title, grid_type type, unsigned spare);

/* These copy their text. */
void grid_add(grid *g, const char *text);
void grid_addf(grid *g, const char *format, ...) RES_PRINTF(2);

/* A plain decimal with up to six decimals; empty for NaN. */
void grid_add_real(grid *g, double number);

/* Applies to the cell added last. `prefix` may be NULL. */
void grid_decorate(grid *g, terminal_style style, const char *prefix);

size_t grid_row_count(const grid *g);

/* Fits the terminal. The header line is left out if no column has a title. */
RES_MUST_USE res_status grid_print_text(const grid *g, FILE *out, res_error *err);
RES_MUST_USE res_status grid_print_csv(const grid *g, FILE *out, res_error *err);
RES_MUST_USE res_status grid_print_markdown(const grid *g, FILE *out, res_error *err);

/* An array of objects, one to a line, whose keys are the titles. */
RES_MUST_USE res_status grid_print_json(const grid *g, FILE *out, res_error *err);

#endif
