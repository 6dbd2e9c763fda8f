#include "model/events.h"

#include "support/error.h"
#include "support/text.h"

#define MODIFIERS "ukhIGHpPSDWebR"

/* Whether `word` is one of the words that `list` separates by bars, in any letter case. */
static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; *at;) {
        size_t size = strcspn(at, "|");
        if (size == length && strncasecmp(at, word, length) == 0)
            return true;
        at += size + (at[size] != '\0');
    }
    return false;
}

res_dimension res_unit_dimension(const char *unit, int64_t *size)
{
    static const struct {
        const char *spellings;
        res_dimension dimension;
        int64_t size;
    } units[] = {
        {"nanoseconds|nanosecond|nsec|ns", RES_DIMENSION_TIME, 1},
        {"microseconds|microsecond|usec|us|\u00b5s|\u03bcs", RES_DIMENSION_TIME, 1000},
        {"milliseconds|millisecond|msec|ms", RES_DIMENSION_TIME, 1000000},
        {"seconds|second|sec|s", RES_DIMENSION_TIME, 1000000000},
        {"minutes|minute|min", RES_DIMENSION_TIME, 60000000000},
        {"hours|hour|hr", RES_DIMENSION_TIME, 3600000000000},
        /* Powers of 1024, as pprof has them. */
        {"bytes|byte|B", RES_DIMENSION_BYTES, 1},
        {"kilobytes|kilobyte|kB|KiB", RES_DIMENSION_BYTES, 1 << 10},
        {"megabytes|megabyte|MB|MiB", RES_DIMENSION_BYTES, 1 << 20},
        {"gigabytes|gigabyte|GB|GiB", RES_DIMENSION_BYTES, 1 << 30},
    };
    for (size_t i = 0; i < RES_COUNT_OF(units); i++) {
        if (is_listed(units[i].spellings, unit, strlen(unit))) {
            *size = units[i].size;
            return units[i].dimension;
        }
    }
    *size = 1;
    return RES_DIMENSION_OTHER;
}

/* Modifiers follow a colon or a PMU's closing slash. Some perfs put them inside the slashes. */
static const char *find_modifiers(const char *name)
{
    const char *end = name + strlen(name);
    bool is_enclosed = end > name && end[-1] == '/';
    end -= is_enclosed;
    const char *start = end;
    while (start > name && strchr(MODIFIERS, start[-1]))
        start--;
    if (start == end || start == name)
        return NULL;
    bool follows_pmu = !is_enclosed && start[-1] == '/' && strchr(name, '/') != start - 1;
    return start[-1] == ':' || follows_pmu ? start : NULL;
}

size_t res_event_stem_length(const char *name)
{
    const char *modifiers = find_modifiers(name);
    size_t length = modifiers ? (size_t)(modifiers - 1 - name) : strlen(name);
    return length - (length > 0 && name[length - 1] == '/');
}

uint32_t res_event_mode_flags(const char *name)
{
    const char *modifiers = find_modifiers(name);
    bool has_user = modifiers && strchr(modifiers, 'u');
    bool has_kernel = modifiers && strchr(modifiers, 'k');
    return has_user == has_kernel ? 0 : has_user ? RES_EVENT_NO_KERNEL : RES_EVENT_NO_USER;
}

size_t res_event_core_pmu_length(const char *name)
{
    static const char *const prefixes[] = {"cpu_", "armv7_", "armv8_", "armv9_", "apple_"};
    const char *slash = strchr(name, '/');
    for (size_t i = 0; slash && i < RES_COUNT_OF(prefixes); i++) {
        if (res_text_starts_with(name, prefixes[i]))
            return (size_t)(slash - name);
    }
    return 0;
}

res_event_kind res_event_kind_of(const char *name)
{
    static const char *const names[] = {
        [RES_KIND_OTHER] = "",
        [RES_KIND_CPU_TIME] = "cpu-clock|task-clock|cpu|cpu_time|CPU Time|CPU Time:Self",
        [RES_KIND_CYCLES] = "cycles|cpu-cycles|Clockticks|CPU_CLK_UNHALTED.THREAD",
        [RES_KIND_INSTRUCTIONS] = "instructions|Instructions Retired|INST_RETIRED.ANY",
        [RES_KIND_PAGE_FAULTS] = "page-faults|faults",
        [RES_KIND_CONTEXT_SWITCHES] = "context-switches|cs",
        [RES_KIND_BRANCHES] = "branches|branch-instructions",
        [RES_KIND_SAMPLES] = "samples"};
    static const char *const wrappers[] = {"cpu/", "cpu_core/", "cpu_atom/",
                                           "Hardware Event Count:"};
    const char *end = name + res_event_stem_length(name);
    for (size_t i = 0; i < RES_COUNT_OF(wrappers); i++) {
        if (res_text_starts_with(name, wrappers[i]) && name + strlen(wrappers[i]) < end)
            name += strlen(wrappers[i]);
    }
    for (size_t kind = 0; kind < RES_COUNT_OF(names); kind++) {
        if (is_listed(names[kind], name, (size_t)(end - name)))
            return (res_event_kind)kind;
    }
    return RES_KIND_OTHER;
}
