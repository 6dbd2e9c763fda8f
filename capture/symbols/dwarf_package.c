#include "capture/symbols/dwarf_package.h"

#include "capture/symbols/dies.h"
#include "capture/symbols/inflate.h"
#include "support/hash.h"

#include <endian.h>
#include <stddef.h>

typedef enum part { INFO, ABBREVIATIONS, STRING_OFFSETS, STRINGS, RANGE_LISTS, PART_COUNT } part;

/* Strings have no column, since all units share them. Before DWARF 5, range lists have none. */
static const struct {
    const char *name;
    uint32_t column_id;
} PARTS[] = {{".debug_info.dwo", 1},
             {".debug_abbrev.dwo", 3},
             {".debug_str_offsets.dwo", 6},
             {".debug_str.dwo", 0},
             {".debug_rnglists.dwo", 8}};

enum { SHOWN_PART_COUNT = RANGE_LISTS };

/* The ELF file that libdw sees. */
typedef struct stand_in {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SHOWN_PART_COUNT + 2];
    char names[128];
} stand_in;

struct res_packaged_unit {
    stand_in file;
    Elf *elf;
    Dwarf *dwarf;
    res_dwarf_cursor parts[PART_COUNT];
    Dwarf_Half version;
    uint8_t address_size;
    uint8_t offset_size;
    uint64_t base_addr;
    res_dwarf_cursor addresses;
    res_dwarf_cursor old_ranges;
};

struct res_dwarf_package {
    res_elf_view view;
    res_inflated_sections inflated;
    res_arena arena;
    res_map row_by_id;
    uint64_t column_count;
    res_dwarf_cursor column_ids;
    res_dwarf_cursor offsets;
    res_dwarf_cursor sizes;
    res_dwarf_cursor sections[PART_COUNT];
    bool is_private[PART_COUNT]; /* the others are pinned a unit at a time */
    RES_VEC(res_packaged_unit *) units;
};

RES_DEFINE_SCOPED(res_dwarf_package, res_dwarf_package_close)

/* ---- The index ---- */

static res_dwarf_cursor open_section(res_dwarf_package *package, const char *name, bool *is_private)
{
    GElf_Shdr header;
    Elf *elf = package->view.elf;
    Elf_Scn *section = res_elf_find_section(elf, name, &header);
    if (!section || header.sh_type != SHT_PROGBITS)
        return (res_dwarf_cursor){0};
    bool is_compressed = header.sh_flags & SHF_COMPRESSED;
    *is_private |= is_compressed;
    if (is_compressed && res_elf_section_recall(&package->view, section, &package->inflated))
        return res_dwarf_section(elf, name);
    if (*is_private && !res_elf_view_pin(&package->view, section))
        return (res_dwarf_cursor){0};
    if (is_compressed)
        res_elf_section_inflate(&package->view, section, &package->inflated);
    return res_dwarf_section(elf, name);
}

/* Its hash table is read whole, so a garbled one cannot send a search round in circles. */
static res_status read_index(res_dwarf_package *package, res_error *err)
{
    enum { MOST_COLUMNS = 16 };
    res_dwarf_cursor in = open_section(package, ".debug_cu_index", &(bool){true});
    res_dwarf_take(&in, 4); /* versions 2 and 5 are laid out alike */
    uint64_t column_count = res_dwarf_fixed(&in, 4);
    uint64_t row_count = res_dwarf_fixed(&in, 4);
    uint64_t slot_count = res_dwarf_fixed(&in, 4);
    if (column_count > MOST_COLUMNS)
        return RES_OK;
    res_dwarf_cursor ids = res_dwarf_take(&in, 8 * slot_count);
    res_dwarf_cursor rows = res_dwarf_take(&in, 4 * slot_count);
    package->column_ids = res_dwarf_take(&in, 4 * column_count);
    package->offsets = res_dwarf_take(&in, 4 * column_count * row_count);
    package->sizes = res_dwarf_take(&in, 4 * column_count * row_count);
    if (in.has_failed)
        return RES_OK;
    package->column_count = column_count;
    for (uint64_t i = 0; i < slot_count; i++) {
        uint64_t id = res_dwarf_fixed(&ids, 8);
        uint32_t row = (uint32_t)res_dwarf_fixed(&rows, 4);
        if (row && row <= row_count)
            RES_TRY(res_map_put(&package->row_by_id, id, row - 1, err));
    }
    return RES_OK;
}

res_status res_dwarf_package_open(res_elf_view view, res_dwarf_package **out, res_error *err)
{
    RES_SCOPED(res_elf_view_close) res_elf_view owned = view;
    RES_SCOPED(res_dwarf_package_close_scoped) res_dwarf_package *package = NULL;
    *out = NULL;
    RES_TRY(res_allocate(&package, 1, err));
    package->view = owned;
    owned = (res_elf_view){0};
    RES_TRY(read_index(package, err));
    if (!package->column_count)
        return RES_OK;
    package->is_private[STRINGS] = true;
    for (size_t i = 0; i < PART_COUNT; i++)
        package->sections[i] = open_section(package, PARTS[i].name, &package->is_private[i]);
    *out = RES_TAKE(package);
    return RES_OK;
}

void res_dwarf_package_close(res_dwarf_package *package)
{
    if (!package)
        return;
    for (size_t i = 0; i < package->units.count; i++) {
        dwarf_end(package->units.items[i]->dwarf);
        elf_end(package->units.items[i]->elf);
    }
    res_vec_deinit(&package->units);
    res_map_deinit(&package->row_by_id);
    res_elf_view_close(&package->view);
    res_inflated_sections_deinit(&package->inflated);
    res_arena_deinit(&package->arena);
    free(package);
}

/* ---- Units ---- */

static res_dwarf_cursor cut_part(const res_dwarf_package *package, uint64_t row, part wanted)
{
    res_dwarf_cursor section = package->sections[wanted];
    if (wanted == STRINGS)
        return section;
    for (uint64_t column = 0; column < package->column_count; column++) {
        if (res_dwarf_item(package->column_ids, column, 4) != PARTS[wanted].column_id)
            continue;
        uint64_t cell = row * package->column_count + column;
        res_dwarf_take(&section, res_dwarf_item(package->offsets, cell, 4));
        res_dwarf_cursor bytes = res_dwarf_take(&section, res_dwarf_item(package->sizes, cell, 4));
        if (package->is_private[wanted] ||
            res_elf_view_pin_bytes(&package->view, bytes.at, res_dwarf_left(&bytes)))
            return bytes;
    }
    return (res_dwarf_cursor){0};
}

/* Each section has one byte on paper, and is then pointed into the package. */
static bool present_as_file(res_packaged_unit *unit)
{
    enum { NAMES = SHOWN_PART_COUNT + 1 };
    stand_in *file = &unit->file;
    file->header =
        (Elf64_Ehdr){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                 BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
                     .e_type = ET_REL,
                     .e_version = EV_CURRENT,
                     .e_shoff = offsetof(stand_in, sections),
                     .e_shentsize = sizeof(Elf64_Shdr),
                     .e_shnum = NAMES + 1,
                     .e_shstrndx = NAMES};
    file->sections[NAMES] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                         .sh_offset = offsetof(stand_in, names),
                                         .sh_size = sizeof file->names};
    char *name = file->names + 1;
    for (size_t i = 0; i < SHOWN_PART_COUNT; i++) {
        file->sections[i + 1] =
            (Elf64_Shdr){(uint32_t)(name - file->names), SHT_PROGBITS, .sh_size = 1};
        name = stpcpy(name, PARTS[i].name) + 1;
    }
    unit->elf = elf_memory((char *)file, sizeof *file);
    for (size_t i = 0; i < SHOWN_PART_COUNT; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(unit->elf, i + 1), NULL);
        if (!data || unit->parts[i].is_big_endian != (BYTE_ORDER == BIG_ENDIAN))
            return false;
        data->d_buf = (void *)unit->parts[i].at;
        data->d_size = res_dwarf_left(&unit->parts[i]);
    }
    return true;
}

/* libdw would look for the section that an offset points into. */
static uint64_t read_offset(Dwarf_Attribute *attribute, size_t size, res_dwarf_cursor section)
{
    section.at = attribute->valp;
    return res_dwarf_fixed(&section, size);
}

static res_dwarf_cursor skeleton_part(const res_packaged_unit *unit, Dwarf_Die *skeleton,
                                      const char *name, unsigned base_attribute)
{
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
    Dwarf_Attribute base;
    uint64_t offset =
        dwarf_attr(skeleton, base_attribute, &base)
            ? read_offset(&base, unit->offset_size, res_dwarf_section(elf, ".debug_info"))
            : 0;
    return res_dwarf_from(res_dwarf_section(elf, name), offset);
}

res_status res_dwarf_package_find(res_dwarf_package *package, Dwarf_Die *skeleton, Dwarf_Die *root,
                                  const res_packaged_unit **out, res_error *err)
{
    res_packaged_unit *unit;
    uint64_t id;
    uint32_t row;
    *out = NULL;
    if (dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0 ||
        !res_map_get(&package->row_by_id, id, &row))
        return RES_OK;
    RES_TRY(res_arena_allocate(&package->arena, &unit, 1, err));
    RES_TRY(res_vec_push(&package->units, unit, err));
    for (size_t i = 0; i < PART_COUNT; i++)
        unit->parts[i] = cut_part(package, row, (part)i);
    if (present_as_file(unit))
        unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
    Dwarf_CU *half;
    uint64_t own_id;
    if (dwarf_get_units(unit->dwarf, NULL, &half, NULL, NULL, NULL, NULL) != 0 ||
        dwarf_cu_info(half, &unit->version, NULL, root, NULL, &own_id, &unit->address_size,
                      &unit->offset_size) != 0 ||
        own_id != id)
        return RES_OK;
    Dwarf_Addr base = 0;
    dwarf_lowpc(skeleton, &base);
    unit->base_addr = base;
    unit->addresses = skeleton_part(unit, skeleton, ".debug_addr",
                                    unit->version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base);
    unit->old_ranges = skeleton_part(unit, skeleton, ".debug_ranges", DW_AT_GNU_ranges_base);
    *out = unit;
    return RES_OK;
}

/* ---- Ranges of code ---- */

static uint64_t address_at(const res_packaged_unit *unit, uint64_t index)
{
    return res_dwarf_item(unit->addresses, index, unit->address_size);
}

static res_dwarf_cursor find_list(const res_packaged_unit *unit, Dwarf_Attribute *attribute)
{
    res_dwarf_cursor lists = unit->version < 5 ? unit->old_ranges : unit->parts[RANGE_LISTS];
    if (attribute->form != DW_FORM_rnglistx)
        return res_dwarf_from(lists, read_offset(attribute, unit->offset_size, unit->parts[INFO]));
    res_dwarf_cursor value = unit->parts[INFO];
    value.at = attribute->valp;
    res_dwarf_take(&lists, unit->offset_size == 4 ? 12 : 20); /* the header */
    return res_dwarf_from(
        lists, res_dwarf_item(lists, res_dwarf_leb128(&value, false), unit->offset_size));
}

res_packaged_ranges res_packaged_ranges_of(const res_packaged_unit *unit, Dwarf_Die *die)
{
    Dwarf_Attribute found;
    Dwarf_Word index;
    Dwarf_Word size;
    if (dwarf_attr(die, DW_AT_ranges, &found))
        return (res_packaged_ranges){unit, find_list(unit, &found), unit->base_addr};
    if (dwarf_formudata(dwarf_attr(die, DW_AT_low_pc, &found), &index) != 0 ||
        dwarf_formudata(dwarf_attr(die, DW_AT_high_pc, &found), &size) != 0)
        return (res_packaged_ranges){unit};
    return (res_packaged_ranges){unit, .base = address_at(unit, index), .single_size = size};
}

static bool next_old_range(res_packaged_ranges *ranges, uint64_t *start, uint64_t *end)
{
    size_t size = ranges->unit->address_size;
    for (;;) {
        *start = res_dwarf_fixed(&ranges->list, size);
        *end = res_dwarf_fixed(&ranges->list, size);
        if (*start != (size == 4 ? UINT32_MAX : UINT64_MAX))
            break;
        ranges->base = *end;
    }
    bool is_last = ranges->list.has_failed || (!*start && !*end);
    *start += ranges->base;
    *end += ranges->base;
    return !is_last;
}

/* A split unit has no relocations, so it gives addresses only by their index. */
static bool next_range(res_packaged_ranges *ranges, uint64_t *start, uint64_t *end)
{
    res_dwarf_cursor *in = &ranges->list;
    uint64_t kind;
    while ((kind = res_dwarf_fixed(in, 1)) == DW_RLE_base_addressx)
        ranges->base = address_at(ranges->unit, res_dwarf_leb128(in, false));
    if (kind != DW_RLE_offset_pair && kind != DW_RLE_startx_endx && kind != DW_RLE_startx_length)
        return false;
    uint64_t first = res_dwarf_leb128(in, false);
    uint64_t second = res_dwarf_leb128(in, false);
    *start = kind == DW_RLE_offset_pair ? ranges->base + first : address_at(ranges->unit, first);
    *end = kind == DW_RLE_offset_pair   ? ranges->base + second
           : kind == DW_RLE_startx_endx ? address_at(ranges->unit, second)
                                        : *start + second;
    return !in->has_failed;
}

bool res_packaged_ranges_next(res_packaged_ranges *ranges, uint64_t *start, uint64_t *end)
{
    if (!ranges->single_size)
        return ranges->unit->version < 5 ? next_old_range(ranges, start, end)
                                         : next_range(ranges, start, end);
    *start = ranges->base;
    *end = ranges->base + ranges->single_size;
    ranges->single_size = 0;
    return true;
}
