/* Disjoint sets of dense ids. A zeroed res_ids holds none; each entry leads towards the lowest id
 * of its set. */
#ifndef SUPPORT_SETS_H
#define SUPPORT_SETS_H

#include "support/vec.h"

/* Adds the next id, as a set of its own. */
static inline RES_MUST_USE res_status res_sets_add(res_ids *sets, res_error *err)
{
    return res_vec_push(sets, (uint32_t)sets->count, err);
}

/* The lowest id of the set. */
static inline uint32_t res_sets_leader(res_ids *sets, uint32_t id)
{
    uint32_t *leaders = sets->items;
    while (leaders[id] != id) {
        leaders[id] = leaders[leaders[id]];
        id = leaders[id];
    }
    return id;
}

static inline void res_sets_join(res_ids *sets, uint32_t one, uint32_t other)
{
    uint32_t a = res_sets_leader(sets, one);
    uint32_t b = res_sets_leader(sets, other);
    sets->items[a > b ? a : b] = a > b ? b : a;
}

#endif
