/* An address space. Copies share their memory, so a fork costs nothing and a new map O(log n).
 * A zeroed space is empty. */
#ifndef PERF_SPACE_H
#define PERF_SPACE_H

#include "support/error.h"

typedef struct res_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t base;         /* the run-time address of offset 0, which survives when a map is cut */
    struct res_code *code; /* NULL for data */
} res_mapping;

typedef struct res_space {
    struct res_space_node *root;
    uint64_t highest_addr;
} res_space;

void res_space_deinit(res_space *space);

/* Makes `space` a copy of `source`. */
void res_space_assign(res_space *space, const res_space *source);

/* The new map wins where it overlaps; what is left of older ones stays. */
RES_MUST_USE res_status res_space_map(res_space *space, const res_mapping *mapping, res_error *err);

/* NULL if nothing is mapped there. The answer lives until the space changes. */
const res_mapping *res_space_find(const res_space *space, uint64_t runtime_addr);

#endif
