#include "rcollect/events/plan_analysis.h"

#include "rcollect/events/attrs.h"
#include "rcollect/events/perf_event_open.h"
#include "rcollect/events/sysfs_events.h"
#include "support/hash.h"
#include "support/properties.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>

#define WHAT_WORKS "--analysis hotspots, snapshot and memory work here with software events"

enum { ARM_COMMON_EVENTS = 0x40 };

/* An event that the recording goes without. */
typedef struct event_gap {
    const char *name;
    const char *cause;
} event_gap;

typedef struct chooser {
    event_plan *plan;
    const collect_options *options;
    const char *no_pmu; /* why there are no hardware counters; NULL if there are */
    RES_VEC(event_gap) gaps;

    size_t core;
    size_t first_of_core; /* the index of the first event that was added for it */
    const analysis_variant *variant;
    uint32_t turn;
    size_t leader;            /* of the group that is being filled */
    size_t base;              /* the index of that group's base event, or SIZE_MAX */
    bool group_loses_samples; /* at its last trial */
    bool loses_samples;       /* some event of the variant could only be counted */
} chooser;

static void chooser_deinit(chooser *c)
{
    res_vec_deinit(&c->gaps);
}

/* ---- Groups ---- */

static void begin_group(chooser *c)
{
    c->leader = c->plan->events.specs.count;
    c->base = SIZE_MAX;
    c->group_loses_samples = false;
}

static void end_group(chooser *c)
{
    event_list *events = &c->plan->events;
    c->loses_samples |= c->group_loses_samples;
    events->group_count += events->specs.count > c->leader;
    for (size_t i = c->leader; i < events->specs.count; i++) {
        events->specs.items[i].group = events->group_count;
        events->specs.items[i].turn = c->turn;
    }
}

static res_status try_from(chooser *c, size_t first, res_error *err)
{
    const event_list *events = &c->plan->events;
    return attrs_try_group(c->plan, c->options, &events->specs.items[first],
                           events->specs.count - first, &c->group_loses_samples, err);
}

/* The kernel admits a group that needs every counter, but never runs it beside the watchdog. So the
 * group is tried with one more count of cycles. */
static bool fits_in_group(chooser *c)
{
    event_list *events = &c->plan->events;
    size_t count = events->specs.count;
    const event_spec *last = &events->specs.items[count - 1];
    bool has_rival = c->plan->machine.has_watchdog && (last->is_part || !last->core) &&
                     (last->core || event_is_of_cores(&last->attr));
    res_error ignored;
    bool fits = (!has_rival || event_list_parse(events, "cycles", &ignored) == RES_OK) &&
                try_from(c, c->leader, &ignored) == RES_OK;
    events->specs.count = count;
    return fits;
}

/* Tries the last event. If its group is full, it goes into a new one, behind the base event. */
static res_status place_last(chooser *c, res_error *err)
{
    event_list *events = &c->plan->events;
    size_t last = events->specs.count - 1;
    const event_spec member = events->specs.items[last];
    bool has_base = c->base != SIZE_MAX;
    if (event_is_software(&member.attr))
        return try_from(c, last, err);
    if (last - c->leader == has_base)
        return try_from(c, c->leader, err);
    if (fits_in_group(c))
        return RES_OK;
    if (has_base) {
        events->specs.items[last] = events->specs.items[c->base];
        RES_TRY(res_vec_push(&events->specs, member, err));
    }
    RES_TRY(try_from(c, last, err));
    size_t count = events->specs.count;
    events->specs.count = last;
    end_group(c);
    events->specs.count = count;
    c->turn++;
    c->leader = last;
    c->base = has_base ? last : SIZE_MAX;
    return RES_OK;
}

/* ---- Events ---- */

/* Appends it to the plan's events. */
static res_status parse_member(chooser *c, const analysis_event *event, res_error *err)
{
    event_list *events = &c->plan->events;
    size_t first = events->specs.count;
    RES_TRY(event_list_parse(events, event->perf, err));
    if (events->specs.count == first)
        return res_fail(err, RES_E_UNSUPPORTED, "%s does not have it", events->only_core);
    if (events->specs.count != first + 1)
        return res_fail(err, RES_E_INVALID, "%s stands for more than one event", event->perf);
    events->specs.items[first].source = event;
    return event->label == event->perf
               ? RES_OK
               : event_list_rename(events, &events->specs.items[first], event->label, err);
}

/* Arm's driver opens any code, and one that the core lacks counts 0. Of the common events, sysfs
 * names those that it has. */
static res_status check_implemented(const chooser *c, const event_spec *spec, res_error *err)
{
    const char *pmu = c->plan->machine.cores[c->core].pmu;
    bool is_raw =
        spec->attr.type == PERF_TYPE_RAW ||
        (spec->attr.type >= PERF_TYPE_MAX && spec->pmu && res_text_equals(spec->pmu, pmu));
    if (is_raw && res_text_starts_with(pmu, "armv") && spec->attr.config < ARM_COMMON_EVENTS &&
        !event_is_named_by_pmu(c->plan->events.sysfs, pmu, spec->attr.config))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "this machine does not support it (see rcollect --list)");
    return RES_OK;
}

/* Whether it was recorded or given up for another kind of core, and is the same for all. */
static bool is_settled(const chooser *c, const char *name)
{
    for (size_t i = 0; i < c->first_of_core; i++) {
        if (res_text_equals(c->plan->events.specs.items[i].name, name))
            return true;
    }
    for (size_t i = 0; c->core && i < c->gaps.count; i++) {
        if (res_text_equals(c->gaps.items[i].name, name))
            return true;
    }
    return false;
}

/* A refusal without the event's name before it. */
static const char *cause_of(const res_error *refusal, const char *name)
{
    const char *text = refusal->message;
    return res_text_starts_with(text, name) && text[strlen(name)] == ':' ? text + strlen(name) + 2
                                                                         : text;
}

static res_status go_without(chooser *c, const analysis_event *event, const char *name,
                             const char *cause, res_error *err)
{
    if (!event->is_optional && !event->is_correction)
        return res_fail(err, RES_E_UNSUPPORTED, "it needs %s, but %s%s", name, cause,
                        cause == c->no_pmu ? "; " WHAT_WORKS : "");
    event_gap gap = {name, res_arena_printf(&c->plan->events.texts, "%s", cause)};
    return gap.cause ? res_vec_push(&c->gaps, gap, err) : res_fail_memory(err);
}

/* With `takes_parts`, it adds only an event that each kind of core has its own of, and otherwise
 * only any other. Sets *is_had if the plan has the event now. */
static res_status add_member(chooser *c, const analysis_event *event, bool takes_parts,
                             bool *is_had, res_error *err)
{
    event_list *events = &c->plan->events;
    size_t first = events->specs.count;
    res_error refusal;
    res_status status = parse_member(c, event, &refusal);
    const event_spec spec =
        status == RES_OK ? events->specs.items[first] : (event_spec){.name = event->label};
    bool is_due = spec.is_part == takes_parts;
    if (!is_due || is_settled(c, spec.name)) {
        events->specs.count = first;
        *is_had |= is_due;
        return RES_OK;
    }
    bool lacks_pmu = status == RES_OK && c->no_pmu && event_is_of_cores(&spec.attr);
    if (status == RES_OK)
        status = check_implemented(c, &spec, &refusal);
    if (status == RES_OK && !lacks_pmu)
        status = place_last(c, &refusal);
    if (status == RES_E_NO_MEMORY)
        return res_fail_memory(err);
    if (status != RES_OK || lacks_pmu) {
        events->specs.count = first;
        return go_without(c, event, spec.name,
                          lacks_pmu ? c->no_pmu : cause_of(&refusal, spec.name), err);
    }
    c->base = event->is_base ? events->specs.count - 1 : c->base;
    *is_had = true;
    return RES_OK;
}

/* On a hybrid CPU, software events stay out of the groups that run on one kind of core. */
static res_status add_group(chooser *c, const res_ids *group, res_error *err)
{
    bool is_had = false;
    c->turn++;
    for (int takes_parts = 0; takes_parts <= machine_is_hybrid(&c->plan->machine); takes_parts++) {
        begin_group(c);
        for (size_t i = 0; i < group->count; i++)
            RES_TRY(add_member(c, &c->variant->events.items[group->items[i]], takes_parts, &is_had,
                               err));
        end_group(c);
    }
    c->turn -= !is_had;
    return RES_OK;
}

/* ---- Variants ---- */

/* What the chooser had before it tried a variant. */
typedef struct bookmark {
    size_t gap_count;
    uint32_t group_count;
} bookmark;

static void go_back(chooser *c, bookmark mark)
{
    c->plan->events.specs.count = c->first_of_core;
    c->plan->events.group_count = mark.group_count;
    c->gaps.count = mark.gap_count;
    c->turn = 0;
    c->loses_samples = false;
}

static res_status take_variant(chooser *c, const analysis_variant *variant, bookmark mark,
                               res_error *err)
{
    go_back(c, mark);
    c->variant = variant;
    res_status status = RES_OK;
    for (size_t i = 0; status == RES_OK && i < variant->groups.count; i++)
        status = add_group(c, &variant->groups.items[i], err);
    if (status != RES_OK)
        go_back(c, mark);
    return status;
}

/* `passed` is the first variant that suited the CPU, if another was taken. */
static void remark_on_variant(const chooser *c, const analysis_variant *passed, const char *cause)
{
    const analysis *a = &c->options->analysis;
    const machine_traits *machine = &c->plan->machine;
    res_listener notes = notes_listener(&c->plan->notes);
    bool is_hybrid = machine_is_hybrid(machine);
    const char *core = is_hybrid ? machine->cores[c->core].pmu : "";
    if (passed)
        res_remark(&notes, "%s took its variant %s%s%s in place of %s: %s", a->name,
                   c->variant->name, is_hybrid ? " for " : "", core, passed->name, cause);
    else if (!c->no_pmu && a->variants.count > 1 && !c->variant->cpus.count && !*c->variant->pmu)
        res_remark(&notes, "%s does not know this CPU (%s%s%s), and took its variant for %s",
                   a->name, machine->cpu_id, is_hybrid ? ", " : "", core, c->variant->title);
}

/* A variant that has only totals for some events gives way to another for the same CPU, but not to
 * one for any CPU. */
static res_status choose_variant(chooser *c, res_error *err)
{
    const analysis *a = &c->options->analysis;
    const machine_traits *machine = &c->plan->machine;
    const bookmark mark = {c->gaps.count, c->plan->events.group_count};
    const analysis_variant *first = NULL;
    const analysis_variant *partial = NULL;
    res_error cause = {.message = "its top-down events take no samples, and reading them in those "
                                  "of cycles takes Linux 6.12, or -a"};
    res_status status =
        res_fail(err, RES_E_UNSUPPORTED, "it has no variant for this CPU (%s, SMT %s); " WHAT_WORKS,
                 machine->cpu_id, machine->has_smt ? "on" : "off");
    for (size_t i = 0; i < a->variants.count && status != RES_E_NO_MEMORY; i++) {
        const analysis_variant *variant = &a->variants.items[i];
        if (!machine_suits(machine, c->core, variant) || (partial && !variant->cpus.count))
            continue;
        status = take_variant(c, variant, mark, err);
        if (status == RES_OK && !c->loses_samples) {
            remark_on_variant(c, first, cause.message);
            return RES_OK;
        }
        if (status != RES_OK && !first)
            cause = *err;
        first = first ? first : variant;
        partial = partial || status != RES_OK ? partial : variant;
    }
    if (!partial || status == RES_E_NO_MEMORY)
        return status;
    RES_TRY(take_variant(c, partial, mark, err));
    remark_on_variant(c, first == partial ? NULL : first, cause.message);
    return RES_OK;
}

/* A kind of core that has no variant is left out, as long as another has one. */
static res_status choose_for_cores(chooser *c, res_error *err)
{
    event_plan *plan = c->plan;
    bool is_hybrid = machine_is_hybrid(&plan->machine);
    for (; c->core < (is_hybrid ? plan->machine.core_count : 1); c->core++) {
        const char *pmu = plan->machine.cores[c->core].pmu;
        plan->events.only_core = is_hybrid ? pmu : NULL;
        c->first_of_core = plan->events.specs.count;
        res_status status = choose_variant(c, err);
        if (status == RES_E_NO_MEMORY)
            return status;
        if (status != RES_OK) {
            event_gap gap = {pmu, res_arena_printf(&plan->events.texts, "%s", err->message)};
            RES_TRY(gap.cause ? res_vec_push(&c->gaps, gap, err) : res_fail_memory(err));
            continue;
        }
        plan->core_variants[c->core] = c->variant;
        plan->variant = plan->variant ? plan->variant : c->variant;
        plan->events.turn_count =
            c->turn > plan->events.turn_count ? c->turn : plan->events.turn_count;
    }
    plan->events.only_core = NULL;
    const char *cause = c->gaps.count ? c->gaps.items[0].cause : "";
    if (!plan->variant)
        return res_fail(err, RES_E_UNSUPPORTED, "%s", cause);
    if (!plan->events.specs.count)
        return res_fail(err, RES_E_UNSUPPORTED, "none of its events is to be had: %s; " WHAT_WORKS,
                        cause);
    return RES_OK;
}

/* One remark for each cause. A list of notes keeps each text once. */
static void remark_on_gaps(const chooser *c)
{
    res_listener notes = notes_listener(&c->plan->notes);
    for (const event_gap *gap = c->gaps.items; gap < c->gaps.items + c->gaps.count; gap++) {
        name_text missing = {""};
        for (size_t i = 0; i < c->gaps.count; i++) {
            if (res_text_equals(c->gaps.items[i].cause, gap->cause))
                name_text_add(&missing, c->gaps.items[i].name);
        }
        res_remark(&notes, "%s goes without %s: %s", c->options->analysis.name, missing.text,
                   gap->cause);
    }
}

res_status plan_add_analysis(event_plan *plan, const collect_options *options, res_error *err)
{
    RES_TRY(kernel_check_access(err));
    RES_SCOPED(chooser_deinit) chooser c = {plan, options, kernel_explain_no_pmu()};
    res_status status = choose_for_cores(&c, err);
    if (status == RES_OK)
        remark_on_gaps(&c);
    else
        res_error_prefix(err, "analysis %s", options->analysis.name);
    return status;
}

/* ---- In the result ---- */

res_status plan_store_analysis(const event_plan *plan, const collect_options *options,
                               res_writer *writer, uint32_t run, res_error *err)
{
    if (*plan->machine.cpu_id)
        RES_TRY(
            res_writer_add_property(writer, run, RES_PROPERTY_CPU_ID, plan->machine.cpu_id, err));
    if (machine_is_hybrid(&plan->machine))
        RES_TRY(res_writer_add_property(writer, run, RES_PROPERTY_COUNTED_BY_CORE, "yes", err));
    if (!plan->variant)
        return RES_OK;
    const analysis *a = &options->analysis;
    RES_AUTO_VEC res_bytes text = {0};
    RES_TRY(analysis_copy_for_result(a, &text, err));
    /* Named by its content, so that a merge keeps two editions of one analysis apart. */
    char name[128];
    snprintf(name, sizeof name, "%.64s-%016" PRIx64 ".xml", a->name,
             res_hash_bytes(text.items, text.count, 0));
    const res_attachment definition = {RES_SIZE(res_attachment), .kind = RES_ATTACHMENT_ANALYSIS,
                                       .name = name, .content = text.items,
                                       .content_bytes = text.count};
    RES_TRY(res_writer_add_attachment(writer, &definition, err));
    RES_TRY(res_writer_add_property(writer, run, RES_PROPERTY_ANALYSIS, a->name, err));
    RES_TRY(res_writer_add_property(writer, run, RES_PROPERTY_ANALYSIS_DEFINITION, name, err));
    for (size_t i = 0; machine_is_hybrid(&plan->machine) && i < plan->machine.core_count; i++) {
        snprintf(name, sizeof name, RES_PROPERTY_ANALYSIS_VARIANT " %s",
                 plan->machine.cores[i].pmu);
        if (plan->core_variants[i])
            RES_TRY(res_writer_add_property(writer, run, name, plan->core_variants[i]->name, err));
    }
    return res_writer_add_property(writer, run, RES_PROPERTY_ANALYSIS_VARIANT, plan->variant->name,
                                   err);
}
