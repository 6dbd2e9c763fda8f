#include "importers/perf_script/stacks.h"

#include "capture/records/host.h"
#include "capture/symbols/symbol_source.h"
#include "format_support/text/frames.h"
#include "support/text.h"

enum { LONGEST_THREAD_NAME = 15 };

typedef struct res_script_known_frame {
    res_frame frame; /* without a function if it is unresolved */
    uint32_t module;
} known_frame;

void res_script_stacks_deinit(res_script_stacks *stacks)
{
    res_pool_deinit(&stacks->keys);
    res_vec_deinit(&stacks->known);
    res_pool_deinit(&stacks->chains);
    res_vec_deinit(&stacks->chain_locations);
    res_vec_deinit(&stacks->key);
    res_vec_deinit(&stacks->chain);
    res_arena_deinit(&stacks->names);
}

static bool is_jit_map(const char *path)
{
    return res_text_starts_with(res_base_name(path), "perf-") && res_text_ends_with(path, ".map");
}

static res_status add_module(res_script_stacks *stacks, const char *path, uint64_t address,
                             uint32_t *id, res_error *err)
{
    const char *name = res_base_name(path);
    uint32_t flags = 0;
    uint32_t unused;
    if (is_jit_map(path)) {
        path = "[JIT]";
        flags = RES_MODULE_JIT;
    } else if (res_text_starts_with(name, "vmlinux") ||
               res_text_starts_with(path, RES_KERNEL_NAME)) {
        path = RES_KERNEL_NAME;
    } else if (address > INT64_MAX || res_text_ends_with(name, ".ko") || strstr(name, ".ko.")) {
        flags = RES_MODULE_KERNEL;
    } else if (res_pool_find(stacks->thread_names, name, strnlen(name, LONGEST_THREAD_NAME),
                             &unused)) {
        flags = RES_MODULE_EXECUTABLE;
    }
    return res_add_text_module(stacks->writer, path, NULL, flags, id, err);
}

/* `key` has the symbol, the module and the file, each with its NUL. */
static res_status learn_frame(res_script_stacks *stacks, const char *key, uint32_t line,
                              uint64_t address, res_error *err)
{
    const char *module = key + strlen(key) + 1;
    known_frame known = {{.file = module + strlen(module) + 1, .line = line}};
    RES_TRY(add_module(stacks, module, address, &known.module, err));
    stacks->has_symbols |= *key != '\0';
    if (*key && !res_text_equals(key, "[unknown]")) {
        res_function function = res_function_named(key);
        res_arena_reset(&stacks->names);
        if (!is_jit_map(module))
            RES_TRY(res_function_set_symbol(&function, key, &stacks->names, err));
        RES_TRY(res_writer_add_function(stacks->writer, &function, &known.frame.function, err));
    }
    return res_vec_push(&stacks->known, known, err);
}

static res_status append_name(res_script_stacks *stacks, res_slice name, res_error *err)
{
    RES_TRY(res_vec_append(&stacks->key, name.start, res_slice_size(name), err));
    return res_vec_push(&stacks->key, '\0', err);
}

/* Appends the frame to the chain. */
static res_status add_to_chain(res_script_stacks *stacks, const res_script_names *names,
                               uint64_t address, res_error *err)
{
    uint32_t id;
    stacks->has_others |= names->has_others;
    stacks->key.count = 0;
    RES_TRY(append_name(stacks, names->symbol, err));
    RES_TRY(append_name(stacks, names->module, err));
    RES_TRY(append_name(stacks, names->file, err));
    RES_TRY(res_vec_append(&stacks->key, (const char *)&names->line, sizeof names->line, err));
    RES_TRY(res_pool_intern(&stacks->keys, stacks->key.items, stacks->key.count, &id, err));
    if (id == stacks->known.count)
        RES_TRY(learn_frame(stacks, stacks->keys.entries.items[id], names->line, address, err));
    return res_vec_push(&stacks->chain, id, err);
}

/* The chain has a function first, and then what is inlined into it. */
static res_status learn_chain(res_script_stacks *stacks, res_error *err)
{
    res_frame frames[RES_MAX_INLINE_DEPTH];
    size_t count = 0;
    res_location location = {.flags = RES_LOCATION_NO_ADDRESS};
    for (size_t i = stacks->chain.count; i--;) {
        const known_frame *known = &stacks->known.items[stacks->chain.items[i]];
        location.module = known->module;
        if (known->frame.function)
            frames[count++] = known->frame;
    }
    uint32_t id;
    RES_TRY(
        res_writer_add_location(stacks->writer, &location, count ? frames : NULL, count, &id, err));
    return res_vec_push(&stacks->chain_locations, id, err);
}

static res_status end_chain(res_script_stacks *stacks, uint32_t *stack, res_error *err)
{
    uint32_t id;
    if (!stacks->chain.count)
        return RES_OK;
    RES_TRY(res_pool_intern(&stacks->chains, stacks->chain.items,
                            stacks->chain.count * sizeof *stacks->chain.items, &id, err));
    if (id == stacks->chain_locations.count)
        RES_TRY(learn_chain(stacks, err));
    stacks->chain.count = 0;
    return res_writer_add_stack(stacks->writer, *stack, stacks->chain_locations.items[id], stack,
                                err);
}

res_status res_script_stacks_add(res_script_stacks *stacks, const res_script_frame *frames,
                                 size_t count, uint32_t *stack, res_error *err)
{
    *stack = 0;
    for (size_t i = count; i--;) {
        res_script_names names = res_script_parse_names(&frames[i]);
        /* perf also calls a function inlined whose name in DWARF is not its symbol. Only the
         * address shows that the next frame is its caller then, and not its holder. */
        if (!names.is_inlined || i + 1 == count || frames[i].address != frames[i + 1].address ||
            stacks->chain.count == RES_MAX_INLINE_DEPTH) {
            RES_TRY(end_chain(stacks, stack, err));
            stacks->lacks_holder |= names.is_inlined;
        }
        RES_TRY(add_to_chain(stacks, &names, frames[i].address, err));
    }
    return end_chain(stacks, stack, err);
}
