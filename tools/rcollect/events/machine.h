/* What decides the events that an analysis records here. */
#ifndef RCOLLECT_EVENTS_MACHINE_H
#define RCOLLECT_EVENTS_MACHINE_H

#include "analysis/cpu.h"

typedef struct machine_traits {
    char cpu_id[96]; /* as perf records it; "" if unknown */
    bool has_smt;
    bool is_hybrid; /* it has several kinds of core, each with a PMU of its own */
} machine_traits;

/* `root` holds proc and sys: "" for this machine. */
machine_traits machine_detect(const char *root);

/* The first variant that suits the machine, or NULL. */
const analysis_variant *machine_pick_variant(const machine_traits *machine, const analysis *a);

#endif
