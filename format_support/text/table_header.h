/* The header of a table of functions or stacks. Other text formats ask for it too, since a row of
 * such a table may look like one of their lines. */
#ifndef FORMAT_SUPPORT_TEXT_TABLE_HEADER_H
#define FORMAT_SUPPORT_TEXT_TABLE_HEADER_H

#include "format_support/text/records.h"

#define RES_FUNCTION_NAMES "function|functions|function name|func"
#define RES_STACK_NAMES "stack|call stack|callstack|stack trace"
#define RES_MODULE_NAMES "module|binary|library|dso|shared object"
/* These head the columns of all sorts of tables, so they count only where no other does. */
#define RES_VAGUE_FUNCTION_NAMES "symbol|method|routine|procedure|name"

#define RES_WHOLE_WORDS "samples|count|calls|hits|cycles|instructions|misses|faults|allocations"
#define RES_VALUE_WORDS RES_WHOLE_WORDS "|cpu|time|self|value|weight|cost|duration|elapsed|wall"

/* The unit that a column's name gives, or NULL. */
const char *res_column_unit(const char *name);

bool res_table_header_find(const res_input *input, res_text_header *out);

#endif
