/* Small questions about DWARF's entries, and a walk over them. */
#ifndef CAPTURE_SYMBOLS_DIES_H
#define CAPTURE_SYMBOLS_DIES_H

#include "capture/symbols/dwarf_cursor.h"
#include "support/error.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define RES_NO_SCOPE UINT32_MAX
#define RES_SKIP_CHILDREN (UINT32_MAX - 1)
/* Stepping over an entry can cost as much as all that it holds, so depth multiplies time. */
#define RES_DEEPEST_NESTING 1024

/* A section such as ".debug_line", once it has been inflated. Failed if there is none. */
res_dwarf_cursor res_dwarf_section(Elf *elf, const char *name);

/* These look through to an entry's abstract origin and declaration. Absent is NULL, 0 or false. */
Dwarf_Attribute *res_die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found);
const char *res_die_text(Dwarf_Die *die, unsigned attribute);
uint64_t res_die_number(Dwarf_Die *die, unsigned attribute);
bool res_die_flag(Dwarf_Die *die, unsigned attribute);
bool res_die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
const char *res_die_linkage_name(Dwarf_Die *die);

/* The entry that first declared what this one defines or is a copy of; else the entry itself. */
Dwarf_Die res_die_declaration(Dwarf_Die *die);

/* Unique among all open files, which an offset is not. */
static inline uint64_t res_die_key(const Dwarf_Die *die)
{
    return (uintptr_t)die->addr;
}

static inline bool res_tag_is_class(int tag)
{
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* Called with the scope that the visit of the entry's parent left, and may change it, also to
 * RES_SKIP_CHILDREN. The walk begins with RES_NO_SCOPE. */
typedef res_status res_die_visitor(void *context, Dwarf_Die *die, int tag, uint32_t *scope,
                                   res_error *err);

/* Visits the entries below `root` in order, going into those that can hold functions or types. */
RES_MUST_USE res_status res_die_walk(Dwarf_Die *root, res_die_visitor *visit, void *context,
                                     res_error *err);

#endif
