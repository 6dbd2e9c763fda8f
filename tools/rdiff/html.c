/* The comparison as a page. tools/page/script/diff/types.js describes its data. */
#include "rdiff/diff.h"

#include "common/grouping.h"
#include "page/page.h"
#include "rdiff/groups.h"
#include "support/handles.h"
#include "support/text.h"

#include <math.h>

enum { NODES_FOR_A_ROW = 10 }; /* the budget of rows, from that of a tree */

/* ---- The call tree, side by side ---- */

typedef struct sided_tree {
    const res_catalog *catalog;
    res_tree *tree;
    double (*means)[2]; /* each node's total, by res_side */
} sided_tree;

static void sided_tree_deinit(sided_tree *t)
{
    res_tree_destroy(t->tree);
    free(t->means);
}

/* Runs weigh what they do in the comparison, so that frames agree with its rows. */
static res_status add_sums(sided_tree *t, const diff_event *of, res_error *err)
{
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_TRY(res_sum_iterator_create(t->catalog, of->index, &sums, err));
    uint32_t run;
    uint32_t last_run = RES_NOT_FOUND;
    res_side side = RES_SIDE_NEITHER;
    double weight = 0;
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, &run)); last_run = run) {
        if (run != last_run) {
            side = res_comparison_side(of->comparison, run);
            weight = res_comparison_weight(of->comparison, run);
        }
        if (side != RES_SIDE_NEITHER)
            t->means[res_tree_find_stack(t->tree, sum->stack)][side] += weight * (double)sum->value;
    }
    return RES_OK;
}

static res_status split_tree(sided_tree *t, const diff_event *of, res_error *err)
{
    size_t count;
    RES_TRY(res_tree_create(t->catalog, of->index, NULL, &t->tree, err));
    const res_node *nodes = res_tree_nodes(t->tree, &count);
    RES_TRY(res_allocate(&t->means, count, err));
    if (of->measure || (res_comparison_design(of->comparison)->flags & RES_DESIGN_COUNTERS))
        return RES_OK;
    RES_TRY(add_sums(t, of, err));
    for (size_t i = count; i-- > 1;) {
        for (size_t side = 0; side < 2; side++)
            t->means[nodes[i].parent][side] += t->means[i][side];
    }
    return RES_OK;
}

static void add_mean(page *p, const char *key, const diff_event *of, double value)
{
    page_add_real(p, key, value / pow(10, of->event->scale));
}

static res_status add_tree(page *p, const diff_event *of, res_error *err)
{
    RES_SCOPED(sided_tree_deinit) sided_tree t = {of->catalog};
    RES_AUTO_FREE double *weights = NULL;
    RES_AUTO_VEC res_ids kept = {0};
    size_t count;
    RES_TRY(split_tree(&t, of, err));
    const res_node *nodes = res_tree_nodes(t.tree, &count);
    RES_TRY(res_allocate(&weights, count, err));
    for (size_t i = 0; i < count; i++)
        weights[i] = fmax(fabs(t.means[i][0]), fabs(t.means[i][1]));
    page_open_object(p, "tree");
    RES_TRY(page_add_tree(p, of->catalog, (page_tree){nodes, count, weights}, &kept, err));
    for (size_t side = 0; side < 2; side++) {
        page_open_array(p, side == RES_SIDE_BASE ? "base" : "new");
        for (size_t i = 0; i < kept.count; i++)
            add_mean(p, NULL, of, t.means[kept.items[i]][side]);
        page_close_array(p);
    }
    page_close_object(p);
    return RES_OK;
}

/* ---- The changes ---- */

static res_status add_chart(page *p, const diff *d, const diff_event *of, const res_change *change,
                            res_error *err)
{
    group_chart chart;
    RES_TRY(groups_chart(d, of, change, GROUPS_MOST_BARS, &chart, err));
    page_add_text(p, "group", groups_name_of(d, of, change));
    page_open_object(p, "chart");
    page_open_array(p, "groups");
    for (size_t i = 0; i < chart.count; i++)
        page_add_count(p, NULL, chart.groups[i]);
    page_close_array(p);
    page_open_array(p, "means");
    for (size_t i = 0; i < chart.count; i++)
        add_mean(p, NULL, of, chart.means[i]);
    page_close_array(p);
    page_open_array(p, "heights");
    for (size_t i = 0; i < chart.count; i++)
        page_add_real(p, NULL, round(100 * chart.heights[i]));
    page_close_array(p);
    page_close_object(p);
    return RES_OK;
}

static res_status add_change(page *p, const diff *d, const diff_event *of, const res_change *change,
                             res_error *err)
{
    const res_row *row = change->row;
    bool has_line = d->by.by == RES_BY_LINE && row->number != RES_NO_ID;
    bool is_tested = change->flags & RES_CHANGE_TESTED;
    page_open_object(p, NULL);
    page_add_text(p, "name", grouping_row_name(&d->by, row));
    page_add_text(p, "module", grouping_has_function(&d->by) ? row->module : "");
    page_add_text(p, "file", has_line ? res_base_name(row->file) : "");
    page_add_real(p, "line", has_line ? (double)row->number : 0);
    page_add_symbol(p, "symbol", res_catalog_symbol(d->catalog, row->symbol));
    add_mean(p, "base", of, change->mean[RES_SIDE_BASE]);
    add_mean(p, "new", of, change->mean[RES_SIDE_NEW]);
    add_mean(p, "ci", of, is_tested ? change->difference_ci95 : NAN);
    page_add_real(p, "percent", change->change_percent);
    page_add_real(p, "percentCi", is_tested ? change->change_ci95 : NAN);
    page_add_real(p, "p", is_tested ? change->p_adjusted : NAN);
    page_add_text(p, "verdict", diff_verdict(change));
    page_add_text(p, "presence", diff_presence(change));
    page_add_flag(p, "failsGate", change->flags & DIFF_ROW_FAILS);
    if (diff_has_groups(d))
        RES_TRY(add_chart(p, d, of, change, err));
    page_close_object(p);
    return RES_OK;
}

/* Unless a number of rows was asked for, no significant one is cut off. */
static res_status add_changes(page *p, const diff *d, const diff_event *of, res_error *err)
{
    size_t limit = d->row_limit ? d->row_limit : page_budget(d->catalog) / NODES_FOR_A_ROW;
    size_t count = 0;
    size_t omitted = 0;
    page_open_array(p, "changes");
    for (size_t i = 0; i < of->rows.count; i++) {
        const res_change *change = &of->rows.items[i];
        if (i > 0 && change->mean[0] == 0 && change->mean[1] == 0)
            continue;
        if (count++ <= limit || (diff_is_significant(change) && !d->row_limit))
            RES_TRY(add_change(p, d, of, change, err));
        else
            omitted++;
    }
    page_close_array(p);
    page_add_count(p, "omittedChanges", omitted);
    return RES_OK;
}

static res_status add_event(page *p, const diff *d, const diff_event *of, res_error *err)
{
    const res_compare_design *design = res_comparison_design(of->comparison);
    const char *why_untested = diff_why_untested(of->comparison);
    page_open_object(p, NULL);
    page_add_event_names(p, of->event);
    page_add_count(p, "baseRuns", of->rows.items->runs[RES_SIDE_BASE]);
    page_add_count(p, "newRuns", of->rows.items->runs[RES_SIDE_NEW]);
    page_add_flag(p, "isMeasure", of->measure);
    page_add_flag(p, "isNormalized", design->flags & RES_DESIGN_NORMALIZED);
    page_add_text(p, "whyUntested", why_untested ? why_untested : "");
    RES_TRY(add_changes(p, d, of, err));
    RES_TRY(add_tree(p, of, err));
    page_close_object(p);
    return RES_OK;
}

static void add_groups(page *p, const diff *d)
{
    const group_titles *titles = groups_titles(d);
    page_open_object(p, "groups");
    page_add_text(p, "key", d->split_key);
    page_add_flag(p, "isSeries", d->is_series);
    page_add_text(p, "baseTitle", titles->sides[RES_SIDE_BASE]);
    page_add_text(p, "newTitle", titles->sides[RES_SIDE_NEW]);
    page_add_text(p, "groupTitle", titles->group);
    page_add_text(p, "chartTitle", titles->chart);
    page_open_array(p, "names");
    for (size_t i = 0; i < d->groups.entries.count; i++)
        page_add_text(p, NULL, d->groups.entries.items[i]);
    page_close_array(p);
    page_close_object(p);
}

/* "" unless all of the side's runs have the same. */
static const char *command_of(const diff *d, res_side side)
{
    const char *shared = NULL;
    for (uint32_t i = 0; i < d->sides.count; i++) {
        if (d->sides.items[i] != side)
            continue;
        const char *command = res_run_value(res_result_run(d->result, i), "command");
        if (!command || (shared && !res_text_equals(shared, command)))
            return "";
        shared = command;
    }
    return shared ? shared : "";
}

res_status diff_print_html(const diff *d, FILE *out, res_error *err)
{
    RES_SCOPED(page_deinit) page p = {0};
    RES_TRY(page_init(&p, err));
    page_add_text(&p, "baseName", d->names[RES_SIDE_BASE]);
    page_add_text(&p, "newName", d->names[RES_SIDE_NEW]);
    page_open_array(&p, "commands");
    page_add_text(&p, NULL, command_of(d, RES_SIDE_BASE));
    page_add_text(&p, NULL, command_of(d, RES_SIDE_NEW));
    page_close_array(&p);
    if (diff_has_groups(d))
        add_groups(&p, d);
    page_add_text(&p, "key", grouping_name(&d->by));
    page_add_flag(&p, "comparesTotals", d->flags & RES_COMPARE_TOTAL);
    page_add_real(&p, "failAbove", d->fail_above);
    page_add_real(&p, "samePercent", RES_SAME_PERCENT);
    page_open_array(&p, "notes");
    for (size_t i = 0; i < d->notes.count; i++)
        page_add_text(&p, NULL, d->notes.items[i]);
    page_close_array(&p);
    page_open_array(&p, "caveats");
    const char *caveat;
    for (size_t i = 0; (caveat = diff_caveat(d, i)); i++)
        page_add_text(&p, NULL, caveat);
    page_close_array(&p);
    page_add_count(&p, "failedRows", d->failed_rows);
    page_add_count(&p, "doubtfulRows", d->doubtful_rows);
    page_add_count(&p, "firstEvent", 0);
    page_open_array(&p, "events");
    for (size_t i = 0; i < d->events.count; i++)
        RES_TRY(add_event(&p, d, &d->events.items[i], err));
    page_close_array(&p);
    return page_write(&p, page_diff_template, out, err);
}
