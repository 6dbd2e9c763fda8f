/* Makes stacks of a chunk's stack traces. */
#ifndef IMPORTERS_JFR_STACKS_H
#define IMPORTERS_JFR_STACKS_H

#include "importers/jfr/values.h"

#include <result/writer.h>

/* Set the first two, and zero the rest. */
typedef struct res_jfr_stacks {
    res_jfr_chunk *chunk;
    res_writer *writer;
    res_map stack_of_trace; /* the keys of both maps are addresses in the chunk */
    res_map method_of_constant;
    RES_VEC(struct res_jfr_method) methods;
    RES_VEC(res_frame) chain;
    res_ids locations;
} res_jfr_stacks;

void res_jfr_stacks_deinit(res_jfr_stacks *stacks);

/* 0 for a trace that is absent or empty. */
RES_MUST_USE res_status res_jfr_stack(res_jfr_stacks *stacks, res_jfr_value trace, uint32_t *stack,
                                      res_error *err);

/* A class as Java source spells it, in the chunk's texts. NULL if memory runs out. */
const char *res_jfr_class_name(res_jfr_chunk *chunk, res_jfr_value class);

#endif
