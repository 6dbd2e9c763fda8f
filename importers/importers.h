/* Each importer's recogniser and reader, for the table in formats.h. */
#ifndef IMPORTERS_IMPORTERS_H
#define IMPORTERS_IMPORTERS_H

#include "importers/formats.h"
#include "importers/input.h"

/* Looks at as little of the input as it can. True also for a damaged file of its kind, so that
 * the importer gets to name the fault. */
typedef bool res_recogniser(const res_input *input);

/* Begins and ends the input's runs in `writer`. Errors and remarks start with input->name. */
typedef res_status res_importer(const res_input *input, res_writer *writer, res_error *err);

#define RES_DECLARE_IMPORTER(name, ...)                                                            \
    res_recogniser res_##name##_recognise;                                                         \
    res_importer res_##name##_import;

RES_DECLARE_IMPORTER(native)
RES_FORMATS(RES_DECLARE_IMPORTER, RES_NO_FORMAT, RES_DECLARE_IMPORTER)

/* Opens a .res input as it is, without the copy that an import would make. */
RES_MUST_USE res_status res_native_open(const res_input *input, res_result **out, res_error *err);

#endif
