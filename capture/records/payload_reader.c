#include "capture/records/payload_reader.h"

#include "capture/records/data_source.h"
#include "capture/records/run_notes.h"
#include "support/memory_loads.h"
#include "support/text.h"

#include <inttypes.h>

/* What stands for a field in a combination, beside the ids of its values. */
#define VALUE_ABSENT UINT32_MAX
#define VALUE_OTHER (UINT32_MAX - 1)

typedef struct combination {
    uint32_t base; /* the labels that the sample had before */
    uint32_t values[RES_MOST_FIELD_LABELS];
} combination;

void res_payload_reader_deinit(res_payload_reader *reader)
{
    for (size_t i = 0; i < RES_MOST_FIELD_LABELS; i++)
        res_pool_deinit(&reader->fields[i].values);
    res_pool_deinit(&reader->combinations);
    res_vec_deinit(&reader->labels_by_combination);
    res_vec_deinit(&reader->magnitudes);
}

/* ---- Labels ---- */

/* A value is kept as its number, and then its text with the NUL if it has one. */
static res_status intern_value(struct res_field_tally *tally, const res_field_value *value,
                               uint32_t *id, res_error *err)
{
    char key[sizeof value->number + sizeof value->text];
    size_t text_size = value->is_text ? strlen(value->text) + 1 : 0;
    size_t size = sizeof value->number + text_size;
    memcpy(key, &value->number, sizeof value->number);
    memcpy(key + sizeof value->number, value->text, text_size);
    if (tally->values.entries.count < RES_MOST_FIELD_VALUES)
        return res_pool_intern(&tally->values, key, size, id, err);
    if (!res_pool_find(&tally->values, key, size, id)) {
        *id = VALUE_OTHER;
        tally->samples_past_limit++;
    }
    return RES_OK;
}

static res_label make_label(const struct res_field_tally *tally, uint32_t id)
{
    if (id == VALUE_OTHER)
        return (res_label){tally->name, "[other]"};
    const char *entry = tally->values.entries.items[id];
    res_label label = {tally->name, .unit = ""};
    memcpy(&label.number, entry, sizeof label.number);
    if (res_pool_entry_size(entry) > sizeof label.number)
        label.text = entry + sizeof label.number;
    return label;
}

static res_status find_labels(res_payload_reader *reader, res_writer *writer, combination wanted,
                              uint32_t *labels, res_error *err)
{
    uint32_t id;
    if (reader->combinations.entries.count >= RES_MOST_FIELD_COMBINATIONS &&
        !res_pool_find(&reader->combinations, &wanted, sizeof wanted, &id)) {
        reader->samples_past_combinations++;
        for (size_t i = 0; i < RES_MOST_FIELD_LABELS; i++)
            wanted.values[i] = wanted.values[i] == VALUE_ABSENT ? VALUE_ABSENT : VALUE_OTHER;
    }
    RES_TRY(res_pool_intern(&reader->combinations, &wanted, sizeof wanted, &id, err));
    if (id < reader->labels_by_combination.count) {
        *labels = reader->labels_by_combination.items[id];
        return RES_OK;
    }
    res_label added[RES_MOST_FIELD_LABELS];
    size_t count = 0;
    for (size_t i = 0; i < RES_MOST_FIELD_LABELS; i++) {
        if (wanted.values[i] != VALUE_ABSENT)
            added[count++] = make_label(&reader->fields[i], wanted.values[i]);
    }
    RES_TRY(res_writer_extend_labels(writer, wanted.base, added, count, labels, err));
    return res_vec_push(&reader->labels_by_combination, *labels, err);
}

/* ---- Weights ---- */

/* A sum that overflowed would end the recording, so the weight that would cause it is left out. */
static res_status weigh(res_payload_reader *reader, uint32_t event, __int128 value,
                        res_sample *weight, res_error *err)
{
    RES_TRY(res_vec_extend(&reader->magnitudes, event + 1, err));
    uint64_t *magnitude = &reader->magnitudes.items[event];
    __int128 grown = *magnitude + (value < 0 ? -value : value);
    if (grown > INT64_MAX) {
        reader->huge_weights++;
        return RES_OK;
    }
    *magnitude = (uint64_t)grown;
    reader->negative_weights += value < 0;
    weight->event = event;
    weight->value = (int64_t)value;
    return RES_OK;
}

/* Such a tracepoint samples every occurrence. Its period can still be another number, as the
 * scheduler's are times. */
static bool samples_all(const struct perf_event_attr *attr)
{
    return !attr->freq && (attr->sample_period == 1 || attr->sample_type & PERF_SAMPLE_PERIOD);
}

/* ---- Samples ---- */

static res_status read_load(res_payload_reader *reader, res_writer *writer,
                            const res_decoder_attr *attr, const res_record *record,
                            res_sample *sample, res_sample *weight, res_error *err)
{
    const res_label label = {RES_LABEL_MEMORY_LEVEL,
                             res_data_source_level(record->sample.data_source)};
    if (!label.text) {
        reader->stores +=
            (record->sample.data_source >> PERF_MEM_OP_SHIFT & PERF_MEM_OP_STORE) != 0;
        return RES_OK;
    }
    RES_TRY(res_writer_extend_labels(writer, sample->labels, &label, 1, &sample->labels, err));
    /* The upper half of the structure has the times of other stages. */
    bool is_whole = !(attr->attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT);
    uint64_t cycles = is_whole ? record->sample.weight : (uint32_t)record->sample.weight;
    return weigh(reader, attr->weight_event, (__int128)cycles * sample->value, weight, err);
}

static res_status read_fields(res_payload_reader *reader, const res_pipeline_opts *opts,
                              const res_decoder_attr *attr, const res_record *record,
                              res_sample *sample, res_sample *weight, res_error *err)
{
    const res_payload *payload = attr->payload;
    const res_perf_cursor raw = {res_record_raw(record), record->sample.raw_size,
                                 opts->is_byte_swapped};
    combination found = {sample->labels};
    res_field_value value;
    bool is_short = false;
    for (size_t i = 0; i < RES_MOST_FIELD_LABELS; i++) {
        const res_trace_field *field = &payload->labels[i];
        found.values[i] = VALUE_ABSENT;
        if (field->name && res_trace_field_read(field, raw, &value)) {
            reader->fields[i].name = field->name;
            RES_TRY(intern_value(&reader->fields[i], &value, &found.values[i], err));
        }
        is_short |= field->name && found.values[i] == VALUE_ABSENT;
    }
    RES_TRY(find_labels(reader, opts->writer, found, &sample->labels, err));
    bool has_weight = payload->weight.name && res_trace_field_read(&payload->weight, raw, &value);
    reader->short_samples += is_short || (payload->weight.name && !has_weight);
    reader->huge_weights += has_weight && value.is_text;
    if (!has_weight || value.is_text)
        return RES_OK;
    if (payload->period_is_weight && !samples_all(&attr->attr))
        return weigh(reader, attr->weight_event, sample->value, weight, err);
    int64_t occurrences = samples_all(&attr->attr) ? 1 : sample->value;
    reader->has_scaled_weights |= occurrences != 1;
    return weigh(reader, attr->weight_event, (__int128)value.number * occurrences, weight, err);
}

res_status res_payload_read(res_payload_reader *reader, const res_pipeline_opts *opts,
                            const res_decoder_attr *attr, const res_record *record,
                            res_sample *sample, res_sample *weight, res_error *err)
{
    *weight = *sample;
    weight->event = RES_PIPELINE_NO_EVENT;
    RES_TRY(attr->payload->is_load
                ? read_load(reader, opts->writer, attr, record, sample, weight, err)
                : read_fields(reader, opts, attr, record, sample, weight, err));
    weight->labels = sample->labels;
    return RES_OK;
}

/* ---- Notes ---- */

static res_status note_count(const res_pipeline_opts *opts, uint64_t count, const char *what,
                             res_error *err)
{
    char text[512];
    snprintf(text, sizeof text, "%" PRIu64 " sample%s %s", count, res_plural(count), what);
    return count ? res_note(opts, text, err) : RES_OK;
}

res_status res_payload_reader_note(const res_payload_reader *reader, const res_pipeline_opts *opts,
                                   res_error *err)
{
    char what[256];
    for (size_t i = 0; i < RES_MOST_FIELD_LABELS; i++) {
        if (!reader->fields[i].samples_past_limit)
            continue;
        snprintf(what, sizeof what, "got the label %.64s=[other], past the limit of %d values",
                 reader->fields[i].name, RES_MOST_FIELD_VALUES);
        RES_TRY(note_count(opts, reader->fields[i].samples_past_limit, what, err));
    }
    snprintf(what, sizeof what, "got [other] for every field, past the limit of %d combinations",
             RES_MOST_FIELD_COMBINATIONS);
    RES_TRY(note_count(opts, reader->samples_past_combinations, what, err));
    RES_TRY(note_count(opts, reader->stores,
                       reader->stores == 1 ? "was of a store; only loads get a level and a latency"
                                           : "were of stores; only loads get a level and a latency",
                       err));
    RES_TRY(
        note_count(opts, reader->short_samples, "ended before a field, and went without it", err));
    RES_TRY(note_count(opts, reader->negative_weights,
                       "had a negative weight, such as an error code, which lowers the sums", err));
    RES_TRY(note_count(opts, reader->huge_weights,
                       "went without a weight, as the sum would not fit in 63 bits", err));
    if (!reader->has_scaled_weights)
        return RES_OK;
    return res_note(opts,
                    "the weights are estimates: not every occurrence was sampled, so each field is "
                    "multiplied by its sample's period",
                    err);
}
