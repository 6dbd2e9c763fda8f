#include "rreport/facts.h"

#include "common/runtime_advice.h"
#include "common/units.h"
#include "support/event_choice.h"
#include "support/pool.h"
#include "support/properties.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>

enum { SHOWN_VALUES = 4, SHOWN_NOTES = 12, MOST_CPUS = 1 << 16 };

/* Below these shares, a flaw is stated but not warned of. */
#define NOTABLE_SHARE 0.01
#define NOTABLE_GAP 0.1

/* A figure added up over the runs that know it. */
typedef struct tally {
    uint64_t sum;
    uint64_t runs;
} tally;

typedef struct survey {
    facts *f;
    const report *r;
    RES_VEC(const res_run *) runs; /* those in use */
    uint64_t run_count;            /* with collapsed ones unfolded */
    tally elapsed, user, system, threads, sampled_threads, lost, throttles, cut;
    uint64_t samples;      /* of the runs that count their losses */
    uint64_t partial_runs; /* in use or not */
    uint64_t left_out_runs;
} survey;

static void survey_deinit(survey *s)
{
    res_vec_deinit(&s->runs);
}

void facts_deinit(facts *f)
{
    for (size_t i = 0; i < FACTS_TOPIC_COUNT; i++)
        res_vec_deinit(&f->groups[i].facts);
    res_cpu_histogram_destroy(f->histogram);
    res_table_destroy(f->hotspots);
    waits_deinit(&f->waits);
    res_arena_deinit(&f->texts);
    *f = (facts){0};
}

/* ---- Adding facts. If memory runs out, facts_gather reports it. ---- */

static const char *kept(facts *f, const char *text)
{
    f->has_failed |= !text;
    return text ? text : "";
}

#define SAY(s, ...) kept((s)->f, res_arena_printf(&(s)->f->texts, __VA_ARGS__))

static void add_fact(survey *s, fact_topic topic, fact item)
{
    item.is_number = item.unit != NULL;
    item.unit = item.unit ? item.unit : "";
    char *readable =
        res_arena_printf(&s->f->texts, "%s", item.readable ? item.readable : item.value);
    for (char *tab = readable; tab && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    item.readable = kept(s->f, readable);
    s->f->has_failed |= res_vec_push(&s->f->groups[topic].facts, item, NULL) != RES_OK;
}

static const char *exact(survey *s, int64_t sum, uint32_t scale, uint64_t run_count)
{
    char text[RES_DECIMAL_SIZE];
    return SAY(s, "%s", res_decimal_format(sum, scale, report_divisor(s->r, run_count), text));
}

static double shown(const survey *s, tally t)
{
    return report_shown(s->r, (double)t.sum, t.runs);
}

static const char *coverage(survey *s, uint64_t runs)
{
    return runs < s->run_count ? SAY(s, " (in %s of %s runs)", units_count((double)runs).text,
                                     units_count((double)s->run_count).text)
                               : "";
}

static void add_duration(survey *s, fact_topic topic, fact item, tally t, const char *comment)
{
    item.value = exact(s, (int64_t)t.sum, 0, t.runs);
    item.unit = "nanoseconds";
    item.readable =
        SAY(s, "%s%s%s", units_duration(shown(s, t)).text, comment, coverage(s, t.runs));
    add_fact(s, topic, item);
}

static void add_count(survey *s, fact_topic topic, fact item, uint64_t count, const char *comment)
{
    item.value = SAY(s, "%" PRIu64, count);
    item.unit = "count";
    item.readable = SAY(s, "%s%s", count ? units_count((double)count).text : "none", comment);
    add_fact(s, topic, item);
}

/* ---- Adding the runs up ---- */

static res_status count_in(tally *t, uint64_t value, uint64_t runs, res_error *err)
{
    RES_TRY(res_add_checked(&t->runs, runs, err));
    RES_TRY(res_add_checked(&t->sum, value, err));
    /* Exact decimals are signed, and two of these get added. */
    return t->sum <= INT64_MAX / 2 ? RES_OK
                                   : res_fail(err, RES_E_OVERFLOW, "a sum does not fit in 64 bits");
}

static res_status count_sampled_threads(survey *s, const res_run *run, res_error *err)
{
    RES_SCOPED(res_map_deinit) res_map tids = {0};
    size_t count;
    const res_thread *threads = res_run_threads(run, &count);
    for (size_t i = 1; i < count; i++) {
        if (threads[i].tid != RES_NO_ID)
            RES_TRY(res_map_put(&tids, (uint32_t)threads[i].tid, 0, err));
    }
    return tids.count ? count_in(&s->sampled_threads, tids.count, 1, err) : RES_OK;
}

/* Only a recorder that reads the kernel's records knows what it lost. */
static bool counts_losses(const res_run *run)
{
    const res_run_outcome *outcome = res_run_get_outcome(run);
    bool knows = outcome->lost_samples || outcome->throttles || outcome->cut_stacks;
    for (uint32_t i = 0; i < res_run_event_count(run); i++) {
        uint32_t flags = res_run_event(run, i)->flags;
        knows |= (flags & RES_EVENT_PERF) && !(flags & RES_EVENT_COUNTED_ONLY) &&
                 !(outcome->flags & RES_RUN_UNFINISHED);
    }
    return knows;
}

static res_status survey_run(survey *s, const res_run *run, res_error *err)
{
    const res_run_outcome *outcome = res_run_get_outcome(run);
    uint64_t weight = res_run_weight(run);
    RES_TRY(res_vec_push(&s->runs, run, err));
    RES_TRY(res_add_checked(&s->run_count, weight, err));
    if (outcome->elapsed_ns)
        RES_TRY(count_in(&s->elapsed, outcome->elapsed_ns, weight, err));
    if (outcome->flags & RES_RUN_CPU_TIMES) {
        RES_TRY(count_in(&s->user, outcome->user_ns, weight, err));
        RES_TRY(count_in(&s->system, outcome->system_ns, weight, err));
    }
    RES_TRY(outcome->thread_count ? count_in(&s->threads, outcome->thread_count, weight, err)
                                  : count_sampled_threads(s, run, err));
    if (!counts_losses(run))
        return RES_OK;
    for (uint32_t i = 0; i < res_run_event_count(run); i++)
        RES_TRY(res_add_checked(&s->samples, res_run_total(run, i)->count, err));
    RES_TRY(count_in(&s->lost, outcome->lost_samples, weight, err));
    RES_TRY(count_in(&s->throttles, outcome->throttles, weight, err));
    return count_in(&s->cut, outcome->cut_stacks, weight, err);
}

static res_status survey_runs(survey *s, res_error *err)
{
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(s->r->result, i)); i++) {
        if (res_run_get_outcome(run)->flags & RES_RUN_PARTIAL)
            s->partial_runs += res_run_weight(run);
        if (res_catalog_uses_run(s->r->catalog, i))
            RES_TRY(survey_run(s, run, err));
        else
            s->left_out_runs += res_run_weight(run);
    }
    return RES_OK;
}

/* ---- Figures ---- */

/* The first event of CPU time, in nanoseconds; of its counter or of its samples. */
static res_status tally_cpu_time(const survey *s, bool of_counter, tally *t, res_error *err)
{
    const res_event *event;
    for (uint32_t i = 0; (event = res_catalog_event(s->r->catalog, i)); i++) {
        int64_t unit_ns;
        report_total total;
        if (event->kind != RES_KIND_CPU_TIME ||
            res_unit_dimension(event->unit, &unit_ns) != RES_DIMENSION_TIME ||
            of_counter != !!(event->flags & RES_EVENT_COUNTED_ONLY))
            continue;
        RES_TRY(report_event_total(s->r, i, &total, err));
        long double ns = roundl((long double)total.value * unit_ns / powl(10, event->scale));
        if (ns >= 0 && ns < INT64_MAX)
            *t = (tally){(uint64_t)ns, total.run_count};
        break;
    }
    return RES_OK;
}

static void add_cpu_time(survey *s, tally sampled, tally counted)
{
    fact item = {"cpu_time", "CPU time"};
    if (s->user.runs == s->run_count) {
        add_duration(s, FACTS_OVERVIEW, item, (tally){s->user.sum + s->system.sum, s->user.runs},
                     "");
        add_duration(s, FACTS_OVERVIEW, (fact){"user_time", "User time"}, s->user, "");
        add_duration(s, FACTS_OVERVIEW, (fact){"system_time", "System time"}, s->system, "");
    } else if (sampled.runs) {
        add_duration(s, FACTS_OVERVIEW, item, sampled, ", by its samples");
    } else if (counted.runs) {
        add_duration(s, FACTS_OVERVIEW, item, counted, "");
    }
}

static void add_busy_cpus(survey *s)
{
    const res_cpu_histogram *h = s->f->histogram;
    if (!h->run_count)
        return;
    double mean = (double)h->cpu_ns / (double)h->elapsed_ns;
    const char *of_all = facts_can_judge(h) ? SAY(s, " of %u (%s)", h->cpu_count,
                                                  units_share(mean, h->cpu_count).text)
                                            : "";
    add_fact(s, FACTS_OVERVIEW,
             (fact){"busy_cpus", "CPUs busy", SAY(s, "%.6f", mean), "count",
                    SAY(s, "%.2f%s on average%s%s", mean, of_all,
                        h->flags & RES_UTILIZATION_ESTIMATED ? ", estimated" : "",
                        coverage(s, h->run_count))});
}

/* Sums of thread counts would mean little, so this is always a mean. */
static void add_threads(survey *s)
{
    tally t = s->threads.runs ? s->threads : s->sampled_threads;
    char text[RES_DECIMAL_SIZE];
    if (t.runs)
        add_fact(s, FACTS_OVERVIEW,
                 (fact){"threads", "Threads",
                        SAY(s, "%s", res_decimal_format((int64_t)t.sum, 0, t.runs, text)), "count",
                        SAY(s, "%s%s%s%s", units_count((double)t.sum / (double)t.runs).text,
                            s->threads.runs ? "" : " seen",
                            s->r->sums_runs && t.runs > 1 ? " per run" : "", coverage(s, t.runs))});
}

static void add_overview(survey *s, tally sampled, tally counted)
{
    if (s->elapsed.runs)
        add_duration(s, FACTS_OVERVIEW, (fact){"elapsed_time", "Elapsed time"}, s->elapsed, "");
    add_cpu_time(s, sampled, counted);
    add_busy_cpus(s);
    add_threads(s);
    const char *collapsed =
        s->runs.count < s->run_count ? SAY(s, ", collapsed into %zu", s->runs.count) : "";
    const char *meaning =
        s->r->sums_runs ? "; figures are their sums" : "; figures are their means";
    add_count(s, FACTS_OVERVIEW, (fact){"runs", "Runs"}, s->run_count,
              SAY(s, "%s%s", collapsed, s->run_count > 1 ? meaning : ""));
}

static res_status add_event(survey *s, uint32_t index, res_error *err)
{
    const res_event *event = res_catalog_event(s->r->catalog, index);
    report_total total;
    RES_TRY(report_event_total(s->r, index, &total, err));
    if (!total.run_count) {
        add_fact(s, FACTS_EVENTS, (fact){"event", event->name, "not counted"});
        return RES_OK;
    }
    double value = report_shown(s->r, (double)total.value, total.run_count);
    const char *samples = report_has_counts(event) && event->kind != RES_KIND_SAMPLES
                              ? SAY(s, " (%s sample%s%s)", units_count((double)total.samples).text,
                                    res_plural(total.samples), total.run_count > 1 ? " in all" : "")
                              : "";
    add_fact(s, FACTS_EVENTS,
             (fact){"event", event->name, exact(s, total.value, event->scale, total.run_count),
                    event->unit,
                    SAY(s, "%s%s%s", units_value(event, value).text, samples,
                        coverage(s, total.run_count))});
    return RES_OK;
}

/* ---- Data quality ---- */

static void add_loss(survey *s, fact item, tally t, double whole)
{
    bool has_share = t.sum && whole > 0;
    item.is_warning = t.sum && (double)t.sum >= NOTABLE_SHARE * whole;
    add_count(s, FACTS_QUALITY, item, t.sum,
              SAY(s, "%s%s",
                  has_share ? SAY(s, " (%s)", units_share((double)t.sum, whole).text) : "",
                  coverage(s, t.runs)));
}

static void add_losses(survey *s)
{
    if (s->partial_runs)
        add_count(s, FACTS_QUALITY, (fact){"partial_runs", "Partial runs", .is_warning = true},
                  s->partial_runs,
                  s->left_out_runs ? " damaged or unfinished, and left out of the figures"
                                   : " damaged or unfinished; the figures may be too low");
    if (!s->lost.runs) {
        add_fact(s, FACTS_QUALITY, (fact){"lost_samples", "Lost samples", "not recorded"});
        return;
    }
    /* That nothing was lost would otherwise read as a sound profile. */
    if (!s->samples && !s->r->picks_samples && !s->r->picks_threads)
        add_count(s, FACTS_QUALITY, (fact){"samples", "Samples", .is_warning = true}, 0,
                  ": what was recorded was idle, too short, or could not be sampled");
    add_loss(s, (fact){"lost_samples", "Lost samples"}, s->lost,
             s->r->picks_samples ? 0 : (double)s->samples + (double)s->lost.sum);
    add_loss(s, (fact){"throttles", "Throttling"}, s->throttles, 0);
    add_loss(s, (fact){"cut_stacks", "Cut stacks"}, s->cut,
             s->r->picks_samples ? 0 : (double)s->samples);
}

static void add_share(survey *s, fact item, double part, double whole, const char *comment)
{
    item.value = SAY(s, "%.6f", 100 * part / whole + 0.0);
    item.unit = "percent";
    item.readable = part == 0 ? "none" : SAY(s, "%s%s", units_share(part, whole).text, comment);
    add_fact(s, FACTS_QUALITY, item);
}

static void add_unresolved(survey *s)
{
    const res_table *table = s->f->hotspots;
    const res_row *worst = NULL;
    const res_row *row;
    double part = 0;
    double whole = 0;
    for (size_t i = 0; (row = res_table_row(table, i)); i++) {
        whole += fabs((double)row->self);
        if (!(res_catalog_symbol(s->r->catalog, row->symbol)->flags & RES_SYMBOL_UNRESOLVED))
            continue;
        part += fabs((double)row->self);
        worst = worst ? worst : row;
    }
    if (whole > 0)
        add_share(
            s,
            (fact){"unresolved_share", "Unresolved", .is_warning = part >= NOTABLE_SHARE * whole},
            part, whole,
            worst ? SAY(s, " has no function name, above all in %s", worst->module) : "");
}

/* The runs of the report's event that left kernel mode out, and the time that this hid. */
static void add_kernel(survey *s, tally sampled)
{
    uint64_t runs = 0;
    bool is_known = false;
    for (res_run_sources at = {0}; res_next_run_sources(s->r->catalog, s->r->event, &at);) {
        const res_run *run = res_result_run(s->r->result, at.items->run);
        uint64_t without = 0;
        for (size_t i = 0; i < at.count; i++) {
            const res_event *event = res_run_event(run, at.items[i].event);
            is_known |= (event->flags & (RES_EVENT_PERF | RES_EVENT_NO_KERNEL)) != 0;
            without += event->flags & RES_EVENT_NO_KERNEL ? event->run_count : 0;
        }
        runs += without < at.run_count ? without : at.run_count;
    }
    fact item = {"excluded_kernel_time", "Kernel time", .is_warning = runs > 0};
    double cpu_ns = (double)s->user.sum + (double)s->system.sum;
    if (runs == s->run_count && s->system.runs == runs && cpu_ns > 0) {
        item.is_warning = (double)s->system.sum >= NOTABLE_SHARE * cpu_ns;
        add_duration(s, FACTS_QUALITY, item, s->system,
                     SAY(s, " left out (%s of the CPU time)",
                         units_share((double)s->system.sum, cpu_ns).text));
    } else if (runs) {
        item.value = SAY(s, "left out%s", coverage(s, runs));
        add_fact(s, FACTS_QUALITY, item);
    } else if (is_known) {
        add_fact(s, FACTS_QUALITY, (fact){item.key, item.name, "0", "nanoseconds", "included"});
    }
    if (sampled.runs == s->run_count && s->user.runs == s->run_count && cpu_ns > 0) {
        bool is_low = (double)sampled.sum < (1 - NOTABLE_GAP) * cpu_ns;
        add_share(s, (fact){"sampled_share", "Sampled", .is_warning = is_low}, (double)sampled.sum,
                  cpu_ns, " of the CPU time");
    }
}

/* ---- What the runs say in words ---- */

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
        add_fact(s, FACTS_QUALITY,
                 (fact){notes[i].key, notes[i].name, notes[i].value, NULL,
                        SAY(s, "%s%s", notes[i].value, coverage(s, notes[i].runs))});
    if (count > limit)
        add_count(s, FACTS_QUALITY, (fact){"more_notes", "More notes"}, count - limit,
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
    add_fact(s, values->topic,
             (fact){values->key, values->name,
                    kept(s->f, res_arena_copy(&s->f->texts, whole.items, whole.count)),
                    count == 1 ? values->unit : NULL, readable});
    return RES_OK;
}

static res_status add_run_details(survey *s, res_error *err)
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

static void add_start(survey *s)
{
    int64_t first_ns = report_first_start(s->r);
    if (first_ns)
        add_fact(s, FACTS_COLLECTION,
                 (fact){"start", s->run_count > 1 ? "First started" : "Started",
                        SAY(s, "%s", units_timestamp(first_ns).text), NULL,
                        SAY(s, "%s UTC", units_date(first_ns).text)});
}

static void add_advice(void *context, const char *text)
{
    survey *s = context;
    const char *copy = SAY(s, "%s", text);
    add_fact(s, FACTS_QUALITY, (fact){"advice", "Advice", copy, NULL, copy});
}

/* ---- All of it ---- */

static res_status gather(survey *s, res_error *err)
{
    tally sampled = {0};
    tally counted = {0};
    RES_TRY(survey_runs(s, err));
    RES_TRY(tally_cpu_time(s, false, &sampled, err));
    RES_TRY(tally_cpu_time(s, true, &counted, err));
    add_overview(s, sampled, counted);
    for (uint32_t i = 0; i < res_catalog_event_count(s->r->catalog); i++) {
        if (report_shows_event(s->r, i))
            RES_TRY(add_event(s, i, err));
    }
    if (res_table_row_count(s->f->hotspots) || s->lost.runs || s->partial_runs)
        add_losses(s);
    add_unresolved(s);
    runtime_advice_give(s->r->result, s->f->hotspots,
                        &(res_listener){.remark = add_advice, .context = s});
    add_kernel(s, sampled);
    RES_TRY(add_run_details(s, err));
    add_start(s);
    return s->f->has_failed ? res_fail_memory(err) : RES_OK;
}

res_status facts_gather(facts *f, const report *r, res_error *err)
{
    *f = (facts){.groups = {[FACTS_OVERVIEW] = {"overview", "Overview"},
                            [FACTS_EVENTS] = {"events", "Events"},
                            [FACTS_QUALITY] = {"quality", "Data quality"},
                            [FACTS_COLLECTION] = {"collection", "Collection"},
                            [FACTS_PLATFORM] = {"platform", "Platform"},
                            [FACTS_DETAILS] = {"details", "Details"}}};
    RES_SCOPED(survey_deinit) survey s = {f, r};
    RES_TRY(res_cpu_histogram_create(r->catalog, &f->histogram, err));
    RES_TRY(res_table_create(r->catalog, r->event, NULL, &f->hotspots, err));
    RES_TRY(waits_gather(&f->waits, r->catalog, r->event,
                         r->row_limit ? r->row_limit : FACTS_USUAL_ROWS, err));
    res_status status = gather(&s, err);
    if (status == RES_E_OVERFLOW)
        res_error_prefix(err, "%s", res_result_name(r->result));
    return status;
}

const char *facts_explain_histogram(const res_cpu_histogram *histogram)
{
    if (!histogram->run_count)
        return "Not known: the result has neither thread switches nor a time line of CPU time, or "
               "its runs took turns.";
    return histogram->flags & RES_UTILIZATION_ESTIMATED
               ? "Estimated from samples, since thread switches are missing."
               : "Measured from thread switches.";
}

bool facts_can_judge(const res_cpu_histogram *histogram)
{
    return histogram->cpu_count && histogram->cpu_count <= MOST_CPUS &&
           !(histogram->flags & RES_UTILIZATION_MIXED_CPUS);
}
