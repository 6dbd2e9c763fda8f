/* The paths of function names that an exporter writes, each stored once. */
#ifndef FORMAT_SUPPORT_PATH_TABLE_H
#define FORMAT_SUPPORT_PATH_TABLE_H

#include "support/call_paths.h"
#include "support/pool.h"

/* A path is its last step and the path before it. Path 0 is empty, and its symbol "[unknown]". */
typedef struct res_path {
    uint32_t parent;
    uint32_t symbol;
    uint32_t is_inlined;
} res_path;

/* `finder` adds paths as it is asked for them. The table must not move. */
typedef struct res_path_table {
    res_path_finder finder;
    res_pool steps;
} res_path_table;

RES_MUST_USE res_status res_path_table_init(res_path_table *table, const res_catalog *catalog,
                                            res_error *err);

/* Also takes a zeroed table. */
void res_path_table_deinit(res_path_table *table);

static inline const res_path *res_path_table_at(const res_path_table *table, uint32_t path)
{
    return (const res_path *)table->steps.entries.items[path];
}

#endif
