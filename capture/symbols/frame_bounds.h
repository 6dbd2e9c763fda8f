/* Where functions begin and end according to .eh_frame, which stripping leaves in place. */
#ifndef CAPTURE_SYMBOLS_FRAME_BOUNDS_H
#define CAPTURE_SYMBOLS_FRAME_BOUNDS_H

#include "capture/symbols/address_ranges.h"
#include "capture/symbols/elf_file.h"

/* Fills and sorts `bounds`. What cannot be decoded is left out. */
RES_MUST_USE res_status res_frame_bounds_read(res_address_ranges *bounds, const res_elf_view *view,
                                              res_error *err);

#endif
