/* Names for a binary's code. The symbol tables name the outermost function, as they do for perf,
 * and DWARF adds lines and inlined calls. Go's own table stands in for either. */
#include "capture/symbols/debug_info.h"
#include "capture/symbols/frame_bounds.h"
#include "capture/symbols/go_binary.h"
#include "capture/symbols/plt.h"

#include <inttypes.h>
#include <lzma.h>
#include <string.h>

#define LARGEST_MINI_DEBUG_INFO (256U << 20)

static const char GARBLED_GO_TABLE[] = "its .gopclntab is garbled, so Go code lacks names";

typedef struct elf_symbols {
    res_symbols base;
    const res_binary *binary;
    res_elf_view code;
    res_elf_view debug;
    res_elf_view mini_debug;
    res_symtab symtab;
    res_plt plt;
    res_debug_info *debug_info; /* NULL if none */
    res_go_table go_table;
    bool has_read_go_table;
    res_address_ranges frame_bounds;
    bool has_read_frame_bounds;
    RES_VEC(res_function) functions;
    res_map function_at; /* by the ELF address of its start */
} elf_symbols;

/* The function that holds an address, before it is named. */
typedef struct owner {
    enum { NO_OWNER, STUB, SYMBOL, FRAME_BOUNDS } kind;
    uint64_t start;
    const char *stub_target;
    const res_elf_symbol *symbol;
} owner;

static void deinit(res_symbols *base)
{
    elf_symbols *symbols = (elf_symbols *)base;
    res_map_deinit(&symbols->function_at);
    res_vec_deinit(&symbols->functions);
    res_vec_deinit(&symbols->frame_bounds);
    res_debug_info_close(symbols->debug_info);
    res_plt_deinit(&symbols->plt);
    res_symtab_deinit(&symbols->symtab);
    res_elf_view_close(&symbols->mini_debug);
    res_elf_view_close(&symbols->debug);
    res_elf_view_close(&symbols->code);
}

static res_status find_owner(elf_symbols *symbols, uint64_t address, owner *out, res_error *err)
{
    const res_address_range *stub = res_address_ranges_find(&symbols->plt.ranges, address);
    if (stub && symbols->plt.targets.items[stub->id]) {
        *out = (owner){STUB, stub->start, symbols->plt.targets.items[stub->id]};
        return RES_OK;
    }
    const res_elf_symbol *symbol = res_symtab_find(&symbols->symtab, address);
    *out = symbol ? (owner){SYMBOL, symbol->start, NULL, symbol} : (owner){NO_OWNER};
    if (symbol && symbol->has_size)
        return RES_OK;

    if (!symbols->has_read_frame_bounds) {
        symbols->has_read_frame_bounds = true;
        RES_TRY(res_frame_bounds_read(&symbols->frame_bounds, &symbols->code, err));
    }
    /* A symbol without a size ends with its frame, or where another one begins. */
    const res_address_range *bounds = res_address_ranges_find(&symbols->frame_bounds, address);
    if (bounds && (!symbol || bounds->start > symbol->start))
        *out = (owner){FRAME_BOUNDS, bounds->start};
    else if (!bounds && symbol && res_address_ranges_find(&symbols->frame_bounds, symbol->start))
        *out = (owner){NO_OWNER};
    return RES_OK;
}

static res_status name_owner(elf_symbols *symbols, const owner *found, res_function *function,
                             res_error *err)
{
    res_arena *text = &symbols->base.text;
    const char *symbol;
    *function = res_function_named("");
    if (found->kind == SYMBOL) {
        symbol = found->symbol->name;
        if (found->symbol->binding == STB_LOCAL)
            function->flags |= RES_FUNCTION_LOCAL;
        if (res_symtab_is_homonym(&symbols->symtab, symbol)) {
            function->flags |= RES_FUNCTION_HOMONYM;
            function->file = found->symbol->file;
        }
    } else if (found->kind == STUB) {
        symbol = res_arena_printf(text, "%.*s@plt", (int)strcspn(found->stub_target, "@"),
                                  found->stub_target);
    } else {
        function->name = res_arena_printf(text, "func@0x%" PRIx64, found->start);
        return function->name ? RES_OK : res_fail_memory(err);
    }
    if (!symbol)
        return res_fail_memory(err);
    return res_function_set_symbol(function, symbol, text, err);
}

static res_status function_of(elf_symbols *symbols, const owner *found, res_function *function,
                              res_error *err)
{
    uint64_t key = found->start << 2 | found->kind;
    uint32_t id;
    if (res_map_get(&symbols->function_at, key, &id)) {
        *function = symbols->functions.items[id];
        return RES_OK;
    }
    RES_TRY(name_owner(symbols, found, function, err));
    RES_TRY(res_vec_push(&symbols->functions, *function, err));
    return res_map_put(&symbols->function_at, key, (uint32_t)symbols->functions.count - 1, err);
}

static void add_what_dwarf_knows(res_function *function, const res_function *described)
{
    if (*described->file) {
        function->file = described->file;
        function->start_line = described->start_line;
        /* Linkers make hidden functions local too. */
        if (!(described->flags & RES_FUNCTION_LOCAL))
            function->flags &= ~RES_FUNCTION_LOCAL;
    }
    if (!*function->file)
        function->flags &= ~RES_FUNCTION_HOMONYM;
}

static res_status look_up_go(elf_symbols *symbols, uint64_t address, res_error *err)
{
    res_go_table *table = &symbols->go_table;
    if (!symbols->has_read_go_table) {
        symbols->has_read_go_table = true;
        if (!res_go_table_read(table, &symbols->code))
            symbols->base.fault = GARBLED_GO_TABLE;
        else if (!res_go_table_read_inline_trees(table, &symbols->code))
            symbols->base.fault = "the inlined calls that its .gopclntab refers to cannot be read";
    }
    res_go_function function;
    if (!res_go_table_find(table, address, &function))
        return RES_OK;
    if (*function.name)
        return res_go_add_frames(table, &function, address, &symbols->base.frames, err);
    symbols->base.fault = GARBLED_GO_TABLE;
    return RES_OK;
}

static res_status look_up(res_symbols *base, uint64_t offset, res_error *err)
{
    elf_symbols *symbols = (elf_symbols *)base;
    res_named_frames *frames = &base->frames;
    uint64_t address;
    owner found;
    if (!res_binary_elf_vaddr(symbols->binary, offset, &address))
        return RES_OK;
    RES_TRY(find_owner(symbols, address, &found, err));
    bool has_name = found.kind == SYMBOL || found.kind == STUB;
    if (symbols->debug_info && found.kind != STUB)
        RES_TRY(res_debug_info_look_up(symbols->debug_info, address, !has_name, frames, err));
    if (!frames->count && found.kind != STUB) {
        RES_TRY(look_up_go(symbols, address, err));
        has_name = has_name && (!frames->count || found.symbol->has_size);
    }
    if (!frames->count)
        RES_TRY(res_symbols_add_frame(base, res_function_named(""), err));

    res_function *outermost = &frames->items[frames->count - 1].function;
    if (!has_name && *outermost->name)
        return RES_OK;
    if (found.kind == NO_OWNER) {
        frames->count = 0;
        return RES_OK;
    }
    res_function described = *outermost;
    RES_TRY(function_of(symbols, &found, outermost, err));
    add_what_dwarf_knows(outermost, &described);
    return RES_OK;
}

/* MiniDebugInfo is a small ELF file, packed with xz, of the symbols that .dynsym lacks. */
static res_status open_mini_debug_info(elf_symbols *symbols, res_error *err)
{
    GElf_Shdr header;
    Elf_Data *packed = res_elf_view_read(
        &symbols->code, res_elf_find_section(symbols->code.elf, ".gnu_debugdata", &header));
    RES_SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || lzma_stream_decoder(&stream, LARGEST_MINI_DEBUG_INFO, 0) != LZMA_OK)
        return RES_OK;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    RES_AUTO_VEC res_bytes image = {0};
    lzma_ret progress = LZMA_OK;
    while (progress == LZMA_OK && image.count < LARGEST_MINI_DEBUG_INFO) {
        RES_TRY(res_vec_reserve(&image, packed->d_size, err));
        stream.next_out = image.items + image.count;
        stream.avail_out = image.capacity - image.count;
        progress = lzma_code(&stream, LZMA_FINISH);
        image.count = stream.total_out;
    }
    RES_SCOPED(res_elf_file_close) res_elf_file file = {0};
    if (progress == LZMA_STREAM_END && res_elf_file_open_memory(&file, image.items, image.count))
        symbols->mini_debug = res_elf_file_header_view(&file);
    return RES_OK;
}

static bool has_section(const res_elf_view *view, const char *name)
{
    GElf_Shdr header;
    return res_elf_find_section(view->elf, name, &header) && header.sh_type != SHT_NOBITS;
}

static res_status read_binary(elf_symbols *symbols, res_error *err)
{
    const res_binary *binary = symbols->binary;
    res_symtab *symtab = &symbols->symtab;
    symbols->code = res_binary_view(binary);
    if (!has_section(&symbols->code, ".symtab") || !has_section(&symbols->code, ".debug_info"))
        symbols->debug = res_binary_debug_view(binary);
    if (!has_section(&symbols->code, ".symtab") && !has_section(&symbols->debug, ".symtab"))
        RES_TRY(open_mini_debug_info(symbols, err));
    RES_TRY(res_symtab_read(symtab, &symbols->debug, err));
    RES_TRY(res_symtab_read(symtab, &symbols->mini_debug, err));
    RES_TRY(res_symtab_read(symtab, &symbols->code, err));
    RES_TRY(res_symtab_index(symtab, err));
    const char **fault = &symbols->base.fault;
    if (symtab->is_garbled)
        *fault = "its symbol table is garbled, so names are missing";
    RES_TRY(res_plt_read(&symbols->plt, &symbols->code, symtab, err));
    RES_TRY(res_debug_info_open(binary, &symbols->debug, symtab, fault, &symbols->debug_info, err));
    if (symbols->debug_info)
        return RES_OK;
    return res_debug_info_open(binary, &symbols->code, symtab, fault, &symbols->debug_info, err);
}

res_status res_symbols_open_binary(const res_binary *binary, res_symbols **out, res_error *err)
{
    elf_symbols *symbols;
    RES_TRY(res_allocate(&symbols, 1, err));
    symbols->base = (res_symbols){look_up, deinit};
    RES_SCOPED(res_symbols_close_scoped) res_symbols *base = &symbols->base;
    symbols->binary = binary;
    RES_TRY(read_binary(symbols, err));
    *out = RES_TAKE(base);
    return RES_OK;
}
