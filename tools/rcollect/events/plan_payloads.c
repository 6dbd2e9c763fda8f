#include "rcollect/events/plan_payloads.h"

#include "rcollect/events/sysfs_events.h"

static res_status match_tracepoint(event_plan *plan, event_spec *spec, res_error *err)
{
    RES_AUTO_VEC res_bytes format = {0};
    RES_TRY(event_read_format(plan->events.sysfs, spec->tracepoint, &format, err));
    return res_field_request_match(&plan->fields, spec->name, (const char *)format.items,
                                   &spec->payload, err);
}

res_status plan_choose_fields(event_plan *plan, const collect_options *options, res_error *err)
{
    RES_TRY(res_field_request_init(&plan->fields, options->fields, options->weight, err));
    if (res_field_request_is_empty(&plan->fields))
        return RES_OK;
    for (size_t i = 0; i < plan->events.specs.count; i++) {
        if (plan->events.specs.items[i].tracepoint)
            RES_TRY(match_tracepoint(plan, &plan->events.specs.items[i], err));
    }
    return res_field_request_check(&plan->fields, err);
}
