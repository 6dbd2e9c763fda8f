/* What a comparison promises to those who link the library. */
#include "support/handles.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { BASE = RES_SIDE_BASE, NEW = RES_SIDE_NEW, NEITHER = RES_SIDE_NEITHER };

static const struct {
    const char *host;
    int64_t value;
    uint32_t flags;
} runs[] = {{"a", 1000}, {"a", 1010}, {"b", 2000}, {"a", 1100},
            {"b", 2190}, {"b", 2210}, {"c", 9000}, {"a", 5, RES_RUN_UNFINISHED}};

typedef struct fixture {
    res_result *result;
    res_catalog *plain;
    res_catalog *with_partial;
} fixture;

static res_status write_runs(fixture *f)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_TRY(res_writer_create_in_memory("runs", NULL, &writer, NULL));
    for (uint32_t i = 0, run, index; i < RES_COUNT_OF(runs); i++) {
        res_run_info info = {RES_SIZE(res_run_info), .host = runs[i].host};
        res_run_outcome outcome = {RES_SIZE(res_run_outcome), .flags = runs[i].flags};
        res_event event = {RES_SIZE(res_event), .name = "cycles", .unit = "count"};
        RES_TRY(res_writer_begin_run(writer, &info, &run, NULL));
        RES_TRY(res_writer_add_event(writer, run, &event, &index, NULL));
        RES_TRY(res_writer_add_sum(writer, run, index, &(res_sum){runs[i].value, 1000}, NULL));
        RES_TRY(res_writer_end_run(writer, run, &outcome, NULL));
    }
    res_catalog_opts opts = {RES_SIZE(res_catalog_opts), .flags = RES_CATALOG_KEEP_PARTIAL};
    RES_TRY(res_writer_take_result(writer, &f->result, NULL));
    RES_TRY(res_catalog_create(f->result, NULL, &f->plain, NULL));
    return res_catalog_create(f->result, &opts, &f->with_partial, NULL);
}

static int set_up(void **state)
{
    static fixture f;
    *state = &f;
    return write_runs(&f) != RES_OK;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    res_catalog_destroy(f->plain);
    res_catalog_destroy(f->with_partial);
    res_result_close(f->result);
    return 0;
}

static void weights_and_sides_explain_the_means(void **state)
{
    const fixture *f = *state;
    const uint8_t sides[] = {BASE, BASE, BASE, NEW, NEW, NEW, NEW, BASE};
    const double weights[] = {0.25, 0.25, 0.5, 0.5, 0.25, 0.25, 0, 0, 0};
    RES_SCOPED(res_comparison_destroy_scoped) res_comparison *c = NULL;
    assert_int_equal(res_comparison_create(f->with_partial, 0, sides, NULL, &c, NULL), RES_OK);
    for (uint32_t run = 0; run < RES_COUNT_OF(weights); run++) {
        assert_float_equal(res_comparison_weight(c, run), weights[run], 1e-6);
        assert_int_equal(res_comparison_side(c, run), weights[run] > 0 ? sides[run] : NEITHER);
    }
    const res_compare_design *design = res_comparison_design(c);
    assert_int_equal(design->flags, RES_DESIGN_WEIGHTED);
    assert_int_equal(design->partial_runs[BASE], 1);
    assert_int_equal(design->stray_runs[NEW], 1);
    const res_change *program = res_comparison_row(c, 0);
    assert_string_equal(program->row->name, "[total]");
    assert_float_equal(program->mean[BASE], 1502.5, 1e-3);
    assert_float_equal(program->mean[NEW], 1650, 1e-3);
    assert_true(res_change_is_regression(program, 9.8));
    assert_false(res_change_is_regression(program, 9.9));
    assert_null(res_comparison_row(c, res_comparison_row_count(c)));
}

static void a_side_of_partial_runs_needs_a_catalog_that_keeps_them(void **state)
{
    const fixture *f = *state;
    const uint8_t sides[] = {BASE, BASE, NEITHER, NEITHER, NEITHER, NEITHER, NEITHER, NEW};
    RES_SCOPED(res_comparison_destroy_scoped) res_comparison *c = NULL;
    assert_int_equal(res_comparison_create(f->plain, 0, sides, NULL, &c, NULL), RES_E_UNSUPPORTED);
    assert_int_equal(res_comparison_create(f->with_partial, 0, sides, NULL, &c, NULL), RES_OK);
    assert_int_equal(res_comparison_design(c)->basis, RES_BASIS_ONE_RUN);
    assert_int_equal(res_comparison_row(c, 0)->sum[NEW], 5);
    assert_true(isnan(res_comparison_row(c, 0)->p_adjusted));
}

static void wrong_calls_are_refused(void **state)
{
    const fixture *f = *state;
    const uint8_t one_side[RES_COUNT_OF(runs)] = {BASE};
    const uint8_t no_side[RES_COUNT_OF(runs)] = {NEW, 3};
    const uint8_t sides[RES_COUNT_OF(runs)] = {NEW};
    res_compare_opts by_host = {RES_SIZE(res_compare_opts), .by = RES_BY_HOST};
    res_compare_opts later = {RES_SIZE(res_compare_opts), .flags = 1U << 30};
    res_comparison *c = NULL;
    assert_int_equal(res_comparison_create(f->plain, 0, one_side, NULL, &c, NULL), RES_E_MISMATCH);
    assert_int_equal(res_comparison_create(f->plain, 0, no_side, NULL, &c, NULL), RES_E_INVALID);
    assert_int_equal(res_comparison_create(f->plain, 1, sides, NULL, &c, NULL), RES_E_INVALID);
    assert_int_equal(res_comparison_create(f->plain, 0, sides, &by_host, &c, NULL), RES_E_INVALID);
    assert_int_equal(res_comparison_create(f->plain, 0, sides, &later, &c, NULL), RES_E_TOO_NEW);
    assert_null(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_and_sides_explain_the_means),
        cmocka_unit_test(a_side_of_partial_runs_needs_a_catalog_that_keeps_them),
        cmocka_unit_test(wrong_calls_are_refused)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
