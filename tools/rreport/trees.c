/* The top-down and bottom-up views. A tree can be far larger than its result, so its nodes are
 * printed in parts as they come. */
#include "rreport/report.h"

#include "common/grouping.h"
#include "common/units.h"
#include "support/handles.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>

#define TEXT_THRESHOLD_PERCENT 0.5

enum { FEWEST_LEVELS = 4, MOST_LEVELS = 32, COLUMNS_BESIDE_BRANCHES = 40, SPARE_SECOND_FIGURE = 1 };

enum { PART_BYTES = 128 << 20, BYTES_BESIDE_NAMES = 1 << 10 /* of a line, generously */ };

/* The present node, or one of its ancestors. */
typedef struct ancestor {
    uint64_t id;       /* among the nodes shown, from 1 */
    uint32_t children; /* that are shown */
    uint32_t drawn;    /* of those, so far */
    uint32_t level;    /* how far its children are indented */
} ancestor;

/* A walk through what is shown of one event's tree. */
typedef struct walk {
    const report *r;
    const res_event *event;
    bool is_bottom_up;
    double threshold_percent;
    res_table *table;
    int64_t *totals; /* by symbol, for a bottom-up tree */
    res_tree_iterator *iterator;
    res_branch root;
    const res_branch *node; /* NULL at the end */
    RES_VEC(ancestor) path; /* by depth */
    uint64_t count;
    uint64_t name_bytes;
    uint64_t part_bytes;
    uint64_t too_small;
    uint64_t too_deep;
} walk;

static void walk_deinit(walk *w)
{
    res_tree_iterator_destroy(w->iterator);
    res_table_destroy(w->table);
    free(w->totals);
    res_vec_deinit(&w->path);
}

/* Every line holds its name, so one long name that recurs would take gigabytes. */
static res_status count_names(walk *w, res_error *err)
{
    enum { FREE_BYTES = 64 << 20, MAX_MEAN_BYTES = 16 << 10 };
    const res_symbol *symbol = res_catalog_symbol(w->r->catalog, w->node->symbol);
    size_t bytes = symbol ? strlen(symbol->name) + strlen(symbol->module) : 0;
    w->name_bytes += bytes;
    w->part_bytes += bytes + BYTES_BESIDE_NAMES;
    if (w->name_bytes > FREE_BYTES + MAX_MEAN_BYTES * w->count)
        return res_fail(err, RES_E_LIMIT,
                        "%s: the names in its tree average more than the limit of %d bytes",
                        res_result_name(w->r->result), MAX_MEAN_BYTES);
    return RES_OK;
}

static res_status walk_on(walk *w, res_error *err)
{
    RES_TRY(res_tree_iterator_next(w->iterator, &w->node, err));
    if (!w->node)
        return RES_OK;
    if (w->node->depth == 0)
        w->root = *w->node;
    w->too_small += w->node->light_count;
    w->too_deep += w->node->deep_count;
    w->path.count = w->node->depth;
    RES_TRY(res_vec_push(&w->path, ((ancestor){w->count++, w->node->child_count}), err));
    return count_names(w, err);
}

static uint64_t run_count(const walk *w)
{
    return res_table_whole(w->table)->run_count;
}

/* A tree divides by all runs, where an independent row of a table has runs of its own. */
static int64_t total_over_all_runs(const walk *w, const res_row *row)
{
    return (int64_t)((__int128)row->total * report_divisor(w->r, run_count(w)) /
                     report_divisor(w->r, row->run_count));
}

/* Leaves the walk at the first node below the root. */
static res_status walk_start(walk *w, uint32_t event, res_error *err)
{
    const report *r = w->r;
    w->event = res_catalog_event(r->catalog, event);
    w->threshold_percent = r->threshold_percent >= 0  ? r->threshold_percent
                           : r->format == FORMAT_TEXT ? TEXT_THRESHOLD_PERCENT
                                                      : 0;
    const res_table_opts by = {RES_SIZE(res_table_opts),
                               .by = w->is_bottom_up ? RES_BY_FUNCTION : RES_BY_EVENT};
    const res_tree_opts opts = {RES_SIZE(res_tree_opts), w->is_bottom_up ? RES_TREE_BOTTOM_UP : 0,
                                w->threshold_percent, r->depth_limit};
    RES_TRY(res_table_create(r->catalog, event, &by, &w->table, err));
    RES_TRY(res_allocate(&w->totals, res_catalog_symbol_count(r->catalog), err));
    const res_row *row;
    for (size_t i = 0; w->is_bottom_up && (row = res_table_row(w->table, i)); i++)
        w->totals[row->symbol] = total_over_all_runs(w, row);
    RES_TRY(res_tree_iterator_create(r->catalog, event, &opts, &w->iterator, err));
    RES_TRY(walk_on(w, err));
    return walk_on(w, err);
}

static bool fills_part(walk *w)
{
    bool is_full = w->part_bytes >= PART_BYTES;
    w->part_bytes = is_full ? 0 : w->part_bytes;
    return is_full;
}

/* ---- For programs ---- */

static void add_exact_columns(grid *g)
{
    static const grid_column columns[] = {
        {"event", GRID_TEXT},    {"unit", GRID_TEXT},    {"id", GRID_FIGURE},
        {"parent", GRID_FIGURE}, {"depth", GRID_FIGURE}, {"function", GRID_TEXT},
        {"module", GRID_TEXT},   {"runs", GRID_FIGURE},  {"samples", GRID_FIGURE},
        {"self", GRID_FIGURE},   {"total", GRID_FIGURE}};
    grid_add_columns(g, columns, RES_COUNT_OF(columns));
}

static void add_exact_node(const walk *w, grid *g)
{
    const res_branch *node = w->node;
    const res_symbol *symbol = res_catalog_symbol(w->r->catalog, node->symbol);
    uint64_t divisor = report_divisor(w->r, run_count(w));
    grid_add(g, w->event->name);
    grid_add(g, w->event->unit);
    grid_addf(g, "%" PRIu64, w->path.items[node->depth].id);
    if (node->depth > 1)
        grid_addf(g, "%" PRIu64, w->path.items[node->depth - 1].id);
    else
        grid_add(g, "");
    grid_addf(g, "%u", node->depth);
    grid_add(g, symbol->name);
    grid_add(g, symbol->module);
    grid_addf(g, "%" PRIu64, run_count(w));
    report_add_samples(g, w->event, node->samples);
    report_add_exact(g, w->event, w->is_bottom_up ? node->total : node->self, divisor);
    if (w->is_bottom_up && node->depth > 1)
        grid_add(g, "");
    else
        report_add_exact(g, w->event, w->is_bottom_up ? w->totals[node->symbol] : node->total,
                         divisor);
}

static res_status print_exact_part(const report *r, grid *g, res_error *err)
{
    g->precedes_part = true;
    RES_TRY(report_print(r, g, err));
    grid_deinit(g);
    *g = (grid){.follows_part = true};
    add_exact_columns(g);
    return RES_OK;
}

static res_status print_exact(const report *r, bool is_bottom_up, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    uint64_t part_bytes = 0;
    add_exact_columns(&g);
    for (uint32_t event = 0; event < res_catalog_event_count(r->catalog); event++) {
        RES_SCOPED(walk_deinit) walk w = {r, .is_bottom_up = is_bottom_up,
                                          .part_bytes = part_bytes};
        if (report_shows_event(r, event))
            RES_TRY(walk_start(&w, event, err));
        while (w.node) {
            add_exact_node(&w, &g);
            if (fills_part(&w))
                RES_TRY(print_exact_part(r, &g, err));
            RES_TRY(walk_on(&w, err));
        }
        part_bytes = w.part_bytes;
    }
    return report_print(r, &g, err);
}

/* ---- For people ----
 *
 * Only a fork indents, so a long chain of calls stays at the margin. After `levels` forks the
 * drawing returns to the margin too, which keeps every line short however deep the tree is. */

/* A node, together with its repetitions. */
typedef struct line {
    const char *prefix;
    int64_t figure;
    int64_t second_figure;
    uint32_t symbol;
    bool is_outermost;
} line;

typedef struct drawing {
    RES_VEC(line) lines; /* that wait to be printed */
    res_arena prefixes;
    RES_VEC(bool) has_more; /* by level: the fork there has further branches below */
    size_t levels;
    double largest; /* figure, whose unit all take */
    bool has_chain;
    bool has_recursion;
    bool has_returned;
} drawing;

typedef struct branches {
    char text[MOST_LEVELS * sizeof "\u2502 " + 64];
} branches;

static void drawing_deinit(drawing *d)
{
    res_vec_deinit(&d->lines);
    res_arena_deinit(&d->prefixes);
    res_vec_deinit(&d->has_more);
}

static res_status draw_branches(const walk *w, drawing *d, branches *out, res_error *err)
{
    ancestor *parent = &w->path.items[w->node->depth - 1];
    size_t level = parent->level;
    size_t skipped = level - level % d->levels;
    char *end = out->text;
    *end = '\0';
    if (w->node->depth == 1)
        return RES_OK;
    RES_TRY(res_vec_extend(&d->has_more, level + 1, err));
    if (skipped)
        end += sprintf(end, "+%zu ", skipped);
    for (size_t i = skipped; i < level; i++)
        end = stpcpy(end, d->has_more.items[i] ? "\u2502 " : "  ");
    bool is_fork = parent->children > 1;
    d->has_more.items[level] = ++parent->drawn < parent->children;
    stpcpy(end, !is_fork ? "\u21b3 " : d->has_more.items[level] ? "\u251c " : "\u2514 ");
    w->path.items[w->node->depth].level = parent->level + is_fork;
    d->has_chain |= !is_fork;
    d->has_returned |= skipped > 0;
    return RES_OK;
}

/* Draws the present node and those of its only children that are the same function again, and
 * leaves the walk behind them. */
static res_status draw_line(walk *w, drawing *d, res_error *err)
{
    res_branch first = *w->node;
    branches prefix;
    RES_TRY(draw_branches(w, d, &prefix, err));
    uint32_t level = w->path.items[first.depth].level;
    int64_t self = 0;
    size_t times = 0;
    for (bool repeats = true; repeats; times++) {
        bool has_one_child = w->node->child_count == 1;
        w->path.items[w->node->depth].level = level;
        self += w->node->self;
        RES_TRY(walk_on(w, err));
        repeats = has_one_child && w->node && w->node->symbol == first.symbol;
    }
    if (times > 1)
        sprintf(strchr(prefix.text, '\0'), "%zu\u00d7 ", times);
    d->has_recursion |= times > 1;
    line drawn = {res_arena_copy(&d->prefixes, prefix.text, strlen(prefix.text)), first.total, self,
                  first.symbol, first.depth == 1};
    if (w->is_bottom_up)
        drawn.second_figure = drawn.is_outermost ? w->totals[first.symbol] : 0;
    double most = fmax(fabs((double)drawn.figure), fabs((double)drawn.second_figure));
    d->largest = fmax(d->largest, report_shown(w->r, most, run_count(w)));
    return drawn.prefix ? res_vec_push(&d->lines, drawn, err) : res_fail_memory(err);
}

static void add_figure(const walk *w, const drawing *d, grid *g, int64_t sum)
{
    double value = report_shown(w->r, (double)sum, run_count(w));
    grid_add(g, sum ? units_value_like(w->event, value, d->largest).text : "");
}

static res_status print_lines(const walk *w, drawing *d, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {.hides_empty_columns = true};
    grid_add_column(&g, w->is_bottom_up ? "Self" : "Total", GRID_FIGURE);
    grid_add_column(&g, "%", GRID_FIGURE);
    grid_add_spare_column(&g, w->is_bottom_up ? "Total" : "Self", GRID_FIGURE, SPARE_SECOND_FIGURE);
    grid_add_column(&g, w->is_bottom_up ? "Function and its callers" : "Function and its callees",
                    GRID_NAME);
    grid_add_spare_column(&g, "Module", GRID_NAME, GROUPING_SPARE_MODULE);
    for (size_t i = 0; i < d->lines.count; i++) {
        const line *drawn = &d->lines.items[i];
        const res_symbol *symbol = res_catalog_symbol(w->r->catalog, drawn->symbol);
        add_figure(w, d, &g, drawn->figure);
        grid_add(&g, units_share((double)drawn->figure, (double)w->root.total).text);
        add_figure(w, d, &g, drawn->second_figure);
        grid_add(&g, symbol->name);
        grid_decorate(&g, drawn->is_outermost ? STYLE_BOLD : STYLE_PLAIN, drawn->prefix);
        grouping_add_readable_module(&g, symbol->module);
    }
    d->lines.count = 0;
    res_arena_deinit(&d->prefixes);
    RES_TRY(report_print(w->r, &g, err));
    putc('\n', w->r->out);
    return RES_OK;
}

static res_status draw(walk *w, drawing *d, res_error *err)
{
    size_t columns = terminal_columns(w->r->out);
    double room = columns ? ((double)columns - COLUMNS_BESIDE_BRANCHES) / 4 : MOST_LEVELS;
    d->levels = (size_t)fmin(fmax(room, FEWEST_LEVELS), MOST_LEVELS);
    while (w->node) {
        RES_TRY(draw_line(w, d, err));
        if (!w->node || fills_part(w))
            RES_TRY(print_lines(w, d, err));
    }
    return RES_OK;
}

static void explain(const walk *w, const drawing *d)
{
    const report *r = w->r;
    if (!report_has_stacks(r))
        report_print_line(r, STYLE_YELLOW,
                          "The result has no call stacks, so callers are not known.");
    report_print_line(r, STYLE_DIM, "Self leaves callees out; Total includes them.");
    if (w->is_bottom_up)
        report_print_line(r, STYLE_DIM,
                          "A caller shows the part of the function's Self that came through it.");
    if (d->has_chain)
        report_print_line(r, STYLE_DIM, "\u21b3 marks the one %s shown for the line above.",
                          w->is_bottom_up ? "caller" : "callee");
    if (d->has_recursion)
        report_print_line(r, STYLE_DIM, "N\u00d7 stands for N levels of recursion.");
    if (d->has_returned)
        report_print_line(r, STYLE_DIM, "+N stands for N levels of indentation.");
    if (w->too_small)
        report_print_line(r, STYLE_DIM, "%s branch%s hidden by --threshold %g.",
                          units_count((double)w->too_small).text,
                          w->too_small == 1 ? " is" : "es are", w->threshold_percent);
    if (w->too_deep)
        report_print_line(r, STYLE_DIM, "%s branch%s hidden by --depth %" PRIu64 ".",
                          units_count((double)w->too_deep).text,
                          w->too_deep == 1 ? " is" : "es are", r->depth_limit);
    report_print_other_events(r);
}

static res_status show(const report *r, bool is_bottom_up, res_error *err)
{
    if (r->format != FORMAT_TEXT)
        return print_exact(r, is_bottom_up, err);
    RES_SCOPED(walk_deinit) walk w = {r, .is_bottom_up = is_bottom_up};
    RES_SCOPED(drawing_deinit) drawing d = {0};
    RES_TRY(walk_start(&w, r->event, err));
    report_print_heading(r, w.event, res_table_whole(w.table));
    putc('\n', r->out);
    if (!w.node && !w.too_small) {
        report_print_no_samples(r);
        return RES_OK;
    }
    RES_TRY(draw(&w, &d, err));
    explain(&w, &d);
    return RES_OK;
}

res_status report_top_down(const report *r, res_error *err)
{
    return show(r, false, err);
}

res_status report_bottom_up(const report *r, res_error *err)
{
    return show(r, true, err);
}
