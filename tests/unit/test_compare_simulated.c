/* How often a comparison raises a false alarm or misses a change, on runs with known noise. */
#include "support/handles.h"
#include "support/hash.h"
#include "support/text.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define succeed(call) assert_int_equal(call, RES_OK)

/* The optimised build measures the rates. Sanitizers need only walk the same code. */
#ifdef __SANITIZE_ADDRESS__
enum { TRIALS = 10, MEASURES_RATES = false };
#else
enum { TRIALS = 2000, MEASURES_RATES = true };
#endif

enum { MOST_FUNCTIONS = 7, MOST_RUNS = 64, PERIOD_NS = 10000 };

/* What rdiff leaves for the first event of a recording. */
static const double FIRST_EVENT_SHARE = 0.8;

typedef struct program {
    const char *name;
    double ms[MOST_FUNCTIONS];
    double noise_percent[MOST_FUNCTIONS]; /* the standard deviation of two runs' difference */
    double drift_percent;                 /* the same for all functions at once */
} program;

static const program dominated = {"one dominant function", {980, 20}, {7, 2}};
static const program shaken = {"one noise for all", {500, 300, 150, 50}, {1, 1, 1, 1}, 10};
/* Like a small benchmark and like xz, when they take turns. */
static const program mixed = {"mixed", {76, 315, 45, 80, 5, 6}, {1.6, 1.5, 2, 1.5, 25, 20}};
static const program cache_bound = {
    "cache-bound", {76, 315, 45, 80, 5, 6}, {1.6, 5.5, 2, 1.5, 25, 20}};
static const program packer = {"packer", {150, 150, 80, 37, 9, 8, 8}, {3, 3, 4, 6, 20, 20, 20}};

typedef struct simulation {
    const program *program;
    uint32_t runs;             /* in each group */
    bool is_paired;            /* the partners share a machine's speed, which varies widely */
    uint32_t slowed_functions; /* the first so many do 5% more work on the new side */
    const char *wanted;        /* the row that should be slower; NULL counts any verdict */
    double error_share;
    uint32_t groups; /* 0 for two sides; those from the middle on, or the last, are changed */
    bool is_series;
    double scatter_percent; /* by which two groups differ, whatever their runs do */
    uint64_t draws;
} simulation;

static double draw_uniform(simulation *s)
{
    s->draws++;
    return ldexp((double)(res_hash_bytes(&s->draws, sizeof s->draws, 0) >> 11) + 0.5, -53);
}

/* A factor for one run, so that two runs differ by `percent`. */
static double draw_factor(simulation *s, double percent)
{
    double radius = sqrt(-2 * log(draw_uniform(s)));
    return 1 + radius * cos(2 * M_PI * draw_uniform(s)) * percent / 100 / M_SQRT2;
}

static void add_run(simulation *s, res_writer *writer, uint32_t number, double slowness,
                    bool is_changed)
{
    static const char *const names[MOST_FUNCTIONS] = {"a", "b", "c", "d", "e", "f", "g"};
    char pair[16];
    snprintf(pair, sizeof pair, "%u", number);
    res_run_info info = {RES_SIZE(res_run_info)};
    res_event cpu = {RES_SIZE(res_event), .name = "cpu-clock", .unit = "nanoseconds"};
    uint32_t run;
    uint32_t event;
    succeed(res_writer_begin_run(writer, &info, &run, NULL));
    succeed(res_writer_add_event(writer, run, &cpu, &event, NULL));
    if (s->is_paired)
        succeed(res_writer_add_property(writer, run, RES_PROPERTY_PAIR, pair, NULL));
    slowness *= draw_factor(s, s->program->drift_percent);
    for (uint32_t i = 0; i < MOST_FUNCTIONS && s->program->ms[i] > 0; i++) {
        double ns =
            1e6 * s->program->ms[i] * slowness * draw_factor(s, s->program->noise_percent[i]);
        ns *= is_changed && i < s->slowed_functions ? 1.05 : 1;
        res_sum sum = {llround(ns), (uint64_t)llround(fabs(ns) / PERIOD_NS) + 1};
        succeed(res_writer_add_named_stack(writer, &(res_call){names[i]}, 1, &sum.stack, NULL));
        succeed(res_writer_add_sum(writer, run, event, &sum, NULL));
    }
    succeed(res_writer_end_run(writer, run, NULL, NULL));
}

static uint32_t changed_group(const simulation *s)
{
    return !s->groups ? 1 : s->is_series ? s->groups / 2 : s->groups - 1;
}

static bool is_finding(const simulation *s, const res_change *change)
{
    if (!s->wanted)
        return change->verdict == RES_VERDICT_SLOWER || change->verdict == RES_VERDICT_FASTER;
    return change->verdict == RES_VERDICT_SLOWER &&
           (!s->groups || change->group == changed_group(s)) &&
           res_text_equals(change->row->name, s->wanted);
}

static bool trial_finds(simulation *s)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_SCOPED(res_catalog_destroy_scoped) res_catalog *catalog = NULL;
    RES_SCOPED(res_comparison_destroy_scoped) res_comparison *comparison = NULL;
    uint8_t sides[MOST_RUNS];
    uint32_t groups[MOST_RUNS];
    uint32_t group_count = s->groups ? s->groups : 2;
    succeed(res_writer_create_in_memory("simulation", NULL, &writer, NULL));
    double levels[MOST_RUNS];
    for (uint32_t i = 0; i < group_count; i++)
        levels[i] = s->scatter_percent > 0 ? draw_factor(s, s->scatter_percent) : 1;
    for (uint32_t number = 0, run = 0; number < s->runs; number++) {
        double slowness = s->is_paired ? draw_factor(s, 10) : 1;
        for (uint32_t group = 0; group < group_count; group++, run++) {
            groups[run] = sides[run] = (uint8_t)group;
            add_run(s, writer, number, slowness * levels[group], group >= changed_group(s));
        }
    }
    succeed(res_writer_take_result(writer, &result, NULL));
    succeed(res_catalog_create(result, NULL, &catalog, NULL));
    res_compare_opts opts = {RES_SIZE(res_compare_opts), s->is_series ? RES_COMPARE_SERIES : 0};
    if (s->groups)
        succeed(res_comparison_create_for_groups(catalog, 0, groups, s->groups, &opts, &comparison,
                                                 NULL));
    else
        succeed(res_comparison_create(catalog, 0, sides, NULL, &comparison, NULL));
    if (s->error_share > 0)
        succeed(res_comparison_set_error_share(comparison, s->error_share, NULL));
    const res_compare_design *design = res_comparison_design(comparison);
    assert_int_equal(design->pairs, s->is_paired ? s->runs : 0);
    assert_true(design->tested_rows > 2);
    bool has_found = false;
    for (size_t i = 0; i < res_comparison_row_count(comparison); i++)
        has_found |= is_finding(s, res_comparison_row(comparison, i));
    return has_found;
}

static void check_rate(simulation s, uint32_t lowest_percent, uint32_t highest_percent)
{
    uint32_t findings = 0;
    for (uint32_t i = 0; i < TRIALS; i++)
        findings += trial_finds(&s);
    if (s.groups)
        print_message("%u groups%s of ", s.groups, s.is_series ? " in a series" : "");
    print_message("%s, %u %s: %.1f%%\n", s.program->name, s.runs, s.is_paired ? "pairs" : "runs",
                  100.0 * findings / TRIALS);
    if (MEASURES_RATES)
        assert_in_range(100 * findings, lowest_percent * TRIALS, highest_percent * TRIALS);
}

/* RESULT_FULL tries every shape of a sweep; otherwise only the first, with as many trials. */
static size_t shapes_to_try(size_t count)
{
    return getenv("RESULT_FULL") ? count : 1;
}

static void identical_sides_rarely_differ(void **state)
{
    (void)state;
    static const program *const programs[] = {&dominated, &shaken, &cache_bound};
    static const uint32_t runs[] = {2, 3, 5, 10};
    for (size_t p = 0; p < RES_COUNT_OF(programs); p++) {
        for (size_t i = 0; i < 2 * shapes_to_try(RES_COUNT_OF(runs)); i++)
            check_rate((simulation){programs[p], runs[i / 2], .is_paired = i % 2}, 0, 5);
    }
}

static void five_pairs_find_a_twentieth_more_work(void **state)
{
    (void)state;
    check_rate((simulation){&mixed, 5, true, 1, "a", FIRST_EVENT_SHARE}, 85, 100);
    check_rate((simulation){&cache_bound, 5, true, 1, "a", FIRST_EVENT_SHARE}, 85, 100);
    check_rate((simulation){&packer, 5, true, MOST_FUNCTIONS, "[total]", FIRST_EVENT_SHARE}, 85,
               100);
}

static void identical_groups_rarely_differ(void **state)
{
    (void)state;
    static const uint32_t shapes[][2] = {{3, 2}, {4, 5}, {8, 3}, {20, 1}};
    for (size_t i = 0; i < 2 * shapes_to_try(RES_COUNT_OF(shapes)); i++)
        check_rate((simulation){&cache_bound, shapes[i / 2][1], .groups = shapes[i / 2][0],
                                .is_series = i % 2},
                   0, 5);
}

/* These groups do differ. Judged by their runs alone, nearly all would. */
static void groups_that_all_scatter_seldom_stand_out(void **state)
{
    (void)state;
    for (int is_series = 0; is_series < 2; is_series++)
        check_rate(
            (simulation){&mixed, 3, .groups = 8, .is_series = is_series, .scatter_percent = 5}, 0,
            5);
}

static void the_changed_group_is_named(void **state)
{
    (void)state;
    check_rate((simulation){&mixed, 3, false, 1, "a", FIRST_EVENT_SHARE, 8, true}, 85, 100);
    check_rate((simulation){&mixed, 3, false, 1, "a", FIRST_EVENT_SHARE, 8, false}, 85, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(identical_sides_rarely_differ),
                                       cmocka_unit_test(five_pairs_find_a_twentieth_more_work),
                                       cmocka_unit_test(identical_groups_rarely_differ),
                                       cmocka_unit_test(groups_that_all_scatter_seldom_stand_out),
                                       cmocka_unit_test(the_changed_group_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
