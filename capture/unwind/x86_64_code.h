/* What x86-64 machine code says of its frames, for a walk that lacks the frame pointer. The bytes
 * are searched for patterns and not decoded, so each answer needs the stack's confirmation. */
#ifndef CAPTURE_UNWIND_X86_64_CODE_H
#define CAPTURE_UNWIND_X86_64_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum res_call_kind {
    RES_CALL_NONE,
    RES_CALL_DIRECT,
    RES_CALL_INDIRECT /* through a pointer or a stub, so that its callee is not known */
} res_call_kind;

/* The call that ends at `offset` of a file. *callee is set for a direct one. */
res_call_kind res_x86_64_call_before(const uint8_t *image, size_t size, uint64_t offset,
                                     uint64_t *callee);

/* Whether the call that ends `size` bytes into a function may have had arguments pushed for it. */
bool res_x86_64_may_push_arguments(const uint8_t *function, size_t size);

/* The bytes that a function with a frame pointer reserves below the registers that it saves.
 * False if that varies, as with alloca, or if it has no prologue. */
bool res_x86_64_reserved_bytes(const uint8_t *function, size_t size, uint32_t *bytes);

#endif
