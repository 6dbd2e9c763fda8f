/* The callers and callees views: the direct calls of one function, over all its call sites. */
#include "rreport/find_function.h"
#include "rreport/hotspots.h"

#include "common/units.h"
#include "support/handles.h"

#include <string.h>

static res_status choose_function(const report *r, res_table **table, const res_row **out,
                                  res_error *err)
{
    RES_TRY(res_table_create(r->catalog, r->event, NULL, table, err));
    if (!r->function) {
        *out = res_table_row(*table, 0);
        return *out ? RES_OK
                    : res_fail(err, RES_E_UNSUPPORTED, "%s: %s has no samples, so it has no calls",
                               res_result_name(r->result), res_table_event(*table)->name);
    }
    return lookup_function(r->catalog, *table, r->function, out, err);
}

static void print_function(const report *r, const res_table *functions, const res_row *function)
{
    const res_event *event = res_table_event(functions);
    double whole = (double)res_table_whole(functions)->self;
    double self = report_shown(r, (double)function->self, function->run_count);
    double total = report_shown(r, (double)function->total, function->run_count);
    bool has_module = strcmp(function->module, "[unknown]") != 0;
    report_print_line(
        r, STYLE_BOLD, "%s of %.4000s%s%.1000s: self %s (%s), total %s (%s)",
        r->by.calls == RES_CALLS_TO ? "Callers" : "Callees", function->name,
        has_module ? " in " : "", has_module ? function->module : "", units_value(event, self).text,
        units_share((double)function->self, whole).text, units_value(event, total).text,
        units_share((double)function->total, whole).text);
}

static bool explains_total(const res_table *callers, const res_row *function)
{
    __int128 sum = 0;
    const res_row *row;
    for (size_t i = 0; (row = res_table_row(callers, i)); i++)
        sum += row->total;
    return sum >= function->total;
}

static res_status print_text(const report *r, const res_table *functions, const res_row *function,
                             res_error *err)
{
    RES_SCOPED(res_table_destroy_scoped) res_table *calls = NULL;
    bool has_callers = r->by.calls == RES_CALLS_TO;
    RES_TRY(res_table_create(r->catalog, r->event, &r->by, &calls, err));
    report_print_heading(r, res_table_event(calls), res_table_whole(calls));
    print_function(r, functions, function);
    putc('\n', r->out);
    if (!res_table_row_count(calls)) {
        report_print_line(r, STYLE_PLAIN, "%s",
                          !report_has_stacks(r)
                              ? "The result has no call stacks, so calls are not known."
                          : has_callers ? "No stack shows a call of it from another function."
                                        : "No stack shows it calling another function.");
        return RES_OK;
    }
    RES_TRY(hotspots_print_table(
        r, calls,
        has_callers
            ? "A caller shows the part of the function's Self and Total that came through it."
            : "A callee shows the part of its Self and Total that came through the function.",
        err));
    if (has_callers && !explains_total(calls, function))
        report_print_line(r, STYLE_DIM, "The rest is in stacks that begin with the function.");
    return RES_OK;
}

static res_status show(const report *whole, res_table_calls calls, res_error *err)
{
    RES_SCOPED(res_table_destroy_scoped) res_table *functions = NULL;
    const res_row *function = NULL;
    RES_TRY(choose_function(whole, &functions, &function, err));
    report r = *whole;
    r.by.calls = calls;
    r.by.symbol = function->symbol;
    return r.format == FORMAT_TEXT ? print_text(&r, functions, function, err)
                                   : hotspots_print_exact(&r, err);
}

res_status report_callers(const report *r, res_error *err)
{
    return show(r, RES_CALLS_TO, err);
}

res_status report_callees(const report *r, res_error *err)
{
    return show(r, RES_CALLS_FROM, err);
}
