/* Keeps the nodes of a call tree in an array. */
#include "aggregate/tree_iterator.h"
#include "catalog/catalog.h"
#include "support/handles.h"

struct res_tree {
    RES_VEC(res_node) nodes;
    res_ids node_of; /* by stack, and 0 for none; empty if the tree is bottom-up */
};

/* Ends the last node and its ancestors from `depth` down, and gives the next node's parent. */
static uint32_t end_branches(res_tree *tree, uint32_t depth)
{
    res_node *nodes = tree->nodes.items;
    uint32_t open = (uint32_t)tree->nodes.count - 1;
    for (; open && nodes[open].depth >= depth; open = nodes[open].parent)
        nodes[open].end = (uint32_t)tree->nodes.count;
    nodes[0].end = (uint32_t)tree->nodes.count;
    return open;
}

static res_status add_node(res_tree *tree, const res_branch *branch, const res_ids *stacks,
                           res_error *err)
{
    RES_TRY(res_tables_check_room(tree->nodes.count, 1, err));
    for (size_t i = 0; i < stacks->count; i++) {
        RES_TRY(res_vec_extend(&tree->node_of, (size_t)stacks->items[i] + 1, err));
        tree->node_of.items[stacks->items[i]] = (uint32_t)tree->nodes.count;
    }
    res_node node = {.self = branch->self,
                     .total = branch->total,
                     .samples = branch->samples,
                     .symbol = branch->symbol,
                     .parent = tree->nodes.count ? end_branches(tree, branch->depth) : 0,
                     .depth = branch->depth};
    return res_vec_push(&tree->nodes, node, err);
}

static res_status add_nodes(res_tree *tree, res_tree_iterator *iterator, res_error *err)
{
    for (const res_branch *branch;;) {
        RES_TRY(res_tree_iterator_next(iterator, &branch, err));
        if (!branch)
            break;
        RES_TRY(add_node(tree, branch, res_tree_iterator_stacks(iterator), err));
    }
    if (tree->nodes.count)
        end_branches(tree, 0);
    return RES_OK;
}

res_status res_tree_create(const res_catalog *catalog, uint32_t event, const res_tree_opts *opts,
                           res_tree **out, res_error *err)
{
    RES_SCOPED(res_tree_iterator_destroy_scoped) res_tree_iterator *iterator = NULL;
    RES_SCOPED(res_tree_destroy_scoped) res_tree *tree = NULL;
    RES_TRY(res_tree_iterator_create(catalog, event, opts, &iterator, err));
    RES_TRY(res_allocate(&tree, 1, err));
    res_status status = add_nodes(tree, iterator, err);
    if (status == RES_E_LIMIT)
        res_error_prefix(err, "%s", catalog->result->name);
    RES_TRY(status);
    *out = RES_TAKE(tree);
    return RES_OK;
}

void res_tree_destroy(res_tree *tree)
{
    if (!tree)
        return;
    res_vec_deinit(&tree->nodes);
    res_vec_deinit(&tree->node_of);
    free(tree);
}

const res_node *res_tree_nodes(const res_tree *tree, size_t *count)
{
    *count = tree->nodes.count;
    return tree->nodes.items;
}

uint32_t res_tree_find_stack(const res_tree *tree, uint32_t stack)
{
    uint32_t node = stack < tree->node_of.count ? tree->node_of.items[stack] : 0;
    return node ? node : RES_NOT_FOUND;
}
