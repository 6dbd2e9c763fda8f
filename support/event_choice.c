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
