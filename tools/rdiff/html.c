/* The comparison as a page. */
#include "rdiff/diff.h"

res_status diff_print_html(const diff *d, FILE *out, res_error *err)
{
    (void)d;
    (void)out;
    return res_fail(err, RES_E_UNSUPPORTED, "this build cannot write HTML");
}
