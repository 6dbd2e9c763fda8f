/* pprof in: a run of sums with an event for each sample type, or two for a comparison. */
#include "format_support/importer.h"
#include "format_support/runs.h"
#include "importers/pprof/source.h"

#include "format_support/export_origin.h"
#include "support/properties.h"
#include "support/text.h"

RES_DECLARE_IMPORTER(pprof);

enum { TYPE_NAME = 1, TYPE_UNIT, TYPE_FIELD_END };

typedef struct sample_types {
    res_pprof_source *source;
    RES_VEC(res_event) events;
    res_event period; /* its name, unit and period */
} sample_types;

static void sample_types_deinit(sample_types *types)
{
    res_vec_deinit(&types->events);
}

static res_status read_type(const res_pprof_source *source, const res_wire_field *field,
                            res_event *event, res_error *err)
{
    uint64_t values[TYPE_FIELD_END] = {0};
    *event = (res_event){RES_SIZE(res_event), .flags = RES_EVENT_NO_COUNTS};
    if (field->number)
        RES_TRY(res_wire_read_flat(field, values, TYPE_FIELD_END, err));
    RES_TRY(res_pprof_text(source, field, values[TYPE_NAME], &event->name, err));
    return res_pprof_text(source, field, values[TYPE_UNIT], &event->unit, err);
}

static res_status add_sample_type(void *context, const res_wire_field *field, res_error *err)
{
    sample_types *types = context;
    res_event event;
    if (types->events.count == RES_MAX_EVENTS)
        return res_wire_fail(&field->content, err, RES_E_LIMIT, "past the limit of %u sample types",
                             RES_MAX_EVENTS);
    RES_TRY(read_type(types->source, field, &event, err));
    if (!event.name[0])
        event.name = res_arena_printf(&types->source->arena, "value%zu", types->events.count + 1);
    if (!event.name)
        return res_fail_memory(err);
    return res_vec_push(&types->events, event, err);
}

/* A NULL unit matches any. */
static uint32_t find_column(const sample_types *types, const char *name, const char *unit)
{
    for (uint32_t i = 0; i < types->events.count; i++) {
        const res_event *event = &types->events.items[i];
        if (res_text_equals(event->name, name) && (!unit || res_text_equals(event->unit, unit)))
            return i;
    }
    return RES_NOT_FOUND;
}

/* samples/count says how many samples of the period's type were taken. In a difference of
 * profiles it no longer does. */
static res_status find_counts(sample_types *types, res_error *err)
{
    res_pprof_source *source = types->source;
    uint32_t counts = find_column(types, "samples", "count");
    bool is_difference = false;
    source->count_column = source->counted_column = RES_NOT_FOUND;
    if (counts != RES_NOT_FOUND)
        RES_TRY(res_pprof_has_negative(source, counts, &is_difference, err));
    if (counts == RES_NOT_FOUND || is_difference)
        return RES_OK;
    source->count_column = counts;
    source->counted_column =
        types->events.count == 2 ? 1 - counts : find_column(types, types->period.name, NULL);
    return RES_OK;
}

static res_status add_events(sample_types *types, res_error *err)
{
    res_pprof_source *source = types->source;
    const char *default_name;
    RES_TRY(res_pprof_field_text(source, PROFILE_DEFAULT_TYPE, &default_name, err));
    uint32_t shown_first = find_column(types, default_name, NULL);
    uint32_t periodic = find_column(types, types->period.name, types->period.unit);
    source->event_count = (uint32_t)types->events.count;
    if (shown_first == RES_NOT_FOUND)
        shown_first = source->event_count - 1;
    RES_TRY(find_counts(types, err));

    for (uint32_t i = 0; i < source->event_count; i++) {
        uint32_t index;
        res_event *event = &types->events.items[i];
        if (i == source->count_column || i == source->counted_column)
            event->flags = 0;
        if (i == shown_first)
            event->flags |= RES_EVENT_DEFAULT | (source->lacks_kernel ? RES_EVENT_NO_KERNEL : 0);
        if (i == periodic && types->period.period <= INT64_MAX)
            event->period = types->period.period;
        RES_TRY(res_writer_add_event(source->writer, source->run, event, &index, err));
    }
    return RES_OK;
}

static res_status read_events(res_pprof_source *source, res_error *err)
{
    RES_SCOPED(sample_types_deinit) sample_types types = {source};
    RES_TRY(res_pprof_visit(source, PROFILE_SAMPLE_TYPE, add_sample_type, &types, err));
    RES_TRY(read_type(source, &source->last[PROFILE_PERIOD_TYPE], &types.period, err));
    types.period.period = source->last[PROFILE_PERIOD].value;
    RES_TRY(add_events(&types, err));

    char period[RES_DECIMAL_SIZE] = "";
    if (types.period.period)
        res_decimal_format((int64_t)types.period.period, 0, 1, period);
    RES_TRY(res_pprof_keep(source, RES_PPROF_PERIOD, period, err));
    RES_TRY(res_pprof_keep(source, RES_PPROF_PERIOD_TYPE, types.period.name, err));
    return res_pprof_keep(source, RES_PPROF_PERIOD_UNIT, types.period.unit, err);
}

static res_status list_comments(void *indexes, const res_wire_field *field, res_error *err)
{
    return res_wire_read_list(field, indexes, RES_PPROF_MAX_ROWS, "comments", err);
}

/* Like pprof, this keeps a repeated comment once. */
static res_status read_comments(res_pprof_source *source, res_error *err)
{
    RES_AUTO_VEC res_numbers indexes = {0};
    RES_SCOPED(res_map_deinit) res_map seen = {0};
    const char *text;
    RES_TRY(res_pprof_visit(source, PROFILE_COMMENT, list_comments, &indexes, err));
    for (size_t i = 0; i < indexes.count; i++) {
        size_t seen_before = seen.count;
        RES_TRY(res_map_put(&seen, indexes.items[i], 0, err));
        RES_TRY(
            res_pprof_text(source, &source->last[PROFILE_COMMENT], indexes.items[i], &text, err));
        if (seen.count > seen_before)
            RES_TRY(res_pprof_keep(source, RES_PPROF_COMMENT, text, err));
        source->lacks_kernel |= res_text_equals(text, RES_PPROF_SAYS_NO_KERNEL);
        source->is_partial |= res_text_equals(text, RES_PPROF_SAYS_PARTIAL);
    }
    RES_TRY(res_pprof_field_text(source, PROFILE_DOC_URL, &text, err));
    return res_pprof_keep(source, RES_PPROF_DOC_URL, text, err);
}

static res_status read_run(res_pprof_source *source, res_side side, res_error *err)
{
    source->side = side;
    res_run_info info = {RES_SIZE(res_run_info), .id = res_input_run_id(source->input),
                         .start_unix_ns = (int64_t)source->last[PROFILE_TIME].value,
                         .tool = "pprof"};
    const char *origin = source->strings.count > 1 && !source->has_two_sides
                             ? res_origin_parse(source->strings.items[1], &info.id)
                             : NULL;
    RES_TRY(source->has_two_sides
                ? res_begin_side(source->input, source->writer, side, info,
                                 "pprof saved it with -diff_base", &source->run, err)
                : res_writer_begin_run(source->writer, &info, &source->run, err));
    if (origin)
        RES_TRY(res_pprof_keep(source, RES_PROPERTY_EXPORT_OF, origin, err));
    RES_TRY(read_comments(source, err));
    RES_TRY(read_events(source, err));
    RES_TRY(res_pprof_read_symbols(source, err));
    RES_TRY(res_pprof_read_samples(source, err));
    /* pprof adds up the durations of both sides. */
    uint64_t duration = source->has_two_sides ? 0 : source->last[PROFILE_DURATION].value;
    if (source->is_partial)
        res_remark(&source->input->opts.listener,
                   "%s: it was made from a damaged or unfinished recording", source->input->name);
    res_run_outcome outcome = {RES_SIZE(res_run_outcome),
                               .flags = source->is_partial ? RES_RUN_DAMAGED : 0,
                               .elapsed_ns = duration <= INT64_MAX ? duration : 0};
    return res_writer_end_run(source->writer, source->run, &outcome, err);
}

static res_status read_profile(res_pprof_source *source, res_error *err)
{
    RES_TRY(res_pprof_survey(source, err));
    RES_TRY(res_pprof_find_sides(source, err));
    if (source->has_two_sides)
        RES_TRY(read_run(source, RES_SIDE_BASE, err));
    return read_run(source, RES_SIDE_NEW, err);
}

res_status res_pprof_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(res_pprof_source_deinit)
    res_pprof_source source = {input, writer, .whole = res_pprof_wire_of(input)};
    res_status status = read_profile(&source, err);
    if (status != RES_OK && status != RES_E_IO)
        res_error_prefix(err, "%s%s", input->name, input->was_packed ? " (inflated)" : "");
    return status;
}
