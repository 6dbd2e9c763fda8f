/* Names for C++ functions that DWARF gives no symbol: gcc leaves it out for those with internal
 * linkage. They are spelled as the demangler would, as far as DWARF allows. */
#ifndef CAPTURE_SYMBOLS_CXX_NAMES_H
#define CAPTURE_SYMBOLS_CXX_NAMES_H

#include "capture/symbols/dies.h"
#include "support/arena.h"
#include "support/hash.h"
#include "support/vec.h"

/* What libdw cannot tell: the scope that holds an entry. A zeroed one is empty. */
typedef struct res_cxx_names {
    RES_VEC(struct res_cxx_entity) entities;
    res_map entity_of_unit;
} res_cxx_names;

void res_cxx_names_deinit(res_cxx_names *names);

/* *name is in `text`, or NULL if the entry cannot be spelled. */
RES_MUST_USE res_status res_cxx_names_spell(res_cxx_names *names, Dwarf_Die *function,
                                            res_arena *text, const char **name, res_error *err);

#endif
