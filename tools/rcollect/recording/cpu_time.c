#include "rcollect/recording/cpu_time.h"

#include "common/units.h"
#include "rcollect/targets/process_table.h"

#include <math.h>
#include <string.h>

enum { STEAL_COLUMN = 8 }; /* of the first line of /proc/stat */

/* The two ways to measure differ by this share, also where both know of every process. */
#define NOISE_SHARE 0.02
#define MOST_STOLEN_SHARE 0.25

/* A smaller gap gets no remark. */
#define NOTABLE_SHARE 0.1
#define NOTABLE_NS (50 * NS_PER_MS)

uint64_t cpu_time_stolen_ns(void)
{
    system_text line;
    system_read(&line, "/proc/stat");
    char *rest = line.text + strcspn(line.text, " ");
    uint64_t ticks = 0;
    for (int column = 1; column <= STEAL_COLUMN; column++)
        ticks = strtoull(rest, &rest, 10);
    return process_ticks_to_ns(ticks);
}

/* An event's time passes only while one of its threads is on a CPU. */
static uint64_t observed_ns(const cpu_evidence *evidence)
{
    if (evidence->plan->uses_timers)
        return evidence->survey->user_ns;
    size_t cover[MACHINE_MAX_CORES];
    uint64_t whole_ns = 0;
    for (size_t i = plan_cover_cpus(evidence->plan, cover); i-- > 0;)
        whole_ns += evidence->totals[cover[i]].enabled_ns;
    return whole_ns;
}

/* The first, as in the survey. NULL if there is none, or it cannot tell the modes apart. */
static const struct perf_event_attr *find_clock(const cpu_evidence *evidence)
{
    const event_plan *plan = evidence->plan;
    if (plan->uses_timers || !(evidence->survey->user_ns + evidence->survey->system_ns))
        return NULL;
    for (size_t i = 0; i < plan->events.specs.count; i++) {
        if (res_perf_is_clock(&plan->events.specs.items[i].attr))
            return &plan->events.specs.items[i].attr;
    }
    return NULL;
}

/* The kernel too splits a process's exact time by samples, which it takes at each tick. */
static double estimate_system_ns(const struct perf_event_attr *clock,
                                 const res_pipeline_survey *survey, double whole_ns)
{
    if (clock->exclude_kernel)
        return whole_ns - (double)survey->user_ns;
    if (clock->exclude_user)
        return (double)survey->system_ns;
    return whole_ns * (double)survey->system_ns / (double)(survey->user_ns + survey->system_ns);
}

void cpu_time_complete(res_run_outcome *outcome, const cpu_evidence *evidence,
                       const res_listener *notes)
{
    /* wait4 is exact for a command that started no other process. */
    bool is_command = outcome->flags & RES_RUN_EXITED;
    if (is_command && !evidence->is_all_there_is &&
        evidence->survey->running.count + evidence->survey->ended.count == 1)
        return;
    uint64_t whole_ns = observed_ns(evidence);
    double whole = (double)whole_ns;
    double missing = whole - (double)(outcome->user_ns + outcome->system_ns);
    /* The events' time includes what was stolen, which /proc counts in whole ticks. */
    double stolen = fmin((double)evidence->stolen_ns, MOST_STOLEN_SHARE * whole) +
                    (double)(is_command ? process_ticks_to_ns(1) : 0);
    if (!evidence->is_all_there_is && missing <= NOISE_SHARE * whole + stolen)
        return;
    const struct perf_event_attr *clock = find_clock(evidence);
    double system = clock ? estimate_system_ns(clock, evidence->survey, whole) : 0;
    outcome->system_ns += (uint64_t)fmin(fmax(system - (double)outcome->system_ns, 0), missing);
    outcome->user_ns = whole_ns - outcome->system_ns;
    const char *remedy = clock ? "the split between the two is estimated from the samples"
                               : "all of that CPU time counts as user time";
    bool saw_both_modes = clock && !clock->exclude_kernel && !clock->exclude_user;
    if (!saw_both_modes && missing > NOTABLE_NS && evidence->is_all_there_is)
        res_remark(notes, "the kernel gives no user and system time for part of a command, so %s",
                   remedy);
    else if (!saw_both_modes && missing > NOTABLE_NS && missing > NOTABLE_SHARE * whole)
        res_remark(notes,
                   "the kernel gave no user and system time for some orphans or children, so %s",
                   remedy);
}

void cpu_time_check_counts(const res_run_outcome *outcome, const cpu_evidence *evidence,
                           const res_listener *notes)
{
    uint64_t used_ns = outcome->user_ns + outcome->system_ns;
    uint64_t counted_ns = observed_ns(evidence);
    if (counted_ns && used_ns > 2 * counted_ns + NOTABLE_NS)
        res_remark(notes,
                   "the counts cover only %s of the CPU time: the kernel stops counting a process "
                   "that starts a set-user-ID or otherwise privileged program",
                   units_share((double)counted_ns, (double)used_ns).text);
}
