/* Text for a terminal: its width, its colours, and names that cannot control it. */
#ifndef TOOLS_TERMINAL_H
#define TOOLS_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

typedef enum terminal_style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW
} terminal_style;

/* Makes the C library read text as UTF-8, which results are taken to hold. */
void terminal_init(void);

/* Whether an output of this path, "-" being standard output, would go to a terminal. */
bool terminal_is_output(const char *path);

/* The columns that lines must fit: the terminal's, else $COLUMNS, else 0 for no limit. */
size_t terminal_columns(FILE *stream);

/* A copy with control characters and invalid bytes spelled \xNN. The caller frees it. */
char *terminal_safe_text(const char *text);

/* The columns that safe text takes. */
size_t terminal_width(const char *text);

/* Shortens safe text in place until it fits: first template arguments and parameters go,
 * innermost first, then the return type, outer scopes, and at last the middle. */
void terminal_shorten(char *text, size_t columns);

/* Cuts safe text in place after what fits, and marks the cut. */
void terminal_cut(char *text, size_t columns);

/* Prints text in a style, and ends that. */
void terminal_print(FILE *stream, terminal_style style, const char *text);

/* Prints safe text up to the end of a line of which `indent` columns are taken. What does not fit
 * goes on below, as far indented. */
void terminal_print_wrapped(FILE *stream, terminal_style style, const char *text, size_t indent);

#endif
