/* How often a comparison raises a false alarm or misses a regression, on resampled recordings. */
#include "support/handles.h"
#include "support/hash.h"
#include "support/text.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define RECORDINGS SOURCE_DIR "/../shared/corpus/runs/runs.tsv"
#define SLOWED_FUNCTION "_Z6targetm"
#define succeed(call) assert_int_equal(call, RES_OK)

/* The optimised build measures the rates. Sanitizers need only walk the same code. */
#ifdef __SANITIZE_ADDRESS__
enum { RESAMPLES = 20, MEASURES_RATES = false };
#else
enum { RESAMPLES = 1000, MEASURES_RATES = true };
#endif

enum { RUNS = 20, PERIOD_NS = 250000, MOST_SETS = 2, MOST_HOSTS = 2 };

static const struct {
    const char *name;
    double slowness;
} hosts[MOST_HOSTS] = {{"fast", 1}, {"slow", 1.3}};

/* Every run of one or two sets, on each host. */
typedef struct bench {
    res_result *result;
    res_catalog *catalog;
    uint32_t host_count;
    uint64_t draws;
    uint8_t sides[MOST_SETS * MOST_HOSTS * RUNS];
} bench;

static uint32_t run_of(const bench *b, uint32_t set, uint32_t host, uint32_t number)
{
    return (set * b->host_count + host) * RUNS + number;
}

static FILE *open_recordings(void)
{
    FILE *file = fopen(RECORDINGS, "re");
    if (!file && getenv("CI"))
        fail_msg("CI must not skip: ../shared is not beside the checkout");
    if (!file)
        skip();
    return file;
}

static uint32_t add_leaf(res_writer *writer, const char *path, const char *name)
{
    res_module module = {RES_SIZE(res_module), .path = path};
    res_function function = {RES_SIZE(res_function), .name = name};
    res_location location = {.flags = RES_LOCATION_NO_ADDRESS};
    res_frame frame = {""};
    uint32_t id;
    succeed(res_writer_add_module(writer, &module, &location.module, NULL));
    succeed(res_writer_add_function(writer, &function, &frame.function, NULL));
    succeed(res_writer_add_location(writer, &location, &frame, 1, &id, NULL));
    succeed(res_writer_add_stack(writer, 0, id, &id, NULL));
    return id;
}

static void add_set(res_writer *writer, const char *set, uint32_t host)
{
    FILE *file = open_recordings();
    res_run_info info = {RES_SIZE(res_run_info), .host = hosts[host].name};
    res_event event = {RES_SIZE(res_event), .name = "cpu-clock", .unit = "nanoseconds"};
    uint32_t runs[RUNS];
    for (uint32_t i = 0, index; i < RUNS; i++) {
        succeed(res_writer_begin_run(writer, &info, &runs[i], NULL));
        succeed(res_writer_add_event(writer, runs[i], &event, &index, NULL));
    }
    for (char line[4096]; fgets(line, sizeof line, file);) {
        char *rest = line;
        if (!res_text_equals(strsep(&rest, "\t"), set))
            continue;
        long number = strtol(strsep(&rest, "\t"), NULL, 10);
        const char *module = strsep(&rest, "\t");
        const char *function = strsep(&rest, "\t");
        double samples = strtod(rest, NULL) * hosts[host].slowness;
        res_sum sum = {llround(samples * PERIOD_NS), (uint64_t)llround(samples),
                       .stack = add_leaf(writer, module, function)};
        assert_in_range(number, 1, RUNS);
        succeed(res_writer_add_sum(writer, runs[number - 1], 0, &sum, NULL));
    }
    for (uint32_t i = 0; i < RUNS; i++)
        succeed(res_writer_end_run(writer, runs[i], NULL, NULL));
    fclose(file);
}

static void bench_init(bench *b, const char *base, const char *other, uint32_t host_count)
{
    fclose(open_recordings());
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    *b = (bench){.host_count = host_count};
    succeed(res_writer_create_in_memory("recordings", NULL, &writer, NULL));
    for (uint32_t i = 0; i < (other ? 2 : 1) * host_count; i++)
        add_set(writer, i < host_count ? base : other, i % host_count);
    succeed(res_writer_take_result(writer, &b->result, NULL));
    succeed(res_catalog_create(b->result, NULL, &b->catalog, NULL));
}

static void bench_deinit(bench *b)
{
    res_catalog_destroy(b->catalog);
    res_result_close(b->result);
}

static uint32_t draw(bench *b, uint32_t limit)
{
    b->draws++;
    return (uint32_t)(res_hash_bytes(&b->draws, sizeof b->draws, 0) % limit);
}

static void shuffle(bench *b, uint32_t *numbers, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = draw(b, i + 1);
        numbers[i] = i;
        numbers[i] = numbers[other];
        numbers[other] = i;
    }
}

/* Deals pairs of neighbouring runs to the two sides at random. */
static void deal_identical(bench *b, uint32_t runs_a_side)
{
    uint32_t pairs[RUNS / 2];
    shuffle(b, pairs, RUNS / 2);
    for (uint32_t i = 0; i < runs_a_side; i++) {
        uint32_t first = run_of(b, 0, i % b->host_count, 2 * pairs[i]);
        uint32_t flip = draw(b, 2);
        b->sides[first + flip] = RES_SIDE_BASE;
        b->sides[first + 1 - flip] = RES_SIDE_NEW;
    }
}

/* Takes runs that were recorded back to back, one of each set. */
static void deal_regression(bench *b, uint32_t runs_a_side)
{
    uint32_t numbers[RUNS];
    shuffle(b, numbers, RUNS);
    for (uint32_t i = 0; i < runs_a_side; i++) {
        b->sides[run_of(b, 0, i % b->host_count, numbers[i])] = RES_SIDE_BASE;
        b->sides[run_of(b, 1, i % b->host_count, numbers[i])] = RES_SIDE_NEW;
    }
}

static bool is_alarm(const res_change *change)
{
    return change->verdict == RES_VERDICT_SLOWER || change->verdict == RES_VERDICT_FASTER;
}

static bool is_the_regression(const res_change *change)
{
    return change->verdict == RES_VERDICT_SLOWER &&
           res_text_equals(change->row->name, SLOWED_FUNCTION);
}

/* The resamples in which some row is `wanted`. */
static uint32_t count_findings(bench *b, void (*deal)(bench *, uint32_t), uint32_t runs_a_side,
                               bool (*wanted)(const res_change *))
{
    uint32_t findings = 0;
    for (uint32_t resample = 0; resample < RESAMPLES; resample++) {
        RES_SCOPED(res_comparison_destroy_scoped) res_comparison *comparison = NULL;
        memset(b->sides, RES_SIDE_NEITHER, sizeof b->sides);
        deal(b, runs_a_side);
        succeed(res_comparison_create(b->catalog, 0, b->sides, NULL, &comparison, NULL));
        const res_compare_design *design = res_comparison_design(comparison);
        assert_int_equal(design->runs[RES_SIDE_NEW], runs_a_side);
        assert_int_equal(design->block_count, b->host_count);
        assert_true(design->tested_rows > 10);
        size_t row = 0;
        while (res_comparison_row(comparison, row) && !wanted(res_comparison_row(comparison, row)))
            row++;
        findings += row < res_comparison_row_count(comparison);
    }
    print_message("%u host(s), %u runs a side: %.1f%%\n", b->host_count, runs_a_side,
                  100.0 * findings / RESAMPLES);
    return findings;
}

static void check_rate(uint32_t findings, uint32_t lowest_percent, uint32_t highest_percent)
{
    if (MEASURES_RATES)
        assert_in_range(100 * findings, lowest_percent * RESAMPLES, highest_percent * RESAMPLES);
}

/* RESULT_FULL tries every number of runs; otherwise only a few, with as many resamples. */
static bool is_full(void)
{
    return getenv("RESULT_FULL");
}

static void check_false_alarms(const char *set, uint32_t usual_runs)
{
    for (uint32_t host_count = 1; host_count <= (is_full() ? MOST_HOSTS : 1); host_count++) {
        bench b;
        bench_init(&b, set, NULL, host_count);
        for (uint32_t runs = 2; runs <= RUNS / 2; runs++) {
            if (is_full() ? host_count == 1 || runs % 5 == 0 : runs == usual_runs)
                check_rate(count_findings(&b, deal_identical, runs, is_alarm), 0, 5);
        }
        bench_deinit(&b);
    }
}

static void identical_cpp_runs_rarely_differ(void **state)
{
    (void)state;
    check_false_alarms("cpp-base", 3);
}

static void identical_python_runs_rarely_differ(void **state)
{
    (void)state;
    check_false_alarms("python", 2);
}

static void a_tenth_more_work_is_found(void **state)
{
    (void)state;
    for (uint32_t host_count = 1; host_count <= MOST_HOSTS; host_count++) {
        bench b;
        bench_init(&b, "cpp-base", "cpp-slower", host_count);
        for (uint32_t runs = 2; runs <= 4 && host_count == 1 && is_full(); runs++)
            check_rate(count_findings(&b, deal_regression, runs, is_the_regression), 1, 100);
        check_rate(count_findings(&b, deal_regression, 5, is_the_regression), 85, 100);
        if (is_full())
            check_rate(count_findings(&b, deal_regression, 10, is_the_regression), 99, 100);
        bench_deinit(&b);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(identical_cpp_runs_rarely_differ),
                                       cmocka_unit_test(identical_python_runs_rarely_differ),
                                       cmocka_unit_test(a_tenth_more_work_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
