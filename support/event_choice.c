#include "support/event_choice.h"

#include "support/error.h"

#include <stdio.h>
#include <string.h>

size_t res_list_events(const res_catalog *catalog, uint32_t flags, char *list, size_t size)
{
    size_t count = 0;
    list[0] = '\0';
    for (uint32_t i = 0; i < res_catalog_event_count(catalog); i++) {
        const res_event *event = res_catalog_event(catalog, i);
        size_t used = strlen(list);
        if ((event->flags & flags) == flags)
            snprintf(list + used, size - used, "%s%s", count++ ? ", " : "", event->name);
    }
    return count;
}

res_status res_choose_event(const res_catalog *catalog, const char *name, uint32_t *event,
                            res_error *err)
{
    *event = res_catalog_find_event(catalog, name);
    if (*event != RES_NOT_FOUND)
        return RES_OK;
    char list[600];
    const char *input = res_result_name(res_catalog_result(catalog));
    if (!res_list_events(catalog, 0, list, sizeof list) || !name)
        return res_fail(err, RES_E_UNSUPPORTED, "%s: has no events", input);
    return res_fail(err, RES_E_UNSUPPORTED, "%s: no single event is called '%s'; it has %s", input,
                    name, list);
}

bool res_is_hybrid_sum(const res_catalog *catalog, uint32_t event)
{
    for (uint32_t i = 0; i < res_catalog_event_count(catalog); i++) {
        if (res_catalog_hybrid_sum(catalog, i) == event)
            return true;
    }
    return false;
}

bool res_next_run_sources(const res_catalog *catalog, uint32_t event, res_run_sources *at)
{
    size_t count;
    const res_event_source *sources = res_catalog_sources(catalog, event, &count);
    const res_event_source *next = at->items ? at->items + at->count : sources;
    if (next == sources + count)
        return false;
    const res_run *run = res_result_run(res_catalog_result(catalog), next->run);
    *at = (res_run_sources){next};
    for (; next < sources + count && next->run == at->items->run; next++, at->count++)
        at->run_count += res_run_event(run, next->event)->run_count;
    /* The parts of a hybrid sum stand for the same runs. */
    if (at->run_count > res_run_weight(run))
        at->run_count = res_run_weight(run);
    return true;
}
