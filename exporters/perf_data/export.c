/* perf.data out: chooses the events, and says what the format has no place for. */
#include "exporters/perf_data/recording.h"
#include "format_support/exporter.h"

#include "format_support/export_contents.h"
#include "format_support/stack_limits.h"
#include "support/event_choice.h"
#include "support/handles.h"
#include "support/text.h"

#include <sys/stat.h>

RES_DECLARE_EXPORTER(perf);

static void recording_deinit(res_perf_output *recording)
{
    res_vec_deinit(&recording->runs);
    res_vec_deinit(&recording->events);
    res_perf_layout_deinit(&recording->layout);
    res_catalog_destroy(recording->catalog);
}

/* ---- Runs ---- */

/* A run's samples either all name their CPU or none does. */
static res_status look_for_cpus(res_perf_output *recording, uint32_t run, res_error *err)
{
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    const res_block *block;
    RES_TRY(res_timeline_open(recording->result, run, &timeline, err));
    do
        RES_TRY(res_timeline_next(timeline, &block, err));
    while (block && !block->sample_count);
    recording->has_cpus = block && block->samples[0].cpu != RES_NO_ID;
    return RES_OK;
}

static res_status list_runs(res_perf_output *recording, res_error *err)
{
    recording->has_timeline = res_export_has_timeline(recording->catalog);
    for (uint32_t run = 0; run < res_result_run_count(recording->result); run++) {
        if (!res_catalog_uses_run(recording->catalog, run))
            continue;
        RES_TRY(res_vec_push(&recording->runs, run, err));
        if (recording->has_timeline && !recording->has_cpus)
            RES_TRY(look_for_cpus(recording, run, err));
    }
    return RES_OK;
}

/* ---- Events ---- */

/* Whether a step of the event's values is a whole number of nanoseconds, and how many. */
static bool find_nanoseconds(const res_event *event, int64_t *factor)
{
    int64_t size;
    if (res_unit_dimension(event->unit, &size) != RES_DIMENSION_TIME)
        return false;
    for (uint32_t i = 0; i < event->scale; i++, size /= 10) {
        if (size % 10)
            return false;
    }
    *factor = size;
    return true;
}

/* A tracepoint would need its format, and another PMU its driver, or perf gives up. As a raw event
 * either keeps its name and figures. */
static void choose_type(const res_event *event, res_perf_output_event *out)
{
    static const struct {
        uint32_t type;
        uint64_t config;
    } by_kind[] = {
        [RES_KIND_OTHER] = {PERF_TYPE_RAW},
        [RES_KIND_CPU_TIME] = {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
        [RES_KIND_CYCLES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
        [RES_KIND_INSTRUCTIONS] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
        [RES_KIND_PAGE_FAULTS] = {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
        [RES_KIND_CONTEXT_SWITCHES] = {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
        [RES_KIND_BRANCHES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS}};
    if (event->flags & RES_EVENT_PERF) {
        bool is_plain =
            event->perf_type < PERF_TYPE_RAW && event->perf_type != PERF_TYPE_TRACEPOINT;
        out->attr.type = is_plain ? event->perf_type : PERF_TYPE_RAW;
        out->attr.config = event->perf_config;
        return;
    }
    size_t kind = event->kind < RES_COUNT_OF(by_kind) ? event->kind : RES_KIND_OTHER;
    if (kind == RES_KIND_CPU_TIME && !find_nanoseconds(event, &out->factor))
        kind = RES_KIND_OTHER;
    out->attr.type = by_kind[kind].type;
    out->attr.config = by_kind[kind].config;
}

static res_perf_output_event describe_event(const res_perf_output *recording, uint32_t index)
{
    const res_event *event = res_catalog_event(recording->catalog, index);
    res_perf_output_event out = {.name = event->name, .index = index, .factor = 1};
    struct perf_event_attr *attr = &out.attr;
    choose_type(event, &out);
    attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                        (recording->has_cpus ? PERF_SAMPLE_CPU : 0) |
                        (recording->layout.has_callers ? PERF_SAMPLE_CALLCHAIN : 0);
    attr->sample_id_all = attr->mmap = attr->mmap2 = attr->comm = 1;
    attr->exclude_kernel = (event->flags & RES_EVENT_NO_KERNEL) != 0;
    attr->exclude_user = (event->flags & RES_EVENT_NO_USER) != 0;
    attr->freq = event->frequency_hz != 0;
    attr->sample_period = attr->freq ? event->frequency_hz : event->period * (uint64_t)out.factor;
    /* samply refuses an event that has no rate. */
    if (!attr->sample_period)
        attr->sample_period = 1;
    return out;
}

typedef struct event_survey {
    bool has_samples;
    bool has_negative;
    bool has_labels;
    double total;
} event_survey;

static res_status survey_event(const res_catalog *catalog, uint32_t event, event_survey *found,
                               res_error *err)
{
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_TRY(res_sum_iterator_create(catalog, event, &sums, err));
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, NULL));) {
        found->has_samples = true;
        found->has_negative |= sum->value < 0;
        found->has_labels |= sum->labels != 0;
        found->total += (double)sum->value;
    }
    return RES_OK;
}

/* Whether some run has a hybrid sum as an event of its own, and not only its parts. */
static bool is_stored(const res_catalog *catalog, uint32_t sum)
{
    size_t count;
    const res_event_source *sources = res_catalog_sources(catalog, sum, &count);
    for (size_t i = 0; i < count; i++) {
        const res_run *run = res_result_run(res_catalog_result(catalog), sources[i].run);
        if (!strchr(res_run_event(run, sources[i].event)->name, '/'))
            return true;
    }
    return false;
}

/* A sample has one event, so the file gets either a hybrid sum or, like perf's own, the parts. */
static bool is_redundant(const res_catalog *catalog, uint32_t event)
{
    uint32_t sum = res_catalog_hybrid_sum(catalog, event);
    return sum != RES_NOT_FOUND ? is_stored(catalog, sum)
                                : res_is_hybrid_sum(catalog, event) && !is_stored(catalog, event);
}

/* samply shows only the first event, so that is the main one or its largest part, or else any that
 * has samples. */
static res_status choose_events(res_perf_output *recording, uint32_t main_event, res_error *err)
{
    const char *name = res_result_name(recording->result);
    const res_listener *listener = &recording->opts->listener;
    size_t first = SIZE_MAX;
    double largest = 0;
    bool has_labels = false;
    for (uint32_t i = 0; i < res_catalog_event_count(recording->catalog); i++) {
        const res_event *event = res_catalog_event(recording->catalog, i);
        event_survey found = {0};
        if (is_redundant(recording->catalog, i))
            continue;
        RES_TRY(survey_event(recording->catalog, i, &found, err));
        if (found.has_negative)
            res_remark(listener, "%s: perf.data cannot hold negative values; left out: %s", name,
                       event->name);
        if (found.has_negative || (event->flags & RES_EVENT_COUNTED_ONLY))
            continue;
        int64_t factor;
        char step[RES_DECIMAL_SIZE];
        bool is_clock = event->kind == RES_KIND_CPU_TIME && find_nanoseconds(event, &factor);
        if (!is_clock && (event->scale || (*event->unit && strcmp(event->unit, "count") != 0)))
            res_remark(listener, "%s: perf.data has no units; a count of %s is %s %s", name,
                       event->name, res_decimal_format(1, event->scale, 1, step), event->unit);
        bool is_largest_part =
            res_catalog_hybrid_sum(recording->catalog, i) == main_event && found.total > largest;
        largest = is_largest_part ? found.total : largest;
        if (found.has_samples && (first == SIZE_MAX || i == main_event || is_largest_part))
            first = recording->events.count;
        has_labels |= found.has_labels;
        RES_TRY(res_vec_push(&recording->events, describe_event(recording, i), err));
    }
    if (!recording->events.count)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: has no event that perf.data can hold; convert it to pprof", name);
    if (first != SIZE_MAX) {
        res_perf_output_event *events = recording->events.items;
        res_perf_output_event moved = events[first];
        memmove(events + 1, events, first * sizeof *events);
        events[0] = moved;
    }
    if (has_labels || res_export_has_tasks(recording->catalog))
        res_remark(listener, "%s: perf.data cannot hold labels or tasks; they are left out", name);
    return RES_OK;
}

static res_status check_addresses(const res_perf_output *recording, res_error *err)
{
    const res_perf_layout *layout = &recording->layout;
    const char *name = res_result_name(recording->result);
    if (!layout->addressed_count && (layout->unnamed_count || !recording->has_timeline))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: has no addresses, which perf.data needs; convert it to pprof, which "
                        "holds names",
                        name);
    if (layout->unnamed_count)
        res_remark(&recording->opts->listener,
                   "%s: %zu of %zu locations have no address in a binary, so perf cannot name "
                   "them; pprof keeps their names",
                   name, layout->unnamed_count, layout->used_count);
    return RES_OK;
}

/* perf reads only a stream from a pipe, and samply only a file. */
static bool is_pipe(FILE *out)
{
    struct stat status;
    return fstat(fileno(out), &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

res_status res_perf_export(const res_result *result, const res_export_opts *opts, FILE *out,
                           res_error *err)
{
    RES_SCOPED(recording_deinit) res_perf_output recording = {result, opts};
    uint32_t main_event;
    RES_TRY(res_export_catalog(result, opts, &recording.catalog, &main_event, err));
    RES_TRY(res_export_check_sampled(recording.catalog, "perf.data", &opts->listener, err));
    RES_TRY(res_export_check_depth(recording.catalog, false, err));
    RES_TRY(list_runs(&recording, err));
    RES_TRY(res_perf_lay_out(&recording.layout, recording.catalog, err));
    RES_TRY(check_addresses(&recording, err));
    RES_TRY(choose_events(&recording, main_event, err));
    return is_pipe(out) ? res_perf_write_stream(&recording, out, err)
                        : res_perf_write_file(&recording, out, err);
}
