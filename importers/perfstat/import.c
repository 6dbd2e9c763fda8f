/* The output of `perf stat`, as whole-run counters. */
#include "format_support/importer.h"

#include "importers/perfstat/forms.h"
#include "support/text.h"

RES_DECLARE_IMPORTER(perfstat);

enum { SEARCHED_BYTES = 64 << 10 };

/* perf stat shares standard error with the program, so its own lines may come last. */
static bool has_at_an_end(const res_input *input, bool (*is_form)(res_slice))
{
    const char *start = (const char *)input->bytes;
    const char *end = start + input->size;
    size_t size = input->size < SEARCHED_BYTES ? input->size : SEARCHED_BYTES;
    return is_form((res_slice){start, start + size}) || is_form((res_slice){end - size, end});
}

bool res_perfstat_recognise(const res_input *input)
{
    res_lines lines = res_lines_of(input);
    return (res_lines_next_in_head(&lines) &&
            res_slice_starts_with(res_lines_slice(&lines), RES_STAT_RUN_START)) ||
           has_at_an_end(input, res_stat_is_aligned) || has_at_an_end(input, res_stat_is_json) ||
           res_stat_is_separated(input);
}

res_status res_perfstat_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(res_stat_runs_deinit) res_stat_runs runs = {input, writer,
                                                           .next_id = res_input_run_id(input)};

    if (has_at_an_end(input, res_stat_is_json))
        RES_TRY(res_stat_read_json(&runs, err));
    else if (has_at_an_end(input, res_stat_is_aligned) && !res_stat_is_separated(input))
        RES_TRY(res_stat_read_aligned(&runs, err));
    else
        RES_TRY(res_stat_read_separated(&runs, err));
    RES_TRY(res_stat_end_run(&runs, err));
    if (!runs.run_count)
        return res_fail(err, RES_E_CORRUPT, "%s: holds no counts", input->name);
    if (runs.skipped)
        res_remark(&input->opts.listener,
                   "%s: skipped %" PRIu64 " line%s above or among the counts", input->name,
                   runs.skipped, res_plural(runs.skipped));
    res_remark_rounded(&input->opts.listener, input->name, runs.rounded);
    return RES_OK;
}
