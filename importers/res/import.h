/* Our own format as an input. */
#ifndef IMPORTERS_RES_IMPORT_H
#define IMPORTERS_RES_IMPORT_H

#include "format_support/importer.h"

RES_DECLARE_IMPORTER(result_file);

/* Opens a .res input as it is, without the copy that an import would make. */
RES_MUST_USE res_status res_result_file_open(const res_input *input, res_result **out,
                                             res_error *err);

#endif
