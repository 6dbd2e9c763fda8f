/* Makes one stack of a sample's address, call chain and stack copy. */
#ifndef CAPTURE_RECORDS_STACK_BUILDER_H
#define CAPTURE_RECORDS_STACK_BUILDER_H

#include "capture/records/processes.h"

enum { RES_REMEMBERED_STACKS = 16 };

/* Zeroed, but for the first three, it is ready. */
typedef struct res_stack_builder {
    const res_pipeline_opts *opts;
    res_module_cache *module_cache;
    const res_address_space *kernel_space;
    const res_machine *machines[2]; /* of 64-bit and 32-bit tasks */
    res_ids locations;              /* of the stack in hand, leaf first */
    res_mapping last_leaf;          /* its `code` is NULL before the first stack */
    /* Recent stacks by thread, root first. Each entry has a location, and the stack up to it. */
    RES_VEC(struct res_stack_level) recent[RES_REMEMBERED_STACKS];
} res_stack_builder;

void res_stack_builder_deinit(res_stack_builder *builder);

/* Asks the processor for what the stack of this record, which comes next, is likely to need. */
void res_stack_prefetch(const res_stack_builder *builder, const res_record *record);

/* *is_cut says that callers were recorded, and that they stop short of the thread's entry. */
RES_MUST_USE res_status res_stack_build(res_stack_builder *builder, const res_record *record,
                                        const struct perf_event_attr *attr, res_process *process,
                                        uint32_t *stack, bool *is_cut, res_error *err);

/* The same for at least one address that someone else has walked. */
RES_MUST_USE res_status res_stack_build_walked(res_stack_builder *builder,
                                               const res_walked_stack *walked,
                                               const res_process *process, uint32_t *stack,
                                               uint64_t *unmapped_count, res_error *err);

RES_MUST_USE res_status res_stack_build_blocked(res_stack_builder *builder,
                                                const res_blocked_thread *blocked,
                                                const res_process *process, res_sample_site *site,
                                                res_error *err);

#endif
