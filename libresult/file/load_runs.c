/* The collector and sampling sections. */
#include "file/loader.h"

/* What protobuf-c unpacks has no NUL byte at its end. */
static res_status to_text(res_arena *arena, ProtobufCBinaryData bytes, const char **text,
                          res_error *err)
{
    *text = res_arena_copy(arena, bytes.data, bytes.len);
    return *text ? RES_OK : res_fail_memory(err);
}

static res_status to_pair(res_arena *arena, const Result__V1__Pair *stored, res_pair *pair,
                          res_error *err)
{
    RES_TRY(to_text(arena, stored->key, &pair->key, err));
    return to_text(arena, stored->value, &pair->value, err);
}

static res_status load_properties(res_run *run, Result__V1__Pair *const *stored, size_t count,
                                  res_error *err)
{
    for (size_t i = 0; i < count; i++) {
        res_pair property;
        RES_TRY(to_pair(&run->arena, stored[i], &property, err));
        RES_TRY(res_vec_push(&run->properties, property, err));
    }
    return RES_OK;
}

static res_status decode_info(const Result__V1__RunBegin *part, res_arena *arena,
                              res_run_info *info, res_error *err)
{
    const char **command;
    res_pair *labels;
    if (part->id.len != sizeof info->id)
        return res_fail(err, RES_E_CORRUPT, "run %u has no id", part->run);
    RES_TRY(res_arena_allocate(arena, &command, part->n_command, err));
    RES_TRY(res_arena_allocate(arena, &labels, part->n_labels, err));
    *info = (res_run_info){RES_SIZE(res_run_info),
                           .cpu_count = part->cpu_count,
                           .start_unix_ns = part->start_unix_ns,
                           .origin_ns = part->origin_ns,
                           .command = command,
                           .command_count = part->n_command,
                           .labels = labels,
                           .label_count = part->n_labels};
    memcpy(&info->id, part->id.data, sizeof info->id);
    for (size_t i = 0; i < part->n_command; i++)
        RES_TRY(to_text(arena, part->command[i], &command[i], err));
    for (size_t i = 0; i < part->n_labels; i++)
        RES_TRY(to_pair(arena, part->labels[i], &labels[i], err));
    RES_TRY(to_text(arena, part->host, &info->host, err));
    RES_TRY(to_text(arena, part->architecture, &info->architecture, err));
    RES_TRY(to_text(arena, part->cpu_model, &info->cpu_model, err));
    RES_TRY(to_text(arena, part->kernel, &info->kernel, err));
    return to_text(arena, part->tool, &info->tool, err);
}

static res_status load_event(res_run *run, const Result__V1__Event *stored, res_arena *arena,
                             res_error *err)
{
    res_event event = {RES_SIZE(res_event),
                       .flags = stored->flags,
                       .scale = stored->scale,
                       .kind = stored->kind,
                       .period = stored->period,
                       .frequency_hz = stored->frequency_hz,
                       .group = stored->group,
                       .perf_type = stored->perf_type,
                       .perf_config = stored->perf_config,
                       .run_count = stored->run_count};
    RES_TRY(to_text(arena, stored->name, &event.name, err));
    RES_TRY(to_text(arena, stored->unit, &event.unit, err));
    RES_TRY(res_run_add_event(run, event, err));
    res_event_data *data = &run->events.items[run->events.count - 1];
    data->rank = stored->rank;
    data->occurrence = stored->occurrence;
    return RES_OK;
}

static res_status load_begin(res_loader *loader, const Result__V1__RunBegin *part, res_error *err)
{
    RES_SCOPED(res_arena_deinit) res_arena arena = {0};
    res_result *result = loader->result;
    res_run_info info;
    uint32_t index;
    if (res_map_get(&loader->runs_by_number, part->run, &index))
        return res_fail(err, RES_E_CORRUPT, "run %u begins twice", part->run);
    RES_TRY(decode_info(part, &arena, &info, err));
    RES_TRY(res_vec_reserve(&result->runs, 1, err));
    res_loading_run loading = {.is_damaged = loader->has_lost_symbols};
    RES_TRY(res_run_create(&info, &result->tables, &loading.run, err));
    result->runs.items[result->runs.count++] = loading.run;
    loading.run->number = part->run;
    RES_TRY(res_map_put(&loader->runs_by_number, part->run, (uint32_t)loader->runs.count, err));
    RES_TRY(res_vec_push(&loader->runs, loading, err));
    for (size_t i = 0; i < part->n_events; i++)
        RES_TRY(load_event(loading.run, part->events[i], &arena, err));
    return load_properties(loading.run, part->properties, part->n_properties, err);
}

/* *out is NULL if the run's begin record was lost: its other parts are of no use then. */
static res_status find_run(res_loader *loader, uint32_t number, res_loading_run **out,
                           res_error *err)
{
    uint32_t index;
    *out = res_map_get(&loader->runs_by_number, number, &index) ? &loader->runs.items[index] : NULL;
    if (*out ? (*out)->has_ended : !loader->has_lost_any)
        return res_fail(err, RES_E_CORRUPT, "a part of run %u lies outside that run", number);
    return RES_OK;
}

static res_status load_names(res_run *run, const ProtobufCBinaryData *stored, size_t count,
                             res_names *names, res_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const char *name;
        RES_TRY(to_text(&run->arena, stored[i], &name, err));
        RES_TRY(res_vec_push(names, name, err));
    }
    return RES_OK;
}

static res_status load_members(res_loader *loader, res_loading_run *loading,
                               const Result__V1__RunMembers *part, res_error *err)
{
    (void)loader;
    res_run *run = loading->run;
    if (part->ids.len % sizeof(res_run_id))
        return res_fail(err, RES_E_CORRUPT, "run %u has a member with half an id", part->run);
    RES_TRY(res_vec_append(&run->members, part->ids.data, part->ids.len / sizeof(res_run_id), err));
    run->lacks_module_lists |= part->lacks_module_lists != 0;
    RES_TRY(load_names(run, part->main_modules, part->n_main_modules, &run->main_modules, err));
    return load_names(run, part->twin_modules, part->n_twin_modules, &run->twin_modules, err);
}

static res_status load_end(res_loader *loader, res_loading_run *loading,
                           const Result__V1__RunEnd *part, res_error *err)
{
    (void)loader;
    res_run *run = loading->run;
    if (part->n_totals != run->events.count)
        return res_fail(err, RES_E_CORRUPT, "run %u has %zu totals for %zu events", part->run,
                        part->n_totals, run->events.count);
    for (size_t i = 0; i < part->n_totals; i++) {
        const Result__V1__Total *total = part->totals[i];
        res_event_data *data = &run->events.items[i];
        if (total->count != data->total.count || total->value != data->total.value)
            loading->has_wrong_sums = true;
        data->is_counted = total->counter != NULL;
        if (total->counter)
            data->counter = (res_counter){total->counter->value, total->counter->enabled_ns,
                                          total->counter->running_ns};
    }
    res_run_outcome outcome = {RES_SIZE(res_run_outcome),
                               .flags = part->flags,
                               .elapsed_ns = part->elapsed_ns,
                               .user_ns = part->user_ns,
                               .system_ns = part->system_ns,
                               .exit_status = part->exit_status,
                               .thread_count = part->thread_count,
                               .lost_samples = part->lost_samples,
                               .throttles = part->throttles,
                               .cut_stacks = part->cut_stacks,
                               .busy_ns = part->busy_ns,
                               .busy_count = part->n_busy_ns,
                               .max_rss_bytes = part->max_rss_bytes};
    RES_TRY(res_run_set_outcome(run, &outcome, err));
    loading->has_ended = true;
    return load_properties(run, part->properties, part->n_properties, err);
}

static res_status need_thread(res_loader *loader, res_run *run, uint64_t id, res_error *err)
{
    if (id < run->threads.count)
        return RES_OK;
    RES_TRY(res_loader_count_lost(loader, "thread", run->threads.count, id, err));
    res_thread lost = {RES_NO_ID, RES_NO_ID, RES_LOST_NAME, RES_LOST_NAME};
    while (run->threads.count <= id)
        RES_TRY(res_vec_push(&run->threads, lost, err));
    return RES_OK;
}

static res_status load_threads(res_loader *loader, res_loading_run *loading,
                               const Result__V1__Threads *part, res_error *err)
{
    res_run *run = loading->run;
    RES_TRY(res_columns_check(&part->base, err));
    if (part->first_id < run->threads.count)
        return res_fail(err, RES_E_CORRUPT, "thread %u is defined twice", part->first_id);
    RES_TRY(need_thread(loader, run, part->first_id - 1, err));
    RES_TRY(res_tables_check_room(run->threads.count, part->n_tid, err));
    for (size_t i = 0; i < part->n_tid; i++) {
        res_thread thread = {.pid = res_optional_decode(RES_COLUMN_AT(part, pid, i)),
                             .tid = res_optional_decode(part->tid[i])};
        RES_TRY(res_loader_string(loader, RES_COLUMN_AT(part, name, i), &thread.name, err));
        RES_TRY(res_loader_string(loader, RES_COLUMN_AT(part, process_name, i),
                                  &thread.process_name, err));
        RES_TRY(res_vec_push(&run->threads, thread, err));
    }
    return RES_OK;
}

static inline res_status need_ids(res_loader *loader, res_run *run, uint64_t thread, uint64_t stack,
                                  uint64_t labels, res_error *err)
{
    const res_tables *tables = &loader->result->tables;
    if (stack >= tables->stacks.count || labels >= tables->label_sets.count) {
        RES_TRY(res_loader_need(loader, RES_STACKS, stack, err));
        RES_TRY(res_loader_need(loader, RES_LABEL_SETS, labels, err));
    }
    return thread < run->threads.count ? RES_OK : need_thread(loader, run, thread, err);
}

static res_status need_event(const res_run *run, uint64_t event, res_error *err)
{
    if (event >= run->events.count)
        return res_fail(err, RES_E_CORRUPT, "run %u has no event %u", run->number, (uint32_t)event);
    return RES_OK;
}

static res_status load_sums(res_loader *loader, res_loading_run *loading,
                            const Result__V1__Sums *part, res_error *err)
{
    res_run *run = loading->run;
    RES_TRY(res_columns_check(&part->base, err));
    RES_TRY(need_event(run, part->event, err));
    res_event_data *data = &run->events.items[part->event];
    RES_TRY(res_vec_reserve(&data->sums, part->n_stack, err));
    uint64_t stack = 0;
    for (size_t i = 0; i < part->n_stack; i++) {
        stack += (uint64_t)part->stack[i];
        res_sum sum = {.value = RES_COLUMN_AT(part, value, i),
                       .count = RES_COLUMN_AT(part, count, i),
                       .thread = RES_COLUMN_AT(part, thread, i),
                       .stack = (uint32_t)stack,
                       .labels = RES_COLUMN_AT(part, labels, i)};
        RES_TRY(need_ids(loader, run, sum.thread, stack, sum.labels, err));
        RES_TRY(res_event_data_append_sum(data, sum, err));
    }
    return RES_OK;
}

static res_status load_task(res_loader *loader, res_run *run, const Result__V1__Task *stored,
                            res_error *err)
{
    RES_SCOPED(res_arena_deinit) res_arena arena = {0};
    res_bucket *buckets;
    RES_TRY(res_columns_check(&stored->base, err));
    RES_TRY(need_thread(loader, run, stored->thread, err));
    RES_TRY(res_arena_allocate(&arena, &buckets, stored->n_bucket_limit_ns, err));
    for (size_t i = 0; i < stored->n_bucket_limit_ns; i++) {
        buckets[i] =
            (res_bucket){stored->bucket_limit_ns[i], RES_COLUMN_AT(stored, bucket_count, i)};
        if (i > 0 && buckets[i].limit_ns < buckets[i - 1].limit_ns)
            return res_fail(err, RES_E_CORRUPT, "a task's buckets are out of order");
    }
    res_task task = {RES_SIZE(res_task),       .thread = stored->thread,
                     .count = stored->count,   .total_ns = stored->total_ns,
                     .max_ns = stored->max_ns, .thread_ns = stored->thread_ns,
                     .buckets = buckets,       .bucket_count = stored->n_bucket_limit_ns};
    RES_TRY(to_text(&arena, stored->domain, &task.domain, err));
    RES_TRY(to_text(&arena, stored->name, &task.name, err));
    return res_run_add_task(run, task, err);
}

static res_status load_tasks(res_loader *loader, res_loading_run *loading,
                             const Result__V1__Tasks *part, res_error *err)
{
    for (size_t i = 0; i < part->n_task; i++)
        RES_TRY(load_task(loader, loading->run, part->task[i], err));
    return RES_OK;
}

res_status res_load_timeline_position(res_loader *loader, uint32_t run, res_chunk_position position,
                                      res_error *err)
{
    res_loading_run *loading;
    RES_TRY(find_run(loader, run, &loading, err));
    return loading ? res_vec_push(&loading->run->timeline, position, err) : RES_OK;
}

static res_status load_block(res_loader *loader, const res_chunk *chunk,
                             res_chunk_position position, res_error *err)
{
    res_block_buffer *block = &loader->block;
    res_loading_run *loading;
    RES_TRY(res_block_decode(chunk, block, err));
    RES_TRY(find_run(loader, block->run, &loading, err));
    if (!loading)
        return RES_OK;
    if (block->samples.count)
        RES_TRY(need_event(loading->run, block->last_event, err));
    RES_TRY(need_ids(loader, loading->run, block->last_thread, block->last_stack,
                     block->last_labels, err));
    return res_load_timeline_position(loader, block->run, position, err);
}

/* Calls load(loader, run, part, err) for each of a chunk's parts whose run is there. */
#define LOAD_EACH(field, load)                                                                     \
    for (size_t i = 0; i < chunk->n_##field; i++) {                                                \
        res_loading_run *loading;                                                                  \
        RES_TRY(find_run(loader, chunk->field[i]->run, &loading, err));                            \
        if (loading)                                                                               \
            RES_TRY(load(loader, loading, chunk->field[i], err));                                  \
    }

res_status res_load_runs(res_loader *loader, const res_chunk *chunk, res_chunk_position position,
                         res_error *err)
{
    for (size_t i = 0; i < chunk->n_run_begin; i++)
        RES_TRY(load_begin(loader, chunk->run_begin[i], err));
    LOAD_EACH(run_members, load_members)
    LOAD_EACH(threads, load_threads)
    if (res_chunk_is_timeline(chunk))
        RES_TRY(load_block(loader, chunk, position, err));
    LOAD_EACH(tasks, load_tasks)
    LOAD_EACH(sums, load_sums)
    LOAD_EACH(run_end, load_end)
    return RES_OK;
}
