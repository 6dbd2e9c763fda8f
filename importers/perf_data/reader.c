#include "importers/perf_data/reader.h"

#include "capture/records/host.h"
#include "capture/symbols/elf_file.h"
#include "importers/perf_data/header.h"
#include "support/cancel.h"
#include "support/text.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>

enum { STRETCH_BYTES = 256 << 10, MOST_MAPS_CHECKED = 64 };

/* Records that are pushed in one go. */
typedef struct stretch {
    uint64_t item_count;
    uint64_t earliest_ns; /* of these and, once the survey is over, of all that follow */
} stretch;

typedef struct res_perf_source {
    res_perf_stream stream;
    const char *name; /* within the folder; NULL for the input itself, which we did not map */
    RES_VEC(stretch) stretches;
    size_t next_stretch;
} source;

void res_perf_reader_close(res_perf_reader *reader)
{
    res_perf_pager_wait(&reader->pager);
    for (size_t i = 0; i < reader->sources.count; i++) {
        source *each = &reader->sources.items[i];
        res_perf_stream_rewind(&each->stream);
        res_vec_deinit(&each->stretches);
        if (each->name)
            munmap((void *)each->stream.file, each->stream.end);
    }
    res_vec_deinit(&reader->sources);
}

/* ---- Files ---- */

static res_status add_thread_file(res_perf_reader *reader, FILE *file, const char *name,
                                  res_error *err)
{
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        return res_fail_errno(err, "%s: cannot read", name);
    if (status.st_size == 0)
        return RES_OK;
    RES_TRY(res_vec_reserve(&reader->sources, 1, err));
    size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    if (bytes == MAP_FAILED)
        return res_fail_errno(err, "%s: cannot read", name);
    reader->sources.items[reader->sources.count++] =
        (source){{bytes, 0, size, reader->recording->is_swapped}, name};
    reader->total_bytes += size;
    return RES_OK;
}

/* `perf record --threads` writes data.0, data.1 and so on beside the file with the header. */
static res_status add_thread_files(res_perf_reader *reader, res_error *err)
{
    const res_input *input = reader->recording->input;
    if (!input->real_path)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "its samples are in other files; name their folder");
    int folder_length = (int)(res_base_name(input->real_path) - input->real_path);
    for (unsigned number = 0;; number++) {
        const char *path = res_arena_printf(&reader->recording->arena, "%.*sdata.%u", folder_length,
                                            input->real_path, number);
        if (!path)
            return res_fail_memory(err);
        RES_SCOPED(fclose_scoped) FILE *file = res_open_regular(path);
        if (!file && errno == ENOENT && number > 0)
            return RES_OK;
        RES_TRY(add_thread_file(reader, file, res_base_name(path), err));
    }
}

static void turn_pages(res_perf_reader *reader, const source *current)
{
    reader->unreturned_bytes = 0;
    if (reader->sources.count == 1) {
        res_perf_pager_follow(&reader->pager, &current->stream);
        return;
    }
    for (size_t i = 0; i < reader->sources.count; i++)
        res_perf_stream_give_back(&reader->sources.items[i].stream);
}

/* Gives an item without bytes at the end. */
static res_status next_item(res_perf_reader *reader, source *from, res_perf_item *item,
                            res_error *err)
{
    if (reader->unreturned_bytes >= RES_PERF_PAGER_STEP_BYTES)
        turn_pages(reader, from);
    RES_TRY(res_cancel_check_at(&reader->recording->input->opts.cancel, reader->item_count++, err));
    size_t before = from->stream.position;
    RES_TRY(res_perf_stream_next(&from->stream, item, err));
    reader->unreturned_bytes += from->stream.position - before;
    return RES_OK;
}

/* Damage ends the reading of one file, and what came before it is kept. */
static res_status note_fault(res_perf_reader *reader, const source *where, res_status status,
                             res_error *fault, res_error *err)
{
    if (status != RES_OK && status != RES_E_CORRUPT) {
        if (err)
            *err = *fault;
        return status;
    }
    reader->ends_in_text |= where->stream.ends_in_text;
    if (status == RES_OK && !where->stream.is_cut)
        return RES_OK;
    if (status == RES_OK)
        res_error_set(fault, RES_E_CORRUPT, "the file ends within a record");
    res_error_prefix(fault, "byte %zu", where->stream.item_offset);
    if (where->name)
        res_error_prefix(fault, "%s", where->name);
    if (!reader->run_flags)
        reader->fault = *fault;
    /* What a killed perf wrote last may be anything. */
    bool is_unfinished = status == RES_OK || reader->recording->unfinished;
    reader->run_flags |= is_unfinished ? RES_RUN_UNFINISHED : RES_RUN_DAMAGED;
    return RES_OK;
}

/* ---- The survey ---- */

static void survey_sample(res_perf_reader *reader, const res_record *record)
{
    res_perf_recording *recording = reader->recording;
    reader->has_samples = true;
    recording->events.items[record->attr].has_samples = true;
    for (size_t i = 0; i < record->sample.reading_count; i++) {
        res_perf_event *event = res_perf_event_by_id(recording, record->words[2 * i]);
        if (event && record->words[2 * i + 1])
            event->has_samples = true;
    }
}

static res_status survey_map(res_perf_reader *reader, const res_record *record, res_error *err)
{
    res_perf_recording *recording = reader->recording;
    const res_map_record *map = &record->map;
    struct stat status;
    if (map->inode && !reader->maps_our_files && reader->maps_checked++ < MOST_MAPS_CHECKED)
        reader->maps_our_files = stat(record->bytes, &status) == 0 && status.st_ino == map->inode;
    if (!map->build_id_size || !res_text_starts_with(record->bytes, RES_KERNEL_NAME))
        return RES_OK;
    char *text;
    RES_TRY(res_arena_allocate(&recording->arena, &text, RES_BUILD_ID_CAPACITY, err));
    res_build_id_spell(map->build_id, map->build_id_size, text);
    recording->kernel_build_id = text;
    return RES_OK;
}

static res_status survey_item(res_perf_reader *reader, const res_perf_item *item, uint64_t offset,
                              stretch *current, res_error *err)
{
    res_perf_recording *recording = reader->recording;
    if (item->type >= RES_PERF_FIRST_OWN_RECORD) {
        bool repeats_header = !recording->is_pipe && item->type == RES_PERF_RECORD_ATTR;
        res_perf_cursor body = res_perf_item_body(item, recording->is_swapped);
        return repeats_header ? RES_OK
                              : res_perf_recording_add_record(recording, item->type, item->misc,
                                                              offset, body, err);
    }
    res_record record;
    RES_TRY(res_decode(&recording->decoder, item->bytes, item->size, &record, err));
    if (record.kind != RES_RECORD_OTHER && record.time_ns && record.time_ns < current->earliest_ns)
        current->earliest_ns = record.time_ns;
    if (record.kind == RES_RECORD_SAMPLE)
        survey_sample(reader, &record);
    if (record.kind == RES_RECORD_NAME && record.misc & PERF_RECORD_MISC_COMM_EXEC &&
        !reader->first_program)
        return res_perf_keep_text(recording, (res_perf_cursor){record.bytes, record.byte_count},
                                  &reader->first_program, err);
    return record.kind == RES_RECORD_MAP ? survey_map(reader, &record, err) : RES_OK;
}

/* Whether it is settled which event is the first that has samples. */
static bool knows_default_event(const res_perf_recording *recording)
{
    for (size_t i = 0; i < recording->events.count; i++) {
        const res_perf_event *event = &recording->events.items[i];
        if (event->layout.attr.type != PERF_TYPE_SOFTWARE ||
            event->layout.attr.config != PERF_COUNT_SW_DUMMY)
            return event->has_samples;
    }
    return false;
}

/* One file with a header and round markers tells all within its first rounds. Any other is read
 * through, to learn how far back in time each stretch of it goes. */
static res_status survey_source(res_perf_reader *reader, source *from, res_error *err)
{
    bool may_stop = reader->sources.count == 1 && !reader->recording->is_pipe;
    unsigned telling_rounds = 0;
    for (size_t bytes = STRETCH_BYTES; !reader->follows_rounds;) {
        res_perf_item item;
        RES_TRY(next_item(reader, from, &item, err));
        if (!item.bytes)
            break;
        if (bytes >= STRETCH_BYTES) {
            bytes = 0;
            RES_TRY(res_vec_push(&from->stretches, ((stretch){.earliest_ns = UINT64_MAX}), err));
        }
        stretch *current = &from->stretches.items[from->stretches.count - 1];
        RES_TRY(survey_item(reader, &item, from->stream.item_offset, current, err));
        current->item_count++;
        bytes += item.size;
        if (may_stop && item.type == RES_PERF_RECORD_FINISHED_ROUND)
            telling_rounds += knows_default_event(reader->recording);
        reader->follows_rounds = telling_rounds == 2;
    }
    return RES_OK;
}

static res_status survey(res_perf_reader *reader, res_error *err)
{
    uint64_t earliest_of_all = UINT64_MAX;
    for (size_t i = 0; i < reader->sources.count; i++) {
        source *each = &reader->sources.items[i];
        res_error fault;
        RES_TRY(note_fault(reader, each, survey_source(reader, each, &fault), &fault, err));
        res_perf_stream_give_back(&each->stream);
        res_perf_stream_rewind(&each->stream);
        uint64_t earliest = UINT64_MAX;
        for (size_t left = each->stretches.count; left--;) {
            uint64_t *own = &each->stretches.items[left].earliest_ns;
            earliest = *own = *own < earliest ? *own : earliest;
        }
        if (earliest < earliest_of_all)
            earliest_of_all = earliest;
    }
    reader->earliest_ns = earliest_of_all == UINT64_MAX ? 0 : earliest_of_all;
    return RES_OK;
}

res_status res_perf_reader_open(res_perf_reader *reader, res_perf_recording *recording,
                                res_error *err)
{
    *reader = (res_perf_reader){recording, .total_bytes = recording->data_end};
    source first = {{recording->input->bytes, recording->data_start, recording->data_end,
                     recording->is_swapped, recording->is_pipe, recording->data_start}};
    RES_TRY(res_vec_push(&reader->sources, first, err));
    if (recording->is_folder || recording->input->folder)
        RES_TRY(add_thread_files(reader, err));
    if (recording->unfinished) {
        reader->run_flags = RES_RUN_UNFINISHED;
        res_error_set(&reader->fault, RES_E_CORRUPT, "%s", recording->unfinished);
    }
    return survey(reader, err);
}

/* ---- Playing ---- */

static void report_progress(const res_perf_reader *reader)
{
    uint64_t done = 0;
    for (size_t i = 0; i < reader->sources.count; i++)
        done += reader->sources.items[i].stream.position;
    res_progress(&reader->recording->input->opts.listener, done, reader->total_bytes);
}

static res_status push_item(res_perf_reader *reader, const res_perf_item *item,
                            res_pipeline *pipeline, res_error *err)
{
    /* The pipeline counts the types that nobody knows. */
    if (item->type < RES_PERF_FIRST_OWN_RECORD ||
        (item->type > RES_PERF_LAST_OWN_RECORD && item->type < RES_PERF_FIRST_SIMPLEPERF_RECORD))
        return item->is_lasting
                   ? res_pipeline_push_lasting(pipeline, item->bytes, item->size, 0, err)
                   : res_pipeline_push(pipeline, item->bytes, item->size, err);
    reader->has_aux_traces |= item->type == RES_PERF_RECORD_AUXTRACE;
    if (item->type != RES_PERF_RECORD_FINISHED_ROUND || !reader->follows_rounds)
        return RES_OK;
    report_progress(reader);
    return res_pipeline_end_round(pipeline, err);
}

static res_status push_items(res_perf_reader *reader, source *from, uint64_t count,
                             res_pipeline *pipeline, res_error *err)
{
    for (res_perf_item item; count; count--) {
        RES_TRY(next_item(reader, from, &item, err));
        if (!item.bytes)
            break;
        RES_TRY(push_item(reader, &item, pipeline, err));
    }
    return RES_OK;
}

/* NULL when all are read. No record that is still to come is earlier than *earliest_ns. */
static source *choose_source(res_perf_reader *reader, uint64_t *earliest_ns)
{
    source *chosen = NULL;
    *earliest_ns = UINT64_MAX;
    for (size_t i = 0; i < reader->sources.count; i++) {
        source *each = &reader->sources.items[i];
        if (each->next_stretch == each->stretches.count)
            continue;
        uint64_t time_ns = each->stretches.items[each->next_stretch].earliest_ns;
        /* The file with the header goes first: it tells of what ran before the recording. */
        if (!chosen || (chosen->name && time_ns < *earliest_ns))
            chosen = each;
        if (time_ns < *earliest_ns)
            *earliest_ns = time_ns;
    }
    return chosen;
}

res_status res_perf_reader_push_all(res_perf_reader *reader, res_pipeline *pipeline, res_error *err)
{
    source *from = &reader->sources.items[0];
    if (reader->follows_rounds) {
        res_error fault;
        res_status status = push_items(reader, from, UINT64_MAX, pipeline, &fault);
        return note_fault(reader, from, status, &fault, err);
    }
    for (uint64_t earliest_ns; (from = choose_source(reader, &earliest_ns));) {
        RES_TRY(res_pipeline_process_until(pipeline, earliest_ns - 1, err));
        uint64_t count = from->stretches.items[from->next_stretch++].item_count;
        RES_TRY(push_items(reader, from, count, pipeline, err));
        report_progress(reader);
    }
    return RES_OK;
}
