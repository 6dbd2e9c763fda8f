#include "analysis/spelling.h"

#include "support/error.h"
#include "support/text.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdio.h>

#define VTUNE_PREFIX "Hardware Event Count:"
#define MODIFIERS "ukhGHIpPDeSWbR"

static uint32_t modes_of(const char *modifiers)
{
    bool has_user = strchr(modifiers, 'u') != NULL;
    bool has_kernel = strchr(modifiers, 'k') != NULL;
    return has_user == has_kernel ? 0 : has_user ? RES_EVENT_NO_KERNEL : RES_EVENT_NO_USER;
}

static void cut_modifiers(char *name, event_spelling *spelling)
{
    char *colon = strrchr(name, ':');
    if (colon && !colon[1 + strspn(colon + 1, MODIFIERS)]) {
        spelling->modes |= modes_of(colon + 1);
        *colon = '\0';
    }
}

static void take_name(char *name, event_spelling *spelling)
{
    cut_modifiers(name, spelling);
    for (size_t i = 0; name[i] && i + 1 < sizeof spelling->stem; i++)
        spelling->stem[i] = (char)(name[i] == '-' ? '_' : tolower((unsigned char)name[i]));
    char *end = NULL;
    if (spelling->stem[0] == 'r' && isxdigit((unsigned char)spelling->stem[1]))
        spelling->code = strtoull(spelling->stem + 1, &end, 16);
    spelling->has_code = end && !*end;
}

/* Adds a term to the code, as x86 lays it out. Arm's event field is the whole code. */
static bool take_field(const char *key, uint64_t value, event_spelling *spelling)
{
    static const struct {
        const char *key;
        unsigned shift;
    } fields[] = {{"config", 0}, {"event", 0}, {"umask", 8}, {"edge", 18},
                  {"any", 21},   {"inv", 23},  {"cmask", 24}};
    if (res_text_equals(key, "event") && !res_text_starts_with(spelling->pmu, "arm"))
        value = (value & 0xff) | (value >> 8) << 32;
    for (size_t i = 0; i < RES_COUNT_OF(fields); i++) {
        if (res_text_equals(key, fields[i].key)) {
            spelling->code |= value << fields[i].shift;
            return true;
        }
    }
    return false;
}

/* False if a term changes what is counted in a way that we cannot follow. */
static bool take_terms(char *terms, event_spelling *spelling)
{
    bool has_fields = false;
    for (char *value; (value = strsep(&terms, ","));) {
        char *key = strsep(&value, "=");
        key += strspn(key, " ");
        int base = value && strpbrk(value, "xX") ? 16 : 10;
        if (take_field(key, value ? strtoull(value, NULL, base) : 1, spelling))
            has_fields = true;
        else if (!value && *key && !*spelling->stem)
            take_name(key, spelling);
        else if (*key && !res_text_equals(key, "period") && !res_text_equals(key, "freq") &&
                 !res_text_equals(key, "name") && !res_text_equals(key, "metric-id"))
            return false;
    }
    spelling->has_code |= has_fields;
    return !has_fields || !*spelling->stem;
}

event_spelling spelling_of(const char *name)
{
    event_spelling spelling = {0};
    if (strncasecmp(name, VTUNE_PREFIX, strlen(VTUNE_PREFIX)) == 0)
        name += strlen(VTUNE_PREFIX);
    char copy[512];
    snprintf(copy, sizeof copy, "%s", name + strspn(name, " "));
    char *rest = copy;
    char *head = strsep(&rest, "/");
    char *terms = strsep(&rest, "/");
    if (rest)
        spelling.modes = modes_of(rest);
    bool is_core = res_text_equals(head, "cpu") || res_text_starts_with(head, "cpu_") ||
                   res_text_starts_with(head, "armv") || res_text_starts_with(head, "apple_");
    if (!terms || !is_core)
        take_name(head, &spelling);
    else if (!res_text_equals(head, "cpu"))
        snprintf(spelling.pmu, sizeof spelling.pmu, "%s", head);
    /* Other PMUs have codes of their own, so only the whole name tells their events apart. */
    if (terms && (!take_terms(terms, &spelling) || (!is_core && spelling.has_code))) {
        spelling.has_code = false;
        snprintf(spelling.stem, sizeof spelling.stem, "%s", name);
    }
    return spelling;
}

event_spelling spelling_of_event(const res_event *event)
{
    event_spelling spelling = spelling_of(event->name);
    spelling.modes |= event->flags & (RES_EVENT_NO_KERNEL | RES_EVENT_NO_USER);
    if ((event->flags & RES_EVENT_PERF) && event->perf_type == PERF_TYPE_RAW) {
        spelling.has_code = true;
        spelling.code = event->perf_config;
    }
    return spelling;
}

bool spelling_matches(const event_spelling *a, const event_spelling *b)
{
    return (a->has_code && b->has_code && a->code == b->code) ||
           (*a->stem && res_text_equals(a->stem, b->stem));
}
