/* Names for the stubs through which code calls other modules. A zeroed set is empty. */
#ifndef CAPTURE_SYMBOLS_PLT_H
#define CAPTURE_SYMBOLS_PLT_H

#include "capture/symbols/symtab.h"

typedef struct res_plt {
    res_address_ranges ranges;
    RES_VEC(const char *) targets; /* by a range's id; NULL where unknown */
} res_plt;

void res_plt_deinit(res_plt *plt);

/* Targets point into the view and into `symtab`, which names those that are chosen at run time. */
RES_MUST_USE res_status res_plt_read(res_plt *plt, const res_elf_view *view,
                                     const res_symtab *symtab, res_error *err);

#endif
