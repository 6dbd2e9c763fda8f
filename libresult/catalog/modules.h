/* Which modules are the same across runs.
 *
 * Base names match without their version, unless some run has both: such twins match by their
 * whole name. Main programs match under any name that occurs in no run as anything else.
 * A collapsed run stores its members' mains and twins, since its sums no longer show them.
 * One that came from another format lacks them, and is judged like a single run. */
#ifndef CATALOG_MODULES_H
#define CATALOG_MODULES_H

#include "model/result.h"

/* What the runs seen so far say about one base name. */
#define RES_NAME_MAIN 1U  /* it is some run's main program */
#define RES_NAME_OTHER 2U /* it occurs in some run and is not its main program */
#define RES_NAME_TWIN 4U

/* A zeroed one is empty. */
typedef struct res_module_roles {
    res_pool names;
    RES_VEC(uint8_t) roles; /* RES_NAME_*, by name */
} res_module_roles;

void res_module_roles_deinit(res_module_roles *roles);

/* Looks at the runs of one result. */
typedef struct res_module_survey res_module_survey;

RES_MUST_USE res_status res_module_survey_create(const res_result *result, res_module_survey **out,
                                                 res_error *err);
void res_module_survey_destroy(res_module_survey *survey);
RES_DEFINE_SCOPED(res_module_survey, res_module_survey_destroy)

/* Adds what a run says to `roles`. */
RES_MUST_USE res_status res_module_survey_run(res_module_survey *survey, const res_run *run,
                                              res_module_roles *roles, res_error *err);

static inline bool res_role_is_only_main(uint8_t role)
{
    return (role & (RES_NAME_MAIN | RES_NAME_OTHER)) == RES_NAME_MAIN;
}

/* Gives each of the result's modules the number of its group; equal numbers match. */
RES_MUST_USE res_status res_modules_group(const res_result *result, uint32_t *groups,
                                          res_error *err);

#endif
