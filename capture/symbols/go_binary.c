#include "capture/symbols/go_binary.h"

#include <endian.h>

/* Words of the runtime's `moduledata`. The one that we need last has moved between releases. */
enum { MODULE_TEXT = 22, MODULE_FUNCTION_DATA_FROM = 38, MODULE_FUNCTION_DATA_UP_TO = 48 };

/* Some linkers leave the pointers of position-independent code to the loader. The section is a
 * private copy, so they can be filled in. */
static void relocate(const res_elf_view *view, const GElf_Shdr *target, uint8_t *bytes)
{
    GElf_Ehdr file;
    if (!gelf_getehdr(view->elf, &file) || file.e_ident[EI_DATA] != ELFDATA2LSB ||
        (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64) || target->sh_size < 8)
        return;
    uint64_t relative = file.e_machine == EM_X86_64 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(view->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = res_elf_view_read(view, section);
        GElf_Rela item;
        for (int i = 0; gelf_getrela(data, i, &item); i++) {
            uint64_t position = item.r_offset - target->sh_addr;
            uint64_t value = htole64((uint64_t)item.r_addend);
            if (GELF_R_TYPE(item.r_info) == relative && position <= target->sh_size - sizeof value)
                memcpy(bytes + position, &value, sizeof value);
        }
    }
}

/* Empty if the section is NULL or not all there. */
static res_dwarf_cursor read_section(const res_elf_view *view, Elf_Scn *section,
                                     const GElf_Shdr *header)
{
    if (!res_elf_view_pin(view, section))
        return (res_dwarf_cursor){0};
    uint8_t *bytes = (uint8_t *)view->mapping + header->sh_offset;
    if (header->sh_flags & SHF_WRITE)
        relocate(view, header, bytes);
    return (res_dwarf_cursor){bytes, bytes + header->sh_size,
                              elf_getident(view->elf, NULL)[EI_DATA] == ELFDATA2MSB};
}

/* The next section of loaded data after `section`, which is NULL at first. */
static Elf_Scn *next_data(const res_elf_view *view, Elf_Scn *section, GElf_Shdr *header)
{
    while ((section = elf_nextscn(view->elf, section))) {
        if (gelf_getshdr(section, header) && header->sh_type == SHT_PROGBITS &&
            (header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC)
            break;
    }
    return section;
}

static uint64_t word_of(const res_go_table *table, res_dwarf_cursor module, size_t index)
{
    return res_dwarf_item(module, index, table->word_size);
}

/* The record begins with the address of the table, and since Go 1.16 that of its names. */
static res_dwarf_cursor find_module(const res_elf_view *view, const res_go_table *table,
                                    uint64_t table_vaddr, uint64_t names_vaddr)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = next_data(view, section, &header));) {
        if (!(header.sh_flags & SHF_WRITE) || table_vaddr - header.sh_addr < header.sh_size)
            continue;
        res_dwarf_cursor in = read_section(view, section, &header);
        for (; res_dwarf_left(&in); res_dwarf_take(&in, table->word_size)) {
            if (word_of(table, in, 0) == table_vaddr &&
                (table->layout == RES_GO_1_2 || word_of(table, in, 1) == names_vaddr))
                return in;
        }
    }
    return (res_dwarf_cursor){0};
}

static bool open_at(res_go_table *table, const res_elf_view *view, res_dwarf_cursor bytes,
                    uint64_t elf_vaddr)
{
    res_go_table read;
    if (!res_go_table_open(&read, bytes))
        return false;
    read.module =
        find_module(view, &read, elf_vaddr, elf_vaddr + (uint64_t)(read.names.at - bytes.at));
    /* Since Go 1.26, the header leaves this out. */
    if (read.layout >= RES_GO_1_18 && !read.text_vaddr &&
        !(read.text_vaddr = word_of(&read, read.module, MODULE_TEXT)))
        return false;
    *table = read;
    return true;
}

/* A C linker merges the table of position-independent code with other data, and llvm-strip can
 * garble the names of all sections. */
static bool search_data(res_go_table *table, const res_elf_view *view)
{
    enum { ALIGNMENT = 4, MOST_TRIES = 8 };
    size_t tries = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = next_data(view, section, &header));) {
        res_dwarf_cursor bytes = read_section(view, section, &header);
        for (size_t at = 0; at + ALIGNMENT <= res_dwarf_left(&bytes) && tries < MOST_TRIES;
             at += ALIGNMENT) {
            res_go_table trial;
            if (bytes.at[at + 1] != 0xff || !res_go_table_open(&trial, res_dwarf_from(bytes, at)))
                continue;
            tries++;
            /* The table of a program that is carried as data has no record that points to it. */
            if (open_at(&trial, view, res_dwarf_from(bytes, at), header.sh_addr + at) &&
                trial.module.at) {
                *table = trial;
                return true;
            }
        }
    }
    return false;
}

static bool is_from_go(const res_elf_view *view)
{
    enum { OWNER_AT = 12 };
    GElf_Shdr header;
    if (res_elf_find_section(view->elf, ".noptrdata", &header) && header.sh_type == SHT_PROGBITS)
        return true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(view->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE)
            continue;
        res_dwarf_cursor note = res_dwarf_from(read_section(view, section, &header), OWNER_AT);
        if (strcmp(res_dwarf_text(&note), "Go") == 0)
            return next_data(view, NULL, &header) != NULL;
    }
    return false;
}

bool res_go_table_read(res_go_table *table, const res_elf_view *view)
{
    static const char *const homes[] = {".gopclntab", ".data.rel.ro.gopclntab"};
    GElf_Shdr header;
    *table = (res_go_table){0};
    /* A debug file has the sections, and nothing in them. */
    for (size_t i = 0; i < RES_COUNT_OF(homes); i++) {
        Elf_Scn *section = res_elf_find_section(view->elf, homes[i], &header);
        if (section)
            return header.sh_type == SHT_NOBITS ||
                   open_at(table, view, read_section(view, section, &header), header.sh_addr);
    }
    return !is_from_go(view) || search_data(table, view);
}

static bool try_inline_trees(res_go_table *table, const res_elf_view *view)
{
    uint64_t elf_vaddr;
    GElf_Shdr header;
    if (!res_go_table_any_inline_tree(table, &elf_vaddr))
        return true;
    Elf_Scn *section = next_data(view, NULL, &header);
    while (section && elf_vaddr - header.sh_addr >= header.sh_size)
        section = next_data(view, section, &header);
    if (section && header.sh_addr != table->inline_trees_vaddr) {
        table->inline_trees = read_section(view, section, &header);
        table->inline_trees_vaddr = header.sh_addr;
    }
    return res_go_table_has_inline_trees(table);
}

bool res_go_table_read_inline_trees(res_go_table *table, const res_elf_view *view)
{
    if (table->layout < RES_GO_1_18 && try_inline_trees(table, view))
        return true;
    for (size_t i = MODULE_FUNCTION_DATA_FROM;
         table->layout >= RES_GO_1_18 && i <= MODULE_FUNCTION_DATA_UP_TO; i++) {
        table->function_data_vaddr = word_of(table, table->module, i);
        if (try_inline_trees(table, view))
            return true;
    }
    table->inline_trees = (res_dwarf_cursor){0};
    /* Before Go 1.13 the trees have other forms, and the table does not tell its release. */
    return table->layout == RES_GO_1_2;
}
