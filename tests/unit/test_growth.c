/* Every call that takes a struct with a size serves callers that were built for other releases. */
#include "fixtures.h"

#include <result/convert.h>
#include <sys/mman.h>
#include <unistd.h>

/* What the calls work on. */
typedef struct scene {
    res_result *result;
    res_catalog *catalog;
    res_writer *writer; /* with run 0 open */
    uint32_t id;
} scene;

static void scene_deinit(scene *s)
{
    res_writer_destroy(s->writer);
    res_catalog_destroy(s->catalog);
    res_result_close(s->result);
}

static scene make_scene(void)
{
    scene s = {fixture_result(1, 2, 10)};
    MUST(res_catalog_create(s.result, NULL, &s.catalog, &err));
    MUST(res_writer_create_in_memory("scene", NULL, &s.writer, &err));
    MUST(res_writer_begin_run(s.writer, NULL, &s.id, &err));
    return s;
}

/* Defines NAME, which makes `call` with the struct `given`. */
#define CALL(name, call)                                                                           \
    static res_status name(scene *s, const void *given, res_error *err)                            \
    {                                                                                              \
        (void)s;                                                                                   \
        return call;                                                                               \
    }

/* The same for a call that makes the handle `out`. */
#define CREATE(name, type, end, call)                                                              \
    static res_status name(scene *s, const void *given, res_error *err)                            \
    {                                                                                              \
        (void)s;                                                                                   \
        __typeof__(type) *out = NULL;                                                              \
        res_status status = call;                                                                  \
        assert_true((status == RES_OK) == (out != NULL));                                          \
        end(out);                                                                                  \
        return status;                                                                             \
    }

static res_status open_descriptor(const res_reader_opts *opts, res_result **out, res_error *err)
{
    RES_SCOPED(fclose_scoped) FILE *file = fopen("in.res", "r");
    assert_non_null(file);
    return res_result_open_fd(fileno(file), opts, out, err);
}

static res_status merge_through(scene *s, const void *filter, res_error *err)
{
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .filter = filter};
    RES_TRY(res_merger_create(s->writer, &opts, &merger, err));
    RES_TRY(res_merger_add(merger, s->result, err));
    return res_merger_finish(merger, NULL, err);
}

static const uint8_t sides[] = {RES_SIDE_BASE, RES_SIDE_NEW};

CREATE(open_path, res_result, res_result_close, res_result_open("in.res", given, &out, err))
CREATE(open_fd, res_result, res_result_close, open_descriptor(given, &out, err))
CREATE(import_open, res_result, res_result_close, res_import_open("in.res", given, &out, err))
CREATE(to_file, res_writer, res_writer_destroy, res_writer_create("out.res", given, &out, err))
CREATE(to_memory, res_writer, res_writer_destroy,
       res_writer_create_in_memory("m", given, &out, err))
CREATE(merger, res_merger, res_merger_destroy, res_merger_create(s->writer, given, &out, err))
CREATE(catalog, res_catalog, res_catalog_destroy, res_catalog_create(s->result, given, &out, err))
CREATE(table, res_table, res_table_destroy, res_table_create(s->catalog, 0, given, &out, err))
CREATE(tree, res_tree, res_tree_destroy, res_tree_create(s->catalog, 0, given, &out, err))
CREATE(tasks, res_task_table, res_task_table_destroy,
       res_task_table_create(s->catalog, given, &out, err))
CREATE(comparison, res_comparison, res_comparison_destroy,
       res_comparison_create(s->catalog, 0, sides, given, &out, err))
CALL(import_into, res_import_into(s->writer, "in.res", given, err))
CALL(export_csv, res_export(s->result, "csv", "out.csv", given, err))
CALL(copy, res_writer_copy(s->writer, s->result, given, err))
CALL(copy_through, res_writer_copy(s->writer, s->result,
                                   &(res_copy_opts){RES_SIZE(res_copy_opts), .filter = given}, err))
CALL(add_module, res_writer_add_module(s->writer, given, &s->id, err))
CALL(add_function, res_writer_add_function(s->writer, given, &s->id, err))
CALL(add_attachment, res_writer_add_attachment(s->writer, given, err))
CALL(begin_run, res_writer_begin_run(s->writer, given, &s->id, err))
CALL(add_event, res_writer_add_event(s->writer, 0, given, &s->id, err))
CALL(add_task, res_writer_add_task(s->writer, 0, given, err))
CALL(end_run, res_writer_end_run(s->writer, 0, given, err))

typedef struct taker {
    const char *name;
    res_status (*call)(scene *s, const void *given, res_error *err);
    uint32_t size;
    bool is_options; /* its second field must then be understood */
} taker;

static const taker takers[] = {
    {"open", open_path, sizeof(res_reader_opts), true},
    {"open_fd", open_fd, sizeof(res_reader_opts), true},
    {"import_open", import_open, sizeof(res_import_opts), true},
    {"import_into", import_into, sizeof(res_import_opts), true},
    {"export", export_csv, sizeof(res_export_opts), true},
    {"writer", to_file, sizeof(res_writer_opts), true},
    {"writer in memory", to_memory, sizeof(res_writer_opts), true},
    {"merger", merger, sizeof(res_merger_opts), true},
    {"merger's filter", merge_through, sizeof(res_filter), true},
    {"copy", copy, sizeof(res_copy_opts), true},
    {"copy's filter", copy_through, sizeof(res_filter), true},
    {"catalog", catalog, sizeof(res_catalog_opts), true},
    {"table", table, sizeof(res_table_opts), true},
    {"tree", tree, sizeof(res_tree_opts), true},
    {"task table", tasks, sizeof(res_task_table_opts), true},
    {"comparison", comparison, sizeof(res_compare_opts), true},
    {"add_module", add_module, sizeof(res_module), false},
    {"add_function", add_function, sizeof(res_function), false},
    {"add_attachment", add_attachment, sizeof(res_attachment), false},
    {"begin_run", begin_run, sizeof(res_run_info), false},
    {"add_event", add_event, sizeof(res_event), false},
    {"add_task", add_task, sizeof(res_task), false},
    {"end_run", end_run, sizeof(res_run_outcome), false},
};

/* A struct of `size` bytes that claims `claimed`, all zeros but for one byte if that is not 0. */
typedef struct shape {
    uint32_t size;
    uint32_t claimed;
    uint32_t set_byte;
} shape;

/* The struct ends where readable memory does, so that reading past it is a crash. */
static void expect(const taker *t, shape given, res_status expected)
{
    RES_SCOPED(scene_deinit) scene s = make_scene();
    size_t page = (size_t)getpagesize();
    uint8_t *pages =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    uint8_t *start = pages + page - given.size;
    memcpy(start, &given.claimed, sizeof given.claimed);
    if (given.set_byte)
        start[given.set_byte] = 0x40;
    assert_int_equal(mprotect(pages, page, PROT_READ), 0);
    res_error err = {0};
    res_status status = t->call(&s, start, &err);
    munmap(pages, 2 * page);
    if (status != expected)
        fail_msg("%s with %u bytes gave %u: %s", t->name, given.claimed, status, err.message);
}

static void shorter_and_longer_structs_work(void **state)
{
    (void)state;
    for (const taker *t = takers; t < takers + RES_COUNT_OF(takers); t++) {
        for (uint32_t size = 8; size <= t->size + 16; size += 8)
            expect(t, (shape){size, size}, RES_OK);
    }
}

static void what_is_set_but_unknown_is_refused(void **state)
{
    (void)state;
    for (const taker *t = takers; t < takers + RES_COUNT_OF(takers); t++) {
        expect(t, (shape){t->size + 16, t->size + 16, t->size}, RES_E_TOO_NEW);
        expect(t, (shape){t->size + 16, t->size + 16, t->size + 15}, RES_E_TOO_NEW);
        if (t->is_options)
            expect(t, (shape){t->size, t->size, 7}, RES_E_TOO_NEW);
    }
}

static void a_size_that_no_release_has_is_refused(void **state)
{
    (void)state;
    for (const taker *t = takers; t < takers + RES_COUNT_OF(takers); t++) {
        expect(t, (shape){t->size, 0}, RES_E_INVALID);
        expect(t, (shape){t->size, 12}, RES_E_INVALID);
        expect(t, (shape){t->size, 1U << 30}, RES_E_INVALID);
    }
}

static void fields_past_the_size_are_not_read(void **state)
{
    (void)state;
    RES_SCOPED(scene_deinit) scene s = make_scene();
    AUTO_RESULT res_result *result = NULL;
    res_event older = {offsetof(res_event, scale), .name = "e", .unit = "u", .period = 7};
    MUST(res_writer_add_event(s.writer, 0, &older, &s.id, &err));
    MUST(res_writer_end_run(s.writer, 0, NULL, &err));
    MUST(res_writer_take_result(s.writer, &result, &err));
    const res_event *kept = res_run_event(res_result_run(result, 0), 0);
    assert_int_equal(kept->struct_size, sizeof *kept);
    assert_string_equal(kept->unit, "u");
    assert_int_equal(kept->period, 0);
}

static void reserved_fields_must_be_zero(void **state)
{
    (void)state;
    RES_SCOPED(scene_deinit) scene s = make_scene();
    MUST_FAIL(RES_E_TOO_NEW, "reserved",
              res_writer_add_sample(s.writer, 0, &(res_sample){.reserved = 1}, &err));
    MUST_FAIL(RES_E_TOO_NEW, "reserved",
              res_writer_add_sum(s.writer, 0, 0, &(res_sum){.reserved = 1}, &err));
    MUST_FAIL(RES_E_TOO_NEW, "reserved",
              res_writer_add_switch(s.writer, 0, &(res_switch){.reserved = 1}, &err));
    MUST_FAIL(RES_E_TOO_NEW, "reserved",
              res_writer_add_span(s.writer, 0, &(res_span){.reserved = 1}, &err));
}

static int set_up(void **state)
{
    return fixture_enter_folder(state) || fixture_save("in.res", 5, 1, 10, NULL) != RES_OK;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shorter_and_longer_structs_work),
                                       cmocka_unit_test(what_is_set_but_unknown_is_refused),
                                       cmocka_unit_test(a_size_that_no_release_has_is_refused),
                                       cmocka_unit_test(fields_past_the_size_are_not_read),
                                       cmocka_unit_test(reserved_fields_must_be_zero)};
    return cmocka_run_group_tests(tests, set_up, fixture_leave_folder);
}
