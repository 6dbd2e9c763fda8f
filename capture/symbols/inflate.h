/* Inflates compressed ELF sections: twice as quickly as libelf, and from zstd too. Large ones are
 * kept in the disk cache. */
#ifndef CAPTURE_SYMBOLS_INFLATE_H
#define CAPTURE_SYMBOLS_INFLATE_H

#include "capture/symbols/binary.h"
#include "capture/symbols/disk_cache.h"
#include "support/arena.h"
#include "support/vec.h"

/* Holds the bytes of sections that were compressed. A zeroed one is empty. */
typedef struct res_inflated_sections {
    res_arena fresh;
    RES_VEC(res_cache_entry) cached;
    bool has_failed; /* some section stayed compressed */
} res_inflated_sections;

void res_inflated_sections_deinit(res_inflated_sections *sections);

/* Makes a compressed section read as a plain one, if the cache has it. It need not be pinned. */
bool res_elf_section_recall(const res_elf_view *view, Elf_Scn *section,
                            res_inflated_sections *sections);

/* The same by inflating it. If that fails the section stays as it was, and libdw goes without. */
void res_elf_section_inflate(const res_elf_view *view, Elf_Scn *section,
                             res_inflated_sections *sections);

#endif
