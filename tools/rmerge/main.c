/* rmerge: joins the runs of many profiles in one result. */
#include "common/input_list.h"
#include "common/terminal.h"
#include "rmerge/listing.h"

#include "support/handles.h"
#include "support/text.h"

#include <inttypes.h>

enum { LIST_FILES, LIST_RUNS };

typedef struct merge {
    input_options source;
    inputs inputs;
    cli_words lists;
    const char *collapse;
    cli_choice listing;
    char **operands;
} merge;

static void parse_arguments(merge *job, int argc, char **argv)
{
    static const char *const listings[] = {[LIST_FILES] = "files", [LIST_RUNS] = "runs", NULL};
    job->listing.names = listings;
    const cli_option options[] = {
        {'o', "output", "FILE", cli_text, &job->inputs.output, "the .res file to write"},
        {0, "files-from", "LIST", cli_word, &job->lists,
         "read more inputs from LIST, one to a line"},
        {0, "collapse", "KEY", cli_text, &job->collapse,
         "keep one summed run per host or value of a label;\nKEY,KEY for several, all for one run"},
        {0, "skip-bad", NULL, cli_flag, &job->inputs.skips_bad,
         "name unreadable inputs, and go on without them"},
        {0, "list", "WHAT", cli_choose, &job->listing,
         "merge nothing, but print the inputs as CSV:\nfiles, or runs with each input's state"},
        {0}};
    const cli_section sections[] = {{"Options", options},
                                    input_section(&job->source),
                                    input_filter_section(&job->source),
                                    input_frames_section(&job->source),
                                    {0}};
    const cli_program program = {
        "rmerge", "-o OUTPUT INPUT...",
        "Joins the runs of profiles, or of folders of them, in one result. Each run keeps its\n"
        "exact sums, so reports give means with their intervals. Time lines are dropped.",
        sections,
        "Examples:\n"
        "  rmerge -o avg.res run1.res run2.res run3.res\n"
        "  rmerge -o fleet.res --collapse host --skip-bad profiles/\n"
        "\n"
        "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done with the intact part of the inputs."};
    size_t count;
    job->operands = cli_parse(&program, argc, argv, &count);
    const char *output = job->inputs.output;
    if (!output && !job->listing.is_given)
        cli_usage_error("name the output with -o");
    if (count == 0 && job->lists.count == 0)
        cli_usage_error("name the inputs");
    bool hides_frames = frames_are_chosen(&job->source.frames);
    if (job->listing.is_given &&
        (job->source.where.count || input_picks_samples(&job->source) || hides_frames))
        cli_usage_error("--list takes no filter but --started");
    if (!output)
        return;
    if (terminal_is_output(output))
        cli_usage_error("a result is no text for a terminal; name a file with -o");
    const res_format *format = res_format_for_path(output, NULL);
    if (format && !res_text_equals(format->name, "res"))
        cli_usage_error("%s would be a .res file; merge first, then rconvert --to %s", output,
                        format->name);
}

static res_status write_merged(merge *job, res_error *err)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    uint64_t run_count;
    RES_TRY(res_writer_create(job->inputs.output, NULL, &writer, err));
    RES_TRY(inputs_merge(&job->inputs, &job->source, job->collapse, writer, &run_count, err));
    RES_TRY(res_writer_finish(writer, err));
    size_t read_count = job->inputs.paths.count - job->inputs.skipped;
    if (job->inputs.skipped)
        cli_remark("skipped %zu of %zu inputs", job->inputs.skipped, job->inputs.paths.count);
    cli_remark("merged %" PRIu64 " run%s from %zu input%s into %s", run_count,
               res_plural(run_count), read_count, res_plural(read_count), job->inputs.output);
    return RES_OK;
}

static res_status run(merge *job, res_error *err)
{
    for (char **operand = job->operands; *operand; operand++)
        RES_TRY(inputs_add(&job->inputs, *operand, err));
    for (size_t i = 0; i < job->lists.count; i++)
        RES_TRY(inputs_add_listed(&job->inputs, job->lists.items[i], err));
    if (!job->listing.is_given)
        return write_merged(job, err);
    return job->listing.chosen == LIST_FILES ? listing_print_files(&job->inputs, err)
                                             : listing_print_runs(&job->inputs, &job->source, err);
}

int main(int argc, char **argv)
{
    merge job = {0};
    res_error err;
    parse_arguments(&job, argc, argv);
    res_status status = run(&job, &err);
    inputs_deinit(&job.inputs);
    res_vec_deinit(&job.lists);
    input_options_deinit(&job.source);
    return input_exit_status(&job.source, status, &err);
}
