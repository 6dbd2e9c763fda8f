/* Walks an event's sums over all runs, and scales them. Inline, since tables and trees do so for
 * every sum. */
#ifndef CATALOG_SUM_ITERATOR_H
#define CATALOG_SUM_ITERATOR_H

#include "catalog/catalog.h"

struct res_sum_iterator {
    const res_catalog *catalog;
    const res_event_source *sources; /* those not yet begun */
    size_t source_count;
    bool skips_fillers;
    res_event_source source;
    const res_sum *sums; /* what is left of `source` */
    size_t sum_count;
    res_sum scaled;
};

/* The caller has ruled out overflow. */
static inline res_sum_iterator res_sums_of(const res_catalog *catalog,
                                           const res_event_source *sources, size_t count)
{
    return (res_sum_iterator){catalog, sources, count,
                              catalog->has_independent_rows &&
                                  (catalog->flags & RES_CATALOG_NO_FILLERS)};
}

static inline const res_sum *res_sums_step(res_sum_iterator *it)
{
    while (!it->sum_count) {
        if (!it->source_count)
            return NULL;
        it->source = *it->sources++;
        it->source_count--;
        const res_event_data *data = res_source_data(it->catalog, it->source);
        it->sums = data->sums.items;
        it->sum_count = data->sums.count;
    }
    it->sum_count--;
    if (it->source.factor == 1)
        return it->sums++;
    it->scaled = *it->sums++;
    it->scaled.value *= it->source.factor;
    return &it->scaled;
}

/* NULL at the end. An independent row's value without a sample only fills a run in which the row
 * was not measured. */
static inline const res_sum *res_sums_next(res_sum_iterator *it)
{
    const res_sum *sum;
    do
        sum = res_sums_step(it);
    while (it->skips_fillers && sum && !sum->count &&
           !(res_source_data(it->catalog, it->source)->event.flags & RES_EVENT_NO_COUNTS));
    return sum;
}

#endif
