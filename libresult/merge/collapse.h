/* Adds runs that agree on some keys up into one run each. */
#ifndef MERGE_COLLAPSE_H
#define MERGE_COLLAPSE_H

#include "catalog/modules.h"
#include "merge/copy.h"

typedef struct res_collapser res_collapser;

/* `keys` are separated by commas. */
RES_MUST_USE res_status res_collapser_create(res_writer *writer, const char *keys,
                                             res_collapser **out, res_error *err);
void res_collapser_destroy(res_collapser *collapser);

/* `survey` is of the copier's source. */
RES_MUST_USE res_status res_collapser_add(res_collapser *collapser, res_copier *copier,
                                          res_module_survey *survey, uint32_t index,
                                          res_error *err);

/* Ends the collapsed runs. */
RES_MUST_USE res_status res_collapser_finish(res_collapser *collapser, const res_listener *listener,
                                             res_error *err);

#endif
