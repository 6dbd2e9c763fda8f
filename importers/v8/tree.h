/* The call tree of V8's CPU and heap profiles, whether its nodes are nested or listed with ids. */
#ifndef IMPORTERS_V8_TREE_H
#define IMPORTERS_V8_TREE_H

#include "format_support/json/reader.h"
#include "support/pool.h"

typedef struct res_v8_node {
    int64_t self;    /* its hitCount or selfSize */
    uint32_t parent; /* RES_NOT_FOUND for a root */
    uint32_t function;
    uint32_t stack;     /* RES_NOT_FOUND until it is asked for */
    uint32_t next_line; /* its lines in the tree's list that still have ticks */
    uint32_t end_line;
} res_v8_node;

/* Two nodes that are parent and child, of which one is known only by its id so far. */
typedef struct res_v8_link {
    int64_t id;
    uint32_t node;
    bool names_parent;
} res_v8_link;

typedef struct res_v8_line {
    uint32_t line;
    uint32_t ticks;
    uint32_t stack; /* 0 until it is asked for */
} res_v8_line;

/* Set `writer`; the rest starts zeroed. */
typedef struct res_v8_tree {
    res_writer *writer;
    RES_VEC(res_v8_node) nodes;
    RES_VEC(res_v8_link) links;
    RES_VEC(res_v8_line) lines;
    res_map nodes_by_id;
    res_pool texts;
    res_pool functions;
    res_map namesakes; /* how many functions there are, by name and script */
    res_ids locations; /* by function; 0 until it is asked for */
    res_ids path;
} res_v8_tree;

void res_v8_tree_deinit(res_v8_tree *tree);

/* Reads the node at which `json` stands, and all that are nested in it. */
RES_MUST_USE res_status res_v8_tree_read(res_v8_tree *tree, res_json_reader *json, res_error *err);

/* Joins parents and children, once all nodes are read. */
RES_MUST_USE res_status res_v8_tree_link(res_v8_tree *tree, res_error *err);

enum { RES_V8_BATCH = 64 };

/* Finds the nodes whose ids come next in the array at `depth`, and returns how many: those wanted,
 * unless the array ends or has a fault. One at a time in a large tree, each would wait for memory.
 */
size_t res_v8_tree_find_next(const res_v8_tree *tree, res_json_reader *json, uint32_t depth,
                             size_t wanted, uint32_t nodes[RES_V8_BATCH]);

RES_MUST_USE res_status res_v8_tree_stack(res_v8_tree *tree, uint32_t node, uint32_t *stack,
                                          res_error *err);

/* The stack for one more sample in a node. V8 counts a node's samples by line without saying which
 * fell where, so the lines get them in turn. */
RES_MUST_USE res_status res_v8_tree_next_stack(res_v8_tree *tree, uint32_t node, uint32_t *stack,
                                               res_error *err);

/* Adds each node's `self` to an event, also as its number of samples if `is_count`. */
RES_MUST_USE res_status res_v8_tree_add_selves(res_v8_tree *tree, uint32_t run, uint32_t event,
                                               bool is_count, res_error *err);

#endif
