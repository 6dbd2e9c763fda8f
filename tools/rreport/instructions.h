/* Cuts a piece of code into instructions, and finds its loops. */
#ifndef RREPORT_INSTRUCTIONS_H
#define RREPORT_INSTRUCTIONS_H

#include "common/code_store.h"
#include "rreport/disassembler.h"

/* One instruction, or a stretch of bytes that could not be decoded. */
typedef struct instruction {
    uint64_t address;
    uint32_t size;
    instruction_flow flow;
    const char *text;
    const code_frame *frame; /* the innermost */
    uint64_t target;         /* of a call or jump, if it has one */
    uint32_t target_index;   /* RES_NOT_FOUND unless it jumps to an instruction of its piece */
    uint32_t loop;           /* the last instruction of its innermost loop, or RES_NOT_FOUND */
    bool has_target;
    bool is_target;
    bool is_undecoded;
} instruction;

typedef RES_VEC(instruction) instruction_list;

/* Fills an empty list with rows that cover the piece. `sampled` holds the offsets within the
 * piece at which the CPU was seen, which keep the decoding in step. Texts go to `arena`. */
RES_MUST_USE res_status instructions_decode(instruction_list *list, disassembler *decoder,
                                            const code_piece *piece, const res_ids *sampled,
                                            res_arena *arena, res_error *err);

/* The index of the row that holds the address, or RES_NOT_FOUND. */
uint32_t instructions_find(const instruction_list *list, uint64_t address);

#endif
