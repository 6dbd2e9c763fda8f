/* The top-down and bottom-up views. */
#include "rreport/report.h"

#include "common/grouping.h"
#include "common/units.h"
#include "support/handles.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>

#define TEXT_THRESHOLD_PERCENT 0.5

enum { FEWEST_LEVELS = 4, MOST_LEVELS = 32, COLUMNS_BESIDE_BRANCHES = 40, SPARE_SECOND_FIGURE = 1 };

typedef struct node_state {
    uint32_t children; /* that are shown */
    uint32_t drawn;    /* of those, so far */
    uint32_t level;    /* how far its children are indented */
    uint32_t id;       /* among the nodes shown, from 1; 0 if it is hidden */
} node_state;

/* One event's tree, cut down to what is shown. */
typedef struct pruned {
    const report *r;
    const res_event *event;
    bool is_bottom_up;
    res_tree *tree;
    res_table *table;
    const res_node *nodes;
    size_t count;
    node_state *states;
    int64_t *totals; /* by symbol */
    double threshold_percent;
    size_t too_small;
    size_t too_deep;
} pruned;

static void pruned_deinit(pruned *p)
{
    res_tree_destroy(p->tree);
    res_table_destroy(p->table);
    free(p->states);
    free(p->totals);
}

static void prune(pruned *p)
{
    /* The difference of two profiles has values of both signs, which must not cancel out. */
    double whole = 0;
    for (size_t i = 1; i < p->count; i++)
        whole += fabs((double)p->nodes[i].self);
    uint32_t shown = 0;
    for (size_t i = 1; i < p->count;) {
        const res_node *node = &p->nodes[i];
        bool is_small = 100 * fabs((double)node->total) < p->threshold_percent * whole;
        if (is_small || (p->r->depth_limit && node->depth > p->r->depth_limit)) {
            ++*(is_small ? &p->too_small : &p->too_deep);
            i = node->end;
            continue;
        }
        p->states[node->parent].children++;
        p->states[i++].id = ++shown;
    }
}

/* Every line holds its name, so one long name that recurs would take gigabytes. */
static res_status check_names(const pruned *p, res_error *err)
{
    enum { FREE_BYTES = 64 << 20, MAX_MEAN_BYTES = 16 << 10 };
    size_t bytes = 0;
    for (size_t i = 1; i < p->count; i++) {
        const res_symbol *symbol = res_catalog_symbol(p->r->catalog, p->nodes[i].symbol);
        bytes += p->states[i].id ? strlen(symbol->name) + strlen(symbol->module) : 0;
        if (bytes > FREE_BYTES + MAX_MEAN_BYTES * p->count)
            return res_fail(err, RES_E_LIMIT,
                            "%s: the names in its tree average more than the limit of %d bytes",
                            res_result_name(p->r->result), MAX_MEAN_BYTES);
    }
    return RES_OK;
}

static res_status grow(pruned *p, uint32_t event, res_error *err)
{
    const report *r = p->r;
    const res_table_opts by = {RES_SIZE(res_table_opts),
                               .by = p->is_bottom_up ? RES_BY_FUNCTION : RES_BY_EVENT};
    const res_tree_opts opts = {RES_SIZE(res_tree_opts), p->is_bottom_up ? RES_TREE_BOTTOM_UP : 0};
    p->event = res_catalog_event(r->catalog, event);
    p->threshold_percent = r->threshold_percent >= 0  ? r->threshold_percent
                           : r->format == FORMAT_TEXT ? TEXT_THRESHOLD_PERCENT
                                                      : 0;
    RES_TRY(res_table_create(r->catalog, event, &by, &p->table, err));
    RES_TRY(res_tree_create(r->catalog, event, &opts, &p->tree, err));
    p->nodes = res_tree_nodes(p->tree, &p->count);
    RES_TRY(res_allocate(&p->states, p->count, err));
    RES_TRY(res_allocate(&p->totals, res_catalog_symbol_count(r->catalog), err));
    const res_row *row;
    for (size_t i = 0; p->is_bottom_up && (row = res_table_row(p->table, i)); i++)
        p->totals[row->symbol] = row->total;
    prune(p);
    return check_names(p, err);
}

static uint64_t run_count(const pruned *p)
{
    return res_table_whole(p->table)->run_count;
}

/* ---- For programs ---- */

static void add_exact_node(const pruned *p, grid *g, size_t index)
{
    const res_node *node = &p->nodes[index];
    const res_symbol *symbol = res_catalog_symbol(p->r->catalog, node->symbol);
    uint64_t divisor = report_divisor(p->r, run_count(p));
    grid_add(g, p->event->name);
    grid_add(g, p->event->unit);
    grid_addf(g, "%u", p->states[index].id);
    if (node->parent)
        grid_addf(g, "%u", p->states[node->parent].id);
    else
        grid_add(g, "");
    grid_addf(g, "%u", node->depth);
    grid_add(g, symbol->name);
    grid_add(g, symbol->module);
    grid_addf(g, "%" PRIu64, run_count(p));
    report_add_samples(g, p->event, node->samples);
    report_add_exact(g, p->event, p->is_bottom_up ? node->total : node->self, divisor);
    if (p->is_bottom_up && node->parent)
        grid_add(g, "");
    else
        report_add_exact(g, p->event, p->is_bottom_up ? p->totals[node->symbol] : node->total,
                         divisor);
}

static res_status print_exact(const report *r, bool is_bottom_up, res_error *err)
{
    static const grid_column columns[] = {
        {"event", GRID_TEXT},    {"unit", GRID_TEXT},    {"id", GRID_FIGURE},
        {"parent", GRID_FIGURE}, {"depth", GRID_FIGURE}, {"function", GRID_TEXT},
        {"module", GRID_TEXT},   {"runs", GRID_FIGURE},  {"samples", GRID_FIGURE},
        {"self", GRID_FIGURE},   {"total", GRID_FIGURE}};
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_columns(&g, columns, RES_COUNT_OF(columns));
    for (uint32_t event = 0; event < res_catalog_event_count(r->catalog); event++) {
        RES_SCOPED(pruned_deinit) pruned p = {r, .is_bottom_up = is_bottom_up};
        if (report_shows_event(r, event))
            RES_TRY(grow(&p, event, err));
        for (size_t i = 1; i < p.count; i++) {
            if (p.states[i].id)
                add_exact_node(&p, &g, i);
        }
    }
    return report_print(r, &g, err);
}

/* ---- For people ----
 *
 * Only a fork indents, so a long chain of calls stays at the margin. After `levels` forks the
 * drawing returns to the margin too, which keeps every line short however deep the tree is. */

typedef struct drawing {
    grid g;
    RES_VEC(bool) has_more; /* by level: the fork there has further branches below */
    size_t levels;
    double largest;
    bool has_chain;
    bool has_recursion;
    bool has_returned;
} drawing;

typedef struct branches {
    char text[MOST_LEVELS * sizeof "\u2502 " + 64];
} branches;

static void drawing_deinit(drawing *d)
{
    grid_deinit(&d->g);
    res_vec_deinit(&d->has_more);
}

static res_status draw_branches(const pruned *p, drawing *d, size_t index, branches *out,
                                res_error *err)
{
    node_state *parent = &p->states[p->nodes[index].parent];
    size_t level = parent->level;
    size_t skipped = level - level % d->levels;
    char *end = out->text;
    *end = '\0';
    if (!p->nodes[index].parent)
        return RES_OK;
    if (skipped)
        end += sprintf(end, "+%zu ", skipped);
    for (size_t i = skipped; i < level; i++)
        end = stpcpy(end, d->has_more.items[i] ? "\u2502 " : "  ");
    bool is_fork = parent->children > 1;
    RES_TRY(res_vec_extend(&d->has_more, level + 1, err));
    d->has_more.items[level] = ++parent->drawn < parent->children;
    stpcpy(end, !is_fork ? "\u21b3 " : d->has_more.items[level] ? "\u251c " : "\u2514 ");
    p->states[index].level = parent->level + is_fork;
    d->has_chain |= !is_fork;
    d->has_returned |= skipped > 0;
    return RES_OK;
}

/* The node's only child, if that is the same function again; else 0. */
static size_t repetition(const pruned *p, size_t index)
{
    if (p->states[index].children != 1)
        return 0;
    size_t child = index + 1;
    while (!p->states[child].id)
        child = p->nodes[child].end;
    return p->nodes[child].symbol == p->nodes[index].symbol ? child : 0;
}

static void add_figure(const pruned *p, drawing *d, int64_t sum)
{
    double value = report_shown(p->r, (double)sum, run_count(p));
    grid_add(&d->g, sum ? units_value_like(p->event, value, d->largest).text : "");
}

/* Draws the node at *index together with its repetitions, and leaves *index at the last. */
static res_status draw_node(const pruned *p, drawing *d, size_t *index, res_error *err)
{
    const res_node *node = &p->nodes[*index];
    const res_symbol *symbol = res_catalog_symbol(p->r->catalog, node->symbol);
    branches prefix;
    RES_TRY(draw_branches(p, d, *index, &prefix, err));
    int64_t self = node->self;
    size_t times = 1;
    for (size_t next; (next = repetition(p, *index)); *index = next, times++) {
        p->states[next].level = p->states[*index].level;
        self += p->nodes[next].self;
    }
    if (times > 1)
        sprintf(strchr(prefix.text, '\0'), "%zu\u00d7 ", times);
    d->has_recursion |= times > 1;
    add_figure(p, d, node->total);
    grid_add(&d->g, units_share((double)node->total, (double)p->nodes[0].total).text);
    add_figure(p, d, !p->is_bottom_up ? self : node->parent ? 0 : p->totals[node->symbol]);
    grid_add(&d->g, symbol->name);
    grid_decorate(&d->g, node->parent ? STYLE_PLAIN : STYLE_BOLD, prefix.text);
    grouping_add_readable_module(&d->g, symbol->module);
    return RES_OK;
}

static res_status draw(const pruned *p, drawing *d, res_error *err)
{
    size_t columns = terminal_columns(p->r->out);
    double room = columns ? ((double)columns - COLUMNS_BESIDE_BRANCHES) / 4 : MOST_LEVELS;
    d->levels = (size_t)fmin(fmax(room, FEWEST_LEVELS), MOST_LEVELS);
    for (size_t i = 1; i < p->count; i = p->nodes[i].end) {
        double most = fmax(fabs((double)p->nodes[i].total), (double)p->totals[p->nodes[i].symbol]);
        d->largest = fmax(d->largest, report_shown(p->r, most, run_count(p)));
    }
    grid_add_column(&d->g, p->is_bottom_up ? "Self" : "Total", GRID_FIGURE);
    grid_add_column(&d->g, "%", GRID_FIGURE);
    grid_add_spare_column(&d->g, p->is_bottom_up ? "Total" : "Self", GRID_FIGURE,
                          SPARE_SECOND_FIGURE);
    grid_add_column(&d->g,
                    p->is_bottom_up ? "Function and its callers" : "Function and its callees",
                    GRID_NAME);
    grid_add_spare_column(&d->g, "Module", GRID_NAME, GROUPING_SPARE_MODULE);
    for (size_t i = 1; i < p->count; i++) {
        if (p->states[i].id)
            RES_TRY(draw_node(p, d, &i, err));
    }
    return RES_OK;
}

static bool has_callers(const res_result *result)
{
    const res_stack *stacks = res_result_stacks(result);
    for (uint32_t id = 1; id < res_result_stack_count(result); id++) {
        if (stacks[id].parent)
            return true;
    }
    return false;
}

static void explain(const pruned *p, const drawing *d)
{
    const report *r = p->r;
    if (!has_callers(r->result))
        report_print_line(r, STYLE_YELLOW,
                          "The result has no call stacks, so callers are not known.");
    report_print_line(r, STYLE_DIM, "Self leaves callees out; Total includes them.");
    if (p->is_bottom_up)
        report_print_line(r, STYLE_DIM,
                          "A caller shows the part of the function's Self that came through it.");
    if (d->has_chain)
        report_print_line(r, STYLE_DIM, "\u21b3 marks the one %s shown for the line above.",
                          p->is_bottom_up ? "caller" : "callee");
    if (d->has_recursion)
        report_print_line(r, STYLE_DIM, "N\u00d7 stands for N levels of recursion.");
    if (d->has_returned)
        report_print_line(r, STYLE_DIM, "+N stands for N levels of indentation.");
    if (p->too_small)
        report_print_line(r, STYLE_DIM, "%s branch%s hidden by --threshold %g.",
                          units_count((double)p->too_small).text,
                          p->too_small == 1 ? " is" : "es are", p->threshold_percent);
    if (p->too_deep)
        report_print_line(r, STYLE_DIM, "%s branch%s hidden by --depth %" PRIu64 ".",
                          units_count((double)p->too_deep).text,
                          p->too_deep == 1 ? " is" : "es are", r->depth_limit);
    report_print_other_events(r);
}

static res_status show(const report *r, bool is_bottom_up, res_error *err)
{
    if (r->format != FORMAT_TEXT)
        return print_exact(r, is_bottom_up, err);
    RES_SCOPED(pruned_deinit) pruned p = {r, .is_bottom_up = is_bottom_up};
    RES_SCOPED(drawing_deinit) drawing d = {.g.hides_empty_columns = true};
    RES_TRY(grow(&p, r->event, err));
    report_print_heading(r, p.event, res_table_whole(p.table));
    putc('\n', r->out);
    if (p.count == 1) {
        report_print_no_samples(r);
        return RES_OK;
    }
    RES_TRY(draw(&p, &d, err));
    RES_TRY(report_print(r, &d.g, err));
    putc('\n', r->out);
    explain(&p, &d);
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
