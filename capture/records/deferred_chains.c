#include "capture/records/deferred_chains.h"

void res_deferred_chains_deinit(res_deferred_chains *all)
{
    for (size_t i = 0; i < all->chains.count; i++) {
        res_deferred_chain_drop_waiting(&all->chains.items[i]);
        res_vec_deinit(&all->chains.items[i].addrs);
    }
    res_vec_deinit(&all->chains);
    res_map_deinit(&all->chain_by_tid);
    res_vec_deinit(&all->words);
}

res_deferred_chain *res_deferred_chains_find(const res_deferred_chains *all, int32_t tid)
{
    uint32_t index;
    return res_map_get(&all->chain_by_tid, (uint32_t)tid, &index) ? &all->chains.items[index]
                                                                  : NULL;
}

res_status res_deferred_chains_add(res_deferred_chains *all, const res_tracked_thread *thread,
                                   res_deferred_chain **out, res_error *err)
{
    if ((*out = res_deferred_chains_find(all, thread->tid)))
        return RES_OK;
    uint32_t index = (uint32_t)all->chains.count;
    RES_TRY(res_vec_push(&all->chains, (res_deferred_chain){thread}, err));
    *out = &all->chains.items[index];
    return res_map_put(&all->chain_by_tid, (uint32_t)thread->tid, index, err);
}

res_status res_deferred_chain_hold(res_deferred_chain *chain, const res_record *record,
                                   const res_sample *sample, res_error *err)
{
    RES_TRY(res_vec_reserve(&chain->waiting, 1, err));
    res_record *copy = res_record_copy(record, false);
    if (!copy)
        return res_fail_memory(err);
    chain->waiting.items[chain->waiting.count++] = (res_waiting_sample){copy, *sample};
    return RES_OK;
}

void res_deferred_chain_drop_waiting(res_deferred_chain *chain)
{
    for (size_t i = 0; i < chain->waiting.count; i++)
        free(chain->waiting.items[i].record);
    res_vec_deinit(&chain->waiting);
}

res_status res_deferred_chains_join(res_deferred_chains *all, const res_deferred_chain *chain,
                                    const res_record *sample, res_record *joined, res_error *err)
{
    const uint64_t *registers = res_record_registers(sample);
    size_t before_registers = (size_t)(registers - sample->words);
    all->words.count = 0;
    RES_TRY(res_vec_append(&all->words, sample->words, before_registers - 2, err));
    RES_TRY(res_vec_push(&all->words, PERF_CONTEXT_USER, err));
    RES_TRY(res_vec_append(&all->words, chain->addrs.items, chain->addrs.count, err));
    RES_TRY(res_vec_append(&all->words, registers, sample->word_count - before_registers, err));
    *joined = *sample;
    joined->words = all->words.items;
    joined->word_count = (uint32_t)all->words.count;
    joined->sample.chain_count += joined->word_count - sample->word_count;
    return RES_OK;
}
