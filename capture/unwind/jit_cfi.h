/* Rules for leaving code that was made at run time. */
#ifndef CAPTURE_UNWIND_JIT_CFI_H
#define CAPTURE_UNWIND_JIT_CFI_H

#include "capture/symbols/jitdump.h"
#include "capture/unwind/cfi.h"

/* `cfi` has no binary, and `dump` is NULL for the code of a perf map. `offset` is that of the
 * sampled or return address within the code. *rule is NULL where only the frame pointer is left. */
RES_MUST_USE res_status res_jit_cfi_compile(res_cfi *cfi, const res_machine *machine,
                                            res_jitdump *dump, const res_jit_code *code,
                                            uint64_t offset, bool is_return,
                                            const res_cfi_rule **rule, res_error *err);

#endif
