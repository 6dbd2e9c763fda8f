/* Events as perf spells them: names, raw codes, PMU terms, tracepoints, modifiers and groups. */
#ifndef RCOLLECT_EVENTS_EVENT_SPEC_H
#define RCOLLECT_EVENTS_EVENT_SPEC_H

#include "capture/records/generic_events.h"
#include "rcollect/events/machine.h"
#include "support/arena.h"
#include "support/vec.h"

typedef struct event_spec {
    const char *name;
    /* Parsing sets what to count, the modifiers, and a rate if the event has its own. */
    struct perf_event_attr attr;
    const char *pmu;  /* NULL unless it is named, or one of several */
    const char *cpus; /* the list of CPUs that its PMU serves; NULL for all */
    const char *core; /* on a hybrid CPU, the PMU of the kind of core to which it is limited */
    const char *unit; /* from sysfs, as is the scale; NULL for none */
    double scale;     /* the units in one count; 0 for none */
    uint32_t group;   /* members of a group are neighbours, and share a number above 0 */
    uint32_t turn;    /* the number of the group as it was written, before any split by PMU */
    const analysis_event *source; /* NULL unless an analysis asked for it */
    bool is_part;     /* its name was given once, and stands for an event on each of several PMUs */
    bool only_counts; /* it can neither take samples nor be read in those of its group */
    bool has_guest_modes; /* the user chose between guest and host */
    bool has_modes;       /* the user chose among user, kernel and hypervisor mode */
    bool wants_highest_precision;
    const char *tracepoint;            /* as SYSTEM:NAME; NULL for any other event */
    const struct res_payload *payload; /* what else is kept of its samples; NULL for nothing */
} event_spec;

typedef struct event_list {
    const char *sysfs;             /* where that file system is mounted */
    const machine_traits *machine; /* may be NULL */
    const char *only_core; /* the one kind of core that plain names are to stand for, or NULL */
    RES_VEC(event_spec) specs;
    uint32_t group_count;
    uint32_t turn_count;
    bool
        has_broken_group; /* a split by PMU took events away from the software events beside them */
    res_arena texts;
} event_list;

void event_list_deinit(event_list *list);

/* Appends the events of one -e option. */
RES_MUST_USE res_status event_list_parse(event_list *list, const char *text, res_error *err);

/* Renames an event. One that is a part keeps its PMU, as in cpu_core/NAME/. */
RES_MUST_USE res_status event_list_rename(event_list *list, event_spec *spec, const char *name,
                                          res_error *err);

/* The number of events in the group that starts at `first`; 1 for an event on its own. */
size_t event_list_group_size(const event_list *list, size_t first);

/* Whether the kernel counts it by itself, so that it never waits for a hardware counter. */
bool event_is_software(const struct perf_event_attr *attr);

/* Whether it is a generic hardware or cache event, or a raw code. */
bool event_is_of_cores(const struct perf_event_attr *attr);

#endif
