/* The html view: one self-contained page. */
#include "rreport/report.h"

res_status report_html(const report *r, res_error *err)
{
    return res_fail(err, RES_E_UNSUPPORTED, "%s: this build cannot write a page yet",
                    res_result_name(r->result));
}
