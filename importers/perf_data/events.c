#include "importers/perf_data/events.h"

#include "capture/records/generic_events.h"
#include "importers/perf_data/counts.h"
#include "importers/perf_data/fields.h"

#include <inttypes.h>
#include <stdio.h>

/* ---- Tracepoints ---- */

void res_perf_name_tracepoint(res_perf_recording *recording, uint64_t id, const char *name,
                              const char *format)
{
    for (size_t i = 0; i < recording->events.count; i++) {
        res_perf_event *event = &recording->events.items[i];
        const struct perf_event_attr *attr = &event->layout.attr;
        if (attr->type != PERF_TYPE_TRACEPOINT || attr->config != id)
            continue;
        if (!event->name && *name)
            event->name = name;
        if (format)
            event->format = format;
    }
}

static const char *take_word(res_perf_cursor *in)
{
    const uint8_t *word = res_perf_take(in, strnlen((const char *)in->at, in->left) + 1, 1);
    return word ? (const char *)word : "";
}

/* Each format is a copy of the tracepoint's `format` file in tracefs. */
static res_status read_formats(res_perf_recording *recording, const char *system,
                               res_perf_cursor *in, res_error *err)
{
    for (uint32_t count = res_perf_u32(in); count && !in->is_overrun; count--) {
        const char *format;
        char name[512];
        uint64_t id;
        RES_TRY(res_perf_keep_text(recording, res_perf_part(in, res_perf_u64(in)), &format, err));
        if (sscanf(format, "name: %511s ID: %" SCNu64, name, &id) != 2)
            continue;
        const char *full_name = res_arena_printf(&recording->arena, "%.255s:%s", system, name);
        if (!full_name)
            return res_fail_memory(err);
        res_perf_name_tracepoint(recording, id, full_name, format);
    }
    return RES_OK;
}

res_status res_perf_read_tracing_data(res_perf_recording *recording, res_perf_cursor *in,
                                      res_error *err)
{
    take_word(in);           /* the signature and the version */
    res_perf_take(in, 6, 1); /* the byte order, and the sizes of a long and a page */
    for (int header = 0; header < 2; header++) {
        take_word(in);
        res_perf_take(in, res_perf_u64(in), 1);
    }
    RES_TRY(read_formats(recording, "ftrace", in, err));
    for (uint32_t systems = res_perf_u32(in); systems && !in->is_overrun; systems--)
        RES_TRY(read_formats(recording, take_word(in), in, err));
    return RES_OK;
}

/* ---- Events ---- */

static const char *plain_name(res_arena *arena, const struct perf_event_attr *attr)
{
    uint64_t config = attr->config;
    char generic[RES_PERF_NAME_CAPACITY];
    if (res_perf_generic_name(attr, generic))
        return res_arena_copy(arena, generic, strlen(generic));
    if (attr->type == PERF_TYPE_RAW)
        return res_arena_printf(arena, "raw 0x%" PRIx64, config);
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return res_arena_printf(arena, "tracepoint %" PRIu64, config);
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return "breakpoint";
    return res_arena_printf(arena, "type %u config 0x%" PRIx64, attr->type, config);
}

/* NULL if memory runs out. */
static const char *make_up_name(res_arena *arena, const struct perf_event_attr *attr)
{
    const char *name = plain_name(arena, attr);
    const char *mode = attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "";
    if (!name || (!*mode && !attr->precise_ip))
        return name;
    return res_arena_printf(arena, "%s:%s%.*s", name, mode, (int)attr->precise_ip, "ppp");
}

res_status res_perf_write_events(res_perf_recording *recording, res_writer *writer, uint32_t run,
                                 res_error *err)
{
    for (size_t i = 0; i < recording->events.count; i++) {
        res_perf_event *event = &recording->events.items[i];
        if (!event->name && !(event->name = make_up_name(&recording->arena, &event->layout.attr)))
            return res_fail_memory(err);
    }
    RES_TRY(res_perf_choose_payloads(recording, err));
    res_weight_events weights = {writer, run, .wants_default = recording->fields.weight.name};
    bool has_default = weights.wants_default;
    for (size_t i = 0; i < recording->events.count; i++) {
        res_perf_event *event = &recording->events.items[i];
        res_event described = res_perf_describe(&event->layout.attr, event->name, event->group);
        res_perf_describe_count(recording, event, &described);
        if (event->has_samples && !has_default)
            described.flags |= RES_EVENT_DEFAULT;
        has_default |= event->has_samples;
        RES_TRY(res_writer_add_event(writer, run, &described, &event->layout.event, err));
    }
    for (size_t i = 0; i < recording->events.count; i++) {
        res_pipeline_attr *layout = &recording->events.items[i].layout;
        RES_TRY(res_weight_events_add(&weights, layout->payload, &layout->attr,
                                      &layout->weight_event, err));
    }
    return res_perf_write_counts(recording, writer, run, err);
}
