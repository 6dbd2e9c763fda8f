#include "catalog/catalog.h"

#include "support/handles.h"
#include "support/run_properties.h"

static void choose_runs(res_catalog *catalog, const res_listener *listener)
{
    const res_result *result = catalog->result;
    size_t partial_count = 0;
    for (size_t i = 0; i < result->runs.count; i++)
        partial_count += (result->runs.items[i]->outcome.flags & RES_RUN_PARTIAL) != 0;
    catalog->leaves_partial_runs_out =
        partial_count < result->runs.count && !(catalog->flags & RES_CATALOG_KEEP_PARTIAL);
    catalog->used_run_count =
        result->runs.count - (catalog->leaves_partial_runs_out ? partial_count : 0);
    if (partial_count && catalog->leaves_partial_runs_out)
        res_remark(listener, "%s: the figures leave out %zu damaged or unfinished of its %zu runs",
                   result->name, partial_count, result->runs.count);
}

res_status res_catalog_create(const res_result *result, const res_catalog_opts *opts,
                              res_catalog **out, res_error *err)
{
    res_catalog_opts own;
    RES_TRY(res_struct_copy(&own, sizeof own, opts, err));
    RES_TRY(res_flags_check(
        own.flags, RES_CATALOG_NO_INLINE | RES_CATALOG_KEEP_PARTIAL | RES_CATALOG_NO_FILLERS, err));
    RES_SCOPED(res_catalog_destroy_scoped) res_catalog *catalog = NULL;
    RES_TRY(res_allocate(&catalog, 1, err));
    catalog->result = result;
    catalog->flags = own.flags;
    catalog->cancel = own.cancel;
    catalog->has_independent_rows = res_rows_are_independent(result, RES_BY_FUNCTION);
    RES_TRY(res_cancel_check(&own.cancel, err));
    choose_runs(catalog, &own.listener);
    res_status status = res_catalog_match_events(catalog, err);
    if (status == RES_E_OVERFLOW)
        res_error_prefix(err, "%s", result->name);
    RES_TRY(status);
    RES_TRY(res_catalog_match_symbols(catalog, err));
    *out = RES_TAKE(catalog);
    return RES_OK;
}

void res_catalog_destroy(res_catalog *catalog)
{
    if (!catalog)
        return;
    for (size_t i = 0; i < catalog->events.count; i++) {
        res_vec_deinit(&catalog->events.items[i].members);
        res_vec_deinit(&catalog->events.items[i].sources);
        res_vec_deinit(&catalog->events.items[i].portions);
        res_map_deinit(&catalog->events.items[i].portion_of);
    }
    res_vec_deinit(&catalog->events);
    free(catalog->module_groups);
    res_vec_deinit(&catalog->symbols);
    free(catalog->chains);
    res_vec_deinit(&catalog->frames);
    res_pool_deinit(&catalog->texts);
    free(catalog);
}

const res_result *res_catalog_result(const res_catalog *catalog)
{
    return catalog->result;
}

bool res_catalog_uses_run(const res_catalog *catalog, uint32_t run)
{
    const res_run *found = res_result_run(catalog->result, run);
    return found && res_catalog_includes(catalog, found);
}

uint32_t res_catalog_event_count(const res_catalog *catalog)
{
    return (uint32_t)catalog->events.count;
}

const res_event *res_catalog_event(const res_catalog *catalog, uint32_t event)
{
    return event < catalog->events.count ? &catalog->events.items[event].event : NULL;
}

uint32_t res_catalog_hybrid_sum(const res_catalog *catalog, uint32_t event)
{
    return event < catalog->events.count ? catalog->events.items[event].sum : RES_NOT_FOUND;
}

const res_event_source *res_catalog_sources(const res_catalog *catalog, uint32_t event,
                                            size_t *count)
{
    *count = event < catalog->events.count ? catalog->events.items[event].sources.count : 0;
    static const res_event_source none;
    return *count ? catalog->events.items[event].sources.items : &none;
}

int64_t res_catalog_source_counter(const res_catalog *catalog, uint32_t event,
                                   const res_event_source *source)
{
    return event < catalog->events.count
               ? res_source_portion(catalog, &catalog->events.items[event], *source).counter.value
               : 0;
}

const res_counter *res_catalog_counter(const res_catalog *catalog, uint32_t event,
                                       uint64_t *run_count)
{
    *run_count = event < catalog->events.count ? catalog->events.items[event].counted_runs : 0;
    return *run_count ? &catalog->events.items[event].counter : NULL;
}

uint32_t res_catalog_symbol_count(const res_catalog *catalog)
{
    return (uint32_t)catalog->symbols.count;
}

const res_symbol *res_catalog_symbol(const res_catalog *catalog, uint32_t symbol)
{
    return symbol < catalog->symbols.count ? &catalog->symbols.items[symbol] : NULL;
}

const res_frame *res_catalog_frames(const res_catalog *catalog, uint32_t location, size_t *count)
{
    bool exists = location < catalog->result->tables.locations.count;
    *count = exists ? catalog->chains[location].count : 0;
    return exists ? catalog->frames.items + catalog->chains[location].first : NULL;
}

uint32_t res_catalog_unknown_symbol(const res_catalog *catalog)
{
    return catalog->unknown_symbol;
}
