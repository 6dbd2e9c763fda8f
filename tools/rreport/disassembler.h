/* Decodes one instruction of x86-64 or AArch64, with LLVM. */
#ifndef RREPORT_DISASSEMBLER_H
#define RREPORT_DISASSEMBLER_H

#include "support/error.h"

/* Where the CPU goes next. */
typedef enum instruction_flow {
    FLOW_ON,
    FLOW_CALL,
    FLOW_BRANCH, /* to the target, or on */
    FLOW_JUMP,
    FLOW_RETURN
} instruction_flow;

typedef struct decoded_instruction {
    uint32_t size; /* 0 if the bytes are no instruction that LLVM knows */
    instruction_flow flow;
    bool has_target; /* unlike a call or jump through a register */
    uint64_t target;
    char text[256];
} decoded_instruction;

/* A zeroed one is closed. */
typedef struct disassembler {
    void *library;
    int version;
    uint32_t machine;
    void *context;
    size_t (*decode)(void *, const uint8_t *, uint64_t, uint64_t, char *, size_t);
    void (*dispose)(void *);
} disassembler;

void disassembler_close(disassembler *d);

/* Makes it ready for code of this ELF machine. RES_E_UNSUPPORTED: LLVM is not installed, or does
 * not serve that machine. */
RES_MUST_USE res_status disassembler_prepare(disassembler *d, uint32_t machine, res_error *err);

void disassembler_decode(const disassembler *d, const uint8_t *bytes, size_t size, uint64_t address,
                         decoded_instruction *out);

#endif
