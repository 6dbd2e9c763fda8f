#include "rcollect/events/counter_test.h"

#include "common/grid.h"
#include "common/units.h"
#include "rcollect/events/counters.h"
#include "rcollect/events/perf_event_open.h"
#include "rcollect/events/sysfs_events.h"
#include "rcollect/system.h"
#include "support/text.h"

#include <math.h>
#include <sched.h>

enum {
    ROUNDS = 100000000,
    ROUND_INSTRUCTIONS = 5, /* one of which is a branch */
    MOST_IPC = 8,
    MOST_CYCLES_PER_INSTRUCTION = 20,
    SAMPLE_HZ = 1000
};

#define COUNT_TOLERANCE 0.01
#define SHARE_TOLERANCE 0.05

#if defined(__x86_64__)
#define LOOP "1: add %0, %1; add %0, %1; add %0, %1; sub $1, %0; jnz 1b"
#elif defined(__aarch64__)
#define LOOP "1: add %1, %1, %0; add %1, %1, %0; add %1, %1, %0; subs %0, %0, #1; b.ne 1b"
#else
#define LOOP ""
#endif

static void run_loop(void)
{
    uint64_t left = ROUNDS;
    uint64_t sum = 0;
    __asm__ volatile(LOOP : "+r"(left), "+r"(sum) : : "cc");
}

typedef struct core_test {
    const machine_traits *machine;
    size_t core;
    grid figures;
    bool has_failed;
} core_test;

static void core_test_deinit(core_test *t)
{
    grid_deinit(&t->figures);
}

/* ---- Measuring ---- */

/* One run of the loop, with the events of some options. */
typedef struct measurement {
    collect_options options;
    event_plan plan;
    ring_set rings;
    counter_set counters;
    res_counter *totals;
    double samples;
    double cpu_ns;
} measurement;

static void measurement_deinit(measurement *m)
{
    counters_close(&m->counters);
    rings_close(&m->rings);
    plan_deinit(&m->plan);
    options_deinit(&m->options);
    free(m->totals);
}

static void count_sample(void *samples, const ring_notice *notice)
{
    *(double *)samples += notice->type == PERF_RECORD_SAMPLE;
}

static res_status measure(measurement *m, res_error *err)
{
    m->options.scope = SCOPE_PROCESS;
    m->options.sampler = SAMPLER_PERF;
    m->options.stacks = STACKS_NONE;
    m->options.omits_switches = true;
    RES_TRY(plan_init(&m->plan, &m->options, err));
    RES_TRY(res_allocate(&m->totals, m->plan.events.specs.count, err));
    m->counters = (counter_set){&m->plan, m->options.only_counts ? NULL : &m->rings};
    if (m->counters.rings)
        RES_TRY(rings_open(&m->counters.rings, 1, &m->plan, &(res_ids){0}, err));
    RES_TRY(counters_open(&m->counters, KERNEL_SELF, err));
    uint64_t start_ns = system_now_ns(CLOCK_THREAD_CPUTIME_ID);
    counters_switch_events(&m->counters, true);
    run_loop();
    counters_switch_events(&m->counters, false);
    m->cpu_ns = (double)(system_now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    rings_follow(&m->rings, system_now_ns(CLOCK_MONOTONIC), count_sample, &m->samples);
    uint64_t lost;
    return counters_read(&m->counters, m->totals, &lost, err);
}

/* `name` is a generic event, which is taken in user mode on the kind of core under test. */
static res_status measure_event(const core_test *t, const char *name, measurement *m,
                                res_error *err)
{
    char text[128];
    if (machine_is_hybrid(t->machine))
        snprintf(text, sizeof text, "%s/%s/u", t->machine->cores[t->core].pmu, name);
    else
        snprintf(text, sizeof text, "%s:u", name);
    RES_TRY(res_vec_push(&m->options.events, text, err));
    return measure(m, err);
}

/* ---- Judging ---- */

static void add_verdict(core_test *t, const char *name, const char *measured, const char *expected,
                        bool is_right)
{
    grid_add(&t->figures, name);
    grid_add(&t->figures, measured);
    grid_add(&t->figures, expected);
    grid_add(&t->figures, is_right ? "ok" : "WRONG");
    t->has_failed |= !is_right;
}

static void add_refusal(core_test *t, const char *name, const res_error *refusal)
{
    grid_add(&t->figures, name);
    grid_add(&t->figures, "");
    grid_add(&t->figures, "");
    grid_addf(&t->figures, "not tested: %s", refusal->message);
}

static void judge_count(core_test *t, const char *name, double least, double most)
{
    RES_SCOPED(measurement_deinit) measurement m = {{.only_counts = true}};
    res_error refusal;
    if (measure_event(t, name, &m, &refusal) != RES_OK) {
        add_refusal(t, name, &refusal);
        return;
    }
    double count = (double)m.totals[0].value;
    char expected[128];
    snprintf(expected, sizeof expected, "%s to %s", units_count(least).text,
             units_count(most).text);
    add_verdict(t, name, units_count(count).text, expected, count >= least && count <= most);
}

/* Some guests have counters, but get no interrupts from them. */
static void judge_samples(core_test *t)
{
    static const char name[] = "samples of cycles";
    RES_SCOPED(measurement_deinit) measurement m = {{.frequency_hz = SAMPLE_HZ}};
    res_error refusal;
    if (measure_event(t, "cycles", &m, &refusal) != RES_OK) {
        add_refusal(t, name, &refusal);
        return;
    }
    /* The kernel needs a few ticks to find the period. */
    double least = ceil(m.cpu_ns / NS_PER_SECOND * SAMPLE_HZ / 4);
    char expected[128];
    snprintf(expected, sizeof expected, "%s or more", units_count(least).text);
    add_verdict(t, name, units_count(m.samples).text, expected, m.samples >= least);
}

/* The loop is the same throughout, so counts that were scaled up need no common base. */
static void fill_values(const core_test *t, const measurement *m, const analysis_variant *variant,
                        double *values)
{
    for (size_t i = 0; i < VALUE_COUNT; i++)
        values[i] = i < variant->events.count && variant->events.items[i].is_correction ? 0 : NAN;
    for (size_t i = 0; i < m->plan.events.specs.count; i++) {
        const event_spec *spec = &m->plan.events.specs.items[i];
        if (m->totals[i].running_ns &&
            (!spec->core || res_text_equals(spec->core, t->machine->cores[t->core].pmu)))
            values[spec->source - variant->events.items] = (double)m->totals[i].value;
    }
    for (size_t i = 0; i < variant->metrics.count; i++)
        values[VALUE_METRICS + i] = res_formula_evaluate(variant->metrics.items[i].formula, values);
}

static res_status judge_shares(core_test *t, res_error *err)
{
    RES_SCOPED(measurement_deinit) measurement m = {{.only_counts = true}};
    RES_TRY(analysis_open(&m.options.analysis, "uarch", err));
    res_error refusal;
    if (measure(&m, &refusal) != RES_OK) {
        add_refusal(t, "top-down shares", &refusal);
        return RES_OK;
    }
    const analysis_variant *variant = m.plan.core_variants[t->core];
    if (!variant)
        return RES_OK;
    double values[VALUE_COUNT];
    fill_values(t, &m, variant, values);
    double sum = 0;
    bool has_shares = false;
    for (size_t i = 0; i < variant->metrics.count; i++) {
        double share = values[VALUE_METRICS + i];
        if (variant->metrics.items[i].unit != UNIT_SHARE)
            continue;
        add_verdict(t, variant->metrics.items[i].title,
                    isnan(share) ? "none" : units_share(share, 1).text, "0 to 100%",
                    share >= -SHARE_TOLERANCE && share <= 1 + SHARE_TOLERANCE);
        sum += share;
        has_shares = true;
    }
    if (has_shares)
        add_verdict(t, "all shares", isnan(sum) ? "none" : units_share(sum, 1).text, "95 to 105%",
                    fabs(sum - 1) <= SHARE_TOLERANCE);
    return RES_OK;
}

/* ---- Each kind of core ---- */

/* False if this process may run on no CPU of that kind. */
static bool move_to_core(const char *pmu, const cpu_set_t *allowed)
{
    system_text list;
    RES_AUTO_VEC res_ids cpus = {0};
    cpu_set_t wanted = {0};
    if (event_read_pmu(&list, "/sys", pmu, ".", "cpus") &&
        system_parse_ranges(list.text, &cpus, NULL) == RES_OK) {
        for (size_t i = 0; i < cpus.count; i++)
            CPU_SET(cpus.items[i], &wanted);
    }
    CPU_AND(&wanted, &wanted, allowed);
    return sched_setaffinity(0, sizeof wanted, &wanted) == 0;
}

static res_status test_core(core_test *t, res_error *err)
{
    char title[96];
    bool is_hybrid = machine_is_hybrid(t->machine);
    snprintf(title, sizeof title, "A known loop%s%s", is_hybrid ? " on " : "",
             is_hybrid ? t->machine->cores[t->core].pmu : "");
    const grid_column columns[] = {
        {title, GRID_TEXT}, {"Measured", GRID_FIGURE}, {"Must be", GRID_TEXT}, {"", GRID_TEXT}};
    grid_add_columns(&t->figures, columns, RES_COUNT_OF(columns));
    const double instructions = (double)ROUNDS * ROUND_INSTRUCTIONS;
    judge_count(t, "instructions", instructions * (1 - COUNT_TOLERANCE),
                instructions * (1 + COUNT_TOLERANCE));
    judge_count(t, "branches", ROUNDS * (1 - COUNT_TOLERANCE), ROUNDS * (1 + COUNT_TOLERANCE));
    judge_count(t, "cycles", instructions / MOST_IPC, instructions * MOST_CYCLES_PER_INSTRUCTION);
    judge_samples(t);
    RES_TRY(judge_shares(t, err));
    putchar('\n');
    return grid_print_text(&t->figures, stdout, err);
}

res_status counter_test_run(const machine_traits *machine, bool *has_passed, res_error *err)
{
    if (!*LOOP) {
        puts("\nThe test of the counters takes x86-64 or AArch64.");
        return RES_OK;
    }
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    bool is_hybrid = machine_is_hybrid(machine);
    for (size_t core = 0; core < (is_hybrid ? machine->core_count : 1); core++) {
        RES_SCOPED(core_test_deinit) core_test t = {machine, core};
        if (is_hybrid && !move_to_core(machine->cores[core].pmu, &allowed))
            printf("\n%s was not tested: this process may run on none of its CPUs.\n",
                   machine->cores[core].pmu);
        else
            RES_TRY(test_core(&t, err));
        *has_passed &= !t.has_failed;
    }
    if (!*has_passed)
        puts("\nDo not trust the counters here. Please report this output.");
    return RES_OK;
}
