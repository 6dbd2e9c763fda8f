#include "importers/native/symbol_source.h"
#include "importers/native/symtab.h"

typedef struct elf_symbols {
    res_symbols base;
    const res_binary *binary;
    res_elf_view code;
    res_elf_view debug;
    res_symtab symtab;
} elf_symbols;

static void deinit(res_symbols *base)
{
    elf_symbols *symbols = (elf_symbols *)base;
    res_symtab_deinit(&symbols->symtab);
    res_elf_view_close(&symbols->debug);
    res_elf_view_close(&symbols->code);
}

static res_status look_up(res_symbols *base, uint64_t offset, res_error *err)
{
    elf_symbols *symbols = (elf_symbols *)base;
    uint64_t address;
    if (!res_binary_elf_vaddr(symbols->binary, offset, &address))
        return RES_OK;
    const res_elf_symbol *symbol = res_symtab_find(&symbols->symtab, address);
    if (!symbol)
        return RES_OK;
    res_function function = res_function_named("");
    RES_TRY(res_function_set_symbol(&function, symbol->name, &base->text, err));
    return res_symbols_add_frame(base, function, err);
}

res_status res_symbols_open_binary(const res_binary *binary, res_symbols **out, res_error *err)
{
    elf_symbols *symbols;
    RES_TRY(res_allocate(&symbols, 1, err));
    symbols->base = (res_symbols){look_up, deinit};
    RES_SCOPED(res_symbols_close_scoped) res_symbols *base = &symbols->base;
    symbols->binary = binary;
    symbols->code = res_binary_view(binary);
    symbols->debug = res_binary_debug_view(binary);
    RES_TRY(res_symtab_read(&symbols->symtab, &symbols->debug, err));
    RES_TRY(res_symtab_read(&symbols->symtab, &symbols->code, err));
    RES_TRY(res_symtab_index(&symbols->symtab, err));
    *out = RES_TAKE(base);
    return RES_OK;
}
