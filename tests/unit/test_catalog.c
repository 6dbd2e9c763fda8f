/* What counts as the same event, module and function, and how tables and trees add them up. */
#include "fixtures.h"

#include <inttypes.h>
#include <math.h>
#include <result/convert.h>

#define ROWS(...) ((const fixture_row[]){__VA_ARGS__, {0}})
#define EVENTS(...) ((const res_event[]){__VA_ARGS__, {0}})
#define RUN(...) fixture_spell(NULL, ROWS(__VA_ARGS__))
#define RUNS(...) ((res_result *[]){__VA_ARGS__, NULL})

/* Closes the runs. */
static res_result *merge(res_result **runs)
{
    size_t count = 0;
    while (runs[count])
        count++;
    res_result *merged;
    MUST(fixture_merge(runs, count, NULL, &merged, &err));
    while (count)
        res_result_close(runs[--count]);
    return merged;
}

/* `expected` has a line for each row: event, name, module, self, total and runs. */
static void assert_rows(res_result **runs, res_table_key by, const char *expected)
{
    AUTO_RESULT res_result *result = merge(runs);
    AUTO_CATALOG res_catalog *catalog = NULL;
    char text[2048] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    for (uint32_t e = 0; e < res_catalog_event_count(catalog); e++) {
        const res_event *event = res_catalog_event(catalog, e);
        AUTO_TABLE res_table *table = NULL;
        const res_row *row;
        char self[RES_DECIMAL_SIZE];
        MUST(res_table_create(catalog, e, &(res_table_opts){sizeof(res_table_opts), by}, &table,
                              &err));
        for (size_t i = 0; (row = res_table_row(table, i)); i++) {
            if (by == RES_BY_EVENT)
                fprintf(out, "%s %s %s in %" PRIu64 "\n", event->name,
                        res_decimal_format(row->self, event->scale, 1, self), event->unit,
                        row->run_count);
            else
                fprintf(out, "%s!%s %" PRId64 "/%" PRId64 "\n", row->module, row->name, row->self,
                        row->total);
        }
    }
    fclose(out);
    assert_string_equal(text, expected);
}

static void recursion_counts_once_in_totals(void **state)
{
    (void)state;
    assert_rows(
        RUNS(RUN({"p!main;p!f;p!g;p!f", 5}, {"p!main;p!f;p!g", 2}, {"p!main;l.so", 1}, {"", 4})),
        RES_BY_FUNCTION,
        "p!f 5/7\n[unknown]![unknown] 4/4\np!g 2/7\nl.so![l.so] 1/1\np!main 0/8\n");
}

static void clones_and_rust_hashes_fold(void **state)
{
    (void)state;
    assert_rows(
        RUNS(RUN({"p!f", 1}, {"p!f;p!f.cold", 2}, {"p!f.isra.0.part.12", 4}, {"p!f.llvm.123", 8},
                 {"p!g(int) [clone .constprop.0] [clone .cold]|_Z1gi.constprop.0.cold", 16},
                 {"p!g(int)|_Z1gi", 32}, {"p!m::h|_ZN1m1h17h0123456789abcdefE", 64},
                 {"p!m::h::hfedcba9876543210|_ZN1m1h17hfedcba9876543210E", 128},
                 {"p!main.cold||main.go", 0}, {"p!f.partial", 0})),
        RES_BY_FUNCTION,
        "p!m::h 192/192\np!g(int) 48/48\np!f 15/15\np!f.partial 0/0\np!main.cold 0/0\n");
}

static void overloads_and_instances_stay_apart(void **state)
{
    (void)state;
    assert_rows(RUNS(RUN({"p!f|_Z1fi", 4}, {"p!f|_Z1fd", 2}, {"p!g<int>()|_Z1gIiEvv", 1}),
                     RUN({"p!_Z1fi", 8}, {"p!g<char>()|_Z1gIcEvv", 3}, {"p!g<int>()", 16})),
                RES_BY_FUNCTION, "p!g<int>() 17/17\np!f 12/12\np!g<char>() 3/3\np!f 2/2\n");
}

static void local_functions_of_one_name_need_their_file(void **state)
{
    (void)state;
    assert_rows(
        RUNS(RUN({"p!init||/x/a.c|1", 1}, {"p!init||/x/b.c|1", 2}, {"p!moved||/x/c.c|1", 16}),
             RUN({"p!init||/y/a.c|2", 4}, {"p!moved||/y/d.c|2", 32})),
        RES_BY_FUNCTION, "p!moved 48/48\np!init 5/5\np!init 2/2\n");
}

/* A run in which each file has a function `init`, with the values `value`, twice that and so on. */
static res_result *name_inits(int64_t value, const char *const *files)
{
    AUTO_WRITER res_writer *writer = NULL;
    res_result *result;
    uint32_t run;
    uint32_t event;
    MUST(res_writer_create_in_memory("named", NULL, &writer, &err));
    MUST(res_writer_begin_run(writer, NULL, &run, &err));
    MUST(res_writer_add_event(writer, run, &(res_event){RES_SIZE(res_event), .name = "e"}, &event,
                              &err));
    for (; *files; files++, value *= 2) {
        res_sum sum = {value, 1};
        MUST(res_writer_add_named_stack(writer, &(res_call){"init", "p", *files}, 1, &sum.stack,
                                        &err));
        MUST(res_writer_add_sum(writer, run, event, &sum, &err));
    }
    MUST(res_writer_end_run(writer, run, NULL, &err));
    MUST(res_writer_take_result(writer, &result, &err));
    return result;
}

#define INITS(value, ...) name_inits(value, (const char *[]){__VA_ARGS__, NULL})

static void named_functions_of_different_files_stay_apart(void **state)
{
    (void)state;
    assert_rows(RUNS(INITS(1, "a.x", "b.x")), RES_BY_FUNCTION, "p!init 2/2\np!init 1/1\n");
    assert_rows(RUNS(INITS(1, "/old/a.x"), INITS(2, "/new/a.x")), RES_BY_FUNCTION, "p!init 3/3\n");
    assert_rows(RUNS(INITS(1, "/old/a/m.x", "/old/b/m.x"), INITS(4, "/new/a/m.x", "/new/b/m.x")),
                RES_BY_FUNCTION, "p!init 10/10\np!init 5/5\n");
    assert_rows(RUNS(INITS(1, "a/m.x", "b/a/m.x", "ba/m.x", "m.x", "/m.x")), RES_BY_FUNCTION,
                "p!init 16/16\np!init 8/8\np!init 4/4\np!init 2/2\np!init 1/1\n");

    AUTO_RESULT res_result *both =
        merge(RUNS(INITS(1, "/old/a/m.x", "/old/b/m.x"), INITS(4, "/new/a/m.x", "/new/b/m.x")));
    res_result *collapsed;
    MUST(fixture_merge(&both, 1, "all", &collapsed, &err));
    assert_rows(RUNS(collapsed), RES_BY_FUNCTION, "p!init 10/10\np!init 5/5\n");
}

static res_result *import_text(const char *text)
{
    res_result *result;
    fixture_put_text("typed.csv", text);
    MUST(res_import_open("typed.csv", NULL, &result, &err));
    return result;
}

static void files_tell_imported_functions_apart_and_exports_keep_that(void **state)
{
    (void)state;
    const char *apart = "p!f 2/2\np!f 1/1\n";
    assert_rows(RUNS(import_text("function,module,file,samples\nf,p,a.c,1\nf,p,b.c,2\n")),
                RES_BY_FUNCTION, apart);
    assert_rows(RUNS(import_text("function,module,file,line,samples\nf,p,a.c,7,1\nf,p,b.h,9,2\n")),
                RES_BY_FUNCTION, "p!f 3/3\n");
    AUTO_RESULT res_result *python =
        import_text("function,module,file,line,samples\nf,p,a/m.py,7,1\nf,p,b/m.py,9,2\n");
    for (const char *const *format = (const char *[]){"res", "csv", "pprof", NULL}; *format;
         format++) {
        res_result *again;
        MUST(res_export(python, *format, "exported", NULL, &err));
        MUST(res_import_open("exported", NULL, &again, &err));
        assert_rows(RUNS(again), RES_BY_FUNCTION, apart);
    }
}

static void stripped_code_matches_within_one_build(void **state)
{
    (void)state;
    assert_rows(RUNS(RUN({"l.so!func@0x10|||aa", 1}), RUN({"l.so!func@0x10|||aa", 2}),
                     RUN({"l.so!func@0x10|||bb", 4})),
                RES_BY_FUNCTION, "l.so!func@0x10 4/4\nl.so!func@0x10 3/3\n");
}

static void modules_match_without_folder_or_version(void **state)
{
    (void)state;
    assert_rows(
        RUNS(RUN({"/lib/libc-2.31.so!f", 1}, {"libpython3.11.so.1.0!f", 8}, {"libbz2.so!f", 32}),
             RUN({"/usr/lib/libc.so.6!f", 2}, {"libpython3.12.so!f", 16}, {"libbz.so!f", 64})),
        RES_BY_MODULE,
        "libbz.so! 64/64\nlibbz2.so! 32/32\nlibpython3.11.so.1.0! 24/24\nlibc-2.31.so! 3/3\n");
    assert_rows(RUNS(RUN({"libssl.so.1.1!f", 1}, {"libssl.so.3!f", 2})), RES_BY_MODULE,
                "libssl.so.3! 2/2\nlibssl.so.1.1! 1/1\n");
}

static void main_programs_match_unless_they_meet(void **state)
{
    (void)state;
    assert_rows(RUNS(RUN({"old!f", 1}, {"old!g", 4}, {"sh!f", 0}), RUN({"new!f", 8}, {"new!h", 2})),
                RES_BY_FUNCTION, "new!f 9/9\nold!g 4/4\nnew!h 2/2\nsh!f 0/0\n");
    assert_rows(RUNS(RUN({"old!f", 1}), RUN({"new!f", 8}, {"new!h", 2}, {"old!f", 4})),
                RES_BY_FUNCTION, "new!f 8/8\nold!f 5/5\nnew!h 2/2\n");
}

static void events_match_by_kind_in_the_finest_unit(void **state)
{
    (void)state;
    res_result *perf = fixture_spell(EVENTS({.name = "cpu-clock:u", .unit = "nanoseconds"},
                                            {.name = "misses:pp", .unit = "count"}),
                                     ROWS({"p!f", 5}, {"p!f", 7, 1}));
    res_result *vtune = fixture_spell(EVENTS({.name = "CPU Time", .unit = "seconds", .scale = 6}),
                                      ROWS({"p!f", 2}));
    res_result *typed = fixture_spell(
        EVENTS({.name = "cpu", .unit = "ms", .scale = 7}, {.name = "misses", .unit = "count"}),
        ROWS({"p!f", 3}, {"p!f", 1, 1}));
    assert_rows(RUNS(perf, vtune, typed), RES_BY_EVENT,
                "CPU Time 2005.3 nanoseconds in 3\nmisses 8 count in 2\n");
}

static void two_events_of_one_run_never_fold(void **state)
{
    (void)state;
    res_result *both = fixture_spell(EVENTS({.name = "cycles:u"}, {.name = "cycles:k"},
                                            {.name = "dummy:u"}, {.name = "dummy:u"}),
                                     ROWS({"", 1}, {"", 2, 1}, {"", 4, 2}, {"", 8, 3}));
    res_result *one = fixture_spell(EVENTS({.name = "cycles:k"}), ROWS({"", 16}));
    assert_rows(RUNS(both, one), RES_BY_EVENT,
                "cycles:k 18  in 2\ncycles:u 1  in 1\ndummy:u 4  in 1\ndummy:u 8  in 1\n");
}

enum { LATER_KIND = 900 }; /* one that this build does not know */

static res_result *spell_event(const char *name, uint32_t kind, int64_t value)
{
    return fixture_spell(EVENTS({.name = name, .kind = kind}), ROWS({"", value}));
}

static void an_event_matches_one_from_after_its_kind_was_known(void **state)
{
    (void)state;
    assert_rows(RUNS(spell_event("x:u", 0, 1), spell_event("x", LATER_KIND, 2)), RES_BY_EVENT,
                "x 3  in 2\n");
    assert_rows(RUNS(spell_event("y", LATER_KIND, 4), spell_event("x", 0, 1),
                     spell_event("x", LATER_KIND, 2)),
                RES_BY_EVENT, "x 7  in 3\n");
    /* An importer may come to know more about a name than the list of well-known events does. */
    AUTO_RESULT res_result *result = merge(RUNS(
        spell_event("x", 0, 1), spell_event("x", RES_KIND_CYCLES, 2), spell_event("cycles", 0, 4)));
    AUTO_CATALOG res_catalog *catalog = NULL;
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    assert_int_equal(res_catalog_event_count(catalog), 1);
    assert_int_equal(res_catalog_event(catalog, 0)->kind, RES_KIND_CYCLES);
}

static void a_name_with_two_kinds_joins_neither(void **state)
{
    (void)state;
    res_result *both = fixture_spell(EVENTS({.name = "x:u", .kind = LATER_KIND},
                                            {.name = "x:k", .kind = LATER_KIND + 1}, {.name = "z"}),
                                     ROWS({"", 1}, {"", 2, 1}));
    res_result *plain = fixture_spell(EVENTS({.name = "x"}, {.name = "z"}), ROWS({"", 4}));
    assert_rows(RUNS(both, plain), RES_BY_EVENT,
                "x 4  in 1\nx:u 1  in 1\nx:k 2  in 1\nz 0  in 2\n");
}

static void a_later_kind_never_folds_two_events_of_one_run(void **state)
{
    (void)state;
    for (int is_collapsed = 0; is_collapsed < 2; is_collapsed++) {
        res_result *old =
            fixture_spell(EVENTS({.name = "x"}, {.name = "y"}), ROWS({"", 1}, {"", 2, 1}));
        if (is_collapsed) {
            AUTO_RESULT res_result *member = old;
            MUST(fixture_merge(&member, 1, "all", &old, &err));
        }
        assert_rows(RUNS(old, spell_event("x", LATER_KIND, 4), spell_event("y", LATER_KIND, 8)),
                    RES_BY_EVENT, "x 5  in 2\ny 10  in 2\n");
    }
}

static void intervals_count_absence_as_zero(void **state)
{
    (void)state;
    AUTO_RESULT res_result *result =
        merge(RUNS(RUN({"p!f", 10}), RUN({"p!f", 20}), RUN({"p!g", 1})));
    AUTO_CATALOG res_catalog *catalog = NULL;
    AUTO_TABLE res_table *table = NULL;
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    MUST(res_table_create(catalog, 0, NULL, &table, &err));
    /* 10, 20 and 0 deviate by 10; with 2 degrees of freedom, t has a closed form. */
    double t = 0.95 * sqrt(2 / (1 - 0.95 * 0.95));
    assert_true(fabs(res_table_row(table, 0)->self_ci95 - t * 10 / sqrt(3)) < 1e-9);
}

static void a_sum_over_runs_never_wraps(void **state)
{
    (void)state;
    AUTO_RESULT res_result *result = merge(RUNS(RUN({"p!f", INT64_MAX}), RUN({"p!f", 1})));
    AUTO_CATALOG res_catalog *catalog = NULL;
    res_table *table;
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    MUST_FAIL(RES_E_OVERFLOW, "does not fit", res_table_create(catalog, 0, NULL, &table, &err));
}

static void sums_come_scaled_by_rising_run(void **state)
{
    (void)state;
    const res_event *seconds = EVENTS({.name = "cpu", .unit = "seconds"});
    AUTO_RESULT res_result *result =
        merge(RUNS(RUN({"p!f", 5}), fixture_spell(seconds, (fixture_row[]){{0}}),
                   fixture_spell(seconds, ROWS({"p!f", 2}, {"", -3}))));
    AUTO_CATALOG res_catalog *catalog = NULL;
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    MUST_FAIL(RES_E_INVALID, "no event 1", res_sum_iterator_create(catalog, 1, &sums, &err));
    MUST(res_sum_iterator_create(catalog, 0, &sums, &err));
    int64_t by_run[3] = {0};
    uint32_t run;
    uint32_t last_run = 0;
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, &run)); last_run = run) {
        assert_in_range(run, last_run, 2);
        by_run[run] += sum->value;
    }
    assert_memory_equal(by_run, ((int64_t[]){5, 0, -1000000000}), sizeof by_run);
    assert_null(res_sum_iterator_next(sums, NULL));

    AUTO_RESULT res_result *vast =
        merge(RUNS(RUN({"p!f", 5}), fixture_spell(seconds, ROWS({"p!f", INT64_MAX / 2}))));
    AUTO_CATALOG res_catalog *vast_catalog = NULL;
    MUST(res_catalog_create(vast, NULL, &vast_catalog, &err));
    MUST_FAIL(RES_E_OVERFLOW, "does not fit",
              res_sum_iterator_create(vast_catalog, 0, &sums, &err));
}

static void assert_tree(const res_catalog *catalog, uint32_t flags, const char *expected)
{
    RES_SCOPED(res_tree_destroy_scoped) res_tree *tree = NULL;
    char text[512] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    size_t count;
    MUST(res_tree_create(catalog, 0, &(res_tree_opts){sizeof(res_tree_opts), flags}, &tree, &err));
    const res_node *nodes = res_tree_nodes(tree, &count);
    assert_int_equal(nodes[0].end, count);
    for (size_t i = 1; i < count; i++) {
        assert_int_equal(nodes[nodes[i].parent].depth + 1, nodes[i].depth);
        assert_true(nodes[i].end == count || nodes[nodes[i].end].depth <= nodes[i].depth);
        fprintf(out, "%u%s%" PRId64 "/%" PRId64 " ", nodes[i].depth,
                res_catalog_symbol(catalog, nodes[i].symbol)->name, nodes[i].self, nodes[i].total);
    }
    fclose(out);
    assert_string_equal(text, expected);
}

static void trees_come_by_falling_total(void **state)
{
    (void)state;
    AUTO_RESULT res_result *result = RUN({"p!m;p!a;p!x", 1}, {"p!m;p!b;p!x", 3}, {"p!m;p!b", 2});
    AUTO_CATALOG res_catalog *catalog = NULL;
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    assert_tree(catalog, 0, "1m0/6 2b2/5 3x3/3 2a0/1 3x1/1 ");
    assert_tree(catalog, RES_TREE_BOTTOM_UP, "1x0/4 2b0/3 3m3/3 2a0/1 3m1/1 1b0/2 2m2/2 ");
}

static void an_iterator_counts_the_branches_that_it_leaves_out(void **state)
{
    (void)state;
    AUTO_RESULT res_result *result = RUN({"p!m;p!a;p!x", 1}, {"p!m;p!b;p!x", 9}, {"p!m;p!b", -2});
    AUTO_CATALOG res_catalog *catalog = NULL;
    RES_SCOPED(res_tree_iterator_destroy_scoped) res_tree_iterator *tree = NULL;
    res_tree_opts opts = {RES_SIZE(res_tree_opts), .threshold_percent = 101, .max_depth = 2};
    const res_branch *node;
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    MUST_FAIL(RES_E_INVALID, "0 to 100", res_tree_iterator_create(catalog, 0, &opts, &tree, &err));
    opts.threshold_percent = 10;
    MUST(res_tree_iterator_create(catalog, 0, &opts, &tree, &err));
    MUST(res_tree_iterator_next(tree, &node, &err));
    assert_true(node->total == 8 && node->weight == 12 && node->child_count == 1);
    MUST(res_tree_iterator_next(tree, &node, &err));
    assert_true(node->child_count == 1 && node->light_count == 1 && node->deep_count == 0);
    MUST(res_tree_iterator_next(tree, &node, &err));
    assert_true(node->self == -2 && node->total == 7 && node->deep_count == 1);
    MUST(res_tree_iterator_next(tree, &node, &err));
    assert_null(node);
}

static void a_table_of_calls_needs_code_and_a_symbol(void **state)
{
    (void)state;
    AUTO_RESULT res_result *result = RUN({"p!m;p!a", 1});
    AUTO_CATALOG res_catalog *catalog = NULL;
    res_table *table;
    res_table_opts opts = {RES_SIZE(res_table_opts), RES_BY_THREAD, .calls = RES_CALLS_TO};
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    MUST_FAIL(RES_E_INVALID, "module or line", res_table_create(catalog, 0, &opts, &table, &err));
    opts.by = RES_BY_LINE;
    opts.symbol = res_catalog_symbol_count(catalog);
    MUST_FAIL(RES_E_INVALID, "no symbol", res_table_create(catalog, 0, &opts, &table, &err));
    opts.calls = RES_CALLS_FROM + 1;
    MUST_FAIL(RES_E_TOO_NEW, "later", res_table_create(catalog, 0, &opts, &table, &err));
}

/* The plain way to a total: walk every sum's stack, and count it once if the symbol is there. */
static int64_t walk_total(const res_catalog *catalog, uint32_t symbol)
{
    const res_result *result = res_catalog_result(catalog);
    const res_stack *stacks = res_result_stacks(result);
    size_t source_count;
    const res_event_source *sources = res_catalog_sources(catalog, 0, &source_count);
    int64_t total = 0;
    for (const res_event_source *source = sources; source < sources + source_count; source++) {
        size_t count;
        const res_sum *sums =
            res_run_sums(res_result_run(result, source->run), source->event, &count);
        for (size_t i = 0; i < count; i++) {
            bool is_there = !sums[i].stack && symbol == res_catalog_unknown_symbol(catalog);
            for (uint32_t id = sums[i].stack; id; id = stacks[id].parent) {
                size_t depth;
                const res_frame *frames = res_catalog_frames(catalog, stacks[id].location, &depth);
                while (depth--)
                    is_there |= frames[depth].function == symbol;
            }
            total += is_there ? sums[i].value * source->factor : 0;
        }
    }
    return total;
}

static void totals_agree_with_walking_every_stack(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        AUTO_RESULT res_result *result = fixture_result(seed, 3, 150);
        AUTO_CATALOG res_catalog *catalog = NULL;
        AUTO_TABLE res_table *table = NULL;
        res_catalog_opts opts = {RES_SIZE(res_catalog_opts), seed % 2 ? RES_CATALOG_NO_INLINE : 0};
        MUST(res_catalog_create(result, &opts, &catalog, &err));
        MUST(res_table_create(catalog, 0, NULL, &table, &err));
        int64_t self = 0;
        const res_row *row;
        for (size_t i = 0; (row = res_table_row(table, i)); i++) {
            assert_int_equal(row->total, walk_total(catalog, row->symbol));
            self += row->self;
        }
        assert_int_equal(self, res_table_whole(table)->self);
    }
}

static void stacks_lead_to_their_nodes(void **state)
{
    (void)state;
    AUTO_RESULT res_result *result =
        fixture_spell(EVENTS({.name = "a"}, {.name = "b"}),
                      ROWS({"p!m;p!x", 1}, {"p!m;p!y", 4}, {"", 2}, {"p!other", 8, 1}));
    AUTO_CATALOG res_catalog *catalog = NULL;
    RES_SCOPED(res_tree_destroy_scoped) res_tree *tree = NULL;
    RES_SCOPED(res_tree_destroy_scoped) res_tree *inverse = NULL;
    res_tree_opts opts = {RES_SIZE(res_tree_opts), RES_TREE_BOTTOM_UP};
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    MUST(res_tree_create(catalog, 0, NULL, &tree, &err));
    MUST(res_tree_create(catalog, 0, &opts, &inverse, &err));
    size_t count;
    const res_node *nodes = res_tree_nodes(tree, &count);
    const res_sum *sums = res_run_sums(res_result_run(result, 0), 0, &count);
    assert_int_equal(count, 3);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(nodes[res_tree_find_stack(tree, sums[i].stack)].self, sums[i].value);
        assert_int_equal(res_tree_find_stack(inverse, sums[i].stack), RES_NOT_FOUND);
    }
    sums = res_run_sums(res_result_run(result, 0), 1, &count);
    assert_int_equal(res_tree_find_stack(tree, sums->stack), RES_NOT_FOUND);
    assert_int_equal(res_tree_find_stack(tree, res_result_stack_count(result)), RES_NOT_FOUND);
}

static void a_collapsed_run_keeps_its_main_program_through_csv(void **state)
{
    (void)state;
    AUTO_RESULT res_result *runs = merge(RUNS(RUN({"old!f", 1}), RUN({"old!f", 2})));
    AUTO_RESULT res_result *collapsed = NULL;
    res_result *imported;
    MUST(fixture_merge(&runs, 1, "all", &collapsed, &err));
    MUST(res_export(collapsed, "csv", "collapsed.csv", NULL, &err));
    MUST(res_import_open("collapsed.csv", NULL, &imported, &err));
    assert_rows(RUNS(imported, RUN({"new!f", 8})), RES_BY_FUNCTION, "new!f 11/11\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_counts_once_in_totals),
        cmocka_unit_test(clones_and_rust_hashes_fold),
        cmocka_unit_test(overloads_and_instances_stay_apart),
        cmocka_unit_test(local_functions_of_one_name_need_their_file),
        cmocka_unit_test(named_functions_of_different_files_stay_apart),
        cmocka_unit_test(files_tell_imported_functions_apart_and_exports_keep_that),
        cmocka_unit_test(stripped_code_matches_within_one_build),
        cmocka_unit_test(modules_match_without_folder_or_version),
        cmocka_unit_test(main_programs_match_unless_they_meet),
        cmocka_unit_test(events_match_by_kind_in_the_finest_unit),
        cmocka_unit_test(two_events_of_one_run_never_fold),
        cmocka_unit_test(an_event_matches_one_from_after_its_kind_was_known),
        cmocka_unit_test(a_name_with_two_kinds_joins_neither),
        cmocka_unit_test(a_later_kind_never_folds_two_events_of_one_run),
        cmocka_unit_test(intervals_count_absence_as_zero),
        cmocka_unit_test(a_sum_over_runs_never_wraps),
        cmocka_unit_test(sums_come_scaled_by_rising_run),
        cmocka_unit_test(trees_come_by_falling_total),
        cmocka_unit_test(an_iterator_counts_the_branches_that_it_leaves_out),
        cmocka_unit_test(a_table_of_calls_needs_code_and_a_symbol),
        cmocka_unit_test(totals_agree_with_walking_every_stack),
        cmocka_unit_test(stacks_lead_to_their_nodes),
        cmocka_unit_test(a_collapsed_run_keeps_its_main_program_through_csv)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
