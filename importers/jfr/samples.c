#include "importers/jfr/samples.h"

#include "importers/jfr/stacks.h"
#include "support/cancel.h"
#include "support/text.h"

#define NANOSECONDS "nanoseconds"

/* The roles of a type of event are these, or else its index in res_jfr_sources. */
enum { EXECUTION = 3, WALL_BATCH = 4, FACT = RES_JFR_SOURCE_COUNT, UNREAD };

const res_jfr_source res_jfr_sources[RES_JFR_SOURCE_COUNT] = {
    [RES_JFR_CPU] = {"cpu", NANOSECONDS, .kind = RES_KIND_CPU_TIME},
    [RES_JFR_WALL] = {RES_EVENT_NAME_WALL_CLOCK, NANOSECONDS},
    {"jdk.CPUTimeSample", NANOSECONDS, "samplingPeriod", RES_KIND_CPU_TIME},
    [EXECUTION] = {"jdk.ExecutionSample", "count"},
    [WALL_BATCH] = {"profiler.WallClockSample", "count", "samples"},
    {"jdk.ObjectAllocationSample", "bytes", "weight"},
    {"jdk.ObjectAllocationInNewTLAB", "bytes", "tlabSize"},
    {"jdk.ObjectAllocationOutsideTLAB", "bytes", "allocationSize"},
    {"profiler.Malloc", "bytes", "size"},
    {"profiler.LiveObject", "bytes", "allocationSize"},
    {"jdk.NativeMethodSample", "count"},
    {"jdk.JavaMonitorEnter", NANOSECONDS, "duration"},
    {"jdk.ThreadPark", NANOSECONDS, "duration"},
};

typedef struct type_use {
    uint32_t role;
    uint64_t count;
} type_use;

/* What holds within one chunk. The keys of the maps are addresses in it. */
typedef struct reader {
    res_jfr_samples *out;
    res_jfr_chunk *chunk;
    res_jfr_stacks stacks;
    type_use *uses; /* by the index of the type */
    res_map thread_of_constant;
    res_map labels_of_class;
    res_jfr_tally tally;
} reader;

static void reader_deinit(reader *r)
{
    res_jfr_stacks_deinit(&r->stacks);
    free(r->uses);
    res_map_deinit(&r->thread_of_constant);
    res_map_deinit(&r->labels_of_class);
}

void res_jfr_samples_deinit(res_jfr_samples *samples)
{
    res_jfr_facts_deinit(&samples->facts);
    res_vec_deinit(&samples->samples);
    res_pool_deinit(&samples->threads);
}

static uint32_t role_of(const res_jfr_type *type)
{
    for (uint32_t i = RES_JFR_WALL + 1; i < RES_JFR_SOURCE_COUNT; i++) {
        if (res_text_equals(type->name, res_jfr_sources[i].name))
            return i;
    }
    return res_jfr_is_fact(type) ? FACT : UNREAD;
}

static int32_t known_id(int64_t id)
{
    return id > 0 && id <= INT32_MAX ? (int32_t)id : RES_NO_ID;
}

static res_status find_thread(reader *r, res_jfr_value event, uint32_t *id, res_error *err)
{
    res_jfr_chunk *chunk = r->chunk;
    res_jfr_value constant = res_jfr_member(chunk, event, "sampledThread");
    if (!constant.at)
        constant = res_jfr_member(chunk, event, "eventThread");
    if (!constant.at || res_map_get(&r->thread_of_constant, (uintptr_t)constant.at, id))
        return RES_OK;
    res_thread thread = {known_id(r->out->facts.pid),
                         known_id(res_jfr_number(chunk, constant, "osThreadId")),
                         res_jfr_text(chunk, constant, "javaName"), "java"};
    if (!*thread.name)
        thread.name = res_jfr_text(chunk, constant, "osName");
    RES_TRY(res_pool_intern_text(&r->out->facts.texts, &thread.name, err));
    RES_TRY(res_pool_intern(&r->out->threads, &thread, sizeof thread, id, err));
    return res_map_put(&r->thread_of_constant, (uintptr_t)constant.at, ++*id, err);
}

/* Labels an allocation with the class of its object. */
static res_status find_class(reader *r, res_jfr_value event, uint32_t *labels, res_error *err)
{
    res_jfr_value class = res_jfr_member(r->chunk, event, "objectClass");
    if (!class.at || res_map_get(&r->labels_of_class, (uintptr_t) class.at, labels))
        return RES_OK;
    res_label label = {"class", res_jfr_class_name(r->chunk, class)};
    if (!label.text)
        return res_fail_memory(err);
    RES_TRY(res_writer_add_labels(r->out->writer, &label, 1, labels, err));
    return res_map_put(&r->labels_of_class, (uintptr_t) class.at, *labels, err);
}

static __int128 ticks_to_ns(const res_jfr_chunk *chunk, __int128 ticks)
{
    return ticks * 1000000000 / chunk->ticks_per_second;
}

static uint64_t time_of(res_jfr_chunk *chunk, res_jfr_value event)
{
    __int128 ticks = (__int128)res_jfr_number(chunk, event, "startTime") - chunk->start_ticks;
    __int128 time = chunk->start_unix_ns + ticks_to_ns(chunk, ticks);
    if (time < 0 || time > INT64_MAX)
        res_jfr_fail(chunk, event.at, RES_E_CORRUPT, "an event has an impossible time");
    return (uint64_t)time;
}

static int64_t weight_of(res_jfr_chunk *chunk, res_jfr_value event, const res_jfr_source *source)
{
    if (!source->weight)
        return 1;
    __int128 weight = res_jfr_number(chunk, event, source->weight);
    if (res_text_equals(source->unit, NANOSECONDS))
        weight = ticks_to_ns(chunk, weight);
    if (!weight && !res_jfr_member(chunk, event, source->weight).at)
        res_jfr_fail(chunk, event.at, RES_E_UNSUPPORTED, "%s has no field '%s'", source->name,
                     source->weight);
    if (weight < INT64_MIN || weight > INT64_MAX)
        res_jfr_fail(chunk, event.at, RES_E_CORRUPT, "an event has an impossible duration");
    return (int64_t)weight;
}

/* Adds the time that a sample of the stack stands for. */
static res_status add_time(reader *r, res_jfr_value event, res_sample sample, res_error *err)
{
    const res_jfr_facts *facts = &r->out->facts;
    const char *state = res_jfr_text(r->chunk, event, "state");
    bool is_wall = sample.event == WALL_BATCH || res_jfr_samples_wall_time(facts, state);
    int64_t interval = is_wall ? res_jfr_wall_interval(facts) : res_jfr_cpu_interval(facts);
    sample.event = is_wall ? RES_JFR_WALL : RES_JFR_CPU;
    if (!interval) {
        r->tally.without_interval[sample.event]++;
        return RES_OK;
    }
    r->tally.has_jdk_cpu_time |= !facts->is_async_profiler;
    RES_TRY(res_multiply_checked(&sample.value, interval, err));
    res_label label = {RES_LABEL_STATE, res_text_equals(state, "STATE_RUNNABLE")
                                            ? RES_STATE_RUNNING
                                            : RES_STATE_WAITING};
    if (is_wall && *state)
        RES_TRY(res_writer_add_labels(r->out->writer, &label, 1, &sample.labels, err));
    return res_vec_push(&r->out->samples, sample, err);
}

static res_status add_sample(reader *r, res_jfr_value event, uint32_t source, res_error *err)
{
    res_jfr_chunk *chunk = r->chunk;
    res_arena_reset(&chunk->texts);
    res_sample sample = {time_of(chunk, event), weight_of(chunk, event, &res_jfr_sources[source]),
                         source, .cpu = RES_NO_ID};
    res_jfr_value trace = res_jfr_member(chunk, event, "stackTrace");
    RES_TRY(res_jfr_stack(&r->stacks, trace, &sample.stack, err));
    RES_TRY(find_thread(r, event, &sample.thread, err));
    RES_TRY(find_class(r, event, &sample.labels, err));
    r->tally.without_stack += !sample.stack;
    r->tally.cut_stacks += res_jfr_number(chunk, trace, "truncated") != 0;
    RES_TRY(res_vec_push(&r->out->samples, sample, err));
    return source == EXECUTION || source == WALL_BATCH ? add_time(r, event, sample, err) : RES_OK;
}

static res_status read_events(reader *r, bool wants_facts, res_error *err)
{
    res_jfr_chunk *chunk = r->chunk;
    res_jfr_value event;
    uint64_t step = 0;
    for (size_t position = 0; res_jfr_next_event(chunk, &position, &event);) {
        RES_TRY(res_cancel_check_at(&r->out->input->opts.cancel, step++, err));
        type_use *use = &r->uses[event.type - chunk->types.items];
        if ((use->role == FACT) != wants_facts)
            continue;
        use->count++;
        if (use->role == UNREAD)
            continue;
        res_jfr_check_event(chunk, event, position);
        RES_TRY(wants_facts ? res_jfr_take_fact(&r->out->facts, chunk, event, err)
                            : add_sample(r, event, use->role, err));
    }
    return RES_OK;
}

static void count_unread(reader *r)
{
    res_jfr_tally *tally = &r->tally;
    for (size_t i = 0; i < r->chunk->types.count; i++) {
        uint64_t count = r->uses[i].role == UNREAD ? r->uses[i].count : 0;
        tally->unread_events += count;
        if (count <= tally->commonest_unread_count)
            continue;
        tally->commonest_unread_count = count;
        snprintf(tally->commonest_unread, sizeof tally->commonest_unread, "%s",
                 r->chunk->types.items[i].name);
    }
}

res_status res_jfr_gather(res_jfr_samples *samples, res_jfr_chunk *chunk, res_error *err)
{
    RES_SCOPED(reader_deinit)
    reader r = {samples, chunk, {chunk, samples->writer}, .tally = samples->tally};
    RES_TRY(res_allocate(&r.uses, chunk->types.count, err));
    for (size_t i = 0; i < chunk->types.count; i++)
        r.uses[i].role = role_of(&chunk->types.items[i]);
    size_t earlier = samples->samples.count;
    /* The settings may follow the samples that they explain. */
    RES_TRY(read_events(&r, true, err));
    RES_TRY(read_events(&r, false, err));
    count_unread(&r);
    if (res_jfr_has_failed(chunk))
        samples->samples.count = earlier;
    else
        samples->tally = r.tally;
    return RES_OK;
}
