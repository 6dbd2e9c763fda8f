/* libdw lists the entries of .eh_frame, but leaves their addresses encoded. */
#include "capture/symbols/frame_bounds.h"

#include "capture/symbols/dwarf_cursor.h"
#include "support/hash.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define FORMAT_BITS 0x0f
#define BASE_BITS 0x70

typedef struct cursor {
    res_dwarf_cursor bytes;
    bool is_64_bit;
} cursor;

static cursor cursor_for(const uint8_t *at, const uint8_t *end, const unsigned char *ident)
{
    return (cursor){{at, end, ident[EI_DATA] == ELFDATA2MSB}, ident[EI_CLASS] == ELFCLASS64};
}

/* 0 for the formats of varying size, which no toolchain uses for code addresses. */
static size_t encoded_size(const cursor *in, unsigned encoding)
{
    switch (encoding & FORMAT_BITS & ~(unsigned)DW_EH_PE_signed) {
    case DW_EH_PE_absptr:
        return in->is_64_bit ? 8 : 4;
    case DW_EH_PE_udata2:
        return 2;
    case DW_EH_PE_udata4:
        return 4;
    case DW_EH_PE_udata8:
        return 8;
    default:
        return 0;
    }
}

static bool read_encoded(cursor *in, unsigned encoding, uint64_t *value)
{
    size_t size = encoded_size(in, encoding);
    if (!size)
        return false;
    uint64_t sign = encoding & DW_EH_PE_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    *value = (res_dwarf_fixed(&in->bytes, size) ^ sign) - sign;
    return !in->bytes.has_failed;
}

/* How the entries that share this CIE encode addresses; DW_EH_PE_omit if that is unknown. */
static unsigned address_encoding(const Dwarf_CIE *cie, const unsigned char *ident)
{
    if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
        return cie->augmentation[0] ? DW_EH_PE_omit : DW_EH_PE_absptr;
    cursor in = cursor_for(cie->augmentation_data,
                           cie->augmentation_data + cie->augmentation_data_size, ident);
    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        if (*letter != 'R' && *letter != 'P' && *letter != 'L')
            continue;
        if (!res_dwarf_left(&in.bytes))
            return DW_EH_PE_omit;
        unsigned encoding = (unsigned)res_dwarf_fixed(&in.bytes, 1);
        uint64_t personality;
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P' && !read_encoded(&in, encoding, &personality))
            return DW_EH_PE_omit;
    }
    return DW_EH_PE_absptr;
}

static res_status add_bounds(res_address_ranges *bounds, cursor in, unsigned encoding,
                             uint64_t field_vaddr, res_error *err)
{
    unsigned base = encoding & BASE_BITS;
    uint64_t start;
    uint64_t size;
    if ((base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel) ||
        !read_encoded(&in, encoding, &start) || !read_encoded(&in, encoding, &size))
        return RES_OK;
    if (base == DW_EH_PE_pcrel)
        start += field_vaddr;
    if (!in.is_64_bit)
        start &= UINT32_MAX;
    return res_address_ranges_add(bounds, start, start + size, 0, err);
}

res_status res_frame_bounds_read(res_address_ranges *bounds, const res_elf_view *view,
                                 res_error *err)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(res_elf_find_section(view->elf, ".eh_frame", &header), NULL);
    if (!data || !data->d_buf)
        return RES_OK;
    const unsigned char *ident = (const unsigned char *)elf_getident(view->elf, NULL);
    RES_SCOPED(res_map_deinit) res_map encodings = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
         at = next) {
        uint32_t encoding;
        if (dwarf_cfi_cie_p(&entry)) {
            RES_TRY(res_map_put(&encodings, at, address_encoding(&entry.cie, ident), err));
        } else if (res_map_get(&encodings, entry.fde.CIE_pointer, &encoding)) {
            cursor in = cursor_for(entry.fde.start, entry.fde.end, ident);
            uint64_t offset = (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
            RES_TRY(add_bounds(bounds, in, encoding, header.sh_addr + offset, err));
        }
    }
    res_address_ranges_sort(bounds);
    return RES_OK;
}
