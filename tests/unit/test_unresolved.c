/* A copy that finds names keeps a run's list of modules without names, and its note, true. */
#include "fixtures.h"

#include "support/text.h"

#define PROPERTIES(...) ((const res_pair[]){__VA_ARGS__, {0}})

/* A run with a sample without a name in each of two modules. */
static res_result *make_run(const res_pair *properties)
{
    AUTO_WRITER res_writer *writer = NULL;
    res_event samples = {RES_SIZE(res_event), .name = "samples", .unit = "count"};
    uint32_t run;
    uint32_t event;
    MUST(res_writer_create_in_memory("test", NULL, &writer, &err));
    MUST(res_writer_begin_run(writer, &(res_run_info){RES_SIZE(res_run_info)}, &run, &err));
    MUST(res_writer_add_event(writer, run, &samples, &event, &err));
    for (size_t i = 0; i < 2; i++) {
        res_module module = {RES_SIZE(res_module), .path = i ? "/lib/libb.so" : "/lib/liba.so"};
        res_location location = {0};
        res_sum sum = {.count = 1, .value = 1};
        uint32_t id;
        MUST(res_writer_add_module(writer, &module, &location.module, &err));
        MUST(res_writer_add_location(writer, &location, NULL, 0, &id, &err));
        MUST(res_writer_add_stack(writer, 0, id, &sum.stack, &err));
        MUST(res_writer_add_sum(writer, run, event, &sum, &err));
    }
    for (; properties->key; properties++)
        MUST(res_writer_add_property(writer, run, properties->key, properties->value, &err));
    MUST(res_writer_end_run(writer, run, NULL, &err));
    res_result *result = NULL;
    MUST(res_writer_take_result(writer, &result, &err));
    return result;
}

typedef struct namer {
    const char *path_prefix;
    res_frame frame;
} namer;

static res_status name_by_prefix(void *context, const res_module *module,
                                 const res_location *location, res_writer *writer,
                                 const res_frame **frames, size_t *count, res_error *err)
{
    (void)location;
    namer *n = context;
    res_function function = {RES_SIZE(res_function), .name = "f"};
    *frames = &n->frame;
    *count = res_text_starts_with(module->path, n->path_prefix);
    return res_writer_add_function(writer, &function, &n->frame.function, err);
}

static void check_copy(const res_pair *properties, const char *path_prefix, const char *expected)
{
    AUTO_RESULT res_result *source = make_run(properties);
    AUTO_RESULT res_result *copy = NULL;
    AUTO_WRITER res_writer *writer = NULL;
    namer n = {path_prefix, {.file = ""}};
    res_copy_opts opts = {RES_SIZE(res_copy_opts), .resolve = name_by_prefix,
                          .resolve_context = &n};
    MUST(res_writer_create_in_memory("test", NULL, &writer, &err));
    MUST(res_writer_copy(writer, source, &opts, &err));
    MUST(res_writer_take_result(writer, &copy, &err));
    char found[512] = "";
    size_t count;
    const res_pair *pairs = res_run_properties(res_result_run(copy, 0), &count);
    for (size_t i = 0; i < count; i++)
        snprintf(found + strlen(found), sizeof found - strlen(found), "%s=%s;", pairs[i].key,
                 pairs[i].value);
    assert_string_equal(found, expected);
}

static void check_renewal(const res_pair *properties)
{
    check_copy(properties, "/lib/", "note=other;");
    check_copy(properties, "/lib/liba",
               "note=other;unresolved modules=libb.so;note=no function names for libb.so;");
}

static void the_note_may_have_any_wording(void **state)
{
    (void)state;
    const res_pair *properties =
        PROPERTIES({"unresolved modules", "a, b"}, {"note", "nameless: a, b"}, {"note", "other"});
    check_renewal(properties);
    check_copy(properties, "/none", "note=other;unresolved modules=a, b;note=nameless: a, b;");
}

static void the_note_of_release_1_0_is_enough(void **state)
{
    (void)state;
    const res_pair *properties =
        PROPERTIES({"note", "no function names for a, b"}, {"note", "other"});
    check_renewal(properties);
    check_copy(properties, "/none",
               "note=other;unresolved modules=a, b;note=no function names for a, b;");
}

static void a_list_that_release_1_0_left_behind_is_dropped(void **state)
{
    (void)state;
    check_renewal(PROPERTIES({"unresolved modules", "a, b, c"}, {"note", "other"},
                             {"note", "no function names for a, b"}));
    check_copy(PROPERTIES({"unresolved modules", "a, b"}, {"note", "other"}), "/none",
               "note=other;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_note_may_have_any_wording),
        cmocka_unit_test(the_note_of_release_1_0_is_enough),
        cmocka_unit_test(a_list_that_release_1_0_left_behind_is_dropped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
