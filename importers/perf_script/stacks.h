/* Turns the frames of `perf script` into stacks, with the names that its perf.data would give. */
#ifndef PERF_SCRIPT_STACKS_H
#define PERF_SCRIPT_STACKS_H

#include "importers/perf_script/fields.h"
#include "support/pool.h"

#include <result/writer.h>

typedef struct res_script_stacks {
    res_writer *writer;
    const res_pool *thread_names; /* a module that is called like one of them is a program */
    res_pool keys;                /* of distinct frames */
    RES_VEC(struct res_script_known_frame) known;
    res_pool chains; /* of inlined frames and their holder */
    res_ids chain_locations;
    res_pool callers; /* 128-bit hashes of the text of a stack's outer frames */
    res_ids caller_stacks;
    RES_VEC(char) key;
    res_ids chain;
    res_arena names;

    bool has_symbols;
    bool has_others;
    bool lacks_holder; /* an inlined frame did, and so its module */
} res_script_stacks;

void res_script_stacks_deinit(res_script_stacks *stacks);

/* `frames` come leaf first, and follow each other in the input. None give the stack 0. */
RES_MUST_USE res_status res_script_stacks_add(res_script_stacks *stacks,
                                              const res_script_frame *frames, size_t count,
                                              uint32_t *stack, res_error *err);

#endif
