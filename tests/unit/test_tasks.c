/* Tasks add up over threads and runs, also after collapsing. */
#include "fixtures.h"

/* Each fixture run has 5 instances of one task: 2 up to 512 ns, and 3 up to 1024 or 2048 ns. */
static void check_table(const res_result *result)
{
    AUTO_CATALOG res_catalog *catalog = NULL;
    RES_SCOPED(res_task_table_destroy_scoped) res_task_table *table = NULL;
    res_task_table_opts opts = {RES_SIZE(res_task_table_opts), RES_TASKS_BY_THREAD};
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    MUST(res_task_table_create(catalog, &opts, &table, &err));
    res_task_row row = *res_task_table_row(table, 0);
    assert_int_equal(res_task_table_row_count(table), 1);
    assert_null(res_task_table_row(table, 1));
    assert_string_equal(row.thread, "worker");
    assert_int_equal(row.run_count, 4);
    assert_int_equal(row.count, 20);
    assert_int_equal(row.total_ns, 4 * 3100);
    assert_int_equal(row.thread_ns, 4 * 9000);

    static const struct {
        double percent;
        uint64_t max_ns;
        uint64_t expected_ns;
    } cases[] = {{0, 5000, 512},   {40, 5000, 512},   {41, 5000, 1024},
                 {70, 5000, 1024}, {100, 5000, 2048}, {100, 900, 900}};
    for (size_t i = 0; i < RES_COUNT_OF(cases); i++) {
        uint64_t found_ns = 0;
        row.max_ns = cases[i].max_ns;
        assert_true(res_task_percentile(&row, cases[i].percent, &found_ns));
        assert_int_equal(found_ns, cases[i].expected_ns);
    }
}

static void check_event(const res_result *result)
{
    AUTO_RESULT res_result *times = NULL;
    AUTO_CATALOG res_catalog *catalog = NULL;
    AUTO_TABLE res_table *table = NULL;
    res_table_opts opts = {RES_SIZE(res_table_opts), RES_BY_LABEL, RES_LABEL_TASK};
    MUST(res_result_of_tasks(result, &times, &err));
    MUST(res_catalog_create(times, NULL, &catalog, &err));
    MUST(res_table_create(catalog, 0, &opts, &table, &err));
    assert_string_equal(res_table_row(table, 0)->name, "load");
    assert_int_equal(res_table_row(table, 0)->self, 4 * 3100);
    assert_int_equal(res_table_row(table, 0)->run_count, 4);
}

static void tasks_add_up_in_every_kind_of_result(void **state)
{
    (void)state;
    AUTO_RESULT res_result *runs = fixture_result(1, 4, 10);
    AUTO_RESULT res_result *collapsed = NULL;
    MUST(fixture_merge(&runs, 1, "host", &collapsed, &err));
    check_table(runs);
    check_table(collapsed);
    check_event(runs);
    check_event(collapsed);
}

static void a_result_without_tasks_says_so(void **state)
{
    (void)state;
    AUTO_RESULT res_result *result = fixture_spell(NULL, (fixture_row[]){{"p!f", 1}, {0}});
    res_result *times;
    MUST_FAIL(RES_E_UNSUPPORTED, "no run has tasks", res_result_of_tasks(result, &times, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tasks_add_up_in_every_kind_of_result),
                                       cmocka_unit_test(a_result_without_tasks_says_so)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
