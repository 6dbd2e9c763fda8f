/* Address ranges that may nest, searched for the innermost. A zeroed set is empty. */
#ifndef CAPTURE_SYMBOLS_ADDRESS_RANGES_H
#define CAPTURE_SYMBOLS_ADDRESS_RANGES_H

#include "support/vec.h"

typedef struct res_address_range {
    uint64_t start;
    uint64_t end;
    uint32_t id;        /* of a row that is kept elsewhere */
    uint32_t enclosing; /* the position, plus one, of the last range still open at `start` */
} res_address_range;

typedef RES_VEC(res_address_range) res_address_ranges;

/* An empty range is left out. */
RES_MUST_USE res_status res_address_ranges_add(res_address_ranges *ranges, uint64_t start,
                                               uint64_t end, uint32_t id, res_error *err);

/* Must come between adding and finding. */
void res_address_ranges_sort(res_address_ranges *ranges);

/* The range that starts last among those that hold the address, or NULL. Of equal ranges, the one
 * with the highest id. */
const res_address_range *res_address_ranges_find(const res_address_ranges *ranges,
                                                 uint64_t address);

#endif
