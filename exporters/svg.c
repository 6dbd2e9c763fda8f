#include "exporters/exporters.h"

res_status res_svg_export(const res_result *result, const res_export_opts *opts, FILE *out,
                          res_error *err)
{
    (void)result;
    (void)opts;
    (void)out;
    return res_fail(err, RES_E_UNSUPPORTED, "svg export is not built yet");
}
