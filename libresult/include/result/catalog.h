/* Decides what is the same across the runs of a result: which events, modules and functions.
 * A file stores names as they were found; every report reads them through a catalog. */
#ifndef RESULT_CATALOG_H
#define RESULT_CATALOG_H

#include <result/reader.h>

typedef struct res_catalog res_catalog;

#define RES_CATALOG_NO_INLINE 1U    /* charge inlined code to the function that holds it */
#define RES_CATALOG_KEEP_PARTIAL 2U /* use damaged and unfinished runs even beside whole ones */
/* For sums over runs: tables, trees and iterators leave out the means with which independent rows
 * fill the runs that did not measure them. See RES_PROPERTY_INDEPENDENT_ROWS. Since 1.1. */
#define RES_CATALOG_NO_FILLERS 4U

typedef struct res_catalog_opts {
    uint32_t struct_size;
    uint32_t flags;        /* RES_CATALOG_* */
    res_listener listener; /* told of runs that are left out */
    /* Asked while the catalog is made, and later by each call that makes a table, tree, comparison
     * or utilization from it. A cancelled call leaves the catalog usable. Since 1.1. */
    res_cancel cancel;
} res_catalog_opts;

/* The result must outlive the catalog. */
RES_API RES_MUST_USE res_status res_catalog_create(const res_result *result,
                                                   const res_catalog_opts *opts, res_catalog **out,
                                                   res_error *err);

RES_API void res_catalog_destroy(res_catalog *catalog);

RES_API const res_result *res_catalog_result(const res_catalog *catalog);

/* False for a damaged or unfinished run when there are whole ones. */
RES_API bool res_catalog_uses_run(const res_catalog *catalog, uint32_t run);

/* ---- Events, matched across the runs in use ---- */

#define RES_NOT_FOUND UINT32_MAX

/* Events come by their earliest position in any run, then by name. */
RES_API uint32_t res_catalog_event_count(const res_catalog *catalog);

/* A matched event has the first name in byte order and the finest unit. Its run_count is the
 * number by which means divide. */
RES_API const res_event *res_catalog_event(const res_catalog *catalog, uint32_t event);

/* Finds an event by a name that any run gave it, else by kind or without modifiers. NULL finds
 * the event to show first. RES_NOT_FOUND if no event matches, or more than one does. */
RES_API uint32_t res_catalog_find_event(const res_catalog *catalog, const char *name);

/* A hybrid CPU splits an event into parts, such as cpu_core/cycles/ and cpu_atom/cycles/. Their sum
 * is an event too, here "cycles", and is shown in preference to them. It comes after the other
 * events, unless some run has an event of that name, which it then includes. This gives the sum
 * that an event is a part of, or RES_NOT_FOUND. Since 1.1. */
RES_API uint32_t res_catalog_hybrid_sum(const res_catalog *catalog, uint32_t event);

/* What one event of one run adds to a matched event. */
typedef struct res_event_source {
    uint32_t run;
    uint32_t event; /* the run's own index */
    int64_t factor; /* turns its values into the matched event's unit and scale */
} res_event_source;

/* An event's sources, by rising run. A run has more than one only if it is collapsed, or the event
 * is a hybrid sum. A run that only counted the event is a source only if no run sampled it. */
RES_API const res_event_source *res_catalog_sources(const res_catalog *catalog, uint32_t event,
                                                    size_t *count);

/* What a source adds to the event's counter, in the source's own unit; 0 if it has none. That is
 * the run's own counter, except in a hybrid sum, whose parts perf has each scaled up to the whole.
 * Since 1.1. */
RES_API int64_t res_catalog_source_counter(const res_catalog *catalog, uint32_t event,
                                           const res_event_source *source);

/* The sum of the event's whole-run counters, and the number of runs behind it. NULL if none. */
RES_API const res_counter *res_catalog_counter(const res_catalog *catalog, uint32_t event,
                                               uint64_t *run_count);

/* ---- An event's sums, since 1.1 ---- */

typedef struct res_sum_iterator res_sum_iterator;

/* Walks the sums of all sources of an event, by rising run. An event that was only counted has
 * none. The catalog must outlive the iterator. RES_E_OVERFLOW: a scaled value does not fit in 64
 * bits. Their total may still not fit, so check as you add them up. */
RES_API RES_MUST_USE res_status res_sum_iterator_create(const res_catalog *catalog, uint32_t event,
                                                        res_sum_iterator **out, res_error *err);

RES_API void res_sum_iterator_destroy(res_sum_iterator *iterator);

/* The next sum, with its value in the matched event's unit and scale, or NULL at the end. It lives
 * until the next call. Unless `run` is NULL, *run is its run, to which its thread id belongs.
 * Sums may repeat a thread, label set and stack, and then add up. */
RES_API const res_sum *res_sum_iterator_next(res_sum_iterator *iterator, uint32_t *run);

/* ---- Functions, matched across builds ---- */

#define RES_SYMBOL_UNRESOLVED 1U /* stands for all code without a name in its module */

typedef struct res_symbol {
    uint32_t struct_size;
    uint32_t flags; /* RES_SYMBOL_* */
    const char *name;
    const char *linkage_name;
    const char *module; /* base name */
    const char *file;
    uint64_t start_line;
} res_symbol;

/* Symbols are counted from 0. */
RES_API uint32_t res_catalog_symbol_count(const res_catalog *catalog);
RES_API const res_symbol *res_catalog_symbol(const res_catalog *catalog, uint32_t symbol);

/* A location's inline chain, innermost first and never empty. Each `function` is a symbol.
 * A location that no sum reaches is unknown. */
RES_API const res_frame *res_catalog_frames(const res_catalog *catalog, uint32_t location,
                                            size_t *count);

/* The symbol "[unknown]", which is charged with samples that have no stack. */
RES_API uint32_t res_catalog_unknown_symbol(const res_catalog *catalog);

#endif
