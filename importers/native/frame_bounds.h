/* Where functions begin and end according to .eh_frame, which stripping leaves in place. */
#ifndef NATIVE_FRAME_BOUNDS_H
#define NATIVE_FRAME_BOUNDS_H

#include "importers/native/elf_file.h"
#include "importers/native/extents.h"

/* Fills and sorts `bounds`. What cannot be decoded is left out. */
RES_MUST_USE res_status res_frame_bounds_read(res_extents *bounds, const res_elf_view *view,
                                              res_error *err);

#endif
