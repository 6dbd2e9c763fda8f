/* Which CPUs a variant of an analysis is for. */
#ifndef ANALYSIS_CPU_H
#define ANALYSIS_CPU_H

#include "analysis/definition.h"

/* On Arm the vendor is the implementer ("0x41"), the model is the part, and r1p2 is 0x12. */
typedef struct cpu_identity {
    char vendor[32]; /* "" if the CPU is unknown */
    uint64_t family;
    uint64_t model;
    uint64_t revision;
} cpu_identity;

/* Reads the form that perf records: "GenuineIntel,6,85,4", or Arm's MIDR register in hex. */
cpu_identity cpu_parse_id(const char *id);

bool cpu_suits(const cpu_identity *cpu, const analysis_variant *variant);

/* Whether the variant suits the kind of core that has this PMU, which is "" if it is not known. */
bool cpu_core_suits(const char *pmu, const analysis_variant *variant);

#endif
