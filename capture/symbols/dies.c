#include "capture/symbols/dies.h"

#include "capture/symbols/elf_file.h"
#include "support/vec.h"

#define LONGEST_ORIGIN_CHAIN 16

res_dwarf_cursor res_dwarf_section(Elf *elf, const char *name)
{
    GElf_Shdr header;
    char compressed_name[32];
    snprintf(compressed_name, sizeof compressed_name, ".z%s", name + 1);
    Elf_Scn *section = res_elf_find_section(elf, name, &header);
    if (!section)
        section = res_elf_find_section(elf, compressed_name, &header);
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf || (header.sh_flags & SHF_COMPRESSED))
        return (res_dwarf_cursor){.has_failed = true};
    const uint8_t *bytes = data->d_buf;
    return (res_dwarf_cursor){bytes, bytes + data->d_size,
                              elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB};
}

/* libdw looks for the target of DWARF 5's form in the wrong file. GNU's older form is the same. */
static bool follow(Dwarf_Attribute *link, Dwarf_Die *target)
{
    if (link && (link->form == DW_FORM_ref_sup4 || link->form == DW_FORM_ref_sup8))
        link->form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(link, target) != NULL;
}

/* Moves to the entry that this one is a copy or the definition of. */
static bool step_to_origin(Dwarf_Die *die)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if ((!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
         !dwarf_attr(die, DW_AT_specification, &link)) ||
        !follow(&link, &origin))
        return false;
    *die = origin;
    return true;
}

Dwarf_Attribute *res_die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found)
{
    Dwarf_Die at = *die;
    for (int i = 0; !dwarf_attr(&at, attribute, found); i++) {
        if (i == LONGEST_ORIGIN_CHAIN || !step_to_origin(&at))
            return NULL;
    }
    return found;
}

const char *res_die_text(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(res_die_attribute(die, attribute, &found));
}

uint64_t res_die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(res_die_attribute(die, attribute, &found), &number) == 0 ? number : 0;
}

bool res_die_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    bool flag;
    return dwarf_formflag(res_die_attribute(die, attribute, &found), &flag) == 0 && flag;
}

bool res_die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;
    return follow(res_die_attribute(die, attribute, &found), target);
}

const char *res_die_linkage_name(Dwarf_Die *die)
{
    const char *name = res_die_text(die, DW_AT_linkage_name);
    return name ? name : res_die_text(die, DW_AT_MIPS_linkage_name);
}

Dwarf_Die res_die_declaration(Dwarf_Die *die)
{
    Dwarf_Die found = *die;
    for (int i = 0; i < LONGEST_ORIGIN_CHAIN && step_to_origin(&found);)
        i++;
    return found;
}

static bool is_container(int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return true;
    default:
        return false;
    }
}

res_status res_die_walk(Dwarf_Die *root, res_die_visitor *visit, void *context, res_error *err)
{
    struct level {
        Dwarf_Die die;
        uint32_t scope;
    } at = {.scope = RES_NO_SCOPE};
    RES_AUTO_VEC RES_VEC(struct level) above = {0};
    for (bool has_more = dwarf_child(root, &at.die) == 0; has_more;) {
        int tag = dwarf_tag(&at.die);
        struct level below = {.scope = at.scope};
        RES_TRY(visit(context, &at.die, tag, &below.scope, err));
        if (below.scope != RES_SKIP_CHILDREN && is_container(tag) &&
            above.count < RES_DEEPEST_NESTING && dwarf_child(&at.die, &below.die) == 0) {
            RES_TRY(res_vec_push(&above, at, err));
            at = below;
            continue;
        }
        while (!(has_more = dwarf_siblingof(&at.die, &at.die) == 0) && above.count)
            at = above.items[--above.count];
    }
    return RES_OK;
}
