/* Tells functions apart that share their name and their file's base name, by as few folders as it
 * takes. The rest of a path is ignored, since it differs between copies of one source tree. */
#ifndef CATALOG_SOURCE_PATHS_H
#define CATALOG_SOURCE_PATHS_H

#include "catalog/catalog.h"

typedef struct res_source_path {
    const char *path; /* NULL for a function that takes no part */
    uint32_t name;    /* shared by those that only a folder can tell apart */
} res_source_path;

/* `paths` is indexed by the `function` of the catalog's frames. Where some run has two paths for a
 * name, all of that name's are cut down to their ends. The others become NULL. */
RES_MUST_USE res_status res_source_paths_shorten(const res_catalog *catalog, res_source_path *paths,
                                                 size_t count, size_t name_count, res_error *err);

#endif
