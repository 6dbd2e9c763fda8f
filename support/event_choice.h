/* Picks the event that a user names, for the tools and the exporters alike. */
#ifndef SUPPORT_EVENT_CHOICE_H
#define SUPPORT_EVENT_CHOICE_H

#include <result/catalog.h>

/* As res_catalog_find_event, or RES_E_UNSUPPORTED with a message that lists the events. */
RES_MUST_USE res_status res_choose_event(const res_catalog *catalog, const char *name,
                                         uint32_t *event, res_error *err);

/* Counts the events that have all of `flags`, and lists their names as far as they fit. */
size_t res_list_events(const res_catalog *catalog, uint32_t flags, char *list, size_t size);

/* Whether the event is the sum of others, which a hybrid CPU counted apart. */
bool res_is_hybrid_sum(const res_catalog *catalog, uint32_t event);

/* The sources of one run. */
typedef struct res_run_sources {
    const res_event_source *items;
    size_t count;
    uint64_t run_count; /* more than 1 only in a collapsed run */
} res_run_sources;

/* Steps to the next run that has the event. Start with a zeroed *at. False at the end. */
bool res_next_run_sources(const res_catalog *catalog, uint32_t event, res_run_sources *at);

#endif
