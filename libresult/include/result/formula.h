/* The formulas of metrics: numbers, names, + - * /, parentheses, min(a, b) and max(a, b). */
#ifndef RESULT_FORMULA_H
#define RESULT_FORMULA_H

#include <result/base.h>

typedef struct res_formula res_formula;

#define RES_MAX_FORMULA_BYTES 4096U
#define RES_MAX_FORMULA_DEPTH 64U /* parentheses and operators that are open at once */

/* Parses `text`, which may use these names. RES_E_CORRUPT: it is no formula; the message names
 * the column and the cause. */
RES_API RES_MUST_USE res_status res_formula_create(const char *text, const char *const *names,
                                                   size_t name_count, res_formula **out,
                                                   res_error *err);

RES_API void res_formula_destroy(res_formula *formula);

/* Whether the formula holds the name at this index. */
RES_API bool res_formula_uses(const res_formula *formula, size_t name);

/* `values` has one for each name. NaN stands for no value: it is the result after a division by
 * zero or an overflow, and whenever a value that the formula uses is NaN. */
RES_API double res_formula_evaluate(const res_formula *formula, const double *values);

#endif
