/* Events as perf spells them: names, raw codes, PMU terms, tracepoints, modifiers and groups. */
#ifndef RCOLLECT_EVENTS_EVENT_SPEC_H
#define RCOLLECT_EVENTS_EVENT_SPEC_H

#include "capture/records/generic_events.h"
#include "support/arena.h"
#include "support/vec.h"

typedef struct event_spec {
    const char *name;
    /* Parsing sets what to count, the modifiers, and a rate if the event has its own. */
    struct perf_event_attr attr;
    const char *cpus; /* the list of CPUs that its PMU serves; NULL for all */
    uint32_t group;   /* members of a group are neighbours, and share a number above 0 */
    bool has_modes;   /* the user chose among user, kernel and hypervisor mode */
    bool wants_highest_precision;
    const char *tracepoint;            /* as SYSTEM:NAME; NULL for any other event */
    const struct res_payload *payload; /* what else is kept of its samples; NULL for nothing */
} event_spec;

typedef struct event_list {
    const char *sysfs; /* where that file system is mounted */
    RES_VEC(event_spec) specs;
    uint32_t group_count;
    res_arena texts;
} event_list;

void event_list_deinit(event_list *list);

/* Appends the events of one -e option. */
RES_MUST_USE res_status event_list_parse(event_list *list, const char *text, res_error *err);

/* The number of events in the group that starts at `first`; 1 for an event on its own. */
size_t event_list_group_size(const event_list *list, size_t first);

/* Whether the kernel counts it by itself, so that it never waits for a hardware counter. */
bool event_is_software(const struct perf_event_attr *attr);

#endif
