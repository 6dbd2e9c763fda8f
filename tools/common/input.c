#include "common/input.h"

#include "common/start_range.h"
#include "support/handles.h"
#include "support/text.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void input_options_deinit(input_options *options)
{
    res_vec_deinit(&options->where);
    res_vec_deinit(&options->labels);
    frame_options_deinit(&options->frames);
}

static const char *parse_format(char *text, void *target, uint32_t ability)
{
    const char *names[32] = {0};
    const res_format *format;
    for (size_t i = 0, count = 0; (format = res_format_at(i)) && i + 1 < RES_COUNT_OF(names); i++) {
        if (format->flags & ability)
            names[count++] = format->name;
    }
    cli_choice choice = {names};
    const char *expected = cli_choose(text, &choice);
    *(const char **)target = names[choice.chosen];
    return expected;
}

static const char *parse_import_format(char *text, void *target)
{
    return parse_format(text, target, RES_FORMAT_IMPORTS);
}

const char *input_parse_export_format(char *text, void *target)
{
    return parse_format(text, target, RES_FORMAT_EXPORTS);
}

const char *input_describe_formats(uint32_t ability, const char *fallback,
                                   char help[INPUT_HELP_SIZE])
{
    char names[INPUT_HELP_SIZE] = "";
    const char *last = "";
    const res_format *format;
    for (size_t i = 0; (format = res_format_at(i)); i++) {
        if (!(format->flags & ability))
            continue;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", last);
        last = format->name;
    }
    snprintf(help, INPUT_HELP_SIZE, "%s or %s\n(default: %s)", names, last, fallback);
    return help;
}

static const char *parse_time_range(char *text, void *target)
{
    static const char expected[] = "FROM:TO in seconds, such as 2:5, 1.5: or :200ms";
    res_filter *filter = target;
    RES_AUTO_FREE char *from = strdup(text);
    char *to = from ? strpbrk(from, ":,-") : NULL;
    if (!to)
        return expected;
    *to++ = '\0';
    if ((*from && cli_seconds(from, &filter->from_ns)) || (*to && cli_seconds(to, &filter->to_ns)))
        return expected;
    return *to && filter->to_ns <= filter->from_ns ? "a range that ends after it starts" : NULL;
}

cli_section input_section(input_options *options)
{
    static cli_option kept[7];
    static char formats[INPUT_HELP_SIZE];
    const cli_option list[RES_COUNT_OF(kept)] = {
        {0, "from", "FORMAT", parse_import_format, &options->format,
         input_describe_formats(RES_FORMAT_IMPORTS, "recognised by content", formats)},
        {0, "symfs", "DIR", cli_text, &options->symfs, "look for the recorded binaries in DIR"},
        {0, "kallsyms", "FILE", cli_text, &options->kallsyms, "the recorded kernel's symbols"},
        {0, "debuginfod", NULL, cli_flag, &options->uses_debuginfod,
         "fetch binaries from $DEBUGINFOD_URLS"},
        {0, "fields", "NAME,...", cli_once, &options->fields,
         "keep these fields of perf.data's tracepoints as labels"},
        {0, "weight", "NAME[:UNIT]", cli_once, &options->weight,
         "add this field up as an event, as in size:bytes"}};
    return (cli_section){"Input", memcpy(kept, list, sizeof kept)};
}

cli_section input_filter_section(input_options *options)
{
    static cli_option kept[8];
    const cli_option list[RES_COUNT_OF(kept)] = {
        {0, "where", "KEY=VALUE", cli_pair, &options->where,
         "only runs with this label, host, run id or command"},
        {0, "started", "FROM..TO", start_range_parse, &options->filter,
         "only runs that began then, in UTC: 09:00..17:00 of\nevery day, or "
         "2026-03-01T14:00..2026-03-02"},
        {0, "process", "NAME|PID", cli_text, &options->filter.process, "only this process"},
        {0, "thread", "NAME|TID", cli_text, &options->filter.thread, "only this thread"},
        {0, "time", "FROM:TO", parse_time_range, &options->filter,
         "only these seconds of each run"},
        {0, "label", "KEY=VALUE", cli_pair, &options->labels, "only samples with this label"},
        {0, "function", "PATTERN", cli_text, &options->filter.function,
         "only stacks through a function of this name,\nor one that this regular expression "
         "finds"}};
    return (cli_section){"Filters", memcpy(kept, list, sizeof kept)};
}

cli_section input_frames_section(input_options *options)
{
    return frames_section(&options->frames, "Frames");
}

res_import_opts input_import_opts(const input_options *options, bool needs_timeline)
{
    const res_filter *filter = &options->filter;
    needs_timeline |= filter->from_ns || filter->to_ns || filter->thread || filter->process;
    return (res_import_opts){RES_SIZE(res_import_opts),
                             .flags = (needs_timeline ? 0 : RES_IMPORT_SUMS_ONLY) |
                                      (options->uses_debuginfod ? RES_IMPORT_DEBUGINFOD : 0),
                             .format = options->format,
                             .symfs = options->symfs,
                             .kallsyms = options->kallsyms,
                             .listener = cli_listener(),
                             .fields = options->fields,
                             .weight = options->weight};
}

bool input_picks_samples(const input_options *options)
{
    const res_filter *filter = &options->filter;
    return filter->thread || filter->process || filter->function || filter->from_ns ||
           filter->to_ns || options->labels.count;
}

const res_filter *input_filter(input_options *options)
{
    res_filter *filter = &options->filter;
    filter->struct_size = sizeof *filter;
    filter->where = options->where.items;
    filter->where_count = options->where.count;
    filter->labels = options->labels.items;
    filter->label_count = options->labels.count;
    bool picks_runs = filter->where_count || filter->started_from_ns || filter->started_to_ns;
    frames_fill_filter(&options->frames, filter);
    return picks_runs || frames_are_chosen(&options->frames) || input_picks_samples(options)
               ? filter
               : NULL;
}

res_status input_open_whole(input_options *options, const char *path, bool needs_timeline,
                            res_result **out, res_error *err)
{
    res_import_opts opts = input_import_opts(options, needs_timeline);
    res_status status = res_import_open(path, &opts, out, err);
    if (status == RES_OK && (res_result_flags(*out) & RES_RESULT_PARTIAL))
        options->has_met_partial_input = true;
    return status;
}

static bool has_samples(const res_result *result)
{
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(result, i)); i++) {
        size_t count = 0;
        for (uint32_t event = 0; event < res_run_event_count(run); event++) {
            res_run_sums(run, event, &count);
            if (count)
                return true;
        }
    }
    return false;
}

/* Whether any run has a label of this key, as opposed to its samples. */
static bool input_labels_runs(const res_result *result, const char *key)
{
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(result, i)); i++) {
        const res_run_info *info = res_run_get_info(run);
        for (size_t k = 0; k < info->label_count; k++) {
            if (res_text_equals(info->labels[k].key, key))
                return true;
        }
    }
    return false;
}

static bool is_all_hidden(const res_result *result)
{
    const res_function *only = res_result_function(result, 1);
    return only && res_text_equals(only->name, "[hidden]") &&
           res_result_location_count(result) == 2;
}

void input_remark_if_emptied(const input_options *options, const res_result *filtered)
{
    if (frames_are_chosen(&options->frames) && is_all_hidden(filtered))
        cli_remark("%s: every frame is hidden%s", res_result_name(filtered),
                   options->frames.shows_scripts
                       ? "; rcollect --runtimes records the names of a script's functions"
                       : "");
    if (!input_picks_samples(options) || has_samples(filtered))
        return;
    cli_remark("%s: no sample passes the filter", res_result_name(filtered));
    for (size_t i = 0; i < options->labels.count; i++) {
        res_pair label = options->labels.items[i];
        if (input_labels_runs(filtered, label.key))
            cli_remark("'%s' is a label of runs, not of samples: use --where %s=%s", label.key,
                       label.key, label.value);
    }
}

res_status input_open(input_options *options, const char *path, bool needs_timeline,
                      res_result **out, res_error *err)
{
    res_copy_opts copy_opts = {RES_SIZE(res_copy_opts), .filter = input_filter(options)};
    if (!copy_opts.filter)
        return input_open_whole(options, path, needs_timeline, out, err);

    RES_SCOPED(res_result_close_scoped) res_result *whole = NULL;
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    res_writer_opts opts = {RES_SIZE(res_writer_opts),
                            .flags = needs_timeline ? 0 : RES_WRITE_SUMS_ONLY};
    RES_TRY(input_open_whole(options, path, needs_timeline, &whole, err));
    RES_TRY(res_writer_create_in_memory(res_result_name(whole), &opts, &writer, err));
    RES_TRY(res_writer_copy(writer, whole, &copy_opts, err));
    RES_TRY(res_writer_take_result(writer, out, err));
    input_remark_if_emptied(options, *out);
    return RES_OK;
}

static bool identify(const char *path, int standard_fd, struct stat *status)
{
    return (res_text_equals(path, "-") ? fstat(standard_fd, status) : stat(path, status)) == 0 &&
           S_ISREG(status->st_mode);
}

res_status input_protect(const char *input, const char *output, res_error *err)
{
    struct stat in;
    struct stat out;
    if (identify(input, STDIN_FILENO, &in) && identify(output, STDOUT_FILENO, &out) &&
        in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        return res_fail(err, RES_E_INVALID,
                        "%s: an input is never overwritten; name another with -o",
                        res_text_equals(output, "-") ? input : output);
    return RES_OK;
}

int input_exit_status(const input_options *options, res_status status, const res_error *err)
{
    cli_clear_progress();
    if (status != RES_OK)
        return cli_fail(err);
    return options->has_met_partial_input ? CLI_PARTIAL : CLI_DONE;
}
