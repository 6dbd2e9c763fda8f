/* The summary view, for people. */
#include "rreport/summary.h"

#include "common/units.h"

#include <math.h>
#include <string.h>

enum {
    HISTOGRAM_ROWS = 16,
    WIDEST_BAR = 40,
    BESIDE_BAR = 42, /* the columns that the histogram's figures take */
    WIDEST_FACT = 600
};

static res_status print_indented(const report *r, terminal_style style, const char *text,
                                 res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_column(&g, "", GRID_PROSE);
    grid_add(&g, text);
    grid_decorate(&g, style, "  ");
    return report_print(r, &g, err);
}

/* ---- Facts ---- */

static res_status add_fact(grid *g, const fact *item, res_error *err)
{
    RES_AUTO_FREE char *text = terminal_safe_text(item->readable);
    if (!text)
        return res_fail_memory(err);
    terminal_cut(text, WIDEST_FACT);
    grid_add(g, item->name);
    grid_decorate(g, STYLE_PLAIN, "  ");
    grid_add(g, text);
    grid_decorate(g, item->is_warning ? STYLE_YELLOW : STYLE_PLAIN, NULL);
    return RES_OK;
}

/* Groups that are printed together line up. */
static res_status print_groups(const report *r, const facts *f, fact_topic first, fact_topic last,
                               res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_column(&g, "", GRID_NAME);
    grid_add_column(&g, "", GRID_PROSE);
    for (const fact_group *group = &f->groups[first]; group <= &f->groups[last]; group++) {
        if (!group->facts.count)
            continue;
        grid_add(&g, "");
        grid_add(&g, "");
        grid_add(&g, group->title);
        grid_decorate(&g, STYLE_BOLD, NULL);
        grid_add(&g, "");
        for (size_t i = 0; i < group->facts.count; i++)
            RES_TRY(add_fact(&g, &group->facts.items[i], err));
    }
    return report_print(r, &g, err);
}

static res_status print_hotspots(const report *r, const facts *f, res_error *err)
{
    const res_event *event = res_catalog_event(r->catalog, r->event);
    size_t count = summary_hotspot_count(r, f);
    putc('\n', r->out);
    report_print_line(r, STYLE_BOLD, "Top hotspots by %s", event->name);
    if (!count)
        return print_indented(r, STYLE_PLAIN,
                              event->flags & RES_EVENT_COUNTED_ONLY
                                  ? "Not known: the event was counted, but not sampled."
                                  : "None: the event has no samples.",
                              err);
    RES_AUTO_VEC res_ids rows = {0};
    while (rows.count < count)
        RES_TRY(res_vec_push(&rows, (uint32_t)rows.count, err));
    RES_TRY(report_print_rows(r, f->hotspots, NULL, &rows, true, err));
    return print_indented(r, STYLE_DIM, "Self leaves callees out; Total includes them.", err);
}

/* ---- Waits ---- */

static res_status print_waits(const report *r, const wait_summary *waits, const wait_list *list,
                              res_error *err)
{
    if (!list->thread_count)
        return RES_OK;
    uint64_t divisor = report_divisor(r, waits->event->run_count);
    putc('\n', r->out);
    report_print_line(r, STYLE_BOLD, "%s", list->title);
    RES_SCOPED(grid_deinit) grid g = {0};
    waits_fill_grid(waits, list, divisor, &g);
    if (list->rows.count)
        RES_TRY(report_print(r, &g, err));
    return print_indented(r, STYLE_DIM, waits_explain(waits, list, divisor).text, err);
}

/* ---- The histogram ---- */

typedef struct bin {
    size_t first; /* CPUs */
    size_t last;
    uint64_t time_ns;
} bin;

static res_usage usage_of(const res_cpu_histogram *h, size_t busy)
{
    return facts_can_judge(h) || busy == 0 ? res_usage_of(busy, h->cpu_count) : RES_USAGE_OK;
}

static size_t most_cpus(const res_cpu_histogram *h)
{
    return facts_can_judge(h) && h->cpu_count >= h->busy_count ? h->cpu_count : h->busy_count - 1;
}

/* On a large machine neighbours share a row, as do the counts that were never reached. */
static bin bin_from(const res_cpu_histogram *h, size_t first)
{
    size_t width = (h->busy_count + HISTOGRAM_ROWS - 3) / HISTOGRAM_ROWS;
    bin b = {first, first};
    while (b.last < most_cpus(h) && usage_of(h, b.last + 1) == usage_of(h, first) &&
           (first >= h->busy_count || b.last + 1 - first < width))
        b.last++;
    for (size_t busy = first; busy <= b.last && busy < h->busy_count; busy++)
        b.time_ns += h->busy_ns[busy];
    return b;
}

static void add_bar(grid *g, double cells)
{
    static const char *const eighths[] = {"",       "\u258f", "\u258e", "\u258d", "\u258c",
                                          "\u258b", "\u258a", "\u2589", "\u2588"};
    char bar[(WIDEST_BAR + 1) * sizeof "\u2588"] = "";
    char *end = bar;
    for (long left = lround(8 * cells); left > 0; left -= 8)
        end = stpcpy(end, eighths[left < 8 ? left : 8]);
    grid_add(g, bar);
}

static void add_bin(const report *r, grid *g, const res_cpu_histogram *h, bin b,
                    uint64_t longest_ns)
{
    static const res_event clock = {.unit = "nanoseconds"};
    size_t columns = terminal_columns(r->out);
    double room = columns ? fmin(WIDEST_BAR, (double)columns - BESIDE_BAR) : WIDEST_BAR;
    res_usage usage = usage_of(h, b.first);
    bool is_judged = facts_can_judge(h) || usage == RES_USAGE_IDLE;
    terminal_style style = is_judged ? report_usage_style(usage) : STYLE_PLAIN;
    grid_add(g, "");
    if (b.last > b.first)
        grid_addf(g, "%zu-%zu", b.first, b.last);
    else
        grid_addf(g, "%zu", b.first);
    grid_add(g, is_judged ? res_usage_name(usage) : "");
    grid_decorate(g, style, NULL);
    grid_add(g, units_value_like(&clock, report_shown(r, (double)b.time_ns, h->run_count),
                                 report_shown(r, (double)longest_ns, h->run_count))
                    .text);
    grid_add(g, units_share((double)b.time_ns, (double)h->elapsed_ns).text);
    add_bar(g, room * (double)b.time_ns / (double)longest_ns);
    grid_decorate(g, style, NULL);
}

static res_status print_bins(const report *r, const res_cpu_histogram *h, res_error *err)
{
    static const grid_column columns[] = {{"", GRID_TEXT},    {"CPUs busy", GRID_FIGURE},
                                          {"Use", GRID_TEXT}, {"Elapsed", GRID_FIGURE},
                                          {"%", GRID_FIGURE}, {"", GRID_TEXT}};
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_columns(&g, columns, RES_COUNT_OF(columns));
    uint64_t longest_ns = 0;
    for (bin b = bin_from(h, 0); b.first <= most_cpus(h); b = bin_from(h, b.last + 1))
        longest_ns = b.time_ns > longest_ns ? b.time_ns : longest_ns;
    for (bin b = bin_from(h, 0); b.first <= most_cpus(h); b = bin_from(h, b.last + 1))
        add_bin(r, &g, h, b, longest_ns);
    return report_print(r, &g, err);
}

static res_status print_histogram(const report *r, const facts *f, res_error *err)
{
    const res_cpu_histogram *h = f->histogram;
    char text[512];
    char left_out[160] = "";
    putc('\n', r->out);
    report_print_line(r, STYLE_BOLD, "CPU utilization");
    if (!h->run_count)
        return print_indented(r, STYLE_PLAIN, f->histogram_basis, err);
    RES_TRY(print_bins(r, h, err));
    if (h->left_out_runs)
        snprintf(left_out, sizeof left_out, " Runs that are left out for want of them: %s.",
                 units_count((double)h->left_out_runs).text);
    bool is_narrowed =
        r->picks_threads || (r->picks_samples && h->flags & RES_UTILIZATION_ESTIMATED);
    snprintf(text, sizeof text, "%s%s%s%s", f->histogram_basis, left_out,
             is_narrowed ? " Only what the filter kept counts as busy." : "",
             h->flags & RES_UTILIZATION_MIXED_CPUS ? " The runs' CPU counts differ." : "");
    return print_indented(r, STYLE_DIM, text, err);
}

res_status report_summary(const report *r, res_error *err)
{
    RES_SCOPED(facts_deinit) facts f = {0};
    RES_TRY(facts_gather(&f, r, err));
    if (r->format != FORMAT_TEXT)
        return summary_print_structured(r, &f, err);
    report_print_line(r, STYLE_BOLD, "Summary of %s", res_result_name(r->result));
    RES_TRY(print_groups(r, &f, FACTS_OVERVIEW, FACTS_EVENTS, err));
    RES_TRY(print_waits(r, &f.waits, &f.waits.working, err));
    RES_TRY(print_waits(r, &f.waits, &f.waits.idle, err));
    RES_TRY(print_hotspots(r, &f, err));
    RES_TRY(print_histogram(r, &f, err));
    RES_TRY(print_groups(r, &f, FACTS_QUALITY, FACTS_PLATFORM, err));
    return print_groups(r, &f, FACTS_DETAILS, FACTS_DETAILS, err);
}
