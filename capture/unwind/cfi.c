#include "capture/unwind/cfi.h"

#include "capture/symbols/elf_file.h"
#include "capture/symbols/frame_bounds.h"
#include "capture/symbols/go_binary.h"
#include "capture/unwind/aarch64_code.h"
#include "capture/unwind/go_frames.h"
#include "support/pool.h"
#include "support/text.h"

#include <dwarf.h>

/* A file's .debug_frame, opened when .eh_frame first has no answer. */
typedef struct debug_frames {
    Dwarf *dwarf;
    Dwarf_CFI *table;
} debug_frames;

struct res_cfi {
    const res_binary *binary;
    const res_machine *machine;
    res_elf_view view;
    res_elf_view debug_view;
    const uint8_t *image; /* NULL if the file is for another machine */
    size_t image_size;
    uint64_t entry_vaddr;
    Dwarf_CFI *eh_frame;
    res_go_table go_table;
    bool has_sought_debug_frames;
    debug_frames debug;
    res_pool rules;
    res_map rule_by_offset;
    bool has_read_bounds;
    res_address_ranges bounds; /* of functions */
    res_map site_by_offset;
    RES_VEC(res_cfi_site) sites;
};

res_status res_cfi_open(const res_binary *binary, const res_machine *machine, res_cfi **out,
                        res_error *err)
{
    res_cfi *cfi;
    RES_TRY(res_allocate(&cfi, 1, err));
    *cfi = (res_cfi){.binary = binary, .machine = machine};
    if (binary)
        cfi->view = res_binary_view(binary);
    GElf_Ehdr header;
    if (gelf_getehdr(cfi->view.elf, &header) && header.e_machine == machine->elf_machine) {
        cfi->image = (const uint8_t *)elf_rawfile(cfi->view.elf, &cfi->image_size);
        cfi->entry_vaddr = header.e_entry;
        cfi->eh_frame = dwarf_getcfi_elf(cfi->view.elf);
        res_go_table_read(&cfi->go_table, &cfi->view);
    }
    *out = cfi;
    return RES_OK;
}

void res_cfi_close(res_cfi *cfi)
{
    if (!cfi)
        return;
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->debug.dwarf);
    res_elf_view_close(&cfi->debug_view);
    res_elf_view_close(&cfi->view);
    res_pool_deinit(&cfi->rules);
    res_map_deinit(&cfi->rule_by_offset);
    res_vec_deinit(&cfi->bounds);
    res_map_deinit(&cfi->site_by_offset);
    res_vec_deinit(&cfi->sites);
    free(cfi);
}

/* ---- Finding the table's row ---- */

/* libdw inflates every debug section of a file that it opens, so look before asking it. */
static debug_frames open_debug_frames(const res_elf_view *view)
{
    GElf_Shdr header;
    if (!res_elf_find_section(view->elf, ".debug_frame", &header) || header.sh_type == SHT_NOBITS)
        return (debug_frames){0};
    Dwarf *dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    return (debug_frames){dwarf, dwarf_getcfi(dwarf)};
}

/* The caller frees the row. */
static Dwarf_Frame *find_row(res_cfi *cfi, uint64_t elf_vaddr)
{
    Dwarf_Frame *row;
    if (dwarf_cfi_addrframe(cfi->eh_frame, elf_vaddr, &row) == 0)
        return row;
    if (!cfi->has_sought_debug_frames && res_binary_is_intact(cfi->binary)) {
        cfi->has_sought_debug_frames = true;
        cfi->debug = open_debug_frames(&cfi->view);
        if (!cfi->debug.dwarf) {
            cfi->debug_view = res_binary_debug_view(cfi->binary);
            cfi->debug = open_debug_frames(&cfi->debug_view);
        }
    }
    return dwarf_cfi_addrframe(cfi->debug.table, elf_vaddr, &row) == 0 ? row : NULL;
}

/* ---- Compiling a row ---- */

static bool set_sum(res_cfi_value *value, uint64_t base, uint64_t offset)
{
    if (base > RES_CFI_CFA || (int64_t)offset != (int32_t)offset)
        return false;
    value->base = (uint8_t)base;
    value->offset = (int32_t)offset;
    return true;
}

/* Nearly every expression is a register or the CFA, plus a constant. */
static bool simplify(const Dwarf_Op *ops, size_t count, res_cfi_value *value)
{
    const Dwarf_Op *last = &ops[count - 1];
    bool starts_at_cfa = ops[0].atom == DW_OP_call_frame_cfa;
    if (count > 2 || (count == 2 && !starts_at_cfa))
        return false;
    if (last->atom == DW_OP_call_frame_cfa)
        return set_sum(value, RES_CFI_CFA, 0);
    if (last->atom == DW_OP_plus_uconst && starts_at_cfa)
        return set_sum(value, RES_CFI_CFA, last->number);
    if (last->atom >= DW_OP_breg0 && last->atom <= DW_OP_breg31)
        return set_sum(value, last->atom - (unsigned)DW_OP_breg0, last->number);
    if (last->atom == DW_OP_bregx && last->number < RES_MAX_REGISTERS)
        return set_sum(value, last->number, last->number2);
    if (last->atom == DW_OP_regx && last->number < RES_MAX_REGISTERS) {
        value->is_address = false;
        return set_sum(value, last->number, 0);
    }
    return false;
}

static res_status compile_value(res_cfi *cfi, const Dwarf_Op *ops, size_t count,
                                res_cfi_value *value, res_error *err)
{
    if (count && ops[count - 1].atom == DW_OP_stack_value) {
        value->is_address = false;
        count--;
    }
    value->base = RES_NO_REGISTER;
    if (count == 0 || count > UINT8_MAX || simplify(ops, count, value))
        return RES_OK;
    value->ops = res_arena_copy(&cfi->rules.arena, ops, count * sizeof *ops);
    value->op_count = (uint8_t)count;
    return value->ops ? RES_OK : res_fail_memory(err);
}

static res_status compile_register(res_cfi *cfi, Dwarf_Frame *row, uint8_t number,
                                   res_cfi_rule *rule, res_error *err)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(row, number, room, &ops, &count) != 0)
        return RES_OK;
    if (count == 0) {
        /* libdw calls an untouched rbx undefined, so only the return address is believed. */
        if (ops && number == rule->return_register)
            rule->kind = RES_CFI_ENTRY;
        return RES_OK;
    }
    res_cfi_value value = {.target = number, .is_address = true};
    RES_TRY(compile_value(cfi, ops, count, &value, err));
    bool is_implied = number == cfi->machine->sp && value.base == RES_CFI_CFA && !value.offset &&
                      !value.is_address;
    if (!is_implied)
        rule->values[rule->value_count++] = value;
    return RES_OK;
}

static res_status compile_row(res_cfi *cfi, Dwarf_Frame *row, res_cfi_rule *rule, res_error *err)
{
    bool is_signal = false;
    int return_register = dwarf_frame_info(row, NULL, NULL, &is_signal);
    bool is_tracked = return_register >= 0 && return_register < cfi->machine->register_count;
    rule->return_register = is_tracked ? (uint8_t)return_register : RES_NO_REGISTER;
    rule->kind = is_signal ? RES_CFI_SIGNAL : RES_CFI_CALL;
    Dwarf_Op *ops = NULL;
    size_t count;
    if (dwarf_frame_cfa(row, &ops, &count) != 0)
        count = 0;
    RES_TRY(compile_value(cfi, ops, count, &rule->cfa, err));
    for (uint8_t number = 0; number < cfi->machine->register_count; number++)
        RES_TRY(compile_register(cfi, row, number, rule, err));
    return RES_OK;
}

/* ---- Code that toolchains leave without CFI ---- */

static bool has_code(const res_cfi *cfi, uint64_t file_offset, const char *code, size_t size)
{
    return file_offset <= cfi->image_size && size <= cfi->image_size - file_offset &&
           memcmp(cfi->image + file_offset, code, size) == 0;
}

/* For code that has saved nothing, and has pushed `words` since it was called. */
static void draft_frameless(const res_machine *machine, int32_t words, res_cfi_rule *rule)
{
    rule->cfa = (res_cfi_value){.base = machine->sp, .offset = words * machine->word_size};
    rule->return_register = machine->link;
    if (machine->link != RES_NO_REGISTER)
        return;
    rule->cfa.offset += machine->word_size;
    rule->return_register = machine->pc;
    rule->values[rule->value_count++] = (res_cfi_value){.target = machine->pc,
                                                        .base = RES_CFI_CFA,
                                                        .offset = -machine->word_size,
                                                        .is_address = true};
}

/* The kernel's trampoline on AArch64, under which lie a siginfo and a ucontext. */
static bool draft_sigreturn(const res_cfi *cfi, uint64_t file_offset, res_cfi_rule *rule)
{
    enum { SAVED_REGISTERS_AT = 312 };
    static const char MOV_X8_139_SVC[] = "\x68\x11\x80\xd2\x01\x00\x00\xd4";
    if (cfi->machine->elf_machine != EM_AARCH64 ||
        !(has_code(cfi, file_offset, MOV_X8_139_SVC, 8) ||
          has_code(cfi, file_offset - 4, MOV_X8_139_SVC, 8)))
        return false;
    *rule = (res_cfi_rule){.cfa = {.base = cfi->machine->sp, .offset = SAVED_REGISTERS_AT},
                           .kind = RES_CFI_SIGNAL,
                           .return_register = cfi->machine->pc};
    for (uint8_t number = 0; number < cfi->machine->register_count; number++)
        rule->values[rule->value_count++] = (res_cfi_value){
            .target = number, .base = RES_CFI_CFA, .offset = number * 8, .is_address = true};
    return true;
}

/* The dynamic loader's _start, which calls the loader and then the constructors. */
static bool draft_entry(res_cfi *cfi, uint64_t elf_vaddr, res_cfi_rule *rule)
{
    enum { START_CODE_BYTES = 80 };
    if (!cfi->entry_vaddr || elf_vaddr - cfi->entry_vaddr >= START_CODE_BYTES)
        return false;
    RES_AUTO_FREE Dwarf_Frame *entry_row = find_row(cfi, cfi->entry_vaddr);
    if (!entry_row)
        rule->kind = RES_CFI_ENTRY;
    return !entry_row;
}

/* glibc ends clone's CFI before the system call, since the two threads need different rules. */
static bool draft_clone(const res_cfi *cfi, uint64_t file_offset, res_cfi_rule *rule)
{
    enum { UNCOVERED_BYTES = 10 };
    static const char SYSCALL_TEST_RAX[] = "\x0f\x05\x48\x85\xc0";
    for (uint64_t back = 0; cfi->machine->elf_machine == EM_X86_64 && back < UNCOVERED_BYTES;
         back++) {
        if (has_code(cfi, file_offset - back, SYSCALL_TEST_RAX, 5)) {
            rule->kind = RES_CFI_CLONE;
            draft_frameless(cfi->machine, 0, rule);
            return true;
        }
    }
    return false;
}

/* What a lazy x86 stub has pushed: the symbol's number, and then in the first stub the module. */
static int32_t words_pushed_in_plt(uint64_t position)
{
    if (position < 16)
        return position < 6 ? 1 : 2;
    return position % 16 >= 11;
}

static bool draft_stub(const res_cfi *cfi, uint64_t elf_vaddr, res_cfi_rule *rule)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(cfi->view.elf, section));) {
        GElf_Shdr header;
        const char *name = res_elf_section_header(cfi->view.elf, section, &header);
        uint64_t position = elf_vaddr - header.sh_addr;
        if (!(header.sh_flags & SHF_EXECINSTR) || position >= header.sh_size)
            continue;
        bool is_stub = res_text_starts_with(name, ".plt") || res_text_equals(name, ".iplt");
        bool is_first_instruction =
            position == 0 && (res_text_equals(name, ".init") || res_text_equals(name, ".fini"));
        bool is_lazy = cfi->machine->link == RES_NO_REGISTER && res_text_equals(name, ".plt") &&
                       has_code(cfi, header.sh_offset + 1, "\x35", 1);
        if (is_stub || is_first_instruction)
            draft_frameless(cfi->machine, is_lazy ? words_pushed_in_plt(position) : 0, rule);
        return is_stub || is_first_instruction;
    }
    return false;
}

/* At these instructions the frame pointer is still, or again, the caller's. */
static bool draft_function_edge(const res_cfi *cfi, uint64_t file_offset, res_cfi_rule *rule)
{
    static const char ENDBR64[] = "\xf3\x0f\x1e\xfa";
    static const char PUSH_AND_SET_RBP[] = "\x55\x48\x89\xe5";
    static const char RET[] = "\xc3";
    if (cfi->machine->elf_machine != EM_X86_64)
        return false;
    bool has_pushed = has_code(cfi, file_offset - 1, PUSH_AND_SET_RBP, 4);
    if (!has_pushed && !has_code(cfi, file_offset, ENDBR64, 4) &&
        !has_code(cfi, file_offset, PUSH_AND_SET_RBP, 4) && !has_code(cfi, file_offset, RET, 1))
        return false;
    draft_frameless(cfi->machine, has_pushed, rule);
    return true;
}

static bool draft_aarch64_leaf(const res_cfi *cfi, uint64_t file_offset, res_cfi_rule *rule)
{
    if (cfi->machine->elf_machine != EM_AARCH64 ||
        !res_aarch64_is_frameless(cfi->image, cfi->image_size, file_offset))
        return false;
    draft_frameless(cfi->machine, 0, rule);
    return true;
}

static bool draft_leaf(const res_cfi *cfi, uint64_t file_offset, uint64_t elf_vaddr,
                       res_cfi_rule *rule)
{
    return draft_clone(cfi, file_offset, rule) || draft_stub(cfi, elf_vaddr, rule) ||
           draft_function_edge(cfi, file_offset, rule) ||
           draft_aarch64_leaf(cfi, file_offset, rule);
}

/* Thousands of addresses share a few hundred rules, which then stay in the processor's cache. */
static res_status keep(res_cfi *cfi, const res_cfi_rule *rule, const res_cfi_rule **out,
                       res_error *err)
{
    uint32_t id;
    size_t size = offsetof(res_cfi_rule, values) + rule->value_count * sizeof *rule->values;
    RES_TRY(res_pool_intern(&cfi->rules, rule, size, &id, err));
    *out = (const res_cfi_rule *)(const void *)cfi->rules.entries.items[id];
    return RES_OK;
}

/* A system call that never returns, such as sigreturn, may be the last instruction of its
 * function, and a sample within it has the address that follows. */
static Dwarf_Frame *find_row_of_system_call(res_cfi *cfi, uint64_t file_offset, uint64_t elf_vaddr)
{
    static const char SYSCALL[] = "\x0f\x05";
    bool follows_call =
        cfi->machine->elf_machine == EM_X86_64 && has_code(cfi, file_offset - 2, SYSCALL, 2);
    return follows_call ? find_row(cfi, elf_vaddr - 1) : NULL;
}

static res_status compile(res_cfi *cfi, uint64_t file_offset, bool is_return,
                          const res_cfi_rule **rule, res_error *err)
{
    *rule = NULL;
    /* A call that never returns may be the last instruction of its function. */
    uint64_t elf_vaddr;
    if (!cfi->image || !res_binary_elf_vaddr(cfi->binary, file_offset - is_return, &elf_vaddr))
        return RES_OK;
    res_cfi_rule drafted = {0};
    /* Go's .debug_frame does not say where a stack begins, or where the runtime switches them. */
    if (res_go_draft_rule(&cfi->go_table, cfi->machine, elf_vaddr, &drafted))
        return keep(cfi, &drafted, rule, err);
    RES_AUTO_FREE Dwarf_Frame *row = find_row(cfi, elf_vaddr);
    /* Reading the code of a file that has been overwritten could raise SIGBUS. */
    bool needs_code = !row || cfi->machine->elf_machine == EM_AARCH64;
    if (needs_code && res_binary_is_intact(cfi->binary)) {
        if (draft_sigreturn(cfi, file_offset, &drafted) ||
            (!row && draft_entry(cfi, elf_vaddr, &drafted)) ||
            (!row && !is_return && draft_leaf(cfi, file_offset, elf_vaddr, &drafted)))
            return keep(cfi, &drafted, rule, err);
        if (!row && !is_return)
            row = find_row_of_system_call(cfi, file_offset, elf_vaddr);
    }
    return row ? res_cfi_compile_row(cfi, row, rule, err) : RES_OK;
}

res_status res_cfi_find_rule(res_cfi *cfi, uint64_t file_offset, bool is_return,
                             const res_cfi_rule **rule, res_error *err)
{
    static const uint32_t NO_RULE = UINT32_MAX;
    uint64_t key = file_offset << 1 | is_return;
    uint32_t id;
    if (res_map_get(&cfi->rule_by_offset, key, &id)) {
        *rule = id == NO_RULE ? NULL : (const void *)cfi->rules.entries.items[id];
        return RES_OK;
    }
    RES_TRY(compile(cfi, file_offset, is_return, rule, err));
    return res_map_put(&cfi->rule_by_offset, key, *rule ? res_pool_entry_id(*rule) : NO_RULE, err);
}

res_status res_cfi_compile_row(res_cfi *cfi, Dwarf_Frame *row, const res_cfi_rule **rule,
                               res_error *err)
{
    res_cfi_rule drafted = {0};
    RES_TRY(compile_row(cfi, row, &drafted, err));
    return keep(cfi, &drafted, rule, err);
}

res_status res_cfi_compile_pushes(res_cfi *cfi, int32_t words, bool has_saved_fp,
                                  const res_cfi_rule **rule, res_error *err)
{
    res_cfi_rule drafted = {0};
    draft_frameless(cfi->machine, words, &drafted);
    if (has_saved_fp)
        drafted.values[drafted.value_count++] =
            (res_cfi_value){.target = cfi->machine->fp,
                            .base = RES_CFI_CFA,
                            .offset = -2 * cfi->machine->word_size,
                            .is_address = true};
    return keep(cfi, &drafted, rule, err);
}

/* ---- Sites ---- */

static res_status read_site(res_cfi *cfi, uint64_t file_offset, bool is_return, res_cfi_site *site,
                            res_error *err)
{
    uint64_t elf_vaddr;
    if (!cfi->image || !res_binary_is_intact(cfi->binary) ||
        !res_binary_elf_vaddr(cfi->binary, file_offset - is_return, &elf_vaddr))
        return RES_OK;
    site->call = res_x86_64_call_before(cfi->image, cfi->image_size, file_offset, &site->callee);
    if (!cfi->has_read_bounds)
        RES_TRY(res_frame_bounds_read(&cfi->bounds, &cfi->view, err));
    cfi->has_read_bounds = true;
    const res_address_range *function = res_address_ranges_find(&cfi->bounds, elf_vaddr);
    if (!function)
        return RES_OK;
    uint64_t start = file_offset - is_return - (elf_vaddr - function->start);
    uint64_t size = function->end - function->start;
    if (start > cfi->image_size || size > cfi->image_size - start)
        return RES_OK;
    site->function = start;
    site->may_push_arguments =
        is_return && res_x86_64_may_push_arguments(cfi->image + start, file_offset - start);
    site->has_fixed_frame =
        res_x86_64_reserved_bytes(cfi->image + start, size, &site->reserved_bytes);
    return RES_OK;
}

res_status res_cfi_describe_site(res_cfi *cfi, uint64_t file_offset, bool is_return,
                                 res_cfi_site *site, res_error *err)
{
    uint64_t key = file_offset << 1 | is_return;
    uint32_t index = (uint32_t)cfi->sites.count;
    if (!res_map_get(&cfi->site_by_offset, key, &index)) {
        res_cfi_site read = {0};
        RES_TRY(read_site(cfi, file_offset, is_return, &read, err));
        RES_TRY(res_vec_push(&cfi->sites, read, err));
        RES_TRY(res_map_put(&cfi->site_by_offset, key, index, err));
    }
    *site = cfi->sites.items[index];
    return RES_OK;
}
