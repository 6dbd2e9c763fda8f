#include "capture/unwind/go_frames.h"

#include "support/text.h"

static bool is_one_of(const char *name, const char *const *runtime_names)
{
    return res_text_starts_with(name, "runtime.") &&
           res_text_is_among(name + strlen("runtime."), runtime_names);
}

/* The stacks of a goroutine, a thread and the scheduler begin with these. */
static bool is_entry(const char *name)
{
    static const char *const names[] = {"goexit", "mstart", "rt0_go", "mcall", NULL};
    return is_one_of(name, names);
}

/* Before Go 1.17 there are no flags to say so. */
static bool has_caller_on_other_stack(const res_go_function *function)
{
    static const char *const names[] = {
        "systemstack",        "morestack", "asmcgocall", "cgocallback",
        "cgocallback_gofunc", "gogo",      "jmpdefer",   "nanotime1",
        "walltime1",          "sigtramp",  "clone",      NULL};
    return function->flags & (RES_GO_TOP_FRAME | RES_GO_WRITES_SP) ||
           (!function->flags && is_one_of(function->name, names));
}

bool res_go_draft_rule(const res_go_table *table, const res_machine *machine, uint64_t elf_vaddr,
                       res_cfi_rule *rule)
{
    res_go_function function;
    if (!res_go_table_find(table, elf_vaddr, &function) || !*function.name)
        return false;
    int32_t size = res_go_frame_size(table, &function, elf_vaddr);
    if (size < 0 || size > INT32_MAX - machine->word_size)
        return false;
    bool has_link = machine->link != RES_NO_REGISTER;
    /* A signal makes it seem that the interrupted code called this, with a frame that the table
     * does not list where there is a link register. */
    bool is_injected = res_text_equals(function.name, "runtime.asyncPreempt");
    rule->kind = is_entry(function.name) ? RES_CFI_ENTRY
                 : is_injected           ? RES_CFI_SIGNAL
                                         : RES_CFI_CALL;
    rule->return_register = has_link ? machine->link : machine->pc;
    rule->cfa =
        (res_cfi_value){.base = machine->sp, .offset = has_link ? size : size + machine->word_size};
    if (has_caller_on_other_stack(&function) || (is_injected && has_link))
        rule->cfa.base = RES_NO_REGISTER;
    if (has_link && size == 0)
        return true;
    /* The link register is saved at the bottom of the frame. */
    rule->values[rule->value_count++] =
        (res_cfi_value){.target = (uint8_t)rule->return_register,
                        .base = RES_CFI_CFA,
                        .offset = has_link ? -size : -machine->word_size,
                        .is_address = true};
    return true;
}
