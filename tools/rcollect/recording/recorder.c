#include "rcollect/recording/recorder.h"

#include "rcollect/agent/records.h"
#include "rcollect/events/plan_analysis.h"
#include "rcollect/recording/cpu_time.h"
#include "rcollect/recording/switch_limit.h"
#include "rcollect/system.h"
#include "rcollect/targets/cgroup.h"
#include "rcollect/wall/charges.h"
#include "support/properties.h"
#include "support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

/* Records wait two rounds for their order, and all but the last second must survive a crash. */
#define FLUSH_INTERVAL_NS (400 * NS_PER_MS)

typedef RES_VEC(uint64_t) id_list;

struct run_recorder {
    recorder_job job;
    id_list *ids;          /* of each event, and then of the tracker and the switches */
    res_ids weight_events; /* for each event that has a weight, the index of that in the run */
    struct utsname host;
    record_queue queue;
    res_bytes
        batches[2]; /* stacks wait here for their turn: a copy would cost as much as unwinding */
    pthread_t thread;
    bool has_thread;
    uint32_t run;
    res_pipeline *pipeline; /* NULL if the events are only counted */
    agent_reader reader;
    wall_charges charges;
    uint64_t flushed_ns;
    run_ending *_Atomic rotation; /* of the file that is to end; NULL for none */
    uint64_t unreported_losses;   /* that the events counted for earlier files, and no record yet */
    atomic_bool have_switches_stopped;
    atomic_bool has_failed;
    res_error failure;
};

static size_t event_count(const run_recorder *recorder)
{
    return recorder->job.plan->events.specs.count;
}

/* ---- The beginning of a run ---- */

static res_status begin_run(run_recorder *recorder, res_error *err)
{
    const recorder_job *job = &recorder->job;
    RES_AUTO_VEC cli_pairs labels = {0};
    RES_TRY(res_vec_append(&labels, job->options->labels.items, job->options->labels.count, err));
    if (job->side)
        RES_TRY(res_vec_push(&labels, ((res_pair){RES_LABEL_SIDE, job->side}), err));
    system_text cpu_model;
    system_cpu_model(&cpu_model);
    char tool[32];
    snprintf(tool, sizeof tool, "rcollect %s", res_version());
    /* Reports judge how busy the CPUs were by their number. */
    bool has_chosen_cpus = job->target && job->target->part.cpus.count;
    res_run_info info = {RES_SIZE(res_run_info),
                         .cpu_count = (uint32_t)(has_chosen_cpus ? job->target->part.cpus.count
                                                                 : job->plan->cpus.count),
                         .start_unix_ns = job->start_unix_ns,
                         .origin_ns = job->origin_ns,
                         .command = (const char *const *)job->command,
                         .host = recorder->host.nodename,
                         .architecture = recorder->host.machine,
                         .cpu_model = cpu_model.text,
                         .kernel = recorder->host.release,
                         .tool = tool,
                         .labels = labels.items,
                         .label_count = labels.count};
    while (job->command[info.command_count])
        info.command_count++;
    return res_writer_begin_run(job->file->writer, &info, &recorder->run, err);
}

static res_status add_property(run_recorder *recorder, const char *key, const char *value,
                               res_error *err)
{
    return res_writer_add_property(recorder->job.file->writer, recorder->run, key, value, err);
}

static res_status add_notes(run_recorder *recorder, const note_list *notes, res_error *err)
{
    for (size_t i = 0; i < notes->count; i++) {
        RES_TRY(add_property(recorder, RES_PROPERTY_NOTE, notes->items[i], err));
        res_remark(&recorder->job.listener, "%s", notes->items[i]);
    }
    return RES_OK;
}

/* A tracepoint's weight is the event to show first. */
static res_status add_events(run_recorder *recorder, res_error *err)
{
    const recorder_job *job = &recorder->job;
    const collect_options *options = job->options;
    res_weight_events weights = {job->file->writer, recorder->run};
    const event_spec *specs = job->plan->events.specs.items;
    for (size_t i = 0; i < event_count(recorder); i++)
        weights.wants_default |= specs[i].payload && specs[i].payload->weight.name;
    weights.wants_default &= !options->has_wall;
    uint32_t kept_flags = weights.wants_default ? ~RES_EVENT_DEFAULT : UINT32_MAX;
    if (job->plan->has_wall) {
        res_event event = wall_describe_event(job->plan);
        uint32_t index;
        RES_TRY(res_writer_add_event(job->file->writer, recorder->run, &event, &index, err));
    }
    for (size_t i = 0; i < event_count(recorder); i++) {
        res_event event = plan_describe_event(job->plan, i);
        event.flags &= kept_flags;
        uint32_t index;
        RES_TRY(res_writer_add_event(job->file->writer, recorder->run, &event, &index, err));
    }
    RES_TRY(res_vec_extend(&recorder->weight_events, event_count(recorder), err));
    for (size_t i = 0; i < event_count(recorder); i++)
        RES_TRY(res_weight_events_add(&weights, specs[i].payload, &specs[i].attr,
                                      &recorder->weight_events.items[i], err));
    return RES_OK;
}

static res_status describe_collection(run_recorder *recorder, res_error *err)
{
    const recorder_job *job = &recorder->job;
    const collect_options *options = job->options;
    RES_TRY(add_events(recorder, err));
    if (*job->pair)
        RES_TRY(add_property(recorder, RES_PROPERTY_PAIR, job->pair, err));
    if (job->target)
        RES_TRY(
            add_property(recorder, RES_PROPERTY_ATTACHED_TO, job->target->description.text, err));
    char text[64];
    snprintf(text, sizeof text, "on %" PRIu64 " CPU%s", options->together_cpus,
             res_plural(options->together_cpus));
    if (options->together_cpus)
        RES_TRY(add_property(recorder, RES_PROPERTY_TOGETHER, text, err));
    snprintf(text, sizeof text, "dwarf, %u bytes", options->stack_bytes);
    if (!options->only_counts)
        RES_TRY(add_property(
            recorder, RES_PROPERTY_STACKS,
            options->stacks == STACKS_DWARF ? text : options_stack_method_name(options->stacks),
            err));
    RES_TRY(plan_store_analysis(job->plan, options, job->file->writer, recorder->run, err));
    return add_notes(recorder, &job->plan->notes, err);
}

static res_status name_cgroup(void *pipeline, uint64_t id, const char *path, res_error *err)
{
    return res_pipeline_name_cgroup(pipeline, id, path, err);
}

static res_status adopt_processes(run_recorder *recorder, res_error *err)
{
    const attach_target *target = recorder->job.target;
    for (size_t i = 0; target && i < target->running.count; i++)
        RES_TRY(
            res_pipeline_adopt_process(recorder->pipeline, (int32_t)target->running.items[i], err));
    return RES_OK;
}

static res_status handle_user_data(void *context, uint32_t thread, const void *bytes, size_t size,
                                   res_error *err)
{
    run_recorder *recorder = context;
    return wall_is_record(bytes)
               ? wall_charges_apply(&recorder->charges, thread, bytes, err)
               : agent_reader_handle_user_data(&recorder->reader, thread, bytes, size, err);
}

static res_status start_pipeline(run_recorder *recorder, res_error *err)
{
    const recorder_job *job = &recorder->job;
    const res_pipeline_opts opts = {.writer = job->file->writer,
                                    .run = recorder->run,
                                    .architecture = recorder->host.machine,
                                    .is_live = true,
                                    .is_same_host = true,
                                    .tracks_other_threads =
                                        job->target && target_is_part_of_machine(job->target),
                                    .start_unix_ns = job->start_unix_ns,
                                    .listener = job->listener,
                                    .handle_user_data = handle_user_data,
                                    .user_data_context = recorder};
    RES_TRY(*job->pipeline ? res_pipeline_restart(*job->pipeline, &opts, err)
                           : res_pipeline_create(&opts, job->pipeline, err));
    recorder->pipeline = *job->pipeline;
    for (size_t i = 0; i <= event_count(recorder); i++) {
        bool is_tracker = i == event_count(recorder);
        res_pipeline_attr attr = {
            .attr = is_tracker ? job->plan->tracker.attr : job->plan->events.specs.items[i].attr,
            .ids = recorder->ids[i].items,
            .id_count = recorder->ids[i].count,
            .event = is_tracker ? RES_PIPELINE_NO_EVENT : plan_index_in_run(job->plan, i)};
        if (!is_tracker) {
            attr.payload = job->plan->events.specs.items[i].payload;
            attr.weight_event = recorder->weight_events.items[i];
        }
        /* Their records are laid out as the tracker's. Those of --wall stay behind. */
        attr.attr.context_switch = is_tracker && job->plan->has_switches;
        RES_TRY(res_pipeline_add_attr(recorder->pipeline, &attr, err));
    }
    return adopt_processes(recorder, err);
}

static res_status begin_recording(run_recorder *recorder, res_error *err)
{
    recorder->flushed_ns = system_now_ns(CLOCK_MONOTONIC);
    RES_TRY(result_file_begin(recorder->job.file, err));
    RES_TRY(begin_run(recorder, err));
    RES_TRY(describe_collection(recorder, err));
    RES_TRY(res_writer_flush(recorder->job.file->writer, err));
    recorder->job.folder->start_unix_ns = recorder->job.start_unix_ns;
    if (recorder->pipeline)
        RES_TRY(res_pipeline_rotate(recorder->pipeline, recorder->job.file->writer, recorder->run,
                                    recorder->job.origin_ns, err));
    else if (!recorder->job.options->only_counts)
        RES_TRY(start_pipeline(recorder, err));
    if (recorder->pipeline && recorder->job.plan->tracker.attr.cgroup)
        RES_TRY(cgroup_visit_all(name_cgroup, recorder->pipeline, err));
    agent_reader_deinit(&recorder->reader);
    recorder->reader =
        (agent_reader){recorder->job.file->writer, recorder->run, recorder->pipeline};
    wall_charges_deinit(&recorder->charges);
    recorder->charges = (wall_charges){&recorder->reader, recorder->job.plan,
                                       recorder->job.options->stacks != STACKS_NONE};
    return RES_OK;
}

/* ---- The end of a run ---- */

static res_status add_totals(run_recorder *recorder, const res_counter *totals, res_error *err)
{
    const recorder_job *job = &recorder->job;
    for (uint32_t i = 0; i < event_count(recorder); i++) {
        /* A clock's counter runs on while a CPU is idle, so it is no total of such samples. */
        const struct perf_event_attr *attr = &job->plan->events.specs.items[i].attr;
        bool counts_more = res_perf_is_clock(attr) && attr->exclude_idle;
        if (!counts_more && (totals[i].running_ns || !totals[i].enabled_ns))
            RES_TRY(res_writer_add_counter(job->file->writer, recorder->run,
                                           plan_index_in_run(job->plan, i), &totals[i], err));
    }
    return RES_OK;
}

static res_status describe_timers(run_recorder *recorder, double timer_hz, res_error *err)
{
    char rate[64];
    snprintf(rate, sizeof rate, "%.0f Hz", timer_hz);
    RES_TRY(add_property(recorder, RES_PROPERTY_SAMPLER, "user-mode timers", err));
    return timer_hz > 0 ? add_property(recorder, RES_PROPERTY_DELIVERED_RATE, rate, err) : RES_OK;
}

/* For a run whose events follow threads: what became of those that the records tell of. */
static res_status account_for_processes(run_recorder *recorder, run_ending *ending, res_error *err)
{
    const recorder_job *job = &recorder->job;
    res_listener notes = notes_listener(&ending->notes);
    RES_SCOPED(res_pipeline_survey_deinit) res_pipeline_survey survey = {0};
    if (recorder->pipeline)
        RES_TRY(res_pipeline_take_survey(recorder->pipeline, &survey, err));
    RES_TRY(cleanup_after_run(job->cleanup, &survey, err));
    const cpu_evidence evidence = {job->plan, ending->totals, &survey, ending->stolen_ns,
                                   job->options->rotation_ns && !job->target};
    if (ending->outcome.flags & RES_RUN_CPU_TIMES)
        cpu_time_complete(&ending->outcome, &evidence, &notes);
    if (!recorder->pipeline)
        cpu_time_check_counts(&ending->outcome, &evidence, &notes);
    /* Only the kernel's records, and all of them, are sure to tell of each map and exit. */
    bool has_kernel_records = recorder->pipeline && !job->plan->uses_timers;
    if (has_kernel_records && !ending->outcome.lost_samples)
        RES_TRY(gaps_add_dropped(&ending->gaps, &survey, err));
    gaps_remark_on_programs(&ending->gaps, &notes);
    if (!ending->has_subject_ended || (has_kernel_records && !survey.running.count))
        return RES_OK;
    if (job->plan->uses_timers)
        RES_TRY(res_vec_append(&survey.running, survey.ended.items, survey.ended.count, err));
    system_list_sort(&survey.running);
    return gaps_remark_on_daemons(&ending->gaps, &survey.running, job->options->repeat <= 1, &notes,
                                  err);
}

/* The records report a loss only once the ring has room again, which may be in a later file. */
static void count_losses(run_recorder *recorder, run_ending *ending)
{
    uint64_t reported = ending->outcome.lost_samples;
    uint64_t counted = recorder->unreported_losses + ending->lost_in_rings;
    uint64_t known = reported > counted ? reported : counted;
    ending->outcome.lost_samples = known - recorder->unreported_losses + ending->dropped;
    recorder->unreported_losses = known - reported;
}

static res_status end_recording(run_recorder *recorder, run_ending *ending, res_error *err)
{
    res_run_outcome *outcome = &ending->outcome;
    if (recorder->pipeline) {
        RES_TRY(res_pipeline_finish(recorder->pipeline, outcome, err));
        ending->sample_count = res_pipeline_sample_count(recorder->pipeline);
    }
    RES_TRY(wall_charges_describe(&recorder->charges, err));
    count_losses(recorder, ending);
    outcome->flags &= ~RES_RUN_SWITCHES;
    res_listener notes = notes_listener(&ending->notes);
    if (recorder->have_switches_stopped)
        switch_limit_remark(recorder->job.plan, &notes);
    else if (recorder->job.plan->has_switches && !outcome->lost_samples)
        outcome->flags |= RES_RUN_SWITCHES;
    RES_TRY(recorder->job.plan->uses_timers ? describe_timers(recorder, ending->timer_hz, err)
                                            : add_totals(recorder, ending->totals, err));
    if (recorder->job.options->sets_runtimes)
        RES_TRY(add_property(recorder, RES_PROPERTY_RUNTIMES, "switched on", err));
    if (recorder->job.options->scope != SCOPE_SYSTEM)
        RES_TRY(account_for_processes(recorder, ending, err));
    RES_TRY(add_notes(recorder, &ending->notes, err));
    RES_TRY(res_writer_end_run(recorder->job.file->writer, recorder->run, outcome, err));
    return res_writer_flush(recorder->job.file->writer, err);
}

/* ---- The thread ---- */

static res_status end_round(run_recorder *recorder, res_error *err)
{
    RES_TRY(res_pipeline_end_round(recorder->pipeline, err));
    uint64_t now_ns = system_now_ns(CLOCK_MONOTONIC);
    if (now_ns - recorder->flushed_ns < FLUSH_INTERVAL_NS)
        return RES_OK;
    recorder->flushed_ns = now_ns;
    return res_pipeline_flush(recorder->pipeline, err);
}

/* Afterwards, the pipeline points into no earlier batch. */
static res_status process_batch(run_recorder *recorder, const res_bytes *batch, res_error *err)
{
    struct perf_event_header header;
    uint64_t earlier_ns = recorder->pipeline ? res_pipeline_latest_ns(recorder->pipeline) : 0;
    if (recorder->have_switches_stopped)
        res_pipeline_stop_switches(recorder->pipeline);
    RES_TRY(agent_reader_preview(&recorder->reader, batch, err));
    for (size_t at = 0; at < batch->count; at += header.size) {
        memcpy(&header, batch->items + at, sizeof header);
        if (wall_is_record(&header))
            RES_TRY(wall_charges_push(&recorder->charges, batch->items + at, err));
        else if (header.type != QUEUE_ROUND_END)
            RES_TRY(agent_reader_take(&recorder->reader, batch->items + at, err));
        else if (recorder->pipeline)
            RES_TRY(end_round(recorder, err));
    }
    /* The end of any round has seen to this, but a full queue leaves those unmarked. */
    return recorder->pipeline ? res_pipeline_process_until(recorder->pipeline, earlier_ns, err)
                              : RES_OK;
}

static res_status rotate(run_recorder *recorder, res_error *err)
{
    recorder_job *job = &recorder->job;
    run_ending *ending = recorder->rotation;
    RES_TRY(end_recording(recorder, ending, err));
    RES_TRY(result_folder_publish(job->folder, job->file, err));
    job->origin_ns = ending->next_origin_ns;
    job->start_unix_ns = ending->next_start_unix_ns;
    RES_TRY(begin_recording(recorder, err));
    recorder->rotation = NULL;
    return RES_OK;
}

/* At most one file ends within a batch. */
static res_status take_batch(run_recorder *recorder, res_bytes batch, res_error *err)
{
    struct perf_event_header header = {0};
    size_t end = 0;
    for (; recorder->rotation && end < batch.count && header.type != QUEUE_FILE_END;
         end += header.size)
        memcpy(&header, batch.items + end, sizeof header);
    if (header.type == QUEUE_FILE_END) {
        const res_bytes last = {.items = batch.items, .count = end - header.size};
        RES_TRY(process_batch(recorder, &last, err));
        RES_TRY(rotate(recorder, err));
        batch = (res_bytes){.items = batch.items + end, .count = batch.count - end};
    }
    return process_batch(recorder, &batch, err);
}

static void *run_thread(void *context)
{
    run_recorder *recorder = context;
    pthread_mutex_t *lock = &recorder->job.file->lock;
    pthread_mutex_lock(lock);
    res_status status = begin_recording(recorder, &recorder->failure);
    pthread_mutex_unlock(lock);
    for (size_t turn = 0;
         status == RES_OK && queue_take(&recorder->queue, &recorder->batches[turn]); turn ^= 1) {
        pthread_mutex_lock(lock);
        status = take_batch(recorder, recorder->batches[turn], &recorder->failure);
        pthread_mutex_unlock(lock);
    }
    recorder->has_failed = status != RES_OK;
    return NULL;
}

/* ---- Its owner's side ---- */

RES_DEFINE_SCOPED(run_recorder, recorder_destroy)

res_status recorder_start(const recorder_job *job, const counter_set *counters, run_recorder **out,
                          res_error *err)
{
    RES_SCOPED(recorder_destroy_scoped) run_recorder *recorder = NULL;
    RES_TRY(res_allocate(&recorder, 1, err));
    recorder->job = *job;
    recorder->queue = RECORD_QUEUE_INIT;
    uname(&recorder->host);
    RES_TRY(res_allocate(&recorder->ids, event_count(recorder) + 1, err));
    for (size_t i = 0; i < counters->counters.count; i++) {
        const counter *c = &counters->counters.items[i];
        size_t owner = c->event < event_count(recorder) ? c->event : event_count(recorder);
        RES_TRY(res_vec_push(&recorder->ids[owner], c->id, err));
    }
    errno = pthread_create(&recorder->thread, NULL, run_thread, recorder);
    if (errno)
        return res_fail_errno(err, "cannot start a thread");
    recorder->has_thread = true;
    *out = RES_TAKE(recorder);
    return RES_OK;
}

static void join_thread(run_recorder *recorder)
{
    queue_close(&recorder->queue);
    if (recorder->has_thread)
        pthread_join(recorder->thread, NULL);
    recorder->has_thread = false;
}

void recorder_destroy(run_recorder *recorder)
{
    if (!recorder)
        return;
    join_thread(recorder);
    for (size_t i = 0; recorder->ids && i <= event_count(recorder); i++)
        res_vec_deinit(&recorder->ids[i]);
    free(recorder->ids);
    res_vec_deinit(&recorder->weight_events);
    wall_charges_deinit(&recorder->charges);
    agent_reader_deinit(&recorder->reader);
    queue_deinit(&recorder->queue);
    for (size_t i = 0; i < RES_COUNT_OF(recorder->batches); i++)
        res_vec_deinit(&recorder->batches[i]);
    free(recorder);
}

record_queue *recorder_queue(run_recorder *recorder)
{
    return &recorder->queue;
}

void recorder_stop_switches(run_recorder *recorder)
{
    recorder->have_switches_stopped = true;
}

res_status recorder_check(run_recorder *recorder, res_error *err)
{
    if (!recorder->has_failed)
        return RES_OK;
    *err = recorder->failure;
    return (res_status)err->status;
}

void run_ending_deinit(run_ending *ending)
{
    free(ending->totals);
    gaps_deinit(&ending->gaps);
    notes_deinit(&ending->notes);
    *ending = (run_ending){0};
}

res_status recorder_rotate(run_recorder *recorder, run_ending *ending, res_error *err)
{
    recorder->rotation = ending;
    return queue_end_file(&recorder->queue, err);
}

bool recorder_is_rotating(const run_recorder *recorder)
{
    return recorder->rotation;
}

res_status recorder_end(run_recorder *recorder, run_ending *ending, res_error *err)
{
    join_thread(recorder);
    RES_TRY(recorder_check(recorder, err));
    pthread_mutex_lock(&recorder->job.file->lock);
    res_status status = end_recording(recorder, ending, err);
    pthread_mutex_unlock(&recorder->job.file->lock);
    return status;
}
