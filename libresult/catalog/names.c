#include "catalog/names.h"

#include "support/error.h"
#include "support/text.h"

#include <stdio.h>

#define DIGITS "0123456789"

/* Cuts `length` back over the characters of `set`. */
static size_t trim(const char *text, size_t length, const char *set)
{
    while (length > 0 && strchr(set, text[length - 1]))
        length--;
    return length;
}

static bool ends_with(const char *text, size_t length, const char *suffix)
{
    size_t size = strlen(suffix);
    return length > size && memcmp(text + length - size, suffix, size) == 0;
}

size_t res_module_stem_length(const char *name)
{
    const char *suffix = strstr(name, ".so");
    while (suffix && suffix[3] != '\0' && suffix[3] != '.')
        suffix = strstr(suffix + 1, ".so");
    if (!suffix)
        return strlen(name);
    size_t length = (size_t)(suffix - name);
    size_t stem = trim(name, length, DIGITS ".");
    /* Bare digits belong to the name, as in libbz2 and libsqlite3. */
    if (stem > 1 && stem < length && name[stem - 1] == '-')
        return stem - 1;
    return stem > 0 && memchr(name + stem, '.', length - stem) ? stem : length;
}

/* Cuts one suffix such as ".cold" or ".isra.0", if there is one. */
static size_t cut_clone(const char *name, size_t length)
{
    static const char *const numbered[] = {".cold.",      ".isra.",       ".part.",
                                           ".constprop.", ".lto_priv.",   ".llvm.",
                                           ".__uniq.",    ".localalias.", ".specialized."};
    /* Go's assembly has the last as a symbol, but not in the runtime's table. */
    static const char *const bare[] = {".cold", ".localalias", ".abi0"};
    size_t unnumbered = trim(name, length, DIGITS);
    for (size_t i = 0; unnumbered < length && i < RES_COUNT_OF(numbered); i++) {
        if (ends_with(name, unnumbered, numbered[i]))
            return unnumbered - strlen(numbered[i]);
    }
    for (size_t i = 0; i < RES_COUNT_OF(bare); i++) {
        if (ends_with(name, length, bare[i]))
            return length - strlen(bare[i]);
    }
    return length;
}

/* The same as the demangler spells it: " [clone .cold]". */
static size_t cut_demangled_clone(const char *name, size_t length)
{
    static const char opening[] = " [clone ";
    const char *bracket = ends_with(name, length, "]") ? memrchr(name, '[', length) : NULL;
    if (!bracket || bracket == name || !res_text_starts_with(bracket - 1, opening))
        return length;
    size_t start = (size_t)(bracket - 1 - name);
    size_t rest = length - 1;
    for (size_t before = 0; before != rest;) {
        before = rest;
        rest = cut_clone(name, rest);
    }
    return rest == start + strlen(opening) ? start : length;
}

static size_t cut_rust_hash(const char *name, size_t length)
{
    enum { HASH_DIGITS = 16 };
    bool is_mangled = res_text_starts_with(name, "_ZN") && ends_with(name, length, "E");
    size_t end = length - is_mangled;
    size_t start = trim(name, end, DIGITS "abcdef");
    const char *mark = is_mangled ? "17h" : "::h";
    return end - start == HASH_DIGITS && ends_with(name, start, mark) ? start - strlen(mark)
                                                                      : length;
}

static size_t cut_clones(const char *name)
{
    size_t length = strlen(name);
    for (size_t before = 0; before != length;) {
        before = length;
        length = cut_demangled_clone(name, cut_clone(name, length));
    }
    return length;
}

size_t res_function_stem_length(const res_function *function, const char *name)
{
    /* In Go, main.cold is a function of its own. */
    if (res_text_ends_with(function->file, ".go"))
        return strlen(name);
    return cut_rust_hash(name, cut_clones(name));
}

bool res_function_is_rust(const res_function *function)
{
    const char *name = function->linkage_name;
    size_t length = cut_clones(name);
    return res_text_starts_with(name, "_R") || cut_rust_hash(name, length) != length;
}

const char *res_function_shown_name(const res_function *function)
{
    return *function->name ? function->name : function->linkage_name;
}

char *res_unresolved_name(const char *module_name)
{
    char *name;
    if (*module_name == '[' && res_text_ends_with(module_name, "]"))
        return strdup(module_name);
    return asprintf(&name, "[%s]", module_name) < 0 ? NULL : name;
}
