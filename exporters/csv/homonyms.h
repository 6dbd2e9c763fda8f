/* Finds the functions that only their files tell from another. */
#ifndef EXPORTERS_CSV_HOMONYMS_H
#define EXPORTERS_CSV_HOMONYMS_H

#include "support/error.h"

#include <result/catalog.h>

/* `is_homonym` has a cleared entry for each of the catalog's symbols. */
RES_MUST_USE res_status res_csv_find_homonyms(const res_catalog *catalog, bool *is_homonym,
                                              res_error *err);

#endif
