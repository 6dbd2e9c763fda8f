/* Finds a variant's events in a result, and works its metrics out from their summed counts. */
#ifndef ANALYSIS_BINDING_H
#define ANALYSIS_BINDING_H

#include "analysis/definition.h"

#include <result/catalog.h>

/* One event of one run that stands for an event of the variant. */
typedef struct metric_input {
    uint32_t event;   /* of the variant */
    uint32_t matched; /* of the catalog */
    uint32_t run;
    uint32_t rank; /* of its name among the event's names */
    uint32_t group;
    uint32_t partner; /* the input of the base event in its group, or RES_NOT_FOUND */
    uint32_t sampler; /* the input of its group that has the most samples */
    uint64_t running_ns;
    bool is_of_core; /* it names its kind of core, which the analysis did not */
    double run_count;
    double unit;            /* one of the catalog's values, in nanoseconds or as a count */
    double multiplex_scale; /* from the time that it had a counter to the whole time */
    double counted;         /* NaN if it was not counted */
    double sampled;         /* NaN if it was not sampled */
    double samples;         /* NaN if the source does not say */
} metric_input;

/* A zeroed one is empty. */
typedef struct analysis_binding {
    const analysis_variant *variant;
    RES_VEC(metric_input) inputs; /* by rising run */
    bool is_fed[ANALYSIS_MAX_ITEMS];
    bool is_clock[ANALYSIS_MAX_ITEMS];
    bool has_value[VALUE_COUNT];  /* the result holds all that it needs */
    name_text left_out;           /* events of another mode than the rest */
    bool is_of_core[VALUE_COUNT]; /* it rests on events of one kind of core, among several */
    double run_count;
    double elapsed_ns; /* of a run; NaN if unknown */
    double core_ns;    /* of a run, for which the events of that kind of core stand */
} analysis_binding;

/* The kinds of core that an input's events name, the busiest first. */
typedef struct core_list {
    struct core_entry {
        char pmu[48];
        double amount; /* of its first event, or of its cycles */
        bool has_cycles;
    } items[8];
    size_t count;
} core_list;

core_list binding_list_cores(const res_catalog *catalog);

/* Of the events that name a kind of core, it takes those of the PMU `core`. */
RES_MUST_USE res_status binding_init(analysis_binding *b, const analysis_variant *variant,
                                     const res_catalog *catalog, const char *core, res_error *err);

void binding_deinit(analysis_binding *b);

/* Whether the metric is one for people, and the result has its events. */
bool binding_shows(const analysis_binding *b, size_t metric);

/* What an input gives to one row. The value is NaN if it has no part in it. */
typedef struct input_part {
    double value;
    double samples;
} input_part;

typedef struct metric_reading {
    double values[VALUE_COUNT];        /* as formulas see them */
    double counts[ANALYSIS_MAX_ITEMS]; /* the events as recorded, not brought to one base */
    double samples;                    /* of the group that has the fewest; NaN if unknown */
} metric_reading;

enum { READ_SUMS = 1, READ_SAMPLED = 2, READ_WHOLE = 4 };

/* The index of the first input of this run or a later one. */
size_t binding_find_run(const analysis_binding *b, uint64_t run);

/* `parts` is indexed as the inputs are, and read from `first` to before `end`, which are bounds of
 * runs. Counts are means per run, unless READ_SUMS is given. */
void binding_read(const analysis_binding *b, const input_part *parts, size_t first, size_t end,
                  unsigned flags, metric_reading *reading);

/* The whole of the runs: by their counters, or with READ_SAMPLED by their samples. */
RES_MUST_USE res_status binding_read_whole(const analysis_binding *b, unsigned flags,
                                           metric_reading *reading, res_error *err);

/* Whether any input has a counter, or with READ_SAMPLED, samples. */
bool binding_has_whole(const analysis_binding *b, unsigned flags);

/* The first piece of advice that holds, or NULL. */
const char *binding_advise(const analysis_binding *b, const metric_reading *reading);

#endif
