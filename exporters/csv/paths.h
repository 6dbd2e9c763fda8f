/* Stacks as the catalog names them. Those that differ only in addresses are one path. */
#ifndef EXPORTERS_CSV_PATHS_H
#define EXPORTERS_CSV_PATHS_H

#include "support/pool.h"

#include <result/catalog.h>

/* A path is its last step and the path before it. Path 0 is empty. */
typedef struct res_path {
    uint32_t parent;
    uint32_t symbol;
    uint32_t is_inlined;
} res_path;

/* Zeroed paths are empty. */
typedef struct res_paths {
    res_pool steps;
    uint32_t *of_stack;
    bool *is_homonym; /* by symbol: only its file tells it from another function */
} res_paths;

RES_MUST_USE res_status res_paths_init(res_paths *paths, const res_catalog *catalog,
                                       res_error *err);

void res_paths_deinit(res_paths *paths);

static inline const res_path *res_paths_at(const res_paths *paths, uint32_t id)
{
    return (const res_path *)paths->steps.entries.items[id];
}

#endif
