#include "rcollect/events/plan_payloads.h"

#include "rcollect/events/attrs.h"
#include "rcollect/events/sysfs_events.h"
#include "support/text.h"

#include <stdio.h>

/* ---- Fields ---- */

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

/* ---- Loads ---- */

/* The threshold in cycles is that of perf mem. */
#define INTEL_LOADS "%s/mem-loads,ldlat=30/pp"

static bool has_file(const event_plan *plan, const char *pmu, const char *folder, const char *name)
{
    system_text ignored;
    return event_read_pmu(&ignored, plan->events.sysfs, pmu, folder, name);
}

/* The last event of `text` samples the loads. They are recorded in every turn of --spread. */
static res_status try_loads(event_plan *plan, const collect_options *options, const char *text,
                            res_error *err)
{
    event_list *events = &plan->events;
    size_t first = events->specs.count;
    uint32_t turn_count = events->turn_count;
    res_status status = event_list_parse(events, text, err);
    events->turn_count = turn_count;
    for (size_t i = first; i < events->specs.count; i++)
        events->specs.items[i].turn = 0;
    bool ignored;
    if (status == RES_OK) {
        events->specs.items[events->specs.count - 1].payload = &res_load_payload;
        status = attrs_try_group(plan, options, &events->specs.items[first],
                                 events->specs.count - first, &ignored, err);
    }
    if (status != RES_OK)
        events->specs.count = first;
    return status;
}

/* `cause` is NULL to give that of the refusal. */
static res_status add_or_note(event_plan *plan, const collect_options *options, const char *text,
                              const char *cause, res_error *err)
{
    res_error refusal;
    res_status status = try_loads(plan, options, text, &refusal);
    if (status == RES_E_NO_MEMORY)
        return res_fail_memory(err);
    res_listener notes = notes_listener(&plan->notes);
    if (status != RES_OK)
        res_remark(&notes, "memory goes without samples of loads: %s",
                   cause ? cause : refusal.message);
    return RES_OK;
}

res_status plan_add_loads(event_plan *plan, const collect_options *options, res_error *err)
{
    if (options->only_counts || !res_text_equals(options->analysis.name, "memory"))
        return RES_OK;
    /* IBS picks among all operations, and so its period counts those, not cycles. */
    if (has_file(plan, "ibs_op", ".", "type"))
        return add_or_note(plan, options, "ibs_op/cnt_ctl=1/",
                           "IBS did not open; it takes the right to record the kernel "
                           "(kernel.perf_event_paranoid 1), and before Linux 6.2 also -a",
                           err);
    bool is_offered = false;
    for (size_t i = 0; i < plan->machine.core_count; i++) {
        const char *pmu = plan->machine.cores[i].pmu;
        if (!has_file(plan, pmu, "events", "mem-loads"))
            continue;
        is_offered = true;
        char text[256];
        if (has_file(plan, pmu, "events", "mem-loads-aux"))
            snprintf(text, sizeof text, "{%s/mem-loads-aux/," INTEL_LOADS "}", pmu, pmu);
        else
            snprintf(text, sizeof text, INTEL_LOADS, pmu);
        RES_TRY(add_or_note(plan, options, text, NULL, err));
    }
    res_listener notes = notes_listener(&plan->notes);
    if (!is_offered)
        res_remark(&notes, "memory goes without samples of loads: they take Intel's mem-loads or "
                           "AMD's IBS, which this machine lacks, as most virtual ones do; Arm's "
                           "SPE is not supported");
    return RES_OK;
}
