#include "rcollect/events/timer_plan.h"

#include "agent/protocol.h"
#include "rcollect/system.h"
#include "support/text.h"

/* NULL if the timers can do all that is asked. */
static const char *find_obstacle(const event_plan *plan, const collect_options *options)
{
    const event_spec *spec = &plan->events.specs.items[0];
    if (!AGENT_REGISTER_MASK)
        return "takes x86-64 or AArch64";
    if (options->has_wall)
        return "sees no thread switches, which --wall needs";
    if (options->scope != SCOPE_COMMAND)
        return "cannot attach: it must start the command";
    if (options->analysis.name && !res_text_equals(options->analysis.name, "hotspots"))
        return "has no analysis but hotspots";
    if (options->only_counts)
        return "cannot count events";
    if (plan->events.specs.count > 1 || !res_perf_is_clock(&spec->attr))
        return "has no event but cpu-clock";
    return spec->has_modes ? "cannot tell user mode from kernel mode" : NULL;
}

static void complete_attr(struct perf_event_attr *attr, const collect_options *options)
{
    if (!attr->sample_period) {
        attr->freq = !options->period;
        attr->sample_period = options->period         ? options->period
                              : options->frequency_hz ? options->frequency_hz
                                                      : options_default_hz(options);
    }
    attr->sample_id_all = attr->comm_exec = 1;
    attr->sample_type = SAMPLE_BASICS | PERF_SAMPLE_PERIOD;
    if (options->stacks == STACKS_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = AGENT_REGISTER_MASK;
    attr->sample_stack_user = options->stack_bytes;
}

res_status timer_plan_settle(event_plan *plan, const collect_options *options, const char *refusal,
                             res_error *err)
{
    const char *obstacle = find_obstacle(plan, options);
    if (obstacle)
        return res_fail(err, RES_E_UNSUPPORTED, "%s%suser-mode sampling %s", refusal ? refusal : "",
                        refusal ? "; " : "", obstacle);
    RES_TRY(system_online_cpus(&plan->cpus, err));
    complete_attr(&plan->events.specs.items[0].attr, options);
    plan->tracker.attr = plan->events.specs.items[0].attr;
    plan->uses_timers = true;
    if (options->analysis.name)
        plan->variant = machine_pick_variant(&plan->machine, &options->analysis);
    res_listener notes = notes_listener(&plan->notes);
    if (refusal)
        res_remark(&notes, "fell back to user-mode sampling: %s", refusal);
    if (options->stacks == STACKS_FP)
        res_remark(&notes, "user-mode sampling unwinds as --stacks dwarf does");
    return RES_OK;
}
