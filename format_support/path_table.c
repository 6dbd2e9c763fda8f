#include "format_support/path_table.h"

static res_status add_step(void *steps, uint32_t *path, uint32_t symbol, bool is_inlined,
                           res_error *err)
{
    res_path step = {*path, symbol, is_inlined};
    return res_pool_intern(steps, &step, sizeof step, path, err);
}

res_status res_path_table_init(res_path_table *table, const res_catalog *catalog, res_error *err)
{
    res_path empty = {0, res_catalog_unknown_symbol(catalog), false};
    RES_TRY(res_pool_append(&table->steps, &empty, sizeof empty, err));
    return res_path_finder_init(&table->finder, catalog, add_step, &table->steps, err);
}

void res_path_table_deinit(res_path_table *table)
{
    res_path_finder_deinit(&table->finder);
    res_pool_deinit(&table->steps);
}
