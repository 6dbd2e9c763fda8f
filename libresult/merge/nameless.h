/* Keeps a run's note on modules without names true, in a copy that looks for names. */
#ifndef MERGE_NAMELESS_H
#define MERGE_NAMELESS_H

#include "merge/translator.h"

/* Whether the copy must leave this property to res_nameless_renew. */
bool res_nameless_is_in_doubt(const res_translator *t, res_pair property);

/* Comes after the run's stacks have been translated. */
RES_MUST_USE res_status res_nameless_renew(const res_translator *t, const res_run *from,
                                           res_run *to, res_error *err);

#endif
