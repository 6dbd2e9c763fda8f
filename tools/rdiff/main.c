/* rdiff: compares two sets of runs, and says which changes are more than noise. */
#include "rdiff/gate.h"
#include "rdiff/sides.h"

#include "common/grouping.h"
#include "common/outputs.h"
#include "support/output.h"
#include "support/text.h"

#include <math.h>

static const char *const format_names[] = {"text", "csv", "json", "markdown", "html", NULL};
static diff_output *const outputs[] = {diff_print_text, diff_print_csv, diff_print_json,
                                       diff_print_markdown, diff_print_html};

typedef struct request {
    diff diff;
    sides_request sides;
    size_t input_count;
    diff_output *print;
    const char *event;
    bool folds_inlines;
} request;

static const char *parse_gate(char *text, void *target)
{
    static const char *const names[] = {"rows", "memory", NULL};
    static const unsigned parts[] = {GATE_ROWS, GATE_MEMORY};
    cli_choice choice = {names};
    for (char *word; (word = strsep(&text, ","));) {
        const char *expected = cli_choose(word, &choice);
        if (text)
            text[-1] = ','; /* a refusal quotes all of it */
        if (expected)
            return expected;
        *(unsigned *)target |= parts[choice.chosen];
    }
    return NULL;
}

static void check_usage(const request *job)
{
    const sides_request *sides = &job->sides;
    if (job->input_count == 0)
        cli_usage_error("name the base and the new side");
    if (job->input_count > 2)
        cli_usage_error("each side is one file or folder; join several with rmerge");
    if (job->diff.is_series && (job->input_count == 2 || !sides->split_key || sides->base_value))
        cli_usage_error("--series takes one input and --split KEY, and no --base");
    if (job->input_count == 2 && (sides->split_key || sides->base_value))
        cli_usage_error("--split and --base take one input; join several with rmerge");
    if (job->input_count == 2 && res_text_equals(sides->paths[0], "-") &&
        res_text_equals(sides->paths[1], "-"))
        cli_usage_error("only one side can be standard input");
    if (job->diff.gate && isnan(job->diff.fail_above))
        cli_usage_error("--gate needs --fail-above");
    if (job->print == diff_print_html && terminal_is_output(sides->output))
        cli_usage_error("a page is no text for a terminal; name a file with -o");
    if (job->diff.by.by == RES_BY_RUN || job->diff.by.by == RES_BY_HOST)
        cli_usage_error("--by %s gives no rows to compare; try --split %s",
                        grouping_name(&job->diff.by), grouping_name(&job->diff.by));
}

static void parse_arguments(request *job, int argc, char **argv)
{
    diff *d = &job->diff;
    cli_choice format = {format_names};
    bool takes_totals = false;
    bool normalizes = false;
    const cli_option options[] = {
        {0, "split", "KEY", cli_text, &job->sides.split_key,
         "compare the groups of runs that differ in this\nlabel, host or command; of many, find "
         "the odd one"},
        {0, "series", NULL, cli_flag, &d->is_series,
         "take the groups in order, and find where each\nrow stepped"},
        {0, "base", "VALUE", cli_text, &job->sides.base_value,
         "the group that is the base (default: base, old,\nbefore or main, else the lower "
         "version)"},
        {0, "by", "KEY", grouping_parse, &d->by,
         "function (the default), module, line, thread,\nprocess, program, event, task or "
         "label:KEY"},
        {0, "event", "NAME", cli_text, &job->event,
         "compare only this event, or the exact elapsed,\ncpu-time or max-rss"},
        {0, "total", NULL, cli_flag, &takes_totals, "compare values with callees, not self values"},
        {0, "normalize", NULL, cli_flag, &normalizes,
         "compare shares; this hides a uniform slowdown"},
        {0, "no-inline", NULL, cli_flag, &job->folds_inlines,
         "charge inlined code to the function that holds it"},
        {0, "fail-above", "PERCENT", cli_percent, &d->fail_above,
         "exit 4 if elapsed or CPU time, or a row that holds\n1% of the first event, grew by more "
         "than PERCENT"},
        {0, "gate", "WHAT", parse_gate, &d->gate,
         "also fail on rows whose work only moved (rows),\nor on max-rss (memory)"},
        {'n', "top", "N", cli_count, &d->row_limit, "show the program and the N largest changes"},
        {0, "format", "FORMAT", cli_choose, &format,
         "text, csv, json, markdown or html\n(default: by the output's ending, else text)"},
        {'o', "output", "FILE", cli_text, &job->sides.output, "write to FILE"},
        {0}};
    const cli_section sections[] = {{"Options", options},
                                    input_section(&job->sides.source),
                                    input_filter_section(&job->sides.source),
                                    input_frames_section(&job->sides.source),
                                    {0}};
    const cli_program program = {
        "rdiff", "(BASE NEW | INPUT [--split KEY [--series]])",
        "Compares two sets of runs, each a profile of any format or a folder of them.\n"
        "With several runs a side, each row is slower, faster, same or inconclusive.",
        sections,
        "Examples:\n"
        "  rdiff before.res after.res\n"
        "  rcollect --repeat 10 --versus ./new -o ab.res ./old\n"
        "  rdiff ab.res --fail-above 5 --format markdown\n"
        "  rdiff fleet.res --split host --by module\n"
        "  rdiff nightly/ --split build --series\n"
        "\n"
        "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done with the intact part of\n"
        "an input, 4 --fail-above found a regression."};
    job->sides.paths = cli_parse(&program, argc, argv, &job->input_count);
    outputs_infer_format(&format, job->sides.output);
    job->print = outputs[format.chosen];
    d->flags = (takes_totals ? RES_COMPARE_TOTAL : 0) | (normalizes ? RES_COMPARE_NORMALIZE : 0);
    check_usage(job);
}

/* Tasks have exact durations, which beat what samples can say of them. Naming another event
 * compares the samples that were taken inside them. */
static res_status prefer_task_times(request *job, res_error *err)
{
    diff *d = &job->diff;
    if (!grouping_is_task(&d->by) ||
        (job->event && !res_text_equals(job->event, RES_TASK_TIME_EVENT)))
        return RES_OK;
    res_result *tasks;
    res_status status = res_result_of_tasks(d->result, &tasks, err);
    if (status != RES_OK)
        return status == RES_E_UNSUPPORTED ? RES_OK : status;
    res_result_close(d->result);
    d->result = tasks;
    job->event = RES_TASK_TIME_EVENT;
    return RES_OK;
}

static res_status run(request *job, res_error *err)
{
    RES_SCOPED(res_output_close) res_output output = {0};
    diff *d = &job->diff;
    /* A comparison leaves partial runs out side by side. */
    res_catalog_opts opts = {RES_SIZE(res_catalog_opts),
                             .flags = RES_CATALOG_KEEP_PARTIAL |
                                      (job->folds_inlines ? RES_CATALOG_NO_INLINE : 0)};
    RES_TRY(job->input_count == 2 ? sides_read_two(d, &job->sides, err)
                                  : sides_read_split(d, &job->sides, err));
    RES_TRY(prefer_task_times(job, err));
    RES_TRY(res_catalog_create(d->result, &opts, &d->catalog, err));
    RES_TRY(diff_compare(d, job->event, err));
    RES_TRY(gate_judge(d, err));
    RES_TRY(res_output_open(&output, job->sides.output, false, err));
    cli_clear_progress();
    /* Two inputs went through a merger, which tells of an empty side. */
    if (job->input_count == 1)
        input_remark_if_emptied(&job->sides.source, d->result);
    for (size_t i = 0; i < d->notes.count; i++)
        cli_remark("%s", d->notes.items[i]);
    RES_TRY(job->print(d, output.stream, err));
    return res_output_commit(&output, err);
}

int main(int argc, char **argv)
{
    request job = {.diff = {.by = {RES_SIZE(res_table_opts)}, .fail_above = NAN},
                   .sides.output = "-"};
    res_error err;
    parse_arguments(&job, argc, argv);
    res_status status = run(&job, &err);
    bool has_regressed = status == RES_OK && job.diff.failed_rows;
    if (has_regressed)
        gate_name_failures(&job.diff);
    diff_deinit(&job.diff);
    input_options_deinit(&job.sides.source);
    return has_regressed ? CLI_REGRESSION : input_exit_status(&job.sides.source, status, &err);
}
