/* Address ranges that may nest, searched for the innermost. A zeroed set is empty. */
#ifndef NATIVE_EXTENTS_H
#define NATIVE_EXTENTS_H

#include "support/vec.h"

typedef struct res_extent {
    uint64_t start;
    uint64_t end;
    uint32_t id;        /* of a row that is kept elsewhere */
    uint32_t enclosing; /* the position, plus one, of the last extent still open at `start` */
} res_extent;

typedef RES_VEC(res_extent) res_extents;

/* An empty range is left out. */
RES_MUST_USE res_status res_extents_add(res_extents *extents, uint64_t start, uint64_t end,
                                        uint32_t id, res_error *err);

/* Must come between adding and finding. */
void res_extents_sort(res_extents *extents);

/* The extent that starts last among those that hold the address, or NULL. Of equal extents, the one
 * with the highest id. */
const res_extent *res_extents_find(const res_extents *extents, uint64_t address);

#endif
