/* The catalog's state, shared by the files that build it and those that add up through it. */
#ifndef CATALOG_CATALOG_H
#define CATALOG_CATALOG_H

#include "model/result.h"
#include "support/cancel.h"

#include <result/catalog.h>

typedef RES_VEC(res_event_source) res_sources;

/* What a source adds to its event, beside its sums. */
typedef struct res_source_totals {
    uint64_t run_count;
    res_counter counter;
} res_source_totals;

typedef struct res_matched_event {
    res_event event;
    uint32_t rank;
    uint32_t occurrence; /* among one run's events of this very name */
    res_sources members; /* every event that matches */
    res_sources sources; /* those that have figures */
    res_counter counter;
    uint64_t counted_runs;

    /* See hybrid.h. */
    uint32_t sum; /* the event that this one is a part of, or RES_NOT_FOUND */
    RES_VEC(res_source_totals) portions; /* of the members that are parts */
    res_map portion_of;                  /* by run and the run's own event */
} res_matched_event;

/* The first of the catalog's frames: for sums without a stack, and locations without a sum. */
enum { RES_UNKNOWN_FRAME = 0 };

struct res_catalog {
    const res_result *result;
    uint32_t flags; /* RES_CATALOG_* */
    res_cancel cancel;
    bool leaves_partial_runs_out;
    bool has_independent_rows;
    size_t used_run_count;
    RES_VEC(res_matched_event) events;

    uint32_t *module_groups; /* by module */
    RES_VEC(res_symbol) symbols;
    uint32_t unknown_symbol;
    res_range *chains; /* of frames, by location */
    RES_VEC(res_frame) frames;
    res_pool texts;
};

RES_MUST_USE res_status res_catalog_match_events(res_catalog *catalog, res_error *err);
RES_MUST_USE res_status res_catalog_match_symbols(res_catalog *catalog, res_error *err);

RES_MUST_USE res_status res_catalog_check_index(const res_catalog *catalog, uint32_t event,
                                                res_error *err);

/* Checks the event's index, and that no sum of any of its values can overflow. */
RES_MUST_USE res_status res_catalog_check_event(const res_catalog *catalog, uint32_t event,
                                                res_error *err);

static inline bool res_catalog_includes(const res_catalog *catalog, const res_run *run)
{
    return !(catalog->leaves_partial_runs_out && (run->outcome.flags & RES_RUN_PARTIAL));
}

/* The frames of a stack's leaf location, innermost first. */
static inline res_range res_stack_chain(const res_catalog *catalog, uint32_t stack)
{
    return stack ? catalog->chains[catalog->result->tables.stacks.items[stack].location]
                 : (res_range){RES_UNKNOWN_FRAME, 1};
}

static inline const res_event_data *res_source_data(const res_catalog *catalog,
                                                    res_event_source source)
{
    return &catalog->result->runs.items[source.run]->events.items[source.event];
}

/* Read a source's run count and counter through this, since those of a sum's parts differ. */
static inline res_source_totals res_source_portion(const res_catalog *catalog,
                                                   const res_matched_event *matched,
                                                   res_event_source source)
{
    uint32_t index;
    if (res_map_get(&matched->portion_of, res_pair_key(source.run, source.event), &index))
        return matched->portions.items[index];
    const res_event_data *data = res_source_data(catalog, source);
    return (res_source_totals){data->event.run_count, data->counter};
}

/* Orders symbols by everything that shows, so that no order depends on the order of runs. */
int res_symbol_compare(const res_symbol *a, const res_symbol *b);

#endif
