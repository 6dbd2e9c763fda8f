/* Gathers a run's records, and writes them in blocks. */
#include "file/writer.h"

#include "model/events.h"

#include <sys/random.h>

/* A block of this size is read within the processor's cache. */
enum { BLOCK_ROWS = 1 << 13 };

/* New symbols are written before the blocks that use them, and pack better in larger parts. */
enum { HELD_ROWS = 4 * BLOCK_ROWS };

/* RES_E_INVALID unless `run` has begun and not ended. */
static res_status find_run(res_writer *writer, uint32_t run, res_open_run **out, res_error *err)
{
    if (run >= writer->open_runs.count || !writer->open_runs.items[run])
        return res_fail(err, RES_E_INVALID, "run %u is not open", run);
    *out = writer->open_runs.items[run];
    return res_writer_step(writer, err);
}

res_status res_writer_begin_run(res_writer *writer, const res_run_info *info, uint32_t *run,
                                res_error *err)
{
    static const res_run_id no_id;
    if (writer->is_finished)
        return res_fail(err, RES_E_INVALID, "the writer has finished");
    res_result *result = writer->result;
    RES_TRY(res_tables_check_room(result->runs.count, 1, err));
    RES_TRY(res_vec_reserve(&result->runs, 1, err));
    RES_TRY(res_vec_reserve(&writer->open_runs, 1, err));
    res_run_id random_id;
    if (getentropy(&random_id, sizeof random_id) != 0)
        return res_fail_errno(err, "cannot make a random run id");

    RES_AUTO_FREE res_open_run *open = NULL;
    RES_TRY(res_allocate(&open, 1, err));
    RES_TRY(res_run_create(info, &result->tables, &open->run, err));
    if (memcmp(&open->run->info.id, &no_id, sizeof no_id) == 0)
        res_run_set_id(open->run, random_id);
    open->written_threads = 1;
    *run = open->run->number = (uint32_t)result->runs.count;
    result->runs.items[result->runs.count++] = open->run;
    writer->open_runs.items[writer->open_runs.count++] = RES_TAKE(open);
    return RES_OK;
}

void res_open_run_destroy(res_open_run *open)
{
    if (!open)
        return;
    res_pool_deinit(&open->thread_keys);
    res_occupancy_deinit(&open->occupancy);
    res_vec_deinit(&open->samples);
    res_vec_deinit(&open->switches);
    res_vec_deinit(&open->spans);
    free(open);
}

static res_sum sum_of(const res_sample *sample)
{
    return (res_sum){sample->value, 1, sample->thread, sample->stack, sample->labels};
}

static void prefetch_slot(const res_event_data *events, const res_sample *sample)
{
    res_index_prefetch(&events[sample->event].sum_index, res_sum_hash(sum_of(sample)));
}

static void prefetch_sum(const res_event_data *events, const res_sample *sample)
{
    const res_event_data *data = &events[sample->event];
    res_probe probe = res_index_probe(&data->sum_index, res_sum_hash(sum_of(sample)));
    uint32_t id;
    if (res_index_next(&data->sum_index, &probe, &id))
        res_prefetch(&data->sums.items[id]);
}

/* Tables of many sums are far larger than the processor's cache. So a sample's slot is fetched well
 * before its turn, and later the sum that the slot names. */
static res_status add_up_samples(res_open_run *open, res_error *err)
{
    enum { SLOT_AHEAD = 16, SUM_AHEAD = 8 };
    res_event_data *events = open->run->events.items;
    for (size_t i = 0; i < open->samples.count; i++) {
        const res_sample *sample = &open->samples.items[i];
        if (i + SLOT_AHEAD < open->samples.count) {
            prefetch_slot(events, sample + SLOT_AHEAD);
            prefetch_sum(events, sample + SUM_AHEAD);
        }
        RES_TRY(res_event_data_add_to_row(&events[sample->event], sum_of(sample), err));
    }
    return RES_OK;
}

static size_t rows_in_block(size_t first, size_t count)
{
    return count <= first ? 0 : count - first < BLOCK_ROWS ? count - first : BLOCK_ROWS;
}

static res_status write_blocks(res_sink *sink, res_open_run *open, res_error *err)
{
    for (size_t first = 0; first < HELD_ROWS; first += BLOCK_ROWS) {
        res_block block = {.sample_count = rows_in_block(first, open->samples.count),
                           .switch_count = rows_in_block(first, open->switches.count),
                           .span_count = rows_in_block(first, open->spans.count)};
        block.samples = block.sample_count ? open->samples.items + first : NULL;
        block.switches = block.switch_count ? open->switches.items + first : NULL;
        block.spans = block.span_count ? open->spans.items + first : NULL;
        RES_TRY(res_encode_block(sink, open->run, &block, err));
    }
    open->samples.count = open->switches.count = open->spans.count = 0;
    return RES_OK;
}

res_status res_writer_drain_run(res_writer *writer, res_open_run *open, res_error *err)
{
    res_sink *sink = &writer->sink;
    RES_TRY(add_up_samples(open, err));
    if (!res_writer_is_in_memory(writer)) {
        if (!open->is_announced) {
            RES_TRY(res_encode_begin(sink, open->run, err));
            open->written_properties = open->run->properties.count;
        }
        RES_TRY(res_encode_symbols(sink, &writer->result->tables, &writer->written, err));
        RES_TRY(res_encode_threads(sink, open->run, open->written_threads, err));
        open->written_threads = open->run->threads.count;
    }
    open->is_announced = true;
    return write_blocks(sink, open, err);
}

static res_status set_outcome(res_open_run *open, const res_run_outcome *outcome, res_error *err)
{
    res_run_outcome own;
    RES_TRY(res_struct_copy(&own, sizeof own, outcome, err));
    if ((own.flags & RES_RUN_SWITCHES) && !own.busy_count) {
        res_occupancy_end(&open->occupancy, own.elapsed_ns);
        own.busy_ns = open->occupancy.busy_ns.items;
        own.busy_count = open->occupancy.busy_ns.count;
    }
    return res_run_set_outcome(open->run, &own, err);
}

/* A file that held a run twice might not open. In memory, a result may be compared with itself. */
static res_status refuse_repeat(res_writer *writer, const res_run *run, res_error *err)
{
    uint32_t met = UINT32_MAX;
    if (!res_writer_is_in_memory(writer))
        RES_TRY(res_run_claim_ids(run, &writer->run_ids, &met, err));
    if (met != UINT32_MAX)
        return res_fail(err, RES_E_MISMATCH, "%s: run %s is in it already, as a whole or in part",
                        writer->result->name, run->id_text);
    return RES_OK;
}

res_status res_writer_end_run(res_writer *writer, uint32_t run, const res_run_outcome *outcome,
                              res_error *err)
{
    res_open_run *open;
    RES_TRY(find_run(writer, run, &open, err));
    RES_TRY(set_outcome(open, outcome, err));
    RES_TRY(refuse_repeat(writer, open->run, err));
    RES_TRY(res_writer_drain_run(writer, open, err));
    res_run *ended = open->run;
    res_vec_sort(&ended->members, res_run_id_compare);
    if (ended->outcome.flags & RES_RUN_PARTIAL)
        writer->result->flags |= RES_RESULT_PARTIAL;
    if (res_writer_is_in_memory(writer)) {
        for (size_t i = 0; i < ended->events.count; i++)
            res_index_deinit(&ended->events.items[i].sum_index);
    } else {
        RES_TRY(res_encode_members(&writer->sink, ended, err));
        RES_TRY(res_encode_tasks(&writer->sink, ended, err));
        RES_TRY(res_encode_sums(&writer->sink, ended, err));
        RES_TRY(res_encode_end(&writer->sink, ended, open->written_properties, err));
        res_run_destroy(RES_TAKE(writer->result->runs.items[run]));
    }
    res_open_run_destroy(RES_TAKE(writer->open_runs.items[run]));
    return RES_OK;
}

res_status res_writer_add_event(res_writer *writer, uint32_t run, const res_event *event,
                                uint32_t *index, res_error *err)
{
    res_open_run *open;
    res_event own;
    RES_TRY(find_run(writer, run, &open, err));
    RES_TRY(res_struct_copy(&own, sizeof own, event, err));
    if (open->is_announced)
        return res_fail(err, RES_E_INVALID, "run %u takes no more events once it is written", run);
    own.name = own.name ? own.name : "";
    own.flags |= res_event_mode_flags(own.name);
    RES_TRY(res_run_add_event(open->run, own, err));
    *index = (uint32_t)open->run->events.count - 1;
    return RES_OK;
}

res_status res_writer_add_property(res_writer *writer, uint32_t run, const char *key,
                                   const char *value, res_error *err)
{
    res_open_run *open;
    RES_TRY(find_run(writer, run, &open, err));
    return res_run_add_property(open->run, (res_pair){key, value}, err);
}

res_status res_writer_add_member(res_writer *writer, uint32_t run, const res_run_id *member,
                                 res_error *err)
{
    res_open_run *open;
    RES_TRY(find_run(writer, run, &open, err));
    open->run->lacks_module_lists = true;
    return res_vec_push(&open->run->members, *member, err);
}

res_status res_writer_add_thread(res_writer *writer, uint32_t run, const res_thread *thread,
                                 uint32_t *id, res_error *err)
{
    res_open_run *open;
    res_thread row = *thread;
    RES_TRY(find_run(writer, run, &open, err));
    RES_TRY(res_tables_intern(&writer->result->tables, &row.name, err));
    RES_TRY(res_tables_intern(&writer->result->tables, &row.process_name, err));
    uint32_t key;
    if (!open->thread_keys.entries.count)
        RES_TRY(
            res_pool_intern(&open->thread_keys, open->run->threads.items, sizeof row, &key, err));
    RES_TRY(res_pool_intern(&open->thread_keys, &row, sizeof row, &key, err));
    if (key == open->run->threads.count)
        RES_TRY(res_vec_push(&open->run->threads, row, err));
    *id = key;
    return RES_OK;
}

/* So that a later release can give the field a meaning. */
static res_status check_reserved(uint32_t reserved, res_error *err)
{
    return reserved ? res_fail(err, RES_E_TOO_NEW,
                               "a reserved field is set, which needs a later libresult")
                    : RES_OK;
}

static res_status check_ids(const res_writer *writer, const res_run *run, uint32_t thread,
                            uint32_t stack, uint32_t labels, res_error *err)
{
    const res_tables *tables = &writer->result->tables;
    if (thread >= run->threads.count)
        return res_fail(err, RES_E_INVALID, "run %u has no thread %u", run->number, thread);
    if (stack >= tables->stacks.count)
        return res_fail(err, RES_E_INVALID, "there is no stack %u", stack);
    if (labels >= tables->label_sets.count)
        return res_fail(err, RES_E_INVALID, "there is no label set %u", labels);
    return RES_OK;
}

static res_status find_event(res_run *run, uint32_t event, res_event_data **out, res_error *err)
{
    if (event >= run->events.count)
        return res_fail(err, RES_E_INVALID, "run %u has no event %u", run->number, event);
    *out = &run->events.items[event];
    return RES_OK;
}

static res_status add_up(res_writer *writer, res_open_run *open, uint32_t event, res_sum sum,
                         bool is_sample, res_error *err)
{
    res_event_data *data;
    RES_TRY(find_event(open->run, event, &data, err));
    RES_TRY(check_ids(writer, open->run, sum.thread, sum.stack, sum.labels, err));
    if (is_sample ? open->has_sums : open->has_samples)
        return res_fail(err, RES_E_INVALID, "a run takes samples or sums, not both");
    *(is_sample ? &open->has_samples : &open->has_sums) = true;
    bool is_held = is_sample && !(writer->flags & RES_WRITE_SUMS_ONLY);
    return is_held ? res_sum_add(data, &data->total, sum, err)
                   : res_event_data_add_sum(data, sum, err);
}

/* Appends a record to one of the run's buffers, unless time lines are not kept. */
#define ADD_TO_TIMELINE(writer, open, buffer, record, err)                                         \
    do {                                                                                           \
        if ((writer)->flags & RES_WRITE_SUMS_ONLY)                                                 \
            break;                                                                                 \
        RES_TRY(res_vec_push(&(open)->buffer, record, err));                                       \
        if ((open)->buffer.count == HELD_ROWS)                                                     \
            RES_TRY(res_writer_drain_run(writer, open, err));                                      \
    } while (0)

res_status res_writer_add_sample(res_writer *writer, uint32_t run, const res_sample *sample,
                                 res_error *err)
{
    res_open_run *open;
    RES_TRY(find_run(writer, run, &open, err));
    RES_TRY(check_reserved(sample->reserved, err));
    RES_TRY(add_up(writer, open, sample->event, sum_of(sample), true, err));
    ADD_TO_TIMELINE(writer, open, samples, *sample, err);
    return RES_OK;
}

res_status res_writer_add_sum(res_writer *writer, uint32_t run, uint32_t event, const res_sum *sum,
                              res_error *err)
{
    res_open_run *open;
    RES_TRY(find_run(writer, run, &open, err));
    RES_TRY(check_reserved(sum->reserved, err));
    return add_up(writer, open, event, *sum, false, err);
}

res_status res_writer_add_counter(res_writer *writer, uint32_t run, uint32_t event,
                                  const res_counter *counter, res_error *err)
{
    res_open_run *open;
    res_event_data *data;
    RES_TRY(find_run(writer, run, &open, err));
    RES_TRY(find_event(open->run, event, &data, err));
    RES_TRY(res_add_checked(&data->counter.value, counter->value, err));
    RES_TRY(res_add_checked(&data->counter.enabled_ns, counter->enabled_ns, err));
    RES_TRY(res_add_checked(&data->counter.running_ns, counter->running_ns, err));
    data->is_counted = true;
    return RES_OK;
}

res_status res_writer_count_switch(res_writer *writer, uint32_t run, const res_switch *change,
                                   res_error *err)
{
    res_open_run *open;
    RES_TRY(find_run(writer, run, &open, err));
    RES_TRY(check_ids(writer, open->run, change->thread, 0, 0, err));
    return res_occupancy_switch(&open->occupancy, change->time_ns,
                                open->run->threads.items[change->thread].tid,
                                change->kind == RES_SWITCH_IN, open->run->info.cpu_count, err);
}

res_status res_writer_add_switch(res_writer *writer, uint32_t run, const res_switch *change,
                                 res_error *err)
{
    RES_TRY(check_reserved(change->reserved, err));
    RES_TRY(res_writer_count_switch(writer, run, change, err));
    ADD_TO_TIMELINE(writer, writer->open_runs.items[run], switches, *change, err);
    return RES_OK;
}

res_status res_writer_add_span(res_writer *writer, uint32_t run, const res_span *span,
                               res_error *err)
{
    res_open_run *open;
    RES_TRY(find_run(writer, run, &open, err));
    RES_TRY(check_reserved(span->reserved, err));
    RES_TRY(check_ids(writer, open->run, span->thread, 0, span->labels, err));
    ADD_TO_TIMELINE(writer, open, spans, *span, err);
    return RES_OK;
}

res_status res_writer_add_task(res_writer *writer, uint32_t run, const res_task *task,
                               res_error *err)
{
    res_open_run *open;
    res_task own;
    RES_TRY(find_run(writer, run, &open, err));
    RES_TRY(res_struct_copy(&own, sizeof own, task, err));
    RES_TRY(check_ids(writer, open->run, own.thread, 0, 0, err));
    return res_run_add_task(open->run, own, err);
}
