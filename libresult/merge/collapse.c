#include "merge/collapse.h"

#include "catalog/event_families.h"
#include "support/run_properties.h"
#include "support/text.h"

#include <inttypes.h>

/* A collapsed run while it grows. It keeps only what all of its members agree on. */
typedef struct group {
    uint32_t run;
    res_pool event_keys;
    res_module_roles roles;
    res_run_outcome outcome;
    RES_VEC(uint64_t) busy_ns;
    /* Some member does not know these, and a sum without it would make too low a mean. */
    bool lacks_elapsed;
    bool lacks_max_rss;
    bool lacks_threads;
    bool lacks_busy;
    bool took_turns; /* one such member spoils the sum of the elapsed times */
} group;

struct res_collapser {
    res_writer *writer;
    char *key_text;
    res_names keys;
    res_pool group_keys;
    RES_VEC(group) groups;
    res_bytes scratch;
    char *filter_note;       /* NULL unless samples are filtered */
    const char *missing_key; /* the first that some run lacked */
    uint64_t runs_without_key;
};

RES_DEFINE_SCOPED(res_collapser, res_collapser_destroy)

res_status res_collapser_create(res_writer *writer, const char *keys, res_collapser **out,
                                res_error *err)
{
    RES_SCOPED(res_collapser_destroy_scoped) res_collapser *collapser = NULL;
    RES_TRY(res_allocate(&collapser, 1, err));
    collapser->writer = writer;
    collapser->key_text = strdup(keys);
    if (!collapser->key_text)
        return res_fail_memory(err);
    for (char *rest = collapser->key_text, *key; (key = strsep(&rest, ","));) {
        if (*key && !res_text_equals(key, "all"))
            RES_TRY(res_vec_push(&collapser->keys, key, err));
    }
    *out = RES_TAKE(collapser);
    return RES_OK;
}

void res_collapser_destroy(res_collapser *collapser)
{
    if (!collapser)
        return;
    for (size_t i = 0; i < collapser->groups.count; i++) {
        group *g = &collapser->groups.items[i];
        res_pool_deinit(&g->event_keys);
        res_module_roles_deinit(&g->roles);
        res_vec_deinit(&g->busy_ns);
    }
    res_vec_deinit(&collapser->groups);
    res_pool_deinit(&collapser->group_keys);
    res_vec_deinit(&collapser->keys);
    res_vec_deinit(&collapser->scratch);
    free(collapser->key_text);
    free(collapser->filter_note);
    free(collapser);
}

static res_status append_text(res_bytes *key, const char *text, res_error *err)
{
    return res_vec_append(key, text, strlen(text) + 1, err);
}

static res_status begin_group(res_collapser *collapser, const res_run *first, res_error *err)
{
    group g = {.outcome = {RES_SIZE(res_run_outcome), .flags = first->outcome.flags,
                           .exit_status = first->outcome.exit_status}};
    res_run_info info = first->info;
    info.origin_ns = 0;
    info.start_unix_ns = 0; /* the earliest of its members, as they are added */
    RES_TRY(res_writer_begin_run(collapser->writer, &info, &g.run, err));
    for (size_t i = 0; i < first->properties.count; i++)
        RES_TRY(res_run_add_property(collapser->writer->result->runs.items[g.run],
                                     first->properties.items[i], err));
    return res_vec_push(&collapser->groups, g, err);
}

/* Damaged and unfinished runs get groups of their own, so that means can still leave them out. */
static res_status find_group(res_collapser *collapser, const res_run *run, group **out,
                             res_error *err)
{
    res_bytes *key = &collapser->scratch;
    bool lacks_key = false;
    key->count = 0;
    RES_TRY(res_vec_push(key, (uint8_t)(run->outcome.flags & RES_RUN_PARTIAL), err));
    for (size_t i = 0; i < collapser->keys.count; i++) {
        const char *value = res_run_value(run, collapser->keys.items[i]);
        RES_TRY(append_text(key, value ? value : "", err));
        lacks_key |= !value;
        if (!value && !collapser->missing_key)
            collapser->missing_key = collapser->keys.items[i];
    }
    collapser->runs_without_key += lacks_key;
    uint32_t id;
    RES_TRY(res_pool_intern(&collapser->group_keys, key->items, key->count, &id, err));
    if (id == collapser->groups.count)
        RES_TRY(begin_group(collapser, run, err));
    *out = &collapser->groups.items[id];
    return RES_OK;
}

static size_t keep_shared_pairs(res_pair *kept, size_t kept_count, const res_pair *other,
                                size_t other_count)
{
    size_t count = 0;
    for (size_t i = 0; i < kept_count; i++) {
        size_t j = 0;
        while (j < other_count && !(res_text_equals(kept[i].key, other[j].key) &&
                                    res_text_equals(kept[i].value, other[j].value)))
            j++;
        if (j < other_count)
            kept[count++] = kept[i];
    }
    return count;
}

static void keep_shared_text(const char **kept, const char *other)
{
    *kept = res_text_equals(*kept, other) ? *kept : "";
}

static void keep_shared_info(res_run *into, const res_run *run, int64_t start_unix_ns)
{
    res_run_info *info = &into->info;
    keep_shared_text(&info->host, run->info.host);
    keep_shared_text(&info->architecture, run->info.architecture);
    keep_shared_text(&info->cpu_model, run->info.cpu_model);
    keep_shared_text(&info->kernel, run->info.kernel);
    keep_shared_text(&info->tool, run->info.tool);
    keep_shared_text(&into->command_text, run->command_text);
    info->command_count = *into->command_text ? info->command_count : 0;
    info->cpu_count = info->cpu_count == run->info.cpu_count ? info->cpu_count : 0;
    if (!info->start_unix_ns || (start_unix_ns && start_unix_ns < info->start_unix_ns))
        info->start_unix_ns = start_unix_ns;
    info->label_count = keep_shared_pairs((res_pair *)info->labels, info->label_count,
                                          run->info.labels, run->info.label_count);
    into->properties.count = keep_shared_pairs(into->properties.items, into->properties.count,
                                               run->properties.items, run->properties.count);
}

static res_status add_outcome(group *g, res_run_outcome outcome, res_error *err)
{
    res_run_outcome *sum = &g->outcome;
    sum->flags &= outcome.flags & (outcome.exit_status == sum->exit_status ? ~0U : ~RES_RUN_EXITED);
    g->lacks_elapsed |= !outcome.elapsed_ns;
    g->lacks_max_rss |= !outcome.max_rss_bytes;
    g->lacks_threads |= !outcome.thread_count;
    g->lacks_busy |= !outcome.busy_count;
    RES_TRY(res_add_checked(&sum->elapsed_ns, outcome.elapsed_ns, err));
    RES_TRY(res_add_checked(&sum->user_ns, outcome.user_ns, err));
    RES_TRY(res_add_checked(&sum->system_ns, outcome.system_ns, err));
    RES_TRY(res_add_checked(&sum->max_rss_bytes, outcome.max_rss_bytes, err));
    RES_TRY(res_add_checked(&sum->thread_count, outcome.thread_count, err));
    RES_TRY(res_add_checked(&sum->lost_samples, outcome.lost_samples, err));
    RES_TRY(res_add_checked(&sum->throttles, outcome.throttles, err));
    RES_TRY(res_add_checked(&sum->cut_stacks, outcome.cut_stacks, err));
    RES_TRY(res_vec_extend(&g->busy_ns, outcome.busy_count, err));
    for (size_t i = 0; i < outcome.busy_count; i++)
        RES_TRY(res_add_checked(&g->busy_ns.items[i], outcome.busy_ns[i], err));
    return RES_OK;
}

/* Only events that are alike in all but their rate add up. The catalog matches the rest when
 * reading, as it would have for the members. */
static res_status add_event(res_collapser *collapser, group *g, const res_event_data *data,
                            res_sibling sibling, uint32_t *index, res_error *err)
{
    res_run *into = collapser->writer->result->runs.items[g->run];
    res_event event = data->event;
    event.flags |= sibling.has_sibling ? RES_EVENT_SIBLING : 0;
    uint64_t traits[] = {event.flags,       event.scale,        event.kind,      event.perf_type,
                         event.perf_config, sibling.occurrence, data->is_counted};
    res_bytes *key = &collapser->scratch;
    key->count = 0;
    RES_TRY(res_vec_append(key, traits, sizeof traits, err));
    RES_TRY(append_text(key, event.name, err));
    RES_TRY(append_text(key, event.unit, err));
    RES_TRY(res_pool_intern(&g->event_keys, key->items, key->count, index, err));
    if (*index == into->events.count) {
        RES_TRY(res_run_add_event(into, event, err));
        into->events.items[*index].rank = data->rank;
        into->events.items[*index].occurrence = sibling.occurrence;
        return RES_OK;
    }
    res_event_data *sum = &into->events.items[*index];
    sum->rank = data->rank < sum->rank ? data->rank : sum->rank;
    sum->event.period = sum->event.period == event.period ? event.period : 0;
    sum->event.frequency_hz =
        sum->event.frequency_hz == event.frequency_hz ? event.frequency_hz : 0;
    sum->event.group = sum->event.group == event.group ? event.group : 0;
    sum->event.run_count += event.run_count;
    return res_event_check_run_count(&sum->event, err);
}

res_status res_collapser_add(res_collapser *collapser, res_copier *copier,
                             res_module_survey *survey, uint32_t index, res_error *err)
{
    const res_run *run = copier->source->runs.items[index];
    RES_AUTO_FREE res_sibling *siblings = NULL;
    RES_AUTO_FREE uint32_t *events = NULL;
    group *g;
    if (copier->selection.text && !collapser->filter_note) {
        collapser->filter_note = strdup(copier->selection.text);
        if (!collapser->filter_note)
            return res_fail_memory(err);
    }
    RES_TRY(find_group(collapser, run, &g, err));
    res_run *into = collapser->writer->result->runs.items[g->run];
    keep_shared_info(into, run, res_copier_info(copier, run).start_unix_ns);
    g->took_turns |= res_run_took_turns(run);
    RES_TRY(add_outcome(g, res_copier_outcome(copier, run), err));
    RES_TRY(res_module_survey_run(survey, run, &g->roles, err));
    for (size_t i = 0; i < run->members.count + !run->members.count; i++) {
        res_run_id id = run->members.count ? run->members.items[i] : run->info.id;
        RES_TRY(res_vec_push(&into->members, res_copier_run_id(copier, id), err));
    }
    RES_TRY(res_run_find_siblings(run, NULL, &siblings, err));
    RES_TRY(res_allocate(&events, run->events.count, err));
    for (size_t i = 0; i < run->events.count; i++)
        RES_TRY(add_event(collapser, g, &run->events.items[i], siblings[i], &events[i], err));
    return res_copy_figures(copier, index, (res_copy_target){g->run, events, true}, err);
}

static res_status end_group(const res_collapser *collapser, group *g, res_error *err)
{
    res_writer *writer = collapser->writer;
    res_run *run = writer->result->runs.items[g->run];
    /* Its id and events have changed since a flush wrote them. */
    if (writer->open_runs.items[g->run]->is_announced)
        return res_fail(err, RES_E_INVALID, "the writer was flushed while runs were collapsing");
    if (collapser->filter_note)
        RES_TRY(
            res_run_add_property(run, (res_pair){RES_PROPERTY_NOTE, collapser->filter_note}, err));
    if (g->took_turns && !res_run_took_turns(run))
        RES_TRY(res_run_add_property(run, (res_pair){RES_PROPERTY_TOGETHER, "partly"}, err));
    res_vec_sort(&run->members, res_run_id_compare);
    res_run_set_id(run, res_run_id_derive((res_run_id){0}, run->members.items,
                                          run->members.count * sizeof(res_run_id)));
    for (size_t i = 0; i < g->roles.roles.count; i++) {
        const char *name = g->roles.names.entries.items[i];
        if (res_role_is_only_main(g->roles.roles.items[i]))
            RES_TRY(res_run_add_name(run, &run->main_modules, name, err));
        if (g->roles.roles.items[i] & RES_NAME_TWIN)
            RES_TRY(res_run_add_name(run, &run->twin_modules, name, err));
    }
    res_run_outcome *outcome = &g->outcome;
    outcome->busy_ns = g->busy_ns.items;
    outcome->busy_count = g->lacks_busy ? 0 : g->busy_ns.count;
    outcome->flags &= g->lacks_busy ? ~RES_RUN_SWITCHES : ~0U;
    outcome->elapsed_ns = g->lacks_elapsed ? 0 : outcome->elapsed_ns;
    outcome->max_rss_bytes = g->lacks_max_rss ? 0 : outcome->max_rss_bytes;
    outcome->thread_count = g->lacks_threads ? 0 : outcome->thread_count;
    if (!(outcome->flags & RES_RUN_CPU_TIMES))
        outcome->user_ns = outcome->system_ns = 0;
    outcome->exit_status = outcome->flags & RES_RUN_EXITED ? outcome->exit_status : 0;
    return res_writer_end_run(writer, g->run, outcome, err);
}

res_status res_collapser_finish(res_collapser *collapser, const res_listener *listener,
                                res_error *err)
{
    if (collapser->missing_key)
        res_remark(listener, "%" PRIu64 " run%s no '%s', and collapse%s as if it were empty",
                   collapser->runs_without_key,
                   collapser->runs_without_key == 1 ? " has" : "s have", collapser->missing_key,
                   collapser->runs_without_key == 1 ? "s" : "");
    for (size_t i = 0; i < collapser->groups.count; i++)
        RES_TRY(end_group(collapser, &collapser->groups.items[i], err));
    return RES_OK;
}
