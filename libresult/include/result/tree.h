/* The call tree of one event, over all runs in use. */
#ifndef RESULT_TREE_H
#define RESULT_TREE_H

#include <result/catalog.h>

typedef struct res_tree res_tree;

#define RES_TREE_BOTTOM_UP 1U /* the root's children are leaf functions, and theirs are callers */

/* A branch that is left out is never built, and still counts in the totals above it. */
typedef struct res_tree_opts {
    uint32_t struct_size;
    uint32_t flags; /* RES_TREE_* */
    /* Leaves out the branches whose total, without its sign, is less than this share of the root's
     * weight (see res_branch). Since 1.1. */
    double threshold_percent;
    uint64_t max_depth; /* leaves deeper nodes out; 0 for no limit. Since 1.1 */
} res_tree_opts;

/* Values are sums over all runs. In a bottom-up tree, `total` is the leaf function's own value
 * that came by this chain of callers, and `self` the part of it whose stack ends here. */
typedef struct res_node {
    int64_t self;
    int64_t total;
    uint64_t samples; /* those behind `total` */
    uint32_t symbol;  /* RES_NOT_FOUND for the root */
    uint32_t parent;
    uint32_t depth; /* 0 for the root */
    uint32_t end;   /* the index after its last descendant */
} res_node;

/* `event` is the catalog's. The catalog must outlive the tree. */
RES_API RES_MUST_USE res_status res_tree_create(const res_catalog *catalog, uint32_t event,
                                                const res_tree_opts *opts, res_tree **out,
                                                res_error *err);

RES_API void res_tree_destroy(res_tree *tree);

/* The nodes depth first, from the root at index 0. Siblings come by falling total, then name. */
RES_API const res_node *res_tree_nodes(const res_tree *tree, size_t *count);

/* The node of a top-down tree at which a stack of the result ends. RES_NOT_FOUND if no sum of the
 * event reaches the stack, if its node was left out, and in a bottom-up tree. */
RES_API uint32_t res_tree_find_stack(const res_tree *tree, uint32_t stack);

/* ---- One node at a time, since 1.1 ---- */

typedef struct res_tree_iterator res_tree_iterator;

/* A node, whose first members are those of res_node. */
typedef struct res_branch {
    uint32_t struct_size;
    uint32_t symbol;
    int64_t self;
    int64_t total;
    uint64_t samples;
    uint32_t depth;
    uint32_t child_count; /* those that will follow */
    uint32_t light_count; /* its children that threshold_percent leaves out */
    uint32_t deep_count;  /* the others that max_depth leaves out */
    /* The sum of the magnitudes of `self`, from here down. Unlike in `total`, the positive and
     * negative values of a difference of two profiles do not cancel. */
    uint64_t weight;
} res_branch;

/* Walks the nodes that res_tree_create would give, in their order. Its memory follows the size of
 * the result, and not that of the tree, which can be far larger. The catalog must outlive it. */
RES_API RES_MUST_USE res_status res_tree_iterator_create(const res_catalog *catalog, uint32_t event,
                                                         const res_tree_opts *opts,
                                                         res_tree_iterator **out, res_error *err);

RES_API void res_tree_iterator_destroy(res_tree_iterator *iterator);

/* Gives the next node, which lives until the next call, or NULL at the end. The first is the root.
 * After a failure, only res_tree_iterator_destroy is of use. */
RES_API RES_MUST_USE res_status res_tree_iterator_next(res_tree_iterator *iterator,
                                                       const res_branch **branch, res_error *err);

#endif
