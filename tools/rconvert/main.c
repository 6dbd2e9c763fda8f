/* rconvert: turns a profile into another format. */
#include "common/code_store.h"
#include "common/input.h"
#include "common/outputs.h"
#include "common/terminal.h"

#include "support/arena.h"
#include "support/handles.h"
#include "support/output.h"
#include "support/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct conversion {
    input_options source;
    const char *input;
    const char *output;
    char *beside; /* the output, if we chose it */
    const char *format_name;
    const char *event;
    bool sums_runs;
    bool folds_inlines;
    bool embeds_code;
} conversion;

static void parse_arguments(conversion *job, int argc, char **argv)
{
    char formats[INPUT_HELP_SIZE];
    const cli_option options[] = {
        {'o', "output", "FILE", cli_text, &job->output,
         "where to write; - is standard output\n(default: beside the input)"},
        {0, "to", "FORMAT", input_parse_export_format, &job->format_name,
         input_describe_formats(RES_FORMAT_EXPORTS, "by the output's ending, else res", formats)},
        {0, "sum", NULL, cli_flag, &job->sums_runs, "write the sum of the runs, not their mean"},
        {0, "event", "NAME", cli_text, &job->event, "the event, for formats that hold only one"},
        {0, "no-inline", NULL, cli_flag, &job->folds_inlines,
         "charge inlined code to the function that holds it"},
        {0, "embed-code", NULL, cli_flag, &job->embeds_code,
         "res: store the machine code of hot functions"},
        {0}};
    const cli_section sections[] = {{"Output", options},
                                    input_section(&job->source),
                                    input_filter_section(&job->source),
                                    input_frames_section(&job->source),
                                    {0}};
    const cli_program program = {
        "rconvert", "INPUT [--to FORMAT] [-o OUTPUT]",
        "Converts a profile. Totals stay exact, or a remark says what was left out.", sections,
        "Examples:\n"
        "  rconvert run1.res --to pprof      # writes run1.pb.gz\n"
        "  rconvert perf.data                # writes perf.res, with names and unwound stacks\n"
        "  rconvert avg.res -o flame.svg\n"
        "\n"
        "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done with the intact part of the input."};
    size_t count;
    char **operands = cli_parse(&program, argc, argv, &count);
    if (count == 0)
        cli_usage_error("name the input");
    if (count > 1)
        cli_usage_error("one input at a time: name the output with -o, or join inputs with rmerge");
    job->input = operands[0];
}

static const res_writer_opts WRITER_OPTS = {RES_SIZE(res_writer_opts),
                                            .flags = RES_WRITE_SORT_LOCATIONS};

/* Needs no room for the time line, however long it is. */
static res_status stream_to_res(conversion *job, res_error *err)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    res_import_opts opts = input_import_opts(&job->source, true);
    RES_TRY(res_writer_create(job->output, &WRITER_OPTS, &writer, err));
    RES_TRY(res_import_into(writer, job->input, &opts, err));
    job->source.has_met_partial_input = res_writer_has_partial_run(writer);
    return res_writer_finish(writer, err);
}

static res_status copy_with_code(conversion *job, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    const res_import_opts opts = input_import_opts(&job->source, true);
    const res_copy_opts copy_opts = {RES_SIZE(res_copy_opts), .listener = opts.listener};
    RES_TRY(input_open(&job->source, job->input, true, &result, err));
    RES_TRY(res_writer_create(job->output, &WRITER_OPTS, &writer, err));
    RES_TRY(res_writer_copy(writer, result, &copy_opts, err));
    RES_TRY(code_embed(writer, result, &(code_origin){&opts}, &opts.listener, err));
    return res_writer_finish(writer, err);
}

static res_status print_safely(FILE *text, res_output *screen, res_error *err)
{
    RES_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    if (fseek(text, 0, SEEK_SET) != 0)
        return res_fail_errno(err, "%s: cannot write", screen->name);
    for (ssize_t size; (size = getline(&line, &capacity, text)) > 0;) {
        while (size && (line[size - 1] == '\n' || line[size - 1] == '\r'))
            line[--size] = '\0';
        RES_AUTO_FREE char *safe = terminal_safe_text(line);
        if (!safe)
            return res_fail_memory(err);
        fprintf(screen->stream, "%s\n", safe);
    }
    if (!feof(text))
        return res_fail_errno(err, "%s: cannot write", screen->name);
    return res_output_commit(screen, err);
}

/* Exports keep a name's own bytes, which a terminal would obey. So they go by way of a file. */
static res_status export_to_terminal(const res_result *result, const char *format, const char *path,
                                     const res_export_opts *opts, res_error *err)
{
    RES_SCOPED(res_output_close) res_output screen = {0};
    RES_TRY(res_output_open(&screen, path, false, err));
    RES_SCOPED(fclose_scoped) FILE *text = tmpfile();
    if (!text || dup2(fileno(text), STDOUT_FILENO) < 0)
        return res_fail_errno(err, "%s: cannot keep a temporary copy", screen.name);
    RES_TRY(res_export(result, format, "-", opts, err));
    return print_safely(text, &screen, err);
}

static res_status convert(conversion *job, const res_format *format, res_error *err)
{
    if (job->embeds_code)
        return copy_with_code(job, err);
    if (res_text_equals(format->name, "res") && !input_filter(&job->source))
        return stream_to_res(job, err);

    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_TRY(
        input_open(&job->source, job->input, format->flags & RES_FORMAT_TIMELINE, &result, err));
    res_export_opts opts = {RES_SIZE(res_export_opts),
                            .flags = (job->sums_runs ? RES_EXPORT_SUM : 0) |
                                     (job->folds_inlines ? RES_EXPORT_NO_INLINE : 0),
                            .event = job->event, .listener = cli_listener()};
    if (terminal_is_output(job->output))
        return export_to_terminal(result, format->name, job->output, &opts, err);
    return res_export(result, format->name, job->output, &opts, err);
}

/* A second name keeps the file's contents when the output takes its place. */
static res_status convert_and_keep_old(conversion *job, const res_format *format, res_error *err)
{
    RES_SCOPED(res_arena_deinit) res_arena names = {0};
    const char *path = job->output;
    const char *held = res_arena_printf(&names, "%s.%d.old", path, getpid());
    const char *old = res_arena_printf(&names, "%s.old", path);
    if (!held || !old)
        return res_fail_memory(err);
    RES_TRY(input_protect(job->input, old, err));
    if (linkat(AT_FDCWD, path, AT_FDCWD, held, AT_SYMLINK_FOLLOW) != 0)
        return res_fail_errno(err, "%s: -o must name it, since it cannot be kept as %s", path, old);
    res_status status = convert(job, format, err);
    if (status == RES_OK)
        cli_remark("kept the previous %s as %s", path, rename(held, old) == 0 ? old : held);
    else
        unlink(held);
    return status;
}

/* Formats share endings: the Firefox Profiler's .json is also that of hyperfine. */
static bool is_profile(const char *path)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    res_import_opts opts = {RES_SIZE(res_import_opts), .flags = RES_IMPORT_SUMS_ONLY};
    return res_import_open(path, &opts, &result, NULL) != RES_E_FORMAT;
}

static res_status run(conversion *job, const res_format *format, res_error *err)
{
    if (!job->output && !res_text_equals(job->input, "-"))
        RES_TRY(outputs_name_beside(job->input, format->extension, &job->beside, err));
    if (!job->output)
        job->output = job->beside ? job->beside : "-";
    if ((format->flags & RES_FORMAT_BINARY) && terminal_is_output(job->output))
        cli_usage_error("%s is no text for a terminal; name a file with -o", format->name);
    RES_TRY(input_protect(job->input, job->output, err));
    /* Converting there and back arrives at the name of the original, which holds more. */
    struct stat status;
    bool keeps_old = job->beside && stat(job->beside, &status) == 0 && S_ISREG(status.st_mode) &&
                     ((format->flags & RES_FORMAT_IMPORTS) || is_profile(job->beside));
    RES_TRY(keeps_old ? convert_and_keep_old(job, format, err) : convert(job, format, err));
    if (job->beside)
        cli_remark("wrote %s", job->beside);
    else if (!job->format_name && !res_format_for_path(job->output, NULL) &&
             strchr(res_base_name(job->output), '.'))
        cli_remark("wrote %s as a .res file; --to names another format", job->output);
    return RES_OK;
}

static const res_format *choose_format(const conversion *job)
{
    const res_format *by_ending = job->output ? res_format_for_path(job->output, NULL) : NULL;
    const res_format *format = job->format_name || !by_ending
                                   ? res_format_find(job->format_name ? job->format_name : "res")
                                   : by_ending;
    if (res_text_equals(format->name, "res") &&
        (job->sums_runs || job->event || job->folds_inlines))
        cli_usage_error("a .res file keeps every run, event and frame, so --sum, --event and "
                        "--no-inline need another format");
    if (!res_text_equals(format->name, "res") && job->embeds_code)
        cli_usage_error("only a .res file holds code, so --embed-code does not go with %s",
                        format->name);
    if (res_text_equals(format->name, "csv") && job->event)
        cli_usage_error("the table keeps every event, so --event needs another format");
    return format;
}

int main(int argc, char **argv)
{
    conversion job = {0};
    res_error err;
    parse_arguments(&job, argc, argv);
    res_status status = run(&job, choose_format(&job), &err);
    input_options_deinit(&job.source);
    free(job.beside);
    return input_exit_status(&job.source, status, &err);
}
