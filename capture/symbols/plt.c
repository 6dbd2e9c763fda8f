/* A stub jumps through a slot of the GOT, and that slot's relocation names the target. The order
 * of stubs and relocations differs between linkers, so the jumps are decoded. */
#include "capture/symbols/plt.h"

#include "support/text.h"

#include <endian.h>

typedef struct reading {
    res_plt *plt;
    const res_elf_view *view;
    const res_symtab *symtab;
    unsigned machine;
    uint64_t got_vaddr; /* what %ebx holds in i386 code */
    res_map stub_of_slot;
} reading;

/* Code from some address to the end of its section. */
typedef struct code {
    const uint8_t *bytes;
    size_t size;
    uint64_t vaddr;
} code;

void res_plt_deinit(res_plt *plt)
{
    res_vec_deinit(&plt->ranges);
    res_vec_deinit(&plt->targets);
}

/* 0 past the end, which is no instruction that is looked for. */
static uint32_t word_at(const code *stub, size_t at)
{
    uint32_t word = 0;
    if (at < stub->size)
        memcpy(&word, stub->bytes + at, stub->size - at < 4 ? stub->size - at : 4);
    return le32toh(word);
}

/* The decoders return the stub's size, or 0 if none begins here. */
static size_t decode_x86(const reading *r, const code *stub, uint64_t *slot)
{
    const uint32_t endbr = 0xfa1e0ff3;
    const uint32_t endbr_is_32_bit = 0x01000000;
    enum { BND = 0xf2, JUMP = 0x25ff, JUMP_EBX = 0xa3ff, PUSH = 0x68 };
    size_t at = (word_at(stub, 0) & ~endbr_is_32_bit) == endbr ? 4 : 0;
    bool has_endbr = at != 0;
    at += (word_at(stub, at) & 0xff) == BND;
    uint32_t opcode = word_at(stub, at) & 0xffff;
    uint32_t operand = word_at(stub, at + 2);
    at += 6;
    if (opcode == JUMP && r->machine == EM_X86_64)
        *slot = stub->vaddr + at + (uint64_t)(int32_t)operand;
    else if (r->machine == EM_386 && (opcode == JUMP || opcode == JUMP_EBX))
        *slot = (uint32_t)(operand + (opcode == JUMP_EBX ? r->got_vaddr : 0));
    else
        return 0;
    return has_endbr || (word_at(stub, at) & 0xff) == PUSH ? 16 : 8;
}

static size_t decode_aarch64(const code *stub, uint64_t *slot)
{
    const uint32_t bti_c = 0xd503245f;
    const uint32_t branch_x17 = 0xd61f0220;
    size_t at = word_at(stub, 0) == bti_c ? 4 : 0;
    uint32_t adrp_x16 = word_at(stub, at);
    uint32_t load_x17 = word_at(stub, at + 4);
    if ((adrp_x16 & 0x9f00001f) != 0x90000010 || (load_x17 & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (adrp_x16 >> 5 & 0x7ffff) << 2 | (adrp_x16 >> 29 & 3);
    uint64_t sign = 1U << 20;
    *slot = (((stub->vaddr + at) >> 12) + (pages ^ sign) - sign) << 12;
    *slot += (uint64_t)(load_x17 >> 10 & 0xfff) * 8;
    return word_at(stub, 12) == branch_x17 ? 16 : 24;
}

static res_status find_stubs(reading *r, code rest, res_error *err)
{
    bool is_aarch64 = r->machine == EM_AARCH64;
    while (rest.size) {
        uint64_t slot;
        size_t size = is_aarch64 ? decode_aarch64(&rest, &slot) : decode_x86(r, &rest, &slot);
        if (size) {
            uint32_t id = (uint32_t)r->plt->targets.count;
            RES_TRY(res_vec_push(&r->plt->targets, NULL, err));
            RES_TRY(
                res_address_ranges_add(&r->plt->ranges, rest.vaddr, rest.vaddr + size, id, err));
            RES_TRY(res_map_put(&r->stub_of_slot, slot, id, err));
        }
        size_t step = size ? size : 8;
        step = step < rest.size ? step : rest.size;
        rest = (code){rest.bytes + step, rest.size - step, rest.vaddr + step};
    }
    return RES_OK;
}

/* i386 keeps a relocation's addend in the slot itself. */
static uint32_t slot_content(const reading *r, uint64_t slot)
{
    static const char *const names[] = {".got.plt", ".got"};
    for (size_t i = 0; i < RES_COUNT_OF(names); i++) {
        GElf_Shdr header;
        Elf_Scn *section = res_elf_find_section(r->view->elf, names[i], &header);
        Elf_Data *data = section && slot - header.sh_addr < header.sh_size
                             ? res_elf_view_read(r->view, section)
                             : NULL;
        if (data)
            return word_at(&(code){data->d_buf, data->d_size, 0}, slot - header.sh_addr);
    }
    return 0;
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *out)
{
    GElf_Rel short_form;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, out);
    if (!gelf_getrel(data, index, &short_form))
        return false;
    *out = (GElf_Rela){short_form.r_offset, short_form.r_info, 0};
    return true;
}

/* Without a symbol, the addend is the function that chooses the target, and bears its name. */
static const char *indirect_target(const reading *r, const GElf_Rela *relocation)
{
    uint64_t resolver = r->machine == EM_386 ? slot_content(r, relocation->r_offset)
                                             : (uint64_t)relocation->r_addend;
    const res_elf_symbol *symbol = res_symtab_find(r->symtab, resolver);
    return symbol && symbol->start == resolver ? symbol->indirect_name : NULL;
}

static void name_stubs(reading *r, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Scn *linked = elf_getscn(r->view->elf, header->sh_link);
    res_symbol_section symbols = r->symtab->last_read;
    bool has_symbols =
        linked && (linked == symbols.section || res_symbol_section_open(&symbols, r->view, linked));
    Elf_Data *data = res_elf_view_read(r->view, section);
    GElf_Rela relocation;
    for (int i = 0; data && get_relocation(data, i, &relocation); i++) {
        uint32_t id;
        GElf_Sym symbol;
        if (!res_map_get(&r->stub_of_slot, relocation.r_offset, &id))
            continue;
        size_t index = GELF_R_SYM(relocation.r_info);
        if (index == 0)
            r->plt->targets.items[id] = indirect_target(r, &relocation);
        else if (has_symbols)
            r->plt->targets.items[id] = res_symbol_section_get(&symbols, index, &symbol);
    }
}

static res_status read_sections(reading *r, res_error *err)
{
    Elf *elf = r->view->elf;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = res_elf_section_header(elf, section, &header);
        bool has_stubs = res_text_starts_with(name, ".plt") || res_text_equals(name, ".iplt");
        Elf_Data *data = has_stubs ? res_elf_view_read(r->view, section) : NULL;
        if (data)
            RES_TRY(find_stubs(r, (code){data->d_buf, data->d_size, header.sh_addr}, err));
    }
    for (Elf_Scn *section = NULL; r->plt->targets.count && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
            (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
            name_stubs(r, section, &header);
    res_address_ranges_sort(&r->plt->ranges);
    return RES_OK;
}

res_status res_plt_read(res_plt *plt, const res_elf_view *view, const res_symtab *symtab,
                        res_error *err)
{
    GElf_Ehdr header;
    GElf_Shdr got;
    if (!gelf_getehdr(view->elf, &header))
        return RES_OK;
    reading r = {plt, view, symtab, header.e_machine};
    if (res_elf_find_section(view->elf, ".got.plt", &got) ||
        res_elf_find_section(view->elf, ".got", &got))
        r.got_vaddr = got.sh_addr;
    res_status status = read_sections(&r, err);
    res_map_deinit(&r.stub_of_slot);
    return status;
}
