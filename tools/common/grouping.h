/* The --by option, and the columns that name a table's rows. */
#ifndef TOOLS_GROUPING_H
#define TOOLS_GROUPING_H

#include "common/cli.h"
#include "common/grid.h"

#include <result/table.h>

/* Into a res_table_opts: function, module, line, thread, process, program, run, host, event, task
 * or label:KEY. */
cli_parser grouping_parse;

/* What its rows are, in the singular. */
const char *grouping_name(const res_table_opts *by);

/* Whether it was --by task, rather than --by label:task. */
bool grouping_is_task(const res_table_opts *by);

/* Whether rows are places in code, which have callees. */
bool grouping_is_code(const res_table_opts *by);

/* Whether each row is a set of whole runs, and so has its own number of them. */
bool grouping_is_runs(const res_table_opts *by, const res_result *result);

/* Whether rows have a function, and so a module beside their name. */
bool grouping_has_function(const res_table_opts *by);

/* What people call a row; never empty. */
const char *grouping_row_name(const res_table_opts *by, const res_row *row);

/* The contract's key columns, for programs; and their cells. */
void grouping_add_columns(grid *g, const res_table_opts *by);
void grouping_add_cells(grid *g, const res_table_opts *by, const res_row *row);

/* As much of a run's id as people are shown. It is enough for --where run=ID. */
enum { GROUPING_RUN_DIGITS = 8 };

/* The same, for people. A narrow terminal does without the module, and then a line's function. */
enum { GROUPING_SPARE_FUNCTION = 1, GROUPING_SPARE_MODULE = 5 };
void grouping_add_readable_columns(grid *g, const res_table_opts *by);
void grouping_add_readable_cells(grid *g, const res_table_opts *by, const res_row *row);

/* A function's module, which is left blank if it is unknown. */
void grouping_add_readable_module(grid *g, const char *module);

#endif
