/* The DWARF expressions of PLTs, signal frames, realigned stacks and hand-written assembly. */
#include "capture/unwind/unwinder.h"

#include <dwarf.h>

enum { MAX_DEPTH = 32, MAX_STEPS = 512 };

typedef struct evaluation {
    const res_unwinder *unwinder;
    const uint64_t *cfa;
    uint64_t stack[MAX_DEPTH];
    size_t depth;
    res_unwind_stop stop;
} evaluation;

static uint64_t fail(evaluation *state, res_unwind_stop stop)
{
    if (state->stop == RES_UNWIND_GOES_ON)
        state->stop = stop;
    return 0;
}

static void push(evaluation *state, uint64_t value)
{
    if (state->depth == MAX_DEPTH)
        fail(state, RES_UNWIND_BAD_RULE);
    else
        state->stack[state->depth++] = res_machine_word(state->unwinder->machine, value);
}

static uint64_t pop(evaluation *state)
{
    return state->depth ? state->stack[--state->depth] : fail(state, RES_UNWIND_BAD_RULE);
}

static uint64_t peek(evaluation *state, uint64_t down)
{
    return down < state->depth ? state->stack[state->depth - 1 - down]
                               : fail(state, RES_UNWIND_BAD_RULE);
}

static uint64_t register_value(evaluation *state, uint64_t number)
{
    uint64_t value;
    return res_registers_get(&state->unwinder->registers, number, &value)
               ? value
               : fail(state, RES_UNWIND_BAD_RULE);
}

static uint64_t load(evaluation *state, uint64_t size)
{
    uint64_t value;
    if (size > sizeof value)
        return fail(state, RES_UNWIND_BAD_RULE);
    return res_unwind_read(state->unwinder, pop(state), size, &value)
               ? value
               : fail(state, RES_UNWIND_COPY_ENDED);
}

static int64_t as_signed(const evaluation *state, uint64_t value)
{
    return state->unwinder->machine->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t combine(evaluation *state, uint8_t atom)
{
    uint64_t b = pop(state);
    uint64_t a = pop(state);
    int order = RES_COMPARE(as_signed(state, a), as_signed(state, b));
    switch (atom) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(as_signed(state, a) >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return order == 0;
    case DW_OP_ne:
        return order != 0;
    case DW_OP_lt:
        return order < 0;
    case DW_OP_le:
        return order <= 0;
    case DW_OP_gt:
        return order > 0;
    case DW_OP_ge:
        return order >= 0;
    default:
        return fail(state, RES_UNWIND_BAD_RULE);
    }
}

/* What an operation leaves on top of the stack. */
static uint64_t result_of(evaluation *state, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return op->atom - (unsigned)DW_OP_lit0;
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return register_value(state, op->atom - (unsigned)DW_OP_breg0) + op->number;
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return op->number;
    switch (op->atom) {
    case DW_OP_bregx:
        return register_value(state, op->number) + op->number2;
    case DW_OP_call_frame_cfa:
        return state->cfa ? *state->cfa : fail(state, RES_UNWIND_BAD_RULE);
    case DW_OP_dup:
        return peek(state, 0);
    case DW_OP_over:
        return peek(state, 1);
    case DW_OP_pick:
        return peek(state, op->number);
    case DW_OP_deref:
        return load(state, state->unwinder->machine->word_size);
    case DW_OP_deref_size:
        return load(state, op->number);
    case DW_OP_plus_uconst:
        return pop(state) + op->number;
    case DW_OP_neg:
        return -pop(state);
    case DW_OP_not:
        return ~pop(state);
    default:
        return combine(state, op->atom);
    }
}

/* A branch counts bytes from the end of its own three. */
static size_t branch_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *branch)
{
    uint64_t offset = branch->offset + 3 + (uint64_t)(int16_t)branch->number;
    size_t target = 0;
    while (target < count && ops[target].offset != offset)
        target++;
    return target;
}

res_unwind_stop res_unwind_evaluate(const res_unwinder *unwinder, const Dwarf_Op *ops, size_t count,
                                    const uint64_t *cfa, uint64_t *result)
{
    evaluation state = {unwinder, cfa};
    for (size_t next = 0, steps = 0; next < count && state.stop == RES_UNWIND_GOES_ON; steps++) {
        const Dwarf_Op *op = &ops[next++];
        if (steps == MAX_STEPS)
            return RES_UNWIND_BAD_RULE;
        if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
            if (op->atom == DW_OP_skip || pop(&state))
                next = branch_target(ops, count, op);
        } else if (op->atom == DW_OP_swap) {
            uint64_t top = pop(&state);
            uint64_t second = pop(&state);
            push(&state, top);
            push(&state, second);
        } else if (op->atom == DW_OP_drop) {
            pop(&state);
        } else if (op->atom != DW_OP_nop) {
            push(&state, result_of(&state, op));
        }
    }
    *result = pop(&state);
    return state.stop;
}
