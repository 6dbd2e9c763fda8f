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
    return res_allocate(&t->label_sets, t->tables->label_sets.count, err);
}

void res_translator_deinit(res_translator *t)
{
    free(t->modules);
    free(t->functions);
    free(t->locations);
    free(t->stacks);
    free(t->label_sets);
    res_vec_deinit(&t->path);
}

static res_status translate_frames(res_translator *t, res_range chain, res_frame *frames,
                                   res_error *err)
{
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
    res_frame own_frames[RES_MAX_INLINE_DEPTH];
    const res_frame *frames = own_frames;
    size_t count = t->tables->chains.items[id].count;
    RES_TRY(translate_frames(t, t->tables->chains.items[id], own_frames, err));
    if (!count && t->resolve && location.module && !(location.flags & RES_LOCATION_NO_ADDRESS))
        RES_TRY(t->resolve(t->resolve_context, module, &location, t->writer, &frames, &count, err));
    if (location.module && !t->modules[location.module])
        RES_TRY(res_writer_add_module(t->writer, module, &t->modules[location.module], err));
    location.module = t->modules[location.module];
    return res_writer_add_location(t->writer, &location, frames, count, &t->locations[id], err);
}

res_status res_translate_stack(res_translator *t, uint32_t *id, res_error *err)
{
    const res_stack *stacks = t->tables->stacks.items;
    for (uint32_t caller = *id; caller && !t->stacks[caller]; caller = stacks[caller].parent)
        RES_TRY(res_vec_push(&t->path, caller, err));
    while (t->path.count) {
        uint32_t next = t->path.items[--t->path.count];
        res_stack stack = stacks[next];
        if (stack.location && !t->locations[stack.location])
            RES_TRY(translate_location(t, stack.location, err));
        RES_TRY(res_writer_add_stack(t->writer, t->stacks[stack.parent],
                                     t->locations[stack.location], &t->stacks[next], err));
    }
    *id = t->stacks[*id];
    return RES_OK;
}

res_status res_translate_labels(res_translator *t, uint32_t *id, res_error *err)
{
    res_range set = t->tables->label_sets.items[*id];
    if (set.count && !t->label_sets[*id])
        RES_TRY(res_writer_add_labels(t->writer, t->tables->labels.items + set.first, set.count,
                                      &t->label_sets[*id], err));
    *id = t->label_sets[*id];
    return RES_OK;
}

res_status res_translate_attachments(res_translator *t, res_error *err)
{
    for (size_t i = 0; i < t->tables->attachments.count; i++)
        RES_TRY(res_writer_add_attachment(t->writer, &t->tables->attachments.items[i], err));
    return RES_OK;
}
