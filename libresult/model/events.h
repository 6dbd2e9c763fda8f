/* What an event's name says about it. */
#ifndef MODEL_EVENTS_H
#define MODEL_EVENTS_H

#include <result/model.h>

/* The length of a name without perf's modifiers: "cycles" of "cycles:uP". */
size_t res_event_stem_length(const char *name);

/* RES_KIND_OTHER unless the name is well known. */
res_event_kind res_event_kind_of(const char *name);

/* RES_EVENT_NO_KERNEL or RES_EVENT_NO_USER, where the modifiers say so. */
uint32_t res_event_mode_flags(const char *name);

/* The name under which events of one kind, or with one stem, and with units that convert into each
 * other may match. The caller frees it; NULL if memory runs out. */
char *res_event_family(const res_event *event);

#endif
