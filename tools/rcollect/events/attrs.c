#include "rcollect/events/attrs.h"

#include "agent/protocol.h"
#include "rcollect/events/perf_event_open.h"
#include "rcollect/system.h"
#include "support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { SHORTEST_CLOCK_PERIOD_NS = 10000, HIGHEST_PRECISION = 3 };

/* Intel's codes for slots, and for topdown-retiring and the seven after it. */
enum { INTEL_SLOTS = 0x400, INTEL_METRICS = 0x8000, INTEL_METRIC_BITS = 0x700 };

#define READ_BASICS                                                                                \
    (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)

/* Events that open together: a group, or one event on its own. */
typedef struct open_attempt {
    event_plan *plan;
    const collect_options *options;
    event_spec *members;
    size_t count;
    bool reads_group; /* one member samples, and reads the others */
} open_attempt;

/* ---- Attrs ---- */

static void set_common(struct perf_event_attr *attr, const collect_options *options, bool leads)
{
    attr->size = sizeof *attr;
    attr->inherit = options->scope != SCOPE_SYSTEM;
    attr->disabled = leads;
    attr->enable_on_exec = leads && options->scope == SCOPE_COMMAND && !options->delay_ns;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->read_format = READ_BASICS;
    attr->sample_id_all = !options->only_counts;
    attr->sample_type = options->only_counts ? 0 : SAMPLE_BASICS;
    if (!leads)
        attr->pinned = attr->exclusive = 0;
}

/* Cgroups came with Linux 5.7, build ids with 5.12, and counts of losses with 6.0. */
void attrs_choose_tracker(event_plan *plan, const collect_options *options)
{
    struct perf_event_attr *attr = &plan->tracker.attr;
    *attr = kernel_dummy_event();
    set_common(attr, options, true);
    attr->enable_on_exec = options->scope == SCOPE_COMMAND;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->build_id = 1;
    attr->read_format |= RES_PERF_FORMAT_LOST;
    if (!kernel_accepts(attr)) {
        attr->read_format = READ_BASICS;
        attr->build_id = kernel_accepts(attr);
    }
    if (options->scope == SCOPE_SYSTEM && !options->only_counts) {
        struct perf_event_attr with_cgroups = *attr;
        with_cgroups.sample_type |= PERF_SAMPLE_CGROUP;
        attr->cgroup = kernel_accepts(&with_cgroups);
        res_listener notes = notes_listener(&plan->notes);
        if (!attr->cgroup)
            res_remark(&notes, "samples lack the label cgroup, which takes Linux 5.7 with "
                               "CONFIG_CGROUP_PERF");
    }
    plan->switches = (event_spec){.name = "thread switches", .attr = kernel_dummy_event()};
    set_common(&plan->switches.attr, options, true);
    plan->switches.attr.read_format = attr->read_format;
    plan->switches.attr.context_switch = 1;
}

static res_status choose_rate(const open_attempt *t, event_spec *spec, res_error *err)
{
    struct perf_event_attr *attr = &spec->attr;
    const collect_options *options = t->options;
    uint64_t highest_hz = (uint64_t)system_perf_setting("max_sample_rate", INT64_MAX);
    if (!attr->sample_period && (options->period || options->frequency_hz)) {
        attr->freq = !options->period;
        attr->sample_period = options->period ? options->period : options->frequency_hz;
    } else if (!attr->sample_period && attr->type == PERF_TYPE_TRACEPOINT) {
        attr->sample_period = 1;
    } else if (!attr->sample_period) {
        uint64_t default_hz = options_default_hz(options);
        attr->freq = 1;
        attr->sample_freq = highest_hz < default_hz ? highest_hz : default_hz;
        res_listener notes = notes_listener(&t->plan->notes);
        if (highest_hz < default_hz)
            res_remark(&notes, "kernel.perf_event_max_sample_rate allows only %" PRIu64 " Hz",
                       highest_hz);
    }
    if (attr->freq && attr->sample_freq > highest_hz)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: %llu Hz is not permitted: kernel.perf_event_max_sample_rate is "
                        "%" PRIu64,
                        spec->name, attr->sample_freq, highest_hz);
    /* The kernel would wait longer than asked, and still give each sample the period asked for. */
    uint64_t period = attr->freq ? NS_PER_SECOND / attr->sample_freq : attr->sample_period;
    if (res_perf_is_clock(attr) && period < SHORTEST_CLOCK_PERIOD_NS)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: its period is in nanoseconds, and the kernel's shortest is %d",
                        spec->name, SHORTEST_CLOCK_PERIOD_NS);
    return RES_OK;
}

static void ask_for_stacks(struct perf_event_attr *attr, const collect_options *options)
{
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    if (options->stacks == STACKS_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (options->stacks == STACKS_DWARF) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->exclude_callchain_user = 1;
        attr->sample_regs_user = AGENT_REGISTER_MASK;
        attr->sample_stack_user = options->stack_bytes;
    }
#ifdef __aarch64__
    /* Only the link register has the caller of a function that makes no frame. */
    if (options->stacks == STACKS_FP) {
        enum { LINK_REGISTER = 30 };
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = UINT64_C(1) << LINK_REGISTER;
    }
#endif
}

static res_status make_sampler(const open_attempt *t, event_spec *spec, res_error *err)
{
    struct perf_event_attr *attr = &spec->attr;
    RES_TRY(choose_rate(t, spec, err));
    /* Asked for its period, a software event with a fixed one samples every occurrence. */
    if (attr->freq || attr->sample_period == 1)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    attr->read_format |= t->plan->tracker.attr.read_format;
    if (t->reads_group) {
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= PERF_FORMAT_GROUP;
    }
    /* An idle CPU spends no CPU time. */
    attr->exclude_idle |= t->options->scope == SCOPE_SYSTEM && res_perf_is_clock(attr);
    if (t->plan->tracker.attr.cgroup)
        attr->sample_type |= PERF_SAMPLE_CGROUP;
    if (spec->payload)
        attr->sample_type |=
            spec->payload->is_load ? PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC : PERF_SAMPLE_RAW;
    ask_for_stacks(attr, t->options);
    return RES_OK;
}

static bool is_intel_code(const open_attempt *t, const event_spec *spec, uint64_t code,
                          uint64_t free_bits)
{
    return spec->attr.type == PERF_TYPE_RAW && (spec->attr.config & ~free_bits) == code &&
           res_text_starts_with(t->plan->machine.cpu_id, "GenuineIntel");
}

static bool is_slots(const open_attempt *t, const event_spec *spec)
{
    return is_intel_code(t, spec, INTEL_SLOTS, 0);
}

static bool is_share_of_slots(const open_attempt *t, const event_spec *spec)
{
    return is_intel_code(t, spec, INTEL_METRICS, INTEL_METRIC_BITS);
}

/* Without the counter, the kernel takes the shares for ordinary codes, which count nothing. */
static res_status check_top_down(const open_attempt *t, const event_spec *spec, res_error *err)
{
    bool is_share = is_share_of_slots(t, spec);
    if ((is_share || is_slots(t, spec)) && t->plan->machine.core_count &&
        !t->plan->machine.has_slots)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: this machine has no slots counter, which takes Ice Lake or later and "
                        "is hidden from most guests (see rcollect --list)",
                        spec->name);
    if (is_share && !is_slots(t, &t->members[0]))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: it needs a group that slots leads, as in "
                        "{slots,topdown-retiring,cycles}",
                        spec->name);
    return RES_OK;
}

/* Since Sapphire Rapids, loads have their level only behind a leader that counts nothing. */
static bool is_group_of_loads(const event_spec *members, size_t count)
{
    return count == 2 && members[1].payload && members[1].payload->is_load;
}

/* The kernel lets neither the shares of slots take samples, nor the slots that lead them. */
static bool can_sample(const open_attempt *t, const event_spec *spec)
{
    if (is_group_of_loads(t->members, t->count))
        return spec != t->members;
    return !is_share_of_slots(t, spec) && !(is_slots(t, spec) && t->count > 1);
}

/* A group runs only where all its members can. */
static void share_cpus(const open_attempt *t)
{
    const event_spec *limited = t->members;
    while (limited + 1 < t->members + t->count && !limited->cpus)
        limited++;
    for (event_spec *spec = t->members; spec < t->members + t->count; spec++) {
        if (!spec->cpus) {
            spec->cpus = limited->cpus;
            spec->core = limited->core;
        }
    }
}

static res_status complete_attrs(const open_attempt *t, res_error *err)
{
    share_cpus(t);
    size_t sampler = 0;
    while (sampler < t->count && !can_sample(t, &t->members[sampler]))
        sampler++;
    bool is_read = t->reads_group && sampler < t->count;
    for (size_t i = 0; i < t->count; i++) {
        event_spec *spec = &t->members[i];
        RES_TRY(check_top_down(t, spec, err));
        set_common(&spec->attr, t->options, i == 0);
        spec->only_counts = t->options->only_counts || (!is_read && !can_sample(t, spec));
        if (spec->only_counts || (is_read && i != sampler)) {
            spec->attr.sample_period = spec->attr.freq = 0;
            spec->attr.precise_ip = 0;
        } else {
            RES_TRY(make_sampler(t, spec, err));
        }
        if (spec->payload && !spec->attr.sample_period)
            return res_fail(err, RES_E_INVALID,
                            "%s: its fields are only in samples of its own; put it first in its "
                            "group, or outside",
                            spec->name);
    }
    return RES_OK;
}

/* ---- Trying them ---- */

static pid_t attempt_tid(const open_attempt *t)
{
    return t->options->scope == SCOPE_SYSTEM ? KERNEL_ANY : KERNEL_SELF;
}

/* Sets *refused to the first member that does not open, and *refusal to its errno. */
static res_status try_members(const open_attempt *t, event_spec **refused, int *refusal,
                              res_error *err)
{
    RES_AUTO_FREE int *fds = NULL;
    RES_TRY(res_allocate(&fds, t->count, err));
    const char *own_cpus = t->members[0].cpus;
    int cpu = own_cpus ? (int)strtol(own_cpus, NULL, 10) : (int)t->plan->cpus.items[0];
    size_t opened = 0;
    for (*refused = NULL; opened < t->count && !*refused; opened++) {
        /* Arm's driver keeps no counter for a leader that is off and does not wait for an exec,
         * and so would admit a group that can never run. */
        struct perf_event_attr attr = t->members[opened].attr;
        attr.enable_on_exec = attr.disabled;
        fds[opened] =
            kernel_open_event(&attr, attempt_tid(t), cpu, opened ? fds[0] : KERNEL_NO_GROUP);
        *refusal = errno;
        *refused = fds[opened] < 0 ? &t->members[opened] : NULL;
    }
    while (opened)
        system_close(&fds[--opened]);
    return RES_OK;
}

/* In user mode, the scheduler's events and tracepoints would count 0 without a word. */
static bool occurs_in_user_mode(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE)
        return attr->config != PERF_COUNT_SW_CONTEXT_SWITCHES &&
               attr->config != PERF_COUNT_SW_CPU_MIGRATIONS && attr->config < PERF_COUNT_SW_DUMMY;
    return attr->type != PERF_TYPE_TRACEPOINT;
}

/* Asks for less, if that may help. */
static bool fall_back(open_attempt *t, event_spec *spec, int refusal)
{
    struct perf_event_attr *attr = &spec->attr;
    if (refusal == EACCES || refusal == EPERM) {
        if (spec->has_modes || attr->exclude_kernel || !occurs_in_user_mode(attr))
            return false;
        attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
        t->plan->was_denied_kernel = true;
        return true;
    }
    if (refusal == EOPNOTSUPP && !attr->exclude_guest && !spec->has_guest_modes &&
        kernel_counts_only_host()) {
        attr->exclude_guest = 1;
        return true;
    }
    if (spec->wants_highest_precision && attr->precise_ip) {
        attr->precise_ip--;
        return true;
    }
    return false;
}

static res_status settle(open_attempt *t, res_error *err)
{
    for (size_t i = 0; i < t->count; i++) {
        if (t->members[i].wants_highest_precision)
            t->members[i].attr.precise_ip = HIGHEST_PRECISION;
    }
    RES_TRY(complete_attrs(t, err));
    for (;;) {
        event_spec *refused;
        int refusal;
        RES_TRY(try_members(t, &refused, &refusal, err));
        if (!refused)
            return RES_OK;
        if (!fall_back(t, refused, refusal))
            return kernel_explain_refusal(refused, attempt_tid(t), refusal, err);
    }
}

/* Before Linux 6.12, an event that follows new threads cannot read its group in a sample. */
bool attrs_can_read_groups(const event_plan *plan)
{
    struct perf_event_attr attr = plan->tracker.attr;
    attr.sample_type |= PERF_SAMPLE_READ;
    attr.read_format |= PERF_FORMAT_GROUP;
    return kernel_accepts(&attr);
}

static open_attempt attempt_for(event_plan *plan, const collect_options *options,
                                event_spec *members, size_t count)
{
    return (open_attempt){plan, options, members, count,
                          count > 1 && !options->only_counts &&
                              !is_group_of_loads(members, count) && attrs_can_read_groups(plan)};
}

/* Says what a group that was to be sampled has lost. */
static res_status review_group(const open_attempt *t, res_error *err)
{
    name_text counted = {""};
    bool has_sampler = false;
    for (size_t i = 0; i < t->count; i++) {
        has_sampler |= !t->members[i].only_counts;
        if (t->members[i].only_counts)
            name_text_add(&counted, t->members[i].name);
    }
    if (!has_sampler)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: they can be counted (--count), but take no samples; add cycles to "
                        "their group",
                        counted.text);
    res_listener notes = notes_listener(&t->plan->notes);
    if (t->count > 1 && !t->reads_group)
        res_remark(&notes, "each event of a group took its own samples: reading a group "
                           "across threads takes Linux 6.12, or -a");
    if (*counted.text)
        res_remark(&notes, "%s cannot take samples, so they have only their totals", counted.text);
    return RES_OK;
}

res_status attrs_settle(event_plan *plan, const collect_options *options, res_error *err)
{
    for (size_t first = 0; first < plan->events.specs.count;) {
        open_attempt t = attempt_for(plan, options, &plan->events.specs.items[first],
                                     event_list_group_size(&plan->events, first));
        RES_TRY(settle(&t, err));
        if (!options->only_counts && !is_group_of_loads(t.members, t.count))
            RES_TRY(review_group(&t, err));
        first += t.count;
    }
    return RES_OK;
}

res_status attrs_try_group(const event_plan *plan, const collect_options *options,
                           const event_spec *members, size_t count, bool *loses_samples,
                           res_error *err)
{
    RES_SCOPED(plan_deinit)
    event_plan trial = {.tracker = plan->tracker, .machine = plan->machine};
    RES_TRY(res_vec_append(&trial.cpus, plan->cpus.items, plan->cpus.count, err));
    RES_TRY(res_vec_append(&trial.events.specs, members, count, err));
    open_attempt t = attempt_for(&trial, options, trial.events.specs.items, count);
    RES_TRY(settle(&t, err));
    *loses_samples = false;
    for (size_t i = 0; i < count && !options->only_counts; i++)
        *loses_samples |= t.members[i].only_counts;
    return RES_OK;
}

bool attrs_can_count(const machine_traits *machine, const char *name, record_scope scope)
{
    const collect_options options = {.scope = scope, .only_counts = true};
    RES_SCOPED(plan_deinit)
    event_plan plan = {.events = {"/sys", machine}, .machine = *machine};
    res_error ignored;
    return system_online_cpus(&plan.cpus, &ignored) == RES_OK &&
           event_list_parse(&plan.events, name, &ignored) == RES_OK &&
           attrs_settle(&plan, &options, &ignored) == RES_OK;
}
