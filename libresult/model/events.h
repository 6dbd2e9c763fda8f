/* What an event's name says about it. */
#ifndef MODEL_EVENTS_H
#define MODEL_EVENTS_H

#include <result/model.h>

/* The length of a name without perf's modifiers: "cycles" of "cycles:uP". */
size_t res_event_stem_length(const char *name);

/* The length of the name of a hybrid CPU's kind of core, such as cpu_atom, at its start, or 0. */
size_t res_event_core_pmu_length(const char *name);

/* RES_KIND_OTHER unless the name is well known. The list may grow: it is applied when reading too,
 * so older files get the new kinds. */
res_event_kind res_event_kind_of(const char *name);

/* RES_EVENT_NO_KERNEL or RES_EVENT_NO_USER, where the modifiers say so. */
uint32_t res_event_mode_flags(const char *name);

#endif
