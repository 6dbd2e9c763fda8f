#include "importers/perf_data/counts.h"

#include "capture/records/generic_events.h"

#include <inttypes.h>

enum { SCALED_DECIMALS = 6, SCALED_ONE = 1000000 };

typedef struct count_source {
    uint64_t id;
    uint32_t cpu;
    uint32_t thread;
} count_source;

/* With -I, each record has the total so far of its CPU and thread, so only its increase counts. */
res_status res_perf_read_count(res_perf_recording *recording, res_perf_cursor *in, res_error *err)
{
    count_source source = {res_perf_u64(in)};
    source.cpu = res_perf_u32(in);
    source.thread = res_perf_u32(in);
    res_perf_count now = {res_perf_u64(in)};
    now.enabled_ns = res_perf_u64(in);
    now.running_ns = res_perf_u64(in);
    if (in->is_overrun)
        return RES_OK;
    res_perf_event *event = res_perf_event_by_id(recording, source.id);
    if (!event)
        return res_fail(err, RES_E_CORRUPT, "a count has the id %" PRIu64 ", which no event has",
                        source.id);
    uint32_t index;
    RES_TRY(res_pool_intern(&recording->count_sources, &source, sizeof source, &index, err));
    RES_TRY(res_vec_extend(&recording->counts, (size_t)index + 1, err));
    res_perf_count *last = &recording->counts.items[index];
    if (now.value < last->value || now.enabled_ns < last->enabled_ns ||
        now.running_ns < last->running_ns)
        return res_fail(err, RES_E_CORRUPT, "a count is lower than the one before it");
    RES_TRY(res_add_checked(&event->count.value, now.value - last->value, err));
    RES_TRY(res_add_checked(&event->count.enabled_ns, now.enabled_ns - last->enabled_ns, err));
    RES_TRY(res_add_checked(&event->count.running_ns, now.running_ns - last->running_ns, err));
    *last = now;
    return RES_OK;
}

/* Clocks stay in nanoseconds, which are exact, though perf shows them in msec. */
static bool is_scaled(const res_perf_event *event)
{
    return event->factor > 0 && event->factor != 1 && !res_perf_is_clock(&event->layout.attr);
}

void res_perf_describe_count(const res_perf_recording *recording, const res_perf_event *event,
                             res_event *described)
{
    if (!recording->counts.count || event->has_samples)
        return;
    described->flags |= RES_EVENT_COUNTED_ONLY | RES_EVENT_NO_COUNTS;
    described->scale = is_scaled(event) ? SCALED_DECIMALS : 0;
    if (event->unit && *event->unit && !res_perf_is_clock(&event->layout.attr))
        described->unit = event->unit;
}

res_status res_perf_write_counts(const res_perf_recording *recording, res_writer *writer,
                                 uint32_t run, res_error *err)
{
    for (size_t i = 0; i < recording->events.count; i++) {
        const res_perf_event *event = &recording->events.items[i];
        res_perf_count count = event->count;
        if (!count.running_ns)
            continue;
        long double value = (long double)count.value;
        if (count.running_ns < count.enabled_ns)
            value = value * (long double)count.enabled_ns / (long double)count.running_ns;
        if (is_scaled(event) && !event->has_samples)
            value = value * event->factor * SCALED_ONE + 0.5L;
        if (!(value <= (long double)INT64_MAX))
            return res_fail(err, RES_E_OVERFLOW, "the count of %s does not fit in 64 bits",
                            event->name);
        res_counter counter = {(int64_t)value, count.enabled_ns, count.running_ns};
        RES_TRY(res_writer_add_counter(writer, run, event->layout.event, &counter, err));
    }
    return RES_OK;
}
