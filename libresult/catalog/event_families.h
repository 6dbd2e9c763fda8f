/* Which events may match across runs. A family is the events of one kind, or without a kind those
 * of one name apart from modifiers, whose units convert into each other.
 *
 * Releases differ in the kinds that they know, so one file may give an event a kind and another
 * none. An event without a kind therefore joins the family of the kind that its name has elsewhere,
 * unless the name has several. */
#ifndef CATALOG_EVENT_FAMILIES_H
#define CATALOG_EVENT_FAMILIES_H

#include "model/run.h"

/* A zeroed one is empty. */
typedef struct res_families {
    res_pool keys;     /* their ids are those of the families */
    res_pool names;    /* the keys that events with a kind would have without it */
    res_ids name_kind; /* by name: the family of its kind, or UINT32_MAX if it has several */
} res_families;

void res_families_deinit(res_families *families);

/* Gives the family that the event has by itself. Ids are dense. */
RES_MUST_USE res_status res_families_add(res_families *families, const res_event *event,
                                         uint32_t *id, res_error *err);

/* The family that this one joins, by the events added so far; mostly itself. */
uint32_t res_families_resolve(const res_families *families, uint32_t id);

/* How an event stands among the others of its run. */
typedef struct res_sibling {
    uint32_t family;     /* resolved */
    bool has_sibling;    /* another is of its family */
    uint32_t occurrence; /* how many before it have its very name */
} res_sibling;

/* One per event. `families` may be NULL, to look at the run alone. The caller frees *out, also
 * after a failure. */
RES_MUST_USE res_status res_run_find_siblings(const res_run *run, res_families *families,
                                              res_sibling **out, res_error *err);

#endif
