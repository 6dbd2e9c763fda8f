#include "model/run.h"

#include "model/events.h"
#include "support/text.h"

#include <stdio.h>

RES_DEFINE_SCOPED(res_run, res_run_destroy)

/* ---- Building ---- */

/* Replaces *text by a copy that lives as long as the run. */
static res_status run_keep_text(res_run *run, const char **text, res_error *err)
{
    size_t size = *text ? strlen(*text) : 0;
    if (size > RES_MAX_TEXT_BYTES)
        return res_fail(err, RES_E_LIMIT, "the text '%.40s...' is past the limit of %u bytes",
                        *text, RES_MAX_TEXT_BYTES);
    const char *copy = size ? res_arena_copy(&run->arena, *text, size) : "";
    if (!copy)
        return res_fail_memory(err);
    *text = copy;
    return RES_OK;
}

static res_status keep_pair(res_run *run, res_pair *pair, res_error *err)
{
    RES_TRY(run_keep_text(run, &pair->key, err));
    return run_keep_text(run, &pair->value, err);
}

static res_status keep_command(res_run *run, res_error *err)
{
    const char **words;
    size_t text_size = 1;
    RES_TRY(res_arena_allocate(&run->arena, &words, run->info.command_count + 1, err));
    for (size_t i = 0; i < run->info.command_count; i++) {
        words[i] = run->info.command[i];
        RES_TRY(run_keep_text(run, &words[i], err));
        text_size += strlen(words[i]) + 1;
    }
    run->info.command = words;

    char *end;
    RES_TRY(res_arena_allocate(&run->arena, &end, text_size, err));
    run->command_text = end;
    for (size_t i = 0; i < run->info.command_count; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), words[i]);
    return RES_OK;
}

static res_status keep_info(res_run *run, res_error *err)
{
    res_run_info *info = &run->info;
    const char **texts[] = {&info->host, &info->architecture, &info->cpu_model, &info->kernel,
                            &info->tool};
    for (size_t i = 0; i < RES_COUNT_OF(texts); i++)
        RES_TRY(run_keep_text(run, texts[i], err));
    res_pair *labels;
    RES_TRY(res_arena_allocate(&run->arena, &labels, info->label_count, err));
    for (size_t i = 0; i < info->label_count; i++) {
        labels[i] = info->labels[i];
        RES_TRY(keep_pair(run, &labels[i], err));
    }
    info->labels = labels;
    return keep_command(run, err);
}

res_status res_run_create(const res_run_info *info, const res_tables *tables, res_run **out,
                          res_error *err)
{
    RES_SCOPED(res_run_destroy_scoped) res_run *run = NULL;
    RES_TRY(res_allocate(&run, 1, err));
    RES_TRY(res_struct_copy(&run->info, sizeof run->info, info, err));
    RES_TRY(keep_info(run, err));
    res_run_set_id(run, run->info.id);
    run->outcome = (res_run_outcome){RES_SIZE(res_run_outcome)};
    const char *empty = res_tables_empty_text(tables);
    RES_TRY(res_vec_push(&run->threads, ((res_thread){RES_NO_ID, RES_NO_ID, empty, empty}), err));
    *out = RES_TAKE(run);
    return RES_OK;
}

void res_run_destroy(res_run *run)
{
    if (!run)
        return;
    for (size_t i = 0; i < run->events.count; i++)
        res_event_data_clear_sums(&run->events.items[i]);
    res_vec_deinit(&run->events);
    res_vec_deinit(&run->properties);
    res_vec_deinit(&run->threads);
    res_vec_deinit(&run->tasks);
    res_pool_deinit(&run->task_keys);
    res_vec_deinit(&run->timeline);
    res_vec_deinit(&run->members);
    res_vec_deinit(&run->main_modules);
    res_vec_deinit(&run->twin_modules);
    res_arena_deinit(&run->arena);
    free(run);
}

int res_run_id_compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(res_run_id));
}

res_status res_run_claim_ids(const res_run *run, res_pool *ids, uint32_t *met, res_error *err)
{
    size_t known = ids->entries.count;
    *met = UINT32_MAX;
    for (size_t i = 0; i <= run->members.count; i++) {
        const res_run_id *id = i ? &run->members.items[i - 1] : &run->info.id;
        uint32_t entry;
        RES_TRY(res_pool_intern(ids, id, sizeof *id, &entry, err));
        if (entry < known && *met == UINT32_MAX)
            *met = entry;
    }
    return RES_OK;
}

void res_run_set_id(res_run *run, res_run_id id)
{
    run->info.id = id;
    res_run_id_format(&id, run->id_text);
}

res_status res_run_set_outcome(res_run *run, const res_run_outcome *outcome, res_error *err)
{
    res_run_outcome own;
    uint64_t *busy_ns;
    RES_TRY(res_struct_copy(&own, sizeof own, outcome, err));
    RES_TRY(res_arena_allocate(&run->arena, &busy_ns, own.busy_count, err));
    for (size_t i = 0; i < own.busy_count; i++)
        busy_ns[i] = own.busy_ns[i];
    own.busy_ns = busy_ns;
    run->outcome = own;
    return RES_OK;
}

res_status res_run_add_property(res_run *run, res_pair property, res_error *err)
{
    RES_TRY(keep_pair(run, &property, err));
    return res_vec_push(&run->properties, property, err);
}

res_status res_event_check_run_count(const res_event *event, res_error *err)
{
    if (event->run_count > UINT32_MAX)
        return res_fail(err, RES_E_LIMIT, "event '%s' is past the limit of %u runs", event->name,
                        UINT32_MAX);
    return RES_OK;
}

res_status res_run_add_event(res_run *run, res_event event, res_error *err)
{
    if (run->events.count == RES_MAX_EVENTS)
        return res_fail(err, RES_E_LIMIT, "a run is past the limit of %u events", RES_MAX_EVENTS);
    RES_TRY(run_keep_text(run, &event.name, err));
    RES_TRY(run_keep_text(run, &event.unit, err));
    if (event.scale > RES_MAX_SCALE)
        return res_fail(err, RES_E_LIMIT, "event '%s' is past the limit of %u decimals", event.name,
                        RES_MAX_SCALE);
    RES_TRY(res_event_check_run_count(&event, err));
    event.kind = event.kind ? event.kind : res_event_kind_of(event.name);
    event.run_count += event.run_count == 0;
    res_event_data data = {.event = event, .rank = (uint32_t)run->events.count};
    return res_vec_push(&run->events, data, err);
}

res_status res_run_add_name(res_run *run, res_names *names, const char *name, res_error *err)
{
    RES_TRY(run_keep_text(run, &name, err));
    return res_vec_push(names, name, err);
}

static res_status merge_buckets(res_run *run, res_task *into, const res_task *task, res_error *err)
{
    RES_AUTO_VEC RES_VEC(res_bucket) merged = {0};
    for (size_t a = 0, b = 0; a < into->bucket_count || b < task->bucket_count;) {
        bool takes_a =
            b == task->bucket_count ||
            (a < into->bucket_count && into->buckets[a].limit_ns <= task->buckets[b].limit_ns);
        res_bucket next = takes_a ? into->buckets[a++] : task->buckets[b++];
        res_bucket *last = merged.count ? &merged.items[merged.count - 1] : NULL;
        if (last && last->limit_ns > next.limit_ns)
            return res_fail(err, RES_E_INVALID, "the buckets of task '%s' are not sorted",
                            into->name);
        if (last && last->limit_ns == next.limit_ns)
            RES_TRY(res_add_checked(&last->count, next.count, err));
        else
            RES_TRY(res_vec_push(&merged, next, err));
    }
    if (merged.count > RES_MAX_TASK_BUCKETS)
        return res_fail(err, RES_E_LIMIT, "task '%s' is past the limit of %u buckets", into->name,
                        RES_MAX_TASK_BUCKETS);
    res_bucket *kept = (res_bucket *)into->buckets;
    if (merged.count != into->bucket_count)
        RES_TRY(res_arena_allocate(&run->arena, &kept, merged.count, err));
    for (size_t i = 0; i < merged.count; i++)
        kept[i] = merged.items[i];
    into->buckets = kept;
    into->bucket_count = merged.count;
    return RES_OK;
}

res_status res_run_add_task(res_run *run, res_task task, res_error *err)
{
    res_task fresh = {RES_SIZE(res_task), .thread = task.thread,
                      .domain = task.domain ? task.domain : "", .name = task.name ? task.name : ""};
    RES_AUTO_VEC res_bytes key = {0};
    uint32_t index;
    RES_TRY(res_vec_append(&key, &fresh.thread, sizeof fresh.thread, err));
    RES_TRY(res_vec_append(&key, fresh.domain, strlen(fresh.domain) + 1, err));
    RES_TRY(res_vec_append(&key, fresh.name, strlen(fresh.name), err));
    if (!res_pool_find(&run->task_keys, key.items, key.count, &index)) {
        RES_TRY(run_keep_text(run, &fresh.domain, err));
        RES_TRY(run_keep_text(run, &fresh.name, err));
        RES_TRY(res_vec_push(&run->tasks, fresh, err));
        RES_TRY(res_pool_intern(&run->task_keys, key.items, key.count, &index, err));
    }
    res_task *into = &run->tasks.items[index];
    RES_TRY(merge_buckets(run, into, &task, err));
    RES_TRY(res_add_checked(&into->count, task.count, err));
    RES_TRY(res_add_checked(&into->total_ns, task.total_ns, err));
    RES_TRY(res_add_checked(&into->thread_ns, task.thread_ns, err));
    into->max_ns = task.max_ns > into->max_ns ? task.max_ns : into->max_ns;
    return RES_OK;
}

res_status res_event_data_add_to_row(res_event_data *data, res_sum sum, res_error *err)
{
    uint64_t hash = res_sum_hash(sum);
    res_index *index = &data->sum_index;
    uint32_t id;
    for (res_probe p = res_index_probe(index, hash); res_index_next(index, &p, &id);) {
        res_sum *known = &data->sums.items[id];
        if (known->stack == sum.stack && known->thread == sum.thread && known->labels == sum.labels)
            return res_sum_add(data, known, sum, err);
    }
    RES_TRY(res_tables_check_room(data->sums.count, 1, err));
    RES_TRY(res_vec_push(&data->sums, sum, err));
    return res_index_insert(index, hash, (uint32_t)data->sums.count - 1, err);
}

void res_event_data_clear_sums(res_event_data *data)
{
    res_vec_deinit(&data->sums);
    res_index_deinit(&data->sum_index);
    data->total = (res_sum){0};
}

/* ---- Reading ---- */

const char *res_run_id_format(const res_run_id *id, char text[RES_RUN_ID_TEXT_SIZE])
{
    for (size_t i = 0; i < sizeof id->bytes; i++)
        snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
    return text;
}

bool res_run_id_parse(const char *text, res_run_id *id)
{
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (digits != 2 * sizeof id->bytes || text[digits])
        return false;
    for (size_t i = 0; i < sizeof id->bytes; i++)
        id->bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return true;
}

const res_run_info *res_run_get_info(const res_run *run)
{
    return &run->info;
}

const res_run_outcome *res_run_get_outcome(const res_run *run)
{
    return &run->outcome;
}

const res_pair *res_run_properties(const res_run *run, size_t *count)
{
    *count = run->properties.count;
    static const res_pair none;
    return *count ? run->properties.items : &none;
}

static const char *find_value(const res_pair *pairs, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++) {
        if (res_text_equals(pairs[i].key, key))
            return pairs[i].value;
    }
    return NULL;
}

const char *res_run_value(const res_run *run, const char *key)
{
    const res_run_info *info = &run->info;
    const res_pair own[] = {{"run", run->id_text},          {"host", info->host},
                            {"command", run->command_text}, {"cpu", info->cpu_model},
                            {"kernel", info->kernel},       {"arch", info->architecture}};
    const char *value = find_value(info->labels, info->label_count, key);
    if (value)
        return value;
    value = find_value(own, RES_COUNT_OF(own), key);
    return value && *value ? value : find_value(run->properties.items, run->properties.count, key);
}

const res_run_id *res_run_members(const res_run *run, size_t *count)
{
    *count = run->members.count;
    static const res_run_id none;
    return *count ? run->members.items : &none;
}

uint64_t res_run_weight(const res_run *run)
{
    /* An import may know how many runs an event adds up, but not their ids. */
    uint64_t weight = run->members.count ? run->members.count : 1;
    for (size_t i = 0; i < run->events.count; i++) {
        uint64_t run_count = run->events.items[i].event.run_count;
        weight = run_count > weight ? run_count : weight;
    }
    return weight;
}

uint32_t res_run_event_count(const res_run *run)
{
    return (uint32_t)run->events.count;
}

const res_event *res_run_event(const res_run *run, uint32_t event)
{
    return event < run->events.count ? &run->events.items[event].event : NULL;
}

const res_sum *res_run_sums(const res_run *run, uint32_t event, size_t *count)
{
    *count = event < run->events.count ? run->events.items[event].sums.count : 0;
    static const res_sum none;
    return *count ? run->events.items[event].sums.items : &none;
}

const res_sum *res_run_total(const res_run *run, uint32_t event)
{
    return event < run->events.count ? &run->events.items[event].total : NULL;
}

const res_counter *res_run_counter(const res_run *run, uint32_t event)
{
    bool is_counted = event < run->events.count && run->events.items[event].is_counted;
    return is_counted ? &run->events.items[event].counter : NULL;
}

const res_thread *res_run_threads(const res_run *run, size_t *count)
{
    *count = run->threads.count;
    return run->threads.items;
}

uint32_t res_run_task_count(const res_run *run)
{
    return (uint32_t)run->tasks.count;
}

const res_task *res_run_task(const res_run *run, uint32_t index)
{
    return index < run->tasks.count ? &run->tasks.items[index] : NULL;
}

bool res_run_has_timeline(const res_run *run)
{
    return run->timeline.count > 0;
}
