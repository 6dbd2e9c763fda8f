/* Which unit of a file's DWARF covers an address. Finding that out takes a visit to every unit, so
 * the disk cache keeps the index of a large file. */
#ifndef CAPTURE_SYMBOLS_UNIT_INDEX_H
#define CAPTURE_SYMBOLS_UNIT_INDEX_H

#include "capture/symbols/address_ranges.h"

/* A zeroed one is empty. */
typedef struct res_unit_index {
    RES_VEC(uint64_t) die_offsets;
    res_address_ranges extents; /* sorted */
} res_unit_index;

void res_unit_index_deinit(res_unit_index *index);

/* `stamp` is that of the file's view. The index stays empty if the cache lacks it. */
RES_MUST_USE res_status res_unit_index_recall(res_unit_index *index, uint64_t stamp,
                                              res_error *err);

void res_unit_index_store(const res_unit_index *index, uint64_t stamp);

#endif
