/* The metrics view: an analysis's metrics for the whole of the runs, and for each row. */
#include "analysis/choice.h"
#include "common/grouping.h"
#include "common/units.h"
#include "rreport/metrics_rows.h"
#include "support/formatting.h"
#include "support/text.h"

#include <math.h>

enum { TEXT_ROWS = 20 };

#define SHARE_TOLERANCE 0.005

typedef struct metrics_view {
    const report *r;
    bool has_several_cores;
    analysis_choice choice;
    const analysis_binding *binding;
    const analysis_variant *variant;
    joined_rows joined;
    bool is_counted;
    bool is_sampled;
    bool rows_use_counters;
    metric_reading counted;
    metric_reading sampled;
} metrics_view;

static void view_deinit(metrics_view *v)
{
    joined_rows_deinit(&v->joined);
    choice_deinit(&v->choice);
}

static double coverage(const metrics_view *v, size_t event)
{
    double counted = v->counted.counts[event];
    return counted > 0 ? 100 * v->sampled.counts[event] / counted : NAN;
}

/* ---- Doubts ---- */

/* Why a row's shares do not add up to 100%; empty if they do. */
static name_text explain_shares(const metrics_view *v, const metric_reading *reading)
{
    name_text missing = {""};
    double sum = 0;
    bool has_any = false;
    bool has_negative = false;
    for (size_t i = 0; i < v->variant->metrics.count; i++) {
        double share = reading->values[VALUE_METRICS + i];
        if (v->variant->metrics.items[i].unit != UNIT_SHARE)
            continue;
        if (isnan(share))
            name_text_add(&missing, v->variant->metrics.items[i].title);
        sum += isnan(share) ? 0 : share;
        has_any |= !isnan(share);
        has_negative |= share < -SHARE_TOLERANCE;
    }
    const char *cause = metric_has_few_samples(reading)
                            ? "there are too few samples"
                            : "the events overlap, or were not counted at the same instants";
    name_text note = {""};
    if (has_any && *missing.text && sum < 1 - SHARE_TOLERANCE)
        snprintf(note.text, sizeof note.text, "shares add up to %.1f%%: no value for %s", 100 * sum,
                 missing.text);
    else if (has_any && fabs(sum - 1) > SHARE_TOLERANCE)
        snprintf(note.text, sizeof note.text, "shares add up to %.1f%%: %s", 100 * sum, cause);
    else if (has_negative)
        snprintf(note.text, sizeof note.text, "a share is below 0: %s", cause);
    return note;
}

/* Text has its remarks in place; programs get them on standard error. */
RES_PRINTF(3) static void remark(const report *r, terminal_style style, const char *format, ...)
{
    char text[2048];
    RES_FORMAT_INTO(text, format);
    if (r->format == FORMAT_TEXT)
        report_print_line(r, style, "%s", text);
    else
        cli_remark("%s", text);
}

static void remark_on_choice(const metrics_view *v)
{
    const analysis_choice *choice = &v->choice;
    if (*choice->withheld.text)
        remark(v->r, STYLE_YELLOW,
               "Cannot tell which of the variants %s applies: the events fit each, and they "
               "differ in %s. Name one with --variant.",
               choice->variants.text, choice->withheld.text);
    if (*v->binding->left_out.text)
        remark(v->r, STYLE_YELLOW, "Left out, as of another mode than the rest: %s.",
               v->binding->left_out.text);
}

static void remark_on_events(const metrics_view *v)
{
    const analysis_binding *b = v->binding;
    name_text missing = {""};
    name_text corrections = {""};
    for (size_t i = 0; i < v->variant->events.count; i++) {
        const analysis_event *event = &v->variant->events.items[i];
        if (!b->is_fed[i])
            name_text_add(event->is_correction ? &corrections : &missing, event->label);
    }
    if (*missing.text)
        remark(v->r, STYLE_DIM, "Not in the input, so their metrics are missing: %s.",
               missing.text);
    if (*corrections.text)
        remark(v->r, STYLE_YELLOW, "Not in the input, so their corrections are not made: %s.",
               corrections.text);
    for (size_t i = 0; i < b->inputs.count; i++) {
        const metric_input *input = &b->inputs.items[i];
        if (input->run_count > 1 && input->partner == RES_NOT_FOUND && input->group &&
            input->run_count != b->inputs.items[0].run_count) {
            remark(v->r, STYLE_DIM,
                   "Collapsed runs no longer tell their groups apart, so each "
                   "event is taken as its mean per run.");
            break;
        }
    }
}

/* ---- For programs ---- */

typedef struct exact_line {
    const char *scope;
    const res_row *key;
    double samples;
    const char *note;
} exact_line;

static void add_exact(const metrics_view *v, grid *g, const exact_line *line, const char *kind,
                      const char *name, const char *unit, double value)
{
    static const res_row no_key = {.name = "", .module = "", .file = "", .number = RES_NO_ID};
    grid_add(g, v->choice.analysis.name);
    grid_add(g, v->choice.variants.text);
    grid_add(g, line->scope);
    grouping_add_cells(g, &v->r->by, line->key ? line->key : &no_key);
    grid_add(g, kind);
    grid_add(g, name);
    grid_add(g, unit);
    grid_add_real(g, value);
    grid_add_real(g, line->samples);
    grid_add(g, isnan(line->samples) ? "" : line->samples < METRIC_ENOUGH_SAMPLES ? "0" : "1");
    grid_add(g, line->note);
    grid_add(g, v->choice.core);
}

/* What the first input of an event is in the catalog. The event must have one. */
static const res_event *recorded_event(const metrics_view *v, size_t event)
{
    const metric_input *input = v->binding->inputs.items;
    while (input->event != event)
        input++;
    return res_catalog_event(v->r->catalog, input->matched);
}

static bool is_time(const res_event *event)
{
    int64_t size;
    return res_unit_dimension(event->unit, &size) == RES_DIMENSION_TIME;
}

static void add_exact_reading(const metrics_view *v, grid *g, const char *scope, const res_row *key,
                              const metric_reading *reading)
{
    name_text note = explain_shares(v, reading);
    exact_line line = {scope, key, reading->samples, note.text};
    for (size_t i = 0; i < v->variant->metrics.count; i++) {
        const analysis_metric *metric = &v->variant->metrics.items[i];
        if (binding_shows(v->binding, i))
            add_exact(v, g, &line, "metric", metric->name,
                      metric_unit_names[metric->unit == UNIT_SHARE ? UNIT_PERCENT : metric->unit],
                      metric_value(v->variant, reading, i));
    }
    line.note = "";
    for (size_t i = 0; i < v->variant->events.count; i++) {
        if (!v->binding->is_fed[i])
            continue;
        const char *name = v->variant->events.items[i].name;
        add_exact(v, g, &line, "event", name,
                  is_time(recorded_event(v, i)) ? "nanoseconds" : "count", reading->counts[i]);
        if (reading == &v->sampled && v->is_counted)
            add_exact(v, g, &line, "coverage", name, "percent", coverage(v, i));
    }
}

static res_status print_exact(const metrics_view *v, res_error *err)
{
    static const grid_column before[] = {{"analysis"}, {"variant"}, {"scope"}};
    static const grid_column after[] = {{"kind"},
                                        {"name"},
                                        {"unit"},
                                        {"value", GRID_FIGURE},
                                        {"samples", GRID_FIGURE},
                                        {"reliable", GRID_FIGURE},
                                        {"note"},
                                        {"core"}};
    const report *r = v->r;
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_columns(&g, before, RES_COUNT_OF(before));
    grouping_add_columns(&g, &r->by);
    grid_add_columns(&g, after, RES_COUNT_OF(after));
    if (v->is_counted)
        add_exact_reading(v, &g, "counted", NULL, &v->counted);
    if (v->is_sampled)
        add_exact_reading(v, &g, "sampled", NULL, &v->sampled);
    for (size_t i = 0; i < v->joined.rows.count && (!r->row_limit || i < r->row_limit); i++) {
        metric_reading reading;
        joined_rows_read(&v->joined, i, v->rows_use_counters, &reading);
        add_exact_reading(v, &g, r->includes_callees ? "total" : "self",
                          v->joined.rows.items[i].key, &reading);
    }
    remark_on_choice(v);
    remark_on_events(v);
    return report_print(r, &g, err);
}

/* ---- For people ---- */

static void add_count(const metrics_view *v, grid *g, size_t event, const metric_reading *reading)
{
    metric_add_cell(g, is_time(recorded_event(v, event)) ? UNIT_NANOSECONDS : UNIT_COUNT,
                    reading->counts[event]);
}

static void print_heading(const metrics_view *v)
{
    const analysis_choice *choice = &v->choice;
    if (v->has_several_cores)
        report_print_line(v->r, STYLE_BOLD, "On the cores of %s", choice->core);
    if (choice->analysis.variants.count == 1)
        report_print_line(v->r, STYLE_BOLD, "Analysis %s", choice->analysis.name);
    else if (choice->variant_count > 1)
        report_print_line(v->r, STYLE_BOLD, "Analysis %s, as far as the variants %s agree",
                          choice->analysis.name, choice->variants.text);
    else
        report_print_line(v->r, STYLE_BOLD, "Analysis %s, variant %s (%s), %s",
                          choice->analysis.name, v->variant->name, v->variant->title,
                          choice->reason);
    if (v->binding->run_count > 1)
        report_print_line(v->r, STYLE_PLAIN, "Counts are the %s of %s runs.",
                          v->r->sums_runs ? "sum" : "mean",
                          units_count(v->binding->run_count).text);
}

static res_status print_whole(const metrics_view *v, res_error *err)
{
    static const grid_column columns[] = {{"Whole run", GRID_NAME},
                                          {"Counted", GRID_FIGURE},
                                          {"Sampled", GRID_FIGURE},
                                          {"Coverage", GRID_FIGURE}};
    RES_SCOPED(grid_deinit) grid g = {.hides_empty_columns = true};
    grid_add_columns(&g, columns, RES_COUNT_OF(columns));
    for (size_t i = 0; i < v->variant->metrics.count; i++) {
        const analysis_metric *metric = &v->variant->metrics.items[i];
        if (!binding_shows(v->binding, i))
            continue;
        grid_add(&g, metric->title);
        metric_add_cell(&g, metric->unit, metric_value(v->variant, &v->counted, i));
        metric_add_cell(&g, metric->unit, metric_value(v->variant, &v->sampled, i));
        grid_add(&g, "");
    }
    for (size_t i = 0; i < v->variant->events.count; i++) {
        if (!v->binding->is_fed[i])
            continue;
        grid_add(&g, recorded_event(v, i)->name);
        grid_decorate(&g, STYLE_DIM, "  ");
        add_count(v, &g, i, &v->counted);
        add_count(v, &g, i, &v->sampled);
        metric_add_cell(&g, UNIT_PERCENT, coverage(v, i));
    }
    putc('\n', v->r->out);
    return report_print(v->r, &g, err);
}

static size_t shown_row_count(const metrics_view *v)
{
    size_t limit = v->r->row_limit ? v->r->row_limit : TEXT_ROWS;
    return v->joined.rows.count < limit ? v->joined.rows.count : limit;
}

/* What the rows leave to be said below them. A note in its row would crowd out the name. */
typedef struct footnotes {
    res_pool texts;
    bool has_unreliable;
} footnotes;

static void footnotes_deinit(footnotes *notes)
{
    res_pool_deinit(&notes->texts);
}

static res_status add_readable_row(const metrics_view *v, grid *g, size_t row, footnotes *notes,
                                   res_error *err)
{
    metric_reading reading;
    joined_rows_read(&v->joined, row, v->rows_use_counters, &reading);
    bool is_unreliable = metric_has_few_samples(&reading);
    notes->has_unreliable |= is_unreliable;
    add_count(v, g, v->binding->inputs.items[0].event, &reading);
    for (size_t i = 0; i < v->variant->metrics.count; i++) {
        if (!binding_shows(v->binding, i))
            continue;
        metric_add_cell(g, v->variant->metrics.items[i].unit,
                        metric_value(v->variant, &reading, i));
        grid_decorate(g, is_unreliable ? STYLE_DIM : STYLE_PLAIN, NULL);
    }
    if (isnan(reading.samples))
        grid_add(g, "");
    else
        grid_addf(g, "%s%s", is_unreliable ? "? " : "", units_count(reading.samples).text);
    name_text note = explain_shares(v, &reading);
    uint32_t id;
    if (*note.text) {
        RES_TRY(res_pool_intern(&notes->texts, note.text, strlen(note.text), &id, err));
        grid_addf(g, "(%u)", id + 1);
    } else {
        grid_add(g, "");
    }
    grouping_add_readable_cells(g, &v->r->by, v->joined.rows.items[row].key);
    return RES_OK;
}

static res_status print_rows(const metrics_view *v, footnotes *notes, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {.hides_empty_columns = true};
    grid_add_spare_column(&g, recorded_event(v, v->binding->inputs.items[0].event)->name,
                          GRID_FIGURE, GROUPING_SPARE_MODULE - 1);
    for (size_t i = 0; i < v->variant->metrics.count; i++) {
        if (binding_shows(v->binding, i))
            grid_add_column(&g, v->variant->metrics.items[i].title, GRID_FIGURE);
    }
    grid_add_column(&g, "Samples", GRID_FIGURE);
    grid_add_column(&g, "Note", GRID_TEXT);
    grouping_add_readable_columns(&g, &v->r->by);
    for (size_t i = 0; i < shown_row_count(v); i++)
        RES_TRY(add_readable_row(v, &g, i, notes, err));
    putc('\n', v->r->out);
    return report_print(v->r, &g, err);
}

static void explain_whole(const metrics_view *v)
{
    const report *r = v->r;
    name_text counted = explain_shares(v, &v->counted);
    name_text sampled = explain_shares(v, &v->sampled);
    if (*counted.text)
        remark(r, STYLE_YELLOW, "Counted: %s.", counted.text);
    if (*sampled.text)
        remark(r, STYLE_YELLOW, "Sampled: %s.", sampled.text);
    if (metric_has_few_samples(&v->sampled))
        remark(r, STYLE_YELLOW, "The sampled figures rest on %s samples, and are unreliable.",
               units_count(v->sampled.samples).text);
    if (v->is_sampled && isnan(v->sampled.samples))
        remark(r, STYLE_DIM, "The input has no numbers of samples, so small rows may be noise.");
    if (v->is_counted && v->is_sampled)
        remark(r, STYLE_DIM,
               "Coverage is sampled over counted. Samples miss what follows a thread's last one, "
               "and the time that a group waited for counters.");
}

static res_status print_readable(const metrics_view *v, res_error *err)
{
    const report *r = v->r;
    size_t hidden = v->joined.rows.count - shown_row_count(v);
    RES_SCOPED(footnotes_deinit) footnotes notes = {0};
    print_heading(v);
    RES_TRY(print_whole(v, err));
    if (v->joined.rows.count)
        RES_TRY(print_rows(v, &notes, err));
    putc('\n', r->out);
    for (size_t i = 0; i < notes.texts.entries.count; i++)
        remark(r, STYLE_YELLOW, "(%zu) %s", i + 1, notes.texts.entries.items[i]);
    if (notes.has_unreliable)
        remark(r, STYLE_DIM, "? marks unreliable rows, with fewer than %d samples.",
               METRIC_ENOUGH_SAMPLES);
    if (v->joined.rows.count && grouping_is_code(&r->by))
        remark(r, STYLE_DIM,
               r->includes_callees ? "Rows include their callees."
                                   : "Rows leave their callees out; --total includes them.");
    if (hidden)
        remark(r, STYLE_DIM, "%s more row%s: --top N shows them.", units_count((double)hidden).text,
               res_plural(hidden));
    explain_whole(v);
    remark_on_choice(v);
    remark_on_events(v);
    const char *advice = binding_advise(v->binding, v->is_counted ? &v->counted : &v->sampled);
    if (advice && v->choice.was_named)
        remark(r, STYLE_BOLD, "%s", advice);
    return RES_OK;
}

/* With `may_lack`, an input that has no metrics for that kind of core gets a remark. */
static res_status report_core(const report *r, const analysis_request *request,
                              bool has_several_cores, bool may_lack, res_error *err)
{
    RES_SCOPED(view_deinit) metrics_view v = {r, has_several_cores};
    res_status status = choice_init(&v.choice, r->catalog, request, err);
    if (status == RES_E_UNSUPPORTED && may_lack) {
        remark(r, STYLE_DIM, "The events of %s give no metrics.", request->core);
        return RES_OK;
    }
    RES_TRY(status);
    v.binding = &v.choice.binding;
    v.variant = v.binding->variant;
    v.is_counted = binding_has_whole(v.binding, 0);
    v.is_sampled = binding_has_whole(v.binding, READ_SAMPLED);
    v.rows_use_counters = !v.is_sampled && grouping_is_runs(&r->by, r->result);
    unsigned flags = r->sums_runs ? READ_SUMS : 0;
    RES_TRY(binding_read_whole(v.binding, flags, &v.counted, err));
    RES_TRY(binding_read_whole(v.binding, flags | READ_SAMPLED, &v.sampled, err));
    RES_TRY(joined_rows_init(&v.joined, r, v.binding, err));
    return r->format == FORMAT_TEXT ? print_readable(&v, err) : print_exact(&v, err);
}

/* Programs get one kind of core, so that a metric's name tells its row. So does a chosen variant,
 * whose formulas suit only one. */
res_status report_metrics(const report *r, res_error *err)
{
    const core_list cores = binding_list_cores(r->catalog);
    analysis_request request = {r->analysis, r->variant, r->core};
    RES_TRY(report_core(r, &request, cores.count > 1, false, err));
    for (size_t i = 1; i < cores.count && !r->core; i++) {
        request.core = cores.items[i].pmu;
        if (r->format == FORMAT_TEXT)
            putc('\n', r->out);
        if (cores.items[i].amount == 0)
            remark(r, STYLE_DIM, "Nothing was counted on the cores of %s.", request.core);
        else if (r->format != FORMAT_TEXT || r->variant)
            remark(r, STYLE_DIM, "These are the metrics of %s; --core %s gives those of %s.",
                   cores.items[0].pmu, request.core, request.core);
        else
            RES_TRY(report_core(r, &request, true, true, err));
    }
    return RES_OK;
}
