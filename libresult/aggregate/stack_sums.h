/* One event's sums over all runs, threads and labels, by stack. */
#ifndef AGGREGATE_STACK_SUMS_H
#define AGGREGATE_STACK_SUMS_H

#include "catalog/catalog.h"

typedef struct res_stack_sum {
    int64_t value;
    uint64_t samples;
    uint64_t weight; /* see res_branch */
    uint32_t stack;
} res_stack_sum;

typedef struct res_stack_link {
    uint32_t child; /* the first */
    uint32_t sibling;
} res_stack_link;

typedef struct res_stack_sums {
    RES_VEC(res_stack_sum) sums; /* the first is none */
    uint32_t *of_stack;          /* 0 if it has no sum */
    res_stack_link *links;       /* by stack, once callees are included */
    bool has_negative_value;
} res_stack_sums;

/* The caller has ruled out overflow. */
RES_MUST_USE res_status res_stack_sums_init(res_stack_sums *s, const res_catalog *catalog,
                                            uint32_t event, res_error *err);
void res_stack_sums_deinit(res_stack_sums *s);

/* Makes each stack's sum include the stacks that it calls, and links those that then have one.
 * Stack 0 keeps its own sum, and is the parent of the outermost frames. */
RES_MUST_USE res_status res_stack_sums_include_callees(res_stack_sums *s, const res_tables *tables,
                                                       res_error *err);

/* Moves the sums of all these stacks to one of them. */
void res_stack_sums_join(res_stack_sums *s, const res_ids *stacks);

static inline void res_stack_sum_add(res_stack_sum *into, const res_stack_sum *sum)
{
    into->value += sum->value;
    into->samples += sum->samples;
    into->weight += sum->weight;
}

#endif
