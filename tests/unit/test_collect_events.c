/* rcollect's event syntax, against a made-up sysfs; its queue; and the scaling of counts. */
#include "fixtures.h"

#include "rcollect/events/counters.h"

#define PMU "bus/event_source/devices/"

static const char sysfs[] = ".";

static const res_pair files[] = {{PMU "cpu/type", "4"},
                                 {PMU "cpu/format/event", "config:0-7,32-35"},
                                 {PMU "cpu/format/umask", "config:8-15"},
                                 {PMU "cpu/format/inv", "config:23"},
                                 {PMU "cpu/format/ldlat", "config1:0-15"},
                                 {PMU "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
                                 {PMU "cpu/events/open-ended", "event=0x2,umask=?"},
                                 {PMU "imc_0/type", "20"},
                                 {PMU "imc_0/cpumask", "0,8"},
                                 {PMU "imc_0/format/event", "config:0-7"},
                                 {PMU "imc_0/events/reads", "event=0x04"},
                                 {PMU "imc_0/events/reads.unit", "MiB"},
                                 {PMU "imc_1/type", "21"},
                                 {PMU "imc_1/format/event", "config:0-7"},
                                 {PMU "imc_1/events/reads", "event=0x05"},
                                 {"kernel/tracing/events/sched/sched_switch/id", "316"},
                                 {"kernel/tracing/events/sched/sched_wakeup/id", "318"}};

static int make_sysfs(void **state)
{
    assert_int_equal(fixture_enter_folder(state), 0);
    for (size_t i = 0; i < RES_COUNT_OF(files); i++) {
        char line[64];
        snprintf(line, sizeof line, "%s\n", files[i].value);
        fixture_put_text(files[i].key, line);
    }
    return 0;
}

static event_list parsed(const char *text, size_t count)
{
    event_list list = {.sysfs = sysfs};
    res_error err;
    if (event_list_parse(&list, text, &err) != RES_OK)
        fail_msg("%s", err.message);
    assert_int_equal(list.specs.count, count);
    return list;
}

static void test_encodings(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint32_t type;
        uint64_t config;
        uint64_t config1;
    } cases[] = {{"cycles", 0, 0},
                 {"Instructions", 0, 1},
                 {"branch-misses", 0, 5},
                 {"ref-cycles:u", 0, 9},
                 {"task-clock", 1, 1},
                 {"cs", 1, 3},
                 {"major-faults", 1, 6},
                 {"L1-dcache-loads", 3, 0},
                 {"L1-dcache-load-misses", 3, 0x10000},
                 {"LLC-store-misses", 3, 0x10102},
                 {"dTLB-prefetches", 3, 0x203},
                 {"branch-load-misses", 3, 0x10005},
                 {"l1i-misses", 3, 0x10001},
                 {"r1a0", 4, 0x1a0},
                 {"cpu/r1a0/", 4, 0x1a0},
                 {"cpu/event=0x1a0,umask=0x1e/", 4, 0x100001ea0},
                 {"cpu/event=14, umask=1, inv/k", 4, 0x80010e},
                 {"cpu/config=0x3c,config1=7/", 4, 0x3c, 7},
                 {"mem-loads", 4, 0x1cd, 3},
                 {"mem-loads:pp", 4, 0x1cd, 3},
                 {"cpu/ldlat=30,mem-loads/", 4, 0x1cd, 30},
                 {"cpu/open-ended,umask=3/", 4, 0x302},
                 {"imc_1/reads/", 21, 5},
                 {"sched:sched_switch", 2, 316},
                 {"sched:sched_wakeup:k", 2, 318}};
    for (size_t i = 0; i < RES_COUNT_OF(cases); i++) {
        RES_SCOPED(event_list_deinit) event_list list = parsed(cases[i].text, 1);
        assert_string_equal(list.specs.items[0].name, cases[i].text);
        assert_int_equal(list.specs.items[0].attr.type, cases[i].type);
        assert_int_equal(list.specs.items[0].attr.config, cases[i].config);
        assert_int_equal(list.specs.items[0].attr.config1, cases[i].config1);
    }
}

static void test_modifiers_and_common_terms(void **state)
{
    (void)state;
    RES_SCOPED(event_list_deinit)
    event_list list =
        parsed("cycles:upp, cpu/event=1,period=1000,name=mine/kD,cs/freq=50/,r1:P", 4);
    const event_spec *specs = list.specs.items;
    assert_true(specs[0].attr.exclude_kernel && specs[0].attr.exclude_hv);
    assert_false(specs[0].attr.exclude_user);
    assert_int_equal(specs[0].attr.precise_ip, 2);
    assert_string_equal(specs[1].name, "mine");
    assert_true(specs[1].attr.exclude_user && specs[1].attr.pinned && !specs[1].attr.freq);
    assert_int_equal(specs[1].attr.sample_period, 1000);
    assert_true(specs[2].attr.freq && !specs[2].has_modes);
    assert_int_equal(specs[2].attr.sample_freq, 50);
    assert_true(specs[3].wants_highest_precision);
}

static void test_names_leave_rates_out(void **state)
{
    (void)state;
    RES_SCOPED(event_list_deinit)
    event_list list = parsed("cs/freq=50/,cycles/period=9/u,cpu/event=1,period=9,inv/k", 3);
    assert_string_equal(list.specs.items[0].name, "cs");
    assert_string_equal(list.specs.items[1].name, "cycles:u");
    assert_string_equal(list.specs.items[2].name, "cpu/event=1,inv/k");
}

static void test_groups(void **state)
{
    (void)state;
    RES_SCOPED(event_list_deinit)
    event_list list = parsed("{cycles,cpu/event=1,umask=2/,faults:k}:Su,cs,{r1,r2}", 6);
    static const char *const names[] = {
        "cycles:u", "cpu/event=1,umask=2/u", "faults:ku", "cs", "r1", "r2"};
    static const uint32_t groups[] = {1, 1, 1, 0, 2, 2};
    for (size_t i = 0; i < list.specs.count; i++) {
        assert_string_equal(list.specs.items[i].name, names[i]);
        assert_int_equal(list.specs.items[i].group, groups[i]);
        assert_int_equal(list.specs.items[i].attr.exclude_kernel, i < 2);
        assert_false(list.specs.items[i].attr.exclude_user);
    }
    assert_int_equal(event_list_group_size(&list, 0), 3);
    assert_int_equal(event_list_group_size(&list, 3), 1);
}

static void test_one_name_for_several_events(void **state)
{
    (void)state;
    RES_SCOPED(event_list_deinit) event_list list = parsed("reads,sched:*", 4);
    assert_string_equal(list.specs.items[0].name, "imc_0/reads/");
    assert_string_equal(list.specs.items[0].cpus, "0,8");
    assert_int_equal(list.specs.items[1].attr.type, 21);
    assert_string_equal(list.specs.items[3].name, "sched:sched_wakeup");
}

static void test_refusals(void **state)
{
    (void)state;
    static const res_pair cases[] = {{"cycles,cycels", "cycels: unknown event"},
                                     {"L1-dcache-", "unknown event"},
                                     {"r12345678123456781", "unknown event"},
                                     {"reads.unit", "unknown event"},
                                     {"cycles:x", "the modifiers are"},
                                     {"{cycles,cs}:x", "the modifiers are"},
                                     {"cycles:pppp", "the highest precision"},
                                     {"gpu/event=1/", "no PMU named gpu"},
                                     {"cpu/event=1", "lack the closing /"},
                                     {"cpu/evnt=1/", "no term 'evnt'"},
                                     {"cpu/umask=0x100/", "umask does not fit in 8 bits"},
                                     {"cpu/event=-1/", "event takes a number"},
                                     {"cpu/open-ended/", "needs the term umask="},
                                     {"cycles/period=0/", "period must be above 0"},
                                     {"sched:nothing", "unknown tracepoint"},
                                     {"{cycles,cs", "expected"},
                                     {"{cycles,{cs}}", "expected"},
                                     {"cycles}", "expected"},
                                     {"{}", "expected"},
                                     {"cycles,,cs", "expected"}};
    for (size_t i = 0; i < RES_COUNT_OF(cases); i++) {
        RES_SCOPED(event_list_deinit) event_list list = {.sysfs = sysfs};
        res_error err = {0};
        if (event_list_parse(&list, cases[i].key, &err) == RES_OK ||
            !strstr(err.message, cases[i].value))
            fail_msg("%s gave '%s'", cases[i].key, err.message);
    }
}

static void test_multiplexed_counts_are_scaled(void **state)
{
    (void)state;
    res_counter scaled = counters_scale((res_counter){3000000000000, 8000000000, 2000000000});
    assert_int_equal(scaled.value, 12000000000000);
    assert_int_equal(scaled.running_ns * 4, scaled.enabled_ns);
    assert_int_equal(counters_scale((res_counter){INT64_MAX - 1, 5, 5}).value, INT64_MAX - 1);
    assert_int_equal(counters_scale((res_counter){0, 5, 0}).value, 0);
}

static void test_a_full_queue_drops_samples_and_keeps_maps(void **state)
{
    (void)state;
    enum { SIZE = 1 << 15, ATTEMPTS = 10000 };
    RES_SCOPED(queue_deinit) record_queue queue = RECORD_QUEUE_INIT;
    size_t taken = 0;
    queue_begin_round(&queue);
    for (size_t i = 0; i < ATTEMPTS; i++)
        taken += queue_claim(&queue, PERF_RECORD_SAMPLE, SIZE) != NULL;
    assert_non_null(queue_claim(&queue, PERF_RECORD_MMAP2, SIZE));
    queue_end_round(&queue);
    assert_in_range(taken, 1, (128 << 20) / SIZE);
    assert_int_equal(queue.dropped, ATTEMPTS - taken);
    queue_close(&queue);
    RES_AUTO_VEC res_bytes batch = {0};
    assert_true(queue_take(&queue, &batch));
    assert_int_equal(batch.count, (taken + 1) * SIZE + sizeof(struct perf_event_header));
    assert_false(queue_take(&queue, &batch));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_encodings),
        cmocka_unit_test(test_modifiers_and_common_terms),
        cmocka_unit_test(test_names_leave_rates_out),
        cmocka_unit_test(test_groups),
        cmocka_unit_test(test_one_name_for_several_events),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_multiplexed_counts_are_scaled),
        cmocka_unit_test(test_a_full_queue_drops_samples_and_keeps_maps)};
    return cmocka_run_group_tests(tests, make_sysfs, fixture_leave_folder);
}
