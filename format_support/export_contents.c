#include "format_support/export_contents.h"

#include "support/advice.h"
#include "support/event_choice.h"
#include "support/handles.h"

res_status res_export_check_sampled(const res_catalog *catalog, const char *format,
                                    const res_listener *listener, res_error *err)
{
    char list[400];
    const char *name = res_result_name(res_catalog_result(catalog));
    size_t count = res_list_events(catalog, RES_EVENT_COUNTED_ONLY, list, sizeof list);
    if (count == res_catalog_event_count(catalog))
        return res_fail(err, RES_E_UNSUPPORTED,
                        "%s: has no sampled event, and %s cannot hold whole-run "
                        "counters; " RES_ADVICE_TABLE_BY_EVENT,
                        name, format);
    if (count)
        res_remark(listener, "%s: %s cannot hold events that were only counted; left out: %s", name,
                   format, list);
    return RES_OK;
}

bool res_export_has_tasks(const res_catalog *catalog)
{
    const res_result *result = res_catalog_result(catalog);
    for (uint32_t run = 0; run < res_result_run_count(result); run++) {
        if (res_catalog_uses_run(catalog, run) && res_run_task_count(res_result_run(result, run)))
            return true;
    }
    return false;
}

static bool has_sums(const res_run *run)
{
    size_t count = 0;
    for (uint32_t event = 0; event < res_run_event_count(run) && !count; event++)
        res_run_sums(run, event, &count);
    return count != 0;
}

bool res_export_has_timeline(const res_catalog *catalog)
{
    const res_result *result = res_catalog_result(catalog);
    bool has_any = false;
    for (uint32_t index = 0; index < res_result_run_count(result); index++) {
        const res_run *run = res_result_run(result, index);
        if (!res_catalog_uses_run(catalog, index))
            continue;
        if (!res_run_has_timeline(run) && has_sums(run))
            return false;
        has_any |= res_run_has_timeline(run);
    }
    return has_any;
}

res_status res_export_catalog(const res_result *result, const res_export_opts *opts,
                              res_catalog **catalog, uint32_t *event, res_error *err)
{
    RES_SCOPED(res_catalog_destroy_scoped) res_catalog *made = NULL;
    res_catalog_opts catalog_opts = {
        RES_SIZE(res_catalog_opts),
        .flags = (opts->flags & RES_EXPORT_NO_INLINE ? RES_CATALOG_NO_INLINE : 0) |
                 (opts->flags & RES_EXPORT_SUM ? RES_CATALOG_NO_FILLERS : 0),
        .listener = opts->listener, .cancel = opts->cancel};
    RES_TRY(res_catalog_create(result, &catalog_opts, &made, err));
    if (event)
        RES_TRY(res_choose_event(made, opts->event, event, err));
    *catalog = RES_TAKE(made);
    return RES_OK;
}
