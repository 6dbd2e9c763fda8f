#include "merge/selection.h"

#include "merge/name_pattern.h"
#include "support/properties.h"
#include "support/text.h"

#include <stdio.h>

#define NS_PER_DAY (INT64_C(86400) * 1000000000)

typedef bool value_test(const void *subject, res_pair wanted);

/* Every key must match by at least one of its values. */
static bool matches_pairs(const res_pair *pairs, size_t count, value_test *has, const void *subject)
{
    for (size_t i = 0; i < count; i++) {
        bool is_met = false;
        for (size_t j = 0; j < count && !is_met; j++)
            is_met = res_text_equals(pairs[i].key, pairs[j].key) && has(subject, pairs[j]);
        if (!is_met)
            return false;
    }
    return true;
}

static bool run_has(const void *run, res_pair wanted)
{
    const char *value = res_run_value(run, wanted.key);
    /* Reports shorten ids, so the start of one is enough. */
    if (value == ((const res_run *)run)->id_text && *wanted.value)
        return res_text_starts_with(value, wanted.value);
    return res_text_equals(value ? value : "", wanted.value);
}

static bool picks_by_start(const res_filter *filter)
{
    return filter->started_from_ns || filter->started_to_ns;
}

bool res_filter_picks_runs(const res_filter *filter)
{
    return filter->where_count || picks_by_start(filter);
}

static bool has_start_in_range(const res_filter *filter, int64_t start_ns)
{
    int64_t from_ns = filter->started_from_ns;
    int64_t to_ns = filter->started_to_ns;
    if (filter->flags & RES_FILTER_DAILY) {
        start_ns = (start_ns % NS_PER_DAY + NS_PER_DAY) % NS_PER_DAY;
        if (to_ns && to_ns < from_ns)
            return start_ns >= from_ns || start_ns < to_ns;
    }
    return (!from_ns || start_ns >= from_ns) && (!to_ns || start_ns < to_ns);
}

static res_status check_starts(const res_filter *filter, const res_result *result, res_error *err)
{
    for (size_t i = 0; i < result->runs.count; i++) {
        const res_run *run = result->runs.items[i];
        size_t member_count;
        res_run_members(run, &member_count);
        if ((!run->info.start_unix_ns || member_count > 1) &&
            matches_pairs(filter->where, filter->where_count, run_has, run))
            return res_fail(err, RES_E_UNSUPPORTED, "%s: cannot be selected by time, as %s",
                            result->name,
                            member_count > 1 ? "a collapsed run does not keep its members' starts"
                                             : "it does not say when it was recorded");
    }
    return RES_OK;
}

bool res_selection_has_run(const res_selection *selection, const res_run *run)
{
    const res_filter *filter = &selection->filter;
    return matches_pairs(filter->where, filter->where_count, run_has, run) &&
           has_start_in_range(filter, run->info.start_unix_ns);
}

static bool is_called(const char *wanted, const char *name, int32_t id)
{
    char digits[RES_DECIMAL_SIZE];
    return !wanted || res_text_equals(wanted, name) ||
           (id != RES_NO_ID && res_text_equals(wanted, res_decimal_format(id, 0, 1, digits)));
}

bool res_selection_has_thread(const res_selection *selection, const res_thread *thread)
{
    return is_called(selection->filter.thread, thread->name, thread->tid) &&
           is_called(selection->filter.process, thread->process_name, thread->pid);
}

typedef struct label_set {
    const res_label *labels;
    size_t count;
} label_set;

static bool set_has(const void *subject, res_pair wanted)
{
    const label_set *set = subject;
    for (size_t i = 0; i < set->count; i++) {
        const res_label *label = &set->labels[i];
        char digits[RES_DECIMAL_SIZE];
        const char *value =
            label->text ? label->text : res_decimal_format(label->number, 0, 1, digits);
        if (res_text_equals(label->key, wanted.key) && res_text_equals(value, wanted.value))
            return true;
    }
    return false;
}

bool res_selection_has_task(const res_selection *selection, const res_task *task)
{
    const res_filter *filter = &selection->filter;
    const res_label labels[] = {{RES_LABEL_TASK, task->name},
                                {RES_LABEL_TASK_DOMAIN, task->domain}};
    const label_set set = {labels, RES_COUNT_OF(labels)};
    return !res_selection_is_timed(selection) && !filter->function &&
           matches_pairs(filter->labels, filter->label_count, set_has, &set);
}

static res_status select_label_sets(res_selection *selection, const res_result *result,
                                    res_error *err)
{
    RES_TRY(res_allocate(&selection->label_sets, result->tables.label_sets.count, err));
    for (uint32_t id = 0; id < result->tables.label_sets.count; id++) {
        label_set set;
        set.labels = res_result_labels(result, id, &set.count);
        selection->label_sets[id] =
            matches_pairs(selection->filter.labels, selection->filter.label_count, set_has, &set);
    }
    return RES_OK;
}

static res_status select_functions(const char *text, const res_tables *tables, bool *is_wanted,
                                   res_error *err)
{
    RES_SCOPED(res_name_pattern_deinit) res_name_pattern pattern;
    res_name_pattern_init(&pattern, text);
    for (size_t id = 1; id < tables->functions.count; id++)
        RES_TRY(res_name_pattern_matches_function(&pattern, &tables->functions.items[id],
                                                  &is_wanted[id], err));
    return res_name_pattern_check(&pattern, err);
}

static res_status select_stacks(res_selection *selection, const res_tables *tables, res_error *err)
{
    RES_AUTO_FREE bool *is_wanted = NULL;
    RES_TRY(res_allocate(&is_wanted, tables->functions.count, err));
    RES_TRY(select_functions(selection->filter.function, tables, is_wanted, err));
    RES_TRY(res_allocate(&selection->stacks, tables->stacks.count, err));
    for (size_t id = 1; id < tables->stacks.count; id++) {
        res_stack stack = tables->stacks.items[id];
        res_range chain = tables->chains.items[stack.location];
        selection->stacks[id] = selection->stacks[stack.parent];
        for (uint32_t i = 0; i < chain.count; i++)
            selection->stacks[id] |= is_wanted[tables->frames.items[chain.first + i].function];
    }
    return RES_OK;
}

static res_status describe(res_selection *selection, res_error *err)
{
    const res_filter *filter = &selection->filter;
    char seconds[RES_DECIMAL_SIZE];
    size_t size;
    FILE *text = open_memstream(&selection->text, &size);
    if (!text)
        return res_fail_memory(err);
    fputs(RES_NOTE_FILTERED, text);
    if (filter->process)
        fprintf(text, " process %s", filter->process);
    if (filter->thread)
        fprintf(text, " thread %s", filter->thread);
    if (filter->function)
        fprintf(text, " function %s", filter->function);
    for (size_t i = 0; i < filter->label_count; i++)
        fprintf(text, " %s=%s", filter->labels[i].key, filter->labels[i].value);
    if (filter->from_ns)
        fprintf(text, " from %s s", res_decimal_format((int64_t)filter->from_ns, 9, 1, seconds));
    if (filter->to_ns)
        fprintf(text, " to %s s", res_decimal_format((int64_t)filter->to_ns, 9, 1, seconds));
    if (filter->flags & RES_FILTER_SCRIPTS)
        fputs(" show scripts", text);
    for (size_t i = 0; i < filter->show_count; i++)
        fprintf(text, " show '%s'", filter->show[i]);
    for (size_t i = 0; i < filter->hide_count; i++)
        fprintf(text, " hide '%s'", filter->hide[i]);
    bool has_failed = ferror(text);
    return fclose(text) != 0 || has_failed || !selection->text ? res_fail_memory(err) : RES_OK;
}

static res_status check_pairs(const res_pair *pairs, size_t count, res_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!pairs[i].key || !pairs[i].value)
            return res_fail(err, RES_E_INVALID, "a filter's pair lacks its key or its value");
    }
    return RES_OK;
}

static res_status check_patterns(const char *const *patterns, size_t count, res_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!patterns || !patterns[i] || !*patterns[i])
            return res_fail(err, RES_E_INVALID, "a pattern of frames to show or hide is empty");
    }
    return RES_OK;
}

res_status res_filter_copy(res_filter *ours, const res_filter *theirs, res_error *err)
{
    RES_TRY(res_struct_copy(ours, sizeof *ours, theirs, err));
    RES_TRY(res_flags_check(ours->flags, RES_FILTER_DAILY | RES_FILTER_SCRIPTS, err));
    if (ours->flags & RES_FILTER_DAILY && ((uint64_t)ours->started_from_ns >= NS_PER_DAY ||
                                           (uint64_t)ours->started_to_ns >= NS_PER_DAY))
        return res_fail(err, RES_E_INVALID, "a filter's daily range lies outside the day");
    RES_TRY(check_patterns(ours->show, ours->show_count, err));
    RES_TRY(check_patterns(ours->hide, ours->hide_count, err));
    RES_TRY(check_pairs(ours->where, ours->where_count, err));
    return check_pairs(ours->labels, ours->label_count, err);
}

res_status res_selection_init(res_selection *selection, const res_filter *filter,
                              const res_result *result, res_error *err)
{
    RES_TRY(res_filter_copy(&selection->filter, filter, err));
    filter = &selection->filter;
    if (picks_by_start(filter))
        RES_TRY(check_starts(filter, result, err));
    if (filter->function)
        RES_TRY(select_stacks(selection, &result->tables, err));
    if (filter->label_count)
        RES_TRY(select_label_sets(selection, result, err));
    RES_TRY(res_visibility_init(&selection->visibility, filter, &result->tables, err));
    selection->picks_samples = filter->thread || filter->process || filter->function ||
                               filter->label_count || res_selection_is_timed(selection);
    return selection->picks_samples || res_filter_hides_frames(filter) ? describe(selection, err)
                                                                       : RES_OK;
}

void res_selection_deinit(res_selection *selection)
{
    free(selection->stacks);
    free(selection->label_sets);
    res_visibility_deinit(&selection->visibility);
    free(selection->text);
}

res_status res_selection_refuse_empty(const res_filter *filter, const char *name, res_error *err)
{
    char wanted[512] = "";
    for (size_t i = 0, used = 0; i < filter->where_count && used < sizeof wanted; i++)
        used += (size_t)snprintf(wanted + used, sizeof wanted - used, "%s%s=%s", i ? ", " : "",
                                 filter->where[i].key, filter->where[i].value);
    const char *start = !picks_by_start(filter) ? ""
                        : *wanted               ? " and a start in that range of UTC"
                                                : "a start in that range of UTC";
    return res_fail(err, RES_E_MISMATCH, "%s: no run has %s%s", name, wanted, start);
}
