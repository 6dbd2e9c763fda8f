/* What losses mean for each run, and which of its figures stand. */
#include "file/loader.h"

#include "support/cancel.h"
#include "support/handles.h"
#include "support/text.h"

void res_loader_deinit(res_loader *loader)
{
    res_vec_deinit(&loader->runs);
    res_map_deinit(&loader->runs_by_number);
    res_block_buffer_deinit(&loader->block);
}

static void damage(res_loading_run *loading, bool may_be_timeline)
{
    if (loading->has_ended)
        return;
    loading->is_damaged = true;
    loading->run->is_timeline_short |= may_be_timeline;
}

void res_loader_lose(res_loader *loader, uint32_t run_plus_one, bool may_be_timeline)
{
    uint32_t index;
    loader->has_lost_any = true;
    if (run_plus_one) {
        if (res_map_get(&loader->runs_by_number, run_plus_one - 1, &index))
            damage(&loader->runs.items[index], may_be_timeline);
        return;
    }
    loader->has_lost_symbols = true;
    while (loader->first_open < loader->runs.count &&
           loader->runs.items[loader->first_open].has_ended)
        loader->first_open++;
    for (size_t i = loader->first_open; i < loader->runs.count; i++)
        damage(&loader->runs.items[i], may_be_timeline);
}

/* Adds the run's samples up into `events`, which has a place for each of its events. */
static res_status add_up_samples(const res_loader *loader, uint32_t run, res_event_data *events,
                                 res_error *err)
{
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    RES_TRY(res_timeline_open(loader->result, run, &timeline, err));
    for (const res_block *block;;) {
        RES_TRY(res_cancel_check(&loader->cancel, err));
        RES_TRY(res_timeline_next(timeline, &block, err));
        if (!block)
            return RES_OK;
        for (size_t i = 0; i < block->sample_count; i++) {
            const res_sample *sample = &block->samples[i];
            res_sum sum = {sample->value, 1, sample->thread, sample->stack, sample->labels};
            RES_TRY(res_event_data_add_sum(&events[sample->event], sum, err));
        }
    }
}

/* The same for two lists of the same sums, in whatever order and however they are split. */
static uint64_t digest(const res_event_data *data)
{
    uint64_t mix = 0;
    for (size_t i = 0; i < data->sums.count; i++) {
        const res_sum *sum = &data->sums.items[i];
        uint64_t key = res_hash_pair(res_pair_key(sum->thread, sum->labels), sum->stack);
        mix += (key | 1) * (uint64_t)sum->value + (res_hash_pair(key, 1) | 1) * sum->count;
    }
    return mix;
}

/* Compares the run's sums with its samples, and takes the samples' if told to. */
static res_status recount(const res_loader *loader, uint32_t index, bool replaces, bool *agrees,
                          res_error *err)
{
    res_run *run = loader->result->runs.items[index];
    RES_AUTO_FREE res_event_data *counted = NULL;
    RES_TRY(res_allocate(&counted, run->events.count, err));
    for (size_t i = 0; i < run->events.count; i++)
        counted[i].event = run->events.items[i].event;
    res_status status = add_up_samples(loader, index, counted, err);
    bool has_samples = false;
    for (size_t i = 0; i < run->events.count; i++)
        has_samples |= counted[i].sums.count > 0;

    *agrees = true;
    for (size_t i = 0; i < run->events.count; i++) {
        res_event_data *data = &run->events.items[i];
        *agrees &= !has_samples || digest(data) == digest(&counted[i]);
        if (replaces && has_samples && status == RES_OK) {
            res_event_data_clear_sums(data);
            data->sums = counted[i].sums;
            data->total = counted[i].total;
            counted[i].sums.items = NULL;
            run->is_timeline_short = false;
        }
        res_event_data_clear_sums(&counted[i]);
    }
    return status;
}

static res_status settle_run(res_loader *loader, uint32_t index, bool verifies,
                             const res_listener *listener, res_error *err)
{
    res_loading_run *loading = &loader->runs.items[index];
    res_run *run = loading->run;
    bool lacks_sums = !loading->has_ended || loading->has_wrong_sums;
    bool agrees = true;
    if (res_run_has_timeline(run) && (lacks_sums || (verifies && !run->is_timeline_short)))
        RES_TRY(recount(loader, index, lacks_sums, &agrees, err));
    if (!loading->is_damaged && loading->has_ended && (loading->has_wrong_sums || !agrees)) {
        loading->is_damaged = true;
        res_remark(listener, "%s: the sums of run %s disagree with its %s", loader->result->name,
                   run->id_text, loading->has_wrong_sums ? "totals" : "samples");
    }
    run->outcome.flags |=
        (loading->has_ended ? 0 : RES_RUN_UNFINISHED) | (loading->is_damaged ? RES_RUN_DAMAGED : 0);
    if (run->outcome.flags & RES_RUN_PARTIAL)
        loader->result->flags |= RES_RESULT_PARTIAL;
    return RES_OK;
}

static int by_number(const void *a, const void *b)
{
    return RES_COMPARE((*(res_run *const *)a)->number, (*(res_run *const *)b)->number);
}

static bool has_same_figures(const res_run *a, const res_run *b)
{
    bool is_same = a->events.count == b->events.count && a->members.count == b->members.count;
    for (size_t i = 0; is_same && i < a->events.count; i++) {
        const res_event_data *one = &a->events.items[i];
        const res_event_data *other = &b->events.items[i];
        is_same = res_text_equals(one->event.name, other->event.name) &&
                  one->counter.value == other->counter.value && digest(one) == digest(other);
    }
    return is_same;
}

static res_status check_repeat(const res_result *result, const res_run *first, const res_run *run,
                               res_error *err)
{
    if (!res_text_equals(first->id_text, run->id_text))
        return res_fail(err, RES_E_MISMATCH,
                        "%s: runs %s and %s overlap, and a collapsed run cannot be taken apart",
                        result->name, first->id_text, run->id_text);
    if (!has_same_figures(first, run))
        return res_fail(err, RES_E_MISMATCH, "%s: run %s is in it twice, with different sums",
                        result->name, run->id_text);
    return RES_OK;
}

/* We write no run twice, but another writer may. */
static res_status drop_repeats(res_result *result, const res_listener *listener, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool ids = {0};
    RES_AUTO_VEC RES_VEC(const res_run *) holders = {0}; /* by entry of `ids` */
    size_t count = result->runs.count;
    for (size_t i = 0; count > 1 && i < count; i++) {
        res_run *run = result->runs.items[i];
        uint32_t met;
        RES_TRY(res_run_claim_ids(run, &ids, &met, err));
        const res_run *holder = met < holders.count ? holders.items[met] : run;
        while (holders.count < ids.entries.count)
            RES_TRY(res_vec_push(&holders, holder, err));
        if (holder == run)
            continue;
        RES_TRY(check_repeat(result, holder, run, err));
        res_run_destroy(RES_TAKE(result->runs.items[i]));
    }
    result->runs.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (result->runs.items[i])
            result->runs.items[result->runs.count++] = result->runs.items[i];
    }
    size_t dropped = count - result->runs.count;
    if (dropped)
        res_remark(listener, "%s: left out %zu repeat%s of a run, which counts once", result->name,
                   dropped, res_plural(dropped));
    return RES_OK;
}

static bool has_run_data(const res_loader *loader)
{
    for (size_t i = 0; i < loader->runs.count; i++) {
        const res_loading_run *loading = &loader->runs.items[i];
        if (loading->has_ended && !loading->is_damaged)
            return true;
        for (size_t e = 0; e < loading->run->events.count; e++) {
            const res_event_data *data = &loading->run->events.items[e];
            if (data->sums.count || data->is_counted)
                return true;
        }
    }
    return false;
}

res_status res_loader_settle(res_loader *loader, bool verifies, const res_listener *listener,
                             bool *has_data, res_error *err)
{
    for (uint32_t i = 0; i < loader->runs.count; i++)
        RES_TRY(settle_run(loader, i, verifies, listener, err));
    res_vec_sort(&loader->result->runs, by_number);
    *has_data = has_run_data(loader);
    return drop_repeats(loader->result, listener, err);
}
