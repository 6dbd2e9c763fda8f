/* The source view: one function's text, with the figures of each line. */
#include "rreport/find_function.h"
#include "rreport/metrics_rows.h"
#include "rreport/row_figures.h"
#include "rreport/source_lines.h"

#include "common/units.h"
#include "support/handles.h"
#include "support/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

enum {
    CONTEXT_LINES = 3,
    LONGEST_COLD_STRETCH = 20,
    FARTHEST_END = 60, /* lines between the last figure and the closing brace */
    TAB_COLUMNS = 4,
    WIDEST_LINE = 400,
    MOST_ATTEMPTS = 256 /* functions whose file is sought when none was named */
};

enum { SPARE_TOTAL = 1, SPARE_SHARE = 2, SPARE_METRICS = 3, SPARE_EVENTS = 3 + ANALYSIS_MAX_ITEMS };

/* One function under one event. */
typedef struct listing {
    const report *r;
    const res_event *event;
    source_lines all;
    res_table *table;
    uint32_t symbol;
    const source_function *function;
    source_text text;
    RES_VEC(source_line) rows; /* its lines, with and without figures, and then its strays */
} listing;

static void listing_deinit(listing *l)
{
    source_lines_deinit(&l->all);
    res_table_destroy(l->table);
    source_text_deinit(&l->text);
    res_vec_deinit(&l->rows);
}

static res_status add_up(listing *l, uint32_t event, res_error *err)
{
    l->event = res_catalog_event(l->r->catalog, event);
    RES_TRY(res_table_create(l->r->catalog, event, NULL, &l->table, err));
    l->all.has_lines_of_other_events = l->r->format == FORMAT_TEXT && !l->r->has_one_event;
    return source_lines_gather(&l->all, l->r->catalog, event, err);
}

static res_status take_function(listing *l, uint32_t symbol, res_error *err)
{
    l->symbol = symbol;
    l->function = &l->all.functions[symbol];
    source_text_deinit(&l->text);
    return l->function->line_count ? source_text_load(&l->text, l->r, l->function->file, err)
                                   : RES_OK;
}

/* ---- Which function ---- */

/* A function holds the time of its inlined helpers, so it comes before them. */
static int by_heat(const void *left, const void *right, void *context)
{
    const source_function *functions = context;
    const res_row *a = *(const res_row *const *)left;
    const res_row *b = *(const res_row *const *)right;
    int order = RES_COMPARE(functions[b->symbol].self, functions[a->symbol].self);
    order = order ? order : RES_COMPARE(b->total, a->total);
    return order ? order : RES_COMPARE(a, b);
}

static res_status take_hottest(listing *l, const res_row **out, res_error *err)
{
    RES_AUTO_VEC RES_VEC(const res_row *) rows = {0};
    const res_row *row;
    for (size_t i = 0; (row = res_table_row(l->table, i)); i++) {
        if (l->all.functions[row->symbol].line_count)
            RES_TRY(res_vec_push(&rows, row, err));
    }
    if (!rows.count)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: no function has line numbers; they come from debug information (-g)",
                        res_result_name(l->r->result));
    qsort_r((void *)rows.items, rows.count, sizeof *rows.items, by_heat, l->all.functions);
    for (size_t i = 0; i < rows.count && i < MOST_ATTEMPTS; i++) {
        *out = rows.items[i];
        RES_TRY(take_function(l, (*out)->symbol, err));
        if (!l->text.obstacle)
            return RES_OK;
    }
    *out = rows.items[0];
    return take_function(l, (*out)->symbol, err);
}

static res_status choose_function(listing *l, const res_row **out, res_error *err)
{
    const report *r = l->r;
    const char *input = res_result_name(r->result);
    if (!res_table_row_count(l->table))
        return res_fail(err, RES_E_UNSUPPORTED, "%s: %s has no samples, so no line has a figure",
                        input, l->event->name);
    if (!r->function)
        return take_hottest(l, out, err);
    RES_TRY(lookup_function(r->catalog, l->table, r->function, out, err));
    RES_TRY(take_function(l, (*out)->symbol, err));
    if (!l->function->line_count)
        return res_fail(
            err, RES_E_UNSUPPORTED,
            "%s: '%.400s' in %s has no line numbers; they come from debug information (-g)", input,
            (*out)->name, (*out)->module);
    return RES_OK;
}

/* ---- Which lines ---- */

static const char *text_of(const listing *l, uint64_t number)
{
    return number >= 1 && number <= l->text.lines.count ? l->text.lines.items[number - 1] : "";
}

/* Debug information does not say where a function ends. In most languages it is at the first
 * closing brace that is no further indented than the declaration. */
static uint64_t find_end(const listing *l, uint64_t last)
{
    size_t indent = strspn(text_of(l, l->function->first_line), " \t");
    for (uint64_t number = last; number < last + FARTHEST_END; number++) {
        const char *text = text_of(l, number);
        size_t depth = strspn(text, " \t");
        if (depth <= indent && text[depth] == '}')
            return number;
    }
    return last + CONTEXT_LINES;
}

static res_status list_rows(listing *l, res_error *err)
{
    const source_function *function = l->function;
    uint64_t number = function->first_line;
    if (function->line_count && number != res_catalog_symbol(l->r->catalog, l->symbol)->start_line)
        number = number > CONTEXT_LINES ? number - CONTEXT_LINES : 1;
    for (size_t i = 0; function->line_count && i <= function->line_count; i++) {
        bool is_tail = i == function->line_count;
        uint64_t end = is_tail ? find_end(l, number - 1) + 1 : function->lines[i].number;
        for (; number < end && number <= l->text.lines.count; number++)
            RES_TRY(res_vec_push(
                &l->rows, ((source_line){function->file, l->symbol, (uint32_t)number}), err));
        if (!is_tail)
            RES_TRY(res_vec_push(&l->rows, function->lines[i], err));
        number = end + 1;
    }
    return res_vec_append(&l->rows, function->strays, function->stray_count, err);
}

static bool is_stray(const listing *l, size_t row)
{
    return row >= l->rows.count - l->function->stray_count;
}

static bool is_hottest(const listing *l, size_t row)
{
    return !is_stray(l, row) && l->rows.items[row].number == l->function->hottest->number;
}

/* ---- For programs ---- */

static void add_exact_rows(const listing *l, grid *g)
{
    const res_symbol *symbol = res_catalog_symbol(l->r->catalog, l->symbol);
    uint64_t divisor = report_divisor(l->r, l->all.run_count);
    for (size_t i = 0; i < l->rows.count; i++) {
        const source_line *line = &l->rows.items[i];
        grid_add(g, l->event->name);
        grid_add(g, l->event->unit);
        grid_add(g, symbol->name);
        grid_add(g, symbol->module);
        grid_add(g, is_stray(l, i) ? line->file : l->function->file);
        grid_add_real(g, line->number ? (double)line->number : NAN);
        grid_addf(g, "%" PRIu64, l->all.run_count);
        report_add_samples(g, l->event, line->samples);
        report_add_exact(g, l->event, line->self, divisor);
        report_add_exact(g, l->event, line->total, divisor);
        grid_add(g, is_hottest(l, i) ? "1" : "0");
        grid_add(g, is_stray(l, i) ? "" : text_of(l, line->number));
    }
}

static res_status print_exact(const listing *chosen, res_error *err)
{
    static const grid_column columns[] = {
        {"event", GRID_TEXT},   {"unit", GRID_TEXT},      {"function", GRID_TEXT},
        {"module", GRID_TEXT},  {"file", GRID_TEXT},      {"line", GRID_FIGURE},
        {"runs", GRID_FIGURE},  {"samples", GRID_FIGURE}, {"self", GRID_FIGURE},
        {"total", GRID_FIGURE}, {"hottest", GRID_FIGURE}, {"text", GRID_TEXT}};
    const report *r = chosen->r;
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_columns(&g, columns, RES_COUNT_OF(columns));
    for (uint32_t event = 0; event < res_catalog_event_count(r->catalog); event++) {
        RES_SCOPED(listing_deinit) listing other = {r};
        if (event == r->event) {
            add_exact_rows(chosen, &g);
        } else if (report_shows_event(r, event)) {
            RES_TRY(add_up(&other, event, err));
            RES_TRY(take_function(&other, chosen->symbol, err));
            RES_TRY(list_rows(&other, err));
            add_exact_rows(&other, &g);
        }
    }
    const char *warning = source_text_warning(&chosen->text, chosen->function);
    if (chosen->text.obstacle)
        cli_remark("no source text: %s", chosen->text.obstacle);
    if (warning)
        cli_remark("%s: %s", chosen->text.origin ? chosen->text.origin : chosen->function->file,
                   warning);
    return report_print(r, &g, err);
}

/* ---- For people ---- */

typedef struct page {
    grid g;
    double largest;
    bool has_calls; /* some total differs from its self */
    row_figures events;
    row_metrics metrics;
    bool has_doubtful_metrics;
} page;

static void page_deinit(page *p)
{
    grid_deinit(&p->g);
    row_figures_deinit(&p->events);
    row_metrics_deinit(&p->metrics);
}

static res_status add_code(grid *g, const char *text, terminal_style style, res_error *err)
{
    char spaced[4 * WIDEST_LINE + TAB_COLUMNS + 1];
    size_t size = 0;
    for (size_t column = 0; *text && size < sizeof spaced - TAB_COLUMNS - 1; text++) {
        size_t count = *text == '\t' ? TAB_COLUMNS - column % TAB_COLUMNS : 1;
        memset(spaced + size, isspace((unsigned char)*text) ? ' ' : *text, count);
        size += count;
        column += (*text & 0xc0) == 0x80 ? 0 : count;
    }
    while (size && spaced[size - 1] == ' ')
        size--;
    spaced[size] = '\0';
    RES_AUTO_FREE char *safe = terminal_safe_text(spaced);
    if (!safe)
        return res_fail_memory(err);
    terminal_cut(safe, WIDEST_LINE);
    grid_add(g, safe);
    grid_decorate(g, style, NULL);
    return RES_OK;
}

static void add_figure(const listing *l, page *p, int64_t sum, terminal_style style)
{
    double value = report_shown(l->r, (double)sum, l->all.run_count);
    grid_add(&p->g, sum ? units_value_like(l->event, value, p->largest).text : "");
    grid_decorate(&p->g, style, NULL);
}

/* `row` is RES_NOT_FOUND for one without figures. */
static void add_figures(const listing *l, page *p, size_t row, terminal_style style)
{
    const source_line *line = row < l->rows.count ? &l->rows.items[row] : &(source_line){0};
    add_figure(l, p, line->self, style);
    grid_add(&p->g,
             line->self ? units_share((double)line->self, (double)l->function->self).text : "");
    grid_decorate(&p->g, style, NULL);
    if (p->has_calls)
        add_figure(l, p, line->total, style);
    row_figures_add_cells(&p->events, &p->g, row, NULL);
    for (size_t i = 0; i < p->metrics.shown.count; i++) {
        double value = row < l->rows.count ? row_metrics_value(&p->metrics, row, i) : NAN;
        metric_add_cell(&p->g, row_metrics_metric(&p->metrics, i)->unit, value);
        if (!isnan(value) && p->metrics.is_doubtful[row]) {
            grid_decorate(&p->g, STYLE_DIM, "? ");
            p->has_doubtful_metrics = true;
        }
    }
}

static void add_row_without_code(const listing *l, page *p, size_t row, const char *text)
{
    add_figures(l, p, row, STYLE_PLAIN);
    grid_add(&p->g, "");
    grid_add(&p->g, text);
    grid_decorate(&p->g, STYLE_DIM, NULL);
}

static res_status add_row(const listing *l, page *p, size_t row, res_error *err)
{
    const source_line *line = &l->rows.items[row];
    if (is_stray(l, row)) {
        char place[WIDEST_LINE] = "(code without a line number)";
        if (line->number)
            snprintf(place, sizeof place, "(%s:%u)", res_base_name(line->file), line->number);
        add_row_without_code(l, p, row, place);
        return RES_OK;
    }
    bool is_marked = is_hottest(l, row);
    add_figures(l, p, row, is_marked ? STYLE_RED : STYLE_PLAIN);
    grid_addf(&p->g, "%s%u", is_marked ? "> " : "", line->number);
    grid_decorate(&p->g, is_marked ? STYLE_RED : STYLE_DIM, NULL);
    return add_code(&p->g, text_of(l, line->number), is_marked ? STYLE_BOLD : STYLE_PLAIN, err);
}

static bool is_cold(const listing *l, const page *p, size_t row)
{
    const source_line *line = &l->rows.items[row];
    if (row_figures_has_any(&p->events, row))
        return false;
    return !is_stray(l, row) && !line->self && !line->total && !line->samples;
}

/* A long stretch without figures keeps only its ends. */
static res_status add_rows(const listing *l, page *p, res_error *err)
{
    for (size_t first = 0, end; first < l->rows.count; first = end) {
        for (end = first + 1; end < l->rows.count && is_cold(l, p, first) && is_cold(l, p, end);)
            end++;
        for (size_t row = first; row < end; row++) {
            if (row == first + CONTEXT_LINES && end - first > LONGEST_COLD_STRETCH) {
                char text[64];
                snprintf(text, sizeof text, "(%zu lines without samples)",
                         end - CONTEXT_LINES - row);
                add_row_without_code(l, p, RES_NOT_FOUND, text);
                row = end - CONTEXT_LINES;
            }
            RES_TRY(add_row(l, p, row, err));
        }
    }
    return RES_OK;
}

static void print_heading(const listing *l, const res_row *row, const char *name)
{
    const report *r = l->r;
    uint64_t runs = l->all.run_count;
    double whole = (double)res_table_whole(l->table)->self;
    double self = (double)l->function->self;
    report_print_heading(r, l->event, res_table_whole(l->table));
    putc('\n', r->out);
    report_print_line(r, STYLE_BOLD, "%s", name);
    report_print_line(r, STYLE_PLAIN, "Self %s (%s), total %s (%s), in %s",
                      units_value(l->event, report_shown(r, self, runs)).text,
                      units_share(self, whole).text,
                      units_value(l->event, report_shown(r, (double)row->total, runs)).text,
                      units_share((double)row->total, whole).text, row->module);
    const char *warning = source_text_warning(&l->text, l->function);
    if (l->text.obstacle)
        report_print_line(r, STYLE_YELLOW,
                          "No source text: %s. --source-dir DIR finds a tree that has moved.",
                          l->text.obstacle);
    else if (l->text.origin)
        report_print_line(r, STYLE_PLAIN, "%s", l->text.origin);
    else
        report_print_line(r, STYLE_PLAIN, "%s, as embedded in the result", l->function->file);
    if (warning)
        report_print_line(r, STYLE_YELLOW, "%s", warning);
    putc('\n', r->out);
}

static res_status add_other_events(const listing *l, page *p, res_error *err)
{
    RES_AUTO_VEC row_charges charges = {0};
    RES_TRY(source_lines_charge(l->r->catalog, l->rows.items, l->rows.count, &charges, err));
    RES_TRY(row_figures_gather(&p->events, l->r, &charges, l->rows.count, true, err));
    return row_metrics_init(&p->metrics, &p->events, err);
}

static res_status print_text(const listing *l, const res_row *row, res_error *err)
{
    RES_SCOPED(page_deinit) page p = {0};
    RES_TRY(add_other_events(l, &p, err));
    for (size_t i = 0; i < l->rows.count; i++) {
        const source_line *line = &l->rows.items[i];
        p.has_calls |= line->total != line->self;
        p.largest =
            fmax(p.largest, report_shown(l->r, fabs((double)line->total), l->all.run_count));
    }
    grid_add_column(&p.g, "Self", GRID_FIGURE);
    grid_add_spare_column(&p.g, "%", GRID_FIGURE, SPARE_SHARE);
    /* Where all time lies in callees, the totals are all that there is to see. */
    if (p.has_calls)
        grid_add_spare_column(&p.g, "Total", GRID_FIGURE,
                              l->function->self > row->total / 2 ? SPARE_TOTAL : 0);
    row_figures_add_columns(&p.events, &p.g, SPARE_EVENTS);
    for (unsigned i = 0; i < p.metrics.shown.count; i++)
        grid_add_spare_column(&p.g, row_metrics_metric(&p.metrics, i)->title, GRID_FIGURE,
                              SPARE_METRICS + i);
    grid_add_column(&p.g, "Line", GRID_FIGURE);
    grid_add_column(&p.g, l->text.obstacle ? "" : "Source", GRID_PROSE);
    RES_TRY(add_rows(l, &p, err));
    RES_AUTO_FREE char *name = terminal_safe_text(row->name);
    if (!name)
        return res_fail_memory(err);
    if (terminal_columns(l->r->out))
        terminal_shorten(name, terminal_columns(l->r->out));
    print_heading(l, row, name);
    RES_TRY(report_print(l->r, &p.g, err));
    putc('\n', l->r->out);
    report_print_line(l->r, STYLE_DIM,
                      "> marks the hottest line. Self includes inlined code, but not callees.");
    if (p.has_doubtful_metrics)
        report_print_line(l->r, STYLE_DIM, "? marks metrics of fewer than %d samples.",
                          METRIC_ENOUGH_SAMPLES);
    row_figures_explain(&p.events);
    return RES_OK;
}

res_status report_source(const report *r, res_error *err)
{
    RES_SCOPED(listing_deinit) listing l = {r};
    const res_row *row = NULL;
    RES_TRY(add_up(&l, r->event, err));
    RES_TRY(choose_function(&l, &row, err));
    RES_TRY(list_rows(&l, err));
    return r->format == FORMAT_TEXT ? print_text(&l, row, err) : print_exact(&l, err);
}
