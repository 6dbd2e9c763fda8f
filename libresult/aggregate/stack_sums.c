#include "aggregate/stack_sums.h"

#include "catalog/sum_iterator.h"

static void add_own(res_stack_sum *into, int64_t value, uint64_t samples)
{
    into->value += value;
    into->samples += samples;
    into->weight = (uint64_t)llabs(into->value);
}

res_status res_stack_sums_init(res_stack_sums *s, const res_catalog *catalog, uint32_t event,
                               res_error *err)
{
    const res_sources *sources = &catalog->events.items[event].sources;
    res_sum_iterator sums = res_sums_of(catalog, sources->items, sources->count);
    RES_TRY(res_allocate(&s->of_stack, catalog->result->tables.stacks.count, err));
    RES_TRY(res_vec_extend(&s->sums, 1, err));
    uint64_t step = 0;
    for (const res_sum *sum; (sum = res_sums_next(&sums));) {
        RES_TRY(res_cancel_check_at(&catalog->cancel, step++, err));
        uint32_t *index = &s->of_stack[sum->stack];
        if (!*index) {
            *index = (uint32_t)s->sums.count;
            RES_TRY(res_vec_push(&s->sums, (res_stack_sum){.stack = sum->stack}, err));
        }
        add_own(&s->sums.items[*index], sum->value, sum->count);
        s->has_negative_value |= sum->value < 0;
    }
    return RES_OK;
}

void res_stack_sums_deinit(res_stack_sums *s)
{
    res_vec_deinit(&s->sums);
    free(s->of_stack);
    free(s->links);
}

/* Most stacks have no samples and one callee, and share that callee's sum. */
static res_status add_to_caller(res_stack_sums *s, uint32_t caller, uint32_t callee, res_error *err)
{
    uint32_t *index = &s->of_stack[caller];
    if (!*index) {
        *index = s->of_stack[callee];
        return RES_OK;
    }
    if (s->sums.items[*index].stack != caller) {
        RES_TRY(res_vec_push(&s->sums, s->sums.items[*index], err));
        *index = (uint32_t)s->sums.count - 1;
        s->sums.items[*index].stack = caller;
    }
    res_stack_sum_add(&s->sums.items[*index], &s->sums.items[s->of_stack[callee]]);
    return RES_OK;
}

res_status res_stack_sums_include_callees(res_stack_sums *s, const res_tables *tables,
                                          res_error *err)
{
    RES_TRY(res_allocate(&s->links, tables->stacks.count, err));
    for (uint32_t id = (uint32_t)tables->stacks.count - 1; id > 0; id--) {
        if (!s->of_stack[id])
            continue;
        uint32_t parent = tables->stacks.items[id].parent;
        s->links[id].sibling = s->links[parent].child;
        s->links[parent].child = id;
        if (parent)
            RES_TRY(add_to_caller(s, parent, id, err));
    }
    return RES_OK;
}

void res_stack_sums_join(res_stack_sums *s, const res_ids *stacks)
{
    res_stack_sum *first = NULL;
    for (size_t i = 0; i < stacks->count; i++) {
        if (!s->of_stack[stacks->items[i]])
            continue;
        res_stack_sum *sum = &s->sums.items[s->of_stack[stacks->items[i]]];
        if (!first) {
            first = sum;
            continue;
        }
        add_own(first, sum->value, sum->samples);
        *sum = (res_stack_sum){.stack = sum->stack};
    }
}
