/* The page's call trees. Little more of a tree is built than the page has room for. */
#include "rreport/html.h"

#include "support/handles.h"

#include <math.h>

enum { BUILT_FOR_A_KEPT_NODE = 8, THRESHOLD_STEP = 3 };

typedef struct heavy_part {
    RES_VEC(res_node) nodes;
    RES_VEC(double) weights;
    res_ids child_counts;
} heavy_part;

static void heavy_part_deinit(heavy_part *part)
{
    res_vec_deinit(&part->nodes);
    res_vec_deinit(&part->weights);
    res_vec_deinit(&part->child_counts);
}

/* Stops once it has `limit` nodes. */
static res_status build_part(heavy_part *part, const res_catalog *catalog, uint32_t event,
                             const res_tree_opts *opts, size_t limit, res_error *err)
{
    RES_SCOPED(res_tree_iterator_destroy_scoped) res_tree_iterator *iterator = NULL;
    uint32_t path[PAGE_MAX_DEPTH + 1];
    RES_TRY(res_tree_iterator_create(catalog, event, opts, &iterator, err));
    part->nodes.count = part->weights.count = part->child_counts.count = 0;
    while (part->nodes.count < limit) {
        const res_branch *branch;
        RES_TRY(res_tree_iterator_next(iterator, &branch, err));
        if (!branch)
            break;
        path[branch->depth] = (uint32_t)part->nodes.count;
        res_node node = {.self = branch->self,
                         .total = branch->total,
                         .symbol = branch->symbol,
                         .parent = branch->depth ? path[branch->depth - 1] : 0,
                         .depth = branch->depth};
        RES_TRY(res_vec_push(&part->nodes, node, err));
        RES_TRY(res_vec_push(&part->weights, fabs((double)branch->total), err));
        RES_TRY(res_vec_push(&part->child_counts,
                             branch->child_count + branch->light_count + branch->deep_count, err));
    }
    return RES_OK;
}

/* No threshold is known to give the right size, so it rises until the tree is small enough. */
static res_status find_heavy_part(heavy_part *part, const res_catalog *catalog, uint32_t event,
                                  uint32_t flags, res_error *err)
{
    size_t limit = BUILT_FOR_A_KEPT_NODE * page_budget(catalog);
    double least_percent = 100 / (double)limit;
    res_tree_opts opts = {RES_SIZE(res_tree_opts), flags, .max_depth = PAGE_MAX_DEPTH};
    if (res_result_stack_count(res_catalog_result(catalog)) > limit)
        opts.threshold_percent = least_percent;
    for (;;) {
        RES_TRY(build_part(part, catalog, event, &opts, limit, err));
        if (part->nodes.count < limit || opts.threshold_percent == 100)
            return RES_OK;
        opts.threshold_percent =
            fmin(100, fmax(least_percent, THRESHOLD_STEP * opts.threshold_percent));
    }
}

res_status html_add_tree(page *p, const report *r, uint32_t event, const char *key, uint32_t flags,
                         res_error *err)
{
    RES_SCOPED(heavy_part_deinit) heavy_part part = {0};
    RES_AUTO_VEC res_ids kept = {0};
    const res_event *of = res_catalog_event(r->catalog, event);
    uint64_t divisor = report_divisor(r, of->run_count);
    RES_TRY(find_heavy_part(&part, r->catalog, event, flags, err));
    page_tree tree = {part.nodes.items, part.nodes.count, part.weights.items,
                      part.child_counts.items};
    page_open_object(p, key);
    RES_TRY(page_add_tree(p, r->catalog, tree, &kept, err));
    page_open_array(p, "total");
    for (size_t i = 0; tree.nodes && i < kept.count; i++)
        page_add_value(p, NULL, of, tree.nodes[kept.items[i]].total, divisor);
    page_close_array(p);
    page_open_array(p, "self");
    for (size_t i = 0; tree.nodes && i < kept.count && !(flags & RES_TREE_BOTTOM_UP); i++)
        page_add_value(p, NULL, of, tree.nodes[kept.items[i]].self, divisor);
    page_close_array(p);
    page_close_object(p);
    return RES_OK;
}
