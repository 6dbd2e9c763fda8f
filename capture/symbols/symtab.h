/* The functions of a binary's ELF symbol tables, one name to an address. A zeroed one is empty. */
#ifndef CAPTURE_SYMBOLS_SYMTAB_H
#define CAPTURE_SYMBOLS_SYMTAB_H

#include "capture/symbols/address_ranges.h"
#include "capture/symbols/elf_file.h"
#include "support/pool.h"

typedef struct res_elf_symbol {
    uint64_t start;
    uint64_t end;              /* for one without a size, the end of its section */
    const char *name;          /* as in the table, perhaps with a version */
    const char *file;          /* of the STT_FILE symbol before a local one; else "" */
    const char *indirect_name; /* of the indirect function that it resolves; NULL if none */
    uint32_t order;            /* of reading */
    uint8_t binding;
    uint8_t type;
    bool has_size;
    bool is_exported;    /* from .dynsym, which stripping keeps */
    bool is_old_version; /* only programs that were linked long ago can call it */
} res_elf_symbol;

/* A symbol table section and its names, pinned. */
typedef struct res_symbol_section {
    Elf_Scn *section;
    Elf_Data *symbols;
    Elf_Data *names;
} res_symbol_section;

typedef struct res_symtab {
    RES_VEC(res_elf_symbol) symbols;
    res_address_ranges ranges;
    bool is_garbled; /* a table, or a name in it, could not be read */
    res_pool local_names;
    RES_VEC(struct res_name_use) local_name_uses;
    res_symbol_section last_read; /* so that others need not pin it again */
} res_symtab;

void res_symtab_deinit(res_symtab *table);

/* Adds .symtab and .dynsym. Names point into the view, which may be zeroed. */
RES_MUST_USE res_status res_symtab_read(res_symtab *table, const res_elf_view *view,
                                        res_error *err);

/* Must come between reading and finding. */
RES_MUST_USE res_status res_symtab_index(res_symtab *table, res_error *err);

/* NULL if no symbol holds the address. One without a size reaches to the next. */
const res_elf_symbol *res_symtab_find(const res_symtab *table, uint64_t elf_vaddr);

/* Whether different functions, one of them local, have this symbol or are clones of it. */
bool res_symtab_is_homonym(const res_symtab *table, const char *symbol);

/* The length of a symbol without its version and what compilers append to clones. */
size_t res_symbol_stem_length(const char *symbol);

bool res_symbol_section_open(res_symbol_section *out, const res_elf_view *view, Elf_Scn *section);

/* Fills in the symbol and returns its name, which may be ""; NULL past the end. */
const char *res_symbol_section_get(const res_symbol_section *section, size_t index,
                                   GElf_Sym *symbol);

#endif
