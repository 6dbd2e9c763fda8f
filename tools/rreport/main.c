/* rreport: shows one view of a profile. */
#include "rreport/report.h"

#include "common/grouping.h"
#include "common/source.h"
#include "support/handles.h"
#include "support/output.h"
#include "support/text.h"

#define TABLE_FORMATS (1U << FORMAT_TEXT | 1U << FORMAT_CSV | 1U << FORMAT_JSON)

typedef struct view {
    const char *name;
    report_view *show;
    unsigned formats; /* a bit for each report_format */
    bool needs_timeline;
} view;

/* The first is the default. */
static const view views[] = {
    {"hotspots", report_hotspots, TABLE_FORMATS, false},
};

static const char *const format_names[] = {"text", "csv", "json", "xml", NULL};

typedef struct request {
    report report;
    source_options source;
    const view *view;
    const char *input;
    const char *output;
    const char *event;
    bool folds_inlines;
} request;

static const view *find_view(const char *name)
{
    for (size_t i = 0; i < RES_COUNT_OF(views); i++) {
        if (res_text_equals(views[i].name, name))
            return &views[i];
    }
    return NULL;
}

static void take_operands(request *job, char **operands, size_t count)
{
    job->view = count ? find_view(operands[0]) : NULL;
    if (count == 0 || (count == 1 && job->view))
        cli_usage_error("name the input");
    if (count > 2 || (count == 2 && !job->view))
        cli_usage_error(job->view ? "%s takes one input; join several with rmerge"
                                  : "there is no view '%s'",
                        operands[0]);
    job->view = job->view ? job->view : &views[0];
    job->input = operands[count - 1];
}

static void parse_arguments(request *job, int argc, char **argv)
{
    report *r = &job->report;
    cli_choice format = {format_names};
    const cli_option options[] = {
        {0, "by", "KEY", grouping_parse, &r->by,
         "function (the default), module, line, thread,\nprocess, run, host, event, task or "
         "label:KEY"},
        {0, "event", "NAME", cli_text, &job->event, "show this event"},
        {0, "sum", NULL, cli_flag, &r->sums_runs, "show the sum of the runs, not their mean"},
        {0, "no-inline", NULL, cli_flag, &job->folds_inlines,
         "charge inlined code to the function that holds it"},
        {'n', "top", "N", cli_count, &r->row_limit, "show the first N rows"},
        {0, "format", "FORMAT", cli_choose, &format, "text (the default), csv or json"},
        {'o', "output", "FILE", cli_text, &job->output, "write to FILE"},
        {0}};
    const cli_section sections[] = {{"Options", options},
                                    source_input_section(&job->source),
                                    source_filter_section(&job->source),
                                    {0}};
    const cli_program program = {
        "rreport", "[VIEW] INPUT",
        "Shows a profile of any format. Self leaves callees out; total includes them.\n"
        "\n"
        "Views:\n"
        "  hotspots    where the time goes",
        sections,
        "Examples:\n"
        "  rreport hotspots avg.res\n"
        "  rreport hotspots perf.data --by module --format csv\n"
        "\n"
        "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done with the intact part of the input."};
    size_t count;
    char **operands = cli_parse(&program, argc, argv, &count);
    take_operands(job, operands, count);
    r->format = (report_format)format.chosen;
    if (!(job->view->formats & 1U << r->format))
        cli_usage_error("%s has no %s format", job->view->name, format_names[r->format]);
}

static res_status run(request *job, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_SCOPED(res_catalog_destroy_scoped) res_catalog *catalog = NULL;
    RES_SCOPED(res_output_close) res_output output = {0};
    res_catalog_opts opts = {RES_INIT(res_catalog_opts),
                             .flags = job->folds_inlines ? RES_CATALOG_NO_INLINE : 0,
                             .listener = cli_listener()};
    report *r = &job->report;
    RES_TRY(source_protect(job->input, job->output, err));
    RES_TRY(source_open(&job->source, job->input, job->view->needs_timeline, &result, err));
    RES_TRY(res_catalog_create(result, &opts, &catalog, err));
    RES_TRY(source_find_event(catalog, job->event, &r->event, err));
    RES_TRY(res_output_open(&output, job->output, false, err));
    cli_clear_progress();
    r->result = result;
    r->catalog = catalog;
    r->has_one_event = job->event != NULL;
    r->out = output.stream;
    RES_TRY(job->view->show(r, err));
    return res_output_commit(&output, err);
}

int main(int argc, char **argv)
{
    request job = {.output = "-", .report.by = {RES_INIT(res_table_opts)}};
    res_error err;
    parse_arguments(&job, argc, argv);
    res_status status = run(&job, &err);
    source_options_deinit(&job.source);
    return source_exit_status(&job.source, status, &err);
}
