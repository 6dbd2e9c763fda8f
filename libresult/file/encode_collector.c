/* The collector section. */
#include "file/encode.h"

/* Allocates `count` messages, initialised, and the array of pointers that protobuf-c wants. */
#define ALLOCATE_MESSAGES(sink, pointers, descriptor, count, err)                                  \
    allocate_messages(&(sink)->scratch, (void *)(pointers), descriptor, count, err)

static res_status allocate_messages(res_arena *arena, ProtobufCMessage ***out,
                                    const ProtobufCMessageDescriptor *descriptor, size_t count,
                                    res_error *err)
{
    RES_TRY(res_arena_allocate(arena, out, count, err));
    for (size_t i = 0; i < count; i++) {
        (*out)[i] = res_arena_alloc(arena, descriptor->sizeof_message);
        if (!(*out)[i])
            return res_fail_memory(err);
        protobuf_c_message_init(descriptor, (*out)[i]);
    }
    return RES_OK;
}

static res_status encode_pairs(res_sink *sink, const res_pair *pairs, size_t first, size_t end,
                               Result__V1__Pair ***out, size_t *count, res_error *err)
{
    *count = end - first;
    RES_TRY(ALLOCATE_MESSAGES(sink, out, &result__v1__pair__descriptor, *count, err));
    for (size_t i = first; i < end; i++) {
        (*out)[i - first]->key = res_text_bytes(pairs[i].key);
        (*out)[i - first]->value = res_text_bytes(pairs[i].value);
    }
    return RES_OK;
}

static res_status encode_texts(res_sink *sink, const char *const *texts, size_t count,
                               ProtobufCBinaryData **out, size_t *out_count, res_error *err)
{
    RES_TRY(res_arena_allocate(&sink->scratch, out, count, err));
    for (size_t i = 0; i < count; i++)
        (*out)[i] = res_text_bytes(texts[i]);
    *out_count = count;
    return RES_OK;
}

static void encode_event(const res_event_data *data, Result__V1__Event *out)
{
    const res_event *event = &data->event;
    out->name = res_text_bytes(event->name);
    out->unit = res_text_bytes(event->unit);
    out->scale = event->scale;
    out->kind = event->kind;
    out->flags = event->flags;
    out->period = event->period;
    out->frequency_hz = event->frequency_hz;
    out->group = event->group;
    out->perf_type = event->perf_type;
    out->perf_config = event->perf_config;
    out->run_count = event->run_count;
    out->rank = data->rank;
    out->occurrence = data->occurrence;
}

res_status res_encode_begin(res_sink *sink, res_run *run, res_error *err)
{
    res_run_info *info = &run->info;
    Result__V1__RunBegin part = RESULT__V1__RUN_BEGIN__INIT;
    part.run = run->number;
    part.id = (ProtobufCBinaryData){sizeof info->id.bytes, info->id.bytes};
    part.start_unix_ns = info->start_unix_ns;
    part.origin_ns = info->origin_ns;
    part.host = res_text_bytes(info->host);
    part.architecture = res_text_bytes(info->architecture);
    part.cpu_model = res_text_bytes(info->cpu_model);
    part.cpu_count = info->cpu_count;
    part.kernel = res_text_bytes(info->kernel);
    part.tool = res_text_bytes(info->tool);
    RES_TRY(encode_texts(sink, info->command, info->command_count, &part.command, &part.n_command,
                         err));
    RES_TRY(
        encode_pairs(sink, info->labels, 0, info->label_count, &part.labels, &part.n_labels, err));
    RES_TRY(encode_pairs(sink, run->properties.items, 0, run->properties.count, &part.properties,
                         &part.n_properties, err));
    part.n_events = run->events.count;
    RES_TRY(
        ALLOCATE_MESSAGES(sink, &part.events, &result__v1__event__descriptor, part.n_events, err));
    for (size_t i = 0; i < part.n_events; i++)
        encode_event(&run->events.items[i], part.events[i]);
    return res_sink_write(sink, &part.base, run, err);
}

res_status res_encode_members(res_sink *sink, res_run *run, res_error *err)
{
    for (size_t first = 0; first < run->members.count; first += RES_PART_ROWS) {
        Result__V1__RunMembers part = RESULT__V1__RUN_MEMBERS__INIT;
        part.run = run->number;
        part.ids.len = res_part_rows(first, run->members.count) * sizeof(res_run_id);
        part.ids.data = (uint8_t *)&run->members.items[first];
        if (first == 0) {
            part.lacks_module_lists = run->lacks_module_lists;
            RES_TRY(encode_texts(sink, run->main_modules.items, run->main_modules.count,
                                 &part.main_modules, &part.n_main_modules, err));
            RES_TRY(encode_texts(sink, run->twin_modules.items, run->twin_modules.count,
                                 &part.twin_modules, &part.n_twin_modules, err));
        }
        RES_TRY(res_sink_write(sink, &part.base, run, err));
    }
    return RES_OK;
}

static res_status encode_total(res_sink *sink, const res_event_data *data, Result__V1__Total *out,
                               res_error *err)
{
    out->count = data->total.count;
    out->value = data->total.value;
    if (!data->is_counted)
        return RES_OK;
    RES_TRY(res_arena_allocate(&sink->scratch, &out->counter, 1, err));
    result__v1__counter__init(out->counter);
    out->counter->value = data->counter.value;
    out->counter->enabled_ns = data->counter.enabled_ns;
    out->counter->running_ns = data->counter.running_ns;
    return RES_OK;
}

res_status res_encode_end(res_sink *sink, res_run *run, size_t first_property, res_error *err)
{
    const res_run_outcome *outcome = &run->outcome;
    Result__V1__RunEnd part = RESULT__V1__RUN_END__INIT;
    part.run = run->number;
    part.flags = outcome->flags;
    part.elapsed_ns = outcome->elapsed_ns;
    part.user_ns = outcome->user_ns;
    part.system_ns = outcome->system_ns;
    part.max_rss_bytes = outcome->max_rss_bytes;
    part.exit_status = outcome->exit_status;
    part.thread_count = outcome->thread_count;
    part.lost_samples = outcome->lost_samples;
    part.throttles = outcome->throttles;
    part.cut_stacks = outcome->cut_stacks;
    part.n_busy_ns = outcome->busy_count;
    part.busy_ns = (uint64_t *)outcome->busy_ns;
    RES_TRY(encode_pairs(sink, run->properties.items, first_property, run->properties.count,
                         &part.properties, &part.n_properties, err));
    part.n_totals = run->events.count;
    RES_TRY(
        ALLOCATE_MESSAGES(sink, &part.totals, &result__v1__total__descriptor, part.n_totals, err));
    for (size_t i = 0; i < part.n_totals; i++)
        RES_TRY(encode_total(sink, &run->events.items[i], part.totals[i], err));
    return res_sink_write(sink, &part.base, run, err);
}
