#include "importers/importers.h"

bool res_vtune_recognise(const res_input *input)
{
    (void)input;
    return false;
}

res_status res_vtune_import(const res_input *input, res_writer *writer, res_error *err)
{
    (void)writer;
    return res_fail(err, RES_E_UNSUPPORTED, "%s: vtune import is not built yet", input->name);
}
