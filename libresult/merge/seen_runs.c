#include "merge/seen_runs.h"

#include "catalog/names.h"
#include "support/properties.h"
#include "support/run_properties.h"

#include <inttypes.h>
#include <string.h>

enum { NAMED_REPEATS = 5 };

void res_seen_runs_deinit(res_seen_runs *seen_runs)
{
    res_pool_deinit(&seen_runs->ids);
    res_vec_deinit(&seen_runs->entry_of);
    res_vec_deinit(&seen_runs->entries);
    res_pool_deinit(&seen_runs->inputs);
    free(seen_runs->leaf_hashes);
    res_vec_deinit(&seen_runs->digests);
    res_pool_deinit(&seen_runs->averaged_ids);
    res_vec_deinit(&seen_runs->averaged_in);
    res_lookalikes_deinit(&seen_runs->lookalikes);
}

res_status res_seen_runs_enter(res_seen_runs *seen_runs, const res_result *result, res_error *err)
{
    const res_tables *tables = &result->tables;
    free(RES_TAKE(seen_runs->leaf_hashes));
    RES_AUTO_FREE uint64_t *name_hashes = NULL;
    RES_TRY(res_allocate(&name_hashes, tables->functions.count, err));
    RES_TRY(res_allocate(&seen_runs->leaf_hashes, tables->locations.count, err));
    for (size_t id = 0; id < tables->functions.count; id++) {
        const res_function *function = &tables->functions.items[id];
        const char *name = res_function_shown_name(function);
        /* Stand-ins such as [libc.so.6] are names in an export, and no names here. */
        size_t length = *name == '[' ? 0 : res_function_stem_length(function, name);
        name_hashes[id] = length ? res_hash_bytes(name, length, 0) : 0;
    }
    for (size_t id = 0; id < tables->locations.count; id++) {
        res_range chain = tables->chains.items[id];
        /* The outermost frame, which an export without inlines keeps too. */
        if (chain.count)
            seen_runs->leaf_hashes[id] =
                name_hashes[tables->frames.items[chain.first + chain.count - 1].function];
    }
    return RES_OK;
}

/* Covers each event's values by leaf function, which is what .res and CSV both keep. It is linear,
 * so it does not matter how rows are split or ordered. */
static uint64_t digest(res_seen_runs *seen_runs, const res_result *result, const res_run *run)
{
    uint64_t mix = 0;
    for (size_t e = 0; e < run->events.count; e++) {
        const res_event_data *data = &run->events.items[e];
        uint64_t part = (uint64_t)data->counter.value;
        for (size_t i = 0; i < data->sums.count; i++) {
            const res_sum *sum = &data->sums.items[i];
            uint32_t location = result->tables.stacks.items[sum->stack].location;
            part += (seen_runs->leaf_hashes[location] << 2 | 3) * (uint64_t)sum->value;
        }
        for (uint32_t scale = data->event.scale; scale < RES_MAX_SCALE; scale++)
            part *= 10;
        seen_runs->digests.items[e] = part;
        mix += part * (res_hash_bytes(data->event.name, strlen(data->event.name), 0) | 1);
    }
    return mix;
}

static res_status check_repeat(res_seen_runs *seen_runs, const res_result *result,
                               const res_run *run, const struct res_seen_runs_entry *known,
                               const struct res_seen_runs_entry *again,
                               const res_listener *listener, res_error *err)
{
    const char *first_input = seen_runs->inputs.entries.items[known->input];
    bool is_exact = !known->is_export && !again->is_export;
    if (is_exact && known->digest != again->digest)
        return res_fail(err, RES_E_MISMATCH, "%s: run %s is also in %s, with different sums",
                        result->name, run->id_text, first_input);
    /* Means leave a partial run out, so the figures would depend on which copy came first. */
    if (is_exact && known->is_partial != again->is_partial)
        return res_fail(err, RES_E_MISMATCH, "%s: run %s is also in %s, and whole only %s",
                        result->name, run->id_text, first_input,
                        known->is_partial ? "here" : "there");
    if (seen_runs->repeats++ < NAMED_REPEATS)
        res_remark(listener, "%s: run %.8s is also in %s, and counts once%s", result->name,
                   run->id_text, first_input,
                   known->is_export && !again->is_export ? ", as that export has it" : "");
    return RES_OK;
}

static const char *input_with(const res_seen_runs *seen_runs, const void *run_id)
{
    uint32_t id;
    if (!res_pool_find(&seen_runs->ids, run_id, sizeof(res_run_id), &id))
        return NULL;
    return seen_runs->inputs.entries
        .items[seen_runs->entries.items[seen_runs->entry_of.items[id]].input];
}

/* The ids that an export of several runs lists; "" for any other run, or after a filter. */
static const char *averaged_ids(const res_run *run)
{
    const char *list = res_run_property(run, RES_PROPERTY_EXPORT_OF);
    res_run_id own;
    return list && res_next_listed_id(&list, &own) && res_run_id_compare(&own, &run->info.id) == 0
               ? list
               : "";
}

/* The input of one of the listed runs, if all of them were met. */
static const char *find_sources(const res_seen_runs *seen_runs, const char *list)
{
    const char *input = NULL;
    for (res_run_id id; res_next_listed_id(&list, &id);) {
        input = input_with(seen_runs, &id);
        if (!input)
            break;
    }
    return input;
}

static res_status remember_averaged(res_seen_runs *seen_runs, const char *list, uint32_t input,
                                    res_error *err)
{
    for (res_run_id id; res_next_listed_id(&list, &id);) {
        uint32_t index;
        RES_TRY(res_pool_intern(&seen_runs->averaged_ids, &id, sizeof id, &index, err));
        if (index == seen_runs->averaged_in.count)
            RES_TRY(res_vec_push(&seen_runs->averaged_in, input, err));
    }
    return RES_OK;
}

res_status res_seen_runs_add(res_seen_runs *seen_runs, const res_result *result, const res_run *run,
                             const res_listener *listener, bool *is_new, res_error *err)
{
    const char *source = find_sources(seen_runs, averaged_ids(run));
    if (source) {
        res_remark(listener, "%s: is left out, as an export of runs that are here too, as in %s",
                   result->name, source);
        *is_new = false;
        return RES_OK;
    }
    RES_TRY(res_vec_extend(&seen_runs->digests, run->events.count, err));
    const res_run_id *ids = run->members.count ? run->members.items : &run->info.id;
    struct res_seen_runs_entry entry = {digest(seen_runs, result, run),
                                        run->members.count ? (uint32_t)run->members.count : 1,
                                        .is_partial = run->outcome.flags & RES_RUN_PARTIAL,
                                        .is_export = res_run_property(run, RES_PROPERTY_EXPORT_OF)};
    const struct res_seen_runs_entry *known = NULL;
    size_t shared = 0;
    uint32_t id;
    for (size_t i = 0; i < entry.id_count; i++) {
        if (!res_pool_find(&seen_runs->ids, &ids[i], sizeof *ids, &id))
            continue;
        const struct res_seen_runs_entry *holder =
            &seen_runs->entries.items[seen_runs->entry_of.items[id]];
        known = known ? known : holder;
        shared += holder == known;
    }
    *is_new = !known;
    bool is_within = entry.is_export && shared == entry.id_count; /* perhaps of a collapsed run */
    if (known && !is_within && (shared != entry.id_count || shared != known->id_count))
        return res_fail(err, RES_E_MISMATCH,
                        "%s: its runs partly overlap those of %s, and a collapsed run cannot be "
                        "taken apart",
                        result->name, seen_runs->inputs.entries.items[known->input]);
    if (known)
        return check_repeat(seen_runs, result, run, known, &entry, listener, err);

    RES_TRY(
        res_pool_intern(&seen_runs->inputs, result->name, strlen(result->name), &entry.input, err));
    RES_TRY(res_vec_push(&seen_runs->entries, entry, err));
    for (size_t i = 0; i < entry.id_count; i++) {
        RES_TRY(res_pool_intern(&seen_runs->ids, &ids[i], sizeof *ids, &id, err));
        RES_TRY(res_vec_extend(&seen_runs->entry_of, id + 1, err));
        seen_runs->entry_of.items[id] = (uint32_t)seen_runs->entries.count - 1;
    }
    RES_TRY(remember_averaged(seen_runs, averaged_ids(run), entry.input, err));
    return res_lookalikes_add(&seen_runs->lookalikes, run, seen_runs->digests.items,
                              &seen_runs->inputs, entry.input, listener, err);
}

void res_seen_runs_conclude(const res_seen_runs *seen_runs, const res_listener *listener)
{
    if (seen_runs->repeats > NAMED_REPEATS)
        res_remark(listener, "%" PRIu64 " more runs were met twice, and count once",
                   seen_runs->repeats - NAMED_REPEATS);
    res_lookalikes_conclude(&seen_runs->lookalikes, listener);
    for (size_t i = 0; i < seen_runs->averaged_in.count; i++) {
        const char *source = input_with(seen_runs, seen_runs->averaged_ids.entries.items[i]);
        if (!source)
            continue;
        res_remark(listener,
                   "warning: %s is an export of several runs, and %s holds one of them, which so "
                   "counts twice",
                   seen_runs->inputs.entries.items[seen_runs->averaged_in.items[i]], source);
        break;
    }
}
