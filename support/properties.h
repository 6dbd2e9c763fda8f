/* The keys of the run properties that the project's own parts write, beyond the public ones of
 * <result/model.h>. Files hold them, so they never change; docs/format.md gives their values. */
#ifndef SUPPORT_PROPERTIES_H
#define SUPPORT_PROPERTIES_H

#define RES_PROPERTY_ANALYSIS "analysis"
#define RES_PROPERTY_ANALYSIS_DEFINITION "analysis definition"
#define RES_PROPERTY_ANALYSIS_VARIANT "analysis variant"
#define RES_PROPERTY_ATTACHED_TO "attached to"
#define RES_PROPERTY_COMMENT "comment"
#define RES_PROPERTY_COUNTED_BY_CORE "counted by core"
#define RES_PROPERTY_CPU_ID "cpuid"
#define RES_PROPERTY_DELIVERED_RATE "delivered rate"
#define RES_PROPERTY_EXPORT_OF "export of"
#define RES_PROPERTY_MEMORY "memory"
#define RES_PROPERTY_RECORDER "recorder"
#define RES_PROPERTY_RUNTIMES "runtimes"
#define RES_PROPERTY_SAMPLER "sampler"
#define RES_PROPERTY_STACKS "stacks"
#define RES_PROPERTY_STARTED "started"
#define RES_PROPERTY_UNRESOLVED "unresolved modules"
#define RES_PROPERTY_WAIT_STACKS "stacks of waits"

/* The key of the run label that says "base" or "new", in an input that holds a comparison. */
#define RES_LABEL_SIDE "side"

/* A note shows users the value of RES_PROPERTY_UNRESOLVED, after these words. Release 1.0 has the
 * note alone, and knows it by them. */
#define RES_NOTE_UNRESOLVED "no function names for "

/* The start of the note on a run whose samples or frames were filtered. */
#define RES_NOTE_FILTERED "filtered:"

#endif
