#include "capture/unwind/unwinder.h"

bool res_unwind_start(res_unwinder *unwinder, uint64_t highest_addr)
{
    const res_machine *machine = unwinder->machine;
    unwinder->is_return = unwinder->used_frame_record = false;
    unwinder->code_mask = UINT64_MAX;
    /* A signature fills the bits above the address space, whose size varies between kernels. */
    if (machine->elf_machine == EM_AARCH64)
        unwinder->code_mask >>= __builtin_clzll(highest_addr | UINT32_MAX);
    if (machine->elf_machine == EM_ARM)
        unwinder->code_mask <<= 1; /* bit 0 selects Thumb */
    return res_registers_get(&unwinder->registers, machine->pc, &unwinder->pc) &&
           res_registers_get(&unwinder->registers, machine->sp, &unwinder->stack_addr);
}

static inline res_unwind_stop compute(const res_unwinder *unwinder, const res_cfi_value *value,
                                      const uint64_t *cfa, uint64_t *result)
{
    if (value->ops)
        return res_unwind_evaluate(unwinder, value->ops, value->op_count, cfa, result);
    uint64_t base;
    if (value->base == RES_CFI_CFA && cfa)
        base = *cfa;
    else if (!res_registers_get(&unwinder->registers, value->base, &base))
        return RES_UNWIND_BAD_RULE;
    *result = res_machine_word(unwinder->machine, base + (uint64_t)(int64_t)value->offset);
    return RES_UNWIND_GOES_ON;
}

static res_unwind_stop recover(const res_unwinder *unwinder, const res_cfi_value *value,
                               uint64_t cfa, uint64_t *result)
{
    /* Nearly every value is a word that was saved in the frame. */
    if (!value->ops && value->base == RES_CFI_CFA && value->is_address &&
        unwinder->machine->word_size == 8 &&
        res_unwind_read(unwinder, cfa + (uint64_t)(int64_t)value->offset, 8, result))
        return RES_UNWIND_GOES_ON;
    res_unwind_stop stop = compute(unwinder, value, &cfa, result);
    if (stop != RES_UNWIND_GOES_ON || !value->is_address ||
        res_unwind_read(unwinder, *result, unwinder->machine->word_size, result))
        return stop;
    /* In an epilogue, CFI still names the slots of registers that have been popped. */
    bool is_popped = *result < unwinder->stack_addr && value->target != unwinder->machine->pc;
    return is_popped && res_registers_get(&unwinder->registers, value->target, result)
               ? RES_UNWIND_GOES_ON
               : RES_UNWIND_COPY_ENDED;
}

static res_unwind_stop enter_caller(res_unwinder *unwinder, uint64_t pc, bool is_return)
{
    unwinder->pc = pc & unwinder->code_mask;
    unwinder->is_return = is_return;
    res_registers_set(&unwinder->registers, unwinder->machine->pc, unwinder->pc);
    return RES_UNWIND_GOES_ON;
}

static res_unwind_stop step_by_rule(res_unwinder *unwinder, const res_cfi_rule *rule)
{
    res_registers *registers = &unwinder->registers;
    uint64_t cfa;
    res_unwind_stop stop = compute(unwinder, &rule->cfa, NULL, &cfa);
    if (stop != RES_UNWIND_GOES_ON)
        return stop;

    /* Every value is computed from the callee's registers, before any of them changes. */
    uint64_t values[RES_MAX_REGISTERS];
    uint64_t lost = 0;
    for (size_t i = 0; i < rule->value_count; i++) {
        values[i] = 0;
        stop = recover(unwinder, &rule->values[i], cfa, &values[i]);
        if (stop == RES_UNWIND_GOES_ON)
            continue;
        if (rule->values[i].target == rule->return_register)
            return stop;
        lost |= UINT64_C(1) << rule->values[i].target;
    }
    uint64_t callee_sp = registers->values[unwinder->machine->sp];
    res_registers_set(registers, unwinder->machine->sp, cfa);
    for (size_t i = 0; i < rule->value_count; i++)
        res_registers_set(registers, rule->values[i].target, values[i]);
    registers->known &= ~lost;

    uint64_t pc;
    uint64_t sp;
    if (!res_registers_get(registers, rule->return_register, &pc) ||
        !res_registers_get(registers, unwinder->machine->sp, &sp))
        return RES_UNWIND_BAD_RULE;
    /* Only a frame that has called nothing can do without stack. A handler may have its own. */
    bool is_signal = rule->kind == RES_CFI_SIGNAL;
    if (!is_signal && (sp < callee_sp || (sp == callee_sp && unwinder->is_return)))
        return RES_UNWIND_NO_PROGRESS;
    unwinder->used_frame_record = false;
    return pc ? enter_caller(unwinder, pc, !is_signal) : RES_UNWIND_AT_ENTRY;
}

/* A frame record is the caller's frame pointer, followed by the return address. */
static res_unwind_stop step_by_frame_record(res_unwinder *unwinder)
{
    const res_machine *machine = unwinder->machine;
    uint64_t word_size = machine->word_size;
    uint64_t fp;
    uint64_t caller_fp;
    uint64_t pc;
    if (!res_registers_get(&unwinder->registers, machine->fp, &fp))
        return RES_UNWIND_NO_RULE;
    if (fp == 0 && unwinder->used_frame_record)
        return RES_UNWIND_AT_ENTRY;
    if (fp < unwinder->registers.values[machine->sp] || fp % word_size)
        return RES_UNWIND_NO_RULE;
    if (!res_unwind_read(unwinder, fp, word_size, &caller_fp) ||
        !res_unwind_read(unwinder, fp + word_size, word_size, &pc))
        return RES_UNWIND_COPY_ENDED;
    res_registers_set(&unwinder->registers, machine->fp, caller_fp);
    res_registers_set(&unwinder->registers, machine->sp, fp + 2 * word_size);
    unwinder->used_frame_record = true;
    return enter_caller(unwinder, pc, true);
}

static bool saves_register(const res_cfi_rule *rule, uint8_t number)
{
    for (size_t i = 0; i < rule->value_count; i++) {
        if (rule->values[i].target == number)
            return true;
    }
    return false;
}

uint64_t res_unwind_leaf_caller(const res_unwinder *unwinder, const res_cfi_rule *rule)
{
    const res_machine *machine = unwinder->machine;
    uint64_t link;
    if (!rule || rule->kind != RES_CFI_CALL || rule->return_register != machine->link ||
        saves_register(rule, machine->link) || saves_register(rule, machine->fp) ||
        !res_registers_get(&unwinder->registers, machine->link, &link))
        return 0;
    return link & unwinder->code_mask;
}

res_unwind_stop res_unwind_step(res_unwinder *unwinder, const res_cfi_rule *rule)
{
    uint64_t result;
    if (!rule)
        return step_by_frame_record(unwinder);
    if (rule->kind == RES_CFI_ENTRY ||
        (rule->kind == RES_CFI_CLONE && res_registers_get(&unwinder->registers, 0, &result) &&
         result == 0))
        return RES_UNWIND_AT_ENTRY;
    /* AArch64 puts the record anywhere in its frame, so it does not tell the caller's sp.
     * Past a function without a record, the next one would skip callers. */
    if (unwinder->used_frame_record && unwinder->machine->elf_machine == EM_AARCH64 &&
        rule->cfa.base == unwinder->machine->sp)
        return saves_register(rule, unwinder->machine->fp) ? step_by_frame_record(unwinder)
                                                           : RES_UNWIND_NO_RULE;
    return step_by_rule(unwinder, rule);
}
