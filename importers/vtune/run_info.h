/* Where, when and how a VTune result was recorded: from its database, and from the XML files of its
 * folder if it is in one. */
#ifndef IMPORTERS_VTUNE_RUN_INFO_H
#define IMPORTERS_VTUNE_RUN_INFO_H

#include "importers/vtune/database.h"

/* Fills in what is known. The texts live as long as `db`. *unread is NULL, or the name of an XML
 * file that is there but could not be read. */
RES_MUST_USE res_status res_vtune_read_run_info(res_vtune_db *db, res_run_info *info,
                                                const char **unread, res_error *err);

#endif
