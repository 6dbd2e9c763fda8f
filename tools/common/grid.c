#include "common/grid.h"

#include "support/csv.h"
#include "support/json.h"
#include "support/text.h"

#include <math.h>
#include <stdarg.h>
#include <unistd.h>

enum {
    GAP = 2,
    NARROWEST_NAME = 12,
    READABLE_NAME = 28,
    READABLE_SPARE_NAME = sizeof "[kernel.kallsyms]" - 1,
    READABLE_PROSE = 44,
    WIDEST_ALIGNED_NAME = 72
};

#define LEFT_OUT SIZE_MAX /* as a column's width */

void grid_deinit(grid *g)
{
    res_vec_deinit(&g->columns);
    res_vec_deinit(&g->cells);
    res_arena_deinit(&g->texts);
    g->has_failed = false;
}

static const char *keep(grid *g, const char *text)
{
    const char *copy = res_arena_copy(&g->texts, text, strlen(text));
    g->has_failed |= !copy;
    return copy ? copy : "";
}

void grid_add_spare_column(grid *g, const char *title, grid_type type, unsigned spare)
{
    grid_column column = {keep(g, title), type, spare};
    g->has_failed |= res_vec_push(&g->columns, column, NULL) != RES_OK;
}

void grid_add_column(grid *g, const char *title, grid_type type)
{
    grid_add_spare_column(g, title, type, 0);
}

void grid_add_columns(grid *g, const grid_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        grid_add_spare_column(g, columns[i].title, columns[i].type, columns[i].spare);
}

void grid_add(grid *g, const char *text)
{
    grid_cell cell = {keep(g, text), "", STYLE_PLAIN};
    g->has_failed |= res_vec_push(&g->cells, cell, NULL) != RES_OK;
}

void grid_addf(grid *g, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        g->has_failed = true;
        return;
    }
    grid_add(g, text);
    free(text);
}

void grid_add_real(grid *g, double number)
{
    char text[400] = "";
    if (isfinite(number)) {
        char *end = text + snprintf(text, sizeof text, "%.6f", number);
        while (end[-1] == '0')
            end--;
        end[end[-1] == '.' ? -1 : 0] = '\0';
    }
    grid_add(g, res_text_equals(text, "-0") ? "0" : text);
}

void grid_decorate(grid *g, terminal_style style, const char *prefix)
{
    if (g->has_failed || !g->cells.count)
        return;
    grid_cell *cell = &g->cells.items[g->cells.count - 1];
    cell->style = style;
    cell->prefix = prefix ? keep(g, prefix) : "";
}

size_t grid_row_count(const grid *g)
{
    return g->columns.count ? g->cells.count / g->columns.count : 0;
}

/* Line 0 is the header. */
static grid_cell cell_at(const grid *g, size_t line, size_t column)
{
    if (line == 0)
        return (grid_cell){g->columns.items[column].title, "", STYLE_BOLD};
    return g->cells.items[(line - 1) * g->columns.count + column];
}

/* ---- Text ---- */

static res_status measure(const grid *g, size_t *widths, res_error *err)
{
    for (size_t line = 0; line <= grid_row_count(g); line++) {
        for (size_t c = 0; c < g->columns.count; c++) {
            grid_cell cell = cell_at(g, line, c);
            RES_AUTO_FREE char *safe = terminal_safe_text(cell.text);
            if (!safe)
                return res_fail_memory(err);
            size_t width = terminal_width(cell.prefix) + terminal_width(safe);
            if (width > widths[c])
                widths[c] = width;
        }
    }
    return RES_OK;
}

static void leave_out_empty_columns(const grid *g, size_t *widths)
{
    for (size_t c = 0; c < g->columns.count; c++) {
        size_t line = grid_row_count(g);
        while (line > 0 && !*cell_at(g, line, c).text)
            line--;
        widths[c] = line || !*g->columns.items[c].title ? widths[c] : LEFT_OUT;
    }
}

static bool can_shrink(grid_column column)
{
    return column.type == GRID_NAME || column.type == GRID_PROSE;
}

static size_t readable_width(grid_column column)
{
    if (column.type == GRID_NAME)
        return column.spare ? READABLE_SPARE_NAME : READABLE_NAME;
    return column.type == GRID_PROSE ? READABLE_PROSE : SIZE_MAX;
}

/* The width of a line in which names are just readable. */
static size_t least_width(const grid *g, const size_t *widths)
{
    size_t total = 0;
    for (size_t c = 0; c < g->columns.count; c++) {
        size_t enough = readable_width(g->columns.items[c]);
        if (widths[c] != LEFT_OUT)
            total += (widths[c] < enough ? widths[c] : enough) + (total ? GAP : 0);
    }
    return total;
}

static void leave_out_spare_columns(const grid *g, size_t *widths, size_t limit)
{
    while (least_width(g, widths) > limit) {
        unsigned spare = 0;
        for (size_t c = 0; c < g->columns.count; c++) {
            if (widths[c] != LEFT_OUT && g->columns.items[c].spare > spare)
                spare = g->columns.items[c].spare;
        }
        if (!spare)
            return;
        for (size_t c = 0; c < g->columns.count; c++)
            widths[c] = g->columns.items[c].spare == spare ? LEFT_OUT : widths[c];
    }
}

/* Takes what is too much from the columns that are widest for their kind. Without a
 * limit names stay whole, and the rare long one pushes the rest of its own line aside. */
static void fit(const grid *g, size_t *widths, size_t limit)
{
    size_t total = 0;
    if (limit)
        leave_out_spare_columns(g, widths, limit);
    for (size_t c = 0; c < g->columns.count; c++) {
        size_t widest = limit ? limit : WIDEST_ALIGNED_NAME;
        if (widths[c] == LEFT_OUT)
            continue;
        if (can_shrink(g->columns.items[c]) && widths[c] > widest)
            widths[c] = widest;
        total += widths[c] + (c ? GAP : 0);
    }
    for (; limit && total > limit; total--) {
        size_t *widest = NULL;
        size_t most = 0;
        for (size_t c = 0; c < g->columns.count; c++) {
            grid_column column = g->columns.items[c];
            if (!can_shrink(column) || widths[c] == LEFT_OUT || widths[c] <= NARROWEST_NAME)
                continue;
            size_t weight = widths[c] * READABLE_NAME / readable_width(column);
            widest = weight >= most ? &widths[c] : widest;
            most = weight >= most ? weight : most;
        }
        if (!widest)
            break;
        --*widest;
    }
}

/* Further lines start where the first one's words do. */
static void print_prose(grid_cell cell, const char *safe, size_t position, size_t width, FILE *out)
{
    size_t spaces = strspn(safe, " ");
    size_t indent = terminal_columns(out) && spaces > width / 2 ? width / 2 : spaces;
    fprintf(out, "%s%*s", cell.prefix, (int)indent, "");
    terminal_print_wrapped(out, cell.style, safe + spaces,
                           position + terminal_width(cell.prefix) + indent);
}

static res_status print_text_line(const grid *g, size_t line, const size_t *widths, bool shortens,
                                  FILE *out, res_error *err)
{
    size_t owed = 0; /* spaces are held back, so that no line ends in them */
    size_t position = 0;
    for (size_t c = 0; c < g->columns.count; c++) {
        if (widths[c] == LEFT_OUT)
            continue;
        grid_cell cell = cell_at(g, line, c);
        grid_type type = g->columns.items[c].type;
        RES_AUTO_FREE char *safe = terminal_safe_text(cell.text);
        if (!safe)
            return res_fail_memory(err);
        if (type == GRID_PROSE && safe[strspn(safe, " ")]) {
            fprintf(out, "%*s", (int)owed, "");
            print_prose(cell, safe, position, widths[c], out);
            return RES_OK;
        }
        position += widths[c] + GAP;
        size_t indent = terminal_width(cell.prefix);
        if (shortens && type == GRID_NAME)
            terminal_shorten(safe, widths[c] > indent + 8 ? widths[c] - indent : 8);
        size_t width = indent + terminal_width(safe);
        size_t padding = widths[c] > width ? widths[c] - width : 0;
        owed += type == GRID_FIGURE ? padding : 0;
        if (width) {
            fprintf(out, "%*s%s", (int)owed, "", cell.prefix);
            terminal_print(out, cell.style, safe);
            owed = 0;
        }
        owed += GAP + (type == GRID_FIGURE ? 0 : padding);
    }
    putc('\n', out);
    return RES_OK;
}

res_status grid_print_text(const grid *g, FILE *out, res_error *err)
{
    if (g->has_failed)
        return res_fail_memory(err);
    RES_AUTO_FREE size_t *widths = NULL;
    RES_TRY(res_allocate(&widths, g->columns.count, err));
    RES_TRY(measure(g, widths, err));
    size_t limit = terminal_columns(out);
    if (g->hides_empty_columns)
        leave_out_empty_columns(g, widths);
    fit(g, widths, limit);
    bool has_header = false;
    for (size_t c = 0; c < g->columns.count; c++)
        has_header |= *g->columns.items[c].title != '\0';
    for (size_t line = has_header ? 0 : 1; line <= grid_row_count(g); line++)
        RES_TRY(print_text_line(g, line, widths, limit != 0, out, err));
    return RES_OK;
}

/* ---- Other formats ---- */

/* Programs get a name's own bytes, but a terminal would obey them. */
static res_status print_csv_text(const char *text, bool is_terminal, FILE *out, res_error *err)
{
    if (!is_terminal)
        return res_csv_write_text(out, text, err);
    RES_AUTO_FREE char *safe = terminal_safe_text(text);
    if (!safe)
        return res_fail_memory(err);
    return res_csv_write_text(out, safe, err);
}

res_status grid_print_csv(const grid *g, FILE *out, res_error *err)
{
    bool is_terminal = isatty(fileno(out));
    if (g->has_failed)
        return res_fail_memory(err);
    for (size_t line = g->follows_part; line <= grid_row_count(g); line++) {
        for (size_t c = 0; c < g->columns.count; c++) {
            if (line && g->columns.items[c].type == GRID_FIGURE)
                fputs(cell_at(g, line, c).text, out);
            else
                RES_TRY(print_csv_text(cell_at(g, line, c).text, is_terminal, out, err));
            putc(c + 1 < g->columns.count ? ',' : '\n', out);
        }
    }
    return RES_OK;
}

static res_status print_markdown_cell(grid_cell cell, bool is_header, FILE *out, res_error *err)
{
    RES_AUTO_FREE char *safe = terminal_safe_text(cell.text);
    if (!safe)
        return res_fail_memory(err);
    const char *emphasis = !is_header && *safe && cell.style == STYLE_RED ? "**" : "";
    fprintf(out, "| %s", emphasis);
    for (const char *at = safe; *at; at++) {
        if (strchr("\\`*_[]<>|&~$#@!", *at))
            putc('\\', out);
        putc(*at, out);
    }
    fprintf(out, "%s ", emphasis);
    return RES_OK;
}

res_status grid_print_markdown(const grid *g, FILE *out, res_error *err)
{
    if (g->has_failed)
        return res_fail_memory(err);
    for (size_t line = 0; line <= grid_row_count(g); line++) {
        for (size_t c = 0; c < g->columns.count; c++)
            RES_TRY(print_markdown_cell(cell_at(g, line, c), line == 0, out, err));
        fputs("|\n", out);
        for (size_t c = 0; line == 0 && c < g->columns.count; c++)
            fprintf(out, "|%s%s", g->columns.items[c].type == GRID_FIGURE ? "---:" : ":---",
                    c + 1 < g->columns.count ? "" : "|\n");
    }
    return RES_OK;
}

static void print_json_member(res_json *json, grid_column column, const char *text,
                              bool is_terminal)
{
    res_json_key(json, column.title);
    if (column.type == GRID_FIGURE) {
        res_json_literal(json, NULL, *text ? text : "null");
        return;
    }
    RES_AUTO_FREE char *safe = is_terminal ? terminal_safe_text(text) : NULL;
    res_json_text(json, NULL, is_terminal ? safe : text);
}

res_status grid_print_json(const grid *g, FILE *out, res_error *err)
{
    if (g->has_failed)
        return res_fail_memory(err);
    bool is_terminal = isatty(fileno(out));
    fputs(g->follows_part ? "" : "[", out);
    for (size_t line = 1; line <= grid_row_count(g); line++) {
        res_json row = {out};
        fputs(line > 1 || g->follows_part ? ",\n" : "\n", out);
        res_json_open(&row, NULL, '{');
        for (size_t c = 0; c < g->columns.count; c++)
            print_json_member(&row, g->columns.items[c], cell_at(g, line, c).text, is_terminal);
        res_json_close(&row, '}');
        if (row.lacked_memory)
            return res_fail_memory(err);
    }
    fputs(g->precedes_part ? "" : "\n]\n", out);
    return RES_OK;
}
