#include "merge/translator.h"

res_status res_translator_init(res_translator *t, res_writer *writer, const res_result *source,
                               res_error *err)
{
    t->writer = writer;
    t->tables = &source->tables;
    RES_TRY(res_allocate(&t->modules, t->tables->modules.count, err));
    RES_TRY(res_allocate(&t->functions, t->tables->functions.count, err));
    RES_TRY(res_allocate(&t->locations, t->tables->locations.count, err));
    RES_TRY(res_allocate(&t->stacks, t->tables->stacks.count, err));
    RES_TRY(res_allocate(&t->path, t->tables->stacks.count, err));
    return res_allocate(&t->label_sets, t->tables->label_sets.count, err);
}

void res_translator_deinit(res_translator *t)
{
    free(t->modules);
    free(t->functions);
    free(t->locations);
    free(t->stacks);
    free(t->label_sets);
    free(t->path);
    res_vec_deinit(&t->frames);
}

static res_status translate_frames(res_translator *t, res_range chain, res_error *err)
{
    RES_TRY(res_vec_reserve(&t->frames, chain.count, err));
    res_frame *frames = t->frames.items;
    for (uint32_t i = 0; i < chain.count; i++) {
        frames[i] = t->tables->frames.items[chain.first + i];
        uint32_t *function = &t->functions[frames[i].function];
        if (!*function)
            RES_TRY(res_writer_add_function(
                t->writer, &t->tables->functions.items[frames[i].function], function, err));
        frames[i].function = *function;
    }
    return RES_OK;
}

static res_status translate_location(res_translator *t, uint32_t id, res_error *err)
{
    res_location location = t->tables->locations.items[id];
    const res_module *module = &t->tables->modules.items[location.module];
    RES_TRY(translate_frames(t, t->tables->chains.items[id], err));
    const res_frame *frames = t->frames.items;
    size_t count = t->tables->chains.items[id].count;
    if (!count && t->resolve && location.module && !(location.flags & RES_LOCATION_NO_ADDRESS))
        RES_TRY(t->resolve(t->resolve_context, module, &location, t->writer, &frames, &count, err));
    if (location.module && !t->modules[location.module])
        RES_TRY(res_writer_add_module(t->writer, module, &t->modules[location.module], err));
    location.module = t->modules[location.module];
    return res_writer_add_location(t->writer, &location, frames, count, &t->locations[id], err);
}

res_status res_translator_carry_stack(res_translator *t, uint32_t id, res_error *err)
{
    const res_stack *stacks = t->tables->stacks.items;
    size_t depth = 0;
    for (; id && !t->stacks[id]; id = stacks[id].parent)
        t->path[depth++] = id;
    while (depth) {
        uint32_t next = t->path[--depth];
        res_stack stack = stacks[next];
        if (stack.location && !t->locations[stack.location])
            RES_TRY(translate_location(t, stack.location, err));
        RES_TRY(res_writer_add_stack(t->writer, t->stacks[stack.parent],
                                     t->locations[stack.location], &t->stacks[next], err));
    }
    return RES_OK;
}

res_status res_translator_carry_sums(res_translator *t, const res_run *run, res_error *err)
{
    const res_stack *stacks = t->tables->stacks.items;
    RES_AUTO_FREE bool *uses_stack = NULL;
    RES_AUTO_FREE bool *uses_location = NULL;
    RES_TRY(res_allocate(&uses_stack, t->tables->stacks.count, err));
    RES_TRY(res_allocate(&uses_location, t->tables->locations.count, err));
    for (size_t e = 0; e < run->events.count; e++) {
        const res_event_data *data = &run->events.items[e];
        for (size_t i = 0; i < data->sums.count; i++)
            uses_stack[data->sums.items[i].stack] = true;
    }
    for (size_t id = t->tables->stacks.count - 1; id > 0; id--) {
        uses_stack[stacks[id].parent] |= uses_stack[id];
        uses_location[stacks[id].location] |= uses_stack[id];
    }
    for (uint32_t id = 1; id < t->tables->locations.count; id++) {
        if (uses_location[id] && !t->locations[id])
            RES_TRY(translate_location(t, id, err));
    }
    for (uint32_t id = 1; id < t->tables->stacks.count; id++) {
        if (uses_stack[id])
            RES_TRY(res_writer_add_stack(t->writer, t->stacks[stacks[id].parent],
                                         t->locations[stacks[id].location], &t->stacks[id], err));
    }
    return RES_OK;
}

res_status res_translator_carry_labels(res_translator *t, uint32_t id, res_error *err)
{
    res_range set = t->tables->label_sets.items[id];
    return res_writer_add_labels(t->writer, t->tables->labels.items + set.first, set.count,
                                 &t->label_sets[id], err);
}

res_status res_translate_attachments(res_translator *t, res_error *err)
{
    for (size_t i = 0; i < t->tables->attachments.count; i++)
        RES_TRY(res_writer_add_attachment(t->writer, &t->tables->attachments.items[i], err));
    return RES_OK;
}
