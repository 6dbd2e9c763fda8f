#include "rcollect/events/plan_analysis.h"

#include "rcollect/events/attrs.h"
#include "rcollect/events/perf_event_open.h"
#include "support/hash.h"
#include "support/properties.h"

#include <inttypes.h>
#include <stdio.h>

#define WHAT_WORKS "--analysis hotspots, snapshot and memory work here with software events"

typedef enum event_gap { GAP_NONE, GAP_COUNTER, GAP_PRIVILEGE } event_gap;

typedef struct chooser {
    event_plan *plan;
    const collect_options *options;
    const char *obstacle; /* why no hardware event can be used; NULL if they can */
    event_gap gaps[ANALYSIS_MAX_ITEMS];
} chooser;

static const char *find_obstacle(const event_plan *plan, record_scope scope)
{
    if (plan->machine.is_hybrid)
        return "this CPU has several kinds of core (hybrid), whose counters do not add up";
    if (!attrs_can_count("cycles", scope))
        return "this machine has no hardware counters (no PMU), as is usual in virtual machines";
    return NULL;
}

/* Every kernel has the software events. Appends the event to `scratch`. */
static bool is_software(event_list *scratch, const char *name)
{
    return event_list_parse(scratch, name, NULL) == RES_OK &&
           scratch->specs.items[scratch->specs.count - 1].attr.type == PERF_TYPE_SOFTWARE;
}

static res_status add_member(chooser *c, uint32_t index, res_error *err)
{
    const analysis_event *event = &c->plan->variant->events.items[index];
    event_list *events = &c->plan->events;
    size_t first = events->specs.count;
    bool is_missing = event->is_optional && !attrs_can_count(event->perf, c->options->scope);
    if (!is_missing) {
        RES_TRY(event_list_parse(events, event->perf, err));
        if (events->specs.count != first + 1)
            return res_fail(err, RES_E_INVALID, "%s stands for more than one event", event->perf);
        event_spec *spec = &events->specs.items[first];
        spec->name = event->label == event->perf ? spec->name : event->label;
        /* An event that names its PMU is the author's own choice of core. */
        is_missing = c->obstacle && !spec->cpus &&
                     (spec->attr.type == PERF_TYPE_HARDWARE || spec->attr.type == PERF_TYPE_RAW ||
                      spec->attr.type == PERF_TYPE_HW_CACHE);
    }
    if (is_missing && !event->is_optional)
        return res_fail(err, RES_E_UNSUPPORTED, "it needs %s, but %s; " WHAT_WORKS, event->label,
                        c->obstacle);
    if (is_missing)
        c->gaps[index] = is_software(events, event->perf) ? GAP_PRIVILEGE : GAP_COUNTER;
    events->specs.count = first + !is_missing;
    return RES_OK;
}

static res_status add_group(chooser *c, const res_ids *group, res_error *err)
{
    event_list *events = &c->plan->events;
    size_t first = events->specs.count;
    for (size_t i = 0; i < group->count; i++)
        RES_TRY(add_member(c, group->items[i], err));
    events->group_count += events->specs.count > first;
    for (size_t i = first; i < events->specs.count; i++)
        events->specs.items[i].group = events->group_count;
    return RES_OK;
}

static res_status add_groups(chooser *c, res_error *err)
{
    const analysis_variant *variant = c->plan->variant;
    if (!variant)
        return res_fail(err, RES_E_UNSUPPORTED, "it has no variant for this CPU (%s, SMT %s); %s",
                        c->plan->machine.cpu_id, c->plan->machine.has_smt ? "on" : "off",
                        WHAT_WORKS);
    for (size_t i = 0; i < variant->groups.count; i++)
        RES_TRY(add_group(c, &variant->groups.items[i], err));
    if (!c->plan->events.specs.count)
        return res_fail(err, RES_E_UNSUPPORTED, "none of its events is to be had; " WHAT_WORKS);
    return RES_OK;
}

static bool remark_on_gap(const chooser *c, event_gap gap, const char *cause)
{
    const analysis_variant *variant = c->plan->variant;
    res_listener notes = notes_listener(&c->plan->notes);
    name_text missing = {""};
    for (size_t i = 0; i < variant->events.count; i++) {
        if (c->gaps[i] == gap)
            name_text_add(&missing, variant->events.items[i].label);
    }
    if (*missing.text)
        res_remark(&notes, "%s goes without %s: %s", c->options->analysis.name, missing.text,
                   cause);
    return *missing.text;
}

static void remark_on_gaps(const chooser *c)
{
    const analysis *a = &c->options->analysis;
    const analysis_variant *variant = c->plan->variant;
    res_listener notes = notes_listener(&c->plan->notes);
    remark_on_gap(c, GAP_PRIVILEGE, "this user may not record the kernel");
    bool lacks_counters =
        remark_on_gap(c, GAP_COUNTER,
                      c->obstacle ? c->obstacle : "this machine does not offer them to this user");
    if (!lacks_counters && a->variants.count > 1 && !variant->cpus.count)
        res_remark(&notes, "%s does not know this CPU (%s), and took its variant for %s", a->name,
                   c->plan->machine.cpu_id, variant->title);
}

res_status plan_add_analysis(event_plan *plan, const collect_options *options, res_error *err)
{
    RES_TRY(kernel_check_access(err));
    chooser c = {plan, options, find_obstacle(plan, options->scope)};
    plan->variant = machine_pick_variant(&plan->machine, &options->analysis);
    res_status status = add_groups(&c, err);
    if (status == RES_OK)
        remark_on_gaps(&c);
    else
        res_error_prefix(err, "analysis %s", options->analysis.name);
    return status;
}

res_status plan_store_analysis(const event_plan *plan, const collect_options *options,
                               res_writer *writer, uint32_t run, res_error *err)
{
    if (*plan->machine.cpu_id)
        RES_TRY(
            res_writer_add_property(writer, run, RES_PROPERTY_CPU_ID, plan->machine.cpu_id, err));
    if (!plan->variant)
        return RES_OK;
    /* Named by its content, so that a merge keeps two editions of one analysis apart. */
    const analysis *a = &options->analysis;
    char name[128];
    snprintf(name, sizeof name, "%.64s-%016" PRIx64 ".xml", a->name,
             res_hash_bytes(a->source.items, a->source.count, 0));
    const res_attachment definition = {RES_SIZE(res_attachment), .kind = RES_ATTACHMENT_ANALYSIS,
                                       .name = name, .content = a->source.items,
                                       .content_bytes = a->source.count};
    RES_TRY(res_writer_add_attachment(writer, &definition, err));
    RES_TRY(res_writer_add_property(writer, run, RES_PROPERTY_ANALYSIS, a->name, err));
    RES_TRY(res_writer_add_property(writer, run, RES_PROPERTY_ANALYSIS_DEFINITION, name, err));
    return res_writer_add_property(writer, run, RES_PROPERTY_ANALYSIS_VARIANT, plan->variant->name,
                                   err);
}

res_status plan_spread(event_plan *plan, const collect_options *options, res_error *err)
{
    uint32_t groups = plan->events.group_count;
    if (!groups)
        return res_fail(err, RES_E_INVALID, "--spread takes groups, as in -e '{A,B},{A,C}'");
    if (options->repeat < groups)
        return res_fail(err, RES_E_INVALID,
                        "--spread gives each run one of the %u groups, so it takes --repeat %u or "
                        "more",
                        groups, groups);
    return res_vec_append(&plan->spread, plan->events.specs.items, plan->events.specs.count, err);
}

void plan_take_turn(event_plan *plan, uint64_t turn)
{
    if (!plan->spread.count)
        return;
    size_t count = 0;
    for (size_t i = 0; i < plan->spread.count; i++) {
        event_spec spec = plan->spread.items[i];
        if (turn != PLAN_ALL_TURNS && spec.group &&
            spec.group != turn % plan->events.group_count + 1)
            continue;
        spec.attr.context_switch = plan->has_switches && count == 0;
        plan->events.specs.items[count++] = spec;
    }
    plan->events.specs.count = count;
}
