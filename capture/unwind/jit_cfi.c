#include "capture/unwind/jit_cfi.h"

#include <string.h>

/* libdw reads call frame information only from ELF, so the table gets the least file around it. */
typedef struct frame_file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
    uint8_t table[];
} frame_file;

static void describe_table(frame_file *file, const res_machine *machine, uint64_t vaddr,
                           size_t size)
{
    *file = (frame_file){.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                                ELFDATA2LSB, EV_CURRENT},
                                    .e_type = ET_DYN,
                                    .e_machine = machine->elf_machine,
                                    .e_version = EV_CURRENT,
                                    .e_shoff = offsetof(frame_file, sections),
                                    .e_ehsize = sizeof file->header,
                                    .e_shentsize = sizeof *file->sections,
                                    .e_shnum = RES_COUNT_OF(file->sections),
                                    .e_shstrndx = 1},
                         .sections = {[1] = {.sh_type = SHT_STRTAB,
                                             .sh_offset = offsetof(frame_file, names),
                                             .sh_size = sizeof file->names},
                                      [2] = {.sh_name = 1,
                                             .sh_type = SHT_PROGBITS,
                                             .sh_addr = vaddr,
                                             .sh_offset = offsetof(frame_file, table),
                                             .sh_size = size}},
                         .names = "\0.eh_frame"};
}

static res_status compile_from_table(res_cfi *cfi, const res_machine *machine, res_jitdump *dump,
                                     const res_jit_code *code, uint64_t offset,
                                     const res_cfi_rule **rule, res_error *err)
{
    enum { CODE_VADDR = 0x1000, TABLE_ALIGNMENT = 8 };
    const uint8_t *table;
    size_t size;
    RES_TRY(res_jitdump_read_frames(dump, code, &table, &size, err));
    if (!size || machine->word_size != sizeof(Elf64_Addr))
        return RES_OK;
    RES_AUTO_FREE frame_file *file = malloc(sizeof *file + size);
    if (!file)
        return res_fail_memory(err);
    uint64_t padded_size = (code->size + TABLE_ALIGNMENT - 1) / TABLE_ALIGNMENT * TABLE_ALIGNMENT;
    describe_table(file, machine, CODE_VADDR + padded_size, size);
    memcpy(file->table, table, size);

    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file, sizeof *file + size);
    Dwarf_CFI *frames = dwarf_getcfi_elf(elf);
    Dwarf_Frame *row;
    res_status status = RES_OK;
    if (dwarf_cfi_addrframe(frames, CODE_VADDR + offset, &row) == 0) {
        status = res_cfi_compile_row(cfi, row, rule, err);
        free(row);
    }
    dwarf_cfi_end(frames);
    elf_end(elf);
    return status;
}

/* CPython's trampolines on x86-64 are told apart by their size. Each may begin with endbr64.
 *
 *     sub $8, %rsp;              call *%rcx;  add $8, %rsp;  ret      11 bytes
 *     push %rbp; mov %rsp, %rbp; call *%rcx;  pop %rbp;      ret       8 bytes */
static res_status compile_trampoline(res_cfi *cfi, uint64_t size, uint64_t offset,
                                     const res_cfi_rule **rule, res_error *err)
{
    enum { SUBTRACTING_BYTES = 11, PUSHING_BYTES = 8, ENDBR64_BYTES = 4, SUB_BYTES = 4 };
    bool pushes = size == PUSHING_BYTES || size == PUSHING_BYTES + ENDBR64_BYTES;
    if (!pushes && size != SUBTRACTING_BYTES && size != SUBTRACTING_BYTES + ENDBR64_BYTES)
        return RES_OK;
    uint64_t body = size - (pushes ? PUSHING_BYTES - 1 : SUBTRACTING_BYTES - SUB_BYTES);
    bool has_frame = offset >= body && offset < size - 1;
    return res_cfi_compile_pushes(cfi, has_frame, has_frame && pushes, rule, err);
}

/* At these instructions the frame pointer is still, or again, the caller's. */
static res_status compile_edge(res_cfi *cfi, res_jitdump *dump, const res_jit_code *code,
                               uint64_t offset, const res_cfi_rule **rule, res_error *err)
{
    static const char PUSH_AND_SET_RBP[] = "\x55\x48\x89\xe5";
    uint8_t bytes[1 + 4] = {0}; /* from the one before the address */
    res_jitdump_read_code(dump, code, offset - (offset > 0), bytes + !offset,
                          sizeof bytes - !offset);
    bool has_pushed = memcmp(bytes, PUSH_AND_SET_RBP, 4) == 0;
    bool is_ret = bytes[1] == 0xc3 || bytes[1] == 0xc2;
    if (!has_pushed && !is_ret && memcmp(bytes + 1, PUSH_AND_SET_RBP, 4) != 0)
        return RES_OK;
    return res_cfi_compile_pushes(cfi, has_pushed, false, rule, err);
}

res_status res_jit_cfi_compile(res_cfi *cfi, const res_machine *machine, res_jitdump *dump,
                               const res_jit_code *code, uint64_t offset, bool is_return,
                               const res_cfi_rule **rule, res_error *err)
{
    *rule = NULL;
    bool is_x86_64 = machine->elf_machine == EM_X86_64;
    if (is_x86_64 && code->function->is_python)
        RES_TRY(compile_trampoline(cfi, code->size, offset, rule, err));
    if (!*rule && dump)
        RES_TRY(compile_from_table(cfi, machine, dump, code, offset - is_return, rule, err));
    if (!*rule && dump && is_x86_64 && !is_return)
        RES_TRY(compile_edge(cfi, dump, code, offset, rule, err));
    return RES_OK;
}
