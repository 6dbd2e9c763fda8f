#include "merge/visibility.h"

#include "catalog/modules.h"
#include "catalog/names.h"
#include "merge/name_pattern.h"
#include "support/jit_names.h"
#include "support/text.h"

#include <fnmatch.h>

/* What the patterns say of a function or a module. Those of a frame's two add up. */
enum {
    SHOWN = 1,
    HIDDEN = 2,
    /* Of a function's file by its name, which counts only where that file is a script. */
    SCRIPT_SHIFT = 2,
    /* Of a module, for its code without a name. */
    UNNAMED_SHIFT = 2
};

typedef struct verdicts {
    const res_tables *tables;
    uint8_t *functions;
    uint8_t *modules;
} verdicts;

static void verdicts_deinit(verdicts *v)
{
    free(v->functions);
    free(v->modules);
}

/* ---- Scripts ---- */

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !res_text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

/* Whether the word before the parameters has one of these characters. A method of the JVM or .NET
 * is `int a.B.f(int)` or `void [a] B::F()`, and a stub is `StubRoutines (1)` or `adapters(0xbb)`.
 */
static bool is_method(const char *name, const char *separators)
{
    size_t end = strcspn(name, "(");
    for (size_t i = end; name[end] && i > 0 && name[i - 1] != ' '; i--) {
        if (strchr(separators, name[i - 1]))
            return true;
    }
    return false;
}

/* Folded stacks have only names: `f (a.py:12)` from py-spy, `A.f_[j]` from async-profiler. */
static bool is_folded_script(const char *name)
{
    return fnmatch("* (*.py[:)]*", name, 0) == 0 || fnmatch("*_\\[[ji01]]", name, 0) == 0;
}

/* Few sources say what their code is, so this goes by the names that runtimes give. */
static bool is_script(const res_module *module, const res_function *function)
{
    /* As they stand in a perf map, and so in the output of perf and of release 1.0. */
    static const char *const raw_names[] = {"py::", "JS:", "LazyCompile:", NULL};
    const char *name = res_function_shown_name(function);
    if (res_file_is_script(function->file) || starts_with_any(name, raw_names) ||
        res_text_equals(module->path, "[java]"))
        return true;
    /* The JVM's interpreted methods all go by one name. They are not their callers' work. */
    if (res_module_is_jit(module))
        return *function->file || res_text_equals(name, "Interpreter") ||
               (is_method(name, ".:") && !res_text_starts_with(name, "RegExp"));
    if (!*module->path && is_folded_script(name))
        return true;
    /* In V8's profiles a script is its own module, and dotnet-trace writes `Assembly!A.F()`. */
    return *function->file ? res_text_equals(function->file, module->path)
                           : is_method(name, "!") && is_method(name, ".");
}

/* ---- Patterns ---- */

/* Folders count only for a pattern with a slash, or `app` would find all that is in /home/app. */
static bool matches_folders(res_name_pattern *pattern, const char *path)
{
    return *path && strchr(pattern->text, '/') && res_name_pattern_matches(pattern, path);
}

/* node:internal/timers has no folders. */
static bool matches_file_name(res_name_pattern *pattern, const char *path)
{
    return *path &&
           (res_name_pattern_matches(pattern, res_base_name(path)) ||
            (res_text_starts_with(path, "node:") && res_name_pattern_matches(pattern, path)));
}

static res_status apply_pattern(verdicts *v, const char *text, uint8_t verdict, res_error *err)
{
    RES_SCOPED(res_name_pattern_deinit) res_name_pattern pattern;
    res_name_pattern_init(&pattern, text);
    /* As an expression, [kernel.kallsyms] would find any name with one of those letters. */
    pattern.is_literal = *text == '[' && strchr(text, ']') == text + strlen(text) - 1;
    for (size_t id = 1; id < v->tables->functions.count; id++) {
        const res_function *function = &v->tables->functions.items[id];
        bool matches;
        RES_TRY(res_name_pattern_matches_function(&pattern, function, &matches, err));
        if (matches || matches_folders(&pattern, function->file))
            v->functions[id] |= verdict;
        else if (matches_file_name(&pattern, function->file))
            v->functions[id] |= (uint8_t)(verdict << SCRIPT_SHIFT);
    }
    for (size_t id = 0; id < v->tables->modules.count; id++) {
        const res_module *module = &v->tables->modules.items[id];
        RES_AUTO_FREE char *unnamed = res_unresolved_name(res_module_name(module));
        if (!unnamed)
            return res_fail_memory(err);
        /* Where a source has no modules at all, `own` must not find them all as [unknown]. */
        if (id && (res_name_pattern_matches(&pattern, res_module_name(module)) ||
                   matches_folders(&pattern, module->path)))
            v->modules[id] |= verdict;
        else if (res_name_pattern_matches(&pattern, unnamed))
            v->modules[id] |= (uint8_t)(verdict << UNNAMED_SHIFT);
    }
    return res_name_pattern_check(&pattern, err);
}

static bool is_visible(const res_filter *filter, unsigned verdict, bool is_of_script)
{
    bool wants_scripts = filter->flags & RES_FILTER_SCRIPTS;
    return !(verdict & HIDDEN) && ((verdict & SHOWN) || (wants_scripts && is_of_script) ||
                                   (!wants_scripts && !filter->show_count));
}

static void judge_location(res_visibility *visibility, const res_filter *filter, const verdicts *v,
                           size_t id)
{
    const res_tables *tables = v->tables;
    res_range chain = tables->chains.items[id];
    const res_module *module = &tables->modules.items[tables->locations.items[id].module];
    unsigned of_module = v->modules[tables->locations.items[id].module];
    /* JIT code without a name may be a script's, so its time must not pass for its caller's. */
    if (!chain.count)
        visibility->locations[id] =
            is_visible(filter, of_module | of_module >> UNNAMED_SHIFT, res_module_is_jit(module));
    for (size_t i = chain.first; i < (size_t)chain.first + chain.count; i++) {
        uint32_t function = tables->frames.items[i].function;
        unsigned verdict = v->functions[function];
        bool is_of_script = is_script(module, &tables->functions.items[function]);
        verdict |= of_module | (is_of_script ? verdict >> SCRIPT_SHIFT : 0);
        visibility->frames[i] = is_visible(filter, verdict, is_of_script);
        visibility->locations[id] |= visibility->frames[i];
    }
}

bool res_filter_hides_frames(const res_filter *filter)
{
    return filter->show_count || filter->hide_count || (filter->flags & RES_FILTER_SCRIPTS);
}

res_status res_visibility_init(res_visibility *visibility, const res_filter *filter,
                               const res_tables *tables, res_error *err)
{
    if (!res_filter_hides_frames(filter))
        return RES_OK;
    RES_SCOPED(verdicts_deinit) verdicts v = {tables};
    RES_TRY(res_allocate(&v.functions, tables->functions.count, err));
    RES_TRY(res_allocate(&v.modules, tables->modules.count, err));
    for (size_t i = 0; i < filter->show_count; i++)
        RES_TRY(apply_pattern(&v, filter->show[i], SHOWN, err));
    for (size_t i = 0; i < filter->hide_count; i++)
        RES_TRY(apply_pattern(&v, filter->hide[i], HIDDEN, err));
    RES_TRY(res_allocate(&visibility->frames, tables->frames.count, err));
    RES_TRY(res_allocate(&visibility->locations, tables->locations.count, err));
    visibility->locations[0] = true; /* what damage has taken is never hidden */
    for (size_t id = 1; id < tables->locations.count; id++)
        judge_location(visibility, filter, &v, id);
    return RES_OK;
}

void res_visibility_deinit(res_visibility *visibility)
{
    free(visibility->frames);
    free(visibility->locations);
}
