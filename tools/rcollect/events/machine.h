/* What decides the events that an analysis records here. */
#ifndef RCOLLECT_EVENTS_MACHINE_H
#define RCOLLECT_EVENTS_MACHINE_H

#include "analysis/cpu.h"

enum { MACHINE_MAX_CORES = 8 };

/* A kind of core, known by its PMU. */
typedef struct core_kind {
    char pmu[48];
    uint32_t first_cpu;
} core_kind;

typedef struct machine_traits {
    char cpu_id[96]; /* as perf records it; "" if unknown */
    bool has_smt;
    bool has_slots;                     /* Intel's counter, from which topdown-* are read */
    bool has_watchdog;                  /* which keeps a counter on each CPU for its cycles */
    core_kind cores[MACHINE_MAX_CORES]; /* by their first CPUs */
    size_t core_count;
} machine_traits;

/* `root` holds proc and sys: "" for this machine. */
machine_traits machine_detect(const char *root);

static inline bool machine_is_hybrid(const machine_traits *machine)
{
    return machine && machine->core_count > 1;
}

/* Whether the variant is meant for the machine's kind of core of that index. */
bool machine_suits(const machine_traits *machine, size_t core, const analysis_variant *variant);

/* The first variant that suits the first kind of core, or NULL. */
const analysis_variant *machine_pick_variant(const machine_traits *machine, const analysis *a);

#endif
