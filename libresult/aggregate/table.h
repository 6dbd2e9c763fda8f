/* What a table was made from, for the analyses that build on one. */
#ifndef AGGREGATE_TABLE_H
#define AGGREGATE_TABLE_H

#include <result/table.h>

typedef struct res_table_origin {
    const res_catalog *catalog;
    uint32_t event;
    const res_table_opts *opts; /* the table's own copy */
} res_table_origin;

res_table_origin res_table_get_origin(const res_table *table);

#endif
