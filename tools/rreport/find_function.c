#include "rreport/find_function.h"

#include "common/terminal.h"
#include "support/text.h"
#include "support/vec.h"

#include <regex.h>

enum { LISTED_CANDIDATES = 6, WIDEST_CANDIDATE = 110 };

typedef enum name_match { BY_NAME, BY_PLACE, BY_STEM, BY_LAST_PART, BY_PATTERN, UNLIKE } name_match;

typedef struct query {
    const char *wanted;
    regex_t pattern;
    bool is_pattern;
} query;

typedef RES_VEC(const res_row *) candidates;

static void query_deinit(query *q)
{
    if (q->is_pattern)
        regfree(&q->pattern);
}

static bool is_named_with_place(const res_symbol *symbol, const char *wanted)
{
    size_t length = strlen(symbol->name);
    if (!res_text_starts_with(wanted, symbol->name) || wanted[length] != '@')
        return false;
    const char *place = wanted + length + 1;
    return res_text_equals(place, symbol->module) ||
           res_text_equals(place, res_base_name(symbol->file));
}

/* Whether only template arguments, parameters and their qualifiers follow. */
static bool ends_name(const char *rest)
{
    if (*rest && *rest != '(' && *rest != '<' && *rest != '[')
        return false;
    for (int depth = 0; *rest; rest++) {
        depth += (strchr("(<[", *rest) != NULL) - (strchr(")>]", *rest) != NULL);
        if (depth == 0 && (*rest == ':' || *rest == '.'))
            return false;
    }
    return true;
}

/* Where `wanted` stands as the last part of `name`, outside of any brackets; or NULL. */
static const char *find_last_part(const char *name, const char *wanted)
{
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (depth == 0 && (at == name || strchr(":./ ", at[-1])) &&
            res_text_starts_with(at, wanted) && ends_name(at + strlen(wanted)))
            return at;
        depth += (strchr("(<", *at) != NULL) - (depth > 0 && strchr(")>", *at));
    }
    return NULL;
}

static name_match compare(const query *q, const res_symbol *symbol)
{
    if (res_text_equals(symbol->name, q->wanted) ||
        res_text_equals(symbol->linkage_name, q->wanted))
        return BY_NAME;
    if (is_named_with_place(symbol, q->wanted))
        return BY_PLACE;
    const char *part = find_last_part(symbol->name, q->wanted);
    if (part)
        return part == symbol->name ? BY_STEM : BY_LAST_PART;
    return q->is_pattern && regexec(&q->pattern, symbol->name, 0, NULL, 0) == 0 ? BY_PATTERN
                                                                                : UNLIKE;
}

/* What tells a candidate from others of its name; "" if there are none. */
static const char *distinguishing_place(const candidates *found, const res_row *row)
{
    const char *place = "";
    for (size_t i = 0; i < found->count; i++) {
        const res_row *other = found->items[i];
        if (other == row || !res_text_equals(other->name, row->name))
            continue;
        if (res_text_equals(other->module, row->module))
            return res_base_name(row->file);
        place = row->module;
    }
    return place;
}

static res_status refuse_ambiguous(const char *input, const char *wanted, const candidates *found,
                                   res_error *err)
{
    char list[sizeof err->message] = "";
    for (size_t i = 0; i < found->count && i < LISTED_CANDIDATES; i++) {
        RES_AUTO_FREE char *name = terminal_safe_text(found->items[i]->name);
        if (!name)
            return res_fail_memory(err);
        terminal_shorten(name, WIDEST_CANDIDATE);
        const char *place = distinguishing_place(found, found->items[i]);
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s'%s%s%s'", i ? ", " : "", name,
                 *place ? "@" : "", place);
    }
    return res_fail(err, RES_E_INVALID, "%s: '%s' fits %zu functions; name one: %s%s", input,
                    wanted, found->count, list, found->count > LISTED_CANDIDATES ? ", ..." : "");
}

res_status lookup_function(const res_catalog *catalog, const res_table *table, const char *wanted,
                           const res_row **out, res_error *err)
{
    const char *input = res_result_name(res_catalog_result(catalog));
    RES_SCOPED(query_deinit) query q = {wanted};
    RES_AUTO_VEC candidates found = {0};
    q.is_pattern = regcomp(&q.pattern, wanted, REG_EXTENDED | REG_NOSUB) == 0;
    name_match best = BY_PATTERN;
    const res_row *row;
    for (size_t i = 0; (row = res_table_row(table, i)); i++) {
        name_match how = compare(&q, res_catalog_symbol(catalog, row->symbol));
        if (how > best)
            continue;
        found.count = how < best ? 0 : found.count;
        best = how;
        RES_TRY(res_vec_push(&found, row, err));
    }
    if (found.count == 0)
        return res_fail(err, RES_E_INVALID,
                        "%s: no function with samples fits '%s'; rreport hotspots lists them",
                        input, wanted);
    if (found.count > 1)
        return refuse_ambiguous(input, wanted, &found, err);
    *out = found.items[0];
    return RES_OK;
}
