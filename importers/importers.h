/* Each importer's recogniser and reader, for the table in formats.c. */
#ifndef IMPORTERS_IMPORTERS_H
#define IMPORTERS_IMPORTERS_H

#include "importers/input.h"

/* Looks at as little of the input as it can. True also for a damaged file of its kind, so that
 * the importer gets to name the fault. */
typedef bool res_recogniser(const res_input *input);

/* Begins and ends the input's runs in `writer`. Errors and remarks start with input->name. */
typedef res_status res_importer(const res_input *input, res_writer *writer, res_error *err);

res_recogniser res_native_recognise, res_perf_recognise, res_pprof_recognise, res_csv_recognise,
    res_folded_recognise, res_vtune_recognise, res_perfstat_recognise;

res_importer res_native_import, res_perf_import, res_pprof_import, res_csv_import,
    res_folded_import, res_vtune_import, res_perfstat_import;

/* Opens a .res input as it is, without the copy that an import would make. */
RES_MUST_USE res_status res_native_open(const res_input *input, res_result **out, res_error *err);

#endif
