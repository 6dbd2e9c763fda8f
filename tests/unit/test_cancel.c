/* Every long job stops at whichever question is answered with yes, and leaves nothing behind. */
#include "fixtures.h"

#include <dirent.h>
#include <result/convert.h>

enum { SAMPLES = 20000, TRIES = 8 };

typedef struct job {
    res_status (*work)(const struct job *job, res_cancel cancel, res_error *err);
    const res_result *source;
    const char *name; /* of a format or a file */
} job;

typedef struct questions {
    size_t count;
    size_t yes_at; /* from 1. Only this one gets a yes, so a yes that is dropped shows. */
} questions;

static bool answer(void *context)
{
    questions *asked = context;
    return ++asked->count == asked->yes_at;
}

static size_t count_files(void)
{
    size_t count = 0;
    DIR *folder = opendir(".");
    assert_non_null(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* A job that writes a file calls it "out". */
static void check_job(job each, size_t fewest_questions)
{
    questions all = {0};
    MUST(each.work(&each, (res_cancel){answer, &all}, &err));
    assert_in_range(all.count, fewest_questions, SIZE_MAX);
    fixture_put_text("out", "old");
    size_t file_count = count_files();
    for (size_t i = 0; i < TRIES; i++) {
        questions asked = {.yes_at = 1 + (all.count - 1) * i / (TRIES - 1)};
        MUST_FAIL(RES_E_CANCELLED, "cancelled",
                  each.work(&each, (res_cancel){answer, &asked}, &err));
        assert_int_equal(asked.count, asked.yes_at);
        RES_AUTO_VEC res_bytes left = fixture_read("out");
        assert_int_equal(left.count, strlen("old"));
        assert_int_equal(count_files(), file_count);
    }
}

static res_status export(const job *each, res_cancel cancel, res_error *err)
{
    res_export_opts opts = {RES_SIZE(res_export_opts), .cancel = cancel};
    return res_export(each->source, each->name, "out", &opts, err);
}

static res_status import(const job *each, res_cancel cancel, res_error *err)
{
    AUTO_RESULT res_result *result = NULL;
    res_import_opts opts = {RES_SIZE(res_import_opts), .cancel = cancel};
    return res_import_open(each->name, &opts, &result, err);
}

static res_status import_by_writer(const job *each, res_cancel cancel, res_error *err)
{
    AUTO_WRITER res_writer *writer = NULL;
    RES_TRY(res_writer_create("out", NULL, &writer, err));
    res_writer_set_cancel(writer, cancel);
    RES_TRY(res_import_into(writer, each->name, NULL, err));
    return res_writer_finish(writer, err);
}

static void exports_and_imports_of_every_format(void **state)
{
    (void)state;
    AUTO_RESULT res_result *source = fixture_result(FIXTURE_POSITIVE_SEED, 1, SAMPLES);
    const res_format *format;
    for (size_t i = 0; (format = res_format_at(i)); i++) {
        if (!(format->flags & RES_FORMAT_EXPORTS))
            continue;
        check_job((job){export, source, format->name}, 3);
        if (!(format->flags & RES_FORMAT_IMPORTS))
            continue;
        MUST(res_export(source, format->name, "in", NULL, &err));
        check_job((job){import, .name = "in"}, 2);
        check_job((job){import_by_writer, .name = "in"}, 3);
    }
}

static res_status verify(const job *each, res_cancel cancel, res_error *err)
{
    AUTO_RESULT res_result *result = NULL;
    res_reader_opts opts = {RES_SIZE(res_reader_opts), RES_READ_VERIFY, .cancel = cancel};
    return res_result_open(each->name, &opts, &result, err);
}

static void opening_is_not_mistaken_for_damage(void **state)
{
    (void)state;
    MUST(fixture_save("whole.res", 1, 2, SAMPLES, &err));
    RES_AUTO_VEC res_bytes bytes = fixture_read("whole.res");
    fixture_write("cut.res", bytes.items, bytes.count * 3 / 4);
    check_job((job){verify, .name = "whole.res"}, 10);
    check_job((job){verify, .name = "cut.res"}, 10);
}

static res_status merge(const job *each, res_cancel cancel, res_error *err)
{
    AUTO_WRITER res_writer *writer = NULL;
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .collapse = each->name};
    RES_TRY(res_writer_create("out", NULL, &writer, err));
    res_writer_set_cancel(writer, cancel);
    RES_TRY(res_merger_create(writer, &opts, &merger, err));
    RES_TRY(res_merger_add(merger, each->source, err));
    RES_TRY(res_merger_finish(merger, NULL, err));
    return res_writer_finish(writer, err);
}

/* It writes no sample, so the writer alone would never ask. */
static res_status copy_nothing(const job *each, res_cancel cancel, res_error *err)
{
    AUTO_WRITER res_writer *writer = NULL;
    res_filter filter = {RES_SIZE(res_filter), .thread = "absent"};
    res_copy_opts opts = {RES_SIZE(res_copy_opts), .filter = &filter};
    RES_TRY(res_writer_create_in_memory("copy", NULL, &writer, err));
    res_writer_set_cancel(writer, cancel);
    return res_writer_copy(writer, each->source, &opts, err);
}

static void merges_and_copies(void **state)
{
    (void)state;
    AUTO_RESULT res_result *source = fixture_result(1, 3, SAMPLES);
    check_job((job){merge, source}, 10);
    check_job((job){merge, source, "all"}, 10);
    check_job((job){copy_nothing, source}, 10);
}

static void a_catalog_outlives_a_cancelled_table_or_tree(void **state)
{
    (void)state;
    AUTO_RESULT res_result *source = fixture_result(1, 2, 500);
    AUTO_CATALOG res_catalog *catalog = NULL;
    AUTO_TABLE res_table *table = NULL;
    res_tree *tree = NULL;
    questions asked = {.yes_at = 1};
    res_catalog_opts opts = {RES_SIZE(res_catalog_opts), .cancel = {answer, &asked}};
    MUST_FAIL(RES_E_CANCELLED, "cancelled", res_catalog_create(source, &opts, &catalog, &err));
    MUST(res_catalog_create(source, &opts, &catalog, &err));
    asked.count = 0;
    MUST_FAIL(RES_E_CANCELLED, "cancelled", res_table_create(catalog, 0, NULL, &table, &err));
    asked.count = 0;
    MUST_FAIL(RES_E_CANCELLED, "cancelled", res_tree_create(catalog, 0, NULL, &tree, &err));
    assert_true(!table && !tree);
    MUST(res_table_create(catalog, 0, NULL, &table, &err));
}

static void an_import_gives_the_writer_its_own_back(void **state)
{
    (void)state;
    AUTO_WRITER res_writer *writer = NULL;
    questions of_writer = {0};
    questions of_import = {0};
    res_import_opts opts = {RES_SIZE(res_import_opts), .cancel = {answer, &of_import}};
    MUST(res_writer_create_in_memory("copy", NULL, &writer, &err));
    res_writer_set_cancel(writer, (res_cancel){answer, &of_writer});
    MUST(res_import_memory_into(writer, "upload", "main;f 1\n", 9, &opts, &err));
    assert_true(of_import.count > 0 && of_writer.count == 0);
    assert_ptr_equal(res_writer_set_cancel(writer, (res_cancel){0}).context, &of_writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exports_and_imports_of_every_format),
        cmocka_unit_test(opening_is_not_mistaken_for_damage), cmocka_unit_test(merges_and_copies),
        cmocka_unit_test(a_catalog_outlives_a_cancelled_table_or_tree),
        cmocka_unit_test(an_import_gives_the_writer_its_own_back)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
