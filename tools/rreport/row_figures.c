#include "rreport/row_figures.h"

#include "common/units.h"
#include "rreport/metrics_rows.h"
#include "support/handles.h"

#include <math.h>

/* What one event of one run gives to a row. Several may add up. */
struct run_figure {
    uint32_t row;
    uint32_t event;
    uint32_t run;
    row_figure figure;
};

void row_figures_deinit(row_figures *all)
{
    res_vec_deinit(&all->events);
    res_vec_deinit(&all->by_run);
    free(all->figures);
}

/* Each location's charges, as a list. Links are positions plus one. */
typedef struct charge_lists {
    const row_charge *charges;
    uint32_t *first; /* by location */
    uint32_t *next;  /* by charge */
} charge_lists;

static res_status add_to(row_figure *figure, const res_sum *sum, res_error *err)
{
    figure->samples += sum->count;
    return res_add_checked(&figure->self, sum->value, err);
}

static res_status add_event(row_figures *all, size_t position, charge_lists lists, res_error *err)
{
    uint32_t event = all->events.items[position];
    const res_stack *stacks = res_result_stacks(all->r->result);
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_AUTO_FREE size_t *latest = NULL; /* by row: its last entry in by_run, plus one */
    RES_TRY(res_sum_iterator_create(all->r->catalog, event, &sums, err));
    RES_TRY(res_allocate(&latest, all->row_count, err));
    uint32_t run;
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, &run));) {
        for (uint32_t link = sum->stack ? lists.first[stacks[sum->stack].location] : 0; link;
             link = lists.next[link - 1]) {
            uint32_t row = lists.charges[link - 1].row;
            if (!latest[row] || all->by_run.items[latest[row] - 1].run != run) {
                RES_TRY(res_vec_push(&all->by_run, ((struct run_figure){row, event, run}), err));
                latest[row] = all->by_run.count;
            }
            RES_TRY(add_to(&all->by_run.items[latest[row] - 1].figure, sum, err));
            RES_TRY(add_to(&all->figures[position * all->row_count + row], sum, err));
        }
    }
    return RES_OK;
}

res_status row_figures_gather(row_figures *all, const report *r, const row_charges *charges,
                              size_t row_count, bool has_all_events, res_error *err)
{
    RES_AUTO_FREE uint32_t *first = NULL;
    RES_AUTO_FREE uint32_t *next = NULL;
    *all = (row_figures){r, row_count};
    RES_TRY(res_allocate(&first, res_result_location_count(r->result), err));
    RES_TRY(res_allocate(&next, charges->count, err));
    for (uint32_t i = 0; i < charges->count; i++) {
        next[i] = first[charges->items[i].location];
        first[charges->items[i].location] = i + 1;
    }
    RES_TRY(res_vec_push(&all->events, r->event, err));
    for (uint32_t event = 0; event < res_catalog_event_count(r->catalog); event++) {
        if (event != r->event && (has_all_events || report_shows_event(r, event)) &&
            !(res_catalog_event(r->catalog, event)->flags & RES_EVENT_COUNTED_ONLY))
            RES_TRY(res_vec_push(&all->events, event, err));
    }
    RES_TRY(res_allocate(&all->figures, all->events.count * row_count, err));
    for (size_t i = 0; i < all->events.count; i++)
        RES_TRY(add_event(all, i, (charge_lists){charges->items, first, next}, err));
    return RES_OK;
}

bool row_figures_has_any(const row_figures *all, size_t row)
{
    for (size_t i = 0; i < all->events.count; i++) {
        if (row_figures_of(all, i)[row].self || row_figures_of(all, i)[row].samples)
            return true;
    }
    return false;
}

/* ---- Events side by side ---- */

/* pprof's count of samples would only repeat the column of the event that it counts. */
static bool has_column(const row_figures *all, size_t position)
{
    uint32_t event = all->events.items[position];
    return report_shows_event(all->r, event) &&
           res_catalog_event(all->r->catalog, event)->kind != RES_KIND_SAMPLES;
}

void row_figures_add_columns(const row_figures *all, grid *g, unsigned spare)
{
    for (size_t i = 1; i < all->events.count; i++) {
        if (has_column(all, i))
            grid_add_spare_column(g, res_catalog_event(all->r->catalog, all->events.items[i])->name,
                                  GRID_FIGURE, spare + (unsigned)i);
    }
}

void row_figures_add_cells(const row_figures *all, grid *g, size_t row, const uint64_t *run_counts)
{
    for (size_t i = 1; i < all->events.count; i++) {
        if (!has_column(all, i))
            continue;
        const res_event *event = res_catalog_event(all->r->catalog, all->events.items[i]);
        int64_t sum = row < all->row_count ? row_figures_of(all, i)[row].self : 0;
        double value =
            report_shown(all->r, (double)sum, run_counts ? run_counts[i] : event->run_count);
        grid_add(g, sum ? units_value(event, value).text : "");
    }
}

void row_figures_explain(const row_figures *all)
{
    const report *r = all->r;
    size_t position = 1;
    while (position < all->events.count && !has_column(all, position))
        position++;
    if (position == all->events.count)
        report_print_other_events(r);
    else
        report_print_line(r, STYLE_DIM,
                          "Self is of %s, and the other events' columns are their own self values; "
                          "--event picks one.",
                          res_catalog_event(r->catalog, r->event)->name);
}

/* ---- Metrics ---- */

void row_metrics_deinit(row_metrics *metrics)
{
    choice_deinit(&metrics->choice);
    res_vec_deinit(&metrics->shown);
    free(metrics->values);
    free(metrics->is_doubtful);
}

static int by_row_event_and_run(const void *left, const void *right)
{
    const struct run_figure *a = left;
    const struct run_figure *b = right;
    int order = RES_COMPARE(a->row, b->row);
    order = order ? order : RES_COMPARE(a->event, b->event);
    return order ? order : RES_COMPARE(a->run, b->run);
}

static void read_row(row_metrics *metrics, const row_figures *all, uint32_t row, input_part *parts)
{
    const analysis_binding *b = &metrics->choice.binding;
    for (size_t i = 0; i < b->inputs.count; i++) {
        const metric_input *input = &b->inputs.items[i];
        const struct run_figure key = {row, input->matched, input->run};
        const struct run_figure *found =
            bsearch(&key, all->by_run.items, all->by_run.count, sizeof key, by_row_event_and_run);
        row_figure figure = (found ? found : &key)->figure;
        parts[i] = (input_part){
            isnan(input->sampled) ? NAN : input->unit * (double)figure.self,
            isnan(input->sampled) || isnan(input->samples) ? NAN : (double)figure.samples};
    }
    metric_reading reading;
    binding_read(b, parts, 0, b->inputs.count, READ_SAMPLED | (all->r->sums_runs ? READ_SUMS : 0),
                 &reading);
    size_t count = b->variant->metrics.count;
    for (size_t i = 0; i < count; i++)
        metrics->values[row * count + i] = metric_value(b->variant, &reading, i);
    metrics->is_doubtful[row] = metric_has_few_samples(&reading);
}

/* The rows' other figures are of all kinds of core, so the metrics must say whose they are. */
static res_status add_core_to_titles(analysis_choice *choice, res_error *err)
{
    analysis_metric *metrics = choice->binding.variant->metrics.items;
    for (size_t i = 0; i < choice->binding.variant->metrics.count; i++) {
        if (!choice->binding.is_of_core[VALUE_METRICS + i])
            continue;
        metrics[i].title =
            res_arena_printf(&choice->analysis.texts, "%s (%s)", metrics[i].title, choice->core);
        if (!metrics[i].title)
            return res_fail_memory(err);
    }
    return RES_OK;
}

res_status row_metrics_init(row_metrics *metrics, row_figures *all, res_error *err)
{
    const report *r = all->r;
    bool is_asked_for = r->analysis || r->variant || r->core;
    if (all->events.count < 2 && !is_asked_for)
        return RES_OK;
    const analysis_request request = {r->analysis, r->variant, r->core};
    res_status status = choice_init(&metrics->choice, r->catalog, &request, err);
    if (status != RES_OK)
        return is_asked_for || status == RES_E_NO_MEMORY ? status : RES_OK;
    RES_TRY(add_core_to_titles(&metrics->choice, err));

    const analysis_binding *b = &metrics->choice.binding;
    size_t count = b->variant->metrics.count;
    RES_AUTO_FREE input_part *parts = NULL;
    RES_TRY(res_allocate(&parts, b->inputs.count, err));
    RES_TRY(res_allocate(&metrics->values, all->row_count * count, err));
    RES_TRY(res_allocate(&metrics->is_doubtful, all->row_count, err));
    for (size_t i = 0; i < all->row_count * count; i++)
        metrics->values[i] = NAN;
    res_vec_sort(&all->by_run, by_row_event_and_run);
    for (size_t i = 0; i < all->by_run.count; i++) {
        if (i == 0 || all->by_run.items[i].row != all->by_run.items[i - 1].row)
            read_row(metrics, all, all->by_run.items[i].row, parts);
    }
    for (uint32_t i = 0; i < count; i++) {
        size_t row = 0;
        while (row < all->row_count && !isnormal(metrics->values[row * count + i]))
            row++;
        if (row < all->row_count && binding_shows(b, i))
            RES_TRY(res_vec_push(&metrics->shown, i, err));
    }
    return RES_OK;
}

const analysis_metric *row_metrics_metric(const row_metrics *metrics, size_t position)
{
    return &metrics->choice.binding.variant->metrics.items[metrics->shown.items[position]];
}

double row_metrics_value(const row_metrics *metrics, size_t row, size_t position)
{
    size_t count = metrics->choice.binding.variant->metrics.count;
    return metrics->values[row * count + metrics->shown.items[position]];
}
