#include "importers/importers.h"

bool res_csv_recognise(const res_input *input)
{
    (void)input;
    return false;
}

res_status res_csv_import(const res_input *input, res_writer *writer, res_error *err)
{
    (void)writer;
    return res_fail(err, RES_E_UNSUPPORTED, "%s: csv import is not built yet", input->name);
}
