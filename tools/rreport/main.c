/* rreport: shows one view of a profile. */
#include "rreport/report.h"

#include "common/grouping.h"
#include "common/outputs.h"
#include "support/event_choice.h"
#include "support/handles.h"
#include "support/output.h"
#include "support/properties.h"
#include "support/text.h"

#include <sys/stat.h>
#include <unistd.h>

#define TABLE_FORMATS (1U << FORMAT_TEXT | 1U << FORMAT_CSV | 1U << FORMAT_JSON)

/* The options that only some views take. */
enum {
    TAKES_EVENT = 1 << 0,
    TAKES_SUM = 1 << 1,
    TAKES_NO_INLINE = 1 << 2,
    TAKES_BY = 1 << 3,
    TAKES_TOP = 1 << 4,
    TAKES_PRUNING = 1 << 5,
    TAKES_SOURCE_DIR = 1 << 6,
    TAKES_EMBED_SOURCE = 1 << 7,
    TAKES_FILTERS = 1 << 8,
    TAKES_SYMBOLS = 1 << 9,
    TAKES_ANALYSIS = 1 << 10,
    TAKES_SORT = 1 << 11,
    TAKES_TOTAL = 1 << 12,
    TAKES_INPUT = TAKES_EVENT | TAKES_FILTERS | TAKES_SYMBOLS,
    TAKES_COMMON = TAKES_INPUT | TAKES_SUM | TAKES_NO_INLINE,
    TAKES_ROWS = TAKES_COMMON | TAKES_BY | TAKES_TOP | TAKES_SORT
};

typedef struct view {
    const char *name;
    report_view *show; /* NULL for verify */
    unsigned formats;  /* a bit for each report_format */
    unsigned options;  /* TAKES_* */
    bool needs_timeline;
} view;

/* The first is the default. */
static const view views[] = {
    {"summary", report_summary, TABLE_FORMATS | 1U << FORMAT_XML, TAKES_COMMON | TAKES_TOP, true},
    {"hotspots", report_hotspots, TABLE_FORMATS, TAKES_ROWS, true},
    {"top-down", report_top_down, TABLE_FORMATS, TAKES_COMMON | TAKES_PRUNING},
    {"bottom-up", report_bottom_up, TABLE_FORMATS, TAKES_COMMON | TAKES_PRUNING},
    {"callers", report_callers, TABLE_FORMATS, TAKES_ROWS, true},
    {"callees", report_callees, TABLE_FORMATS, TAKES_ROWS, true},
    {"source", report_source, TABLE_FORMATS, TAKES_COMMON | TAKES_SOURCE_DIR | TAKES_ANALYSIS},
    {"assembly", report_assembly, TABLE_FORMATS, TAKES_COMMON},
    {"metrics", report_metrics, TABLE_FORMATS,
     (TAKES_COMMON & ~TAKES_EVENT) | TAKES_BY | TAKES_TOP | TAKES_ANALYSIS | TAKES_TOTAL},
    {"memory", report_memory, TABLE_FORMATS, (TAKES_COMMON & ~TAKES_EVENT) | TAKES_BY | TAKES_TOP},
    {"tasks", report_tasks, TABLE_FORMATS, TAKES_FILTERS | TAKES_SUM | TAKES_BY | TAKES_TOP},
    {"runs", report_runs, TABLE_FORMATS, TAKES_INPUT | TAKES_SUM},
    {"html", report_html, 0, TAKES_COMMON | TAKES_SOURCE_DIR | TAKES_EMBED_SOURCE, true},
    {"verify", NULL, TABLE_FORMATS},
};

static const char description[] =
    "Shows a profile of any format. Self is a function's own time, and leaves its\n"
    "callees out. Total includes them.\n"
    "\n"
    "Views:\n"
    "  summary     times, top hotspots, CPU utilization, data quality (the default)\n"
    "  hotspots    where the time goes, by function or another key\n"
    "  top-down    the call tree: each function above its callees\n"
    "  bottom-up   each function's self time, split among its callers\n"
    "  callers     who calls --function NAME, over all its call sites\n"
    "  callees     what --function NAME calls, over all its call sites\n"
    "  source      the time of each line of --function NAME, or of the hottest one\n"
    "  assembly    the same for each of its instructions\n"
    "  metrics     IPC, top-down shares, cache misses and more, from counters\n"
    "  memory      the caches or memory that served loads, and how long they waited\n"
    "  tasks       counts and durations of the tasks that the program marked\n"
    "  runs        the runs of a merged result, with outliers marked\n"
    "  html        one page with most of these, for a browser\n"
    "  verify      checks a file, and says where it is damaged";

static const char epilogue[] =
    "Examples:\n"
    "  rreport result.res\n"
    "  rreport hotspots perf.data --by module --format csv\n"
    "  rreport bottom-up result.res --thread worker --threshold 2\n"
    "  rreport source result.res --function multiply\n"
    "\n"
    "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done with the intact part of\n"
    "a damaged or unfinished input.";

static const char *const format_names[] = {"text", "csv", "json", "xml", NULL};
static const char *const sort_names[] = {"self", "total", NULL};

typedef struct request {
    report report;
    input_options source;
    const view *view;
    const char *input;
    const char *output;
    char *page_path; /* the output, if we chose it */
    const char *event;
    cli_choice sort;
    bool embeds_source;
} request;

/* ---- Arguments ---- */

static const view *find_view(const char *name)
{
    for (size_t i = 0; i < RES_COUNT_OF(views); i++) {
        if (strcasecmp(views[i].name, name) == 0)
            return &views[i];
    }
    return NULL;
}

typedef struct view_list {
    char text[256];
} view_list;

/* The views that take all of these options. */
static view_list list_views(unsigned options)
{
    view_list list = {""};
    for (size_t i = 0; i < RES_COUNT_OF(views); i++) {
        size_t used = strlen(list.text);
        if ((views[i].options & options) == options)
            snprintf(list.text + used, sizeof list.text - used, "%s%s", used ? ", " : "",
                     views[i].name);
    }
    return list;
}

static bool names_page(const request *job)
{
    return job->output && outputs_has_ending(job->output, "html");
}

static void take_operands(request *job, char **operands, size_t count)
{
    job->view = count ? find_view(operands[0]) : NULL;
    if (count == 0 || (count == 1 && job->view))
        cli_usage_error("name the input");
    if (count > 1 && !job->view && access(operands[0], F_OK) != 0)
        cli_usage_error("there is no view '%s'; there are %s", operands[0], list_views(0).text);
    if (count == 2 && !job->view && find_view(operands[1]))
        cli_usage_error("the view comes first: rreport %s %s", operands[1], operands[0]);
    if (count > (job->view ? 2U : 1U))
        cli_usage_error("a report takes one input; join several with rmerge");
    if (!job->view)
        job->view = names_page(job) ? find_view("html") : &views[0];
    job->input = operands[count - 1];
}

static void refuse_unused_options(request *job)
{
    const report *r = &job->report;
    const input_options *source = &job->source;
    const struct {
        bool is_given;
        unsigned option;
        const char *name;
    } options[] = {{job->event, TAKES_EVENT, "--event"},
                   {r->sums_runs, TAKES_SUM, "--sum"},
                   {r->folds_inlines, TAKES_NO_INLINE, "--no-inline"},
                   {r->by.struct_size, TAKES_BY, "--by"},
                   {r->row_limit, TAKES_TOP, "--top"},
                   {job->sort.is_given, TAKES_SORT, "--sort"},
                   {r->threshold_percent >= 0, TAKES_PRUNING, "--threshold"},
                   {r->depth_limit, TAKES_PRUNING, "--depth"},
                   {r->source_dirs.count, TAKES_SOURCE_DIR, "--source-dir"},
                   {job->embeds_source, TAKES_EMBED_SOURCE, "--embed-source"},
                   {r->analysis, TAKES_ANALYSIS, "--analysis"},
                   {r->variant, TAKES_ANALYSIS, "--variant"},
                   {r->core, TAKES_ANALYSIS, "--core"},
                   {r->includes_callees, TAKES_TOTAL, "--total"},
                   {input_filter(&job->source), TAKES_FILTERS, "a filter"},
                   {source->symfs, TAKES_SYMBOLS, "--symfs"},
                   {source->fields, TAKES_SYMBOLS, "--fields"},
                   {source->weight, TAKES_SYMBOLS, "--weight"},
                   {source->kallsyms, TAKES_SYMBOLS, "--kallsyms"},
                   {source->uses_debuginfod, TAKES_SYMBOLS, "--debuginfod"}};
    for (size_t i = 0; i < RES_COUNT_OF(options); i++) {
        if (options[i].is_given && !(job->view->options & options[i].option))
            cli_usage_error("%s has no use for %s, which is for %s", job->view->name,
                            options[i].name, list_views(options[i].option).text);
    }
}

static void settle_options(request *job, cli_choice format)
{
    report *r = &job->report;
    res_filter *filter = &job->source.filter;
    if (!format.is_given && names_page(job) && job->view->show != report_html)
        cli_usage_error("%s has no html format; rreport html writes a page", job->view->name);
    outputs_infer_format(&format, job->output);
    r->format = (report_format)format.chosen;
    if (format.is_given && !(job->view->formats & 1U << r->format))
        cli_usage_error("%s has no %s format", job->view->name, format_names[r->format]);
    refuse_unused_options(job);
    if (r->threshold_percent > 100)
        cli_usage_error("--threshold takes a percentage up to 100");
    if (job->view->show == report_tasks && r->by.by != RES_BY_THREAD && r->by.struct_size)
        cli_usage_error("tasks takes only --by thread");
    if (job->view->show == report_memory && !grouping_has_function(&r->by))
        cli_usage_error("memory takes only --by function or line");
    bool shows_calls = job->view->show == report_callers || job->view->show == report_callees;
    if (shows_calls && !grouping_is_code(&r->by))
        cli_usage_error("%s takes only --by function, module or line", job->view->name);
    if (job->sort.is_given && r->by.by == RES_BY_EVENT)
        cli_usage_error("--by event has no use for --sort");
    r->sorts_by_total =
        job->sort.is_given ? res_text_equals(sort_names[job->sort.chosen], "total") : shows_calls;
    if (job->view->show == report_source || job->view->show == report_assembly || shows_calls)
        r->function = RES_TAKE(filter->function);
    r->by.struct_size = sizeof r->by;
    r->reads_source =
        job->view->show == report_source || job->embeds_source || r->source_dirs.count;
    r->picks_samples = input_picks_samples(&job->source);
    r->picks_threads = filter->thread || filter->process;
    r->has_one_event = job->event != NULL;
}

static void parse_arguments(request *job, int argc, char **argv)
{
    report *r = &job->report;
    cli_choice format = {format_names};
    const cli_option options[] = {
        {0, "event", "NAME", cli_text, &job->event, "show this event"},
        {0, "sum", NULL, cli_flag, &r->sums_runs, "show the sum of the runs, not their mean"},
        {0, "no-inline", NULL, cli_flag, &r->folds_inlines,
         "charge inlined code to the function that holds it"},
        {0, "format", "FORMAT", cli_choose, &format,
         "text, csv, json; for summary, xml\n(default: by the output's ending, else text)"},
        {'o', "output", "FILE", cli_text, &job->output, "write to FILE"},
        {0}};
    const cli_option view_options[] = {
        {0, "by", "KEY", grouping_parse, &r->by,
         "hotspots, metrics: function (the default), module,\n"
         "line, thread, process, program, run, host, event,\n"
         "task or label:KEY; callers, callees: the first\n"
         "three; memory: function or line; tasks: thread"},
        {'n', "top", "N", cli_count, &r->row_limit,
         "summary, hotspots, callers, callees, metrics,\nmemory, tasks: show N rows"},
        {0, "sort", "FIGURE", cli_choose, &job->sort,
         "hotspots, callers, callees: self or total\n(default: self for hotspots, else total)"},
        {0, "threshold", "PERCENT", cli_percent, &r->threshold_percent,
         "trees: hide what holds less than this share\n(default: 0.5 in text, else 0)"},
        {0, "depth", "N", cli_count, &r->depth_limit, "trees: show N levels"},
        {0, "analysis", "NAME", cli_text, &r->analysis,
         "metrics, source: hotspots, snapshot, uarch, memory\nor FILE.xml"},
        {0, "variant", "NAME", cli_text, &r->variant,
         "metrics, source: the formulas of this kind of CPU"},
        {0, "core", "PMU", cli_text, &r->core,
         "metrics, source: one kind of core, such as cpu_atom"},
        {0, "total", NULL, cli_flag, &r->includes_callees, "metrics: include each row's callees"},
        {0, "source-dir", "DIR", cli_word, &r->source_dirs,
         "source, html: look for moved source files in DIR"},
        {0, "embed-source", NULL, cli_flag, &job->embeds_source,
         "html: put source files from this machine in the page"},
        {0}};
    const cli_section sections[] = {{"Options", options},
                                    {"For some views", view_options},
                                    input_section(&job->source),
                                    input_filter_section(&job->source),
                                    input_frames_section(&job->source),
                                    {0}};
    const cli_program program = {"rreport", "[VIEW] INPUT", description, sections, epilogue};
    size_t count;
    char **operands = cli_parse(&program, argc, argv, &count);
    take_operands(job, operands, count);
    settle_options(job, format);
}

/* ---- Running ---- */

/* A page is of no use on a terminal, so there it goes beside the input. */
static res_status choose_output(request *job, res_error *err)
{
    if (job->output)
        return RES_OK;
    job->output = "-";
    if (job->view->show != report_html || !isatty(STDOUT_FILENO))
        return RES_OK;
    const char *input = res_text_equals(job->input, "-") ? "report" : job->input;
    RES_TRY(outputs_name_beside(input, ".html", &job->page_path, err));
    job->output = job->page_path;
    return RES_OK;
}

static res_status check_source_dirs(const report *r, res_error *err)
{
    for (size_t i = 0; i < r->source_dirs.count; i++) {
        const char *path = r->source_dirs.items[i];
        struct stat status;
        if (stat(path, &status) != 0)
            return res_fail_errno(err, "%s: cannot look for source there", path);
        if (!S_ISDIR(status.st_mode))
            return res_fail(err, RES_E_INVALID, "%s: --source-dir takes a folder", path);
    }
    return RES_OK;
}

static void warn_of_mixed_sides(const request *job, const report *r)
{
    bool keeps_runs_apart =
        job->view->show == report_runs || r->by.by == RES_BY_RUN ||
        (r->by.by == RES_BY_LABEL && res_text_equals(r->by.label, RES_LABEL_SIDE));
    if (!keeps_runs_apart && report_mixes_sides(r))
        cli_remark("warning: the figures mix side=base and side=new; --where side=new picks one, "
                   "and rdiff compares them");
}

static res_status show_view(request *job, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_SCOPED(res_catalog_destroy_scoped) res_catalog *catalog = NULL;
    res_catalog_opts opts = {RES_SIZE(res_catalog_opts),
                             .flags = (job->report.folds_inlines ? RES_CATALOG_NO_INLINE : 0) |
                                      (job->report.sums_runs ? RES_CATALOG_NO_FILLERS : 0),
                             .listener = cli_listener()};
    report r = job->report;
    RES_TRY(check_source_dirs(&r, err));
    RES_TRY(input_open(&job->source, job->input, job->view->needs_timeline, &result, err));
    RES_TRY(res_catalog_create(result, &opts, &catalog, err));
    RES_TRY(res_choose_event(catalog, job->event, &r.event, err));
    cli_clear_progress();
    r.result = result;
    r.catalog = catalog;
    r.input = &job->source;
    warn_of_mixed_sides(job, &r);
    return job->view->show(&r, err);
}

static res_status run(request *job, res_error *err)
{
    RES_SCOPED(res_output_close) res_output output = {0};
    RES_TRY(choose_output(job, err));
    RES_TRY(input_protect(job->input, job->output, err));
    RES_TRY(res_output_open(&output, job->output, false, err));
    job->report.out = output.stream;
    RES_TRY(job->view->show ? show_view(job, err)
                            : report_verify(&job->report, &job->source, job->input, err));
    RES_TRY(res_output_commit(&output, err));
    if (job->page_path)
        cli_remark("wrote %s", job->page_path);
    return RES_OK;
}

int main(int argc, char **argv)
{
    request job = {.report.threshold_percent = -1, .sort = {sort_names}};
    res_error err;
    parse_arguments(&job, argc, argv);
    res_status status = run(&job, &err);
    input_options_deinit(&job.source);
    res_vec_deinit(&job.report.source_dirs);
    free(job.page_path);
    return input_exit_status(&job.source, status, &err);
}
