#include "importers/perf_data/fields.h"

static res_status match_tracepoint(res_field_request *request, res_perf_event *event,
                                   res_error *err)
{
    bool has_raw_data = event->layout.attr.sample_type & PERF_SAMPLE_RAW;
    if (!has_raw_data || !event->format)
        return res_fail(err, RES_E_UNSUPPORTED, "%s: its fields cannot be read, as the file has %s",
                        event->name,
                        has_raw_data ? "no format for it" : "no raw data in its samples");
    return res_field_request_match(request, event->name, event->format, &event->layout.payload,
                                   err);
}

res_status res_perf_choose_payloads(res_perf_recording *recording, res_error *err)
{
    const res_import_opts *opts = &recording->input->opts;
    res_field_request *request = &recording->fields;
    RES_TRY(res_field_request_init(request, opts->fields, opts->weight, err));
    for (size_t i = 0; i < recording->events.count; i++) {
        res_perf_event *event = &recording->events.items[i];
        if (res_perf_may_sample_loads(&event->layout.attr))
            event->layout.payload = &res_load_payload;
        else if (event->layout.attr.type == PERF_TYPE_TRACEPOINT &&
                 !res_field_request_is_empty(request))
            RES_TRY(match_tracepoint(request, event, err));
    }
    return res_field_request_check(request, err);
}
