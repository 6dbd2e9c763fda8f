/* Walks a call tree without building it. A node is a set of cursors, each at a frame of a stack.
 * Its children come from moving every cursor on by one frame, and grouping the cursors by symbol.
 * So a branch that is left out costs nothing. res_catalog_check_event rules out overflow. */
#include "aggregate/tree_iterator.h"

#include "aggregate/stack_sums.h"
#include "support/handles.h"

#include <inttypes.h>
#include <math.h>

/* A small file can describe a vast tree: by inline chains, or by a sample at every depth of one
 * deep stack, whose inverse is quadratic. */
enum { MAX_DEPTH = 1 << 20, FREE_INVERTED_FRAMES = 1 << 22, MAX_MEAN_DEPTH = 4096 };

typedef struct cursor {
    uint32_t stack;
    uint32_t frame; /* the catalog's, in the chain of the stack's location */
    uint32_t symbol;
    uint32_t sum; /* that passes through the frame */
} cursor;

typedef struct node {
    res_stack_sum sum;
    uint32_t symbol;
    uint32_t depth;
    uint32_t cursor_count;
} node;

struct res_tree_iterator {
    const res_catalog *catalog;
    res_tree_opts opts;
    res_stack_sums sums;
    uint64_t steps;
    double root_weight;
    RES_VEC(node) pending;   /* the last comes next */
    RES_VEC(cursor) cursors; /* of the pending nodes, in their order */

    /* Of the present node. */
    res_branch branch;
    res_ids stacks;
    RES_VEC(cursor) moved;
    RES_VEC(node) children;
    uint32_t *slots; /* by symbol: its child, and later its next cursor, plus one; else 0 */
};

void res_tree_iterator_destroy(res_tree_iterator *iterator)
{
    if (!iterator)
        return;
    res_stack_sums_deinit(&iterator->sums);
    res_vec_deinit(&iterator->pending);
    res_vec_deinit(&iterator->cursors);
    res_vec_deinit(&iterator->stacks);
    res_vec_deinit(&iterator->moved);
    res_vec_deinit(&iterator->children);
    free(iterator->slots);
    free(iterator);
}

/* ---- Moving cursors ---- */

static res_status move_to(res_tree_iterator *it, uint32_t stack, uint32_t frame, uint32_t sum,
                          res_error *err)
{
    RES_TRY(res_cancel_check_at(&it->catalog->cancel, it->steps++, err));
    cursor moved = {stack, frame, it->catalog->frames.items[frame].function, sum};
    return res_vec_push(&it->moved, moved, err);
}

static res_status enter_callees(res_tree_iterator *it, uint32_t stack, res_error *err)
{
    const res_stack_link *links = it->sums.links;
    for (uint32_t id = links[stack].child; id; id = links[id].sibling) {
        res_range chain = res_stack_chain(it->catalog, id);
        RES_TRY(move_to(it, id, chain.first + chain.count - 1, it->sums.of_stack[id], err));
    }
    return RES_OK;
}

static res_status move_down(res_tree_iterator *it, cursor at, res_error *err)
{
    if (at.frame > res_stack_chain(it->catalog, at.stack).first)
        return move_to(it, at.stack, at.frame - 1, at.sum, err);
    RES_TRY(res_vec_push(&it->stacks, at.stack, err));
    return at.stack ? enter_callees(it, at.stack, err) : RES_OK;
}

static res_status move_up(res_tree_iterator *it, cursor at, res_error *err)
{
    res_range chain = res_stack_chain(it->catalog, at.stack);
    if (at.frame + 1 < chain.first + chain.count)
        return move_to(it, at.stack, at.frame + 1, at.sum, err);
    uint32_t parent = it->catalog->result->tables.stacks.items[at.stack].parent;
    return parent ? move_to(it, parent, res_stack_chain(it->catalog, parent).first, at.sum, err)
                  : RES_OK;
}

static res_status move_from_root(res_tree_iterator *it, res_error *err)
{
    const res_stack_sums *s = &it->sums;
    if (!(it->opts.flags & RES_TREE_BOTTOM_UP)) {
        if (s->of_stack[0])
            RES_TRY(move_to(it, 0, RES_UNKNOWN_FRAME, s->of_stack[0], err));
        return enter_callees(it, 0, err);
    }
    for (uint32_t i = 1; i < s->sums.count; i++) {
        const res_stack_sum *sum = &s->sums.items[i];
        if (sum->value || sum->samples)
            RES_TRY(
                move_to(it, sum->stack, res_stack_chain(it->catalog, sum->stack).first, i, err));
    }
    return RES_OK;
}

static res_status move_cursors(res_tree_iterator *it, const node *from, res_error *err)
{
    it->moved.count = it->stacks.count = 0;
    if (from->depth == 0)
        return move_from_root(it, err);
    it->cursors.count -= from->cursor_count;
    for (size_t i = 0; i < from->cursor_count; i++) {
        cursor at = it->cursors.items[it->cursors.count + i];
        RES_TRY(it->opts.flags & RES_TREE_BOTTOM_UP ? move_up(it, at, err)
                                                    : move_down(it, at, err));
    }
    return RES_OK;
}

/* ---- A node's children ---- */

static res_status group_cursors(res_tree_iterator *it, uint32_t depth, res_stack_sum *all,
                                res_error *err)
{
    it->children.count = 0;
    for (size_t i = 0; i < it->moved.count; i++) {
        cursor at = it->moved.items[i];
        uint32_t *slot = &it->slots[at.symbol];
        if (!*slot) {
            RES_TRY(res_vec_push(&it->children, ((node){.symbol = at.symbol, depth}), err));
            *slot = (uint32_t)it->children.count;
        }
        node *child = &it->children.items[*slot - 1];
        child->cursor_count++;
        res_stack_sum_add(&child->sum, &it->sums.sums.items[at.sum]);
        res_stack_sum_add(all, &it->sums.sums.items[at.sum]);
    }
    return RES_OK;
}

static void prune_children(res_tree_iterator *it)
{
    res_branch *branch = &it->branch;
    for (size_t i = 0; i < it->children.count; i++) {
        node child = it->children.items[i];
        it->slots[child.symbol] = 0;
        if (100 * fabs((double)child.sum.value) < it->opts.threshold_percent * it->root_weight)
            branch->light_count++;
        else if (child.depth > it->opts.max_depth)
            branch->deep_count++;
        else
            it->children.items[branch->child_count++] = child;
    }
    it->children.count = branch->child_count;
}

static int by_total(const void *left, const void *right, void *symbols)
{
    const node *a = left;
    const node *b = right;
    int order = RES_COMPARE(b->sum.value, a->sum.value);
    return order ? order
                 : res_symbol_compare((const res_symbol *)symbols + a->symbol,
                                      (const res_symbol *)symbols + b->symbol);
}

static res_status queue_children(res_tree_iterator *it, res_error *err)
{
    if (it->children.count > 1)
        qsort_r(it->children.items, it->children.count, sizeof(node), by_total,
                it->catalog->symbols.items);
    for (size_t i = it->children.count; i-- > 0;) {
        node child = it->children.items[i];
        RES_TRY(res_vec_push(&it->pending, child, err));
        RES_TRY(res_vec_reserve(&it->cursors, child.cursor_count, err));
        it->slots[child.symbol] = (uint32_t)it->cursors.count + 1;
        it->cursors.count += child.cursor_count;
    }
    for (size_t i = 0; i < it->moved.count; i++) {
        uint32_t *slot = &it->slots[it->moved.items[i].symbol];
        if (*slot)
            it->cursors.items[(*slot)++ - 1] = it->moved.items[i];
    }
    for (size_t i = 0; i < it->children.count; i++)
        it->slots[it->children.items[i].symbol] = 0;
    return RES_OK;
}

res_status res_tree_iterator_next(res_tree_iterator *iterator, const res_branch **branch,
                                  res_error *err)
{
    if (!iterator->pending.count) {
        *branch = NULL;
        return RES_OK;
    }
    node next = iterator->pending.items[--iterator->pending.count];
    res_stack_sum below = {0};
    RES_TRY(move_cursors(iterator, &next, err));
    RES_TRY(group_cursors(iterator, next.depth + 1, &below, err));
    if (next.depth == 0) {
        next.sum = below;
        iterator->root_weight = (double)below.weight;
    }
    iterator->branch = (res_branch){
        RES_SIZE(res_branch),     .symbol = next.symbol,       .self = next.sum.value - below.value,
        .total = next.sum.value,  .samples = next.sum.samples, .depth = next.depth,
        .weight = next.sum.weight};
    prune_children(iterator);
    RES_TRY(queue_children(iterator, err));
    *branch = &iterator->branch;
    return RES_OK;
}

const res_ids *res_tree_iterator_stacks(const res_tree_iterator *iterator)
{
    return &iterator->stacks;
}

/* ---- Starting ---- */

static res_status check_depths(const res_tree_iterator *it, res_error *err)
{
    const res_tables *tables = &it->catalog->result->tables;
    uint64_t cap = it->opts.max_depth <= MAX_DEPTH ? it->opts.max_depth : MAX_DEPTH + 1;
    uint64_t stack_count = 0;
    uint64_t frame_count = 0;
    RES_AUTO_FREE uint32_t *depths = NULL;
    RES_TRY(res_allocate(&depths, tables->stacks.count, err));
    for (uint32_t id = 1; id < tables->stacks.count; id++) {
        uint64_t depth = (uint64_t)depths[tables->stacks.items[id].parent] +
                         res_stack_chain(it->catalog, id).count;
        depths[id] = (uint32_t)(depth < cap ? depth : cap);
        if (!it->sums.of_stack[id])
            continue;
        if (depths[id] > MAX_DEPTH)
            return res_fail(err, RES_E_LIMIT, "%s: a stack is past the limit of %d frames",
                            it->catalog->result->name, MAX_DEPTH);
        const res_stack_sum *sum = &it->sums.sums.items[it->sums.of_stack[id]];
        stack_count += sum->value || sum->samples;
        frame_count += sum->value || sum->samples ? depths[id] : 0;
    }
    if ((it->opts.flags & RES_TREE_BOTTOM_UP) && stack_count &&
        frame_count > FREE_INVERTED_FRAMES + MAX_MEAN_DEPTH * stack_count)
        return res_fail(err, RES_E_LIMIT,
                        "%s: its stacks average %" PRIu64
                        " frames, past the limit of %d for a bottom-up tree",
                        it->catalog->result->name, frame_count / stack_count, MAX_MEAN_DEPTH);
    return RES_OK;
}

/* *out is set as soon as there is something to destroy. */
static res_status prepare(const res_catalog *catalog, uint32_t event, res_tree_opts opts,
                          res_tree_iterator **out, res_error *err)
{
    RES_TRY(res_allocate(out, 1, err));
    res_tree_iterator *it = *out;
    it->catalog = catalog;
    it->opts = opts;
    it->opts.max_depth = opts.max_depth ? opts.max_depth : UINT64_MAX;
    RES_TRY(res_allocate(&it->slots, catalog->symbols.count, err));
    RES_TRY(res_vec_push(&it->pending, (node){.symbol = RES_NOT_FOUND}, err));
    return res_stack_sums_init(&it->sums, catalog, event, err);
}

/* In a difference of two builds, one path has two stacks, and weighs only what is left of them. */
static res_status cancel_equal_paths(res_tree_iterator *it, uint32_t event, res_error *err)
{
    RES_SCOPED(res_tree_iterator_destroy_scoped) res_tree_iterator *paths = NULL;
    RES_TRY(prepare(it->catalog, event, (res_tree_opts){0}, &paths, err));
    RES_TRY(res_stack_sums_include_callees(&paths->sums, &it->catalog->result->tables, err));
    for (const res_branch *branch; paths->pending.count;) {
        RES_TRY(res_tree_iterator_next(paths, &branch, err));
        res_stack_sums_join(&it->sums, &paths->stacks);
    }
    return RES_OK;
}

res_status res_tree_iterator_create(const res_catalog *catalog, uint32_t event,
                                    const res_tree_opts *opts, res_tree_iterator **out,
                                    res_error *err)
{
    res_tree_opts own;
    RES_TRY(res_struct_copy(&own, sizeof own, opts, err));
    RES_TRY(res_flags_check(own.flags, RES_TREE_BOTTOM_UP, err));
    if (!(own.threshold_percent >= 0 && own.threshold_percent <= 100))
        return res_fail(err, RES_E_INVALID, "a tree's threshold is a percentage from 0 to 100");
    RES_TRY(res_catalog_check_event(catalog, event, err));
    RES_TRY(res_cancel_check(&catalog->cancel, err));
    RES_SCOPED(res_tree_iterator_destroy_scoped) res_tree_iterator *it = NULL;
    RES_TRY(prepare(catalog, event, own, &it, err));
    RES_TRY(check_depths(it, err));
    if (it->sums.has_negative_value)
        RES_TRY(cancel_equal_paths(it, event, err));
    if (!(own.flags & RES_TREE_BOTTOM_UP))
        RES_TRY(res_stack_sums_include_callees(&it->sums, &catalog->result->tables, err));
    *out = RES_TAKE(it);
    return RES_OK;
}
