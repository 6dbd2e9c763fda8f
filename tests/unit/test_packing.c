/* How the library packs columns, judged by protobuf-c, and how it orders their rows. */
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

static uint64_t scattered_offset(uint32_t index)
{
    return index * 37 % 101;
}

/* Stack n has location n, whose line is its offset. Half are resolved after they were written. */
static void save_scattered(const char *path, uint32_t count, uint32_t flags)
{
    AUTO_WRITER res_writer *writer = NULL;
    res_function function = {RES_SIZE(res_function), .name = "f"};
    res_frame frame = {0};
    uint32_t id;
    MUST(res_writer_create(path, &(res_writer_opts){RES_SIZE(res_writer_opts), flags}, &writer,
                           &err));
    MUST(res_writer_add_function(writer, &function, &frame.function, &err));
    for (uint32_t i = 1; i <= count; i++) {
        MUST(res_writer_add_pending_location(writer, &(res_location){scattered_offset(i)}, &id,
                                             &err));
        MUST(res_writer_add_stack(writer, i - 1, id, &id, &err));
        if (i == count / 2)
            MUST(res_writer_flush(writer, &err));
    }
    for (uint32_t i = 1; i <= count; i++) {
        frame.line = (uint32_t)scattered_offset(i);
        MUST(res_writer_resolve_location(writer, i, &frame, 1, &err));
    }
    MUST(res_writer_begin_run(writer, NULL, &id, &err));
    MUST(res_writer_end_run(writer, id, NULL, &err));
    MUST(res_writer_finish(writer, &err));
}

static void locations_are_sorted_only_on_request(void **state)
{
    (void)state;
    enum { COUNT = 100 };
    for (int sorts = 0; sorts < 2; sorts++) {
        AUTO_RESULT res_result *result = NULL;
        save_scattered("order.res", COUNT, sorts ? RES_WRITE_SORT_LOCATIONS : 0);
        MUST(res_result_open("order.res", NULL, &result, &err));
        for (uint32_t i = 1; i <= COUNT; i++) {
            uint32_t location = res_result_stacks(result)[i].location;
            size_t frame_count;
            const res_frame *frames = res_result_frames(result, location, &frame_count);
            assert_int_equal(frame_count, 1);
            assert_int_equal(frames->line, scattered_offset(i));
            assert_int_equal(res_result_location(result, location)->file_offset,
                             scattered_offset(i));
            if (!sorts)
                assert_int_equal(location, i);
            else if (i % (COUNT / 2))
                assert_true(res_result_location(result, i)->file_offset <
                            res_result_location(result, i + 1)->file_offset);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_of_every_length),
                                       cmocka_unit_test(every_kind_of_part),
                                       cmocka_unit_test(locations_are_sorted_only_on_request)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
