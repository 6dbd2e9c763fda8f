#include "rreport/report.h"

#include "common/units.h"
#include "support/formatting.h"
#include "support/handles.h"
#include "support/properties.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>

/* ---- Figures ---- */

bool report_shows_event(const report *r, uint32_t event)
{
    return !r->has_one_event || event == r->event;
}

bool report_has_counts(const res_event *event)
{
    return !(event->flags & (RES_EVENT_NO_COUNTS | RES_EVENT_COUNTED_ONLY));
}

uint64_t report_divisor(const report *r, uint64_t run_count)
{
    return r->sums_runs || run_count == 0 ? 1 : run_count;
}

double report_shown(const report *r, double sum, uint64_t run_count)
{
    return sum / (double)report_divisor(r, run_count);
}

res_status report_event_total(const report *r, uint32_t event, report_total *total, res_error *err)
{
    const res_table_opts by_event = {RES_SIZE(res_table_opts), .by = RES_BY_EVENT};
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_table_create(r->catalog, event, &by_event, &table, err));
    const res_row *whole = res_table_whole(table);
    *total = (report_total){whole->self, whole->samples, whole->run_count};
    return RES_OK;
}

res_status report_split_time(const res_table *table, res_usage_split **split, res_error *err)
{
    const res_event *event = res_table_event(table);
    if (event->kind != RES_KIND_CPU_TIME && event->kind != RES_KIND_CYCLES)
        return RES_OK;
    return res_usage_split_create(table, split, err);
}

bool report_has_stacks(const report *r)
{
    const res_stack *stacks = res_result_stacks(r->result);
    for (uint32_t id = 1; id < res_result_stack_count(r->result); id++) {
        if (stacks[id].parent)
            return true;
    }
    return false;
}

int64_t report_first_start(const report *r)
{
    int64_t first_ns = 0;
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(r->result, i)); i++) {
        int64_t start_ns = res_run_get_info(run)->start_unix_ns;
        if (start_ns && res_catalog_uses_run(r->catalog, i) && (!first_ns || start_ns < first_ns))
            first_ns = start_ns;
    }
    return first_ns;
}

static bool has_side(const report *r, const char *side)
{
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(r->result, i)); i++) {
        const char *value = res_run_value(run, RES_LABEL_SIDE);
        if (value && res_text_equals(value, side) && res_catalog_uses_run(r->catalog, i))
            return true;
    }
    return false;
}

bool report_mixes_sides(const report *r)
{
    return has_side(r, "base") && has_side(r, "new");
}

/* ---- Printing ---- */

res_status report_print(const report *r, const grid *g, res_error *err)
{
    return r->format == FORMAT_CSV    ? grid_print_csv(g, r->out, err)
           : r->format == FORMAT_JSON ? grid_print_json(g, r->out, err)
                                      : grid_print_text(g, r->out, err);
}

void report_add_exact(grid *g, const res_event *event, int64_t sum, uint64_t divisor)
{
    char text[RES_DECIMAL_SIZE];
    grid_add(g, res_decimal_format(sum, event->scale, divisor, text));
}

void report_add_samples(grid *g, const res_event *event, uint64_t samples)
{
    if (report_has_counts(event))
        grid_addf(g, "%" PRIu64, samples);
    else
        grid_add(g, "");
}

terminal_style report_usage_style(res_usage usage)
{
    static const terminal_style styles[RES_USAGE_COUNT] = {STYLE_DIM, STYLE_RED, STYLE_YELLOW,
                                                           STYLE_GREEN};
    return styles[usage];
}

void report_print_line(const report *r, terminal_style style, const char *format, ...)
{
    char text[8192];
    RES_FORMAT_INTO(text, format);
    RES_AUTO_FREE char *safe = terminal_safe_text(text);
    terminal_print_wrapped(r->out, style, safe ? safe : "", 0);
}

void report_print_heading(const report *r, const res_event *event, const res_row *whole)
{
    char interval[128] = "";
    char runs[128] = "";
    char samples[128] = "";
    double value = report_shown(r, (double)whole->self, whole->run_count);
    double ci95 = report_shown(r, whole->self_ci95 * (double)whole->run_count, whole->run_count);
    if (!isnan(ci95))
        snprintf(interval, sizeof interval, " \u00b1%s", units_value_like(event, ci95, value).text);
    if (whole->run_count > 1)
        snprintf(runs, sizeof runs, ", the %s of %s runs", r->sums_runs ? "sum" : "mean",
                 units_count((double)whole->run_count).text);
    if (report_has_counts(event))
        snprintf(samples, sizeof samples, " (%s sample%s)",
                 units_count((double)whole->samples).text, res_plural(whole->samples));
    report_print_line(r, STYLE_BOLD, "%s: %s%s%s%s", event->name,
                      whole->run_count ? units_value(event, value).text : "not counted", interval,
                      runs, samples);
}

void report_print_no_samples(const report *r)
{
    bool is_counter = res_catalog_event(r->catalog, r->event)->flags & RES_EVENT_COUNTED_ONLY;
    report_print_line(r, STYLE_PLAIN, "This event %s; hotspots --by event shows the totals.",
                      is_counter ? "was not sampled" : "has no samples");
}

void report_print_other_events(const report *r)
{
    uint32_t count = res_catalog_event_count(r->catalog);
    if (!r->has_one_event && count > 1)
        report_print_line(r, STYLE_DIM,
                          "One of %u events: the summary lists them, --event picks one.", count);
}
