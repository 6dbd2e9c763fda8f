/* Memory and callbacks give what files give, in every format. */
#include "fixtures.h"

#include <errno.h>
#include <result/convert.h>

typedef struct receiver {
    res_bytes bytes;
    size_t piece_count;
    size_t failing_piece; /* from 1; 0 if none fails */
} receiver;

static void receiver_deinit(receiver *to)
{
    res_vec_deinit(&to->bytes);
}

static int receive(void *context, const void *bytes, size_t size)
{
    receiver *to = context;
    if (++to->piece_count == to->failing_piece)
        return EPIPE;
    return res_vec_append(&to->bytes, (const uint8_t *)bytes, size, NULL) == RES_OK ? 0 : ENOMEM;
}

static void assert_same_figures(const res_result *found, const res_result *expected)
{
    RES_AUTO_FREE char *found_text = fixture_report(found, true);
    RES_AUTO_FREE char *expected_text = fixture_report(expected, true);
    fixture_assert_same_text(found_text, expected_text);
}

static void check_import(const res_bytes *bytes, const char *path)
{
    AUTO_RESULT res_result *expected = NULL;
    AUTO_RESULT res_result *opened = NULL;
    AUTO_RESULT res_result *streamed = NULL;
    AUTO_WRITER res_writer *writer = NULL;
    MUST(res_import_open(path, NULL, &expected, &err));
    MUST(res_import_open_memory("upload", bytes->items, bytes->count, NULL, &opened, &err));
    MUST(res_writer_create_in_memory("copy", NULL, &writer, &err));
    MUST(res_import_memory_into(writer, "upload", bytes->items, bytes->count, NULL, &err));
    MUST(res_writer_take_result(writer, &streamed, &err));
    assert_string_equal(res_result_name(opened), "upload");
    assert_same_figures(opened, expected);
    assert_same_figures(streamed, expected);
}

static void every_format_gives_what_a_file_does(void **state)
{
    (void)state;
    AUTO_RESULT res_result *source = fixture_result(FIXTURE_POSITIVE_SEED, 1, 3000);
    const res_format *format;
    for (size_t i = 0; (format = res_format_at(i)); i++) {
        if (!(format->flags & RES_FORMAT_EXPORTS))
            continue;
        RES_SCOPED(receiver_deinit) receiver to = {0};
        MUST(res_export(source, format->name, "exported", NULL, &err));
        MUST(res_export_to_callback(source, format->name, receive, &to, NULL, &err));
        RES_AUTO_VEC res_bytes file = fixture_read("exported");
        /* Each .res file has a random id. */
        if (strcmp(format->name, "res") != 0) {
            assert_int_equal(to.bytes.count, file.count);
            assert_memory_equal(to.bytes.items, file.items, file.count);
        }
        if (format->flags & RES_FORMAT_IMPORTS)
            check_import(&to.bytes, "exported");
    }
}

static void a_refusal_ends_the_export(void **state)
{
    (void)state;
    AUTO_RESULT res_result *source = fixture_result(FIXTURE_POSITIVE_SEED, 1, 20000);
    const res_format *format;
    for (size_t i = 0; (format = res_format_at(i)); i++) {
        if (!(format->flags & RES_FORMAT_EXPORTS))
            continue;
        RES_SCOPED(receiver_deinit) receiver to = {.failing_piece = 1};
        res_error err;
        assert_int_equal(res_export_to_callback(source, format->name, receive, &to, NULL, &err),
                         RES_E_IO);
        assert_int_equal(err.system_errno, EPIPE);
        assert_int_equal(to.piece_count, 1);
    }
}

static void a_result_outlives_its_bytes(void **state)
{
    (void)state;
    AUTO_RESULT res_result *expected = NULL;
    AUTO_RESULT res_result *found = NULL;
    MUST(fixture_save("whole.res", 1, 2, 500, &err));
    RES_AUTO_VEC res_bytes bytes = fixture_read("whole.res");
    MUST(res_result_open("whole.res", NULL, &expected, &err));
    MUST(res_import_open_memory("upload", bytes.items, bytes.count, NULL, &found, &err));
    memset(bytes.items, 0, bytes.count);
    RES_AUTO_FREE char *found_text = fixture_dump(found);
    RES_AUTO_FREE char *expected_text = fixture_dump(expected);
    fixture_assert_same_text(found_text, expected_text);
}

static res_run_id id_under(const char *name)
{
    AUTO_RESULT res_result *result = NULL;
    MUST(res_import_open_memory(name, "main;f 1\n", 9, NULL, &result, &err));
    return res_run_get_info(res_result_run(result, 0))->id;
}

static void the_name_tells_runs_apart_and_is_never_opened(void **state)
{
    (void)state;
    res_run_id ids[] = {id_under("web1"), id_under("web1"), id_under("-")};
    assert_memory_equal(&ids[0], &ids[1], sizeof *ids);
    assert_memory_not_equal(&ids[0], &ids[2], sizeof *ids);
    res_result *result = NULL;
    fixture_put_text("web1", "main;f 1\n");
    MUST_FAIL(RES_E_FORMAT, "web1: the file is empty",
              res_import_open_memory("web1", NULL, 0, NULL, &result, &err));
    assert_null(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_what_a_file_does),
        cmocka_unit_test(a_refusal_ends_the_export), cmocka_unit_test(a_result_outlives_its_bytes),
        cmocka_unit_test(the_name_tells_runs_apart_and_is_never_opened)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
