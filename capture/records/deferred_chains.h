/* Since Linux 6.19 a sample's call chain can end in a cookie. Its user frames then come in a record
 * of their own when the thread leaves the kernel, and serve all the samples with that cookie. */
#ifndef CAPTURE_RECORDS_DEFERRED_CHAINS_H
#define CAPTURE_RECORDS_DEFERRED_CHAINS_H

#include "capture/records/processes.h"

typedef struct res_waiting_sample {
    res_record *record;
    res_sample sample; /* all but its stack */
} res_waiting_sample;

/* One thread's stay in the kernel. */
typedef struct res_deferred_chain {
    const res_tracked_thread *thread;
    uint64_t cookie;
    bool has_come;
    RES_VEC(uint64_t) addrs;
    RES_VEC(res_waiting_sample) waiting;
} res_deferred_chain;

/* Zeroed, it is empty. */
typedef struct res_deferred_chains {
    RES_VEC(res_deferred_chain) chains;
    res_map chain_by_tid;
    RES_VEC(uint64_t) words;
} res_deferred_chains;

void res_deferred_chains_deinit(res_deferred_chains *all);

/* NULL if the thread has none. Pointers to chains last until one is added. */
res_deferred_chain *res_deferred_chains_find(const res_deferred_chains *all, int32_t tid);

/* Finds the thread's chain, or adds an empty one. */
RES_MUST_USE res_status res_deferred_chains_add(res_deferred_chains *all,
                                                const res_tracked_thread *thread,
                                                res_deferred_chain **out, res_error *err);

/* It copies the record. */
RES_MUST_USE res_status res_deferred_chain_hold(res_deferred_chain *chain, const res_record *record,
                                                const res_sample *sample, res_error *err);

void res_deferred_chain_drop_waiting(res_deferred_chain *chain);

/* The sample as it would be had the kernel not deferred the chain. It lasts until the next call. */
RES_MUST_USE res_status res_deferred_chains_join(res_deferred_chains *all,
                                                 const res_deferred_chain *chain,
                                                 const res_record *sample, res_record *joined,
                                                 res_error *err);

#endif
