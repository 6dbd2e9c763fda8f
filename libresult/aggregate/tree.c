/* Folds stacks of locations into a tree of symbols. res_catalog_check_event rules out overflow. */
#include "catalog/sum_iterator.h"

#include "support/call_paths.h"
#include "support/handles.h"

#include <inttypes.h>

/* A small file can describe a vast tree: by inline chains, or by a sample at every depth of one
 * deep stack, whose inverse is quadratic. */
enum { MAX_DEPTH = 1 << 20, FREE_INVERTED_FRAMES = 1 << 22, MAX_MEAN_DEPTH = 4096 };

typedef RES_VEC(res_node) res_nodes;

struct res_tree {
    res_nodes nodes;
    res_ids node_of; /* by stack, and 0 for none; empty if the tree is bottom-up */
};

/* Nodes in order of creation: parents before their children. */
typedef struct builder {
    res_nodes nodes;
    res_map children; /* by parent and symbol */
} builder;

static void builder_deinit(builder *b)
{
    res_vec_deinit(&b->nodes);
    res_map_deinit(&b->children);
}

static res_status builder_init(builder *b, res_error *err)
{
    return res_vec_push(&b->nodes, (res_node){.symbol = RES_NOT_FOUND}, err);
}

/* Moves *node to its child for `symbol`. */
static res_status descend(builder *b, uint32_t *node, uint32_t symbol, res_error *err)
{
    uint64_t key = res_pair_key(*node, symbol);
    if (res_map_get(&b->children, key, node))
        return RES_OK;
    res_node child = {.symbol = symbol, .parent = *node, .depth = b->nodes.items[*node].depth + 1};
    if (child.depth > MAX_DEPTH)
        return res_fail(err, RES_E_LIMIT, "a stack is past the limit of %d frames", MAX_DEPTH);
    RES_TRY(res_tables_check_room(b->nodes.count, 1, err));
    *node = (uint32_t)b->nodes.count;
    RES_TRY(res_vec_push(&b->nodes, child, err));
    return res_map_put(&b->children, key, *node, err);
}

static res_status extend_path(void *context, uint32_t *node, uint32_t symbol, bool is_inlined,
                              res_error *err)
{
    (void)is_inlined;
    return descend(context, node, symbol, err);
}

static res_status grow_top_down(builder *b, const res_catalog *catalog, uint32_t event,
                                res_ids *node_of, res_error *err)
{
    RES_SCOPED(res_path_finder_deinit) res_path_finder finder = {0};
    RES_TRY(res_path_finder_init(&finder, catalog, extend_path, b, err));
    const res_sources *sources = &catalog->events.items[event].sources;
    res_sum_iterator sums = res_sums_of(catalog, sources->items, sources->count);
    uint64_t step = 0;
    RES_TRY(res_cancel_check(&catalog->cancel, err));
    for (const res_sum *sum; (sum = res_sums_next(&sums));) {
        RES_TRY(res_cancel_check_at(&catalog->cancel, step++, err));
        uint32_t node;
        RES_TRY(res_path_finder_find(&finder, sum->stack, &node, err));
        b->nodes.items[node].self += sum->value;
        b->nodes.items[node].samples += sum->count;
    }
    *node_of = finder.of_stack;
    finder.of_stack = (res_ids){0};
    return RES_OK;
}

static res_status check_mean_depth(const res_nodes *top_down, res_error *err)
{
    uint64_t stack_count = 0;
    uint64_t frame_count = 0;
    for (size_t i = 0; i < top_down->count; i++) {
        const res_node *node = &top_down->items[i];
        if (node->self || node->samples) {
            stack_count++;
            frame_count += node->depth;
        }
    }
    if (frame_count > FREE_INVERTED_FRAMES + MAX_MEAN_DEPTH * stack_count)
        return res_fail(err, RES_E_LIMIT,
                        "its stacks average %" PRIu64
                        " frames, past the limit of %d for a bottom-up tree",
                        frame_count / stack_count, MAX_MEAN_DEPTH);
    return RES_OK;
}

static res_status invert(builder *b, const res_catalog *catalog, const res_nodes *top_down,
                         res_error *err)
{
    RES_TRY(check_mean_depth(top_down, err));
    for (uint32_t leaf = 1; leaf < top_down->count; leaf++) {
        const res_node *weights = &top_down->items[leaf];
        RES_TRY(res_cancel_check_at(&catalog->cancel, leaf, err));
        if (!weights->self && !weights->samples)
            continue;
        uint32_t node = 0;
        for (uint32_t id = leaf; id; id = top_down->items[id].parent)
            RES_TRY(descend(b, &node, top_down->items[id].symbol, err));
        b->nodes.items[node].self += weights->self;
        b->nodes.items[node].samples += weights->samples;
    }
    return RES_OK;
}

typedef struct ordering {
    const res_catalog *catalog;
    const res_node *nodes;
} ordering;

static int by_parent_then_total(const void *left, const void *right, void *context)
{
    const ordering *o = context;
    const res_node *a = &o->nodes[*(const uint32_t *)left];
    const res_node *b = &o->nodes[*(const uint32_t *)right];
    int order = RES_COMPARE(a->parent, b->parent);
    order = order ? order : RES_COMPARE(b->total, a->total);
    return order ? order
                 : res_symbol_compare(&o->catalog->symbols.items[a->symbol],
                                      &o->catalog->symbols.items[b->symbol]);
}

/* Adds the totals up, and puts the nodes in depth-first order. */
static res_status arrange(res_nodes *nodes, const res_catalog *catalog, res_tree *tree,
                          res_error *err)
{
    RES_AUTO_FREE uint32_t *sorted = NULL;
    RES_AUTO_FREE struct place {
        uint32_t index;
        uint32_t next_child;
    } *places = NULL;
    RES_TRY(res_allocate(&sorted, nodes->count, err));
    RES_TRY(res_allocate(&places, nodes->count, err));
    RES_TRY(res_vec_extend(&tree->nodes, nodes->count, err));
    /* Until a node has its place, `end` counts its descendants. */
    for (uint32_t id = (uint32_t)nodes->count - 1; id > 0; id--) {
        res_node *node = &nodes->items[id];
        res_node *parent = &nodes->items[node->parent];
        node->total += node->self;
        parent->total += node->total;
        parent->samples += node->samples;
        parent->end += node->end + 1;
        sorted[id] = id;
    }
    qsort_r(sorted + 1, nodes->count - 1, sizeof *sorted, by_parent_then_total,
            &(ordering){catalog, nodes->items});
    for (size_t i = 0; i < nodes->count; i++) {
        res_node node = nodes->items[sorted[i]];
        uint32_t index = i ? places[node.parent].next_child : 0;
        node.end += index + 1;
        places[node.parent].next_child = node.end;
        places[sorted[i]] = (struct place){index, index + 1};
        node.parent = places[node.parent].index;
        tree->nodes.items[index] = node;
    }
    for (size_t i = 0; i < tree->node_of.count; i++)
        tree->node_of.items[i] = places[tree->node_of.items[i]].index;
    return RES_OK;
}

static res_status build(const res_catalog *catalog, uint32_t event, uint32_t flags, res_tree **out,
                        res_error *err)
{
    RES_SCOPED(builder_deinit) builder top_down = {0};
    RES_SCOPED(builder_deinit) builder bottom_up = {0};
    RES_SCOPED(res_tree_destroy_scoped) res_tree *tree = NULL;
    RES_TRY(res_allocate(&tree, 1, err));
    RES_TRY(builder_init(&top_down, err));
    RES_TRY(grow_top_down(&top_down, catalog, event, &tree->node_of, err));
    if (flags & RES_TREE_BOTTOM_UP) {
        res_vec_deinit(&tree->node_of);
        RES_TRY(builder_init(&bottom_up, err));
        RES_TRY(invert(&bottom_up, catalog, &top_down.nodes, err));
    }
    RES_TRY(
        arrange(bottom_up.nodes.count ? &bottom_up.nodes : &top_down.nodes, catalog, tree, err));
    *out = RES_TAKE(tree);
    return RES_OK;
}

res_status res_tree_create(const res_catalog *catalog, uint32_t event, const res_tree_opts *opts,
                           res_tree **out, res_error *err)
{
    res_tree_opts own;
    RES_TRY(res_struct_copy(&own, sizeof own, opts, err));
    RES_TRY(res_flags_check(own.flags, RES_TREE_BOTTOM_UP, err));
    RES_TRY(res_catalog_check_event(catalog, event, err));
    res_status status = build(catalog, event, own.flags, out, err);
    if (status == RES_E_LIMIT)
        res_error_prefix(err, "%s", catalog->result->name);
    return status;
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
