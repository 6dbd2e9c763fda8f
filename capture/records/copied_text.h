/* A huge-page loader puts a copy of a binary's code in anonymous memory, in the place of the
 * original. Those addresses stay with the binary. */
#ifndef CAPTURE_RECORDS_COPIED_TEXT_H
#define CAPTURE_RECORDS_COPIED_TEXT_H

#include "capture/records/module_cache.h"

/* Adds the mapping of a user map record, but for the parts that are such copies. */
RES_MUST_USE res_status res_map_keeping_text(res_address_space *space, const res_mapping *mapping,
                                             const res_record *record, res_error *err);

#endif
