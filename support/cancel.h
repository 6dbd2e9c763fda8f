/* Asking the caller whether a long job should stop. */
#ifndef SUPPORT_CANCEL_H
#define SUPPORT_CANCEL_H

#include "support/error.h"

/* `cancel` may be NULL. */
static inline RES_MUST_USE res_status res_cancel_check(const res_cancel *cancel, res_error *err)
{
    if (cancel && cancel->is_requested && cancel->is_requested(cancel->context))
        return res_fail(err, RES_E_CANCELLED, "cancelled");
    return RES_OK;
}

/* For a loop whose steps are too quick to ask at each. */
static inline RES_MUST_USE res_status res_cancel_check_at(const res_cancel *cancel, uint64_t step,
                                                          res_error *err)
{
    enum { STEPS_PER_CHECK = 1024 };
    return step % STEPS_PER_CHECK == STEPS_PER_CHECK - 1 ? res_cancel_check(cancel, err) : RES_OK;
}

#endif
