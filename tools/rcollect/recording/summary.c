/* The closing summary. Its figures are read back from the file, so they are a report's. */
#include "rcollect/recording/collector.h"

#include "analysis/choice.h"
#include "common/grid.h"
#include "common/runtime_advice.h"
#include "common/units.h"
#include "common/waits.h"
#include "rcollect/system.h"
#include "support/handles.h"
#include "support/memory_loads.h"
#include "support/text.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { TOP_FUNCTIONS = 5 };

#define GOOD_COVERAGE 0.9
#define LONGEST_TICK_NS (10 * NS_PER_MS)

typedef struct summary {
    const collector_state *collector;
    res_result *result; /* NULL if the output cannot be read back */
    res_catalog *catalog;
} summary;

/* One event of the plan, over all runs. */
typedef struct event_sums {
    double sampled;
    double counted;
    double counted_runs;
    double enabled_ns;
    double running_ns;
} event_sums;

static void summary_deinit(summary *s)
{
    res_catalog_destroy_scoped(&s->catalog);
    res_result_close_scoped(&s->result);
}

static size_t event_count(const summary *s)
{
    return s->collector->plan.events.specs.count;
}

/* Where a run has an event of the plan. With --spread, it has only one of the groups. */
static uint32_t index_in_run(const event_plan *plan, const res_run *run, uint32_t event)
{
    if (!plan->spread.count)
        return plan_index_in_run(plan, event);
    uint32_t group = 0;
    for (uint32_t i = 0; !group && i < res_run_event_count(run); i++)
        group = res_run_event(run, i)->group;
    uint32_t turn = 0;
    for (size_t i = 0; i < plan->spread.count; i++)
        turn = plan->spread.items[i].group == group ? plan->spread.items[i].turn : turn;
    uint32_t index = 0;
    for (uint32_t i = 0; i < event; i++)
        index += !plan->spread.items[i].turn || plan->spread.items[i].turn == turn;
    uint32_t own = plan->spread.items[event].turn;
    return !own || own == turn ? index : RES_NOT_FOUND;
}

static event_sums sum_event(const summary *s, uint32_t event)
{
    event_sums sums = {0};
    for (uint32_t i = 0; s->result && i < res_result_run_count(s->result); i++) {
        const res_run *run = res_result_run(s->result, i);
        uint32_t index = index_in_run(&s->collector->plan, run, event);
        const res_sum *total = res_run_total(run, index);
        const res_counter *count = res_run_counter(run, index);
        sums.sampled += total ? (double)total->value : 0;
        if (count) {
            sums.counted += (double)count->value;
            sums.counted_runs++;
            sums.enabled_ns += (double)count->enabled_ns;
            sums.running_ns += (double)count->running_ns;
        }
    }
    return sums;
}

/* ---- Figures ---- */

static void print_headline(const summary *s)
{
    const collector_state *collector = s->collector;
    const res_run_outcome *sums = &collector->sums;
    bool takes_turns = collector->options->together_cpus;
    char runs[64] = "";
    char samples[128] = "";
    char cpu_time[128] = "";
    char size[128] = "";
    if (collector->options->rotation_ns)
        snprintf(runs, sizeof runs, "%" PRIu64 " file%s, ", collector->run_count,
                 res_plural(collector->run_count));
    else if (collector->run_count > 1)
        snprintf(runs, sizeof runs, "%" PRIu64 " runs, ", collector->run_count);
    if (!collector->options->only_counts)
        snprintf(samples, sizeof samples, "%s sample%s, ",
                 units_count((double)collector->sample_count).text,
                 res_plural(collector->sample_count));
    if (sums->flags & RES_RUN_CPU_TIMES)
        snprintf(cpu_time, sizeof cpu_time, "%s of CPU time%s",
                 units_duration((double)(sums->user_ns + sums->system_ns)).text,
                 takes_turns ? ", " : " in ");
    struct stat file;
    if (s->result && stat(collector->file.path, &file) == 0)
        snprintf(size, sizeof size, " (%s)", units_bytes((double)file.st_size).text);
    cli_remark("wrote %s%s: %s%s%s%s",
               collector->file.is_standard_output ? "standard output" : collector->options->output,
               size, runs, samples, cpu_time,
               takes_turns ? "taking turns" : units_duration((double)sums->elapsed_ns).text);
}

static res_status print_indented(grid *g, res_error *err)
{
    fputc('\n', stderr);
    RES_TRY(grid_print_text(g, stderr, err));
    fputc('\n', stderr);
    return RES_OK;
}

/* An empty first column indents the table. */
static void add_columns(grid *g, const grid_column *columns, size_t count)
{
    grid_add_column(g, "", GRID_TEXT);
    for (size_t i = 0; i < count; i++)
        grid_add_column(g, columns[i].title, columns[i].type);
}

static res_status print_waits(const summary *s, res_error *err)
{
    RES_SCOPED(waits_deinit) wait_summary waits = {0};
    RES_TRY(waits_gather(&waits, s->catalog, res_catalog_find_event(s->catalog, NULL),
                         TOP_FUNCTIONS, err));
    if (!waits.event)
        return RES_OK;
    RES_SCOPED(grid_deinit) grid g = {0};
    waits_fill_grid(&waits, &waits.working, waits.event->run_count, &g);
    fputc('\n', stderr);
    if (waits.working.rows.count)
        RES_TRY(grid_print_text(&g, stderr, err));
    fprintf(stderr, "  %s\n", waits_explain(&waits, &waits.working, waits.event->run_count).text);
    if (waits.idle.thread_count)
        fprintf(stderr, "  %s\n", waits_explain(&waits, &waits.idle, waits.event->run_count).text);
    return RES_OK;
}

static res_status print_top_functions(const summary *s, res_error *err)
{
    RES_TRY(print_waits(s, err));
    const event_plan *plan = &s->collector->plan;
    uint32_t index = res_catalog_find_event(
        s->catalog, plan->has_wall ? plan->events.specs.items[plan->wall_clock].name : NULL);
    const res_event *event = res_catalog_event(s->catalog, index);
    const res_table_opts opts = {RES_SIZE(res_table_opts), .by = RES_BY_FUNCTION};
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_table_create(s->catalog, index, &opts, &table, err));
    if (!res_table_whole(table)->self)
        return RES_OK;
    char title[128];
    snprintf(title, sizeof title, "%s%s",
             event->kind == RES_KIND_CPU_TIME ? "CPU time" : event->name,
             event->run_count > 1 ? "/run" : "");
    const grid_column columns[] = {{title, GRID_FIGURE},
                                   {"Share", GRID_FIGURE},
                                   {"Function", GRID_NAME},
                                   {"Module", GRID_NAME}};
    RES_SCOPED(grid_deinit) grid g = {0};
    add_columns(&g, columns, RES_COUNT_OF(columns));
    double runs = (double)res_table_whole(table)->run_count;
    double largest = (double)res_table_row(table, 0)->self / runs;
    for (size_t i = 0; i < TOP_FUNCTIONS && i < res_table_row_count(table); i++) {
        const res_row *row = res_table_row(table, i);
        if (!row->self)
            break;
        grid_add(&g, "");
        grid_add(&g, units_value_like(event, (double)row->self / runs, largest).text);
        grid_add(&g, units_share((double)row->self, (double)res_table_whole(table)->self).text);
        grid_add(&g, row->name);
        grid_add(&g, row->module);
        grid_decorate(&g, STYLE_DIM, NULL);
    }
    return print_indented(&g, err);
}

static res_status print_counts(const summary *s, res_error *err)
{
    const grid_column columns[] = {
        {s->collector->run_count > 1 ? "Count/run" : "Count", GRID_FIGURE},
        {"Event", GRID_NAME},
        {"", GRID_TEXT}};
    RES_SCOPED(grid_deinit) grid g = {0};
    add_columns(&g, columns, RES_COUNT_OF(columns));
    for (uint32_t i = 0; i < event_count(s); i++) {
        res_event event = plan_describe_event(&s->collector->plan, i);
        event_sums sums = sum_event(s, i);
        grid_add(&g, "");
        grid_add(&g, sums.counted_runs > 0
                         ? units_value(&event, sums.counted / sums.counted_runs).text
                         : "none");
        grid_add(&g, event.name);
        if (sums.running_ns < sums.enabled_ns)
            grid_addf(&g, "scaled up from %s of the time",
                      units_share(sums.running_ns, sums.enabled_ns).text);
        else
            grid_add(&g, "");
        grid_decorate(&g, STYLE_DIM, NULL);
    }
    return print_indented(&g, err);
}

/* ---- What is missing ---- */

static void remark_on_kernel(const collector_state *collector)
{
    const res_run_outcome *sums = &collector->sums;
    char amount[256] = "";
    /* The kernel counts system time in ticks, so 0 only means that there was little. */
    if ((sums->flags & RES_RUN_CPU_TIMES) && !sums->system_ns)
        snprintf(amount, sizeof amount, " (too little to measure)");
    else if (sums->flags & RES_RUN_CPU_TIMES)
        snprintf(
            amount, sizeof amount, " (%s, %s of the CPU time)",
            units_duration((double)sums->system_ns).text,
            units_share((double)sums->system_ns, (double)(sums->user_ns + sums->system_ns)).text);
    cli_remark("%s%s: kernel.perf_event_paranoid is %" PRId64 ", and 1 would allow it",
               collector->options->only_counts ? "counts other than clocks leave the kernel out"
                                               : "kernel time is left out",
               amount, system_perf_setting("paranoid", 2));
}

static void remark_on_losses(const collector_state *collector)
{
    const res_run_outcome *sums = &collector->sums;
    if (sums->lost_samples)
        cli_remark("%s samples or other records were lost; try a lower rate or --stack-size%s",
                   units_count((double)sums->lost_samples).text,
                   collector->channels[0].rings.was_shrunk ? ", or a higher ulimit -l" : "");
    if (sums->throttles)
        cli_remark("the kernel paused sampling %s time%s (kernel.perf_event_max_sample_rate); try "
                   "a lower rate",
                   units_count((double)sums->throttles).text, res_plural(sums->throttles));
    if (sums->cut_stacks)
        cli_remark("%s stack%s cut short of the thread's entry (%s)",
                   units_count((double)sums->cut_stacks).text,
                   sums->cut_stacks == 1 ? " was" : "s were",
                   units_share((double)sums->cut_stacks, (double)collector->sample_count).text);
}

/* Only a thread's last period goes unsampled, so a few threads cannot explain a large gap. */
static bool blames_short_threads(const collector_state *collector,
                                 const struct perf_event_attr *clock, double missing_ns)
{
    const res_run_outcome *sums = &collector->sums;
    double period_ns = (double)plan_period_ns(clock);
    return !sums->lost_samples && !sums->throttles && !collector->has_unsampled_programs &&
           collector->options->scope != SCOPE_SYSTEM &&
           missing_ns <= (double)sums->thread_count * (2 * period_ns + LONGEST_TICK_NS);
}

static void remark_on_coverage(const summary *s)
{
    const collector_state *collector = s->collector;
    const res_run_outcome *sums = &collector->sums;
    for (uint32_t i = 0; i < event_count(s) && (sums->flags & RES_RUN_CPU_TIMES); i++) {
        const struct perf_event_attr *attr = &collector->plan.events.specs.items[i].attr;
        if (!res_perf_is_clock(attr))
            continue;
        double used = (attr->exclude_user ? 0 : (double)sums->user_ns) +
                      (attr->exclude_kernel ? 0 : (double)sums->system_ns);
        double sampled = sum_event(s, i).sampled;
        bool is_of_short_threads = blames_short_threads(collector, attr, used - sampled);
        /* Wall-clock time has theirs, in a row of its own. */
        if (sampled < GOOD_COVERAGE * used && !(is_of_short_threads && collector->plan.has_wall))
            cli_remark("only %s of the %s time was sampled%s", units_share(sampled, used).text,
                       attr->exclude_kernel ? "user"
                       : attr->exclude_user ? "system"
                                            : "CPU",
                       is_of_short_threads ? ": very short processes and threads escape sampling"
                                           : "");
        return;
    }
}

static res_status suggest_next_step(const summary *s, res_error *err)
{
    RES_SCOPED(choice_deinit) analysis_choice choice = {0};
    metric_reading whole;
    RES_TRY(choice_init(&choice, s->catalog, &(analysis_request){0}, err));
    RES_TRY(binding_read_whole(&choice.binding, 0, &whole, err));
    const char *advice = binding_advise(&choice.binding, &whole);
    cli_remark("rreport metrics %s shows the metrics", s->collector->file.path);
    if (res_catalog_find_event(s->catalog, RES_EVENT_NAME_LOAD_LATENCY) != RES_NOT_FOUND)
        cli_remark("rreport memory %s shows where loads wait", s->collector->file.path);
    if (advice)
        cli_remark("%s", advice);
    return RES_OK;
}

static res_status advise_on_runtimes(const summary *s, res_error *err)
{
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    res_listener listener = cli_listener();
    RES_TRY(
        res_table_create(s->catalog, res_catalog_find_event(s->catalog, NULL), NULL, &table, err));
    runtime_advice_give(s->result, table, &listener);
    return RES_OK;
}

static res_status hide_frames(summary *s, res_error *err)
{
    const frame_options *frames = &s->collector->options->frames;
    if (!frames_are_chosen(frames))
        return RES_OK;
    res_filter filter = {RES_SIZE(res_filter)};
    frames_fill_filter(frames, &filter);
    RES_SCOPED(res_result_close_scoped) res_result *whole = RES_TAKE(s->result);
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    const res_writer_opts opts = {RES_SIZE(res_writer_opts), .flags = RES_WRITE_SUMS_ONLY};
    const res_copy_opts copy_opts = {RES_SIZE(res_copy_opts), .filter = &filter};
    RES_TRY(res_writer_create_in_memory(res_result_name(whole), &opts, &writer, err));
    RES_TRY(res_writer_copy(writer, whole, &copy_opts, err));
    return res_writer_take_result(writer, &s->result, err);
}

res_status collector_print_summary(const collector_state *collector, res_error *err)
{
    RES_SCOPED(summary_deinit) summary s = {collector};
    bool only_counts = collector->options->only_counts;
    if (!collector->file.is_stream && !collector->options->rotation_ns) {
        RES_TRY(res_result_open(collector->file.path, NULL, &s.result, err));
        RES_TRY(hide_frames(&s, err));
        RES_TRY(res_catalog_create(s.result, NULL, &s.catalog, err));
    }
    print_headline(&s);
    /* A mean over both sides would describe neither command. */
    if (s.result && collector->options->versus)
        cli_remark("rdiff %s compares the two commands", collector->file.path);
    else if (s.result)
        RES_TRY(only_counts ? print_counts(&s, err) : print_top_functions(&s, err));
    if (collector->plan.was_denied_kernel)
        remark_on_kernel(collector);
    remark_on_losses(collector);
    if (s.result && !only_counts && !collector->plan.spread.count)
        remark_on_coverage(&s);
    if (s.result && !only_counts)
        RES_TRY(advise_on_runtimes(&s, err));
    bool has_many_files = collector->options->rotation_ns && collector->run_count > 1;
    for (size_t i = 0; i < collector->notes.count; i++)
        cli_remark("%s%s", has_many_files ? "in one file or more: " : "",
                   collector->notes.items[i]);
    return s.result && collector->plan.variant ? suggest_next_step(&s, err) : RES_OK;
}
