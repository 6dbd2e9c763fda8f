/* Keeps a run's note on modules without names true, in a copy that looks for names. */
#ifndef MERGE_UNRESOLVED_MODULES_H
#define MERGE_UNRESOLVED_MODULES_H

#include "merge/id_map.h"

/* Whether the copy must leave this property to res_unresolved_update. */
bool res_unresolved_needs_update(const res_id_map *t, res_pair property);

/* Comes after the run's stacks have been translated. */
RES_MUST_USE res_status res_unresolved_update(const res_id_map *t, const res_run *from, res_run *to,
                                              res_error *err);

#endif
