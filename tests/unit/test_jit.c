/* The names of JIT code, and the times of a perf map. */
#include "scratch.h"

#include "capture/symbols/perf_map.h"
#include "support/jit_names.h"

static void close_map(res_perf_map_file *map)
{
    res_jit_table_deinit(&map->table);
}

static void append(res_perf_map_file *map, const char *text)
{
    scratch_run("printf '%s' >> perf.map", text);
    assert_int_equal(res_perf_map_read(map, "perf.map", false, NULL), RES_OK);
}

static res_jit_match find(res_jit_table *table, uint64_t runtime_addr, uint64_t time_ns)
{
    res_jit_match match;
    assert_int_equal(res_jit_table_find(table, runtime_addr, time_ns, &match, NULL), RES_OK);
    return match;
}

static const char *name_at(res_jit_table *table, uint64_t runtime_addr, uint64_t time_ns)
{
    uint32_t code = find(table, runtime_addr, time_ns).code;
    return code ? res_jit_code_function(&table->codes.items[code - 1]).name : "";
}

static void names_lose_their_tier_and_place(void **state)
{
    (void)state;
    static const struct {
        const char *text, *function, *file;
        uint32_t line;
    } cases[] = {
        {"JS:~f /a/b.js:3:14", "f", "/a/b.js", 3},
        {"JS:*'f /a/b.js:3:14", "f", "/a/b.js", 3},
        {"LazyCompile:*open node:fs:7", "open", "node:fs", 7},
        {"JS:^get size /my app/b.js:3:1", "get size", "/my app/b.js", 3},
        {"JS:+f file:///my%20app/b.mjs:1:2", "f", "/my app/b.mjs", 1},
        {"Eval:~ /a/b.js:1:2", "(anonymous):1:2", "/a/b.js", 1},
        {"JS:*f :4:2", "f", "", 4},
        {"JS:fib-3-turbofan", "fib-3", "", 0},
        {"RegExp:a /b:1:2", "RegExp:a /b:1:2", "", 0},
        {"py::A.f.<locals>.g:/a:b/c.py", "A.f.<locals>.g", "/a:b/c.py", 0},
        {"py::", "py::", "", 0},
        {"int[] A.f(int[])", "int[] A.f(int[])", "", 0},
        {"void A$$Lambda$14/0x00007f3c64001000.run()", "void A$$Lambda.run()", "", 0},
        {"void A$$Lambda.0x00007f3c64001000.run()", "void A$$Lambda.run()", "", 0},
        {"void [app] A::F(int32[])[OptimizedTier1]", "void [app] A::F(int32[])", "", 0},
    };
    for (size_t i = 0; i < RES_COUNT_OF(cases); i++) {
        res_jit_name name;
        res_jit_name_parse(cases[i].text, &name);
        assert_string_equal(name.function, cases[i].function);
        assert_string_equal(name.file, cases[i].file);
        assert_int_equal(name.line, cases[i].line);
    }
}

static void a_map_is_followed_as_it_grows(void **state)
{
    (void)state;
    RES_SCOPED(close_map) res_perf_map_file map = {0};
    res_jit_table *table = &map.table;
    assert_int_equal(res_perf_map_read(&map, "perf.map", false, NULL), RES_OK);
    assert_string_equal(name_at(table, 0x1000, 0), "");
    append(&map, "1000 100000 big\n0x1ff0 0x20 small\r\n\nrubbish\n1ff8 4 ha");
    assert_string_equal(name_at(table, 0x1fef, 0), "big");
    assert_string_equal(name_at(table, 0x1ff8, 0), "small");
    assert_string_equal(name_at(table, 0x200f, 0), "small");
    assert_string_equal(name_at(table, 0x100fff, 0), "big");
    assert_string_equal(name_at(table, 0x101000, 0), "");
    assert_int_equal(map.bad_line_count, 1);
    assert_int_equal(map.first_bad_line, 4);
    append(&map, "lf\n");
    assert_string_equal(name_at(table, 0x1ff8, 0), "half");
    append(&map, "0 4000 newest\nffffffffffffffff 10 wraps\n");
    assert_string_equal(name_at(table, 0x1ff8, 0), "newest");
    assert_string_equal(name_at(table, 1, 0), "newest");
    scratch_run("printf '1ff8 1 anew\\n%%0200d 1 longer\\n' 0 > perf.map");
    append(&map, "");
    assert_string_equal(name_at(table, 0x1ff8, 0), "anew");
}

static void a_watched_map_has_times(void **state)
{
    (void)state;
    RES_SCOPED(close_map) res_perf_map_file map = {.is_watched = true};
    append(&map, "1000 10 first\n");
    uint64_t before_ns = map.looked_ns - 1;
    append(&map, "1000 10 second\n");
    assert_string_equal(name_at(&map.table, 0x1000, before_ns), "first");
    assert_false(find(&map.table, 0x1000, before_ns).is_doubtful);
    assert_string_equal(name_at(&map.table, 0x1000, INT64_MAX), "second");
    assert_false(find(&map.table, 0x1000, INT64_MAX).is_doubtful);
}

static void the_map_of_an_earlier_process_is_skipped(void **state)
{
    (void)state;
    RES_SCOPED(close_map) res_perf_map_file map = {.is_watched = true, .born_ns = res_jit_now_ns()};
    scratch_run("echo 1000 10 stale > perf.map && touch -d '1 hour ago' perf.map");
    append(&map, "");
    append(&map, "2000 10 fresh\n");
    assert_string_equal(name_at(&map.table, 0x1000, INT64_MAX), "");
    assert_string_equal(name_at(&map.table, 0x2000, INT64_MAX), "fresh");
}

static void add(res_jit_table *table, const char *name, uint64_t earliest_ns, uint64_t latest_ns)
{
    res_jit_code code = {0x1000, 0x10, earliest_ns, latest_ns};
    assert_int_equal(res_jit_table_name(table, name, &code, NULL), RES_OK);
    assert_int_equal(res_jit_table_add(table, &code, NULL), RES_OK);
}

static void only_another_function_raises_a_doubt(void **state)
{
    (void)state;
    RES_SCOPED(res_jit_table_deinit) res_jit_table table = {0};
    add(&table, "JS:^f a.js:1:1", 10, 20);
    add(&table, "JS:*f a.js:1:1", 30, 40);
    add(&table, "JS:*g a.js:2:1", 50, 60);
    assert_true(find(&table, 0x1000, 5).is_early);
    assert_string_equal(name_at(&table, 0x1000, 5), "f");
    assert_false(find(&table, 0x1000, 35).is_doubtful);
    assert_int_equal(find(&table, 0x1000, 45).until_ns, 50);
    assert_true(find(&table, 0x1000, 55).is_doubtful);
    assert_false(find(&table, 0x1000, 60).is_doubtful);

    assert_int_equal(res_jit_table_prune(&table, 55, NULL), RES_OK);
    assert_int_equal(table.codes.count, 2);
    assert_string_equal(name_at(&table, 0x1000, 45), "f");
    assert_int_equal(res_jit_table_prune(&table, 60, NULL), RES_OK);
    assert_int_equal(table.functions.entries.count, 1);
    assert_string_equal(name_at(&table, 0x1000, 60), "g");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_their_tier_and_place),
        scratch_test(a_map_is_followed_as_it_grows),
        scratch_test(a_watched_map_has_times),
        scratch_test(the_map_of_an_earlier_process_is_skipped),
        cmocka_unit_test(only_another_function_raises_a_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
