#include "capture/symbols/inflate.h"

#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>

enum {
    COMPRESSED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older C libraries lack */
    MAX_INFLATION = 1032    /* what deflate can reach at all */
};

RES_DEFINE_SCOPED(struct libdeflate_decompressor, libdeflate_free_decompressor)

static bool inflate_bytes(const GElf_Chdr *method, const void *packed, size_t size, void *plain)
{
    if (method->ch_type == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(plain, method->ch_size, packed, size) == method->ch_size;
    RES_SCOPED(libdeflate_free_decompressor_scoped)
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    return inflater && method->ch_type == ELFCOMPRESS_ZLIB &&
           libdeflate_zlib_decompress(inflater, packed, size, plain, method->ch_size, NULL) ==
               LIBDEFLATE_SUCCESS;
}

void res_elf_section_inflate(Elf *elf, Elf_Scn *section, res_arena *arena)
{
    GElf_Shdr header;
    GElf_Chdr method;
    if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &method) ||
        method.ch_size / MAX_INFLATION > header.sh_size)
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    void *plain = res_arena_alloc(arena, method.ch_size);
    if (!plain ||
        !inflate_bytes(&method, (char *)data->d_buf + skipped, data->d_size - skipped, plain))
        return;
    data->d_buf = plain;
    data->d_size = header.sh_size = method.ch_size;
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}
