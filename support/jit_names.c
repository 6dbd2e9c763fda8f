#include "support/jit_names.h"

#include "support/error.h"
#include "support/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

/* py::Class.method:/path/file.py */
static bool parse_python(char *text, res_jit_name *name)
{
    if (!res_text_starts_with(text, "py::"))
        return false;
    char *function = text + strlen("py::");
    char *colon = strchr(function, ':');
    if (!colon || colon == function)
        return false;
    *colon = '\0';
    snprintf(name->function, sizeof name->function, "%s", function);
    snprintf(name->file, sizeof name->file, "%s", colon + 1);
    name->is_python = true;
    return true;
}

/* Cuts ":123" off the end. */
static bool cut_number(char *text, uint32_t *number)
{
    enum { MOST_DIGITS = 9 };
    char *colon = strrchr(text, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (!digits || digits > MOST_DIGITS || colon[1 + digits])
        return false;
    *number = (uint32_t)strtoul(colon + 1, NULL, 10);
    *colon = '\0';
    return true;
}

static void cut_suffix(char *text, const char *suffix)
{
    if (res_text_ends_with(text, suffix) && strlen(text) > strlen(suffix))
        text[strlen(text) - strlen(suffix)] = '\0';
}

/* What follows V8's kind of code and its mark of the tier; NULL if the code is no function. */
static char *skip_v8_prefix(char *text)
{
    static const char *const kinds[] = {
        "JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:"};
    for (size_t i = 0; i < RES_COUNT_OF(kinds); i++) {
        if (!res_text_starts_with(text, kinds[i]))
            continue;
        text += strlen(kinds[i]);
        text += *text == 'o' && (text[1] == '*' || text[1] == '+'); /* entered from a loop */
        if (*text && strchr("~^+*", *text))
            text += text[1] == '\'' ? 2 : 1;
        return text;
    }
    return NULL;
}

/* Both the function ("get size") and the script may hold spaces. */
static char *space_before_script(char *text)
{
    char *space = strstr(text, " /");
    if (!space)
        space = strstr(text, " file://");
    return space ? space : strrchr(text, ' ');
}

/* An ES module goes by its URL. */
static void copy_script_path(char *to, const char *script)
{
    bool is_url = res_text_starts_with(script, "file:///");
    for (script += is_url ? strlen("file://") : 0; *script; script++) {
        bool is_escape = is_url && *script == '%' && isxdigit((unsigned char)script[1]) &&
                         isxdigit((unsigned char)script[2]);
        long byte = is_escape ? strtol((char[]){script[1], script[2], '\0'}, NULL, 16) : 0;
        *to++ = (char)(byte ? byte : *script);
        script += byte ? 2 : 0;
    }
    *to = '\0';
}

/* JS:*function /path/file.js:LINE:COLUMN */
static bool parse_v8(char *text, res_jit_name *name)
{
    char *function = skip_v8_prefix(text);
    if (!function || !*function)
        return false;
    char *space = space_before_script(function);
    uint32_t column = 0;
    if (space && cut_number(space, &column)) {
        if (!cut_number(space, &name->line)) {
            name->line = column;
            column = 0;
        }
        *space = '\0';
        copy_script_path(name->file, space + 1);
    } else { /* WebAssembly */
        cut_suffix(function, "-liftoff");
        cut_suffix(function, "-turbofan");
    }
    if (*function)
        snprintf(name->function, sizeof name->function, "%s", function);
    else
        snprintf(name->function, sizeof name->function, "(anonymous):%u:%u", name->line, column);
    return true;
}

/* void [Assembly] Class::Method(int32)[OptimizedTier1] */
static void cut_dotnet_tier(char *text)
{
    char *open = strrchr(text, '[');
    if (!open || open == text || open[-1] != ')' || !strstr(text, "::"))
        return;
    const char *end = open + 1;
    while (isalnum((unsigned char)*end))
        end++;
    if (end > open + 1 && res_text_equals(end, "]"))
        *open = '\0';
}

/* The JVM names a class that it makes after its address, and a lambda's after a count too:
 * Main$$Lambda$14/0x00007f3c64001000.run() */
static void cut_jvm_addresses(char *text)
{
    enum { ADDRESS_DIGITS = 16 };
    static const char LAMBDA[] = "$$Lambda";
    for (char *at = text; (at = strstr(at, "0x")); at++) {
        if (at == text || (at[-1] != '/' && at[-1] != '.') ||
            strspn(at + 2, "0123456789abcdef") != ADDRESS_DIGITS)
            continue;
        char *start = at - 1;
        char *count = start;
        while (count > text && isdigit((unsigned char)count[-1]))
            count--;
        if ((size_t)(count - text) >= sizeof LAMBDA && count[-1] == '$' &&
            res_text_starts_with(count - sizeof LAMBDA, LAMBDA))
            start = count - 1;
        const char *rest = at + 2 + ADDRESS_DIGITS;
        memmove(start, rest, strlen(rest) + 1);
        if (!*(at = start))
            break;
    }
}

void res_jit_name_parse(const char *text, res_jit_name *name)
{
    char copy[RES_JIT_NAME_CAPACITY];
    size_t length = strnlen(text, sizeof copy - 1);
    *(char *)mempcpy(copy, text, length) = '\0';
    *name->file = '\0';
    name->line = 0;
    name->is_python = false;
    if (parse_python(copy, name) || parse_v8(copy, name))
        return;
    cut_dotnet_tier(copy);
    cut_jvm_addresses(copy);
    snprintf(name->function, sizeof name->function, "%s", copy);
}

res_function res_jit_function_at(const char *name, const char *file, uint32_t line)
{
    return (res_function){
        sizeof(res_function), *file ? RES_FUNCTION_LOCAL : 0, name, "", file, line};
}

bool res_jit_function_parse(const res_function *function, res_jit_name *name, res_function *out)
{
    if (*function->file)
        return false;
    res_jit_name_parse(function->name, name);
    *out = res_jit_function_at(name->function, name->file, name->line);
    return !res_text_equals(name->function, function->name);
}

void res_jit_name_with_line(const char *name, uint64_t line, char out[RES_JIT_FUNCTION_CAPACITY])
{
    snprintf(out, RES_JIT_FUNCTION_CAPACITY, "%.*s:%" PRIu64, RES_JIT_NAME_CAPACITY, name, line);
}

bool res_module_is_jit(const res_module *module)
{
    return (module->flags & RES_MODULE_JIT) || res_text_equals(module->path, "[JIT]");
}

bool res_file_is_script(const char *file)
{
    static const char *const extensions[] = {"py",  "pyw", "pyx", "js",  "mjs", "cjs", "jsx", "ts",
                                             "tsx", "rb",  "php", "lua", "pl",  "pm",  "jl",  "R"};
    static const char *const built_in[] = {"node:", "<frozen ", "<string>", "<stdin>"};
    const char *dot = strrchr(file, '.');
    for (size_t i = 0; dot && i < RES_COUNT_OF(extensions); i++) {
        if (dot[1] == *extensions[i] && res_text_equals(dot + 1, extensions[i]))
            return true;
    }
    for (size_t i = 0; i < RES_COUNT_OF(built_in); i++) {
        if (*file == *built_in[i] && res_text_starts_with(file, built_in[i]))
            return true;
    }
    return false;
}
