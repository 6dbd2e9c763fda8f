/* Java Flight Recorder files, as the JDK and async-profiler write them: a row of chunks, which make
 * one run. */
#include "format_support/importer.h"

#include "format_support/runs.h"
#include "importers/jfr/samples.h"
#include "support/cancel.h"
#include "support/text.h"

#include <inttypes.h>

RES_DECLARE_IMPORTER(jfr);

#define NO_EVENT UINT32_MAX

typedef struct reader {
    res_jfr_samples in;
    uint32_t run;
    uint64_t start_ns; /* both since 1970 */
    uint64_t end_ns;
    uint32_t run_flags;
    uint64_t lost_bytes;
    res_error damage; /* the first */
} reader;

static void reader_deinit(reader *r)
{
    res_jfr_samples_deinit(&r->in);
}

bool res_jfr_recognise(const res_input *input)
{
    return input->size >= sizeof RES_JFR_MAGIC &&
           memcmp(input->bytes, RES_JFR_MAGIC, sizeof RES_JFR_MAGIC) == 0;
}

/* Moves *offset to the next chunk, or to the end if there is no telling where that is. */
static res_status read_chunk(reader *r, size_t *offset, res_error *err)
{
    const res_input *input = r->in.input;
    RES_SCOPED(res_jfr_chunk_deinit) res_jfr_chunk chunk;
    res_jfr_chunk_init(&chunk, input->bytes, input->size, *offset);
    RES_TRY(res_jfr_gather(&r->in, &chunk, err));
    res_status status = (res_status)chunk.failure.status;
    if (status == RES_E_NO_MEMORY || status == RES_E_LIMIT)
        return res_fail(err, status, "%s", chunk.failure.message);
    size_t size = chunk.size ? chunk.size : input->size - *offset;
    *offset += size;
    if (status != RES_OK) {
        if (!r->lost_bytes)
            r->damage = chunk.failure;
        r->lost_bytes += size;
        return RES_OK;
    }
    uint64_t start = (uint64_t)chunk.start_unix_ns;
    uint64_t end = start + (uint64_t)chunk.duration_ns;
    r->start_ns = start < r->start_ns ? start : r->start_ns;
    r->end_ns = end > r->end_ns ? end : r->end_ns;
    r->run_flags |= chunk.is_finished ? 0 : RES_RUN_UNFINISHED;
    return RES_OK;
}

static int compare_samples(const void *a, const void *b)
{
    const res_sample *first = a;
    const res_sample *second = b;
    return first->time_ns != second->time_ns ? RES_COMPARE(first->time_ns, second->time_ns)
                                             : RES_COMPARE(first->event, second->event);
}

static res_status begin_run(reader *r, res_error *err)
{
    const res_jfr_facts *facts = &r->in.facts;
    uint64_t first_ns = r->in.samples.items[0].time_ns;
    res_run_info info = facts->info;
    info.struct_size = sizeof info;
    info.id = res_input_run_id(r->in.input);
    info.origin_ns = first_ns < r->start_ns ? first_ns : r->start_ns;
    info.start_unix_ns = (int64_t)info.origin_ns;
    info.tool = facts->is_async_profiler ? "async-profiler" : "Java Flight Recorder";

    /* The JVM has joined them by spaces, and has not kept which were quoted. */
    RES_AUTO_FREE char *arguments = strdup(facts->arguments ? facts->arguments : "");
    RES_AUTO_VEC RES_VEC(const char *) words = {0};
    if (!arguments)
        return res_fail_memory(err);
    if (*arguments)
        RES_TRY(res_vec_push(&words, "java", err));
    for (char *rest = *arguments ? arguments : NULL; rest;)
        RES_TRY(res_vec_push(&words, strsep(&rest, " "), err));
    info.command = words.items;
    info.command_count = words.count;
    return res_writer_begin_run(r->in.writer, &info, &r->run, err);
}

/* A time that holds only some of the samples would be wrong, so it is left out. */
static res_status add_events(reader *r, uint32_t events[RES_JFR_SOURCE_COUNT], res_error *err)
{
    bool is_used[RES_JFR_SOURCE_COUNT] = {0};
    for (size_t i = 0; i < r->in.samples.count; i++)
        is_used[r->in.samples.items[i].event] = true;
    uint32_t flags = RES_EVENT_DEFAULT;
    for (size_t i = 0; i < RES_JFR_SOURCE_COUNT; i++) {
        const res_jfr_source *source = &res_jfr_sources[i];
        events[i] = NO_EVENT;
        if (i <= RES_JFR_WALL && r->in.tally.without_interval[i]) {
            const char *event = r->in.facts.is_async_profiler ? r->in.facts.event : NULL;
            RES_TRY(res_note_in_run(r->in.input, r->in.writer, r->run, err,
                                    "the samples%s%s are only counted, since the file does not "
                                    "say what time each stands for",
                                    event ? " of " : "", event ? event : ""));
        } else if (is_used[i]) {
            res_event event = {RES_SIZE(res_event), .flags = flags, .name = source->name,
                               .unit = source->unit, .kind = source->kind};
            RES_TRY(res_writer_add_event(r->in.writer, r->run, &event, &events[i], err));
            flags = 0;
        }
    }
    return RES_OK;
}

static res_status write_samples(reader *r, const uint32_t *events, res_error *err)
{
    const res_pool *threads = &r->in.threads;
    RES_AUTO_FREE uint32_t *thread_ids = NULL;
    RES_TRY(res_allocate(&thread_ids, threads->entries.count + 1, err));
    for (size_t i = 0; i < r->in.samples.count; i++) {
        res_sample sample = r->in.samples.items[i];
        sample.event = events[sample.event];
        if (sample.event == NO_EVENT)
            continue;
        uint32_t *id = &thread_ids[sample.thread];
        if (sample.thread && !*id)
            RES_TRY(res_writer_add_thread(r->in.writer, r->run,
                                          (const void *)threads->entries.items[sample.thread - 1],
                                          id, err));
        sample.thread = *id;
        RES_TRY(res_writer_add_sample(r->in.writer, r->run, &sample, err));
    }
    return RES_OK;
}

static res_status note_losses(reader *r, bool has_cpu_time, res_error *err)
{
    const res_input *input = r->in.input;
    res_writer *writer = r->in.writer;
    const res_jfr_tally *tally = &r->in.tally;
    if (r->lost_bytes)
        RES_TRY(res_note_in_run(input, writer, r->run, err,
                                "%s; left out %" PRIu64 " byte%s in all", r->damage.message,
                                r->lost_bytes, res_plural(r->lost_bytes)));
    if (r->run_flags & RES_RUN_UNFINISHED)
        RES_TRY(
            res_note_in_run(input, writer, r->run, err,
                            "the recording was not finished, and is read up to its last flush"));
    if (r->in.facts.losses)
        RES_TRY(res_note_in_run(input, writer, r->run, err,
                                "the JVM could not keep up, and dropped %" PRIu64
                                " buffer%s of events",
                                r->in.facts.losses, res_plural(r->in.facts.losses)));
    if (tally->without_stack)
        RES_TRY(res_note_in_run(input, writer, r->run, err,
                                "the file has no stack for %" PRIu64 " sample%s",
                                tally->without_stack, res_plural(tally->without_stack)));
    if (has_cpu_time && tally->has_jdk_cpu_time)
        RES_TRY(res_note_in_run(input, writer, r->run, err,
                                "'cpu' is an estimate: the JDK samples only Java code, and only a "
                                "few threads in each period"));
    if (tally->unread_events)
        RES_TRY(res_note_in_run(
            input, writer, r->run, err, "left out %" PRIu64 " event%s of other types, such as %s",
            tally->unread_events, res_plural(tally->unread_events), tally->commonest_unread));
    return RES_OK;
}

res_status res_jfr_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = {{input, writer}, .start_ns = UINT64_MAX};
    for (size_t offset = 0; offset < input->size;) {
        RES_TRY(res_cancel_check(&input->opts.cancel, err));
        RES_TRY(read_chunk(&r, &offset, err));
        res_progress(&input->opts.listener, offset, input->size);
        res_input_give_back(input, offset);
    }
    if (!r.in.samples.count && r.lost_bytes)
        return res_fail(err, (res_status)r.damage.status, "%s", r.damage.message);
    if (!r.in.samples.count)
        return res_fail(err, RES_E_FORMAT,
                        "the flight recording has no samples of CPU time, wall time, allocations "
                        "or locks; record for longer, or with settings=profile");
    res_vec_sort(&r.in.samples, compare_samples);
    uint32_t events[RES_JFR_SOURCE_COUNT];
    RES_TRY(begin_run(&r, err));
    RES_TRY(add_events(&r, events, err));
    RES_TRY(write_samples(&r, events, err));
    RES_TRY(note_losses(&r, events[RES_JFR_CPU] != NO_EVENT, err));
    res_run_outcome outcome = {
        RES_SIZE(res_run_outcome), .flags = r.run_flags | (r.lost_bytes ? RES_RUN_DAMAGED : 0),
        .elapsed_ns = r.end_ns - r.start_ns, .lost_samples = r.in.facts.lost_samples,
        .cut_stacks = r.in.tally.cut_stacks};
    return res_writer_end_run(writer, r.run, &outcome, err);
}
