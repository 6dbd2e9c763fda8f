/* V8's CPU profiles: a call tree, and two long lists that give each sample's node and time. The
 * lists are read a second time, side by side, so that neither is held in memory. */
#include "format_support/importer.h"

#include "format_support/runs.h"
#include "importers/v8/tree.h"

#include <inttypes.h>
#include <sys/param.h>

RES_DECLARE_IMPORTER(cpuprofile);

/* The decimals that make nanoseconds of each unit. */
enum { MICROSECONDS = 3, SECONDS = 9, SAMPLES_PER_PROGRESS = 1 << 16 };

typedef struct list {
    size_t mark; /* 0 if the file lacks it */
    uint64_t count;
} list;

typedef struct profile {
    const res_input *input;
    res_v8_tree tree;
    bool is_nested; /* the old form, whose start and end are in seconds */
    res_number start;
    res_number end;
    list samples;
    list deltas;
    list timestamps;
    uint32_t run;
    uint32_t event;
    res_run_outcome outcome;
} profile;

static void profile_deinit(profile *p)
{
    res_v8_tree_deinit(&p->tree);
}

bool res_cpuprofile_recognise(const res_input *input)
{
    return res_json_has_sign(input,
                             (const char *[]){"nodes/callFrame", "head/hitCount", "timeDeltas",
                                              "samples/#", "timestamps/#", NULL});
}

static void survey_list(res_json_reader *json, list *found)
{
    res_json_mark(json, &found->mark);
    found->count = res_json_count(json);
}

static res_status survey(profile *p, res_error *err)
{
    RES_SCOPED(res_json_reader_deinit) res_json_reader json;
    res_json_reader_init(&json, p->input, err);
    RES_JSON_EACH(&json, RES_JSON_OBJECT) {
        if (res_json_key_is(&json, "nodes")) {
            RES_JSON_EACH(&json, RES_JSON_ARRAY)
                RES_TRY(res_v8_tree_read(&p->tree, &json, err));
        } else if (res_json_key_is(&json, "head")) {
            p->is_nested = true;
            RES_TRY(res_v8_tree_read(&p->tree, &json, err));
        } else if (res_json_key_is(&json, "startTime")) {
            p->start = res_json_number(&json);
        } else if (res_json_key_is(&json, "endTime")) {
            p->end = res_json_number(&json);
        } else if (res_json_key_is(&json, "samples")) {
            survey_list(&json, &p->samples);
        } else if (res_json_key_is(&json, "timeDeltas")) {
            survey_list(&json, &p->deltas);
        } else if (res_json_key_is(&json, "timestamps")) {
            survey_list(&json, &p->timestamps);
        }
    }
    RES_TRY(res_json_finish(&json));
    return res_v8_tree_link(&p->tree, err);
}

/* 0 if unknown. Some writers of the old form cut it to whole seconds, which is of no use. */
static int64_t nanoseconds_of(const profile *p, const res_number *time)
{
    int64_t value = 0;
    uint64_t rounded = 0;
    if (p->is_nested && time->exponent >= 0)
        return 0;
    res_number_to_value(time, p->is_nested ? SECONDS : MICROSECONDS, &value, &rounded);
    return MAX(value, 0);
}

/* ---- Samples ---- */

/* Reads the times of samples, from deltas or from timestamps. */
typedef struct sample_clock {
    res_json_reader json;
    uint32_t depth;
    bool has_deltas;
    int64_t now_ns;
    int64_t latest_ns;
    uint64_t steps_back;
} sample_clock;

static void sample_clock_deinit(sample_clock *clock)
{
    res_json_reader_deinit(&clock->json);
}

/* A sample weighs the time by which it moves the clock on. So one that is out of order weighs
 * nothing, and no time counts twice. */
static res_status tick(sample_clock *clock, res_sample *sample)
{
    res_json_next(&clock->json, clock->depth);
    int64_t value = res_json_scaled(&clock->json, MICROSECONDS);
    if (__builtin_add_overflow(clock->has_deltas ? clock->now_ns : 0, value, &clock->now_ns))
        res_json_fail(&clock->json, RES_E_OVERFLOW, "the time does not fit in 64 bits");
    clock->steps_back += clock->now_ns < clock->latest_ns;
    sample->value = MAX(clock->now_ns, clock->latest_ns) - clock->latest_ns;
    clock->latest_ns += sample->value;
    sample->time_ns = (uint64_t)clock->latest_ns;
    return clock->json.status;
}

/* Returns how many samples have a time. One timestamp more than there are samples is the start. */
static uint64_t start_clock(const profile *p, sample_clock *clock, res_error *err)
{
    clock->has_deltas = p->deltas.count;
    list times = clock->has_deltas ? p->deltas : p->timestamps;
    res_json_reader_init_at(&clock->json, p->input, times.mark, err);
    clock->depth = res_json_enter(&clock->json, RES_JSON_ARRAY);
    clock->now_ns = clock->latest_ns = nanoseconds_of(p, &p->start);
    bool lists_start = !clock->has_deltas && times.count == p->samples.count + 1;
    if (clock->has_deltas || (clock->now_ns && !lists_start))
        return times.count;
    res_json_next(&clock->json, clock->depth);
    int64_t first_ns = res_json_scaled(&clock->json, MICROSECONDS);
    clock->latest_ns = MAX(first_ns, 0);
    if (!lists_start && clock->json.status == RES_OK) {
        res_json_reader_deinit(&clock->json);
        res_json_reader_init_at(&clock->json, p->input, times.mark, err);
    }
    return times.count - lists_start;
}

static res_status note_flaws(profile *p, const sample_clock *clock, uint64_t timed, res_error *err)
{
    res_writer *writer = p->tree.writer;
    if (clock->steps_back)
        RES_TRY(res_note_in_run(p->input, writer, p->run, err,
                                "%" PRIu64 " sample%s out of order in time, and so without weight",
                                clock->steps_back, res_plural(clock->steps_back)));
    if (timed == p->samples.count)
        return RES_OK;
    p->outcome.flags |= RES_RUN_DAMAGED;
    return res_note_in_run(p->input, writer, p->run, err,
                           "%" PRIu64 " samples but %" PRIu64 " times; the surplus is left out",
                           p->samples.count, timed);
}

/* `clock` is NULL if the profile has no times. */
static res_status add_sample(profile *p, uint32_t node, sample_clock *clock, res_error *err)
{
    res_sample sample = {.event = p->event, .cpu = RES_NO_ID};
    RES_TRY(res_v8_tree_next_stack(&p->tree, node, &sample.stack, err));
    if (!clock) {
        res_sum sum = {.value = 1, .count = 1, .stack = sample.stack};
        return res_writer_add_sum(p->tree.writer, p->run, p->event, &sum, err);
    }
    RES_TRY(tick(clock, &sample));
    return res_writer_add_sample(p->tree.writer, p->run, &sample, err);
}

static res_status add_samples(profile *p, bool has_times, res_error *err)
{
    RES_SCOPED(sample_clock_deinit) sample_clock clock = {0};
    RES_SCOPED(res_json_reader_deinit) res_json_reader ids = {0};
    uint64_t timed = has_times ? start_clock(p, &clock, err) : p->samples.count;
    uint64_t count = MIN(timed, p->samples.count);
    RES_TRY(clock.json.status);
    res_json_reader_init_at(&ids, p->input, p->samples.mark, err);
    uint32_t depth = res_json_enter(&ids, RES_JSON_ARRAY);
    size_t found = RES_V8_BATCH;
    for (uint64_t done = 0; done < count && found == RES_V8_BATCH; done += found) {
        uint32_t nodes[RES_V8_BATCH];
        found =
            res_v8_tree_find_next(&p->tree, &ids, depth, MIN(count - done, RES_V8_BATCH), nodes);
        for (size_t i = 0; i < found; i++)
            RES_TRY(add_sample(p, nodes[i], has_times ? &clock : NULL, err));
        if (done % SAMPLES_PER_PROGRESS == 0)
            res_progress(&p->input->opts.listener, done, count);
    }
    RES_TRY(ids.status);
    return note_flaws(p, &clock, timed, err);
}

res_status res_cpuprofile_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(profile_deinit) profile p = {
        input, {writer}, .outcome = {RES_SIZE(res_run_outcome)}};
    RES_TRY(survey(&p, err));
    int64_t start_ns = nanoseconds_of(&p, &p.start);
    int64_t end_ns = nanoseconds_of(&p, &p.end);
    if (end_ns > start_ns && (start_ns || !p.start.digits))
        p.outcome.elapsed_ns = (uint64_t)(end_ns - start_ns);

    res_run_info info = {RES_SIZE(res_run_info), .id = res_input_run_id(input),
                         .origin_ns = (uint64_t)start_ns};
    /* V8 samples by the wall clock, also while the program waits. */
    res_event time = {RES_SIZE(res_event), .name = "time", .unit = "microseconds",
                      .scale = MICROSECONDS};
    res_event hits = {RES_SIZE(res_event), .name = "samples", .unit = "count"};
    bool has_times = p.samples.mark && (p.deltas.count || p.timestamps.count);
    RES_TRY(res_writer_begin_run(writer, &info, &p.run, err));
    RES_TRY(res_writer_add_event(writer, p.run, has_times ? &time : &hits, &p.event, err));
    /* Hit counts disagree with the samples, so they serve only where there are none. */
    RES_TRY(has_times || p.samples.count
                ? add_samples(&p, has_times, err)
                : res_v8_tree_add_selves(&p.tree, p.run, p.event, true, err));
    return res_writer_end_run(writer, p.run, &p.outcome, err);
}
