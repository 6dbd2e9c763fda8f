/* What an importer gives the table of formats: a recogniser and a reader. */
#ifndef FORMAT_SUPPORT_IMPORTER_H
#define FORMAT_SUPPORT_IMPORTER_H

#include "format_support/input.h"

/* Looks at as little of the input as it can. True also for a damaged file of its kind, so that
 * the importer gets to name the fault. */
typedef bool res_recogniser(const res_input *input);

/* Begins and ends the input's runs in `writer`. Errors and remarks start with input->name. */
typedef res_status res_importer(const res_input *input, res_writer *writer, res_error *err);

/* The importer and the table both declare them in this way, so that their types agree. */
#define RES_DECLARE_IMPORTER(name)                                                                 \
    res_recogniser res_##name##_recognise;                                                         \
    res_importer res_##name##_import

#endif
