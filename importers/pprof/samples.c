/* A profile's samples, read one at a time into the run's sums. */
#include "importers/pprof/source.h"

#include "support/text.h"

#include <inttypes.h>

#define BASE_LABEL "pprof::base"

enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT, LABEL_FIELD_END };

/* One level of the stack that was added last. */
typedef struct stack_level {
    uint32_t location;
    uint32_t stack;
} stack_level;

typedef struct sample_reader {
    res_pprof_source *source;
    res_numbers locations; /* leaf first */
    res_numbers values;
    RES_VEC(res_label) labels;
    RES_VEC(stack_level) path; /* root first */
    uint32_t highest_stack;
    size_t new_stacks;
    res_side side; /* of the sample that was decoded last */
    bool has_base;
    bool has_negative;
    uint32_t column; /* in which to look for one */
} sample_reader;

static void sample_reader_deinit(sample_reader *reader)
{
    res_vec_deinit(&reader->locations);
    res_vec_deinit(&reader->values);
    res_vec_deinit(&reader->labels);
    res_vec_deinit(&reader->path);
}

/* ---- Decoding ---- */

static res_status decode_label(sample_reader *reader, const res_wire_field *field, res_error *err)
{
    uint64_t values[LABEL_FIELD_END];
    res_label label = {0};
    RES_TRY(res_wire_read_flat(field, values, LABEL_FIELD_END, err));
    RES_TRY(res_pprof_text(reader->source, field, values[LABEL_KEY], &label.key, err));
    if (values[LABEL_TEXT]) {
        RES_TRY(res_pprof_text(reader->source, field, values[LABEL_TEXT], &label.text, err));
    } else if (values[LABEL_NUMBER] || values[LABEL_UNIT]) {
        label.number = (int64_t)values[LABEL_NUMBER];
        RES_TRY(res_pprof_text(reader->source, field, values[LABEL_UNIT], &label.unit, err));
    } else {
        return RES_OK;
    }
    if (label.text && res_text_equals(label.key, BASE_LABEL) &&
        res_text_equals(label.text, "true")) {
        reader->side = RES_SIDE_BASE;
        reader->has_base = true;
        return RES_OK;
    }
    if (reader->labels.count == RES_MAX_SET_LABELS)
        return res_wire_fail(&field->content, err, RES_E_LIMIT,
                             "past the limit of %u labels in a sample", RES_MAX_SET_LABELS);
    return res_vec_push(&reader->labels, label, err);
}

static res_status decode_sample(sample_reader *reader, const res_wire_field *sample,
                                bool only_values, res_error *err)
{
    reader->locations.count = reader->values.count = reader->labels.count = 0;
    reader->side = RES_SIDE_NEW;
    for (res_wire wire = sample->content; res_wire_has_more(&wire);) {
        res_wire_field field;
        RES_TRY(res_wire_next(&wire, &field, err));
        if (field.number == SAMPLE_VALUE)
            RES_TRY(res_wire_read_list(&field, &reader->values, RES_MAX_EVENTS,
                                       "values in a sample", err));
        else if (field.number == SAMPLE_LOCATION && !only_values)
            RES_TRY(res_wire_read_list(&field, &reader->locations, RES_PPROF_MAX_DEPTH,
                                       "frames in a stack", err));
        else if (field.number == SAMPLE_LABEL && (!only_values || reader->source->has_two_sides))
            RES_TRY(decode_label(reader, &field, err));
    }
    uint32_t wanted = reader->source->event_count;
    if (reader->values.count != wanted)
        return res_wire_fail(&sample->content, err, RES_E_CORRUPT,
                             "a sample has %zu value%s for %u sample type%s", reader->values.count,
                             res_plural(reader->values.count), wanted, res_plural(wanted));
    for (size_t i = 0; reader->side == RES_SIDE_BASE && i < wanted; i++)
        reader->values.items[i] = -reader->values.items[i];
    return RES_OK;
}

static res_status look_for_base(void *context, const res_wire_field *sample, res_error *err)
{
    sample_reader *reader = context;
    reader->labels.count = 0;
    for (res_wire wire = sample->content; res_wire_has_more(&wire);) {
        res_wire_field field;
        RES_TRY(res_wire_next(&wire, &field, err));
        if (field.number == SAMPLE_LABEL)
            RES_TRY(decode_label(reader, &field, err));
    }
    return RES_OK;
}

res_status res_pprof_find_sides(res_pprof_source *source, res_error *err)
{
    RES_SCOPED(sample_reader_deinit) sample_reader reader = {source};
    bool has_key = false;
    for (size_t i = 0; i < source->strings.count; i++)
        has_key |= res_text_equals(source->strings.items[i], BASE_LABEL);
    if (has_key)
        RES_TRY(res_pprof_visit(source, PROFILE_SAMPLE, look_for_base, &reader, err));
    source->has_two_sides = reader.has_base;
    return RES_OK;
}

static res_status look_for_negative(void *context, const res_wire_field *sample, res_error *err)
{
    sample_reader *reader = context;
    RES_TRY(decode_sample(reader, sample, true, err));
    reader->has_negative |= reader->values.items[reader->column] > INT64_MAX;
    return RES_OK;
}

res_status res_pprof_has_negative(res_pprof_source *source, uint32_t column, bool *has_negative,
                                  res_error *err)
{
    RES_SCOPED(sample_reader_deinit) sample_reader reader = {source, .column = column};
    RES_TRY(res_pprof_visit(source, PROFILE_SAMPLE, look_for_negative, &reader, err));
    *has_negative = reader.has_negative;
    return RES_OK;
}

/* ---- Stacks ---- */

/* Neighbouring samples share most of their callers, which then need no look-up. */
static res_status descend(sample_reader *reader, size_t depth, uint32_t location, uint32_t *stack,
                          res_error *err)
{
    if (depth < reader->path.count && reader->path.items[depth].location == location) {
        *stack = reader->path.items[depth].stack;
        return RES_OK;
    }
    RES_TRY(res_writer_add_stack(reader->source->writer, *stack, location, stack, err));
    if (*stack > reader->highest_stack) {
        reader->highest_stack = *stack;
        if (++reader->new_stacks > RES_PPROF_MAX_STACKS)
            return res_fail(err, RES_E_LIMIT, "the call tree is past the limit of %d nodes",
                            RES_PPROF_MAX_STACKS);
    }
    reader->path.count = depth;
    return res_vec_push(&reader->path, ((stack_level){location, *stack}), err);
}

static res_status add_stack(sample_reader *reader, const res_wire_field *sample, uint32_t *stack,
                            res_error *err)
{
    /* As in pprof, nothing is dropped before the first frame that is to stay. */
    bool may_cut = false;
    for (size_t depth = 0; depth < reader->locations.count; depth++) {
        uint64_t id = reader->locations.items[reader->locations.count - 1 - depth];
        const res_pprof_location *location = res_pprof_find_location(reader->source, id);
        if (!location)
            return res_wire_fail(&sample->content, err, RES_E_CORRUPT,
                                 "a sample refers to location %" PRIu64 ", which does not exist",
                                 id);
        if (may_cut && location->cut == CUT_LOCATION)
            break;
        RES_TRY(descend(reader, depth, location->id, stack, err));
        if (may_cut && location->cut == CUT_CALLEES)
            break;
        may_cut |= location->cut == CUT_NOTHING;
    }
    return RES_OK;
}

/* ---- Threads and labels ---- */

static bool take_name(const res_label *label, const char *key, const char **name)
{
    if (!label->text || (*name)[0] || !res_text_equals(label->key, key))
        return false;
    *name = label->text;
    return true;
}

static bool take_id(const res_label *label, const char *key, int32_t *id)
{
    if (label->text || *id != RES_NO_ID || label->number < 0 || label->number > INT32_MAX ||
        !res_text_equals(label->key, key) ||
        !res_text_equals(label->unit, label->number ? "" : key))
        return false;
    *id = (int32_t)label->number;
    return true;
}

static res_status add_thread_and_labels(sample_reader *reader, res_sum *sum, res_error *err)
{
    const res_pprof_source *source = reader->source;
    res_thread thread = {RES_NO_ID, RES_NO_ID, "", ""};
    size_t other_count = 0;
    for (size_t i = 0; i < reader->labels.count; i++) {
        const res_label *label = &reader->labels.items[i];
        if (!take_name(label, RES_PPROF_LABEL_THREAD, &thread.name) &&
            !take_name(label, RES_PPROF_LABEL_PROCESS, &thread.process_name) &&
            !take_id(label, RES_PPROF_LABEL_TID, &thread.tid) &&
            !take_id(label, RES_PPROF_LABEL_PID, &thread.pid))
            reader->labels.items[other_count++] = *label;
    }
    if (other_count < reader->labels.count)
        RES_TRY(res_writer_add_thread(source->writer, source->run, &thread, &sum->thread, err));
    if (!other_count)
        return RES_OK;
    return res_writer_add_labels(source->writer, reader->labels.items, other_count, &sum->labels,
                                 err);
}

static res_status add_sample(void *context, const res_wire_field *sample, res_error *err)
{
    sample_reader *reader = context;
    const res_pprof_source *source = reader->source;
    res_sum sum = {0};
    RES_TRY(decode_sample(reader, sample, false, err));
    if (reader->side != source->side)
        return RES_OK;
    RES_TRY(add_stack(reader, sample, &sum.stack, err));
    RES_TRY(add_thread_and_labels(reader, &sum, err));
    for (uint32_t event = 0; event < source->event_count; event++) {
        bool has_count = event == source->count_column || event == source->counted_column;
        sum.value = (int64_t)reader->values.items[event];
        reader->has_negative |= sum.value < 0;
        sum.count = has_count ? reader->values.items[source->count_column] : 0;
        if (sum.value || sum.count)
            RES_TRY(res_writer_add_sum(source->writer, source->run, event, &sum, err));
    }
    return RES_OK;
}

res_status res_pprof_read_samples(res_pprof_source *source, res_error *err)
{
    RES_SCOPED(sample_reader_deinit) sample_reader reader = {source};
    RES_TRY(res_pprof_visit(source, PROFILE_SAMPLE, add_sample, &reader, err));
    if (reader.has_negative)
        res_remark(&source->input->opts.listener,
                   "%s: it has negative values, as a difference of profiles does; shares are of "
                   "what remains, and may pass 100%%",
                   source->input->name);
    return RES_OK;
}
