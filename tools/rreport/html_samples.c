/* The samples from which a page adds up a selection, in as much detail as it has room for.
 * It gives up short ticks first, then runs that a selection cannot tell apart, then light stacks.
 */
#include "rreport/html.h"

#include "rreport/html_cells.h"
#include "support/event_choice.h"
#include "support/run_properties.h"
#include "support/text.h"

enum {
    PAGE_BYTES = 14500000, /* of data; the script and the style come on top */
    LEAST_ROOM = 4000000,
    RUN_BYTES = 150,
    LEAST_TICKS = 100
};

/* The shares of the lightest stacks that stay whole. The first keeps all, and the last none. */
static const float least_shares[] = {0, 2e-6F, 1e-5F, 5e-5F, 3e-4F, 2e-3F, 2e-2F, 1e30F};

/* One run, or all that have the same host and labels. */
typedef struct run_entry {
    uint32_t first;
    uint64_t run_count;
    uint64_t elapsed_ns;
} run_entry;

typedef struct run_list {
    uint32_t *entry_of; /* by run */
    RES_VEC(run_entry) entries;
    size_t bytes;
    bool is_pooled;
} run_list;

static void run_list_deinit(run_list *list)
{
    free(list->entry_of);
    res_vec_deinit(&list->entries);
}

/* ---- Runs ---- */

static res_status append_text(res_bytes *bytes, const char *text, res_error *err)
{
    return res_vec_append(bytes, text, strlen(text) + 1, err);
}

/* All that a selection knows of a run, but for its id, or the label that stands for that. */
static res_status describe_run(const res_run *run, res_bytes *traits, res_error *err)
{
    const res_run_info *info = res_run_get_info(run);
    const char *host = res_run_value(run, "host");
    traits->count = 0;
    RES_TRY(res_vec_push(traits, res_run_has_timeline(run), err));
    RES_TRY(append_text(traits, host ? host : "", err));
    for (size_t i = 0; i < info->label_count; i++) {
        if (res_text_equals(info->labels[i].key, "run"))
            continue;
        RES_TRY(append_text(traits, info->labels[i].key, err));
        RES_TRY(append_text(traits, info->labels[i].value, err));
    }
    return RES_OK;
}

static res_status list_runs(run_list *list, const report *r, bool pools, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool pool = {0};
    RES_AUTO_VEC res_bytes traits = {0};
    const res_run *run;
    RES_TRY(res_allocate(&list->entry_of, res_result_run_count(r->result), err));
    for (uint32_t i = 0; (run = res_result_run(r->result, i)); i++) {
        if (!res_catalog_uses_run(r->catalog, i))
            continue;
        uint32_t id = (uint32_t)list->entries.count;
        RES_TRY(describe_run(run, &traits, err));
        if (pools)
            RES_TRY(res_pool_intern(&pool, traits.items, traits.count, &id, err));
        list->is_pooled |= id < list->entries.count;
        if (id == list->entries.count) {
            RES_TRY(res_vec_push(&list->entries, (run_entry){i}, err));
            list->bytes += RUN_BYTES + 2 * traits.count;
        }
        list->entry_of[i] = id;
        list->entries.items[id].run_count += res_run_weight(run);
        list->entries.items[id].elapsed_ns += res_run_get_outcome(run)->elapsed_ns;
    }
    return RES_OK;
}

static res_status add_runs(page *p, const report *r, const run_list *list, res_error *err)
{
    RES_AUTO_FREE uint64_t *weights = NULL;
    RES_TRY(res_allocate(&weights, list->entries.count, err));
    page_add_flag(p, "isPooled", list->is_pooled);
    page_open_array(p, "runs");
    for (size_t i = 0; i < list->entries.count; i++) {
        run_entry entry = list->entries.items[i];
        page_open_object(p, NULL);
        html_add_run(p, r, entry.first, entry.run_count,
                     (double)entry.elapsed_ns / (double)entry.run_count);
        page_add_flag(p, "hasTimeline",
                      res_run_has_timeline(res_result_run(r->result, entry.first)));
        page_close_object(p);
    }
    page_close_array(p);
    page_open_array(p, "weights");
    for (uint32_t event = 0; event < res_catalog_event_count(r->catalog); event++) {
        memset(weights, 0, list->entries.count * sizeof *weights);
        for (res_run_sources at = {0}; res_next_run_sources(r->catalog, event, &at);)
            weights[list->entry_of[at.items->run]] += at.run_count;
        page_open_array(p, NULL);
        for (size_t i = 0; i < list->entries.count; i++)
            page_add_count(p, NULL, weights[i]);
        page_close_array(p);
    }
    page_close_array(p);
    return RES_OK;
}

/* ---- Fitting ---- */

static bool has_anything_to_select(const report *r, const run_list *runs)
{
    if (runs->entries.count != 1)
        return runs->entries.count > 1;
    const res_run *run = res_result_run(r->result, runs->entries.items[0].first);
    size_t thread_count;
    res_run_threads(run, &thread_count);
    /* Thread 0 and label set 0 stand for none. */
    return res_run_has_timeline(run) || thread_count > 2 ||
           res_result_label_set_count(r->result) > 1;
}

static res_status add_all(page *p, const report *r, const run_list *runs, const html_cells *cells,
                          res_error *err)
{
    page_open_object(p, "samples");
    page_add_flag(p, "hasIndependentRows", res_rows_are_independent(r->result, RES_BY_FUNCTION));
    page_add_count(p, "budget", page_budget(r->catalog));
    page_open_array(p, "scales");
    for (uint32_t event = 0; event < res_catalog_event_count(r->catalog); event++)
        page_add_count(p, NULL, res_catalog_event(r->catalog, event)->scale);
    page_close_array(p);
    RES_TRY(add_runs(p, r, runs, err));
    html_add_cells(p, cells);
    RES_TRY(html_add_stacks(p, cells->stacks, err));
    page_close_object(p);
    return RES_OK;
}

static res_status add_if_room(page *p, const report *r, const run_list *runs, html_stacks *stacks,
                              size_t room, uint64_t least_ticks, bool *is_added, res_error *err)
{
    RES_SCOPED(html_cells_deinit)
    html_cells cells = {stacks, runs->entry_of, !runs->is_pooled, least_ticks};
    size_t used = runs->bytes + stacks->bytes;
    if (used > room)
        return RES_OK;
    RES_TRY(html_cells_gather(&cells, room - used, err));
    *is_added = !cells.is_full;
    return *is_added ? add_all(p, r, runs, &cells, err) : RES_OK;
}

res_status html_add_samples(page *p, const report *r, res_error *err)
{
    RES_SCOPED(run_list_deinit) run_list each = {0};
    RES_SCOPED(run_list_deinit) run_list pooled = {0};
    RES_SCOPED(html_stacks_deinit) html_stacks stacks = {0};
    RES_TRY(list_runs(&each, r, false, err));
    if (!has_anything_to_select(r, &each))
        return RES_OK;
    size_t used = page_bytes(p);
    size_t room = used < PAGE_BYTES - LEAST_ROOM ? PAGE_BYTES - used : LEAST_ROOM;
    size_t leaf_room = room / 5;
    bool is_added = false;
    bool must_pool = false;
    RES_TRY(list_runs(&pooled, r, true, err));
    RES_TRY(html_stacks_init(&stacks, p, r->catalog, room / 5 * 3, err));
    for (size_t i = 0; i < RES_COUNT_OF(least_shares) && !is_added; i++) {
        bool is_last = i + 1 == RES_COUNT_OF(least_shares);
        uint64_t least_ticks = is_last ? 1 : LEAST_TICKS;
        leaf_room = is_last ? 0 : least_shares[i] > 1e-3F ? leaf_room / 8 : leaf_room;
        RES_TRY(html_stacks_choose(&stacks, least_shares[i], leaf_room, err));
        if (!html_stacks_fit(&stacks))
            continue;
        if (!must_pool)
            RES_TRY(add_if_room(p, r, &each, &stacks, room, least_ticks, &is_added, err));
        must_pool = !is_added && pooled.is_pooled;
        if (must_pool)
            RES_TRY(add_if_room(p, r, &pooled, &stacks, room, least_ticks, &is_added, err));
    }
    if (!is_added) {
        cli_remark("%s has too many threads or runs for a page to select among; --where and "
                   "--process pick some",
                   res_result_name(r->result));
        page_add_flag(p, "isTooLargeToSelect", true);
    }
    return RES_OK;
}
