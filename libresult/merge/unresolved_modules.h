/* Keeps a run's list of modules without names, and its note, true in a copy that looks for names.
 */
#ifndef MERGE_UNRESOLVED_MODULES_H
#define MERGE_UNRESOLVED_MODULES_H

#include "merge/id_map.h"

/* What a run says of such modules. Each may be NULL. */
typedef struct res_unresolved {
    const res_pair *property; /* the copy leaves these two to res_unresolved_update */
    const res_pair *note;
    const char *modules; /* the list that the note shows */
} res_unresolved;

/* Finds nothing if the copy looks for no names. */
res_unresolved res_unresolved_find(const res_id_map *t, const res_run *run);

/* Comes after the run's stacks have been translated. */
RES_MUST_USE res_status res_unresolved_update(const res_id_map *t, const res_run *from,
                                              res_unresolved found, res_run *to, res_error *err);

#endif
