#include "importers/res/resolver.h"

#include "capture/symbols/perf_map.h"
#include "capture/symbols/symbolizer.h"
#include "support/cancel.h"
#include "support/hash.h"
#include "support/text.h"

#include <limits.h>
#include <stdio.h>

typedef struct opened_module {
    res_binary *binary;
    res_symbols *symbols; /* NULL if there are none */
    bool has_told_fault;
} opened_module;

typedef struct resolver {
    const res_input *input;
    res_binary_search search;
    res_map position_by_module;
    RES_VEC(opened_module) modules;
    res_map map_by_pid;
    RES_VEC(res_perf_map_file) maps;
    size_t doubtful_count;
    res_frames frames;
    size_t asked_count;
    size_t resolved_count;
} resolver;

static void resolver_deinit(resolver *state)
{
    for (size_t i = 0; i < state->modules.count; i++) {
        res_symbols_close(state->modules.items[i].symbols);
        res_binary_close(state->modules.items[i].binary);
    }
    for (size_t i = 0; i < state->maps.count; i++)
        res_jit_table_deinit(&state->maps.items[i].table);
    res_vec_deinit(&state->maps);
    res_map_deinit(&state->map_by_pid);
    res_vec_deinit(&state->modules);
    res_map_deinit(&state->position_by_module);
    res_vec_deinit(&state->frames);
}

static res_status open_module(resolver *state, const res_module *module, opened_module *opened,
                              res_error *err)
{
    const res_input *input = state->input;
    /* Without an anchor, a kernel's offsets were not kept. */
    if (module->flags & RES_MODULE_KERNEL)
        return input->opts.kallsyms && *module->anchor
                   ? res_symbols_open_kallsyms(input->opts.kallsyms, module->anchor,
                                               &opened->symbols, err)
                   : RES_OK;
    if (module->flags & RES_MODULE_JIT)
        return RES_OK;
    res_binary_miss miss;
    res_binary_query query = {.path = module->path, .build_id = module->build_id};
    RES_TRY(res_binary_find(&state->search, &query, &opened->binary, &miss, err));
    if (miss == RES_BINARY_DIFFERENT)
        res_remark(&input->opts.listener,
                   "%s: no function names for %s (the file is another build)", input->name,
                   res_base_name(module->path));
    return opened->binary ? res_symbols_open_binary(opened->binary, &opened->symbols, err) : RES_OK;
}

static res_status find_map(resolver *state, int32_t pid, res_perf_map_file **out, res_error *err)
{
    const res_input *input = state->input;
    uint32_t position = (uint32_t)state->maps.count;
    bool is_known = res_map_get(&state->map_by_pid, (uint32_t)pid, &position);
    RES_TRY(res_vec_extend(&state->maps, position + 1, err));
    res_perf_map_file *map = *out = &state->maps.items[position];
    if (is_known)
        return RES_OK;
    static const char *const folders[] = {"/tmp", ""};
    char path[PATH_MAX];
    for (size_t i = 0; i < RES_COUNT_OF(folders) && !map->exists; i++) {
        snprintf(path, sizeof path, "%s%s/perf-%d.map", input->opts.symfs, folders[i], pid);
        RES_TRY(res_perf_map_read(map, path, true, err));
    }
    char fault[PATH_MAX];
    if (res_perf_map_describe(map, res_base_name(path), fault, sizeof fault))
        res_remark(&input->opts.listener, "%s: %s", input->name, fault);
    return res_map_put(&state->map_by_pid, (uint32_t)pid, position, err);
}

/* Leaves the frame's function without a name if no map has one. */
static res_status look_up_jit(resolver *state, const res_module *module, uint64_t offset,
                              res_named_frame *frame, res_error *err)
{
    int32_t pid;
    uint64_t base;
    if (!state->input->opts.symfs || !res_jit_anchor_parse(module->anchor, &pid, &base))
        return RES_OK;
    res_perf_map_file *map;
    res_jit_match match;
    RES_TRY(find_map(state, pid, &map, err));
    RES_TRY(res_jit_table_find(&map->table, base + offset, 0, &match, err));
    if (!match.code)
        return RES_OK;
    state->doubtful_count += match.is_doubtful;
    res_function function = res_jit_code_function(&map->table.codes.items[match.code - 1]);
    *frame = (res_named_frame){function, function.file, (uint32_t)function.start_line};
    return RES_OK;
}

static res_status resolve(void *context, const res_module *module, const res_location *location,
                          res_writer *writer, const res_frame **frames, size_t *count,
                          res_error *err)
{
    resolver *state = context;
    if (!location->module || location->flags & RES_LOCATION_NO_ADDRESS)
        return RES_OK;
    uint32_t position = (uint32_t)state->modules.count;
    if (!res_map_get(&state->position_by_module, (uintptr_t)module, &position)) {
        RES_TRY(res_vec_push(&state->modules, (opened_module){0}, err));
        RES_TRY(res_map_put(&state->position_by_module, (uintptr_t)module, position, err));
        RES_TRY(open_module(state, module, &state->modules.items[position], err));
    }
    state->asked_count++;
    RES_TRY(res_cancel_check(&state->input->opts.cancel, err));
    res_symbols *symbols = state->modules.items[position].symbols;
    res_named_frame jit_frame = {0};
    const res_named_frame *names = &jit_frame;
    uint64_t offset = location->file_offset - ((location->flags & RES_LOCATION_RETURN) != 0);
    if (module->flags & RES_MODULE_JIT)
        RES_TRY(look_up_jit(state, module, offset, &jit_frame, err));
    *count = jit_frame.function.name != NULL;
    if (symbols)
        RES_TRY(res_symbols_look_up(symbols, offset, &names, count, err));
    RES_TRY(res_frames_from_names(&state->frames, writer, names, *count, err));
    opened_module *opened = &state->modules.items[position];
    if (symbols && res_symbols_fault(symbols) && !opened->has_told_fault) {
        opened->has_told_fault = true;
        res_remark(&state->input->opts.listener, "%s: %s: %s", state->input->name,
                   res_base_name(module->path), res_symbols_fault(symbols));
    }
    *frames = state->frames.items;
    state->resolved_count += *count > 0;
    return RES_OK;
}

res_status res_copy_resolving(res_writer *writer, const res_result *result, const res_input *input,
                              res_error *err)
{
    RES_SCOPED(resolver_deinit)
    resolver state = {input, {input->opts.symfs, input->opts.flags & RES_IMPORT_DEBUGINFOD}};
    res_copy_opts opts = {RES_SIZE(res_copy_opts), .listener = input->opts.listener,
                          .resolve = resolve, .resolve_context = &state};
    RES_TRY(res_writer_copy(writer, result, &opts, err));
    if (state.asked_count)
        res_remark(&input->opts.listener, "%s: found names for %zu of %zu unresolved location%s",
                   input->name, state.resolved_count, state.asked_count,
                   res_plural(state.asked_count));
    if (state.doubtful_count)
        res_remark(&input->opts.listener,
                   "%s: %zu of them may have the wrong name: several functions had the address, "
                   "and a perf map has no times",
                   input->name, state.doubtful_count);
    return RES_OK;
}
