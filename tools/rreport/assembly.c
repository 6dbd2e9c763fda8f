/* The assembly view: one function's instructions, with the figures of each. */
#include "rreport/assembly_listing.h"
#include "rreport/find_function.h"
#include "rreport/row_figures.h"

#include "common/units.h"
#include "support/handles.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    CONTEXT_ROWS = 6,
    LONGEST_COLD_STRETCH = 40,
    WIDEST_INSTRUCTION = 72,
    MOST_ATTEMPTS = 16 /* functions whose code is sought when none was named */
};

enum { SPARE_SAMPLES = 1, SPARE_EVENTS = 2 };

typedef struct assembly_view {
    const report *r;
    res_table *table;
    const res_row *function;
    code_library library;
    assembly_listing listing;
    row_figures figures;
    uint64_t *run_counts; /* by build, then by event of the figures: what means divide by */
} assembly_view;

static void view_deinit(assembly_view *v)
{
    free(v->run_counts);
    row_figures_deinit(&v->figures);
    assembly_listing_deinit(&v->listing);
    code_library_close(&v->library);
    res_table_destroy(v->table);
}

/* ---- Which function ---- */

static res_status take_function(assembly_view *v, const res_row *function, res_error *err)
{
    RES_AUTO_VEC res_ids locations = {0};
    v->function = function;
    assembly_listing_deinit(&v->listing);
    RES_TRY(assembly_locations(v->r->catalog, function->symbol, &locations, err));
    RES_TRY(code_library_fetch(&v->library, &locations, err));
    return assembly_listing_init(&v->listing, &v->library, function->symbol, &locations, err);
}

static int by_heat(const void *left, const void *right, void *context)
{
    const double *heat = context;
    const res_row *a = *(const res_row *const *)left;
    const res_row *b = *(const res_row *const *)right;
    int order = RES_COMPARE(heat[b->symbol], heat[a->symbol]);
    return order ? order : RES_COMPARE(a, b);
}

/* The hottest with its inlined helpers, of those whose code is to be had. */
static res_status take_hottest(assembly_view *v, res_error *err)
{
    RES_AUTO_FREE double *heat = NULL;
    RES_AUTO_VEC RES_VEC(const res_row *) rows = {0};
    RES_TRY(assembly_weigh_functions(v->r->catalog, v->r->event, &heat, err));
    const res_row *row;
    for (size_t i = 0; (row = res_table_row(v->table, i)); i++)
        RES_TRY(res_vec_push(&rows, row, err));
    RES_TRY(res_vec_reserve(&rows, 1, err));
    qsort_r((void *)rows.items, rows.count, sizeof *rows.items, by_heat, heat);
    for (size_t i = 0; i < rows.count && i < MOST_ATTEMPTS && heat[rows.items[i]->symbol] > 0;
         i++) {
        RES_TRY(take_function(v, rows.items[i], err));
        if (v->listing.has_code)
            return RES_OK;
    }
    return take_function(v, rows.items[0], err);
}

static res_status choose_function(assembly_view *v, res_error *err)
{
    const report *r = v->r;
    const char *input = res_result_name(r->result);
    const res_row *row;
    if (!res_table_row_count(v->table))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: %s has no samples, so no instruction has a figure", input,
                        res_table_event(v->table)->name);
    if (r->function) {
        RES_TRY(lookup_function(r->catalog, v->table, r->function, &row, err));
        RES_TRY(take_function(v, row, err));
    } else {
        RES_TRY(take_hottest(v, err));
    }
    if (v->listing.has_code)
        return RES_OK;
    bool is_of_binary = false;
    for (uint32_t i = 0; i < res_result_module_count(r->result); i++)
        is_of_binary |=
            v->library.obstacles[i] && v->library.obstacles[i] == v->listing.obstacle &&
            !(res_result_module(r->result, i)->flags & (RES_MODULE_KERNEL | RES_MODULE_JIT));
    return res_fail(err, RES_E_UNSUPPORTED, "%s: no code for '%.300s': %s%s", input,
                    v->function->name,
                    v->listing.obstacle ? v->listing.obstacle : "the input has no addresses",
                    is_of_binary ? "; --symfs DIR says where the binary is, and rcollect "
                                   "--embed-code keeps hot code in the result"
                                 : "");
}

/* ---- Figures ---- */

static res_status add_up(assembly_view *v, res_error *err)
{
    const assembly_listing *listing = &v->listing;
    RES_TRY(
        row_figures_gather(&v->figures, v->r, &listing->charges, listing->rows.count, false, err));
    const res_ids *events = &v->figures.events;
    RES_TRY(res_allocate(&v->run_counts, listing->builds.count * events->count, err));
    for (size_t i = 0; i < listing->builds.count * events->count; i++)
        v->run_counts[i] = assembly_run_count(listing, i / events->count, v->r->catalog,
                                              events->items[i % events->count]);
    return RES_OK;
}

/* One build under one event. */
typedef struct build_view {
    const assembly_build *build;
    const res_event *event;
    const row_figure *figures; /* by row */
    const uint64_t *run_counts;
    uint64_t run_count;
    double self;
    double inlined; /* the part of it in helpers */
    double largest;
    uint32_t hottest; /* a row, or RES_NOT_FOUND */
    uint32_t loop_first;
    uint32_t loop_end;
    double loop_self;
} build_view;

/* The hottest loop holds the most outside of its inner loops. */
static res_status view_build(const assembly_view *v, size_t build, size_t position, build_view *b,
                             res_error *err)
{
    const assembly_row *rows = v->listing.rows.items;
    const uint64_t *run_counts = v->run_counts + build * v->figures.events.count;
    *b = (build_view){&v->listing.builds.items[build],
                      res_catalog_event(v->r->catalog, v->figures.events.items[position]),
                      row_figures_of(&v->figures, position),
                      run_counts,
                      run_counts[position],
                      .hottest = RES_NOT_FOUND};
    uint32_t first = b->build->first_row;
    RES_AUTO_FREE double *loops = NULL;
    RES_TRY(res_allocate(&loops, b->build->end_row - first, err));
    for (uint32_t i = first; i < b->build->end_row; i++) {
        double self = (double)b->figures[i].self;
        b->self += self;
        b->inlined += rows[i].own && rows[i].own != rows[i].code.frame ? self : 0;
        b->hottest = rows[i].piece && fabs(self) > b->largest ? i : b->hottest;
        b->largest = rows[i].piece ? fmax(b->largest, fabs(self)) : b->largest;
        if (rows[i].code.loop != RES_NOT_FOUND)
            loops[rows[i].code.loop - first] += self;
    }
    double most = 0;
    for (uint32_t i = first; i < b->build->end_row; i++) {
        if (loops[i - first] > most) {
            most = loops[i - first];
            b->loop_first = rows[i].code.target_index;
            b->loop_end = i + 1;
        }
    }
    for (uint32_t i = b->loop_first; i < b->loop_end; i++)
        b->loop_self += (double)b->figures[i].self;
    return RES_OK;
}

static bool is_in_loop(const build_view *b, uint32_t row)
{
    return row >= b->loop_first && row < b->loop_end;
}

static const code_frame *shown_frame(const assembly_view *v, const assembly_row *row)
{
    static const code_frame none = {"", ""};
    return !row->piece           ? &none
           : v->r->folds_inlines ? code_frame_outermost(row->code.frame)
                                 : row->code.frame;
}

static const char *inlined_name(const assembly_view *v, const assembly_row *row)
{
    const code_frame *frame = shown_frame(v, row);
    return frame->caller && frame != row->own ? frame->function : "";
}

static void print_warnings(const assembly_view *v)
{
    const char *warnings[ASSEMBLY_MOST_WARNINGS + 1];
    assembly_warnings(&v->listing, v->r, warnings);
    for (const char **text = warnings; *text; text++) {
        if (v->r->format == FORMAT_TEXT)
            report_print_line(v->r, STYLE_YELLOW, "%s", *text);
        else
            cli_remark("%s", *text);
    }
}

/* ---- For programs ---- */

static void add_address(grid *g, bool has_address, uint64_t address)
{
    if (has_address)
        grid_addf(g, "0x%" PRIx64, address);
    else
        grid_add(g, "");
}

static void add_exact_rows(const assembly_view *v, const build_view *b, grid *g)
{
    for (uint32_t i = b->build->first_row; i < b->build->end_row; i++) {
        const assembly_row *row = &v->listing.rows.items[i];
        const code_frame *frame = shown_frame(v, row);
        grid_add(g, b->event->name);
        grid_add(g, b->event->unit);
        grid_add(g, v->function->name);
        grid_add(g, res_module_name(b->build->module));
        grid_add(g, b->build->module->build_id);
        add_address(g, row->piece, row->code.address);
        grid_add(g, row->code.text);
        grid_add(g, frame->file);
        grid_add_real(g, frame->line ? (double)frame->line : NAN);
        grid_add(g, inlined_name(v, row));
        grid_addf(g, "%" PRIu64, b->run_count);
        report_add_samples(g, b->event, b->figures[i].samples);
        report_add_exact(g, b->event, b->figures[i].self, report_divisor(v->r, b->run_count));
        add_address(g, row->code.has_target, row->code.target);
        grid_add(g, is_in_loop(b, i) ? "1" : "0");
    }
}

static res_status print_exact(const assembly_view *v, res_error *err)
{
    static const grid_column columns[] = {{"event"},
                                          {"unit"},
                                          {"function"},
                                          {"module"},
                                          {"build_id"},
                                          {"address"},
                                          {"instruction"},
                                          {"file"},
                                          {"line", GRID_FIGURE},
                                          {"inlined"},
                                          {"runs", GRID_FIGURE},
                                          {"samples", GRID_FIGURE},
                                          {"self", GRID_FIGURE},
                                          {"target"},
                                          {"hottest_loop", GRID_FIGURE}};
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_columns(&g, columns, RES_COUNT_OF(columns));
    for (size_t position = 0; position < v->figures.events.count; position++) {
        for (size_t build = 0; build < v->listing.builds.count; build++) {
            build_view b;
            RES_TRY(view_build(v, build, position, &b, err));
            add_exact_rows(v, &b, &g);
        }
    }
    print_warnings(v);
    return report_print(v->r, &g, err);
}

/* ---- For people ---- */

static const char *loop_mark(const build_view *b, uint32_t row)
{
    if (!is_in_loop(b, row))
        return " ";
    return row + 1 == b->loop_end ? "\u2514" : row == b->loop_first ? "\u250c" : "\u2502";
}

static void add_place(const assembly_view *v, grid *g, const assembly_row *row)
{
    const code_frame *frame = shown_frame(v, row);
    const char *inlined = inlined_name(v, row);
    char place[256] = "";
    char call[64] = "";
    if (frame->line)
        snprintf(place, sizeof place, "%s:%u", res_base_name(frame->file), frame->line);
    if (*inlined && row->own && row->own->line)
        snprintf(call, sizeof call, ", from line %u", row->own->line);
    grid_addf(g, "%s%s%s%s", place, *place && *inlined ? " " : "", inlined, call);
}

static res_status add_row(const assembly_view *v, const build_view *b, grid *g, uint32_t index,
                          bool repeats_place, res_error *err)
{
    const report *r = v->r;
    const assembly_row *row = &v->listing.rows.items[index];
    row_figure figure = b->figures[index];
    terminal_style style = index == b->hottest ? STYLE_RED : STYLE_PLAIN;
    double self = report_shown(r, (double)figure.self, b->run_count);
    double largest = report_shown(r, b->largest, b->run_count);
    grid_add(g, figure.self ? units_value_like(b->event, self, largest).text : "");
    grid_decorate(g, style, NULL);
    grid_add(g, figure.self ? units_share((double)figure.self, b->self).text : "");
    grid_decorate(g, style, NULL);
    bool has_count = figure.samples && report_has_counts(b->event);
    grid_add(g, has_count ? units_count((double)figure.samples).text : "");
    row_figures_add_cells(&v->figures, g, index, b->run_counts);
    if (row->piece)
        grid_addf(g, "%s%" PRIx64 "%s", index == b->hottest ? "> " : "", row->code.address,
                  row->code.is_target ? ":" : " ");
    else
        grid_add(g, "");
    grid_decorate(g, index == b->hottest ? STYLE_RED : STYLE_DIM, NULL);

    char marks[16];
    RES_AUTO_FREE char *text = terminal_safe_text(row->code.text);
    if (!text)
        return res_fail_memory(err);
    if (row->piece)
        terminal_cut(text, WIDEST_INSTRUCTION);
    snprintf(marks, sizeof marks, "%s%1s ", loop_mark(b, index), assembly_flow_mark(row));
    grid_add(g, text);
    grid_decorate(g,
                  row->code.is_undecoded || !row->piece ? STYLE_YELLOW
                  : index == b->hottest                 ? STYLE_BOLD
                                                        : STYLE_PLAIN,
                  marks);
    if (repeats_place)
        grid_add(g, "");
    else
        add_place(v, g, row);
    grid_decorate(g, STYLE_DIM, NULL);
    return RES_OK;
}

static void add_remark(const assembly_view *v, grid *g, const char *text)
{
    for (size_t i = 0; i < 3; i++)
        grid_add(g, "");
    row_figures_add_cells(&v->figures, g, RES_NOT_FOUND, NULL);
    grid_add(g, "");
    grid_add(g, text);
    grid_decorate(g, STYLE_DIM, "   ");
    grid_add(g, "");
}

static bool is_cold(const assembly_view *v, const build_view *b, uint32_t row)
{
    return !row_figures_has_any(&v->figures, row) && !is_in_loop(b, row) &&
           !v->listing.rows.items[row].code.is_undecoded;
}

/* Clones and cold parts have names of their own, and inlined code lies in other functions. */
static void add_gap(const assembly_view *v, grid *g, const assembly_row *row,
                    const assembly_row *before)
{
    const char *host = code_frame_outermost(row->code.frame)->function;
    char text[256] = "...";
    if (!before && res_text_equals(host, v->function->name))
        return;
    if (!before || before->piece != row->piece)
        snprintf(text, sizeof text, "(in %.*s)", WIDEST_INSTRUCTION, host);
    add_remark(v, g, text);
}

/* A long stretch without figures keeps only its ends. */
static res_status add_rows(const assembly_view *v, const build_view *b, grid *g, res_error *err)
{
    const assembly_row *before = NULL;
    for (uint32_t first = b->build->first_row, end; first < b->build->end_row; first = end) {
        for (end = first + 1;
             end < b->build->end_row && is_cold(v, b, first) && is_cold(v, b, end);)
            end++;
        for (uint32_t i = first; i < end; i++) {
            bool skips = i == first + CONTEXT_ROWS && end - first > LONGEST_COLD_STRETCH && b->self;
            if (skips) {
                char text[64];
                snprintf(text, sizeof text, "(%u instructions without samples)",
                         end - CONTEXT_ROWS - i);
                add_remark(v, g, text);
                i = end - CONTEXT_ROWS;
            }
            const assembly_row *row = &v->listing.rows.items[i];
            if (row->piece &&
                (!before || before->piece != row->piece || (row->follows_gap && !skips)))
                add_gap(v, g, row, before);
            RES_TRY(add_row(v, b, g, i,
                            before && !skips && !row->follows_gap &&
                                shown_frame(v, before) == shown_frame(v, row),
                            err));
            before = row;
        }
    }
    return RES_OK;
}

static void print_build_heading(const assembly_view *v, const build_view *b)
{
    const report *r = v->r;
    const res_module *module = b->build->module;
    const assembly_row *rows = v->listing.rows.items;
    const code_piece *piece = rows[b->build->first_row].piece;
    char share[128] = "";
    char inlined[128] = "";
    if (v->listing.builds.count == 1)
        snprintf(share, sizeof share, " (%s)",
                 units_share(b->self, (double)res_table_whole(v->table)->self).text);
    else
        snprintf(share, sizeof share, " in %s run%s", units_count((double)b->run_count).text,
                 res_plural(b->run_count));
    if (b->inlined && !r->folds_inlines)
        snprintf(inlined, sizeof inlined, ", of which %s in inlined code",
                 units_value(b->event, report_shown(r, b->inlined, b->run_count)).text);
    report_print_line(r, STYLE_PLAIN, "Self %s%s%s",
                      units_value(b->event, report_shown(r, b->self, b->run_count)).text, share,
                      inlined);
    report_print_line(r, STYLE_PLAIN, "%s%s%.12s%s", module->path,
                      *module->build_id ? ", build " : "", module->build_id,
                      piece && piece->is_embedded ? ", as embedded in the result" : "");
    if (b->loop_end)
        report_print_line(r, STYLE_PLAIN,
                          "Hottest loop: %" PRIx64 " to %" PRIx64 ", with %s of the function",
                          rows[b->loop_first].code.address, rows[b->loop_end - 1].code.address,
                          units_share(b->loop_self, b->self).text);
    putc('\n', r->out);
}

static res_status print_build(const assembly_view *v, size_t build, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {.hides_empty_columns = true};
    build_view b;
    RES_TRY(view_build(v, build, 0, &b, err));
    grid_add_column(&g, "Self", GRID_FIGURE);
    grid_add_column(&g, "%", GRID_FIGURE);
    grid_add_spare_column(&g, "Samples", GRID_FIGURE, SPARE_SAMPLES);
    row_figures_add_columns(&v->figures, &g, SPARE_EVENTS);
    grid_add_column(&g, "Address ", GRID_FIGURE);
    grid_add_column(&g, "   Instruction", GRID_TEXT);
    grid_add_column(&g, "Source", GRID_NAME);
    RES_TRY(add_rows(v, &b, &g, err));
    print_build_heading(v, &b);
    RES_TRY(report_print(v->r, &g, err));
    putc('\n', v->r->out);
    return RES_OK;
}

static res_status print_text(const assembly_view *v, res_error *err)
{
    const report *r = v->r;
    RES_AUTO_FREE char *name = terminal_safe_text(v->function->name);
    if (!name)
        return res_fail_memory(err);
    if (terminal_columns(r->out))
        terminal_shorten(name, terminal_columns(r->out));
    report_print_heading(r, res_table_event(v->table), res_table_whole(v->table));
    putc('\n', r->out);
    report_print_line(r, STYLE_BOLD, "%s", name);
    print_warnings(v);
    for (size_t i = 0; i < v->listing.builds.count; i++)
        RES_TRY(print_build(v, i, err));
    report_print_line(r, STYLE_DIM,
                      "A sample usually lands just after the costly instruction. Callees are left "
                      "out.");
    report_print_line(
        r, STYLE_DIM,
        "> hottest instruction, \u2502 hottest loop, \u2191 \u2193 jump, : its target, "
        "\u2192 call or jump away, \u2190 return");
    row_figures_explain(&v->figures);
    return RES_OK;
}

res_status report_assembly(const report *r, res_error *err)
{
    RES_SCOPED(view_deinit) assembly_view v = {r, .library.r = r};
    RES_TRY(res_table_create(r->catalog, r->event, NULL, &v.table, err));
    RES_TRY(code_library_open(&v.library, err));
    RES_TRY(choose_function(&v, err));
    RES_TRY(add_up(&v, err));
    return r->format == FORMAT_TEXT ? print_text(&v, err) : print_exact(&v, err);
}
