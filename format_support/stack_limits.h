/* The limits on what stacks may take when each is spelled out from its root. */
#ifndef FORMAT_SUPPORT_STACK_LIMITS_H
#define FORMAT_SUPPORT_STACK_LIMITS_H

#include <result/catalog.h>

/* For formats that spell each stack out from its root, as locations or as text. A small file can
 * hold stacks that take terabytes so. RES_E_LIMIT: they are on average far deeper than real ones.
 */
RES_MUST_USE res_status res_export_check_depth(const res_catalog *catalog, bool spells_names,
                                               res_error *err);

/* For formats whose stacks share their callers. RES_E_LIMIT: inline chains make one too deep. */
RES_MUST_USE res_status res_export_check_deepest(const res_catalog *catalog, res_error *err);

#endif
