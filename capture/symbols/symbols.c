#include "capture/symbols/symbol_source.h"

#include "support/text.h"

#include <libiberty/demangle.h>

/* The demangler's own guard turns away names of 1 KB, which templates reach with ease. Its stack
 * grows with the name, so some limit must stay. */
#define LONGEST_DEMANGLED_SYMBOL 8192

void res_symbols_close(res_symbols *symbols)
{
    if (!symbols)
        return;
    symbols->deinit(symbols);
    res_vec_deinit(&symbols->frames);
    res_arena_deinit(&symbols->text);
    free(symbols);
}

bool res_symbols_is_passing(const res_symbols *symbols)
{
    return symbols->is_passing;
}

const char *res_symbols_fault(const res_symbols *symbols)
{
    return symbols->fault;
}

res_status res_symbols_look_up(res_symbols *symbols, uint64_t offset,
                               const res_named_frame **frames, size_t *count, res_error *err)
{
    symbols->frames.count = 0;
    RES_TRY(symbols->look_up(symbols, offset, err));
    *frames = symbols->frames.items;
    *count = symbols->frames.count;
    return RES_OK;
}

res_status res_symbols_add_frame(res_symbols *symbols, res_function function, res_error *err)
{
    return res_vec_push(&symbols->frames, ((res_named_frame){function, "", 0}), err);
}

static char *demangle(const char *symbol, int more_options)
{
    int options = DMGL_PARAMS | DMGL_ANSI | more_options;
    /* Rust comes first, since its older symbols are valid C++ too. */
    char *name = rust_demangle(symbol, options);
    if (name || strlen(symbol) > LONGEST_DEMANGLED_SYMBOL)
        return name;
    return cplus_demangle_v3(symbol, options | DMGL_NO_RECURSE_LIMIT);
}

char *res_demangle_scope(const char *symbol)
{
    return demangle(symbol, DMGL_RET_DROP);
}

res_status res_function_set_symbol(res_function *function, const char *symbol, res_arena *text,
                                   res_error *err)
{
    /* glibc gives this prefix to the names by which it calls its own functions. */
    if (res_text_starts_with(symbol, "__GI_") && symbol[strlen("__GI_")])
        symbol += strlen("__GI_");
    const char *at = symbol[0] ? strchr(symbol + 1, '@') : NULL;
    const char *bare = at ? res_arena_copy(text, symbol, (size_t)(at - symbol)) : symbol;
    if (!bare)
        return res_fail_memory(err);
    bool is_stub = at && res_text_equals(at, "@plt");
    const char *linkage_name = is_stub ? symbol : bare;
    RES_AUTO_FREE char *readable = demangle(bare, 0);
    const char *name =
        readable ? res_arena_printf(text, "%s%s", readable, is_stub ? at : "") : linkage_name;
    if (!name)
        return res_fail_memory(err);
    function->name = name;
    function->linkage_name = readable ? linkage_name : "";
    return RES_OK;
}
