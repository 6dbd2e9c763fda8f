/* Reads AArch64 instructions, for code without CFI such as the kernel's vDSO. */
#ifndef CAPTURE_UNWIND_AARCH64_CODE_H
#define CAPTURE_UNWIND_AARCH64_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether a way leads from `file_offset` to a return that leaves the stack, the frame pointer and
 * the link register alone. If so, those registers are still the caller's. */
bool res_aarch64_is_frameless(const uint8_t *image, size_t image_size, uint64_t file_offset);

#endif
