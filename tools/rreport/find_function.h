/* Finds the function that a user means. */
#ifndef RREPORT_FIND_FUNCTION_H
#define RREPORT_FIND_FUNCTION_H

#include <result/table.h>

/* Looks among the rows of a table by function. `wanted` is, by falling precedence: a name or
 * symbol; NAME@MODULE or NAME@FILE; a name without its parameters; one without its scope too; an
 * extended regular expression. Fails, listing candidates, unless exactly one function fits. */
RES_MUST_USE res_status lookup_function(const res_catalog *catalog, const res_table *table,
                                        const char *wanted, const res_row **out, res_error *err);

#endif
