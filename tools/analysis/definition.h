/* An analysis: for each kind of CPU, the events to record and the metrics that they give. */
#ifndef ANALYSIS_DEFINITION_H
#define ANALYSIS_DEFINITION_H

#include "support/arena.h"
#include "support/vec.h"

#include <result/formula.h>

enum {
    ANALYSIS_MAX_BYTES = 128 << 10,
    ANALYSIS_MAX_VARIANTS = 64,
    ANALYSIS_MAX_ITEMS = 128 /* of each kind, in a variant */
};

/* Where a formula finds its values: the events, then the elapsed time, then the metrics. */
enum {
    VALUE_ELAPSED = ANALYSIS_MAX_ITEMS,
    VALUE_METRICS,
    VALUE_COUNT = VALUE_METRICS + ANALYSIS_MAX_ITEMS
};

typedef struct analysis_event {
    const char *name;  /* in formulas */
    const char *perf;  /* as -e takes it */
    const char *also;  /* its other names, parted by | */
    const char *label; /* in results: a name, where `perf` is a raw code */
    bool is_base;      /* events of different groups or runs are brought to the same amount of it */
    bool is_optional;  /* the analysis can be recorded without it */
    bool is_correction; /* it counts as 0 in a result that lacks it */
} analysis_event;

typedef enum metric_unit {
    UNIT_RATIO,
    UNIT_COUNT,
    UNIT_NANOSECONDS,
    UNIT_PERCENT,
    UNIT_SHARE, /* a percentage that adds up to 100 with the others */
    UNIT_HIDDEN /* a step towards other metrics */
} metric_unit;

extern const char *const metric_unit_names[UNIT_HIDDEN];

/* A metric, or a piece of advice: its title, which holds when its formula is above 0. */
typedef struct analysis_metric {
    const char *name;
    const char *title;
    metric_unit unit;
    res_formula *formula;
} analysis_metric;

/* Each number is a list of ranges; "" takes any. */
typedef struct analysis_cpu {
    const char *vendor;
    const char *family;
    const char *model;
    const char *revision;
} analysis_cpu;

typedef struct analysis_variant {
    const char *name;
    const char *title;
    const char *pmu; /* of the kind of core that it is for; "" if it does not say */
    bool needs_smt_on;
    bool needs_smt_off;
    RES_VEC(analysis_cpu) cpus; /* none: it suits any */
    RES_VEC(analysis_event) events;
    RES_VEC(res_ids) groups; /* of events */
    RES_VEC(analysis_metric) metrics;
    RES_VEC(analysis_metric) advice;
} analysis_variant;

/* A zeroed one is empty. Call analysis_deinit after a failure too. */
typedef struct analysis {
    const char *name;
    bool only_counts;
    RES_VEC(analysis_variant) variants;
    res_bytes source;
    res_arena texts;
} analysis;

/* Reads a shipped analysis by its name, or else a file. */
RES_MUST_USE res_status analysis_open(analysis *a, const char *name, res_error *err);

/* Messages call the bytes `origin`. */
RES_MUST_USE res_status analysis_parse(analysis *a, const char *origin, const void *bytes,
                                       size_t size, res_error *err);

void analysis_deinit(analysis *a);

/* The text that a result stores, which every release must be able to read. */
RES_MUST_USE res_status analysis_copy_for_result(const analysis *a, res_bytes *out, res_error *err);

RES_MUST_USE res_status analysis_find_variant(const analysis *a, const char *name,
                                              const analysis_variant **out, res_error *err);

/* A list of names for a message. It is cut short if need be. */
typedef struct name_text {
    char text[640];
} name_text;

void name_text_add(name_text *list, const char *name);

#endif
