/* Walks a copy of a user stack, one frame at a time. It knows nothing of maps: its user finds the
 * rule for each address. */
#ifndef CAPTURE_UNWIND_UNWINDER_H
#define CAPTURE_UNWIND_UNWINDER_H

#include "capture/unwind/cfi.h"

#include <endian.h>
#include <string.h>

/* How a step ended. */
typedef enum res_unwind_stop {
    RES_UNWIND_GOES_ON,
    RES_UNWIND_AT_ENTRY,    /* the stack is whole */
    RES_UNWIND_COPY_ENDED,  /* the caller lies beyond the copied bytes */
    RES_UNWIND_NO_RULE,     /* neither CFI nor a plausible frame pointer */
    RES_UNWIND_BAD_RULE,    /* it needs a register or an operation that we lack */
    RES_UNWIND_NO_PROGRESS, /* the caller's frame is not above its callee's */
    RES_UNWIND_UNMAPPED     /* the address lies in no code; for the walk's user to tell */
} res_unwind_stop;

typedef struct res_unwinder {
    const res_machine *machine;
    res_registers registers;
    const uint8_t *stack;
    size_t stack_size;
    uint64_t stack_addr; /* of the copy's first byte */
    uint64_t code_mask;  /* the bits of a return address that are no signature */
    uint64_t pc;
    bool is_return;         /* pc follows a call */
    bool used_frame_record; /* the last step followed the frame pointer */
} res_unwinder;

/* Starts at the registers, which the caller has set, as it has the machine and the copy. No code
 * lies above `highest_addr`. False if the program counter or the stack pointer is missing. */
bool res_unwind_start(res_unwinder *unwinder, uint64_t highest_addr);

/* Moves to the caller, by the frame pointer if `rule` is NULL. */
res_unwind_stop res_unwind_step(res_unwinder *unwinder, const res_cfi_rule *rule);

/* The link register of a function that has saved neither that nor the frame pointer; else 0. It
 * needs no other register, so it may follow a start that failed. */
uint64_t res_unwind_leaf_caller(const res_unwinder *unwinder, const res_cfi_rule *rule);

/* Runs a DWARF expression. `cfa` is NULL while the CFA itself is sought. */
res_unwind_stop res_unwind_evaluate(const res_unwinder *unwinder, const Dwarf_Op *ops, size_t count,
                                    const uint64_t *cfa, uint64_t *result);

/* Reads `size` bytes, at most 8, from the copy. Every machine that we unwind is little-endian. */
static inline bool res_unwind_read(const res_unwinder *unwinder, uint64_t runtime_addr, size_t size,
                                   uint64_t *value)
{
    uint64_t position = runtime_addr - unwinder->stack_addr;
    if (position > unwinder->stack_size || unwinder->stack_size - position < size)
        return false;
    uint64_t word = 0;
    if (size == sizeof word)
        memcpy(&word, unwinder->stack + position, sizeof word);
    else
        memcpy(&word, unwinder->stack + position, size);
    *value = le64toh(word);
    return true;
}

#endif
