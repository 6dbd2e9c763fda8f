/* What is written is what is read, and the interface keeps its rules. */
#include "fixtures.h"

#include <sys/stat.h>
#include <unistd.h>

static void assert_same_contents(const res_result *a, const res_result *b)
{
    RES_AUTO_FREE char *expected = fixture_dump(a);
    RES_AUTO_FREE char *found = fixture_dump(b);
    fixture_assert_same_text(found, expected);
}

static void a_file_holds_what_memory_holds(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        size_t runs = 1 + seed % 3;
        size_t samples = seed * seed % 97;
        AUTO_RESULT res_result *expected = fixture_result(seed, runs, samples);
        AUTO_RESULT res_result *found = NULL;
        res_reader_opts opts = {RES_SIZE(res_reader_opts), RES_READ_VERIFY};
        MUST(fixture_save("a.res", seed, runs, samples, &err));
        MUST(res_result_open("a.res", &opts, &found, &err));
        assert_int_equal(res_result_flags(found), 0);
        assert_same_contents(expected, found);
    }
}

static void a_copy_holds_what_its_source_holds(void **state)
{
    (void)state;
    AUTO_RESULT res_result *source = fixture_result(7, 3, 200);
    AUTO_RESULT res_result *copy = NULL;
    AUTO_WRITER res_writer *writer = NULL;
    MUST(res_writer_create("copy.res", NULL, &writer, &err));
    MUST(res_writer_copy(writer, source, NULL, &err));
    MUST(res_writer_finish(writer, &err));
    MUST(res_result_open("copy.res", NULL, &copy, &err));
    assert_same_contents(source, copy);
}

/* One chain of recursion: more rows than a chunk takes, and deeper than any call stack of ours. */
static void tables_span_chunks_and_depth_is_no_limit(void **state)
{
    (void)state;
    enum { DEPTH = 150000 };
    AUTO_WRITER res_writer *writer = NULL;
    res_event event = {RES_SIZE(res_event), .name = "e"};
    res_function function = {RES_SIZE(res_function), .name = "recurse"};
    res_frame frame = {0};
    res_sample sample = {.value = 2};
    uint32_t run;
    uint32_t location;
    MUST(res_writer_create("deep.res", NULL, &writer, &err));
    MUST(res_writer_begin_run(writer, NULL, &run, &err));
    MUST(res_writer_add_event(writer, run, &event, &sample.event, &err));
    MUST(res_writer_add_function(writer, &function, &frame.function, &err));
    for (uint64_t i = 0; i < DEPTH; i++, sample.time_ns++) {
        MUST(res_writer_add_location(writer, &(res_location){i}, &frame, 1, &location, &err));
        MUST(res_writer_add_stack(writer, sample.stack, location, &sample.stack, &err));
        MUST(res_writer_add_sample(writer, run, &sample, &err));
    }
    MUST(res_writer_end_run(writer, run, NULL, &err));
    MUST(res_writer_finish(writer, &err));

    AUTO_RESULT res_result *result = NULL;
    AUTO_RESULT res_result *merged = NULL;
    AUTO_CATALOG res_catalog *catalog = NULL;
    AUTO_TABLE res_table *table = NULL;
    res_reader_opts opts = {RES_SIZE(res_reader_opts), RES_READ_VERIFY};
    MUST(res_result_open("deep.res", &opts, &result, &err));
    assert_int_equal(res_result_flags(result), 0);
    MUST(fixture_merge(&result, 1, NULL, &merged, &err));
    MUST(res_catalog_create(merged, NULL, &catalog, &err));
    MUST(res_table_create(catalog, 0, NULL, &table, &err));
    assert_int_equal(res_table_row_count(table), 1);
    assert_int_equal(res_table_row(table, 0)->self, 2 * DEPTH);
    assert_int_equal(res_table_row(table, 0)->total, 2 * DEPTH);
}

static void an_unfinished_writer_leaves_the_old_file(void **state)
{
    (void)state;
    res_writer *writer;
    fixture_write("kept.res", "old", 3);
    MUST(res_writer_create("kept.res", NULL, &writer, &err));
    MUST(fixture_add_run(writer, 1, 10, &err));
    res_writer_destroy(writer);
    RES_AUTO_VEC res_bytes bytes = fixture_read("kept.res");
    assert_int_equal(bytes.count, 3);
}

static void a_live_file_reads_up_to_its_last_flush(void **state)
{
    (void)state;
    AUTO_WRITER res_writer *writer = NULL;
    AUTO_RESULT res_result *result = NULL;
    res_writer_opts opts = {RES_SIZE(res_writer_opts), RES_WRITE_LIVE};
    res_event event = {RES_SIZE(res_event), .name = "e"};
    res_sample sample = {.value = 21};
    uint32_t run;
    MUST(res_writer_create("live.res", &opts, &writer, &err));
    MUST(res_writer_begin_run(writer, NULL, &run, &err));
    MUST(res_writer_add_event(writer, run, &event, &sample.event, &err));
    MUST(res_writer_flush(writer, &err));
    MUST_FAIL(RES_E_CORRUPT, "live.res: no run data",
              res_result_open("live.res", NULL, &result, &err));

    MUST(res_writer_add_sample(writer, run, &sample, &err));
    MUST(res_writer_add_sample(writer, run, &sample, &err));
    MUST(res_writer_flush(writer, &err));
    MUST(res_writer_add_sample(writer, run, &sample, &err));
    MUST(res_result_open("live.res", NULL, &result, &err));
    assert_int_equal(res_result_flags(result), RES_RESULT_PARTIAL);
    assert_int_equal(res_run_get_outcome(res_result_run(result, 0))->flags, RES_RUN_UNFINISHED);
    assert_int_equal(res_run_total(res_result_run(result, 0), 0)->value, 42);
}

static void switches_add_up_to_busy_times(void **state)
{
    (void)state;
    static const res_switch switches[] = {{10, 1, 0, RES_SWITCH_IN},
                                          {30, 2, 1, RES_SWITCH_IN},
                                          {70, 1, 0, RES_SWITCH_OUT},
                                          {75, 2, 1, RES_SWITCH_PREEMPTED}};
    AUTO_WRITER res_writer *writer = NULL;
    AUTO_RESULT res_result *result = NULL;
    uint32_t id;
    MUST(res_writer_create_in_memory("m", NULL, &writer, &err));
    MUST(res_writer_begin_run(writer, NULL, &id, &err));
    MUST(res_writer_add_thread(writer, 0, &(res_thread){1, 1}, &id, &err));
    MUST(res_writer_add_thread(writer, 0, &(res_thread){1, 2}, &id, &err));
    for (size_t i = 0; i < RES_COUNT_OF(switches); i++)
        MUST(res_writer_add_switch(writer, 0, &switches[i], &err));
    res_run_outcome outcome = {RES_SIZE(res_run_outcome), RES_RUN_SWITCHES, .elapsed_ns = 100};
    MUST(res_writer_end_run(writer, 0, &outcome, &err));
    MUST(res_writer_take_result(writer, &result, &err));
    outcome = *res_run_get_outcome(res_result_run(result, 0));
    assert_int_equal(outcome.busy_count, 3);
    assert_memory_equal(outcome.busy_ns, ((uint64_t[]){35, 25, 40}), 3 * sizeof(uint64_t));
}

static void misuse_is_refused(void **state)
{
    (void)state;
    AUTO_WRITER res_writer *writer = NULL;
    res_event event = {RES_SIZE(res_event), .name = "e"};
    uint32_t id;
    MUST(res_writer_create("misused.res", NULL, &writer, &err));
    MUST_FAIL(RES_E_INVALID, "run 0 is not open",
              res_writer_add_event(writer, 0, &event, &id, &err));
    MUST(res_writer_begin_run(writer, NULL, &id, &err));
    MUST_FAIL(RES_E_INVALID, "no event 0", res_writer_add_sum(writer, 0, 0, &(res_sum){0}, &err));
    MUST_FAIL(RES_E_INVALID, "RES_SIZE",
              res_writer_add_event(writer, 0, &(res_event){0}, &id, &err));
    MUST(res_writer_add_event(writer, 0, &event, &id, &err));
    MUST_FAIL(RES_E_INVALID, "no stack 9", res_writer_add_stack(writer, 9, 0, &id, &err));
    MUST_FAIL(RES_E_INVALID, "no thread 4",
              res_writer_add_sum(writer, 0, 0, &(res_sum){.thread = 4}, &err));
    MUST(res_writer_add_sum(writer, 0, 0, &(res_sum){INT64_MAX}, &err));
    MUST_FAIL(RES_E_INVALID, "not both", res_writer_add_sample(writer, 0, &(res_sample){0}, &err));
    MUST_FAIL(RES_E_INVALID, "has not ended", res_writer_finish(writer, &err));
    MUST_FAIL(RES_E_OVERFLOW, "'e' does not fit",
              res_writer_add_sum(writer, 0, 0, &(res_sum){1}, &err));
    assert_int_not_equal(access("misused.res", F_OK), 0);
}

static void foreign_files_are_named(void **state)
{
    (void)state;
    res_result *result;
    fixture_write("empty", "", 0);
    fixture_write("text", "function,ms\n", 12);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    MUST_FAIL(RES_E_IO, "none: cannot open: No such", res_result_open("none", NULL, &result, &err));
    MUST_FAIL(RES_E_FORMAT, "empty: the file is empty",
              res_result_open("empty", NULL, &result, &err));
    MUST_FAIL(RES_E_FORMAT, "text: not a .res", res_result_open("text", NULL, &result, &err));
    MUST_FAIL(RES_E_FORMAT, "pipe: not a regular", res_result_open("pipe", NULL, &result, &err));
}

static void decimals_are_exact(void **state)
{
    (void)state;
    char text[RES_DECIMAL_SIZE];
    assert_string_equal(res_decimal_format(0, 0, 1, text), "0");
    assert_string_equal(res_decimal_format(1200, 0, 1, text), "1200");
    assert_string_equal(res_decimal_format(-1500, 6, 1, text), "-0.0015");
    assert_string_equal(res_decimal_format(INT64_MIN, 0, 1, text), "-9223372036854775808");
    assert_string_equal(res_decimal_format(INT64_MAX, 0, 2, text), "4611686018427387903.5");
    assert_string_equal(res_decimal_format(2, 0, 3, text), "0.666667");
    assert_string_equal(res_decimal_format(-1, 0, 10000000, text), "0");
    assert_string_equal(res_decimal_format(1, 18, 1, text), "0.000000000000000001");
}

static void a_named_stack_adds_all_that_it_needs(void **state)
{
    (void)state;
    const res_call calls[] = {{"leaf", "/bin/p", "a.c", 7}, {"root"}};
    AUTO_WRITER res_writer *writer = NULL;
    AUTO_RESULT res_result *result = NULL;
    uint32_t ids[4];
    MUST(res_writer_create_in_memory("m", NULL, &writer, &err));
    MUST(res_writer_add_named_stack(writer, calls, 2, &ids[0], &err));
    MUST(res_writer_add_named_stack(writer, calls, 2, &ids[1], &err));
    MUST(res_writer_add_named_stack(writer, calls + 1, 1, &ids[2], &err));
    MUST(res_writer_add_named_stack(writer, calls, 0, &ids[3], &err));
    MUST(res_writer_take_result(writer, &result, &err));
    const res_stack *stacks = res_result_stacks(result);
    assert_int_equal(ids[1], ids[0]);
    assert_int_equal(ids[2], stacks[ids[0]].parent);
    assert_int_equal(ids[3], 0);
    assert_int_equal(res_result_location(result, stacks[ids[2]].location)->module, 0);

    size_t count;
    uint32_t leaf = stacks[ids[0]].location;
    const res_frame *frame = res_result_frames(result, leaf, &count);
    assert_int_equal(count, 1);
    assert_string_equal(res_result_function(result, frame->function)->name, "leaf");
    assert_string_equal(frame->file, "a.c");
    assert_int_equal(frame->line, 7);
    assert_string_equal(res_result_module(result, res_result_location(result, leaf)->module)->path,
                        "/bin/p");
}

static void a_file_takes_no_run_twice(void **state)
{
    (void)state;
    AUTO_RESULT res_result *source = fixture_result(1, 2, 10);
    AUTO_RESULT res_result *collapsed = NULL;
    MUST(fixture_merge(&source, 1, "all", &collapsed, &err));
    for (int is_member = 0; is_member < 2; is_member++) {
        AUTO_WRITER res_writer *writer = NULL;
        MUST(res_writer_create("twice.res", NULL, &writer, &err));
        MUST(res_writer_copy(writer, is_member ? collapsed : source, NULL, &err));
        MUST_FAIL(RES_E_MISMATCH, "is in it already", res_writer_copy(writer, source, NULL, &err));
    }
}

static void no_file_is_finished_that_would_not_open(void **state)
{
    (void)state;
    RES_AUTO_FREE uint8_t *zeros = calloc(RES_MAX_ATTACHMENT_BYTES, 1);
    AUTO_WRITER res_writer *writer = NULL;
    MUST(res_writer_create("zeros.res", NULL, &writer, &err));
    for (char name[] = "1"; name[0] <= '5'; name[0]++) {
        res_attachment attachment = {RES_SIZE(res_attachment), RES_ATTACHMENT_SOURCE, name, zeros,
                                     RES_MAX_ATTACHMENT_BYTES};
        MUST(res_writer_add_attachment(writer, &attachment, &err));
    }
    MUST_FAIL(RES_E_LIMIT, "zeros.res: its tables inflate", res_writer_finish(writer, &err));
    assert_int_not_equal(access("zeros.res", F_OK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_file_holds_what_memory_holds),
                                       cmocka_unit_test(a_copy_holds_what_its_source_holds),
                                       cmocka_unit_test(tables_span_chunks_and_depth_is_no_limit),
                                       cmocka_unit_test(an_unfinished_writer_leaves_the_old_file),
                                       cmocka_unit_test(a_live_file_reads_up_to_its_last_flush),
                                       cmocka_unit_test(switches_add_up_to_busy_times),
                                       cmocka_unit_test(misuse_is_refused),
                                       cmocka_unit_test(foreign_files_are_named),
                                       cmocka_unit_test(decimals_are_exact),
                                       cmocka_unit_test(a_named_stack_adds_all_that_it_needs),
                                       cmocka_unit_test(a_file_takes_no_run_twice),
                                       cmocka_unit_test(no_file_is_finished_that_would_not_open)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
