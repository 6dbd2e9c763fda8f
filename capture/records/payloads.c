#include "capture/records/payloads.h"

#include "capture/records/generic_events.h"
#include "support/memory_loads.h"
#include "support/text.h"

enum { MOST_OFFERED = 24, MOST_FORMAT_MIB = 8 };

const res_payload res_load_payload = {
    .is_load = true, .weight_name = RES_EVENT_NAME_LOAD_LATENCY, .weight_unit = "cycles"};

/* perf gives its dummy event, and any other beside the loads, the same fields. */
bool res_perf_may_sample_loads(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_DATA_SRC &&
           attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE && attr->type != PERF_TYPE_SOFTWARE &&
           attr->type != PERF_TYPE_TRACEPOINT && attr->type != PERF_TYPE_BREAKPOINT;
}

/* ---- The request ---- */

static res_status want_label(res_field_request *request, const char *name, res_error *err)
{
    if (!*name)
        return res_fail(err, RES_E_INVALID, "the list of fields has an empty name");
    for (size_t i = 0; i < request->label_count; i++) {
        if (res_text_equals(request->labels[i].name, name))
            return RES_OK;
    }
    if (request->label_count == RES_MOST_FIELD_LABELS)
        return res_fail(err, RES_E_LIMIT, "at most %d fields can be labels", RES_MOST_FIELD_LABELS);
    request->labels[request->label_count++].name = name;
    return RES_OK;
}

static res_status want_weight(res_field_request *request, const char *weight, res_error *err)
{
    char *rest = res_arena_copy(&request->arena, weight, strlen(weight));
    if (!rest)
        return res_fail_memory(err);
    request->weight.name = res_text_trim(strsep(&rest, ":"));
    request->weight_unit = rest ? res_text_trim(rest) : "count";
    if (!*request->weight.name || !*request->weight_unit || strchr(weight, ','))
        return res_fail(err, RES_E_INVALID,
                        "the weight is one field, as in size or size:bytes, and not '%s'", weight);
    return RES_OK;
}

res_status res_field_request_init(res_field_request *request, const char *labels,
                                  const char *weight, res_error *err)
{
    *request = (res_field_request){0};
    char *rest = labels ? res_arena_copy(&request->arena, labels, strlen(labels)) : NULL;
    if (labels && !rest)
        return res_fail_memory(err);
    while (rest)
        RES_TRY(want_label(request, res_text_trim(strsep(&rest, ",")), err));
    return weight ? want_weight(request, weight, err) : RES_OK;
}

void res_field_request_deinit(res_field_request *request)
{
    res_vec_deinit(&request->offered);
    res_arena_deinit(&request->arena);
}

/* ---- Tracepoints ---- */

static res_status offer(res_field_request *request, const char *name, res_error *err)
{
    for (size_t i = 0; i < request->offered.count; i++) {
        if (res_text_equals(request->offered.items[i], name))
            return RES_OK;
    }
    if (request->offered.count > MOST_OFFERED)
        return RES_OK;
    const char *copy = res_arena_copy(&request->arena, name, strlen(name));
    return copy ? res_vec_push(&request->offered, copy, err) : res_fail_memory(err);
}

static bool take(struct res_wanted_field *wanted, const res_trace_field *field,
                 res_trace_field *kept)
{
    if (!wanted->name || !res_text_equals(wanted->name, field->name))
        return false;
    *kept = *field;
    kept->name = wanted->name;
    return wanted->is_found = true;
}

static res_status name_weight(res_field_request *request, const char *event_name,
                              res_payload *payload, res_error *err)
{
    const res_trace_field *weight = &payload->weight;
    if (weight->type != RES_FIELD_SIGNED && weight->type != RES_FIELD_UNSIGNED)
        return res_fail(err, RES_E_INVALID, "%s: its field %s is %s, and so cannot be the weight",
                        event_name, weight->name,
                        weight->type == RES_FIELD_POINTER ? "a pointer" : "not a number");
    payload->weight_unit = request->weight_unit;
    payload->weight_name = res_arena_printf(&request->arena, "%s.%s", event_name, weight->name);
    return payload->weight_name ? RES_OK : res_fail_memory(err);
}

/* The scheduler's statistics count nanoseconds (__perf_count in the kernel's sched.h). */
static bool counts_field(const char *format, const char *field)
{
    return res_text_starts_with(format, "name: sched_stat_") &&
           (res_text_equals(field, "runtime") || res_text_equals(field, "delay"));
}

res_status res_field_request_match(res_field_request *request, const char *event_name,
                                   const char *format, const res_payload **out, res_error *err)
{
    /* Many events can share one long format. */
    request->format_bytes += strlen(format);
    if (request->format_bytes > (size_t)MOST_FORMAT_MIB << 20)
        return res_fail(err, RES_E_LIMIT, "the formats of the events are over the limit of %d MiB",
                        MOST_FORMAT_MIB);
    RES_AUTO_VEC res_trace_fields fields = {0};
    RES_SCOPED(res_arena_deinit) res_arena texts = {0};
    res_status status = res_trace_fields_parse(format, &texts, &fields, err);
    if (status != RES_OK) {
        res_error_prefix(err, "%s", event_name);
        return status;
    }
    request->tracepoint_count++;
    res_payload payload = {0};
    bool has_any = false;
    for (size_t i = 0; i < fields.count; i++) {
        RES_TRY(offer(request, fields.items[i].name, err));
        for (size_t label = 0; label < request->label_count; label++)
            has_any |= take(&request->labels[label], &fields.items[i], &payload.labels[label]);
        has_any |= take(&request->weight, &fields.items[i], &payload.weight);
    }
    if (payload.weight.name) {
        RES_TRY(name_weight(request, event_name, &payload, err));
        payload.period_is_weight = counts_field(format, payload.weight.name);
    }
    if (has_any && !(*out = res_arena_copy(&request->arena, &payload, sizeof payload)))
        return res_fail_memory(err);
    return RES_OK;
}

static res_status check_found(const res_field_request *request,
                              const struct res_wanted_field *wanted, res_error *err)
{
    if (!wanted->name || wanted->is_found)
        return RES_OK;
    if (!request->tracepoint_count)
        return res_fail(err, RES_E_INVALID,
                        "there is no field '%s': none of the events is a tracepoint or a probe",
                        wanted->name);
    char list[400] = "";
    for (size_t i = 0; i < request->offered.count; i++) {
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "",
                 i < MOST_OFFERED ? request->offered.items[i] : "...");
    }
    return res_fail(err, RES_E_INVALID, "there is no field '%s'; the tracepoint%s %s", wanted->name,
                    request->tracepoint_count == 1 ? " has" : "s have", *list ? list : "none");
}

res_status res_field_request_check(const res_field_request *request, res_error *err)
{
    for (size_t i = 0; i < request->label_count; i++)
        RES_TRY(check_found(request, &request->labels[i], err));
    return check_found(request, &request->weight, err);
}

/* ---- Events ---- */

res_status res_weight_events_add(res_weight_events *events, const res_payload *payload,
                                 const struct perf_event_attr *attr, uint32_t *index,
                                 res_error *err)
{
    if (!payload || !payload->weight_name)
        return RES_OK;
    if (payload->is_load && events->latency) {
        *index = events->latency;
        return RES_OK;
    }
    uint32_t modes = res_perf_describe(attr, "", 0).flags & ~RES_EVENT_PERF;
    bool is_default = events->wants_default && !payload->is_load;
    const res_event event = {RES_SIZE(res_event),
                             .flags = modes | (is_default ? RES_EVENT_DEFAULT : 0),
                             .name = payload->weight_name, .unit = payload->weight_unit};
    RES_TRY(res_writer_add_event(events->writer, events->run, &event, index, err));
    events->wants_default &= !is_default;
    if (payload->is_load)
        events->latency = *index;
    return RES_OK;
}
