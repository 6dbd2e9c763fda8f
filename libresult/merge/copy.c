#include "merge/copy.h"

#include "merge/unresolved_modules.h"
#include "support/cancel.h"
#include "support/handles.h"

#define LEFT_OUT UINT32_MAX

/* One run on its way. */
typedef struct run_copy {
    res_copier *copier;
    res_writer *writer;
    const res_run *run;
    res_copy_target target;
    uint32_t *threads; /* the writer's ids, or LEFT_OUT */
    uint64_t from_ns;  /* the selected range, on the time line's clock */
    uint64_t to_ns;
    res_map running;  /* by tid: threads that are on a CPU, while a range is applied */
    bool has_started; /* the switches have reached the range */
} run_copy;

static void run_copy_deinit(run_copy *p)
{
    free(p->threads);
    res_map_deinit(&p->running);
}

res_status res_copier_init(res_copier *copier, res_writer *writer, const res_result *source,
                           const res_copy_opts *opts, res_error *err)
{
    if (writer->is_finished)
        return res_fail(err, RES_E_INVALID, "the writer has finished");
    copier->source = source;
    RES_TRY(res_id_map_init(&copier->id_map, writer, source, err));
    copier->id_map.resolve = opts->resolve;
    copier->id_map.resolve_context = opts->resolve_context;
    RES_TRY(res_selection_init(&copier->selection, opts->filter, source, err));
    copier->id_map.visibility = copier->selection.visibility;
    if (source->flags & RES_RESULT_NEWER)
        res_remark(&opts->listener, "%s: parts that a later libresult wrote are left out",
                   source->name);
    return res_id_map_translate_attachments(&copier->id_map, err);
}

void res_copier_deinit(res_copier *copier)
{
    res_id_map_deinit(&copier->id_map);
    res_selection_deinit(&copier->selection);
}

static res_status copy_threads(run_copy *p, res_error *err)
{
    RES_TRY(res_allocate(&p->threads, p->run->threads.count, err));
    for (size_t i = 0; i < p->run->threads.count; i++) {
        res_thread thread = p->run->threads.items[i];
        p->threads[i] = LEFT_OUT;
        if (!res_selection_has_thread(&p->copier->selection, &thread))
            continue;
        if (p->target.is_collapsed)
            thread.pid = thread.tid = RES_NO_ID;
        RES_TRY(res_writer_add_thread(p->writer, p->target.run, &thread, &p->threads[i], err));
    }
    return RES_OK;
}

static bool is_selected(const run_copy *p, uint32_t thread, uint32_t stack, uint32_t labels)
{
    return p->threads[thread] != LEFT_OUT &&
           res_selection_has_stack(&p->copier->selection, stack) &&
           res_selection_has_labels(&p->copier->selection, labels);
}

static res_status copy_sums(run_copy *p, res_error *err)
{
    res_id_map *id_map = &p->copier->id_map;
    res_run *into = p->writer->result->runs.items[p->target.run];
    /* Within one run, sums have equal keys only if frames are left out. */
    bool may_repeat = p->target.is_collapsed || id_map->visibility.frames;
    if (p->copier->source->runs.count == 1 && !p->copier->selection.text)
        RES_TRY(res_id_map_copy_sums(id_map, p->run, err));
    for (size_t e = 0; e < p->run->events.count; e++) {
        const res_event_data *from = &p->run->events.items[e];
        res_event_data *to = &into->events.items[p->target.events[e]];
        for (size_t i = 0; i < from->sums.count; i++) {
            res_sum sum = from->sums.items[i];
            RES_TRY(res_writer_step(p->writer, err));
            if (!is_selected(p, sum.thread, sum.stack, sum.labels))
                continue;
            p->copier->has_copied_any = true;
            sum.thread = p->threads[sum.thread];
            RES_TRY(res_id_map_translate_stack(id_map, &sum.stack, err));
            RES_TRY(res_id_map_translate_labels(id_map, &sum.labels, err));
            RES_TRY(may_repeat ? res_event_data_add_sum(to, sum, err)
                               : res_event_data_append_sum(to, sum, err));
        }
    }
    return RES_OK;
}

static res_status copy_sample(run_copy *p, res_sample sample, res_error *err)
{
    if (sample.time_ns < p->from_ns || sample.time_ns > p->to_ns ||
        !is_selected(p, sample.thread, sample.stack, sample.labels))
        return RES_OK;
    p->copier->has_copied_any = true;
    sample.thread = p->threads[sample.thread];
    sample.event = p->target.events[sample.event];
    RES_TRY(res_id_map_translate_stack(&p->copier->id_map, &sample.stack, err));
    RES_TRY(res_id_map_translate_labels(&p->copier->id_map, &sample.labels, err));
    if (p->copier->keeps_timelines)
        return res_writer_add_sample(p->writer, p->target.run, &sample, err);
    res_sum sum = {sample.value, 1, sample.thread, sample.stack, sample.labels};
    return res_writer_add_sum(p->writer, p->target.run, sample.event, &sum, err);
}

static res_status add_switch(run_copy *p, const res_switch *change, res_error *err)
{
    if (p->copier->keeps_timelines)
        return res_writer_add_switch(p->writer, p->target.run, change, err);
    return p->target.is_collapsed ? RES_OK
                                  : res_writer_count_switch(p->writer, p->target.run, change, err);
}

/* Threads that run across an edge of the range switch in or out at that edge. */
static res_status switch_running(run_copy *p, uint64_t time_ns, uint32_t kind, res_error *err)
{
    for (size_t i = 0; p->running.slots && i <= p->running.mask; i++) {
        res_switch change = {time_ns, p->running.slots[i].value, RES_NO_ID, kind};
        if (p->running.slots[i].is_used)
            RES_TRY(add_switch(p, &change, err));
    }
    return RES_OK;
}

static res_status copy_switch(run_copy *p, res_switch change, res_error *err)
{
    uint32_t tid = (uint32_t)p->run->threads.items[change.thread].tid;
    change.thread = p->threads[change.thread];
    if (change.thread == LEFT_OUT)
        return RES_OK;
    if (!p->has_started && change.time_ns >= p->from_ns) {
        p->has_started = true;
        RES_TRY(switch_running(p, p->from_ns, RES_SWITCH_IN, err));
    }
    if (change.time_ns > p->to_ns) {
        RES_TRY(switch_running(p, p->to_ns, RES_SWITCH_PREEMPTED, err));
        res_map_deinit(&p->running);
        return RES_OK;
    }
    if (change.kind != RES_SWITCH_IN)
        res_map_remove(&p->running, tid);
    else if (res_selection_is_timed(&p->copier->selection))
        RES_TRY(res_map_put(&p->running, tid, change.thread, err));
    return p->has_started ? add_switch(p, &change, err) : RES_OK;
}

static res_status copy_span(run_copy *p, res_span span, res_error *err)
{
    if (!p->copier->keeps_timelines || span.time_ns > p->to_ns ||
        span.time_ns + span.duration_ns < p->from_ns || p->threads[span.thread] == LEFT_OUT ||
        !res_selection_has_labels(&p->copier->selection, span.labels))
        return RES_OK;
    span.thread = p->threads[span.thread];
    RES_TRY(res_id_map_translate_labels(&p->copier->id_map, &span.labels, err));
    return res_writer_add_span(p->writer, p->target.run, &span, err);
}

static uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static res_status copy_timeline(run_copy *p, uint32_t index, bool takes_samples, res_error *err)
{
    const res_filter *filter = &p->copier->selection.filter;
    p->from_ns = filter->from_ns ? saturating_add(p->run->info.origin_ns, filter->from_ns) : 0;
    /* The end is left out, so that neighbouring ranges share no sample. */
    p->to_ns =
        filter->to_ns ? saturating_add(p->run->info.origin_ns, filter->to_ns - 1) : UINT64_MAX;
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    RES_TRY(res_timeline_open(p->copier->source, index, &timeline, err));
    for (const res_block *block;;) {
        RES_TRY(res_cancel_check(&p->writer->sink.cancel, err));
        RES_TRY(res_timeline_next(timeline, &block, err));
        if (!block)
            return RES_OK;
        for (size_t i = 0; takes_samples && i < block->sample_count; i++)
            RES_TRY(copy_sample(p, block->samples[i], err));
        for (size_t i = 0; i < block->switch_count; i++)
            RES_TRY(copy_switch(p, block->switches[i], err));
        for (size_t i = 0; i < block->span_count; i++)
            RES_TRY(copy_span(p, block->spans[i], err));
    }
}

/* Counters cannot be cut by any condition on samples. */
static res_status copy_totals(run_copy *p, res_error *err)
{
    const res_selection *selection = &p->copier->selection;
    for (size_t e = 0; !selection->picks_samples && e < p->run->events.count; e++) {
        const res_event_data *data = &p->run->events.items[e];
        if (data->is_counted)
            RES_TRY(res_writer_add_counter(p->writer, p->target.run, p->target.events[e],
                                           &data->counter, err));
    }
    for (size_t i = 0; i < p->run->tasks.count; i++) {
        res_task task = p->run->tasks.items[i];
        task.thread = p->threads[task.thread];
        if (task.thread != LEFT_OUT && res_selection_has_task(selection, &task))
            RES_TRY(res_writer_add_task(p->writer, p->target.run, &task, err));
    }
    return RES_OK;
}

static bool holds_samples(const res_writer *writer, uint32_t run)
{
    return writer->open_runs.items[run]->has_samples;
}

res_status res_copy_figures(res_copier *copier, uint32_t index, res_copy_target target,
                            res_error *err)
{
    RES_SCOPED(run_copy_deinit)
    run_copy p = {copier, copier->id_map.writer, copier->source->runs.items[index], target};
    const res_selection *selection = &copier->selection;
    RES_TRY(res_cancel_check(&p.writer->sink.cancel, err));
    bool is_timed = res_selection_is_timed(selection);
    if (is_timed && !res_run_has_timeline(p.run))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: run %.8s has no time line to take a range from", copier->source->name,
                        p.run->id_text);
    RES_TRY(copy_threads(&p, err));
    /* Where part of the time line is lost, the sums are the truer figures. */
    bool takes_samples = is_timed || (copier->keeps_timelines && !p.run->is_timeline_short);
    if (takes_samples || selection->filter.thread || selection->filter.process)
        RES_TRY(copy_timeline(&p, index, takes_samples, err));
    if (!is_timed && !holds_samples(p.writer, target.run))
        RES_TRY(copy_sums(&p, err));
    return copy_totals(&p, err);
}

res_run_outcome res_copier_outcome(const res_copier *copier, const res_run *run)
{
    const res_filter *filter = &copier->selection.filter;
    res_run_outcome outcome = run->outcome;
    if (!copier->selection.picks_samples)
        return outcome;
    outcome.flags &= ~RES_RUN_CPU_TIMES;
    outcome.user_ns = outcome.system_ns = outcome.max_rss_bytes = 0;
    if (filter->thread || filter->process)
        outcome.thread_count = 0;
    if (filter->thread || filter->process || res_selection_is_timed(&copier->selection))
        outcome.busy_count = 0;
    if (filter->to_ns && filter->to_ns < outcome.elapsed_ns)
        outcome.elapsed_ns = filter->to_ns;
    outcome.elapsed_ns -=
        filter->from_ns < outcome.elapsed_ns ? filter->from_ns : outcome.elapsed_ns;
    return outcome;
}

res_run_id res_run_id_derive(res_run_id id, const void *bytes, size_t size)
{
    res_run_id derived;
    for (size_t half = 0; half < 2; half++) {
        uint64_t hash = res_hash_bytes(bytes, size, res_hash_bytes(&id, sizeof id, half));
        for (size_t i = 0; i < sizeof hash; i++)
            derived.bytes[half * sizeof hash + i] = (uint8_t)(hash >> (8 * i));
    }
    return derived;
}

static res_status copy_events(const res_run *from, res_run *to, uint32_t *events, res_error *err)
{
    for (uint32_t i = 0; i < from->events.count; i++) {
        RES_TRY(res_run_add_event(to, from->events.items[i].event, err));
        to->events.items[i].rank = from->events.items[i].rank;
        to->events.items[i].occurrence = from->events.items[i].occurrence;
        events[i] = i;
    }
    return RES_OK;
}

static res_status copy_members(const res_copier *copier, const res_run *from, res_run *to,
                               res_error *err)
{
    for (size_t i = 0; i < from->members.count; i++)
        RES_TRY(res_vec_push(&to->members, res_copier_run_id(copier, from->members.items[i]), err));
    for (size_t i = 0; i < from->main_modules.count; i++)
        RES_TRY(res_run_add_name(to, &to->main_modules, from->main_modules.items[i], err));
    for (size_t i = 0; i < from->twin_modules.count; i++)
        RES_TRY(res_run_add_name(to, &to->twin_modules, from->twin_modules.items[i], err));
    to->lacks_module_lists = from->lacks_module_lists;
    return RES_OK;
}

res_run_id res_copier_run_id(const res_copier *copier, res_run_id id)
{
    const char *text = copier->selection.text;
    return text ? res_run_id_derive(id, text, strlen(text)) : id;
}

res_run_info res_copier_info(const res_copier *copier, const res_run *run)
{
    uint64_t from_ns = copier->selection.filter.from_ns;
    res_run_info info = run->info;
    info.id = res_copier_run_id(copier, info.id);
    /* Both clocks name the same instant, which is now the start of the range. */
    info.origin_ns = saturating_add(info.origin_ns, from_ns);
    if (info.start_unix_ns &&
        __builtin_add_overflow(info.start_unix_ns, from_ns, &info.start_unix_ns))
        info.start_unix_ns = 0;
    return info;
}

res_status res_copy_run(res_copier *copier, uint32_t index, res_error *err)
{
    res_writer *writer = copier->id_map.writer;
    const res_run *from = copier->source->runs.items[index];
    res_run_info info = res_copier_info(copier, from);
    RES_AUTO_FREE uint32_t *events = NULL;
    res_copy_target target = {0};
    RES_TRY(res_allocate(&events, from->events.count, err));
    RES_TRY(res_writer_begin_run(writer, &info, &target.run, err));
    res_run *to = writer->result->runs.items[target.run];
    RES_TRY(copy_events(from, to, events, err));
    RES_TRY(copy_members(copier, from, to, err));
    res_unresolved unresolved = res_unresolved_find(&copier->id_map, from);
    for (size_t i = 0; i < from->properties.count; i++) {
        const res_pair *property = &from->properties.items[i];
        if (property != unresolved.property && property != unresolved.note)
            RES_TRY(res_run_add_property(to, *property, err));
    }
    if (copier->selection.text)
        RES_TRY(
            res_run_add_property(to, (res_pair){RES_PROPERTY_NOTE, copier->selection.text}, err));
    target.events = events;
    RES_TRY(res_copy_figures(copier, index, target, err));
    RES_TRY(res_unresolved_update(&copier->id_map, from, unresolved, to, err));
    res_run_outcome outcome = res_copier_outcome(copier, from);
    return res_writer_end_run(writer, target.run, &outcome, err);
}

res_status res_writer_copy(res_writer *writer, const res_result *source, const res_copy_opts *opts,
                           res_error *err)
{
    res_copy_opts own;
    RES_SCOPED(res_copier_deinit) res_copier copier = {0};
    RES_TRY(res_struct_copy(&own, sizeof own, opts, err));
    RES_TRY(res_flags_check(own.flags, 0, err));
    RES_TRY(res_copier_init(&copier, writer, source, &own, err));
    copier.keeps_timelines = !(writer->flags & RES_WRITE_SUMS_ONLY);
    size_t copied = 0;
    for (uint32_t i = 0; i < source->runs.count; i++) {
        if (!res_selection_has_run(&copier.selection, source->runs.items[i]))
            continue;
        RES_TRY(res_copy_run(&copier, i, err));
        copied++;
    }
    if (!copied && res_filter_picks_runs(&copier.selection.filter))
        return res_selection_refuse_empty(&copier.selection.filter, source->name, err);
    writer->result->flags |= source->flags & RES_RESULT_PARTIAL;
    return RES_OK;
}
