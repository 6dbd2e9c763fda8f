#include "merge/id_map.h"

res_status res_id_map_init(res_id_map *map, res_writer *writer, const res_result *source,
                           res_error *err)
{
    map->writer = writer;
    map->tables = &source->tables;
    RES_TRY(res_allocate(&map->modules, map->tables->modules.count, err));
    RES_TRY(res_allocate(&map->functions, map->tables->functions.count, err));
    RES_TRY(res_allocate(&map->locations, map->tables->locations.count, err));
    RES_TRY(res_allocate(&map->stacks, map->tables->stacks.count, err));
    RES_TRY(res_allocate(&map->path, map->tables->stacks.count, err));
    return res_allocate(&map->label_sets, map->tables->label_sets.count, err);
}

void res_id_map_deinit(res_id_map *map)
{
    free(map->modules);
    free(map->functions);
    free(map->locations);
    free(map->stacks);
    free(map->label_sets);
    free(map->path);
    res_vec_deinit(&map->frames);
}

static res_status translate_frames(res_id_map *map, res_range chain, res_error *err)
{
    map->frames.count = 0;
    RES_TRY(res_vec_reserve(&map->frames, chain.count, err));
    for (size_t i = chain.first; i < (size_t)chain.first + chain.count; i++) {
        if (map->visibility.frames && !map->visibility.frames[i])
            continue;
        res_frame frame = map->tables->frames.items[i];
        uint32_t *function = &map->functions[frame.function];
        if (!*function)
            RES_TRY(res_writer_add_function(
                map->writer, &map->tables->functions.items[frame.function], function, err));
        /* The writer knows its own text without reading it. */
        if (frame.file == map->tables->functions.items[frame.function].file)
            frame.file = map->writer->result->tables.functions.items[*function].file;
        frame.function = *function;
        map->frames.items[map->frames.count++] = frame;
    }
    return RES_OK;
}

static res_status translate_location(res_id_map *map, uint32_t id, res_error *err)
{
    res_location location = map->tables->locations.items[id];
    const res_module *module = &map->tables->modules.items[location.module];
    RES_TRY(translate_frames(map, map->tables->chains.items[id], err));
    const res_frame *frames = map->frames.items;
    size_t count = map->frames.count;
    if (!count && map->resolve && location.module && !(location.flags & RES_LOCATION_NO_ADDRESS))
        RES_TRY(map->resolve(map->resolve_context, module, &location, map->writer, &frames, &count,
                             err));
    if (location.module && !map->modules[location.module])
        RES_TRY(res_writer_add_module(map->writer, module, &map->modules[location.module], err));
    location.module = map->modules[location.module];
    return res_writer_add_location(map->writer, &location, frames, count, &map->locations[id], err);
}

res_status res_id_map_copy_stack(res_id_map *map, uint32_t id, res_error *err)
{
    const res_stack *stacks = map->tables->stacks.items;
    size_t depth = 0;
    for (; id && !map->stacks[id]; id = stacks[id].parent)
        map->path[depth++] = id;
    while (depth) {
        uint32_t next = map->path[--depth];
        res_stack stack = stacks[next];
        uint32_t parent = map->stacks[stack.parent];
        if (map->visibility.locations && !map->visibility.locations[stack.location]) {
            map->stacks[next] = parent ? parent : RES_STACK_HIDDEN;
            continue;
        }
        if (stack.location && !map->locations[stack.location])
            RES_TRY(translate_location(map, stack.location, err));
        RES_TRY(res_writer_add_stack(map->writer, parent == RES_STACK_HIDDEN ? 0 : parent,
                                     map->locations[stack.location], &map->stacks[next], err));
    }
    return RES_OK;
}

res_status res_id_map_add_hidden_stack(res_id_map *map, res_error *err)
{
    return map->hidden_stack ? RES_OK
                             : res_writer_add_named_stack(map->writer, &(res_call){"[hidden]"}, 1,
                                                          &map->hidden_stack, err);
}

res_status res_id_map_copy_sums(res_id_map *map, const res_run *run, res_error *err)
{
    const res_stack *stacks = map->tables->stacks.items;
    RES_AUTO_FREE bool *uses_stack = NULL;
    RES_AUTO_FREE bool *uses_location = NULL;
    RES_TRY(res_allocate(&uses_stack, map->tables->stacks.count, err));
    RES_TRY(res_allocate(&uses_location, map->tables->locations.count, err));
    for (size_t e = 0; e < run->events.count; e++) {
        const res_event_data *data = &run->events.items[e];
        for (size_t i = 0; i < data->sums.count; i++)
            uses_stack[data->sums.items[i].stack] = true;
    }
    for (size_t id = map->tables->stacks.count - 1; id > 0; id--) {
        uses_stack[stacks[id].parent] |= uses_stack[id];
        uses_location[stacks[id].location] |= uses_stack[id];
    }
    for (uint32_t id = 1; id < map->tables->locations.count; id++) {
        if (uses_location[id] && !map->locations[id])
            RES_TRY(translate_location(map, id, err));
    }
    for (uint32_t id = 1; id < map->tables->stacks.count; id++) {
        if (uses_stack[id])
            RES_TRY(res_writer_add_stack(map->writer, map->stacks[stacks[id].parent],
                                         map->locations[stacks[id].location], &map->stacks[id],
                                         err));
    }
    return RES_OK;
}

res_status res_id_map_copy_labels(res_id_map *map, uint32_t id, res_error *err)
{
    res_range set = map->tables->label_sets.items[id];
    return res_writer_add_labels(map->writer, map->tables->labels.items + set.first, set.count,
                                 &map->label_sets[id], err);
}

res_status res_id_map_translate_attachments(res_id_map *map, res_error *err)
{
    for (size_t i = 0; i < map->tables->attachments.count; i++)
        RES_TRY(res_writer_add_attachment(map->writer, &map->tables->attachments.items[i], err));
    return RES_OK;
}
