/* What the kinds of symbol handle have in common. Each begins with a res_symbols. */
#ifndef CAPTURE_SYMBOLS_SYMBOL_SOURCE_H
#define CAPTURE_SYMBOLS_SYMBOL_SOURCE_H

#include "capture/symbols/symbols.h"
#include "support/arena.h"
#include "support/vec.h"

typedef RES_VEC(res_named_frame) res_named_frames;

struct res_symbols {
    /* Appends the chain at `offset` to `frames`, which is empty. */
    res_status (*look_up)(res_symbols *symbols, uint64_t offset, res_error *err);
    void (*deinit)(res_symbols *symbols);
    res_named_frames frames;
    res_arena text;
    const char *fault; /* see res_symbols_fault */
    bool is_passing;   /* see res_symbols_is_passing */
};

RES_DEFINE_SCOPED(res_symbols, res_symbols_close)

/* A function of which only the name is known. */
static inline res_function res_function_named(const char *name)
{
    return (res_function){
        .struct_size = sizeof(res_function), .name = name, .linkage_name = "", .file = ""};
}

/* Appends a frame that has no line. */
RES_MUST_USE res_status res_symbols_add_frame(res_symbols *symbols, res_function function,
                                              res_error *err);

/* Names a function after its symbol: demangled, and without a version. The symbol and the arena
 * must live as long as the function. */
RES_MUST_USE res_status res_function_set_symbol(res_function *function, const char *symbol,
                                                res_arena *text, res_error *err);

/* A function as it reads in front of what is declared inside it: without a return type. NULL if
 * the symbol is not mangled. The caller frees it. */
char *res_demangle_scope(const char *symbol);

#endif
