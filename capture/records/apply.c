/* What each record does once it has its turn: a map changes an address space, and a sample gets its
 * stack and goes to the writer. */
#include "capture/records/pipeline_state.h"

#include "capture/records/generic_events.h"
#include "capture/records/host.h"

static res_status apply_map(res_pipeline *pipeline, const res_record *record, res_error *err)
{
    if (res_record_mode(record) == PERF_RECORD_MISC_KERNEL)
        return res_module_cache_map_kernel(&pipeline->module_cache, record, &pipeline->kernel_space,
                                           err);
    bool is_guest = res_record_mode(record) > PERF_RECORD_MISC_USER;
    return is_guest ? RES_OK : res_processes_apply(&pipeline->processes, record, true, err);
}

static res_status apply_made_up(void *context, const res_record *record, res_error *err)
{
    res_pipeline *pipeline = context;
    return record->kind == RES_RECORD_MAP
               ? apply_map(pipeline, record, err)
               : res_processes_apply(&pipeline->processes, record, true, err);
}

res_status res_pipeline_adopt_process(res_pipeline *pipeline, int32_t pid, res_error *err)
{
    return res_host_describe_process(pid, apply_made_up, pipeline, err);
}

res_status res_pipeline_name_cgroup(res_pipeline *pipeline, uint64_t id, const char *path,
                                    res_error *err)
{
    return res_cgroups_name(&pipeline->cgroups, id, path, err);
}

static res_status map_live_kernel_once(res_pipeline *pipeline, res_error *err)
{
    if (!pipeline->must_map_kernel)
        return RES_OK;
    pipeline->must_map_kernel = false;
    return res_host_describe_kernel(apply_made_up, pipeline, err);
}

res_status res_pipeline_add_map(res_pipeline *pipeline, const res_record *map, bool is_program,
                                res_error *err)
{
    if (res_record_mode(map) == PERF_RECORD_MISC_USER) {
        res_process *process;
        RES_TRY(res_processes_find(&pipeline->processes, map->pid, &process, err));
        process->awaits_program = is_program;
    }
    return apply_map(pipeline, map, err);
}

res_status res_pipeline_add_stack(res_pipeline *pipeline, const res_walked_stack *walked,
                                  uint32_t *stack, uint64_t *unmapped_count, res_error *err)
{
    res_process *process;
    if (walked->kernel_count)
        RES_TRY(map_live_kernel_once(pipeline, err));
    RES_TRY(res_processes_find(&pipeline->processes, walked->pid, &process, err));
    res_jit_run_begin_sample(&pipeline->module_cache.jit_run, 0);
    return res_stack_build_walked(&pipeline->stacks, walked, process, stack, unmapped_count, err);
}

res_status res_pipeline_add_sample(res_pipeline *pipeline, const res_sample *sample, bool is_cut,
                                   res_error *err)
{
    pipeline->sample_count++;
    pipeline->cut_stacks += is_cut;
    return res_writer_add_sample(pipeline->opts.writer, pipeline->opts.run, sample, err);
}

static bool is_first_clock(const res_pipeline *pipeline, uint32_t attr)
{
    uint32_t first = 0;
    while (first <= attr && !res_perf_is_clock(&pipeline->decoder.attrs.items[first].attr))
        first++;
    return first == attr;
}

/* A weight repeats its sample, which alone is counted. */
static bool is_weight(const res_pipeline *pipeline, const res_record *record,
                      const res_sample *sample)
{
    const res_decoder_attr *attr = &pipeline->decoder.attrs.items[record->attr];
    return attr->payload && attr->payload->weight_name && sample->event == attr->weight_event;
}

static res_status add_whole_sample(res_pipeline *pipeline, const res_record *record,
                                   const res_sample *sample, bool is_cut, res_error *err)
{
    if (is_weight(pipeline, record, sample))
        return res_writer_add_sample(pipeline->opts.writer, pipeline->opts.run, sample, err);
    return res_pipeline_add_sample(pipeline, sample, is_cut, err);
}

/* Adds the samples that wait for a thread's user frames, whether or not those have come. */
static res_status release_waiting(res_pipeline *pipeline, res_deferred_chain *chain, res_error *err)
{
    if (!chain)
        return RES_OK;
    for (size_t i = 0; i < chain->waiting.count; i++) {
        res_waiting_sample *held = &chain->waiting.items[i];
        res_record joined;
        bool is_cut;
        RES_TRY(res_deferred_chains_join(&pipeline->deferred, chain, held->record, &joined, err));
        RES_TRY(res_stack_build(&pipeline->stacks, &joined,
                                &pipeline->decoder.attrs.items[joined.attr].attr,
                                chain->thread->process, &held->sample.stack, &is_cut, err));
        pipeline->gaps.samples_without_deferred_chain +=
            !chain->has_come && !is_weight(pipeline, &joined, &held->sample);
        RES_TRY(
            add_whole_sample(pipeline, &joined, &held->sample, is_cut || !chain->has_come, err));
    }
    res_deferred_chain_drop_waiting(chain);
    return RES_OK;
}

/* A new cookie means that the thread has left the kernel, and the chain before is lost. */
static res_status find_deferred_chain(res_pipeline *pipeline, const res_record *record,
                                      uint64_t cookie, res_deferred_chain **out, res_error *err)
{
    res_tracked_thread *thread;
    RES_TRY(res_processes_find_sampled(&pipeline->processes, record, &thread, err));
    RES_TRY(res_deferred_chains_add(&pipeline->deferred, thread, out, err));
    if ((*out)->cookie == cookie)
        return RES_OK;
    RES_TRY(release_waiting(pipeline, *out, err));
    (*out)->cookie = cookie;
    (*out)->has_come = false;
    (*out)->addrs.count = 0;
    return RES_OK;
}

static res_status apply_deferred_chain(res_pipeline *pipeline, const res_record *record,
                                       res_error *err)
{
    res_deferred_chain *chain;
    RES_TRY(find_deferred_chain(pipeline, record, record->cookie, &chain, err));
    chain->has_come = true;
    chain->addrs.count = 0;
    RES_TRY(res_vec_append(&chain->addrs, record->words, record->word_count, err));
    return release_waiting(pipeline, chain, err);
}

/* A sample can also come after its chain, on the last steps out of the kernel. */
static res_status add_deferred_sample(res_pipeline *pipeline, const res_record *record,
                                      const res_sample *sample, res_error *err)
{
    res_deferred_chain *chain;
    uint64_t cookie = res_record_chain(record)[record->sample.chain_count - 1];
    RES_TRY(find_deferred_chain(pipeline, record, cookie, &chain, err));
    RES_TRY(res_deferred_chain_hold(chain, record, sample, err));
    return chain->has_come ? release_waiting(pipeline, chain, err) : RES_OK;
}

static res_status add_or_defer(res_pipeline *pipeline, const res_record *record,
                               const res_sample *sample, bool is_cut, res_error *err)
{
    if (record->sample.is_deferred)
        return add_deferred_sample(pipeline, record, sample, err);
    return add_whole_sample(pipeline, record, sample, is_cut, err);
}

static res_status add_with_payload(res_pipeline *pipeline, const res_record *record,
                                   res_sample sample, bool is_cut, res_error *err)
{
    res_sample weight;
    RES_TRY(res_payload_read(&pipeline->payloads, &pipeline->opts,
                             &pipeline->decoder.attrs.items[record->attr], record, &sample, &weight,
                             err));
    RES_TRY(add_or_defer(pipeline, record, &sample, is_cut, err));
    return weight.event == RES_PIPELINE_NO_EVENT
               ? RES_OK
               : add_or_defer(pipeline, record, &weight, is_cut, err);
}

static res_status add_sample(res_pipeline *pipeline, const res_record *record, res_sample sample,
                             uint32_t attr, uint64_t value, bool is_cut, res_error *err)
{
    sample.event = pipeline->decoder.attrs.items[attr].event;
    if (sample.event == RES_PIPELINE_NO_EVENT || sample.labels == RES_PIPELINE_PAUSED)
        return RES_OK;
    if (value > INT64_MAX)
        return res_fail(err, RES_E_OVERFLOW, "a sample's period does not fit in 63 bits");
    sample.value = (int64_t)value;
    if (pipeline->opts.is_live && is_first_clock(pipeline, attr))
        pipeline->clock_ns[res_record_mode(record) == PERF_RECORD_MISC_KERNEL] += value;
    if (pipeline->decoder.attrs.items[attr].payload && attr == record->attr)
        return add_with_payload(pipeline, record, sample, is_cut, err);
    return add_or_defer(pipeline, record, &sample, is_cut, err);
}

/* What a counter has gained since it was last read. An inherited one counts for each thread. */
static res_status take_gain(res_pipeline *pipeline, uint64_t id, uint64_t thread_serial,
                            uint64_t reading, uint64_t *gain, res_error *err)
{
    uint64_t key[] = {id, thread_serial};
    uint32_t counter;
    RES_TRY(res_pool_intern(&pipeline->counters, key, sizeof key, &counter, err));
    RES_TRY(res_vec_extend(&pipeline->last_readings, counter + 1, err));
    uint64_t *last = &pipeline->last_readings.items[counter];
    *gain = reading >= *last ? reading - *last : reading; /* or it was reset */
    *last = reading;
    return RES_OK;
}

static res_status apply_sample(res_pipeline *pipeline, const res_record *record, res_error *err)
{
    res_jit_run_begin_sample(&pipeline->module_cache.jit_run, record->time_ns);
    if (res_record_mode(record) == PERF_RECORD_MISC_KERNEL)
        RES_TRY(map_live_kernel_once(pipeline, err));
    const struct perf_event_attr *attr = &pipeline->decoder.attrs.items[record->attr].attr;
    res_tracked_thread *thread;
    RES_TRY(res_processes_find_sampled(&pipeline->processes, record, &thread, err));
    res_sample sample = {.time_ns = record->time_ns,
                         .thread = thread->id,
                         .labels = record->sample.labels,
                         .cpu = record->cpu};
    if (record->sample.cgroup_id && !sample.labels)
        RES_TRY(res_cgroups_label(&pipeline->cgroups, pipeline->opts.writer,
                                  record->sample.cgroup_id, &sample.labels, err));
    bool is_cut = false;
    if (sample.labels != RES_PIPELINE_PAUSED && !record->sample.is_deferred) {
        RES_TRY(res_stack_build(&pipeline->stacks, record, attr, thread->process, &sample.stack,
                                &is_cut, err));
        thread->last_site = (res_sample_site){sample.stack, sample.labels, is_cut};
    }
    if (record->sample.reading_count == 0)
        return add_sample(pipeline, record, sample, record->attr, record->sample.period, is_cut,
                          err);

    for (size_t i = 0; i < record->sample.reading_count; i++) {
        uint64_t id = record->words[2 * i];
        uint32_t owner = record->attr;
        if (!res_map_get(&pipeline->decoder.attr_by_id, id, &owner) && i > 0) {
            pipeline->gaps.stray_samples++;
            continue;
        }
        uint64_t gain;
        RES_TRY(take_gain(pipeline, id, attr->inherit ? thread->serial : 0,
                          record->words[2 * i + 1], &gain, err));
        if (gain)
            RES_TRY(add_sample(pipeline, record, sample, owner, gain, is_cut, err));
    }
    return RES_OK;
}

res_sample_site res_pipeline_last_site(const res_pipeline *pipeline, int32_t tid)
{
    const res_tracked_thread *thread = res_processes_known_thread(&pipeline->processes, 0, tid);
    return thread ? thread->last_site : (res_sample_site){0};
}

res_status res_pipeline_unwind_blocked(res_pipeline *pipeline, const res_blocked_thread *blocked,
                                       res_sample_site *site, res_error *err)
{
    const res_tracked_thread *thread =
        res_processes_known_thread(&pipeline->processes, blocked->pid, blocked->tid);
    if (!thread)
        return res_fail(err, RES_E_INVALID, "there is no thread %d", blocked->tid);
    return res_stack_build_blocked(&pipeline->stacks, blocked, thread->process, site, err);
}

static res_status deliver_user_data(res_pipeline *pipeline, const res_record *record,
                                    res_error *err)
{
    uint32_t thread;
    RES_TRY(res_processes_find_id(&pipeline->processes, record, &thread, err));
    res_jit_run_begin_sample(&pipeline->module_cache.jit_run, record->time_ns);
    return pipeline->opts.handle_user_data(pipeline->opts.user_data_context, thread, record->bytes,
                                           record->byte_count, err);
}

res_status res_pipeline_apply(res_pipeline *pipeline, const res_record *record, res_error *err)
{
    if (record->kind == RES_RECORD_USER_DATA)
        return deliver_user_data(pipeline, record, err);
    if (record->kind == RES_RECORD_SAMPLE)
        return apply_sample(pipeline, record, err);
    if (record->kind == RES_RECORD_MAP)
        return apply_map(pipeline, record, err);
    if (record->kind == RES_RECORD_DEFERRED_CHAIN)
        return apply_deferred_chain(pipeline, record, err);
    /* A chain that comes after this is of another program. */
    if (record->kind == RES_RECORD_FORK ||
        (record->kind == RES_RECORD_NAME && record->misc & PERF_RECORD_MISC_COMM_EXEC))
        RES_TRY(release_waiting(pipeline,
                                res_deferred_chains_find(&pipeline->deferred, record->tid), err));
    bool marks_exec = pipeline->decoder.attrs.items[record->attr].attr.comm_exec;
    return res_processes_apply(&pipeline->processes, record, marks_exec, err);
}

res_status res_pipeline_release_deferred(res_pipeline *pipeline, res_error *err)
{
    for (size_t i = 0; i < pipeline->deferred.chains.count; i++)
        RES_TRY(release_waiting(pipeline, &pipeline->deferred.chains.items[i], err));
    return RES_OK;
}
