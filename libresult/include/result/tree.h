/* The call tree of one event, over all runs in use. */
#ifndef RESULT_TREE_H
#define RESULT_TREE_H

#include <result/catalog.h>

typedef struct res_tree res_tree;

#define RES_TREE_BOTTOM_UP 1U /* the root's children are leaf functions, and theirs are callers */

typedef struct res_tree_opts {
    uint32_t struct_size;
    uint32_t flags; /* RES_TREE_* */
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
 * event reaches the stack, and in a bottom-up tree. */
RES_API uint32_t res_tree_find_stack(const res_tree *tree, uint32_t stack);

#endif
