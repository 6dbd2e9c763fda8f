/* Files of released versions, of versions to come, and of writers that lie. */
#include "fixtures.h"
#include "forge.h"

#include <glob.h>
#include <result.pb-c.h>

/* These files never change: every later release must read them whole. */
static void golden_files_read_as_they_always_did(void **state)
{
    (void)state;
    glob_t found;
    assert_int_equal(glob(SOURCE_DIR "/tests/golden/*.res", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_RESULT res_result *result = NULL;
        res_reader_opts opts = {RES_SIZE(res_reader_opts), RES_READ_VERIFY};
        MUST(res_result_open(found.gl_pathv[i], &opts, &result, &err));
        assert_int_equal(res_result_flags(result),
                         strstr(found.gl_pathv[i], "unfinished") ? RES_RESULT_PARTIAL : 0);
        memcpy(strrchr(found.gl_pathv[i], '.'), ".txt", sizeof ".txt");
        RES_AUTO_VEC res_bytes expected = fixture_read(found.gl_pathv[i]);
        RES_AUTO_FREE char *dump = fixture_dump(result);
        assert_int_equal(strlen(dump), expected.count);
        assert_memory_equal(dump, expected.items, expected.count);
    }
    globfree(&found);
}

static forgery start_forgery(void)
{
    MUST(fixture_save("real.res", 1, 1, 20, &err));
    RES_AUTO_VEC res_bytes bytes = fixture_read("real.res");
    return forge_take_apart(&bytes);
}

static res_status open_forgery(const forgery *f, fixture_remarks *remarks, res_result **out,
                               res_error *err)
{
    RES_AUTO_VEC res_bytes bytes = forge_assemble(f, true);
    res_reader_opts opts = {RES_SIZE(res_reader_opts), RES_READ_VERIFY, fixture_listener(remarks)};
    fixture_write("forged.res", bytes.items, bytes.count);
    return res_result_open("forged.res", &opts, out, err);
}

static void additions_are_skipped_and_a_copy_says_so(void **state)
{
    (void)state;
    /* Field 900 with three bytes of text. */
    static const uint8_t unknown[] = {0xa2, 0x38, 3, 'n', 'e', 'w'};
    RES_SCOPED(forge_deinit) forgery f = start_forgery();
    f.minor = 7;
    for (size_t i = 0; i < f.chunks.count; i++) {
        MUST(res_vec_append(&f.chunks.items[i].message, unknown, sizeof unknown, &err));
        f.chunks.items[i].flags |= 0x100;
    }
    forge_add_chunk(&f, unknown, sizeof unknown);

    AUTO_RESULT res_result *real = fixture_result(1, 1, 20);
    AUTO_RESULT res_result *later = NULL;
    AUTO_WRITER res_writer *writer = NULL;
    fixture_remarks remarks = {""};
    MUST(open_forgery(&f, &remarks, &later, &err));
    assert_int_equal(res_result_flags(later), RES_RESULT_NEWER);
    RES_AUTO_FREE char *expected = fixture_dump(real);
    RES_AUTO_FREE char *found = fixture_dump(later);
    fixture_assert_same_text(found, expected);
    assert_string_equal(remarks.text, "");

    res_copy_opts opts = {RES_SIZE(res_copy_opts), .listener = fixture_listener(&remarks)};
    MUST(res_writer_create_in_memory("copy", NULL, &writer, &err));
    MUST(res_writer_copy(writer, later, &opts, &err));
    assert_non_null(strstr(remarks.text, "forged.res: parts that a later libresult wrote"));
}

static void what_must_be_understood_asks_for_an_upgrade(void **state)
{
    (void)state;
    static const uint8_t requires_five[] = {3 << 3, 5};
    RES_SCOPED(forge_deinit) forgery f = start_forgery();
    fixture_remarks remarks = {""};
    res_result *result;
    f.major = 2;
    MUST_FAIL(RES_E_TOO_NEW, "version 2.1 is not version 1; upgrade",
              open_forgery(&f, &remarks, &result, &err));
    f.major = 1;
    f.minor = 7;
    for (size_t i = 0; i < f.chunks.count; i++) {
        res_bytes *message = &f.chunks.items[i].message;
        MUST(res_vec_append(message, requires_five, sizeof requires_five, &err));
        MUST_FAIL(RES_E_TOO_NEW, "feature 5; upgrade", open_forgery(&f, &remarks, &result, &err));
        message->count -= sizeof requires_five;
    }
}

static void add_chunk(forgery *f, const Result__V1__Chunk *chunk)
{
    RES_AUTO_VEC res_bytes fields = {0};
    MUST(res_vec_extend(&fields, result__v1__chunk__get_packed_size(chunk), &err));
    result__v1__chunk__pack(chunk, fields.items);
    forge_add_chunk(f, fields.items, fields.count);
}

/* Makes the file one of a release that knew no kinds. */
static void forget_kinds(forgery *f)
{
    for (size_t i = 0; i < f->chunks.count; i++) {
        res_bytes *message = &f->chunks.items[i].message;
        Result__V1__Chunk *chunk = result__v1__chunk__unpack(NULL, message->count, message->items);
        assert_non_null(chunk);
        for (size_t e = 0; chunk->n_run_begin && e < chunk->run_begin[0]->n_events; e++)
            chunk->run_begin[0]->events[e]->kind = 0;
        assert_true(result__v1__chunk__get_packed_size(chunk) <= message->count);
        message->count = result__v1__chunk__pack(chunk, message->items);
        result__v1__chunk__free_unpacked(chunk, NULL);
    }
}

static void a_file_from_before_a_kind_was_known_gets_it(void **state)
{
    (void)state;
    RES_SCOPED(forge_deinit) forgery f = start_forgery();
    AUTO_RESULT res_result *old = NULL;
    AUTO_RESULT res_result *merged = NULL;
    AUTO_CATALOG res_catalog *catalog = NULL;
    fixture_remarks remarks = {""};
    forget_kinds(&f);
    MUST(open_forgery(&f, &remarks, &old, &err));
    assert_int_equal(res_run_event(res_result_run(old, 0), 0)->kind, RES_KIND_CPU_TIME);

    AUTO_RESULT res_result *new = fixture_spell((res_event[]){{.name = "cpu", .unit = "ns"}, {0}},
                                                (fixture_row[]){{"p!f", 1}, {0}});
    MUST(fixture_merge((res_result *[]){old, new}, 2, NULL, &merged, &err));
    MUST(res_catalog_create(merged, NULL, &catalog, &err));
    assert_int_equal(res_catalog_event(catalog, res_catalog_find_event(catalog, "cpu"))->run_count,
                     2);
}

/* Adds a part of stacks at the end of their table, less `overlap`. */
static void assert_stacks_refused(uint32_t overlap, uint32_t location, uint32_t *distances,
                                  size_t distance_count, const char *cause)
{
    RES_SCOPED(forge_deinit) forgery f = start_forgery();
    AUTO_RESULT res_result *real = fixture_result(1, 1, 20);
    AUTO_RESULT res_result *result = NULL;
    Result__V1__Stacks part = RESULT__V1__STACKS__INIT;
    part.first_id = res_result_stack_count(real) - overlap;
    part.n_location = 3;
    part.location = (uint32_t[]){location, 1, 1};
    part.n_parent_distance = distance_count;
    part.parent_distance = distances;
    Result__V1__Chunk chunk = RESULT__V1__CHUNK__INIT;
    chunk.n_stacks = 1;
    chunk.stacks = (Result__V1__Stacks *[]){&part};
    add_chunk(&f, &chunk);
    fixture_remarks remarks = {""};
    MUST(open_forgery(&f, &remarks, &result, &err));
    assert_int_equal(res_result_flags(result), RES_RESULT_PARTIAL);
    if (!strstr(remarks.text, cause))
        fixture_fail(cause, remarks.text);
}

static void cycles_and_lying_counts_are_damage(void **state)
{
    (void)state;
    assert_stacks_refused(0, 1, (uint32_t[]){0}, 1, "does not follow its parent");
    assert_stacks_refused(0, 1, (uint32_t[]){UINT32_MAX}, 1, "does not follow its parent");
    assert_stacks_refused(0, 1, (uint32_t[]){1, 1}, 2, "has 2 entries for 3 rows");
    assert_stacks_refused(0, 4000000, (uint32_t[]){1}, 1, "location 4000000 does not exist");
    assert_stacks_refused(1, 1, (uint32_t[]){1}, 1, "is defined twice");
    assert_stacks_refused((uint32_t)-200000000, 1, (uint32_t[]){1}, 1, "does not exist");
}

static void compression_bombs_are_refused(void **state)
{
    (void)state;
    RES_SCOPED(forge_deinit) forgery f = start_forgery();
    RES_AUTO_FREE uint8_t *zeros = calloc(RES_MAX_CHUNK_BYTES, 1);
    AUTO_RESULT res_result *result = NULL;
    fixture_remarks remarks = {""};
    forge_add_chunk(&f, zeros, RES_MAX_CHUNK_BYTES);
    MUST(open_forgery(&f, &remarks, &result, &err));
    assert_non_null(strstr(remarks.text, "past the limit"));

    Result__V1__Attachment part = RESULT__V1__ATTACHMENT__INIT;
    part.content = (ProtobufCBinaryData){RES_MAX_ATTACHMENT_BYTES, zeros};
    Result__V1__Chunk chunk = RESULT__V1__CHUNK__INIT;
    chunk.n_attachment = 1;
    chunk.attachment = (Result__V1__Attachment *[]){&part};
    for (int i = 0; i < 6; i++)
        add_chunk(&f, &chunk);
    MUST_FAIL(RES_E_LIMIT, "inflate past the limit", open_forgery(&f, &remarks, &result, &err));
}

static void verifying_compares_sums_with_samples(void **state)
{
    (void)state;
    RES_SCOPED(forge_deinit) forgery f = start_forgery();
    /* Its first chunk of samples becomes one that holds nothing but its file id and number. */
    size_t first = 0;
    while (!f.chunks.items[first].flags)
        first++;
    f.chunks.items[first].message.count = 1 + 8 + 1 + 1;
    AUTO_RESULT res_result *result = NULL;
    fixture_remarks remarks = {""};
    MUST(open_forgery(&f, &remarks, &result, &err));
    assert_int_equal(res_result_flags(result), RES_RESULT_PARTIAL);
    assert_non_null(strstr(remarks.text, "disagree with its samples"));
}

static void a_bad_last_frame_is_damage_and_no_cut(void **state)
{
    (void)state;
    RES_SCOPED(forge_deinit) forgery f = start_forgery();
    RES_AUTO_FREE uint8_t *zeros = calloc(RES_MAX_CHUNK_BYTES, 1);
    AUTO_RESULT res_result *result = NULL;
    fixture_remarks remarks = {""};
    res_reader_opts opts = {RES_SIZE(res_reader_opts), .listener = fixture_listener(&remarks)};
    forge_add_chunk(&f, zeros, RES_MAX_CHUNK_BYTES);
    RES_AUTO_VEC res_bytes bytes = forge_assemble(&f, false);
    fixture_write("forged.res", bytes.items, bytes.count);
    MUST(res_result_open("forged.res", &opts, &result, &err));
    assert_int_equal(res_result_flags(result), RES_RESULT_PARTIAL);
    assert_non_null(strstr(remarks.text, "are damaged (a chunk claims"));
    assert_null(strstr(remarks.text, "cut short"));
}

typedef struct bare_run {
    uint8_t id;
    int64_t count;
    uint8_t member; /* 0 unless it is collapsed */
} bare_run;

/* Runs that have one counter each, as another writer might store them. */
static res_status open_runs(const bare_run runs[3], fixture_remarks *remarks, res_result **out,
                            res_error *err)
{
    RES_SCOPED(forge_deinit) forgery f = {1, 0, 77};
    for (uint32_t i = 0; i < 3; i++) {
        uint8_t ids[2][sizeof(res_run_id)] = {{runs[i].id}, {runs[i].member}};
        Result__V1__Event event = RESULT__V1__EVENT__INIT;
        Result__V1__RunBegin begin = RESULT__V1__RUN_BEGIN__INIT;
        Result__V1__RunMembers members = RESULT__V1__RUN_MEMBERS__INIT;
        Result__V1__Counter counter = RESULT__V1__COUNTER__INIT;
        Result__V1__Total total = RESULT__V1__TOTAL__INIT;
        Result__V1__RunEnd end = RESULT__V1__RUN_END__INIT;
        Result__V1__Chunk chunk = RESULT__V1__CHUNK__INIT;
        begin.run = members.run = end.run = i;
        begin.id = (ProtobufCBinaryData){sizeof ids[0], ids[0]};
        members.ids = (ProtobufCBinaryData){sizeof ids[1], ids[1]};
        begin.n_events = end.n_totals = chunk.n_run_begin = chunk.n_run_end = 1;
        begin.events = (Result__V1__Event *[]){&event};
        counter.value = runs[i].count;
        total.counter = &counter;
        end.totals = (Result__V1__Total *[]){&total};
        chunk.run_begin = (Result__V1__RunBegin *[]){&begin};
        chunk.n_run_members = runs[i].member != 0;
        chunk.run_members = (Result__V1__RunMembers *[]){&members};
        chunk.run_end = (Result__V1__RunEnd *[]){&end};
        add_chunk(&f, &chunk);
    }
    return open_forgery(&f, remarks, out, err);
}

static void a_run_that_is_stored_twice_counts_once(void **state)
{
    (void)state;
    AUTO_RESULT res_result *result = NULL;
    fixture_remarks remarks = {""};
    MUST_FAIL(RES_E_MISMATCH, "twice, with different sums",
              open_runs((bare_run[]){{1, 10}, {2, 20}, {1, 11}}, &remarks, &result, &err));
    MUST_FAIL(RES_E_MISMATCH, "overlap",
              open_runs((bare_run[]){{1, 10}, {2, 20}, {3, 10, 1}}, &remarks, &result, &err));
    MUST(open_runs((bare_run[]){{1, 10}, {1, 10}, {2, 20}}, &remarks, &result, &err));
    assert_int_equal(res_result_flags(result), 0);
    assert_int_equal(res_result_run_count(result), 2);
    assert_int_equal(res_run_counter(res_result_run(result, 1), 0)->value, 20);
    assert_string_equal(remarks.text,
                        "forged.res: left out 1 repeat of a run, which counts once\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(golden_files_read_as_they_always_did),
        cmocka_unit_test(additions_are_skipped_and_a_copy_says_so),
        cmocka_unit_test(what_must_be_understood_asks_for_an_upgrade),
        cmocka_unit_test(a_file_from_before_a_kind_was_known_gets_it),
        cmocka_unit_test(cycles_and_lying_counts_are_damage),
        cmocka_unit_test(compression_bombs_are_refused),
        cmocka_unit_test(verifying_compares_sums_with_samples),
        cmocka_unit_test(a_bad_last_frame_is_damage_and_no_cut),
        cmocka_unit_test(a_run_that_is_stored_twice_counts_once)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
