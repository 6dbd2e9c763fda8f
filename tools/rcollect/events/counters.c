#include "rcollect/events/counters.h"

#include "rcollect/events/perf_event_open.h"
#include "rcollect/system.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Counters and their clocks are switched and read one by one, so their times differ a little. */
#define TIME_TOLERANCE 0.001

/* Where one group of events is opened. */
typedef struct place {
    pid_t tid;
    int cpu;
    size_t cpu_index;
    uint32_t clock;
} place;

static const event_spec *spec_of(const counter_set *set, uint32_t event)
{
    if (event == COUNTERS_SWITCHES)
        return &set->plan->switches;
    return event == COUNTERS_TRACKER ? &set->plan->tracker : &set->plan->events.specs.items[event];
}

/* ---- Opening ---- */

static const machine_part *part_of(const counter_set *set, uint32_t event)
{
    static const machine_part whole = {.cgroup_fd = -1};
    return set->part && event != COUNTERS_TRACKER ? set->part : &whole;
}

static res_status open_at(counter_set *set, uint32_t first, size_t count, place at, res_error *err)
{
    RES_TRY(res_vec_reserve(&set->counters, count, err));
    bool may_wait = false;
    for (uint32_t i = 0; i < count; i++)
        may_wait |= !event_is_software(&spec_of(set, first + i)->attr);
    int leader = KERNEL_NO_GROUP;
    int cgroup_fd = part_of(set, first)->cgroup_fd;
    for (uint32_t i = 0; i < count; i++) {
        const event_spec *spec = spec_of(set, first + i);
        int fd = cgroup_fd >= 0 ? kernel_open_cgroup_event(&spec->attr, cgroup_fd, at.cpu, leader)
                                : kernel_open_event(&spec->attr, at.tid, at.cpu, leader);
        /* The event itself has been tried, so it is the cgroup that the kernel minds. */
        if (fd < 0 && cgroup_fd >= 0 && errno != EMFILE)
            return res_fail_errno(err, "%s: cannot be limited to a cgroup", spec->name);
        if (fd < 0)
            return errno == ESRCH ? RES_OK : kernel_explain_refusal(spec, at.tid, errno, err);
        counter *opened = &set->counters.items[set->counters.count++];
        *opened = (counter){
            .fd = fd, .event = first + i, .clock = at.clock, .leads = i == 0, .may_wait = may_wait};
        leader = i == 0 ? fd : leader;
        if (ioctl(fd, PERF_EVENT_IOC_ID, &opened->id) != 0)
            return res_fail_errno(err, "cannot identify an event");
        if (set->rings)
            RES_TRY(rings_connect(set->rings, at.cpu_index, fd, opened->id, opened->event, err));
    }
    return RES_OK;
}

/* A ring ties an event to one CPU, and so does the wish to know the time on each kind of core. */
static bool opens_by_cpu(const counter_set *set, const event_spec *spec, pid_t tid)
{
    return set->rings || tid == KERNEL_ANY || spec->core;
}

/* `first_clock` is that of the thread on the first CPU. */
static res_status open_group(counter_set *set, uint32_t first, size_t count, pid_t tid,
                             uint32_t first_clock, res_error *err)
{
    const event_spec *leader = spec_of(set, first);
    if (!opens_by_cpu(set, leader, tid))
        return open_at(set, first, count, (place){tid, KERNEL_ANY, 0, COUNTERS_NO_CLOCK}, err);
    const res_ids *online = &set->plan->cpus;
    RES_AUTO_VEC res_ids own = {0};
    if (leader->cpus)
        RES_TRY(system_parse_ranges(leader->cpus, &own, err));
    const res_ids *served = own.count ? &own : online;
    const res_ids *chosen = &part_of(set, first)->cpus;
    size_t earlier_count = set->counters.count;
    for (uint32_t i = 0; i < online->count; i++) {
        place at = {tid, (int)online->items[i], i,
                    first_clock == COUNTERS_NO_CLOCK ? first_clock : first_clock + i};
        if (system_list_has(served, online->items[i]) &&
            (!chosen->count || system_list_has(chosen, online->items[i])))
            RES_TRY(open_at(set, first, count, at, err));
    }
    if (chosen->count && set->counters.count == earlier_count && !(leader->core && leader->is_part))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: only CPUs %s have it, and --cpu names none of them", leader->name,
                        leader->cpus);
    return RES_OK;
}

static bool needs_clocks(const counter_set *set, pid_t tid)
{
    for (uint32_t i = 0; tid != KERNEL_ANY && i < set->plan->events.specs.count; i++) {
        if (!event_is_software(&spec_of(set, i)->attr) && opens_by_cpu(set, spec_of(set, i), tid))
            return true;
    }
    return false;
}

/* One for each CPU. Those of a thread that has ended have no descriptor. */
static res_status open_clocks(counter_set *set, pid_t tid, res_error *err)
{
    event_spec clock = {.attr = kernel_dummy_event()};
    clock.attr.inherit = spec_of(set, 0)->attr.inherit;
    clock.attr.enable_on_exec = spec_of(set, 0)->attr.enable_on_exec;
    clock.attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    RES_TRY(res_vec_reserve(&set->clocks, set->plan->cpus.count, err));
    for (size_t i = 0; i < set->plan->cpus.count; i++) {
        int fd =
            kernel_open_event(&clock.attr, tid, (int)set->plan->cpus.items[i], KERNEL_NO_GROUP);
        if (fd < 0 && errno != ESRCH)
            return kernel_explain_refusal(&clock, tid, errno, err);
        set->clocks.items[set->clocks.count++] = (cpu_clock){fd};
    }
    return RES_OK;
}

res_status counters_open(counter_set *set, pid_t tid, res_error *err)
{
    if (set->rings)
        RES_TRY(open_group(set, COUNTERS_TRACKER, 1, tid, COUNTERS_NO_CLOCK, err));
    uint32_t first_clock = COUNTERS_NO_CLOCK;
    if (needs_clocks(set, tid)) {
        first_clock = (uint32_t)set->clocks.count;
        RES_TRY(open_clocks(set, tid, err));
    }
    for (size_t first = 0; first < set->plan->events.specs.count;) {
        size_t count = event_list_group_size(&set->plan->events, first);
        RES_TRY(open_group(set, (uint32_t)first, count, tid, first_clock, err));
        first += count;
    }
    if (set->plan->has_switches)
        RES_TRY(open_group(set, COUNTERS_SWITCHES, 1, tid, COUNTERS_NO_CLOCK, err));
    return RES_OK;
}

void counters_close(counter_set *set)
{
    for (size_t i = 0; i < set->counters.count; i++)
        close(set->counters.items[i].fd);
    for (size_t i = 0; i < set->clocks.count; i++)
        system_close(&set->clocks.items[i].fd);
    res_vec_deinit(&set->counters);
    res_vec_deinit(&set->clocks);
}

/* ---- Switching ---- */

static void switch_leaders(const counter_set *set, bool of_tracker, bool is_on)
{
    for (size_t i = 0; i < set->counters.count; i++) {
        const counter *c = &set->counters.items[i];
        if (c->leads && (c->event == COUNTERS_TRACKER) == of_tracker)
            ioctl(c->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

void counters_switch_tracker(const counter_set *set, bool is_on)
{
    switch_leaders(set, true, is_on);
}

/* The clocks run within the events' time, so that a delay here does not look like multiplexing. */
void counters_switch_events(const counter_set *set, bool is_on)
{
    if (is_on)
        switch_leaders(set, false, true);
    for (size_t i = 0; i < set->clocks.count; i++)
        ioctl(set->clocks.items[i].fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    if (!is_on)
        switch_leaders(set, false, false);
}

/* Closing them would set each thread's events apart from its siblings', and the kernel would then
 * stop and start all events at each switch, where now it lets the next thread take them over. */
void counters_stop_switches(const counter_set *set)
{
    for (size_t i = 0; i < set->counters.count; i++) {
        if (set->counters.items[i].event == COUNTERS_SWITCHES)
            ioctl(set->counters.items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
    }
}

/* ---- Reading ---- */

/* Alone: value, two times, id, loss. As a group: count, two times, then value, id and loss of each.
 * The loss is there only where the kernel knows of it. */
static res_status read_counter(const counter_set *set, const counter *c, uint64_t *words,
                               size_t word_count, counter_reading *out, res_error *err)
{
    const event_spec *spec = spec_of(set, c->event);
    bool has_loss = spec->attr.read_format & RES_PERF_FORMAT_LOST;
    ssize_t size = read(c->fd, words, word_count * sizeof *words);
    if (size < 0)
        return res_fail_errno(err, "cannot read the total of an event");
    if (size == 0) { /* it is pinned, and waited in vain for its counter */
        *out = (counter_reading){.enabled_ns = c->last.enabled_ns + 1};
        return RES_OK;
    }
    *out = (counter_reading){words[0], words[1], words[2], has_loss ? words[4] : 0};
    for (size_t i = 0; (spec->attr.read_format & PERF_FORMAT_GROUP) && i < words[0]; i++) {
        const uint64_t *member = &words[3 + i * (has_loss ? 3 : 2)];
        if (member[1] == c->id) {
            out->value = member[0];
            out->lost = has_loss ? member[2] : 0;
        }
    }
    return RES_OK;
}

res_counter counters_scale(res_counter raw)
{
    if ((double)raw.running_ns >= (1 - TIME_TOLERANCE) * (double)raw.enabled_ns) {
        raw.enabled_ns = raw.running_ns;
    } else if (raw.running_ns) {
        long double scaled = (long double)raw.value * raw.enabled_ns / raw.running_ns + 0.5L;
        raw.value = scaled < (long double)INT64_MAX ? (int64_t)scaled : INT64_MAX;
    }
    return raw;
}

static uint64_t take_gain(uint64_t *last, uint64_t now)
{
    uint64_t gain = now > *last ? now - *last : 0;
    *last += gain;
    return gain;
}

static res_status read_clocks(counter_set *set, res_error *err)
{
    for (size_t i = 0; i < set->clocks.count; i++) {
        cpu_clock *clock = &set->clocks.items[i];
        uint64_t count_and_time[2] = {0};
        if (clock->fd >= 0 && read(clock->fd, count_and_time, sizeof count_and_time) < 0)
            return res_fail_errno(err, "cannot read the time of an event");
        clock->gain_ns = take_gain(&clock->last_ns, count_and_time[1]);
    }
    return RES_OK;
}

/* How long the counter should have run. */
static uint64_t due_ns(const counter_set *set, const counter *c, const counter_reading *part)
{
    if (!c->may_wait)
        return part->running_ns;
    return c->clock == COUNTERS_NO_CLOCK ? part->enabled_ns : set->clocks.items[c->clock].gain_ns;
}

static void convert_to_unit(const event_plan *plan, size_t event, res_counter *total)
{
    const event_spec *spec = &plan->events.specs.items[event];
    if (!spec->only_counts || spec->scale <= 0)
        return;
    long double value =
        (long double)total->value * spec->scale * pow(10, plan_describe_event(plan, event).scale);
    total->value = value < (long double)INT64_MAX ? llroundl(value) : INT64_MAX;
}

res_status counters_read(counter_set *set, res_counter *totals, uint64_t *lost, res_error *err)
{
    size_t event_count = set->plan->events.specs.count;
    size_t word_count = 3 + 3 * event_count;
    RES_AUTO_FREE uint64_t *words = NULL;
    RES_TRY(res_allocate(&words, word_count, err));
    RES_TRY(read_clocks(set, err));
    *lost = 0;
    for (size_t i = 0; i < set->counters.count; i++) {
        counter *c = &set->counters.items[i];
        counter_reading now;
        RES_TRY(read_counter(set, c, words, word_count, &now, err));
        const counter_reading part = {
            take_gain(&c->last.value, now.value), take_gain(&c->last.enabled_ns, now.enabled_ns),
            take_gain(&c->last.running_ns, now.running_ns), take_gain(&c->last.lost, now.lost)};
        *lost += part.lost;
        if (c->event >= event_count)
            continue;
        res_counter *total = &totals[c->event];
        RES_TRY(res_add_checked(&total->value, part.value, err));
        total->running_ns += part.running_ns;
        total->enabled_ns += due_ns(set, c, &part);
    }
    for (size_t event = 0; event < event_count; event++) {
        totals[event] = counters_scale(totals[event]);
        convert_to_unit(set->plan, event, &totals[event]);
    }
    return RES_OK;
}
