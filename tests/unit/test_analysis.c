#include "fixtures.h"

#include "rcollect/events/machine.h"

#include <math.h>

static const char *const names[] = {"a", "ab", "none"};

static double evaluate(const char *text)
{
    res_formula *formula;
    assert_int_equal(res_formula_create(text, names, 3, &formula, NULL), RES_OK);
    double value = res_formula_evaluate(formula, (const double[]){2, 10, NAN});
    res_formula_destroy(formula);
    return value;
}

static void formulas_follow_arithmetic(void **state)
{
    (void)state;
    assert_true(evaluate("1 + a * ab") == 21);
    assert_true(evaluate("ab - a - 3") == 5);
    assert_true(evaluate("ab / a / 2") == 2.5);
    assert_true(evaluate("-(a + 1) * -ab") == 30);
    assert_true(evaluate("max(0, min (a, ab) - .5) * 1e2") == 150);
    assert_true(isnan(evaluate("1 / (1 / (a - 2))")));
    assert_true(isnan(evaluate("max(0, none)")));
    assert_true(isnan(evaluate("1e300 * 1e300")));
}

static void malformed_formulas_are_refused(void **state)
{
    (void)state;
    const char *const texts[] = {"",       "a +",        "(a",   "a)", "a ab",  "min(a)", "abc",
                                 "(a, a)", "max(a,a,a)", "f(a)", "1e", "1e999", "0,5",    "."};
    for (size_t i = 0; i < RES_COUNT_OF(texts); i++) {
        res_formula *formula;
        res_error err;
        assert_int_equal(res_formula_create(texts[i], names, 3, &formula, &err), RES_E_CORRUPT);
        assert_non_null(strstr(err.message, "column "));
    }
}

static void deepest_formula_evaluates(void **state)
{
    (void)state;
    char text[RES_MAX_FORMULA_BYTES];
    char *end = text;
    for (unsigned i = 1; i < RES_MAX_FORMULA_DEPTH; i++)
        end = stpcpy(end, "max(1,");
    *end++ = 'a';
    memset(end, ')', RES_MAX_FORMULA_DEPTH - 1);
    end[RES_MAX_FORMULA_DEPTH - 1] = '\0';
    assert_true(evaluate(text) == 2);
}

static void cpus_get_their_variants(void **state)
{
    (void)state;
    const struct {
        machine_traits machine;
        const char *variant;
    } cases[] = {{{"GenuineIntel,6,85,4"}, "skylake"},
                 {{"GenuineIntel,6,85,4", .has_smt = true}, "skylake-smt-thread"},
                 {{"GenuineIntel,6,106,6", .has_smt = true}, "icelake"},
                 {{"GenuineIntel,6,143,8"}, "sapphirerapids"},
                 {{"GenuineIntel,6,63,2"}, "generic"},
                 {{"AuthenticAMD,25,1,1"}, "generic"}, /* Zen 3 shares Zen 4's family */
                 {{"AuthenticAMD,25,17,1"}, "zen4"},
                 {{"AuthenticAMD,26,2,1"}, "zen5"},
                 {{"0x00000000413fd0c1"}, "neoverse-n1"},
                 {{"0x00000000411fd401"}, "neoverse-v1"},
                 {{"0x00000000410fd492"}, "neoverse-n2-r0p2"},
                 {{"0x00000000410fd493"}, "neoverse-n2"},
                 {{"0x00000000411fd490"}, "neoverse-n2"},
                 {{""}, "generic"}};
    RES_SCOPED(analysis_deinit) analysis uarch = {0};
    assert_int_equal(analysis_open(&uarch, "uarch", NULL), RES_OK);
    for (size_t i = 0; i < RES_COUNT_OF(cases); i++)
        assert_string_equal(machine_pick_variant(&cases[i].machine, &uarch)->name,
                            cases[i].variant);
}

static void machines_are_detected(void **state)
{
    (void)state;
    fixture_put_text(
        "proc/cpuinfo",
        "CPU implementer\t: 0x41\nCPU variant\t: 0x1\nCPU part\t: 0xd40\nCPU revision\t: 2\n");
    fixture_put_text("sys/bus/event_source/devices/cpu_core/cpus", "0-7\n");
    machine_traits arm = machine_detect(".");
    fixture_put_text(
        "proc/cpuinfo",
        "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel name\t: 12th Gen\nmodel\t\t: 151\n"
        "stepping\t: 2\n");
    fixture_put_text("sys/bus/event_source/devices/cpu_atom/cpus", "8-11\n");
    fixture_put_text("sys/devices/system/cpu/smt/active", "1\n");
    machine_traits intel = machine_detect(".");
    assert_string_equal(arm.cpu_id, "0x00000000411fd402");
    assert_false(arm.has_smt || machine_is_hybrid(&arm));
    assert_string_equal(intel.cpu_id, "GenuineIntel,6,151,2");
    assert_true(intel.has_smt && machine_is_hybrid(&intel));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(formulas_follow_arithmetic),
                                       cmocka_unit_test(malformed_formulas_are_refused),
                                       cmocka_unit_test(deepest_formula_evaluates),
                                       cmocka_unit_test(cpus_get_their_variants),
                                       cmocka_unit_test(machines_are_detected)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
