#include "rcollect/events/check.h"

#include "common/cli.h"
#include "rcollect/events/attrs.h"
#include "rcollect/events/counter_test.h"
#include "rcollect/events/perf_event_open.h"
#include "rcollect/events/sysfs_events.h"
#include "support/formatting.h"
#include "support/text.h"

#include <stdio.h>
#include <sys/utsname.h>

RES_PRINTF(2) static void print_line(const char *label, const char *format, ...)
{
    char text[2048];
    RES_FORMAT_INTO(text, format);
    printf("%-15s%s\n", label, text);
}

static void print_machine(const machine_traits *machine)
{
    system_text model;
    struct utsname host;
    system_cpu_model(&model);
    uname(&host);
    print_line("Machine", "%s (%s), SMT %s, Linux %s", model.text, machine->cpu_id,
               machine->has_smt ? "on" : "off", host.release);
}

/* Each answer comes from the plan that a recording would make. */
static collect_options options_for(record_scope scope)
{
    return (collect_options){.scope = scope, .sampler = SAMPLER_PERF, .stacks = STACKS_FP};
}

/* False if perf events are not to be had at all. */
static bool print_scopes(void)
{
    res_error refusal;
    collect_options options = options_for(SCOPE_COMMAND);
    RES_SCOPED(plan_deinit) event_plan command = {0};
    if (plan_init(&command, &options, &refusal) != RES_OK) {
        print_line("Commands", "CPU time in user mode, by timers: %s", refusal.message);
        print_line("Anything else", "no: attaching, events and counters take perf_event_open");
        return false;
    }
    print_line("Commands", "%s",
               command.was_denied_kernel
                   ? "user mode only: the kernel takes kernel.perf_event_paranoid 1, or CAP_PERFMON"
                   : "user and kernel mode");
    options = options_for(SCOPE_SYSTEM);
    RES_SCOPED(plan_deinit) event_plan system = {0};
    if (plan_init(&system, &options, &refusal) == RES_OK)
        print_line("Whole machine", "yes");
    else
        print_line("Whole machine", "no: %s", refusal.message);
    print_line("Groups", "%s",
               attrs_can_read_groups(&command)
                   ? "a sample reads all events of its group"
                   : "each event takes its own samples, except with -a; Linux 6.12 reads them all");
    return true;
}

static void print_tracepoints(void)
{
    res_error refusal;
    collect_options options = options_for(SCOPE_COMMAND);
    const char *name = "sched:sched_switch";
    options.events = (cli_words){.items = &name, .count = 1};
    RES_SCOPED(plan_deinit) event_plan plan = {0};
    if (plan_init(&plan, &options, &refusal) == RES_OK)
        print_line("Tracepoints", "yes");
    else
        print_line("Tracepoints", "no: %s", refusal.message);
}

static void print_counters(const machine_traits *machine, const char *no_pmu)
{
    name_text pmus = {""};
    for (size_t i = 0; i < machine->core_count; i++)
        name_text_add(&pmus, machine->cores[i].pmu);
    if (no_pmu)
        print_line("Counters", "no: %s", no_pmu);
    else
        print_line("Counters", "%s%s", *pmus.text ? pmus.text : "yes",
                   machine->has_watchdog ? "; the kernel's watchdog holds one" : "");
}

static res_status print_analysis(const char *name, res_error *err)
{
    RES_SCOPED(options_deinit) collect_options options = options_for(SCOPE_COMMAND);
    RES_TRY(analysis_open(&options.analysis, name, err));
    options.only_counts = options.analysis.only_counts;
    RES_SCOPED(plan_deinit) event_plan plan = {0};
    res_error refusal;
    if (plan_init(&plan, &options, &refusal) != RES_OK) {
        print_line(name, "no: %s", refusal.message);
        return RES_OK;
    }
    name_text variants = {""};
    for (size_t i = 0; options.analysis.variants.count > 1 && i < MACHINE_MAX_CORES; i++) {
        if (plan.core_variants[i])
            name_text_add(&variants, plan.core_variants[i]->name);
    }
    print_line(name, "yes%s%s", *variants.text ? ", as " : "", variants.text);
    for (size_t i = 0; i < plan.notes.count; i++) {
        if (res_text_starts_with(plan.notes.items[i], name))
            print_line("", "it%s", plan.notes.items[i] + strlen(name));
    }
    return RES_OK;
}

res_status check_machine(bool *has_passed, res_error *err)
{
    static const char *const analyses[] = {"snapshot", "memory", "uarch"};
    const machine_traits machine = machine_detect("");
    print_machine(&machine);
    if (print_scopes()) {
        const char *no_pmu = kernel_explain_no_pmu();
        print_tracepoints();
        print_counters(&machine, no_pmu);
        for (size_t i = 0; !no_pmu && i < RES_COUNT_OF(analyses); i++)
            RES_TRY(print_analysis(analyses[i], err));
        if (no_pmu)
            print_line("Analyses", "hotspots, and snapshot and memory with software events");
        else
            RES_TRY(counter_test_run(&machine, has_passed, err));
    }
    return fflush(stdout) == 0 ? RES_OK : res_fail_errno(err, "standard output: cannot write");
}
