/* Merges results into a writer: drops repeated runs, checks that the others belong together, and
 * copies or collapses them. */
#include "merge/collapse.h"
#include "merge/compatibility.h"
#include "merge/seen_runs.h"

#include "support/handles.h"

struct res_merger {
    res_writer *writer;
    res_merger_opts opts;
    res_filter filter; /* in this release's size */
    res_seen_runs seen_runs;
    res_compatibility compatibility;
    res_collapser *collapser; /* NULL unless runs collapse */
    bool picks_samples;
    bool has_copied_any;
    bool is_finished;
};

res_status res_merger_create(res_writer *writer, const res_merger_opts *opts, res_merger **out,
                             res_error *err)
{
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    RES_TRY(res_allocate(&merger, 1, err));
    RES_TRY(res_struct_copy(&merger->opts, sizeof merger->opts, opts, err));
    RES_TRY(res_flags_check(merger->opts.flags, 0, err));
    RES_TRY(res_filter_copy(&merger->filter, merger->opts.filter, err));
    merger->writer = writer;
    if (merger->opts.collapse)
        RES_TRY(res_collapser_create(writer, merger->opts.collapse, &merger->collapser, err));
    *out = RES_TAKE(merger);
    return RES_OK;
}

void res_merger_destroy(res_merger *merger)
{
    if (!merger)
        return;
    res_seen_runs_deinit(&merger->seen_runs);
    res_compatibility_deinit(&merger->compatibility);
    res_collapser_destroy(merger->collapser);
    free(merger);
}

static res_status add_runs(res_merger *merger, const res_result *source, res_error *err)
{
    RES_SCOPED(res_copier_deinit) res_copier copier = {0};
    RES_SCOPED(res_module_survey_destroy_scoped) res_module_survey *survey = NULL;
    res_copy_opts copy_opts = {RES_SIZE(res_copy_opts), .filter = &merger->filter,
                               .listener = merger->opts.listener};
    RES_TRY(res_copier_init(&copier, merger->writer, source, &copy_opts, err));
    if (merger->collapser)
        RES_TRY(res_module_survey_create(source, &survey, err));
    RES_TRY(res_seen_runs_enter(&merger->seen_runs, source, err));
    res_compatibility_enter(&merger->compatibility);
    for (uint32_t i = 0; i < source->runs.count; i++) {
        const res_run *run = source->runs.items[i];
        bool is_new;
        if (!res_selection_has_run(&copier.selection, run))
            continue;
        RES_TRY(res_compatibility_add(&merger->compatibility, source, run, err));
        RES_TRY(res_seen_runs_add(&merger->seen_runs, source, run, &merger->opts.listener, &is_new,
                                  err));
        if (is_new)
            RES_TRY(merger->collapser
                        ? res_collapser_add(merger->collapser, &copier, survey, i, err)
                        : res_copy_run(&copier, i, err));
    }
    merger->picks_samples = copier.selection.picks_samples;
    merger->has_copied_any |= copier.has_copied_any;
    return RES_OK;
}

static res_status check_unfinished(const res_merger *merger, res_error *err)
{
    return merger->is_finished ? res_fail(err, RES_E_INVALID, "the merge has finished") : RES_OK;
}

res_status res_merger_add(res_merger *merger, const res_result *source, res_error *err)
{
    RES_TRY(check_unfinished(merger, err));
    res_status status = add_runs(merger, source, err);
    if (status == RES_E_OVERFLOW || status == RES_E_LIMIT)
        res_error_prefix(err, "%s", source->name);
    return status;
}

res_status res_merger_finish(res_merger *merger, uint64_t *run_count, res_error *err)
{
    RES_TRY(check_unfinished(merger, err));
    merger->is_finished = true;
    if (!merger->seen_runs.entries.count && res_filter_picks_runs(&merger->filter))
        return res_selection_refuse_empty(&merger->filter, "the inputs", err);
    if (!merger->seen_runs.entries.count)
        return res_fail(err, RES_E_MISMATCH, "the inputs hold no run");
    RES_TRY(res_compatibility_conclude(&merger->compatibility, &merger->opts.listener, err));
    if (merger->picks_samples && !merger->has_copied_any)
        res_remark(&merger->opts.listener, "%s: no sample passes the filter",
                   merger->writer->result->name);
    res_seen_runs_conclude(&merger->seen_runs, &merger->opts.listener);
    if (merger->collapser)
        RES_TRY(res_collapser_finish(merger->collapser, &merger->opts.listener, err));
    if (run_count)
        *run_count = merger->seen_runs.ids.entries.count;
    return RES_OK;
}
