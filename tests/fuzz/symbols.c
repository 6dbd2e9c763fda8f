/* The targets that read a program's stack, its binary, and tables of symbols. */
#include "fuzz.h"

#include "capture/symbols/symbol_source.h"
#include "capture/unwind/unwinder.h"

#include <gelf.h>
#include <stdio.h>
#include <unistd.h>

enum { RULE_COUNT = 4, MAX_OPS = 16, MAX_FRAMES = 64, MAX_LOOK_UPS = 256 };

RES_DEFINE_SCOPED(res_binary, res_binary_close)
RES_DEFINE_SCOPED(res_cfi, res_cfi_close)

/* ---- The unwinder: a machine, registers, some rules, and then the stack ---- */

/* Near the stack, near zero, or anywhere. */
static uint64_t take_word(fuzz_bytes *in)
{
    uint64_t kind = fuzz_take(in, 1);
    return kind < 0x80 ? kind : kind < 0xc0 ? kind - 0xc0 : fuzz_take(in, 8);
}

static res_cfi_value take_value(fuzz_bytes *in, const res_machine *machine, Dwarf_Op *ops)
{
    res_cfi_value value = {.op_count = (uint8_t)(fuzz_take(in, 1) % MAX_OPS)};
    value.offset = (int32_t)take_word(in);
    value.base = (uint8_t)fuzz_take(in, 1);
    value.target = (uint8_t)(fuzz_take(in, 1) % machine->register_count);
    value.is_address = fuzz_take(in, 1) & 1;
    value.ops = value.op_count ? ops : NULL;
    for (size_t i = 0; i < value.op_count; i++) {
        ops[i] = (Dwarf_Op){.atom = (uint8_t)fuzz_take(in, 1), .offset = 3 * i};
        ops[i].number = take_word(in);
        ops[i].number2 = take_word(in);
    }
    return value;
}

typedef struct made_rule {
    res_cfi_rule rule;
    Dwarf_Op ops[RES_MAX_REGISTERS + 1][MAX_OPS];
} made_rule;

static void take_rule(fuzz_bytes *in, const res_machine *machine, made_rule *made)
{
    res_cfi_rule *rule = &made->rule;
    rule->kind = (res_cfi_kind)(fuzz_take(in, 1) % (RES_CFI_CLONE + 1));
    rule->return_register = (uint16_t)(fuzz_take(in, 1) % (RES_NO_REGISTER + 1));
    rule->value_count = (uint16_t)(fuzz_take(in, 1) % (machine->register_count + 1U));
    rule->cfa = take_value(in, machine, made->ops[RES_MAX_REGISTERS]);
    for (size_t i = 0; i < rule->value_count; i++)
        rule->values[i] = take_value(in, machine, made->ops[i]);
}

void fuzz_unwind(const uint8_t *bytes, size_t size)
{
    fuzz_bytes in = {bytes, size};
    uint64_t kind = fuzz_take(&in, 1);
    res_unwinder unwinder = {res_machine_find(kind & 1 ? "aarch64" : "x86_64", kind & 2)};
    uint64_t mask = ~take_word(&in);
    uint64_t values[64] = {0};
    for (size_t i = 0; i < RES_MAX_REGISTERS; i++)
        values[i] = take_word(&in);
    res_registers_from_perf(&unwinder.registers, unwinder.machine, mask, values);
    uint64_t highest_addr = take_word(&in);

    static made_rule rules[RULE_COUNT];
    for (size_t i = 0; i < RULE_COUNT; i++)
        take_rule(&in, unwinder.machine, &rules[i]);
    unwinder.stack = in.at;
    unwinder.stack_size = in.left;
    bool goes_on = res_unwind_start(&unwinder, highest_addr);
    for (size_t frame = 0; goes_on && frame < MAX_FRAMES; frame++) {
        size_t choice = unwinder.pc % (RULE_COUNT + 1);
        goes_on = res_unwind_step(&unwinder, choice < RULE_COUNT ? &rules[choice].rule : NULL) ==
                  RES_UNWIND_GOES_ON;
    }
}

/* ---- Symbols ---- */

static void look_up(res_symbols *symbols, uint64_t offset)
{
    const res_named_frame *frames;
    size_t count;
    res_error err = {0};
    if (!fuzz_accepts(res_symbols_look_up(symbols, offset, &frames, &count, &err), &err))
        return;
    FUZZ_CHECK(count <= RES_MAX_INLINE_DEPTH);
    for (size_t i = 0; i < count; i++) {
        const res_function *function = &frames[i].function;
        FUZZ_CHECK(strlen(function->name) + strlen(function->linkage_name) +
                       strlen(function->file) + strlen(frames[i].file) <
                   4 * (size_t)RES_MAX_TEXT_BYTES);
    }
}

static void unwind_at(res_cfi *cfi, const res_machine *machine, uint64_t offset)
{
    static const uint8_t stack[256] = {1, [8] = 2, [16] = 3};
    const res_cfi_rule *rule;
    FUZZ_MUST(res_cfi_find_rule(cfi, offset, offset & 1, &rule, &err));
    res_unwinder unwinder = {
        machine, {.known = (UINT64_C(1) << machine->register_count) - 1}, stack, sizeof stack};
    if (res_unwind_start(&unwinder, 0))
        res_unwind_step(&unwinder, rule);
}

static void look_through_code(const res_binary *binary)
{
    RES_SCOPED(res_elf_view_close) res_elf_view view = res_binary_view(binary);
    GElf_Ehdr file;
    if (!gelf_getehdr(view.elf, &file))
        return;
    const res_machine *machine = res_machine_find(
        file.e_machine == EM_AARCH64 ? "aarch64" : "x86_64", file.e_machine == EM_386);
    RES_SCOPED(res_symbols_close_scoped) res_symbols *symbols = NULL;
    RES_SCOPED(res_cfi_close_scoped) res_cfi *cfi = NULL;
    FUZZ_MUST(res_symbols_open_binary(binary, &symbols, &err));
    FUZZ_MUST(res_cfi_open(binary, machine, &cfi, &err));
    size_t count = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(view.elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;
        for (uint64_t at = 0; at < header.sh_size && count++ < MAX_LOOK_UPS; at += 7) {
            look_up(symbols, header.sh_offset + at);
            unwind_at(cfi, machine, header.sh_offset + at);
        }
    }
}

/* ELF symbols, stubs, DWARF entries, line tables and call frame information. */
void fuzz_binary(const uint8_t *bytes, size_t size)
{
    RES_SCOPED(fuzz_file_close) fuzz_file file = fuzz_file_create(bytes, size);
    RES_SCOPED(res_binary_close_scoped) res_binary *binary = NULL;
    static const res_binary_search search = {.symfs = "/"};
    res_binary_miss miss;
    FUZZ_MUST(res_binary_find(&search, &(res_binary_query){file.path, ""}, &binary, &miss, &err));
    if (binary)
        look_through_code(binary);
}

/* Lines begin with an address, around which we look. */
static void look_up_lines(res_symbols *symbols, const uint8_t *bytes, size_t size)
{
    RES_AUTO_FREE char *text = strndup((const char *)bytes, size);
    size_t count = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && count++ < MAX_LOOK_UPS;) {
        look_up(symbols, strtoull(line, NULL, 16) + count % 3 - 1);
        look_up(symbols, count * 0x40);
    }
}

void fuzz_symbol_table(const uint8_t *bytes, size_t size)
{
    static const char *const anchors[] = {"", "_text", "[m]"};
    RES_SCOPED(fuzz_file_close) fuzz_file file = fuzz_file_create(bytes, size);
    for (size_t i = 0; i < RES_COUNT_OF(anchors); i++) {
        RES_SCOPED(res_symbols_close_scoped) res_symbols *symbols = NULL;
        FUZZ_MUST(res_symbols_open_kallsyms(file.path, anchors[i], &symbols, &err));
        if (symbols)
            look_up_lines(symbols, bytes, size);
    }
}
