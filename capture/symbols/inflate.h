/* Inflates compressed ELF sections: twice as quickly as libelf, and from zstd too. */
#ifndef CAPTURE_SYMBOLS_INFLATE_H
#define CAPTURE_SYMBOLS_INFLATE_H

#include "support/arena.h"

#include <libelf.h>

/* Makes the section read as a plain one, whose bytes lie in `arena`. If that fails the section
 * stays as it was, and libdw goes without it. */
void res_elf_section_inflate(Elf *elf, Elf_Scn *section, res_arena *arena);

#endif
