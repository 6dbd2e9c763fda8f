#include "capture/symbols/inflate.h"

#include <gelf.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
    COMPRESSED_BY_ZSTD = 2,       /* ELFCOMPRESS_ZSTD, which older C libraries lack */
    POPULATE_FOR_WRITING = 23,    /* MADV_POPULATE_WRITE, likewise */
    MAX_INFLATION = 1032,         /* what deflate can reach at all */
    LEAST_CACHED_BYTES = 32 << 10 /* compressed */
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

/* The section must have data. */
static void show_plain(Elf_Scn *section, GElf_Shdr header, const void *plain, size_t size)
{
    Elf_Data *data = elf_getdata(section, NULL);
    data->d_buf = (void *)plain;
    data->d_size = header.sh_size = size;
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

/* "" for a section that is not worth keeping, or that no later run could recognise. */
static res_cache_name name_entry(const res_elf_view *view, Elf_Scn *section,
                                 const GElf_Shdr *header)
{
    res_cache_name name = {""};
    if (view->stamp && header->sh_size >= LEAST_CACHED_BYTES)
        snprintf(name.text, sizeof name.text, "section-%016" PRIx64 "-%zu", view->stamp,
                 elf_ndxscn(section));
    return name;
}

bool res_elf_section_recall(const res_elf_view *view, Elf_Scn *section,
                            res_inflated_sections *sections)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || res_vec_reserve(&sections->cached, 1, NULL) != RES_OK)
        return false;
    res_cache_name name = name_entry(view, section, &header);
    res_cache_entry entry =
        *name.text ? res_disk_cache_find(name.text, view->stamp) : (res_cache_entry){0};
    if (!entry.bytes || !elf_getdata(section, NULL)) {
        res_cache_entry_close(&entry);
        return false;
    }
    sections->cached.items[sections->cached.count++] = entry;
    show_plain(section, header, entry.bytes, entry.size);
    return true;
}

/* One call is quicker than a fault for each page. Kernels before 5.14 refuse it. */
static void fault_in(char *memory, size_t size)
{
    size_t skipped = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    if (memory)
        madvise(memory - skipped, skipped + size, POPULATE_FOR_WRITING);
}

static bool inflate_section(const res_elf_view *view, Elf_Scn *section, res_arena *arena)
{
    GElf_Shdr header;
    GElf_Chdr method;
    if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &method) ||
        method.ch_size / MAX_INFLATION > header.sh_size)
        return false;
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(view->elf, ELF_T_CHDR, 1, EV_CURRENT);
    void *plain = res_arena_alloc(arena, method.ch_size);
    fault_in(plain, method.ch_size);
    if (!plain ||
        !inflate_bytes(&method, (char *)data->d_buf + skipped, data->d_size - skipped, plain))
        return false;
    show_plain(section, header, plain, method.ch_size);
    res_cache_name name = name_entry(view, section, &header);
    if (*name.text)
        res_disk_cache_store(name.text, view->stamp, &(struct iovec){plain, method.ch_size}, 1);
    return true;
}

void res_elf_section_inflate(const res_elf_view *view, Elf_Scn *section,
                             res_inflated_sections *sections)
{
    sections->has_failed |= !inflate_section(view, section, &sections->fresh);
}

void res_inflated_sections_deinit(res_inflated_sections *sections)
{
    for (size_t i = 0; i < sections->cached.count; i++)
        res_cache_entry_close(&sections->cached.items[i]);
    res_vec_deinit(&sections->cached);
    res_arena_deinit(&sections->fresh);
}
