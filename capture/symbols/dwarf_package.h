/* A .dwp file: the split DWARF of many units, behind an index.
 *
 * libdw reads none before 0.191, and then only beside a file that it opened itself. So it is shown
 * each unit's parts as a file of their own. It cannot tie that to the unit's skeleton, which has
 * the addresses, so those are read here. */
#ifndef CAPTURE_SYMBOLS_DWARF_PACKAGE_H
#define CAPTURE_SYMBOLS_DWARF_PACKAGE_H

#include "capture/symbols/dwarf_cursor.h"
#include "capture/symbols/elf_file.h"
#include "support/vec.h"

#include <elfutils/libdw.h>

typedef struct res_dwarf_package res_dwarf_package;
typedef struct res_packaged_unit res_packaged_unit;

/* Takes over the view, which may be zeroed. *out is NULL unless it has a sound index. */
RES_MUST_USE res_status res_dwarf_package_open(res_elf_view view, res_dwarf_package **out,
                                               res_error *err);

void res_dwarf_package_close(res_dwarf_package *package);

/* Finds a skeleton's other half, and sets *root to its entry. *out is NULL if there is none, and
 * otherwise lives as long as the package. */
RES_MUST_USE res_status res_dwarf_package_find(res_dwarf_package *package, Dwarf_Die *skeleton,
                                               Dwarf_Die *root, const res_packaged_unit **out,
                                               res_error *err);

/* Goes through the code of one of the unit's entries. */
typedef struct res_packaged_ranges {
    const res_packaged_unit *unit;
    res_dwarf_cursor list;
    uint64_t base;
    uint64_t single_size; /* of an entry without a list, which starts at `base` */
} res_packaged_ranges;

res_packaged_ranges res_packaged_ranges_of(const res_packaged_unit *unit, Dwarf_Die *die);

/* False at the end. */
bool res_packaged_ranges_next(res_packaged_ranges *ranges, uint64_t *start, uint64_t *end);

#endif
