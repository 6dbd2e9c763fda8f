/* An address space. Copies share their memory, so a fork costs nothing and a new map O(log n).
 * A zeroed space is empty. */
#ifndef CAPTURE_RECORDS_ADDRESS_SPACE_H
#define CAPTURE_RECORDS_ADDRESS_SPACE_H

#include "support/error.h"

typedef struct res_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t base; /* the run-time address of offset 0, which survives when a map is cut */
    struct res_cached_module *code; /* NULL for data */
} res_mapping;

typedef struct res_address_space {
    struct res_address_space_node *root;
    uint64_t highest_addr;
} res_address_space;

void res_address_space_deinit(res_address_space *space);

/* Makes `space` a copy of `source`. */
void res_address_space_assign(res_address_space *space, const res_address_space *source);

/* The new map wins where it overlaps; what is left of older ones stays. */
RES_MUST_USE res_status res_address_space_map(res_address_space *space, const res_mapping *mapping,
                                              res_error *err);

/* NULL if nothing is mapped there. The answer lives until the space changes. */
const res_mapping *res_address_space_find(const res_address_space *space, uint64_t runtime_addr);

/* The lowest map that ends above the address; NULL if there is none. */
const res_mapping *res_address_space_next(const res_address_space *space, uint64_t runtime_addr);

#endif
