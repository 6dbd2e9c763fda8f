/* speedscope's files: frames, and profiles that list weighted stacks or the opening and closing of
 * frames. Each profile becomes a thread. Its lists are read a second time, once the frames and the
 * decimals are known. */
#include "format_support/importer.h"

#include "format_support/json/reader.h"
#include "format_support/runs.h"
#include "format_support/text/records.h"
#include "support/properties.h"

#include <sys/param.h>

RES_DECLARE_IMPORTER(speedscope);

enum { MAX_PROFILES = 1 << 16, MOST_DECIMALS = 6 };

/* The events, by res_dimension. One without a unit takes the finest of its profiles. */
static const struct {
    const char *name;
    const char *unit;
} measures[] = {[RES_DIMENSION_OTHER] = {"samples", "count"},
                [RES_DIMENSION_TIME] = {"time"},
                [RES_DIMENSION_BYTES] = {"size"}};

typedef struct profile {
    const char *name;
    const char *unit;
    res_dimension dimension;
    int64_t unit_size;
    uint32_t decimals;
    size_t samples; /* marks */
    size_t weights;
    size_t events;
} profile;

typedef struct measure {
    const profile *finest; /* NULL if no profile has this dimension */
    uint32_t decimals;     /* in the unit of `finest` */
    uint32_t event;
} measure;

typedef struct reader {
    const res_input *input;
    res_writer *writer;
    uint32_t run;
    res_arena texts;
    const char *title;
    const char *tool;
    res_ids locations; /* by frame */
    RES_VEC(profile) profiles;
    measure measures[RES_COUNT_OF(measures)];
    uint64_t left_open;
} reader;

static void reader_deinit(reader *r)
{
    res_arena_deinit(&r->texts);
    res_vec_deinit(&r->locations);
    res_vec_deinit(&r->profiles);
}

bool res_speedscope_recognise(const res_input *input)
{
    return res_json_has_sign(input, (const char *[]){"shared/frames", "profiles/startValue",
                                                     "profiles/endValue", "profiles/weights",
                                                     "profiles/samples", "profiles/events", NULL});
}

/* ---- The survey ---- */

static res_status read_frame(reader *r, res_json_reader *json, res_arena *scratch, res_error *err)
{
    res_function function = {RES_SIZE(res_function)};
    int64_t line = 0;
    res_arena_reset(scratch);
    RES_JSON_EACH(json, RES_JSON_OBJECT) {
        if (res_json_key_is(json, "name"))
            function.name = res_json_keep_string(json, scratch);
        else if (res_json_key_is(json, "file"))
            function.file = res_json_keep_string(json, scratch);
        else if (res_json_key_is(json, "line") && json->token.kind != RES_JSON_NULL)
            line = res_json_integer(json);
    }
    if (!function.name)
        res_json_fail(json, RES_E_CORRUPT, "a frame has no \"name\"");
    RES_TRY(json->status);
    /* py-spy has a frame for each line, so the line is no part of the function. */
    function.flags = function.file && *function.file ? RES_FUNCTION_LOCAL : 0;
    res_frame frame = {function.file, .line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0};
    res_location location = {.flags = RES_LOCATION_NO_ADDRESS};
    uint32_t id;
    RES_TRY(res_writer_add_function(r->writer, &function, &frame.function, err));
    RES_TRY(res_writer_add_location(r->writer, &location, &frame, 1, &id, err));
    return res_vec_push(&r->locations, id, err);
}

static res_status read_shared(reader *r, res_json_reader *json, res_error *err)
{
    RES_SCOPED(res_arena_deinit) res_arena scratch = {0};
    RES_JSON_EACH(json, RES_JSON_OBJECT) {
        if (!res_json_key_is(json, "frames"))
            continue;
        RES_JSON_EACH(json, RES_JSON_ARRAY)
            RES_TRY(read_frame(r, json, &scratch, err));
    }
    return json->status;
}

static void note_decimals(profile *p, res_json_reader *json)
{
    int32_t exponent = res_json_number(json).exponent;
    p->decimals = MAX(p->decimals, exponent < 0 ? (uint32_t)-exponent : 0);
}

static void survey_events(profile *p, res_json_reader *json)
{
    res_json_mark(json, &p->events);
    RES_JSON_EACH(json, RES_JSON_ARRAY) {
        RES_JSON_EACH(json, RES_JSON_OBJECT) {
            if (res_json_key_is(json, "at"))
                note_decimals(p, json);
        }
    }
}

/* How many powers of ten a unit is above another, or -1 if it is no whole number of them. */
static int32_t powers_between(int64_t coarse, int64_t fine)
{
    int32_t powers = 0;
    for (; coarse > fine && coarse % 10 == 0; coarse /= 10)
        powers++;
    return coarse == fine ? powers : -1;
}

static void check_profile(profile *p, res_json_reader *json)
{
    p->dimension = res_unit_dimension(p->unit, &p->unit_size);
    bool is_count = !*p->unit || res_name_is(p->unit, "none|samples|count");
    if (p->dimension == RES_DIMENSION_OTHER ? !is_count : powers_between(p->unit_size, 1) < 0)
        res_json_fail(json, RES_E_UNSUPPORTED, "the profile has the unknown unit \"%s\"", p->unit);
    if (!p->samples != !p->weights || !p->samples == !p->events)
        res_json_fail(json, RES_E_CORRUPT,
                      "a profile needs either \"samples\" and \"weights\", or \"events\"");
}

static res_status survey_profile(reader *r, res_json_reader *json, res_error *err)
{
    profile p = {.name = "", .unit = ""};
    RES_JSON_EACH(json, RES_JSON_OBJECT) {
        if (res_json_key_is(json, "name")) {
            p.name = res_json_keep_string(json, &r->texts);
        } else if (res_json_key_is(json, "unit")) {
            p.unit = res_json_keep_string(json, &r->texts);
        } else if (res_json_key_is(json, "samples")) {
            res_json_mark(json, &p.samples);
        } else if (res_json_key_is(json, "weights")) {
            res_json_mark(json, &p.weights);
            RES_JSON_EACH(json, RES_JSON_ARRAY)
                note_decimals(&p, json);
        } else if (res_json_key_is(json, "events")) {
            survey_events(&p, json);
        }
    }
    check_profile(&p, json);
    if (r->profiles.count == MAX_PROFILES)
        res_json_fail(json, RES_E_LIMIT, "past the limit of %d profiles", MAX_PROFILES);
    RES_TRY(json->status);
    return res_vec_push(&r->profiles, p, err);
}

static res_status survey(reader *r, res_error *err)
{
    RES_SCOPED(res_json_reader_deinit) res_json_reader json;
    res_json_reader_init(&json, r->input, err);
    RES_JSON_EACH(&json, RES_JSON_OBJECT) {
        if (res_json_key_is(&json, "shared")) {
            RES_TRY(read_shared(r, &json, err));
        } else if (res_json_key_is(&json, "profiles")) {
            RES_JSON_EACH(&json, RES_JSON_ARRAY)
                RES_TRY(survey_profile(r, &json, err));
        } else if (res_json_key_is(&json, "name")) {
            r->title = res_json_keep_string(&json, &r->texts);
        } else if (res_json_key_is(&json, "exporter")) {
            r->tool = res_json_keep_string(&json, &r->texts);
        }
    }
    RES_TRY(res_json_finish(&json));
    return r->profiles.count ? RES_OK : res_fail(err, RES_E_FORMAT, "holds no profiles");
}

/* ---- Events ---- */

/* What a profile's numbers are multiplied by, as a power of ten, to be in its event's unit. */
static uint32_t shift_of(const reader *r, const profile *p)
{
    return (uint32_t)powers_between(p->unit_size, r->measures[p->dimension].finest->unit_size);
}

/* What lies beyond these is the noise of floating point. */
static uint32_t most_decimals(const profile *p)
{
    enum { BELOW_NANOSECONDS = 3 };
    if (p->dimension != RES_DIMENSION_TIME)
        return MOST_DECIMALS;
    return p->unit_size == 1 ? BELOW_NANOSECONDS : (uint32_t)powers_between(p->unit_size, 1);
}

static res_status add_events(reader *r, res_error *err)
{
    const profile *end = r->profiles.items + r->profiles.count;
    for (const profile *p = r->profiles.items; p < end; p++) {
        measure *m = &r->measures[p->dimension];
        if (!m->finest || p->unit_size < m->finest->unit_size)
            m->finest = p;
    }
    for (const profile *p = r->profiles.items; p < end; p++) {
        measure *m = &r->measures[p->dimension];
        uint32_t decimals = MIN(p->decimals, most_decimals(p));
        m->decimals = MAX(m->decimals + shift_of(r, p), decimals) - shift_of(r, p);
    }
    for (size_t i = 0; i < RES_COUNT_OF(measures); i++) {
        measure *m = &r->measures[i];
        if (!m->finest)
            continue;
        /* An entry of "samples" may stand for any number of them. */
        res_event event = {
            RES_SIZE(res_event), .flags = RES_EVENT_NO_COUNTS, .name = measures[i].name,
            .unit = measures[i].unit ? measures[i].unit : m->finest->unit, .scale = m->decimals};
        RES_TRY(res_writer_add_event(r->writer, r->run, &event, &m->event, err));
    }
    return RES_OK;
}

/* ---- Stacks ---- */

/* The frames that are open, or those of the last sample. */
typedef struct level {
    uint32_t frame;
    uint32_t stack;
} level;

typedef struct walk {
    reader *reader;
    uint32_t event;
    uint32_t thread;
    uint32_t decimals;
    RES_VEC(level) levels;
} walk;

static void walk_deinit(walk *w)
{
    res_vec_deinit(&w->levels);
}

static uint32_t read_frame_index(const walk *w, res_json_reader *json)
{
    int64_t index = res_json_integer(json);
    size_t count = w->reader->locations.count;
    if (index < 0 || (uint64_t)index >= count)
        res_json_fail(json, RES_E_CORRUPT, "there is no frame %" PRId64 " among the file's %zu",
                      index, count);
    return (uint32_t)index;
}

static uint32_t top_stack(const walk *w)
{
    return w->levels.count ? w->levels.items[w->levels.count - 1].stack : 0;
}

static res_status open_frame(walk *w, res_json_reader *json, uint32_t frame, res_error *err)
{
    if (w->levels.count == RES_MAX_LIST_ITEMS)
        res_json_fail(json, RES_E_LIMIT, "a stack is past the limit of %u frames",
                      RES_MAX_LIST_ITEMS);
    RES_TRY(json->status);
    level opened = {frame};
    RES_TRY(res_writer_add_stack(w->reader->writer, top_stack(w), w->reader->locations.items[frame],
                                 &opened.stack, err));
    return res_vec_push(&w->levels, opened, err);
}

static res_status charge(const walk *w, int64_t value, res_error *err)
{
    res_sum sum = {value, .thread = w->thread, .stack = top_stack(w)};
    return value ? res_writer_add_sum(w->reader->writer, w->reader->run, w->event, &sum, err)
                 : RES_OK;
}

/* A sample mostly begins as the one before did. */
static res_status read_stack(walk *w, res_json_reader *json, res_error *err)
{
    size_t depth = 0;
    RES_JSON_EACH(json, RES_JSON_ARRAY) {
        uint32_t frame = read_frame_index(w, json);
        if (depth >= w->levels.count || w->levels.items[depth].frame != frame) {
            w->levels.count = depth;
            RES_TRY(open_frame(w, json, frame, err));
        }
        depth++;
    }
    w->levels.count = depth;
    return json->status;
}

static res_status import_sampled(walk *w, const profile *p, res_error *err)
{
    RES_SCOPED(res_json_reader_deinit) res_json_reader stacks = {0};
    RES_SCOPED(res_json_reader_deinit) res_json_reader weights = {0};
    res_json_reader_init_at(&weights, w->reader->input, p->weights, err);
    RES_TRY(weights.status);
    res_json_reader_init_at(&stacks, w->reader->input, p->samples, err);
    uint32_t depth = res_json_enter(&weights, RES_JSON_ARRAY);
    RES_JSON_EACH(&stacks, RES_JSON_ARRAY) {
        RES_TRY(read_stack(w, &stacks, err));
        if (!res_json_next(&weights, depth))
            res_json_fail(&weights, RES_E_CORRUPT, "there are fewer weights than samples");
        int64_t value = res_json_scaled(&weights, w->decimals);
        RES_TRY(weights.status);
        RES_TRY(charge(w, value, err));
    }
    RES_TRY(stacks.status);
    if (res_json_next(&weights, depth))
        res_json_fail(&weights, RES_E_CORRUPT, "there are more weights than samples");
    return weights.status;
}

/* The time since the event before goes to the frame that was on top. */
static res_status read_event(walk *w, res_json_reader *json, int64_t *now, res_error *err)
{
    const int64_t never = INT64_MIN;
    int64_t at = never;
    uint32_t frame = UINT32_MAX;
    bool opens = false;
    bool closes = false;
    RES_JSON_EACH(json, RES_JSON_OBJECT) {
        if (res_json_key_is(json, "at")) {
            at = res_json_scaled(json, w->decimals);
        } else if (res_json_key_is(json, "frame")) {
            frame = read_frame_index(w, json);
        } else if (res_json_key_is(json, "type")) {
            opens = res_text_equals(res_json_string(json), "O");
            closes = res_text_equals(res_json_string(json), "C");
        }
    }
    int64_t elapsed = 0;
    if (at == never || frame == UINT32_MAX || opens == closes)
        res_json_fail(json, RES_E_CORRUPT,
                      "an event needs \"at\", \"frame\", and the \"type\" O or C");
    else if (at < *now)
        res_json_fail(json, RES_E_CORRUPT, "the event is earlier than the one before it");
    else if (w->levels.count && __builtin_sub_overflow(at, *now, &elapsed))
        res_json_fail(json, RES_E_OVERFLOW, "the time does not fit in 64 bits");
    else if (closes && (!w->levels.count || w->levels.items[w->levels.count - 1].frame != frame))
        res_json_fail(json, RES_E_CORRUPT, "frame %u is closed, but is not the innermost open one",
                      frame);
    RES_TRY(json->status);
    RES_TRY(charge(w, elapsed, err));
    *now = at;
    if (opens)
        return open_frame(w, json, frame, err);
    w->levels.count -= w->levels.count > 0;
    return RES_OK;
}

static res_status import_evented(walk *w, const profile *p, res_error *err)
{
    RES_SCOPED(res_json_reader_deinit) res_json_reader json;
    res_json_reader_init_at(&json, w->reader->input, p->events, err);
    int64_t now = INT64_MIN;
    RES_JSON_EACH(&json, RES_JSON_ARRAY)
        RES_TRY(read_event(w, &json, &now, err));
    w->reader->left_open += w->levels.count;
    return json.status;
}

static res_status import_profile(reader *r, const profile *p, res_error *err)
{
    const measure *m = &r->measures[p->dimension];
    RES_SCOPED(walk_deinit) walk w = {r, m->event, .decimals = m->decimals + shift_of(r, p)};
    res_thread thread = {RES_NO_ID, RES_NO_ID, p->name, ""};
    if (*p->name)
        RES_TRY(res_writer_add_thread(r->writer, r->run, &thread, &w.thread, err));
    return p->events ? import_evented(&w, p, err) : import_sampled(&w, p, err);
}

res_status res_speedscope_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = {input, writer};
    RES_TRY(survey(&r, err));
    res_run_info info = {RES_SIZE(res_run_info), .id = res_input_run_id(input), .tool = r.tool};
    RES_TRY(res_writer_begin_run(writer, &info, &r.run, err));
    RES_TRY(add_events(&r, err));
    if (r.title && *r.title)
        RES_TRY(res_writer_add_property(writer, r.run, RES_PROPERTY_COMMENT, r.title, err));
    for (size_t i = 0; i < r.profiles.count; i++) {
        RES_TRY(import_profile(&r, &r.profiles.items[i], err));
        res_progress(&input->opts.listener, i + 1, r.profiles.count);
    }
    res_run_outcome outcome = {RES_SIZE(res_run_outcome)};
    if (r.left_open) {
        outcome.flags = RES_RUN_UNFINISHED;
        RES_TRY(res_note_in_run(input, writer, r.run, err,
                                "%" PRIu64 " frame%s never closed, and so ended at the last event",
                                r.left_open, res_plural(r.left_open)));
    }
    return res_writer_end_run(writer, r.run, &outcome, err);
}
