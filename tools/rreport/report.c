#include "rreport/report.h"

#include <stdarg.h>

res_status report_print(const report *r, const grid *g, res_error *err)
{
    return r->format == FORMAT_CSV    ? grid_print_csv(g, r->out, err)
           : r->format == FORMAT_JSON ? grid_print_json(g, r->out, err)
                                      : grid_print_text(g, r->out, err);
}

uint64_t report_divisor(const report *r, uint64_t run_count)
{
    return r->sums_runs || run_count == 0 ? 1 : run_count;
}

void report_add_exact(grid *g, const res_event *event, int64_t sum, uint64_t divisor)
{
    char text[RES_DECIMAL_SIZE];
    grid_add(g, res_decimal_format(sum, event->scale, divisor, text));
}

void report_print_line(const report *r, terminal_style style, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    RES_AUTO_FREE char *safe = terminal_safe_text(text);
    if (style != STYLE_PLAIN)
        terminal_set_style(r->out, style);
    fputs(safe ? safe : "", r->out);
    if (style != STYLE_PLAIN)
        terminal_set_style(r->out, STYLE_PLAIN);
    putc('\n', r->out);
}
