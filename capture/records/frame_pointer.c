/* The frame pointer is the address of the function's frame record: the caller's frame pointer, and
 * the return address. Locals that were never written still hold the records of earlier calls, so
 * the first thing that looks like one will not do. */
#include "capture/records/frame_pointer.h"

enum { WORD = 8, FRAME_ALIGNMENT = 16, MOST_ARGUMENT_BYTES = 64, MOST_TRIAL_FRAMES = 4096 };

typedef struct search {
    res_module_cache *cache;
    const res_address_space *address_space;
    const res_unwinder *unwinder;
    const res_cfi_rule *rule;
    const res_cached_module *code; /* of the function whose record is sought */
    res_cfi_site site;
    res_error *err;
} search;

typedef enum evidence {
    NO_CALL,       /* the word in the place of the return address follows no call */
    CALLS_ANOTHER, /* which may have jumped to our function */
    CALLS_UNKNOWN,
    CALLS_US
} evidence;

static res_status weigh(const search *s, uint64_t record_addr, evidence *out)
{
    *out = NO_CALL;
    uint64_t pc;
    if (!res_unwind_read(s->unwinder, record_addr + WORD, WORD, &pc))
        return RES_OK;
    const res_mapping *mapping = res_address_space_find(s->address_space, pc - 1);
    if (!mapping || !mapping->code)
        return RES_OK;
    const res_cfi_rule *rule;
    RES_TRY(res_module_cache_find_rule(s->cache, s->unwinder->machine, mapping, pc, true, &rule,
                                       s->err));
    /* Code made at run time cannot be read, and a signal handler is entered without a call. */
    if (!mapping->code->cfi || (rule && rule->kind == RES_CFI_SIGNAL)) {
        *out = CALLS_UNKNOWN;
        return RES_OK;
    }
    res_cfi_site site;
    RES_TRY(res_cfi_describe_site(mapping->code->cfi, pc - mapping->base, true, &site, s->err));
    bool is_ours = mapping->code == s->code && site.callee == s->site.function;
    if (site.call == RES_CALL_DIRECT)
        *out = is_ours ? CALLS_US : CALLS_ANOTHER;
    else if (site.call == RES_CALL_INDIRECT)
        *out = CALLS_UNKNOWN;
    return RES_OK;
}

/* Whether the walk, with this frame pointer, gets to the thread's entry. Stale frames get there
 * too, by way of our own return address, but then another function seems to return from a call of
 * ours. */
static res_status leads_to_entry(const search *s, uint64_t record_addr, bool *does)
{
    *does = false;
    res_unwinder trial = *s->unwinder;
    res_registers_set(&trial.registers, trial.machine->fp, record_addr);
    res_unwind_stop stop = res_unwind_step(&trial, s->rule);
    bool was_in_ours = true;
    for (size_t depth = 0; stop == RES_UNWIND_GOES_ON && depth < MOST_TRIAL_FRAMES; depth++) {
        const res_mapping *mapping =
            res_address_space_find(s->address_space, trial.pc - trial.is_return);
        if (!mapping || !mapping->code)
            return RES_OK;
        res_cfi_site site = {0};
        if (mapping->code == s->code && trial.is_return)
            RES_TRY(
                res_cfi_describe_site(s->code->cfi, trial.pc - mapping->base, true, &site, s->err));
        if (site.call == RES_CALL_DIRECT && site.callee == s->site.function && !was_in_ours)
            return RES_OK;
        was_in_ours = site.function && site.function == s->site.function;
        const res_cfi_rule *rule;
        RES_TRY(res_module_cache_find_rule(s->cache, trial.machine, mapping, trial.pc,
                                           trial.is_return, &rule, s->err));
        stop = res_unwind_step(&trial, rule);
    }
    *does = stop == RES_UNWIND_AT_ENTRY;
    return RES_OK;
}

static uint64_t align_up(uint64_t runtime_addr)
{
    return (runtime_addr + FRAME_ALIGNMENT - 1) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
}

/* The bytes of the registers that the function has pushed below its record. */
static uint64_t saved_bytes(const res_cfi_rule *rule)
{
    int64_t lowest = -FRAME_ALIGNMENT;
    for (size_t i = 0; i < rule->value_count; i++) {
        const res_cfi_value *value = &rule->values[i];
        if (!value->ops && value->base == RES_CFI_CFA && value->offset < lowest)
            lowest = value->offset;
    }
    return (uint64_t)(-lowest - FRAME_ALIGNMENT);
}

/* The prologue says where the record is, but for arguments that were pushed for the call. *found
 * stays 0 unless the return address agrees in exactly one of the places that this leaves. */
static res_status follow_prologue(const search *s, uint64_t sp, uint64_t *found)
{
    uint64_t expected = align_up(sp + saved_bytes(s->rule) + s->site.reserved_bytes);
    uint64_t most_pushed = s->site.may_push_arguments ? MOST_ARGUMENT_BYTES : 0;
    evidence seen = NO_CALL;
    for (uint64_t pushed = 0; seen != CALLS_US && pushed <= most_pushed;
         pushed += FRAME_ALIGNMENT) {
        RES_TRY(weigh(s, expected + pushed, &seen));
        bool fits = seen == CALLS_US;
        /* Further up, a call of another function is what our caller's own record looks like. */
        if (seen == CALLS_UNKNOWN || (seen == CALLS_ANOTHER && !pushed))
            RES_TRY(leads_to_entry(s, expected + pushed, &fits));
        if (fits && *found) {
            *found = 0;
            return RES_OK;
        }
        if (fits)
            *found = expected + pushed;
    }
    return RES_OK;
}

/* For a frame of unknown size: one record alone may return from a call of the function and lead to
 * the entry, and none below it may be of a call that could have been to the function too. */
static res_status scan_stack(const search *s, uint64_t sp, uint64_t *found)
{
    uint64_t end = s->unwinder->stack_addr + s->unwinder->stack_size;
    for (uint64_t record_addr = align_up(sp); record_addr < end; record_addr += FRAME_ALIGNMENT) {
        evidence seen;
        bool is_whole = false;
        RES_TRY(weigh(s, record_addr, &seen));
        if (seen == CALLS_US || (seen == CALLS_UNKNOWN && !*found))
            RES_TRY(leads_to_entry(s, record_addr, &is_whole));
        if (is_whole && (*found || seen == CALLS_UNKNOWN)) {
            *found = 0;
            return RES_OK;
        }
        if (is_whole)
            *found = record_addr;
    }
    return RES_OK;
}

res_status res_frame_pointer_recover(res_module_cache *cache,
                                     const res_address_space *address_space,
                                     const res_cfi_rule *rule, res_unwinder *unwinder,
                                     res_error *err)
{
    const res_machine *machine = unwinder->machine;
    uint64_t known;
    if (machine->elf_machine != EM_X86_64 || !rule || rule->cfa.ops ||
        rule->cfa.base != machine->fp ||
        res_registers_get(&unwinder->registers, machine->fp, &known))
        return RES_OK;
    const res_mapping *mapping =
        res_address_space_find(address_space, unwinder->pc - unwinder->is_return);
    if (!mapping->code->cfi)
        return RES_OK;
    search s = {cache, address_space, unwinder, rule, mapping->code, .err = err};
    RES_TRY(res_cfi_describe_site(mapping->code->cfi, unwinder->pc - mapping->base,
                                  unwinder->is_return, &s.site, err));
    uint64_t sp = unwinder->registers.values[machine->sp];
    uint64_t found = 0;
    if (s.site.has_fixed_frame)
        RES_TRY(follow_prologue(&s, sp, &found));
    if (!found)
        RES_TRY(scan_stack(&s, sp, &found));
    if (found)
        res_registers_set(&unwinder->registers, machine->fp, found);
    return RES_OK;
}
