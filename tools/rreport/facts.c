#include "rreport/facts.h"

#include "common/runtime_advice.h"
#include "common/units.h"
#include "rreport/run_details.h"
#include "support/event_choice.h"
#include "support/text.h"

#include <math.h>

enum { MOST_CPUS = 1 << 16 };

/* Below these shares, a flaw is stated but not warned of. */
#define NOTABLE_SHARE 0.01
#define NOTABLE_GAP 0.1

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

/* ---- Figures ---- */

static const char *exact(survey *s, int64_t sum, uint32_t scale, uint64_t run_count)
{
    char text[RES_DECIMAL_SIZE];
    return SAY(s, "%s", res_decimal_format(sum, scale, report_divisor(s->r, run_count), text));
}

static double shown(const survey *s, tally t)
{
    return report_shown(s->r, (double)t.sum, t.runs);
}

static void add_duration(survey *s, fact_topic topic, fact item, tally t, const char *comment)
{
    item.value = exact(s, (int64_t)t.sum, 0, t.runs);
    item.unit = "nanoseconds";
    item.readable =
        SAY(s, "%s%s%s", units_duration(shown(s, t)).text, comment, survey_coverage(s, t.runs));
    survey_add_fact(s, topic, item);
}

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

/* The flags of the event whose samples stand in for a run's thread switches. */
static uint32_t flags_of_clock(const res_run *run)
{
    static const uint32_t kinds[] = {RES_KIND_CPU_TIME, RES_KIND_CYCLES};
    for (size_t k = 0; k < RES_COUNT_OF(kinds); k++) {
        for (uint32_t i = 0; i < res_run_event_count(run); i++) {
            if (res_run_event(run, i)->kind == kinds[k] && res_run_total(run, i)->count)
                return res_run_event(run, i)->flags;
        }
    }
    return 0;
}

/* The mode that some run's estimate takes for idle time, or NULL. */
static const char *find_unsampled_mode(const survey *s)
{
    uint32_t flags = 0;
    for (size_t i = 0; i < s->runs.count; i++) {
        if (!res_run_get_outcome(s->runs.items[i])->busy_count)
            flags |= flags_of_clock(s->runs.items[i]);
    }
    return flags & RES_EVENT_NO_KERNEL ? "kernel" : flags & RES_EVENT_NO_USER ? "user" : NULL;
}

static void add_busy_cpus(survey *s)
{
    const res_cpu_histogram *h = s->f->histogram;
    const char *caveat = "";
    if (!h->run_count) {
        s->f->histogram_basis = "Not known: the result has neither thread switches nor a time line "
                                "of CPU time, or its runs took turns.";
        return;
    }
    s->f->histogram_basis = "Measured from thread switches.";
    if (h->flags & RES_UTILIZATION_ESTIMATED) {
        const char *mode = find_unsampled_mode(s);
        caveat = mode ? SAY(s, ", estimated without %s time", mode) : ", estimated";
        s->f->histogram_basis =
            SAY(s, "Estimated from samples, since thread switches are missing.%s",
                mode ? SAY(s, " Time in %s mode was not sampled, and counts as idle.", mode) : "");
    }
    double mean = (double)h->cpu_ns / (double)h->elapsed_ns;
    const char *of_all = facts_can_judge(h) ? SAY(s, " of %u (%s)", h->cpu_count,
                                                  units_share(mean, h->cpu_count).text)
                                            : "";
    survey_add_fact(s, FACTS_OVERVIEW,
                    (fact){"busy_cpus", "CPUs busy", SAY(s, "%.6f", mean), "count",
                           SAY(s, "%.2f%s on average%s%s", mean, of_all, caveat,
                               survey_coverage(s, h->run_count))});
}

/* Sums of thread counts would mean little, so this is always a mean. */
static void add_threads(survey *s)
{
    tally t = s->threads.runs ? s->threads : s->sampled_threads;
    char text[RES_DECIMAL_SIZE];
    if (t.runs)
        survey_add_fact(s, FACTS_OVERVIEW,
                        (fact){"threads", "Threads",
                               SAY(s, "%s", res_decimal_format((int64_t)t.sum, 0, t.runs, text)),
                               "count",
                               SAY(s, "%s%s%s%s", units_count((double)t.sum / (double)t.runs).text,
                                   s->threads.runs ? "" : " seen",
                                   s->r->sums_runs && t.runs > 1 ? " per run" : "",
                                   survey_coverage(s, t.runs))});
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
    survey_add_count(s, FACTS_OVERVIEW, (fact){"runs", "Runs"}, s->run_count,
                     SAY(s, "%s%s", collapsed, s->run_count > 1 ? meaning : ""));
}

static res_status add_event(survey *s, uint32_t index, res_error *err)
{
    const res_event *event = res_catalog_event(s->r->catalog, index);
    report_total total;
    RES_TRY(report_event_total(s->r, index, &total, err));
    if (!total.run_count) {
        survey_add_fact(s, FACTS_EVENTS, (fact){"event", event->name, "not counted"});
        return RES_OK;
    }
    double value = report_shown(s->r, (double)total.value, total.run_count);
    const char *samples = report_has_counts(event) && event->kind != RES_KIND_SAMPLES
                              ? SAY(s, " (%s sample%s%s)", units_count((double)total.samples).text,
                                    res_plural(total.samples), total.run_count > 1 ? " in all" : "")
                              : "";
    survey_add_fact(s, FACTS_EVENTS,
                    (fact){"event", event->name,
                           exact(s, total.value, event->scale, total.run_count), event->unit,
                           SAY(s, "%s%s%s", units_value(event, value).text, samples,
                               survey_coverage(s, total.run_count))});
    return RES_OK;
}

/* ---- Data quality ---- */

static void add_loss(survey *s, fact item, tally t, double whole)
{
    bool has_share = t.sum && whole > 0;
    item.is_warning = t.sum && (double)t.sum >= NOTABLE_SHARE * whole;
    survey_add_count(s, FACTS_QUALITY, item, t.sum,
                     SAY(s, "%s%s",
                         has_share ? SAY(s, " (%s)", units_share((double)t.sum, whole).text) : "",
                         survey_coverage(s, t.runs)));
}

static void add_losses(survey *s)
{
    if (s->partial_runs)
        survey_add_count(s, FACTS_QUALITY,
                         (fact){"partial_runs", "Partial runs", .is_warning = true},
                         s->partial_runs,
                         s->left_out_runs ? " damaged or unfinished, and left out of the figures"
                                          : " damaged or unfinished; the figures may be too low");
    if (!s->lost.runs) {
        survey_add_fact(s, FACTS_QUALITY, (fact){"lost_samples", "Lost samples", "not recorded"});
        return;
    }
    /* That nothing was lost would otherwise read as a sound profile. */
    if (!s->samples && !s->r->picks_samples && !s->r->picks_threads)
        survey_add_count(s, FACTS_QUALITY, (fact){"samples", "Samples", .is_warning = true}, 0,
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
    survey_add_fact(s, FACTS_QUALITY, item);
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
        item.value = SAY(s, "left out%s", survey_coverage(s, runs));
        survey_add_fact(s, FACTS_QUALITY, item);
    } else if (is_known) {
        survey_add_fact(s, FACTS_QUALITY,
                        (fact){item.key, item.name, "0", "nanoseconds", "included"});
    }
    if (sampled.runs == s->run_count && s->user.runs == s->run_count && cpu_ns > 0) {
        bool is_low = (double)sampled.sum < (1 - NOTABLE_GAP) * cpu_ns;
        add_share(s, (fact){"sampled_share", "Sampled", .is_warning = is_low}, (double)sampled.sum,
                  cpu_ns, " of the CPU time");
    }
}

/* ---- All of it ---- */

static void add_start(survey *s)
{
    int64_t first_ns = report_first_start(s->r);
    if (first_ns)
        survey_add_fact(s, FACTS_COLLECTION,
                        (fact){"start", s->run_count > 1 ? "First started" : "Started",
                               SAY(s, "%s", units_timestamp(first_ns).text), NULL,
                               SAY(s, "%s UTC", units_date(first_ns).text)});
}

static void add_advice(void *context, const char *text)
{
    survey *s = context;
    const char *copy = SAY(s, "%s", text);
    survey_add_fact(s, FACTS_QUALITY, (fact){"advice", "Advice", copy, NULL, copy});
}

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
    RES_TRY(run_details_add(s, err));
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

bool facts_can_judge(const res_cpu_histogram *histogram)
{
    return histogram->cpu_count && histogram->cpu_count <= MOST_CPUS &&
           !(histogram->flags & RES_UTILIZATION_MIXED_CPUS);
}
