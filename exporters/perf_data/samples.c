/* Where the samples come from: the runs' time lines or, without those, their sums. */
#include "exporters/perf_data/records.h"

#include "capture/records/generic_events.h"
#include "support/cancel.h"
#include "support/handles.h"
#include "support/text.h"

#include <inttypes.h>

enum {
    NS_PER_MS = 1000000,
    NS_PER_SECOND = 1000000000,
    SHORTEST_STEP_NS = 1000, /* perf script shows microseconds */
    MAX_MADE_SAMPLES = 1 << 22,
    MAX_MADE_FRAMES = 1 << 28,
    ROUND_SAMPLES = 4096
};

/* Remarks are made once, by the pass that writes. */
#define remark(records, format, ...)                                                               \
    ((records)->sink->out ? res_remark(&(records)->recording->opts->listener, "%s: " format,       \
                                       res_result_name((records)->recording->result), __VA_ARGS__) \
                          : (void)0)

/* ---- Time lines ---- */

/* What a run's event becomes in the file. */
typedef struct event_target {
    uint32_t position;
    int64_t factor; /* 0 if it is left out */
} event_target;

typedef struct sample_writer {
    res_perf_records *records;
    RES_VEC(event_target) event_targets; /* by the run's event */
    size_t *next_source;                 /* by the recording's event */
    bool has_started;
    uint64_t shift_ns;
    size_t shifted_runs;
    bool has_switches;
} sample_writer;

static void sample_writer_deinit(sample_writer *writer)
{
    res_vec_deinit(&writer->event_targets);
    free(writer->next_source);
}

static res_status route_events(sample_writer *writer, uint32_t run, res_error *err)
{
    const res_perf_output *recording = writer->records->recording;
    writer->event_targets.count = 0;
    RES_TRY(res_vec_extend(&writer->event_targets,
                           res_run_event_count(res_result_run(recording->result, run)), err));
    for (uint32_t i = 0; i < recording->events.count; i++) {
        size_t count;
        const res_perf_output_event *event = &recording->events.items[i];
        const res_event_source *sources =
            res_catalog_sources(recording->catalog, event->index, &count);
        for (size_t *next = &writer->next_source[i]; *next < count && sources[*next].run == run;
             ++*next) {
            event_target *to = &writer->event_targets.items[sources[*next].event];
            *to = (event_target){i, sources[*next].factor};
            RES_TRY(res_multiply_checked(&to->factor, event->factor, err));
        }
    }
    return RES_OK;
}

static res_status write_sample(sample_writer *writer, res_sample sample, res_error *err)
{
    /* Readers want time to go forward, so a run that overlaps those before moves behind them. */
    uint64_t end_ns = writer->records->last_time_ns;
    if (!writer->has_started) {
        writer->has_started = true;
        writer->shift_ns = sample.time_ns < end_ns ? end_ns - sample.time_ns + NS_PER_MS : 0;
        writer->shifted_runs += writer->shift_ns != 0;
    }
    event_target to = writer->event_targets.items[sample.event];
    if (!to.factor)
        return RES_OK;
    sample.event = to.position;
    RES_TRY(res_add_checked(&sample.time_ns, writer->shift_ns, err));
    RES_TRY(res_multiply_checked(&sample.value, to.factor, err));
    return res_perf_records_add_sample(writer->records, &sample, err);
}

static res_status write_run(sample_writer *writer, uint32_t index, res_error *err)
{
    const res_result *result = writer->records->recording->result;
    size_t thread_count;
    const res_thread *threads = res_run_threads(res_result_run(result, index), &thread_count);
    RES_TRY(res_perf_records_begin_run(writer->records, threads, thread_count, err));
    RES_TRY(route_events(writer, index, err));
    writer->has_started = false;

    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    RES_TRY(res_timeline_open(result, index, &timeline, err));
    for (;;) {
        const res_block *block;
        RES_TRY(res_cancel_check(&writer->records->recording->opts->cancel, err));
        RES_TRY(res_timeline_next(timeline, &block, err));
        if (!block)
            return RES_OK;
        for (size_t i = 0; i < block->sample_count; i++)
            RES_TRY(write_sample(writer, block->samples[i], err));
        writer->has_switches |= block->switch_count != 0;
        res_perf_records_end_round(writer->records);
    }
}

static res_status write_timelines(res_perf_records *records, res_error *err)
{
    const res_ids *runs = &records->recording->runs;
    RES_SCOPED(sample_writer_deinit) sample_writer writer = {records};
    RES_TRY(res_allocate(&writer.next_source, records->recording->events.count, err));
    for (size_t i = 0; i < runs->count; i++)
        RES_TRY(write_run(&writer, runs->items[i], err));
    if (runs->count > 1)
        remark(records, "the %zu runs follow each other, so perf shows their sum%s", runs->count,
               writer.shifted_runs ? "; those that overlapped were moved in time" : "");
    if (writer.has_switches)
        remark(records, "%s", "thread switches are left out");
    return RES_OK;
}

/* ---- Sums ---- */

typedef struct folded_event {
    res_column values;
    res_column counts;
} folded_event;

typedef struct sample_maker {
    res_perf_records *records;
    res_fold fold;
    RES_VEC(folded_event) events;
    uint64_t time_ns;
    uint64_t made_count;
} sample_maker;

static void sample_maker_deinit(sample_maker *maker)
{
    for (size_t i = 0; i < maker->events.count; i++) {
        res_vec_deinit(&maker->events.items[i].values);
        res_vec_deinit(&maker->events.items[i].counts);
    }
    res_vec_deinit(&maker->events);
    res_fold_deinit(&maker->fold);
}

/* Each sample repeats its whole stack, so fewer of them are made where stacks are deep. */
static int64_t most_samples(const sample_maker *maker, const res_column *counts, int64_t total)
{
    const res_stack *stacks =
        res_result_stacks(res_catalog_result(maker->records->recording->catalog));
    double frames = 0;
    for (size_t row = 0; row < counts->count; row++) {
        for (uint32_t id = maker->fold.rows.items[row].stack; id && counts->items[row];
             id = stacks[id].parent)
            frames += (double)counts->items[row];
    }
    if (frames * MAX_MADE_SAMPLES <= (double)total * MAX_MADE_FRAMES)
        return MAX_MADE_SAMPLES;
    return (int64_t)((double)total * MAX_MADE_FRAMES / frames) + 1;
}

/* A mean keeps the samples of all runs, with smaller periods: fewer samples could not keep the
 * proportions for a viewer that only counts them. */
static res_status fold_event(sample_maker *maker, uint32_t position, res_error *err)
{
    const res_perf_output *recording = maker->records->recording;
    const res_perf_output_event *event = &recording->events.items[position];
    folded_event *folded = &maker->events.items[position];
    RES_TRY(res_fold_event(&maker->fold, recording->catalog, event->index, &folded->values,
                           &folded->counts, err));
    for (size_t row = 0; row < folded->values.count; row++)
        RES_TRY(res_multiply_checked(&folded->values.items[row], event->factor, err));
    const res_event *about = res_catalog_event(recording->catalog, event->index);
    if (!(recording->opts->flags & RES_EXPORT_SUM))
        RES_TRY(res_fold_divide(&maker->fold, recording->catalog, &folded->values, about->run_count,
                                err));

    int64_t total = 0;
    for (size_t row = 0; row < folded->counts.count; row++)
        RES_TRY(res_add_checked(&total, folded->counts.items[row], err));
    int64_t most = most_samples(maker, &folded->counts, total);
    int64_t thinning = (total - 1) / most + 1;
    if (thinning == 1)
        return RES_OK;
    remark(maker->records,
           "%s has over %" PRId64 " samples, so each that is written stands for %" PRId64,
           event->name, most, thinning);
    return res_column_divide(&folded->counts, (uint64_t)thinning, err);
}

static uint64_t step_after(const res_perf_output_event *event, int64_t period)
{
    if (!res_perf_is_clock(&event->attr))
        return NS_PER_MS;
    if (period < SHORTEST_STEP_NS)
        return SHORTEST_STEP_NS;
    return period < NS_PER_SECOND ? (uint64_t)period : NS_PER_SECOND;
}

static res_status make_samples(sample_maker *maker, uint32_t position, size_t row, res_error *err)
{
    const res_perf_output_event *event = &maker->records->recording->events.items[position];
    int64_t value = maker->events.items[position].values.items[row];
    int64_t count = maker->events.items[position].counts.items[row];
    if (count < 1)
        count = 1;
    if (count > value)
        count = value;
    res_sample sample = {.event = position,
                         .thread = maker->fold.rows.items[row].thread,
                         .stack = maker->fold.rows.items[row].stack};
    for (int64_t i = 0; i < count; i++) {
        RES_TRY(res_cancel_check_at(maker->fold.cancel, maker->made_count, err));
        sample.time_ns = maker->time_ns;
        sample.value = value / count + (i < value % count);
        RES_TRY(res_perf_records_add_sample(maker->records, &sample, err));
        maker->time_ns += step_after(event, sample.value);
        if (++maker->made_count % ROUND_SAMPLES == 0)
            res_perf_records_end_round(maker->records);
    }
    return RES_OK;
}

static res_status write_sums(res_perf_records *records, res_error *err)
{
    const res_perf_output *recording = records->recording;
    RES_SCOPED(sample_maker_deinit)
    sample_maker maker = {
        records, {RES_FOLD_THREADS, &recording->opts->cancel}, .time_ns = NS_PER_SECOND};
    RES_TRY(res_vec_extend(&maker.events, recording->events.count, err));
    for (uint32_t i = 0; i < recording->events.count; i++)
        RES_TRY(fold_event(&maker, i, err));
    RES_TRY(res_perf_records_begin_run(records, maker.fold.threads.items, maker.fold.threads.count,
                                       err));
    for (uint32_t i = 0; i < recording->events.count; i++) {
        for (size_t row = 0; row < maker.events.items[i].values.count; row++)
            RES_TRY(make_samples(&maker, i, row, err));
    }
    bool is_mean =
        !(recording->opts->flags & RES_EXPORT_SUM) &&
        res_catalog_event(recording->catalog, recording->events.items[0].index)->run_count > 1;
    remark(records, "has no time line, so the samples' times are made up%s",
           is_mean ? "; their periods add up to the mean of a run" : "");
    return RES_OK;
}

res_status res_perf_write_data(const res_perf_output *recording, res_perf_sink *sink,
                               res_error *err)
{
    RES_SCOPED(res_perf_records_deinit) res_perf_records records = {0};
    RES_TRY(res_perf_records_init(&records, recording, sink, err));
    RES_TRY(recording->has_timeline ? write_timelines(&records, err) : write_sums(&records, err));
    uint64_t lost = 0;
    for (size_t i = 0; i < recording->runs.count; i++) {
        const res_run *run = res_result_run(recording->result, recording->runs.items[i]);
        RES_TRY(res_add_checked(&lost, res_run_get_outcome(run)->lost_samples, err));
    }
    res_perf_records_add_lost(&records, lost);
    /* Also keeps the data from being empty, which perf takes for a recording that was killed. */
    res_perf_records_end_round(&records);

    if (records.renumbered_count)
        remark(&records, "%zu thread%s got a new id, since another had the same",
               records.renumbered_count, res_plural(records.renumbered_count));
    if (records.cut_stacks)
        remark(&records, "%" PRIu64 " stack%s lost the outer frames that a record has no room for",
               records.cut_stacks, res_plural(records.cut_stacks));
    return RES_OK;
}
