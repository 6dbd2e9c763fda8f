/* Which of VTune's metrics can be added up, and what they measure. */
#include "importers/vtune/vtune.h"

#include "support/text.h"

const char *res_vtune_unit(const char *name, bool has_only_integers)
{
    if (strchr(name, '%'))
        return NULL;
    if (res_text_starts_with_any_case(name, RES_VTUNE_EVENT_COUNT) ||
        res_text_starts_with_any_case(name, "Hardware Event Sample Count") ||
        res_text_starts_with_any_case(name, "Uncore Event Count"))
        return "count";
    if (res_name_has(name, "rate|ratio|frequency|average|avg|per|sec|cpi|ipc|bound|bandwidth|"
                           "latency|maximum|minimum|max|min|gflops|reliability|id|pid|tid"))
        return NULL;
    if (res_name_has(name, "time"))
        return "seconds";
    if (res_name_has(name, "count|clockticks|instructions retired"))
        return "count";
    if (!has_only_integers)
        return NULL;
    return res_name_has(name, "size|bytes") ? "bytes" : "count";
}

uint32_t res_vtune_kind(const char *name)
{
    static const struct {
        const char *name;
        res_event_kind kind;
    } known[] = {
        {"CPU Time", RES_KIND_CPU_TIME},
        {"Clockticks", RES_KIND_CYCLES},
        {"Instructions Retired", RES_KIND_INSTRUCTIONS},
        {RES_VTUNE_EVENT_COUNT ":CPU_CLK_UNHALTED.THREAD", RES_KIND_CYCLES},
        {RES_VTUNE_EVENT_COUNT ":INST_RETIRED.ANY", RES_KIND_INSTRUCTIONS},
    };
    for (size_t i = 0; i < RES_COUNT_OF(known); i++) {
        if (!res_text_starts_with_any_case(name, known[i].name))
            continue;
        const char *rest = name + strlen(known[i].name);
        if (!*rest || strcasecmp(rest, ":Self") == 0)
            return known[i].kind;
    }
    return RES_KIND_OTHER;
}
