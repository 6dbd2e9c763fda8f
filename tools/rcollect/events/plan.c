#include "rcollect/events/plan.h"

#include "agent/protocol.h"
#include "rcollect/events/attrs.h"
#include "rcollect/events/perf_event_open.h"
#include "rcollect/events/plan_analysis.h"
#include "rcollect/events/plan_payloads.h"
#include "rcollect/events/plan_spread.h"
#include "rcollect/events/timer_plan.h"
#include "rcollect/system.h"

/* --count takes those of them that are to be had. */
static const char *const usual_counts[] = {"cpu-clock",   "context-switches", "cpu-migrations",
                                           "page-faults", "cycles",           "instructions",
                                           "branches",    "branch-misses"};

static res_status choose_events(event_list *events, const collect_options *options, res_error *err)
{
    for (size_t i = 0; i < options->events.count; i++)
        RES_TRY(event_list_parse(events, options->events.items[i], err));
    if (events->specs.count)
        return RES_OK;
    RES_TRY(event_list_parse(events, usual_counts[0], err));
    for (size_t i = 1; options->only_counts && i < RES_COUNT_OF(usual_counts); i++) {
        if (attrs_can_count(events->machine, usual_counts[i], options->scope))
            RES_TRY(event_list_parse(events, usual_counts[i], err));
    }
    return RES_OK;
}

/* The first clock that takes its own samples, which is added if there is none. */
static res_status choose_wall_clock(event_plan *plan, res_error *err)
{
    const event_list *events = &plan->events;
    plan->has_wall = true;
    for (; plan->wall_clock < events->specs.count;
         plan->wall_clock += (uint32_t)event_list_group_size(events, plan->wall_clock)) {
        if (res_perf_is_clock(&events->specs.items[plan->wall_clock].attr))
            return RES_OK;
    }
    return event_list_parse(&plan->events, usual_counts[0], err);
}

res_status plan_init(event_plan *plan, const collect_options *options, res_error *err)
{
    *plan = (event_plan){.events = {"/sys", &plan->machine}};
    if (!AGENT_REGISTER_MASK && options->stacks == STACKS_DWARF && !options->only_counts)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "--stacks dwarf takes x86-64 or AArch64; use --stacks fp");
    plan->machine = machine_detect("");
    res_error refusal = {0};
    if (options->sampler == SAMPLER_USER ||
        (options->sampler == SAMPLER_AUTO && kernel_check_access(&refusal) != RES_OK)) {
        RES_TRY(choose_events(&plan->events, options, err));
        RES_TRY(plan_choose_fields(plan, options, err));
        return timer_plan_settle(plan, options, *refusal.message ? refusal.message : NULL, err);
    }
    RES_TRY(system_online_cpus(&plan->cpus, err));
    attrs_choose_tracker(plan, options);
    if (options->analysis.name) {
        RES_TRY(plan_add_analysis(plan, options, err));
        RES_TRY(plan_add_loads(plan, options, err));
    }
    RES_TRY(choose_events(&plan->events, options, err));
    RES_TRY(plan_choose_fields(plan, options, err));
    if (options->has_wall)
        RES_TRY(choose_wall_clock(plan, err));
    RES_TRY(kernel_check_access(err));
    RES_TRY(attrs_settle(plan, options, err));
    res_listener notes = notes_listener(&plan->notes);
    if (plan->events.has_broken_group)
        res_remark(&notes, "software events left their group, as it was split by PMU");
    /* After a delay, the command's exec would be taken for the start of a stretch on the CPU. */
    plan->has_switches = !options->only_counts && !options->omits_switches && !plan->has_wall &&
                         !(options->scope == SCOPE_COMMAND && options->delay_ns);
    plan->events.specs.items[plan->wall_clock].attr.context_switch = plan->has_wall;
    return options->spreads_groups ? plan_spread(plan, options, err) : RES_OK;
}
