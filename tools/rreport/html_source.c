/* The page's source listings. Only the lines around those with figures go into it. */
#include "rreport/html.h"

#include "rreport/source_lines.h"
#include "support/pool.h"
#include "support/text.h"

#include <math.h>

enum {
    MOST_METRIC_LINES = 2000,
    LINES_FOR_A_LISTING = 10, /* the budget of listings, from that of lines */
    LINES_BEFORE = 2,         /* the declaration */
    LINES_AROUND = 12,
    LINES_AFTER = 6 /* the last figure */
};

typedef struct lister {
    page *p;
    const report *r;
    const res_event *event;
    source_lines all;
    res_pool paths;
    RES_VEC(source_text) texts; /* by path */
    size_t line_count;          /* on the page so far */
} lister;

static void lister_deinit(lister *l)
{
    for (size_t i = 0; i < l->texts.count; i++)
        source_text_deinit(&l->texts.items[i]);
    res_vec_deinit(&l->texts);
    res_pool_deinit(&l->paths);
    source_lines_deinit(&l->all);
}

static res_status find_text(lister *l, const char *path, const source_text **text, res_error *err)
{
    RES_TRY(res_pool_intern_text(&l->paths, &path, err));
    uint32_t id = res_pool_entry_id(path);
    if (id == l->texts.count) {
        RES_TRY(res_vec_extend(&l->texts, l->texts.count + 1, err));
        RES_TRY(source_text_load(&l->texts.items[id], l->r, path, err));
    }
    *text = &l->texts.items[id];
    return RES_OK;
}

/* `figures` and `code` may be NULL. */
static void add_line(lister *l, uint64_t number, const source_line *figures, const char *code)
{
    uint64_t divisor = report_divisor(l->r, l->all.run_count);
    page_open_array(l->p, NULL);
    page_add_count(l->p, NULL, number);
    page_add_value(l->p, NULL, l->event, figures ? figures->self : 0, divisor);
    page_add_value(l->p, NULL, l->event, figures ? figures->total : 0, divisor);
    page_add_code(l->p, NULL, code ? code : "");
    page_close_array(l->p);
    l->line_count++;
}

static const char *code_at(const source_text *text, uint64_t number)
{
    return number <= text->lines.count ? text->lines.items[number - 1] : NULL;
}

/* Adds the lines from `first` to before `end` that the text has. */
static void add_context(lister *l, const source_text *text, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end && number <= text->lines.count; number++)
        add_line(l, number, NULL, code_at(text, number));
}

static void add_lines(lister *l, const source_function *function, const source_text *text)
{
    uint64_t next = function->first_line > LINES_BEFORE ? function->first_line - LINES_BEFORE : 1;
    page_open_array(l->p, "lines");
    for (size_t i = 0; i < function->line_count; i++) {
        uint64_t number = function->lines[i].number;
        if (number > next + UINT64_C(3) * LINES_AROUND) {
            add_context(l, text, next, next + LINES_AROUND);
            next = number - LINES_AROUND;
        }
        add_context(l, text, next, number);
        add_line(l, number, &function->lines[i], code_at(text, number));
        next = number + 1;
    }
    add_context(l, text, next, next + LINES_AFTER);
    page_close_array(l->p);
}

static res_status add_listing(lister *l, uint32_t symbol, res_error *err)
{
    const source_function *function = &l->all.functions[symbol];
    const source_text *text;
    RES_TRY(find_text(l, function->file, &text, err));
    const char *warning = source_text_warning(text, function);
    page_open_object(l->p, NULL);
    page_add_symbol(l->p, "symbol", res_catalog_symbol(l->r->catalog, symbol));
    page_add_text(l->p, "file", function->file);
    page_add_text(l->p, "obstacle", text->obstacle ? text->obstacle : "");
    page_add_text(l->p, "warning", warning ? warning : "");
    page_add_count(l->p, "hottest", function->hottest ? function->hottest->number : 0);
    add_lines(l, function, text);
    page_open_array(l->p, "strays");
    for (size_t i = 0; i < function->stray_count; i++)
        add_line(l, function->strays[i].number, &function->strays[i], function->strays[i].file);
    page_close_array(l->p);
    page_close_object(l->p);
    return RES_OK;
}

static int by_falling_total(const void *left, const void *right)
{
    const res_row *a = *(const res_row *const *)left;
    const res_row *b = *(const res_row *const *)right;
    int order = RES_COMPARE(fabs((double)b->total), fabs((double)a->total));
    return order ? order : RES_COMPARE(a->symbol, b->symbol);
}

/* Without any, the table by line is spared, which is as large as that by function. */
static bool has_line_numbers(const res_catalog *catalog)
{
    for (uint32_t id = 0; id < res_result_location_count(res_catalog_result(catalog)); id++) {
        size_t count;
        const res_frame *frames = res_catalog_frames(catalog, id, &count);
        while (count--) {
            if (frames[count].line)
                return true;
        }
    }
    return false;
}

res_status html_add_listings(page *p, const report *r, uint32_t event, const res_table *table,
                             res_error *err)
{
    RES_SCOPED(lister_deinit) lister l = {p, r, res_catalog_event(r->catalog, event)};
    RES_AUTO_VEC RES_VEC(const res_row *) rows = {0};
    if (has_line_numbers(r->catalog))
        RES_TRY(source_lines_gather(&l.all, r->catalog, event, err));
    const res_row *row;
    for (size_t i = 0; l.all.functions && (row = res_table_row(table, i)); i++) {
        if (l.all.functions[row->symbol].line_count &&
            page_has_symbol(p, res_catalog_symbol(r->catalog, row->symbol)))
            RES_TRY(res_vec_push(&rows, row, err));
    }
    res_vec_sort(&rows, by_falling_total);
    size_t budget = page_budget(r->catalog);
    size_t next = 0;
    page_open_array(p, "listings");
    for (; next < rows.count && l.line_count < budget && next < budget / LINES_FOR_A_LISTING;
         next++)
        RES_TRY(add_listing(&l, rows.items[next]->symbol, err));
    page_close_array(p);
    page_open_array(p, "unlisted");
    for (; next < rows.count; next++)
        page_add_symbol(p, NULL, res_catalog_symbol(r->catalog, rows.items[next]->symbol));
    page_close_array(p);
    return RES_OK;
}

/* ---- Metrics ---- */

static int by_falling_self(const void *left, const void *right)
{
    const source_line *a = left;
    const source_line *b = right;
    int order = RES_COMPARE(fabs((double)b->self), fabs((double)a->self));
    order = order ? order : RES_COMPARE(a->symbol, b->symbol);
    order = order ? order : RES_COMPARE(a->number, b->number);
    return order ? order : strcmp(a->file, b->file);
}

static void add_metric_lines(page *p, const report *r, const row_metrics *metrics,
                             const source_line *lines, size_t count)
{
    page_open_array(p, "lines");
    for (size_t row = 0; row < count; row++) {
        const res_symbol *symbol = res_catalog_symbol(r->catalog, lines[row].symbol);
        if (!lines[row].number || !page_has_symbol(p, symbol))
            continue;
        page_open_array(p, NULL);
        page_add_symbol(p, NULL, symbol);
        page_add_text(p, NULL, res_base_name(lines[row].file));
        page_add_count(p, NULL, lines[row].number);
        page_add_flag(p, NULL, metrics->is_doubtful[row]);
        page_open_array(p, NULL);
        for (size_t i = 0; i < metrics->shown.count; i++)
            page_add_real(p, NULL, row_metrics_value(metrics, row, i));
        page_close_array(p);
        page_close_array(p);
    }
    page_close_array(p);
}

res_status html_add_line_metrics(page *p, const report *r, res_error *err)
{
    if (res_catalog_event_count(r->catalog) < 2 || !has_line_numbers(r->catalog))
        return RES_OK;
    RES_SCOPED(source_lines_deinit) source_lines all = {.has_lines_of_other_events = true};
    RES_SCOPED(row_figures_deinit) row_figures figures = {0};
    RES_SCOPED(row_metrics_deinit) row_metrics metrics = {0};
    RES_AUTO_VEC row_charges charges = {0};
    RES_TRY(source_lines_gather(&all, r->catalog, r->event, err));
    res_vec_sort(&all.lines, by_falling_self);
    size_t count = all.lines.count < MOST_METRIC_LINES ? all.lines.count : MOST_METRIC_LINES;
    RES_TRY(source_lines_charge(r->catalog, all.lines.items, count, &charges, err));
    RES_TRY(row_figures_gather(&figures, r, &charges, count, true, err));
    RES_TRY(row_metrics_init(&metrics, &figures, err));
    if (!metrics.shown.count)
        return RES_OK;
    page_open_object(p, "lineMetrics");
    page_open_array(p, "columns");
    for (size_t i = 0; i < metrics.shown.count; i++) {
        page_open_object(p, NULL);
        page_add_text(p, "title", row_metrics_metric(&metrics, i)->title);
        page_add_text(p, "unit", metric_unit_names[row_metrics_metric(&metrics, i)->unit]);
        page_close_object(p);
    }
    page_close_array(p);
    add_metric_lines(p, r, &metrics, all.lines.items, count);
    page_close_object(p);
    return RES_OK;
}
