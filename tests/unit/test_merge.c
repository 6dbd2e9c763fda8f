/* Merging is exact, whatever the order and batching, and counts each run once. */
#include "fixtures.h"

enum { RUNS = 7, TRIALS = 25 };

static void close_all(res_result **results, size_t count)
{
    while (count)
        res_result_close(results[--count]);
}

/* Merges random batches of the inputs, then batches of those, until one is left. */
static res_result *merge_at_random(uint64_t seed, uint64_t *random, const char *collapse)
{
    res_result *parts[RUNS];
    for (uint32_t i = 0; i < RUNS; i++) {
        uint32_t place = fixture_random(random, i + 1);
        parts[i] = place < i ? parts[place] : NULL;
        parts[place] = fixture_result(seed + i, 1, 40);
    }
    for (uint32_t count = RUNS;;) {
        uint32_t size = 1 + fixture_random(random, count);
        uint32_t first = fixture_random(random, count - size + 1);
        /* Only the last merge must collapse; the others may. */
        const char *key = size == count || fixture_random(random, 2) ? collapse : NULL;
        res_result *merged;
        MUST(fixture_merge(parts + first, size, key, &merged, &err));
        close_all(parts + first, size);
        if (size == count)
            return merged;
        parts[first] = merged;
        memmove(parts + first + 1, parts + first + size, (count - first - size) * sizeof *parts);
        count -= size - 1;
    }
}

static void check_orders_and_batches(const char *collapse)
{
    uint64_t random = 0;
    for (uint64_t seed = 1; seed < (uint64_t)TRIALS * RUNS; seed += RUNS) {
        AUTO_RESULT res_result *together = fixture_result(seed, RUNS, 40);
        RES_AUTO_FREE char *expected = fixture_report(together, collapse != NULL);
        for (int order = 0; order < 3; order++) {
            AUTO_RESULT res_result *merged = merge_at_random(seed, &random, collapse);
            RES_AUTO_FREE char *found = fixture_report(merged, collapse != NULL);
            fixture_assert_same_text(found, expected);
            assert_false(res_run_has_timeline(res_result_run(merged, 0)));
        }
    }
}

static void any_order_and_batching_gives_the_same_report(void **state)
{
    (void)state;
    check_orders_and_batches(NULL);
}

static void collapsing_keeps_every_mean(void **state)
{
    (void)state;
    check_orders_and_batches("host");
    check_orders_and_batches("build,host");
}

static void a_collapsed_run_is_the_same_however_it_was_made(void **state)
{
    (void)state;
    uint64_t random = 0;
    AUTO_RESULT res_result *a = merge_at_random(3, &random, "all");
    AUTO_RESULT res_result *b = merge_at_random(3, &random, "all");
    const res_run *run = res_result_run(a, 0);
    size_t count;
    assert_null(res_result_run(a, 1));
    assert_string_equal(res_run_value(run, "run"), res_run_value(res_result_run(b, 0), "run"));
    res_run_members(run, &count);
    assert_int_equal(count, RUNS);
    assert_null(res_run_value(run, "build"));
    assert_int_equal(res_run_get_outcome(run)->lost_samples, RUNS);
    assert_int_equal(res_run_task_count(run), 1);
    assert_int_equal(res_run_task(run, 0)->count, 5 * RUNS);
    assert_int_equal(res_run_task(run, 0)->bucket_count, 3);
    const res_thread *threads = res_run_threads(run, &count);
    assert_int_equal(count, 3);
    assert_int_equal(threads[2].tid, RES_NO_ID);
}

static void a_run_met_twice_counts_once(void **state)
{
    (void)state;
    res_result *inputs[] = {fixture_result(1, 2, 40), fixture_result(2, 2, 40), NULL, NULL};
    AUTO_RESULT res_result *plain = NULL;
    AUTO_RESULT res_result *twice = NULL;
    MUST(fixture_merge(inputs, 2, NULL, &plain, &err));
    assert_int_equal(res_result_run_count(plain), 3);
    MUST(fixture_merge(inputs, 2, "all", &inputs[2], &err));
    MUST(fixture_merge(&plain, 1, "all", &inputs[3], &err));
    MUST(fixture_merge(inputs + 2, 2, NULL, &twice, &err));
    assert_int_equal(res_result_run_count(twice), 1);
    close_all(inputs, 4);
}

static void conflicts_are_refused_in_either_order(void **state)
{
    (void)state;
    res_result *runs[] = {fixture_result(1, 2, 40), fixture_result(2, 2, 40),
                          fixture_result(1, 1, 41), NULL, NULL};
    res_result *none;
    MUST(fixture_merge(&runs[0], 1, "all", &runs[3], &err));
    MUST(fixture_merge(&runs[1], 1, "all", &runs[4], &err));
    static const struct {
        size_t a;
        size_t b;
        const char *cause;
    } pairs[] = {{0, 2, "with different sums"}, {3, 4, "partly overlap"}, {3, 1, "partly overlap"}};
    for (size_t i = 0; i < 2 * RES_COUNT_OF(pairs); i++) {
        res_result *inputs[2];
        inputs[i % 2] = runs[pairs[i / 2].a];
        inputs[1 - i % 2] = runs[pairs[i / 2].b];
        MUST_FAIL(RES_E_MISMATCH, pairs[i / 2].cause, fixture_merge(inputs, 2, NULL, &none, &err));
    }
    close_all(runs, RES_COUNT_OF(runs));
}

static void inputs_need_only_be_connected_by_events(void **state)
{
    (void)state;
    const res_event events[] = {{.name = "a"}, {0}, {.name = "b"}, {0}, {.name = "a"},
                                {.name = "b"}, {0}};
    const fixture_row rows[] = {{"p!f", 1}, {0}};
    res_result *inputs[] = {fixture_spell(events, rows), fixture_spell(events + 2, rows),
                            fixture_spell(events + 4, rows)};
    AUTO_RESULT res_result *merged = NULL;
    MUST_FAIL(RES_E_MISMATCH, "no event in common", fixture_merge(inputs, 2, NULL, &merged, &err));
    MUST(fixture_merge(inputs, 3, NULL, &merged, &err));
    close_all(inputs, 3);
}

static res_result *filtered(const res_result *source, res_filter filter)
{
    AUTO_WRITER res_writer *writer = NULL;
    res_result *result;
    filter.struct_size = sizeof filter;
    res_copy_opts opts = {RES_SIZE(res_copy_opts), .filter = &filter};
    MUST(res_writer_create_in_memory("filtered", NULL, &writer, &err));
    MUST(res_writer_copy(writer, source, &opts, &err));
    MUST(res_writer_take_result(writer, &result, &err));
    return result;
}

static void assert_parts_make_the_whole(res_filter first, res_filter second, bool splits_time)
{
    AUTO_RESULT res_result *source = fixture_result(5, 1, 300);
    AUTO_RESULT res_result *a = filtered(source, first);
    AUTO_RESULT res_result *b = filtered(source, second);
    const res_run *whole = res_result_run(source, 0);
    const res_run *parts[] = {res_result_run(a, 0), res_result_run(b, 0)};
    assert_true(res_run_total(parts[0], 0)->count && res_run_total(parts[1], 0)->count);
    assert_int_equal(res_run_total(parts[0], 0)->value + res_run_total(parts[1], 0)->value,
                     res_run_total(whole, 0)->value);
    assert_string_not_equal(res_run_value(parts[0], "run"), res_run_value(whole, "run"));
    assert_string_not_equal(res_run_value(parts[0], "run"), res_run_value(parts[1], "run"));
    assert_null(res_run_counter(parts[0], 0));
    if (splits_time)
        assert_int_equal(res_run_get_outcome(parts[0])->elapsed_ns +
                             res_run_get_outcome(parts[1])->elapsed_ns,
                         res_run_get_outcome(whole)->elapsed_ns);
}

static void filters_split_a_run_exactly(void **state)
{
    (void)state;
    assert_parts_make_the_whole((res_filter){.thread = "worker"}, (res_filter){.thread = "105"},
                                false);
    assert_parts_make_the_whole((res_filter){.to_ns = 100000}, (res_filter){.from_ns = 100000},
                                true);
}

static void a_range_starts_later_on_both_clocks(void **state)
{
    (void)state;
    AUTO_RESULT res_result *source = fixture_result(5, 1, 300);
    AUTO_RESULT res_result *part = filtered(source, (res_filter){.from_ns = 100000});
    const res_run_info *whole = res_run_get_info(res_result_run(source, 0));
    const res_run_info *info = res_run_get_info(res_result_run(part, 0));
    assert_int_equal(info->origin_ns, whole->origin_ns + 100000);
    assert_int_equal(info->start_unix_ns, whole->start_unix_ns + 100000);

    AUTO_RESULT res_result *collapsed = NULL;
    AUTO_WRITER res_writer *writer = NULL;
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    res_filter filter = {RES_SIZE(res_filter), .from_ns = 100000};
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .collapse = "all", .filter = &filter};
    MUST(res_writer_create_in_memory("m", NULL, &writer, &err));
    MUST(res_merger_create(writer, &opts, &merger, &err));
    MUST(res_merger_add(merger, source, &err));
    MUST(res_merger_finish(merger, NULL, &err));
    MUST(res_writer_take_result(writer, &collapsed, &err));
    assert_int_equal(res_run_get_info(res_result_run(collapsed, 0))->start_unix_ns,
                     info->start_unix_ns);
}

static void a_collapsed_run_knows_only_what_all_members_know(void **state)
{
    (void)state;
    res_result *inputs[] = {fixture_result(1, 1, 40),
                            fixture_spell(NULL, (fixture_row[]){{"p!f", 1}, {0}})};
    for (size_t first = 0; first < 2; first++) {
        AUTO_RESULT res_result *collapsed = NULL;
        MUST(fixture_merge((res_result *[]){inputs[first], inputs[!first]}, 2, "all", &collapsed,
                           &err));
        const res_run_outcome *outcome = res_run_get_outcome(res_result_run(collapsed, 0));
        assert_int_equal(res_run_weight(res_result_run(collapsed, 0)), 2);
        assert_int_equal(outcome->elapsed_ns, 0);
        assert_int_equal(outcome->thread_count, 0);
        assert_int_equal(outcome->user_ns, 0);
        assert_int_equal(outcome->busy_count, 0);
        assert_int_equal(outcome->lost_samples, 1);
    }
    close_all(inputs, 2);
}

static res_result *collapse_thread(const char *thread, fixture_remarks *remarks)
{
    AUTO_RESULT res_result *source = fixture_result(1, 1, 40);
    AUTO_WRITER res_writer *writer = NULL;
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    res_filter filter = {RES_SIZE(res_filter), .thread = thread};
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .collapse = "all", .filter = &filter,
                            .listener = fixture_listener(remarks)};
    res_result *result;
    MUST(res_writer_create_in_memory("collapsed", NULL, &writer, &err));
    MUST(res_merger_create(writer, &opts, &merger, &err));
    MUST(res_merger_add(merger, source, &err));
    MUST(res_merger_finish(merger, NULL, &err));
    MUST_FAIL(RES_E_INVALID, "has finished", res_merger_finish(merger, NULL, &err));
    MUST_FAIL(RES_E_INVALID, "has finished", res_merger_add(merger, source, &err));
    MUST(res_writer_take_result(writer, &result, &err));
    return result;
}

static void a_filtered_merge_says_what_it_did(void **state)
{
    (void)state;
    fixture_remarks remarks = {""};
    AUTO_RESULT res_result *some = collapse_thread("worker", &remarks);
    assert_string_equal(res_run_value(res_result_run(some, 0), RES_PROPERTY_NOTE),
                        "filtered: thread worker");
    assert_string_equal(remarks.text, "");
    res_result_close(collapse_thread("nobody", &remarks));
    assert_string_equal(remarks.text, "collapsed: no sample passes the filter\n");
}

static void misuse_of_a_merger_is_refused(void **state)
{
    (void)state;
    AUTO_RESULT res_result *source = fixture_result(1, 2, 10);
    AUTO_WRITER res_writer *writer = NULL;
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    res_filter filter = {RES_SIZE(res_filter), .where = &(res_pair){"host"}, .where_count = 1};
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .collapse = "all", .filter = &filter};
    MUST(res_writer_create("misused.res", NULL, &writer, &err));
    MUST_FAIL(RES_E_INVALID, "lacks its key or its value",
              res_merger_create(writer, &opts, &merger, &err));
    opts.filter = NULL;
    MUST(res_merger_create(writer, &opts, &merger, &err));
    MUST(res_merger_add(merger, source, &err));
    MUST(res_writer_flush(writer, &err));
    MUST_FAIL(RES_E_INVALID, "was flushed", res_merger_finish(merger, NULL, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_and_batching_gives_the_same_report),
        cmocka_unit_test(collapsing_keeps_every_mean),
        cmocka_unit_test(a_collapsed_run_is_the_same_however_it_was_made),
        cmocka_unit_test(a_run_met_twice_counts_once),
        cmocka_unit_test(conflicts_are_refused_in_either_order),
        cmocka_unit_test(inputs_need_only_be_connected_by_events),
        cmocka_unit_test(filters_split_a_run_exactly),
        cmocka_unit_test(a_range_starts_later_on_both_clocks),
        cmocka_unit_test(a_collapsed_run_knows_only_what_all_members_know),
        cmocka_unit_test(a_filtered_merge_says_what_it_did),
        cmocka_unit_test(misuse_of_a_merger_is_refused)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
