/* Says which switch would have named the code of a runtime, where a profile lacks those names. */
#ifndef TOOLS_RUNTIME_ADVICE_H
#define TOOLS_RUNTIME_ADVICE_H

#include <result/result.h>

/* Makes a remark for each such runtime in `functions`, a table of `result`. */
void runtime_advice_give(const res_result *result, const res_table *functions,
                         const res_listener *listener);

#endif
