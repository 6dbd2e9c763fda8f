#include "rreport/run_details.h"

#include "common/units.h"
#include "support/properties.h"
#include "support/text.h"

#include <inttypes.h>

enum { SHOWN_VALUES = 4, SHOWN_NOTES = 12 };

typedef struct run_detail {
    fact_topic topic;
    unsigned rank; /* of its key within the topic */
    const char *key;
    const char *name;
    const char *value;
    const char *unit; /* NULL unless the value is a number */
    uint64_t runs;
} run_detail;

typedef struct run_details {
    RES_VEC(run_detail) list;
    uint64_t weight; /* of the present run */
} run_details;

static void run_details_deinit(run_details *all)
{
    res_vec_deinit(&all->list);
}

static void collect_detail(survey *s, run_details *all, run_detail detail)
{
    detail.runs = all->weight;
    if (detail.value && *detail.value)
        s->f->has_failed |= res_vec_push(&all->list, detail, NULL) != RES_OK;
}

static const char *describe_rate(survey *s, const res_event *event)
{
    if (event->flags & RES_EVENT_COUNTED_ONLY)
        return NULL;
    if (event->frequency_hz)
        return SAY(s, "%s at %s Hz", event->name, units_count((double)event->frequency_hz).text);
    return event->period > 1
               ? SAY(s, "%s every %s", event->name, units_value(event, (double)event->period).text)
               : NULL;
}

static void collect_properties(survey *s, run_details *all, const res_run *run)
{
    static const struct {
        const char *property;
        run_detail detail;
    } known[] = {{RES_PROPERTY_NOTE, {FACTS_QUALITY, 0, "note", "Note"}},
                 {RES_PROPERTY_ATTACHED_TO, {FACTS_COLLECTION, 1, "attached_to", "Attached to"}},
                 {RES_PROPERTY_RECORDER, {FACTS_COLLECTION, 4, "recorder", "Recorder"}},
                 {RES_PROPERTY_STACKS, {FACTS_COLLECTION, 6, "stacks", "Stacks"}},
                 {RES_PROPERTY_MEMORY, {FACTS_PLATFORM, 5, "memory", "Memory"}}};
    size_t count;
    const res_pair *properties = res_run_properties(run, &count);
    for (size_t i = 0; i < count; i++) {
        if (res_text_equals(properties[i].key, RES_PROPERTY_PAIR) ||
            res_text_equals(properties[i].key, RES_PROPERTY_UNRESOLVED))
            continue;
        run_detail detail = {FACTS_DETAILS, 0, properties[i].key, properties[i].key};
        for (size_t k = 0; k < RES_COUNT_OF(known); k++)
            detail =
                res_text_equals(known[k].property, properties[i].key) ? known[k].detail : detail;
        detail.value = properties[i].value;
        collect_detail(s, all, detail);
    }
}

static void collect_run(survey *s, run_details *all, const res_run *run)
{
    const res_run_info *info = res_run_get_info(run);
    const res_run_outcome *outcome = res_run_get_outcome(run);
    const run_detail own[] = {
        {FACTS_COLLECTION, 0, "command", "Command", res_run_value(run, "command")},
        {FACTS_COLLECTION, 2, "exit_status", "Exit status",
         outcome->flags & RES_RUN_EXITED ? SAY(s, "%" PRId64, outcome->exit_status) : "", ""},
        {FACTS_COLLECTION, 3, "tool", "Tool", info->tool},
        {FACTS_PLATFORM, 0, "host", "Host", res_run_value(run, "host")},
        {FACTS_PLATFORM, 1, "cpu_model", "CPU", info->cpu_model},
        {FACTS_PLATFORM, 2, "cpu_count", "CPU count",
         info->cpu_count ? SAY(s, "%u", info->cpu_count) : "", "count"},
        {FACTS_PLATFORM, 3, "architecture", "Architecture", info->architecture},
        {FACTS_PLATFORM, 4, "kernel", "Kernel", info->kernel}};
    all->weight = res_run_weight(run);
    for (size_t i = 0; i < RES_COUNT_OF(own); i++)
        collect_detail(s, all, own[i]);
    for (uint32_t i = 0; i < res_run_event_count(run); i++)
        collect_detail(s, all,
                       (run_detail){FACTS_COLLECTION, 5, "sampling", "Sampling",
                                    describe_rate(s, res_run_event(run, i))});
    for (size_t i = 0; i < info->label_count; i++)
        collect_detail(s, all,
                       (run_detail){FACTS_COLLECTION, 7, "labels", "Labels",
                                    SAY(s, "%s=%s", info->labels[i].key, info->labels[i].value)});
    collect_properties(s, all, run);
}

static int by_subject(const run_detail *a, const run_detail *b)
{
    int order = RES_COMPARE(a->topic, b->topic);
    order = order ? order : RES_COMPARE(a->rank, b->rank);
    return order ? order : strcmp(a->key, b->key);
}

static int by_subject_then_value(const void *a, const void *b)
{
    int order = by_subject(a, b);
    return order ? order
                 : strverscmp(((const run_detail *)a)->value, ((const run_detail *)b)->value);
}

static void add_notes(survey *s, const run_detail *notes, size_t count)
{
    size_t limit = s->r->format == FORMAT_TEXT ? SHOWN_NOTES : count;
    for (size_t i = 0; i < count && i < limit; i++)
        survey_add_fact(s, FACTS_QUALITY,
                        (fact){notes[i].key, notes[i].name, notes[i].value, NULL,
                               SAY(s, "%s%s", notes[i].value, survey_coverage(s, notes[i].runs))});
    if (count > limit)
        survey_add_count(s, FACTS_QUALITY, (fact){"more_notes", "More notes"}, count - limit,
                         "; --where run=ID shows those of one run");
}

/* One fact from the distinct values of one key. */
static res_status add_subject(survey *s, const run_detail *values, size_t count, res_error *err)
{
    RES_AUTO_VEC res_bytes whole = {0};
    const char *readable = "";
    for (size_t i = 0; i < count; i++) {
        const char *separator = i ? "; " : "";
        RES_TRY(res_vec_append(&whole, separator, strlen(separator), err));
        RES_TRY(res_vec_append(&whole, values[i].value, strlen(values[i].value), err));
        uint64_t runs = values[i].runs;
        if (i < SHOWN_VALUES)
            readable =
                SAY(s, "%s%s%s%s", readable, separator, values[i].value,
                    runs < s->run_count
                        ? SAY(s, " (%s run%s)", units_count((double)runs).text, res_plural(runs))
                        : "");
    }
    if (count > SHOWN_VALUES)
        readable =
            SAY(s, "%s; and %s more", readable, units_count((double)(count - SHOWN_VALUES)).text);
    survey_add_fact(
        s, values->topic,
        (fact){values->key, values->name,
               survey_keep(s->f, res_arena_copy(&s->f->texts, whole.items, whole.count)),
               count == 1 ? values->unit : NULL, readable});
    return RES_OK;
}

res_status run_details_add(survey *s, res_error *err)
{
    RES_SCOPED(run_details_deinit) run_details all = {0};
    for (size_t i = 0; i < s->runs.count; i++)
        collect_run(s, &all, s->runs.items[i]);
    res_vec_sort(&all.list, by_subject_then_value);
    run_detail *list = all.list.items;
    size_t count = 0;
    for (size_t i = 0; i < all.list.count; i++) {
        if (count && by_subject_then_value(&list[count - 1], &list[i]) == 0)
            list[count - 1].runs += list[i].runs;
        else
            list[count++] = list[i];
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_subject(&list[first], &list[end]) == 0)
            end++;
        if (list[first].topic == FACTS_QUALITY)
            add_notes(s, list + first, end - first);
        else
            RES_TRY(add_subject(s, list + first, end - first, err));
    }
    return RES_OK;
}
