/* What pipeline.c, which puts records in order, shares with apply.c, which acts on them. */
#ifndef CAPTURE_RECORDS_PIPELINE_STATE_H
#define CAPTURE_RECORDS_PIPELINE_STATE_H

#include "capture/records/cgroups.h"
#include "capture/records/deferred_chains.h"
#include "capture/records/ordered_queue.h"
#include "capture/records/payload_reader.h"
#include "capture/records/run_notes.h"
#include "capture/records/stack_builder.h"

struct res_pipeline {
    res_pipeline_opts opts;
    res_symbolizer *symbolizer;
    res_module_cache module_cache;

    /* The rest is of one run. */
    res_decoder decoder;
    res_ordered_queue queue;
    res_processes processes;
    res_address_space kernel_space;
    res_stack_builder stacks;
    res_cgroups cgroups;
    res_deferred_chains deferred;
    res_payload_reader payloads;
    bool must_map_kernel;
    bool keeps_arrival_order; /* some records carry no time */

    uint64_t latest_ns;
    uint64_t latest_ns_of_last_round;

    res_pool counters; /* by id and thread */
    RES_VEC(uint64_t) last_readings;

    uint64_t lost_in_rings;
    uint64_t lost_by_final_count;
    uint64_t lost_by_hardware;
    res_record_gaps gaps;
    uint64_t throttles;
    uint64_t sample_count;
    uint64_t cut_stacks;
    uint64_t clock_ns[2]; /* sampled by the first clock, in user and in kernel mode */
};

RES_MUST_USE res_status res_pipeline_apply(res_pipeline *pipeline, const res_record *record,
                                           res_error *err);

/* Adds the samples whose user frames never came. */
RES_MUST_USE res_status res_pipeline_release_deferred(res_pipeline *pipeline, res_error *err);

#endif
