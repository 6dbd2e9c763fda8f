/* Recovers the frame pointer of a blocked thread on x86-64. /proc shows only its stack pointer and
 * program counter, and a function that keeps a frame pointer cannot be left without it. */
#ifndef CAPTURE_RECORDS_FRAME_POINTER_H
#define CAPTURE_RECORDS_FRAME_POINTER_H

#include "capture/records/module_cache.h"
#include "capture/unwind/unwinder.h"

/* Sets the unwinder's frame pointer, if `rule` needs it and the stack leaves no doubt about it.
 * `rule` is that of the unwinder's address. */
RES_MUST_USE res_status res_frame_pointer_recover(res_module_cache *cache,
                                                  const res_address_space *address_space,
                                                  const res_cfi_rule *rule, res_unwinder *unwinder,
                                                  res_error *err);

#endif
