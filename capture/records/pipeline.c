#include "capture/records/pipeline.h"

#include "capture/records/host.h"
#include "capture/records/pipeline_state.h"
#include "support/text.h"

#include <time.h>

/* Often enough to keep the symbol thread busy while a long stretch is processed. */
enum { RECORDS_PER_WAKEUP = 256 };

RES_DEFINE_SCOPED(res_pipeline, res_pipeline_destroy)

static res_status keep_options(res_pipeline *pipeline, const res_pipeline_opts *given,
                               res_error *err)
{
    res_pipeline_opts *opts = &pipeline->opts;
    *opts = *given;
    opts->is_same_host |= opts->is_live;
    if (opts->is_live && !opts->kallsyms)
        opts->kallsyms = RES_HOST_KALLSYMS;
    res_pool *text = &pipeline->module_cache.text;
    if (opts->kallsyms)
        RES_TRY(res_pool_intern_text(text, &opts->kallsyms, err));
    if (opts->search.symfs)
        RES_TRY(res_pool_intern_text(text, &opts->search.symfs, err));
    return res_pool_intern_text(text, &opts->architecture, err);
}

static void begin_stacks(res_pipeline *pipeline)
{
    const char *architecture = pipeline->opts.architecture;
    pipeline->stacks = (res_stack_builder){
        &pipeline->opts, &pipeline->module_cache, &pipeline->kernel_space,
        .machines = {res_machine_find(architecture, false), res_machine_find(architecture, true)}};
    pipeline->must_map_kernel = pipeline->opts.is_live;
}

static res_status begin_run(res_pipeline *pipeline, const res_pipeline_opts *opts, res_error *err)
{
    RES_TRY(keep_options(pipeline, opts, err));
    pipeline->processes = (res_processes){&pipeline->opts, &pipeline->module_cache};
    begin_stacks(pipeline);
    pipeline->decoder.is_byte_swapped = opts->is_byte_swapped;
    pipeline->module_cache.jit_run = (res_jit_run){.has_monotonic_clock = opts->is_live};
    return RES_OK;
}

static void forget_run(res_pipeline *pipeline)
{
    res_vec_deinit(&pipeline->last_readings);
    res_pool_deinit(&pipeline->counters);
    res_payload_reader_deinit(&pipeline->payloads);
    res_deferred_chains_deinit(&pipeline->deferred);
    res_cgroups_deinit(&pipeline->cgroups);
    res_stack_builder_deinit(&pipeline->stacks);
    res_address_space_deinit(&pipeline->kernel_space);
    res_processes_deinit(&pipeline->processes);
    res_ordered_queue_deinit(&pipeline->queue);
    res_decoder_deinit(&pipeline->decoder);
    *pipeline =
        (res_pipeline){.symbolizer = pipeline->symbolizer, .module_cache = pipeline->module_cache};
}

res_status res_pipeline_create(const res_pipeline_opts *opts, res_pipeline **out, res_error *err)
{
    RES_SCOPED(res_pipeline_destroy_scoped) res_pipeline *pipeline = NULL;
    RES_TRY(res_allocate(&pipeline, 1, err));
    RES_TRY(res_symbolizer_create(&pipeline->symbolizer, err));
    pipeline->module_cache = (res_module_cache){&pipeline->opts, pipeline->symbolizer};
    RES_TRY(begin_run(pipeline, opts, err));
    *out = RES_TAKE(pipeline);
    return RES_OK;
}

res_status res_pipeline_restart(res_pipeline *pipeline, const res_pipeline_opts *opts,
                                res_error *err)
{
    forget_run(pipeline);
    res_module_cache_end_run(&pipeline->module_cache);
    return begin_run(pipeline, opts, err);
}

/* Keeps the last readings of the counters whose threads are still known. */
static res_status keep_readings(res_pipeline *pipeline, const res_pool *counters,
                                const uint64_t *readings, res_error *err)
{
    RES_SCOPED(res_map_deinit) res_map serials = {0};
    for (size_t i = 0; counters->entries.count && i < pipeline->processes.threads.count; i++)
        RES_TRY(res_map_put(&serials, pipeline->processes.threads.items[i]->serial, 0, err));
    for (size_t i = 0; i < counters->entries.count; i++) {
        const uint64_t *key = (const void *)counters->entries.items[i];
        uint32_t unused;
        if (key[1] && !res_map_get(&serials, key[1], &unused))
            continue;
        RES_TRY(res_pool_intern(&pipeline->counters, key, 2 * sizeof *key, &unused, err));
        RES_TRY(res_vec_push(&pipeline->last_readings, readings[i], err));
    }
    return RES_OK;
}

res_status res_pipeline_rotate(res_pipeline *pipeline, res_writer *writer, uint32_t run,
                               uint64_t time_ns, res_error *err)
{
    res_pipeline old = *pipeline;
    RES_SCOPED(res_pool_deinit) res_pool counters = old.counters;
    RES_AUTO_FREE uint64_t *readings = old.last_readings.items;
    res_payload_reader_deinit(&old.payloads);
    res_deferred_chains_deinit(&old.deferred);
    res_stack_builder_deinit(&old.stacks);
    res_address_space_deinit(&old.kernel_space);
    *pipeline = (res_pipeline){.opts = old.opts,
                               .symbolizer = old.symbolizer,
                               .module_cache = old.module_cache,
                               .decoder = old.decoder,
                               .queue = old.queue,
                               .processes = old.processes,
                               .cgroups = old.cgroups,
                               .keeps_arrival_order = old.keeps_arrival_order};
    pipeline->opts.writer = writer;
    pipeline->opts.run = run;
    begin_stacks(pipeline);
    res_cgroups_rotate(&pipeline->cgroups);
    RES_TRY(res_processes_rotate(&pipeline->processes, time_ns, err));
    RES_TRY(res_module_cache_rotate(&pipeline->module_cache, err));
    return keep_readings(pipeline, &counters, readings, err);
}

void res_pipeline_destroy(res_pipeline *pipeline)
{
    if (!pipeline)
        return;
    res_symbolizer_destroy(pipeline->symbolizer);
    forget_run(pipeline);
    res_module_cache_deinit(&pipeline->module_cache);
    free(pipeline);
}

res_status res_pipeline_add_attr(res_pipeline *pipeline, const res_pipeline_attr *attr,
                                 res_error *err)
{
    bool has_times = attr->attr.sample_id_all && attr->attr.sample_type & PERF_SAMPLE_TIME;
    pipeline->keeps_arrival_order |= !has_times;
    pipeline->module_cache.jit_run.has_monotonic_clock |=
        has_times && attr->attr.use_clockid && attr->attr.clockid == CLOCK_MONOTONIC;
    pipeline->processes.records_switches |= attr->attr.context_switch && has_times;
    return res_decoder_add_attr(&pipeline->decoder, attr, err);
}

res_status res_pipeline_add_build_id(res_pipeline *pipeline, const char *path, const char *build_id,
                                     res_error *err)
{
    return res_module_cache_list_build_id(&pipeline->module_cache, path, build_id, err);
}

/* ---- Records in order of time ---- */

res_status res_pipeline_process_until(res_pipeline *pipeline, uint64_t time_ns, res_error *err)
{
    for (size_t count = 1;; count++) {
        RES_AUTO_FREE res_record *record = res_ordered_queue_take(&pipeline->queue, time_ns);
        if (!record || count % RECORDS_PER_WAKEUP == 0)
            res_symbolizer_wake(pipeline->symbolizer);
        if (!record)
            return RES_OK;
        const res_record *next = res_ordered_queue_first(&pipeline->queue);
        if (next && next->kind == RES_RECORD_SAMPLE)
            res_stack_prefetch(&pipeline->stacks, next);
        RES_TRY(res_pipeline_apply(pipeline, record, err));
    }
}

res_status res_pipeline_end_round(res_pipeline *pipeline, res_error *err)
{
    uint64_t safe_ns = pipeline->latest_ns_of_last_round;
    pipeline->latest_ns_of_last_round = pipeline->latest_ns;
    return res_pipeline_process_until(pipeline, safe_ns, err);
}

/* ---- Records as they arrive ---- */

static res_status enqueue(res_pipeline *pipeline, const res_record *record, bool stays,
                          res_error *err)
{
    if (pipeline->latest_ns < record->time_ns)
        pipeline->latest_ns = record->time_ns;
    if (!record->time_ns || pipeline->keeps_arrival_order)
        return res_pipeline_apply(pipeline, record, err);
    /* By the time that the record has its turn, a short-lived program may be gone or replaced. */
    if (!pipeline->opts.is_live || record->kind != RES_RECORD_MAP || record->map.is_data ||
        res_record_mode(record) != PERF_RECORD_MISC_USER || res_is_anonymous_map(record->bytes))
        return res_ordered_queue_add(&pipeline->queue, record, stays, err);
    res_record found = *record;
    RES_TRY(res_module_cache_add_file(&pipeline->module_cache, record, &found.map.code, err));
    return res_ordered_queue_add(&pipeline->queue, &found, stays, err);
}

static res_status push(res_pipeline *pipeline, const void *bytes, size_t size, bool stays,
                       uint32_t labels, res_error *err)
{
    res_record record;
    RES_TRY(res_decode(&pipeline->decoder, bytes, size, &record, err));
    switch (record.kind) {
    case RES_RECORD_SAMPLE:
        record.sample.labels = labels;
        if (record.sample.unknown_marker)
            res_unknown_numbers_add(&pipeline->gaps.unknown_markers, record.sample.unknown_marker);
        return enqueue(pipeline, &record, stays, err);
    case RES_RECORD_OTHER:
        return RES_OK;
    case RES_RECORD_UNKNOWN:
        res_unknown_numbers_add(&pipeline->gaps.unknown_types, record.unknown_type);
        return RES_OK;
    case RES_RECORD_STRAY_SAMPLE:
        pipeline->gaps.stray_samples++;
        return RES_OK;
    case RES_RECORD_CGROUP:
        return res_pipeline_name_cgroup(pipeline, record.cgroup_id, record.bytes, err);
    case RES_RECORD_THROTTLE:
        pipeline->throttles++;
        return RES_OK;
    case RES_RECORD_LOST:
        return res_add_checked(&pipeline->lost_in_rings, record.lost, err);
    case RES_RECORD_LOST_SAMPLES:
        return res_add_checked(record.time_ns ? &pipeline->lost_by_hardware
                                              : &pipeline->lost_by_final_count,
                               record.lost, err);
    default:
        return enqueue(pipeline, &record, stays, err);
    }
}

res_status res_pipeline_push(res_pipeline *pipeline, const void *record, size_t size,
                             res_error *err)
{
    return push(pipeline, record, size, false, 0, err);
}

res_status res_pipeline_push_lasting(res_pipeline *pipeline, const void *record, size_t size,
                                     uint32_t labels, res_error *err)
{
    return push(pipeline, record, size, true, labels, err);
}

res_status res_pipeline_push_insert(res_pipeline *pipeline, const res_pipeline_insert *insert,
                                    res_error *err)
{
    static const uint64_t no_words[1];
    res_record record = {.kind = insert->kind == RES_INSERT_USER_DATA ? RES_RECORD_USER_DATA
                                                                      : RES_RECORD_THREAD_NAME,
                         .pid = insert->pid,
                         .tid = insert->tid,
                         .cpu = RES_NO_ID,
                         .bytes = insert->bytes,
                         .byte_count = insert->size};
    if (insert->kind == RES_INSERT_MAP_LINE &&
        !res_host_read_map_line(insert->pid, insert->bytes, &record))
        return RES_OK;
    record.time_ns = insert->time_ns;
    record.words = no_words;
    return enqueue(pipeline, &record, false, err);
}

void res_pipeline_stop_switches(res_pipeline *pipeline)
{
    pipeline->processes.records_switches = false;
}

uint64_t res_pipeline_latest_ns(const res_pipeline *pipeline)
{
    return pipeline->latest_ns;
}

uint64_t res_pipeline_sample_count(const res_pipeline *pipeline)
{
    return pipeline->sample_count;
}

/* ---- The end ---- */

res_status res_pipeline_flush(res_pipeline *pipeline, res_error *err)
{
    RES_TRY(res_symbolizer_deliver(pipeline->symbolizer, pipeline->opts.writer, err));
    return res_writer_flush(pipeline->opts.writer, err);
}

res_status res_pipeline_note(res_pipeline *pipeline, const char *text, res_error *err)
{
    return res_note(&pipeline->opts, text, err);
}

res_status res_pipeline_finish(res_pipeline *pipeline, res_run_outcome *outcome, res_error *err)
{
    RES_TRY(res_pipeline_process_until(pipeline, UINT64_MAX, err));
    RES_TRY(res_pipeline_release_deferred(pipeline, err));
    RES_TRY(res_processes_finish(&pipeline->processes, err));
    RES_TRY(res_module_cache_finish_jits(&pipeline->module_cache, err));
    RES_TRY(res_symbolizer_finish(pipeline->symbolizer, pipeline->opts.writer,
                                  &pipeline->opts.cancel, err));
    pipeline->gaps.samples_without_cgroup = pipeline->cgroups.unknown_samples;
    RES_TRY(res_note_gaps(&pipeline->module_cache, &pipeline->gaps, err));
    RES_TRY(res_payload_reader_note(&pipeline->payloads, &pipeline->opts, err));

    /* perf ends a file with each event's own count of what the rings have already reported. */
    uint64_t lost = pipeline->lost_in_rings > pipeline->lost_by_final_count
                        ? pipeline->lost_in_rings
                        : pipeline->lost_by_final_count;
    RES_TRY(res_add_checked(&lost, pipeline->lost_by_hardware, err));
    RES_TRY(res_add_checked(&lost, pipeline->gaps.stray_samples, err));
    RES_TRY(res_add_checked(&outcome->lost_samples, lost, err));
    outcome->throttles += pipeline->throttles;
    outcome->thread_count = pipeline->processes.thread_count;
    outcome->cut_stacks = pipeline->cut_stacks;
    if (pipeline->processes.records_switches)
        outcome->flags |= RES_RUN_SWITCHES;
    return RES_OK;
}

const res_binary *res_pipeline_next_binary(const res_pipeline *pipeline, const res_module *module,
                                           size_t *position)
{
    while (*position < pipeline->module_cache.all.count) {
        const res_cached_module *code = pipeline->module_cache.all.items[(*position)++];
        if (code->binary && code->module_id && strcmp(code->module.path, module->path) == 0 &&
            strcmp(code->module.build_id, module->build_id) == 0)
            return code->binary;
    }
    return NULL;
}

res_status res_pipeline_take_survey(const res_pipeline *pipeline, res_pipeline_survey *survey,
                                    res_error *err)
{
    const res_processes *processes = &pipeline->processes;
    survey->user_ns = pipeline->clock_ns[0];
    survey->system_ns = pipeline->clock_ns[1];
    for (size_t i = 0; i < processes->processes.count; i++) {
        const res_process *process = processes->processes.items[i];
        RES_TRY(res_vec_push(process->live_thread_count ? &survey->running : &survey->ended,
                             (uint32_t)process->pid, err));
    }
    return res_vec_append(&survey->unmapped_programs, processes->unmapped_programs.items,
                          processes->unmapped_programs.count, err);
}

void res_pipeline_survey_deinit(res_pipeline_survey *survey)
{
    res_vec_deinit(&survey->running);
    res_vec_deinit(&survey->ended);
    res_vec_deinit(&survey->unmapped_programs);
}
