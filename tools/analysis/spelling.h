/* Sees through the many ways in which perf and VTune spell one event. */
#ifndef ANALYSIS_SPELLING_H
#define ANALYSIS_SPELLING_H

#include <result/model.h>

typedef struct event_spelling {
    char stem[128]; /* in lower case, with _ for -, and without PMU or modifiers */
    char pmu[48];   /* "" unless it names one other than cpu */
    uint32_t modes; /* RES_EVENT_NO_KERNEL or RES_EVENT_NO_USER */
    bool has_code;
    uint64_t code; /* perf_event_attr.config of a raw event */
} event_spelling;

event_spelling spelling_of(const char *name);

/* The same, with what the result knows beside the name. */
event_spelling spelling_of_event(const res_event *event);

/* Whether both name one event, in whatever mode and on whatever kind of core. */
bool spelling_matches(const event_spelling *a, const event_spelling *b);

#endif
