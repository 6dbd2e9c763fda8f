/* A damaged file gives the same figures as before, or says that it is damaged. */
#include "fixtures.h"

#include <zstd.h>

enum { MAX_FRAMES = 64 };

typedef struct original {
    res_bytes bytes;
    char *dump;
    size_t frame_count; /* header and index included */
    size_t starts[MAX_FRAMES + 1];
} original;

static void original_deinit(original *o)
{
    res_vec_deinit(&o->bytes);
    free(o->dump);
}

static original make_original(size_t run_count)
{
    AUTO_RESULT res_result *result = NULL;
    MUST(fixture_save("whole.res", 1, run_count, 8, &err));
    MUST(res_result_open("whole.res", NULL, &result, &err));
    original o = {fixture_read("whole.res"), fixture_dump(result)};
    for (size_t at = 0; at < o.bytes.count; o.starts[++o.frame_count] = at) {
        assert_true(o.frame_count < MAX_FRAMES);
        at += ZSTD_findFrameCompressedSize(o.bytes.items + at, o.bytes.count - at);
    }
    return o;
}

/* A run that is not marked must be as it was, and what is left must survive every use. */
static void check_what_is_left(const res_result *result, bool tries_every_use)
{
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(result, i)); i++) {
        if (res_run_get_outcome(run)->flags & RES_RUN_PARTIAL)
            continue;
        uint64_t seed = (uint64_t)(res_run_get_info(run)->start_unix_ns % 1000);
        AUTO_RESULT res_result *expected = fixture_result(seed, 1, 8);
        assert_memory_equal(res_run_total(run, 0), res_run_total(res_result_run(expected, 0), 0),
                            sizeof(res_sum));
    }
    if (!tries_every_use)
        return;
    AUTO_WRITER res_writer *writer = NULL;
    AUTO_RESULT res_result *salvaged = NULL;
    res_reader_opts opts = {RES_SIZE(res_reader_opts), RES_READ_VERIFY};
    free(fixture_dump(result));
    MUST(res_writer_create("salvaged.res", NULL, &writer, &err));
    MUST(res_writer_copy(writer, result, NULL, &err));
    MUST(res_writer_finish(writer, &err));
    MUST(res_result_open("salvaged.res", &opts, &salvaged, &err));
    RES_AUTO_FREE char *before = fixture_report(result, false);
    RES_AUTO_FREE char *after = fixture_report(salvaged, false);
    fixture_assert_same_text(after, before);
    assert_non_null(res_run_value(res_result_run(salvaged, 0), RES_PROPERTY_NOTE));
}

/* Returns the remarks or the error. */
static fixture_remarks assert_noticed(const res_bytes *bytes, size_t size, bool tries_every_use)
{
    AUTO_RESULT res_result *result = NULL;
    fixture_remarks remarks = {""};
    res_reader_opts opts = {RES_SIZE(res_reader_opts), .listener = fixture_listener(&remarks)};
    res_error err;
    fixture_write("broken.res", bytes->items, size);
    res_status status = res_result_open("broken.res", &opts, &result, &err);
    if (status == RES_OK) {
        assert_true(res_result_flags(result) & RES_RESULT_PARTIAL);
        check_what_is_left(result, tries_every_use);
    } else {
        assert_true(status == RES_E_CORRUPT || status == RES_E_FORMAT);
        snprintf(remarks.text, sizeof remarks.text, "%s", err.message);
    }
    assert_memory_equal(remarks.text, "broken.res: ", strlen("broken.res: "));
    return remarks;
}

static void every_cut_is_noticed(void **state)
{
    (void)state;
    RES_SCOPED(original_deinit) original o = make_original(2);
    for (size_t size = 0; size < o.bytes.count; size++)
        assert_noticed(&o.bytes, size, size % 61 == 0);
    print_message("%zu cuts\n", o.bytes.count);
}

/* RESULT_FULL flips every bit; otherwise one in each byte. */
static void every_flipped_bit_is_noticed(void **state)
{
    (void)state;
    RES_SCOPED(original_deinit) original o = make_original(2);
    size_t step = getenv("RESULT_FULL") ? 1 : 9;
    size_t flips = 0;
    for (size_t bit = 0; bit < 8 * o.bytes.count; bit += step, flips++) {
        o.bytes.items[bit / 8] ^= (uint8_t)(1U << bit % 8);
        assert_noticed(&o.bytes, o.bytes.count, flips % 31 == 0);
        o.bytes.items[bit / 8] ^= (uint8_t)(1U << bit % 8);
    }
    print_message("%zu flips\n", flips);
}

static void append_frames(res_bytes *out, const original *o, size_t first, size_t end)
{
    MUST(res_vec_append(out, o->bytes.items + o->starts[first], o->starts[end] - o->starts[first],
                        &err));
}

static void missing_repeated_and_swapped_chunks_are_noticed(void **state)
{
    (void)state;
    RES_SCOPED(original_deinit) original o = make_original(2);
    for (size_t i = 1; i + 1 < o.frame_count; i++) {
        RES_AUTO_VEC res_bytes missing = {0};
        RES_AUTO_VEC res_bytes repeated = {0};
        RES_AUTO_VEC res_bytes swapped = {0};
        append_frames(&missing, &o, 0, i);
        append_frames(&missing, &o, i + 1, o.frame_count);
        assert_non_null(strstr(assert_noticed(&missing, missing.count, true).text, "missing"));
        append_frames(&repeated, &o, 0, i + 1);
        append_frames(&repeated, &o, i, o.frame_count);
        assert_non_null(strstr(assert_noticed(&repeated, repeated.count, true).text, "repeated"));
        append_frames(&swapped, &o, 0, i);
        append_frames(&swapped, &o, i + 1, i + 2);
        append_frames(&swapped, &o, i, i + 1);
        append_frames(&swapped, &o, i + 2, o.frame_count);
        assert_noticed(&swapped, swapped.count, true);
    }
}

static void trailing_bytes_and_joined_files_are_noticed(void **state)
{
    (void)state;
    RES_SCOPED(original_deinit) original first = make_original(1);
    RES_SCOPED(original_deinit) original second = make_original(1);
    RES_AUTO_VEC res_bytes joined = {0};
    append_frames(&joined, &first, 0, first.frame_count);
    append_frames(&joined, &second, 0, second.frame_count);
    assert_non_null(
        strstr(assert_noticed(&joined, first.bytes.count + 1, true).text, "1 byte after"));
    assert_non_null(strstr(assert_noticed(&joined, joined.count, true).text, "merge them"));
    joined.count = first.starts[first.frame_count - 2];
    append_frames(&joined, &second, 0, second.frame_count);
    assert_non_null(strstr(assert_noticed(&joined, joined.count, true).text, "merge them"));
}

static void damage_to_one_run_spares_the_others(void **state)
{
    (void)state;
    RES_SCOPED(original_deinit) original o = make_original(2);
    size_t spared = 0;
    for (size_t i = 1; i < o.frame_count / 2; i++) {
        AUTO_RESULT res_result *result = NULL;
        o.bytes.items[o.starts[i] + 9] ^= 1;
        fixture_write("broken.res", o.bytes.items, o.bytes.count);
        o.bytes.items[o.starts[i] + 9] ^= 1;
        MUST(res_result_open("broken.res", NULL, &result, &err));
        const res_run *last = res_result_run(result, res_result_run_count(result) - 1);
        RES_AUTO_FREE char *dump = fixture_dump(result);
        bool is_marked = res_run_get_outcome(last)->flags & RES_RUN_PARTIAL;
        /* The last run's sums stand after the damage, and are there in any case. */
        assert_true(res_run_total(last, 0)->count > 0);
        if (!is_marked) {
            assert_string_equal(strstr(strstr(dump, res_run_value(last, "run")), "\nend "),
                                strstr(strstr(o.dump, res_run_value(last, "run")), "\nend "));
            spared++;
        }
    }
    assert_true(spared >= 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_is_noticed), cmocka_unit_test(every_flipped_bit_is_noticed),
        cmocka_unit_test(missing_repeated_and_swapped_chunks_are_noticed),
        cmocka_unit_test(trailing_bytes_and_joined_files_are_noticed),
        cmocka_unit_test(damage_to_one_run_spares_the_others)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
