/* The library's own packing of columns, judged by protobuf-c. */
#include "fixtures.h"
#include "forge.h"

#include <result.pb-c.h>

/* Values of every length, on both sides of each step, with either sign. */
static void save_every_length(const char *path)
{
    AUTO_WRITER res_writer *writer = NULL;
    res_event event = {RES_SIZE(res_event), .name = "bytes"};
    uint32_t run;
    uint32_t index;
    MUST(res_writer_create(path, NULL, &writer, &err));
    MUST(res_writer_begin_run(writer, NULL, &run, &err));
    MUST(res_writer_add_event(writer, run, &event, &index, &err));
    for (unsigned i = 0; i < 4 * 63; i++) {
        int64_t value = (INT64_C(1) << i / 4) - (i & 2) / 2;
        res_sample sample = {.time_ns = i, .value = i & 1 ? -value : value, .cpu = (int32_t)value};
        MUST(res_writer_add_sample(writer, run, &sample, &err));
    }
    MUST(res_writer_end_run(writer, run, NULL, &err));
    MUST(res_writer_finish(writer, &err));

    AUTO_RESULT res_result *result = NULL;
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    const res_block *block;
    MUST(res_result_open(path, NULL, &result, &err));
    MUST(res_timeline_open(result, 0, &timeline, &err));
    MUST(res_timeline_next(timeline, &block, &err));
    assert_int_equal(block->sample_count, 4 * 63);
    for (unsigned i = 0; i < block->sample_count; i++) {
        int64_t value = (INT64_C(1) << i / 4) - (i & 2) / 2;
        assert_int_equal(block->samples[i].value, i & 1 ? -value : value);
        assert_int_equal(block->samples[i].cpu, (int32_t)value);
    }
}

static void assert_packed_like_protobuf_c(const char *path)
{
    RES_AUTO_VEC res_bytes file = fixture_read(path);
    RES_SCOPED(forge_deinit) forgery parts = forge_take_apart(&file);
    assert_true(parts.chunks.count > 0);
    for (size_t i = 0; i < parts.chunks.count; i++) {
        const res_bytes *ours = &parts.chunks.items[i].message;
        Result__V1__Chunk *chunk = result__v1__chunk__unpack(NULL, ours->count, ours->items);
        assert_non_null(chunk);
        assert_int_equal(result__v1__chunk__get_packed_size(chunk), ours->count);
        RES_AUTO_FREE uint8_t *theirs = malloc(ours->count);
        result__v1__chunk__pack(chunk, theirs);
        assert_memory_equal(ours->items, theirs, ours->count);
        result__v1__chunk__free_unpacked(chunk, NULL);
    }
}

static void numbers_of_every_length(void **state)
{
    (void)state;
    save_every_length("lengths.res");
    assert_packed_like_protobuf_c("lengths.res");
}

static void every_kind_of_part(void **state)
{
    (void)state;
    MUST(fixture_save("all.res", 1, 2, 3000, &err));
    assert_packed_like_protobuf_c("all.res");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_of_every_length),
                                       cmocka_unit_test(every_kind_of_part)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
