#include "merge/name_pattern.h"

#include "catalog/names.h"
#include "support/jit_names.h"
#include "support/text.h"

void res_name_pattern_init(res_name_pattern *pattern, const char *text)
{
    *pattern = (res_name_pattern){text};
    pattern->fault = regcomp(&pattern->compiled, text, REG_EXTENDED | REG_NOSUB);
}

void res_name_pattern_deinit(res_name_pattern *pattern)
{
    if (!pattern->fault)
        regfree(&pattern->compiled);
}

bool res_name_pattern_matches(res_name_pattern *pattern, const char *name)
{
    bool is_name = res_text_equals(name, pattern->text);
    pattern->has_met_name |= is_name;
    return is_name || (!pattern->is_literal && !pattern->fault &&
                       regexec(&pattern->compiled, name, 0, NULL, 0) == 0);
}

/* Reports take the tier and the place out of a runtime's own name, and may add the line. */
static bool matches_jit_name(res_name_pattern *pattern, const res_function *function)
{
    res_jit_name name;
    res_function parsed;
    if (res_jit_function_parse(function, &name, &parsed)) {
        function = &parsed;
        if (res_name_pattern_matches(pattern, function->name))
            return true;
    }
    if (!function->start_line || !strchr(pattern->text, ':'))
        return false;
    char with_line[RES_JIT_FUNCTION_CAPACITY];
    res_jit_name_with_line(function->name, function->start_line, with_line);
    const char *text = pattern->text + (*pattern->text == '^');
    size_t length = strlen(with_line);
    bool is_name = res_text_starts_with(text, with_line) &&
                   (!text[length] || res_text_equals(text + length, "$"));
    pattern->has_met_name |= is_name;
    return is_name;
}

res_status res_name_pattern_matches_function(res_name_pattern *pattern,
                                             const res_function *function, bool *matches,
                                             res_error *err)
{
    const char *name = res_function_shown_name(function);
    RES_AUTO_FREE char *stem = strndup(name, res_function_stem_length(function, name));
    if (!stem)
        return res_fail_memory(err);
    *matches = res_name_pattern_matches(pattern, stem) || matches_jit_name(pattern, function);
    return RES_OK;
}

res_status res_name_pattern_check(const res_name_pattern *pattern, res_error *err)
{
    if (pattern->fault == REG_ESPACE)
        return res_fail_memory(err);
    if (!pattern->fault || pattern->has_met_name || pattern->is_literal)
        return RES_OK;
    char cause[128];
    regerror(pattern->fault, &pattern->compiled, cause, sizeof cause);
    return res_fail(err, RES_E_INVALID, "the pattern '%s': %s", pattern->text, cause);
}
