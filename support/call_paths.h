/* Turns stacks of locations into paths of function names, for trees and exporters alike. Stacks
 * that differ only in addresses are one path. The caller stores the paths, as its job needs. */
#ifndef SUPPORT_CALL_PATHS_H
#define SUPPORT_CALL_PATHS_H

#include "support/vec.h"

#include <result/catalog.h>

/* Moves *path on to its callee `symbol`. Path 0 is the empty one, which every stack starts from. */
typedef res_status res_path_extender(void *context, uint32_t *path, uint32_t symbol,
                                     bool is_inlined, res_error *err);

typedef struct res_path_finder {
    const res_catalog *catalog;
    res_path_extender *extend;
    void *context;
    res_ids of_stack; /* 0 until the stack, or one that it calls, has been asked for */
    res_ids pending;
} res_path_finder;

RES_MUST_USE res_status res_path_finder_init(res_path_finder *finder, const res_catalog *catalog,
                                             res_path_extender *extend, void *context,
                                             res_error *err);

/* Also takes a zeroed finder. */
void res_path_finder_deinit(res_path_finder *finder);

/* The path of a stack. Only the frames that no earlier stack shares are walked. The empty stack
 * has the one frame "[unknown]". */
RES_MUST_USE res_status res_path_finder_find(res_path_finder *finder, uint32_t stack,
                                             uint32_t *path, res_error *err);

/* The last symbol of a stack's path, which is charged with its self value. */
uint32_t res_leaf_symbol(const res_catalog *catalog, uint32_t stack);

#endif
