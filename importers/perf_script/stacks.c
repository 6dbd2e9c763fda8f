#include "importers/perf_script/stacks.h"

#include "capture/records/host.h"
#include "capture/symbols/symbol_source.h"
#include "format_support/text/frames.h"
#include "support/jit_names.h"
#include "support/text.h"

enum { LONGEST_THREAD_NAME = 15, FEWEST_SHARED_FRAMES = 8 };

typedef struct res_script_known_frame {
    res_frame frame; /* without a function if it is unresolved */
    uint32_t module;
    uint32_t location; /* where nothing is inlined into it; 0 until it is needed */
} known_frame;

void res_script_stacks_deinit(res_script_stacks *stacks)
{
    res_pool_deinit(&stacks->keys);
    res_vec_deinit(&stacks->known);
    res_pool_deinit(&stacks->chains);
    res_vec_deinit(&stacks->chain_locations);
    res_pool_deinit(&stacks->callers);
    res_vec_deinit(&stacks->caller_stacks);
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
static res_status cache_frame(res_script_stacks *stacks, const char *key, uint32_t line,
                              uint64_t address, res_error *err)
{
    const char *module = key + strlen(key) + 1;
    known_frame known = {{.file = module + strlen(module) + 1, .line = line}};
    RES_TRY(add_module(stacks, module, address, &known.module, err));
    stacks->has_symbols |= *key != '\0';
    if (*key && !res_text_equals(key, "[unknown]")) {
        res_function function = res_function_named(key);
        res_arena_reset(&stacks->names);
        res_jit_name jit;
        if (is_jit_map(module)) {
            res_jit_name_parse(key, &jit);
            function = res_jit_function_at(jit.function, jit.file, jit.line);
        } else {
            RES_TRY(res_function_set_symbol(&function, key, &stacks->names, err));
        }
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
        RES_TRY(cache_frame(stacks, stacks->keys.entries.items[id], names->line, address, err));
    return res_vec_push(&stacks->chain, id, err);
}

/* The chain has a function first, and then what is inlined into it. */
static res_status cache_chain(res_script_stacks *stacks, uint32_t *id, res_error *err)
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
    return res_writer_add_location(stacks->writer, &location, count ? frames : NULL, count, id,
                                   err);
}

static res_status end_chain(res_script_stacks *stacks, uint32_t *stack, res_error *err)
{
    if (!stacks->chain.count)
        return RES_OK;
    uint32_t *location = &stacks->known.items[*stacks->chain.items].location;
    if (stacks->chain.count > 1) {
        uint32_t id;
        RES_TRY(res_pool_intern(&stacks->chains, stacks->chain.items,
                                stacks->chain.count * sizeof *stacks->chain.items, &id, err));
        RES_TRY(res_vec_extend(&stacks->chain_locations, (size_t)id + 1, err));
        location = &stacks->chain_locations.items[id];
    }
    if (!*location)
        RES_TRY(cache_chain(stacks, location, err));
    stacks->chain.count = 0;
    return res_writer_add_stack(stacks->writer, *stack, *location, stack, err);
}

static res_status add_frames(res_script_stacks *stacks, const res_script_frame *frames,
                             size_t count, uint32_t *stack, res_error *err)
{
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

/* Gives the place in caller_stacks of the frames up to the root. It holds 0 if they are new. */
static res_status find_callers(res_script_stacks *stacks, const res_script_frame *frames,
                               size_t count, uint32_t *id, res_error *err)
{
    const res_script_frame *root = &frames[count - 1];
    res_slice text = {frames->text.start, root->source.start ? root->source.end : root->text.end};
    uint64_t hashes[] = {res_hash_bytes(text.start, res_slice_size(text), frames->address),
                         res_hash_bytes(text.start, res_slice_size(text), ~frames->address)};
    RES_TRY(res_pool_intern(&stacks->callers, hashes, sizeof hashes, id, err));
    return res_vec_extend(&stacks->caller_stacks, (size_t)*id + 1, err);
}

/* The same callers return again and again, and their text need not be taken apart each time. New
 * ones mostly share their outer 8, 16 or 32 frames with others. */
static res_status add_callers(res_script_stacks *stacks, const res_script_frame *frames,
                              size_t count, uint32_t *stack, res_error *err)
{
    uint32_t whole;
    RES_TRY(find_callers(stacks, frames, count, &whole, err));
    *stack = stacks->caller_stacks.items[whole];
    if (*stack)
        return RES_OK;
    size_t left = count;
    for (size_t outer = FEWEST_SHARED_FRAMES; outer < count; outer *= 2) {
        size_t first = count - outer;
        uint32_t id;
        if (frames[first].address == frames[first - 1].address)
            continue; /* within a chain of inlined frames */
        RES_TRY(find_callers(stacks, frames + first, outer, &id, err));
        if (stacks->caller_stacks.items[id])
            *stack = stacks->caller_stacks.items[id];
        else
            RES_TRY(add_frames(stacks, frames + first, left - first, stack, err));
        stacks->caller_stacks.items[id] = *stack;
        left = first;
    }
    RES_TRY(add_frames(stacks, frames, left, stack, err));
    stacks->caller_stacks.items[whole] = *stack;
    return RES_OK;
}

res_status res_script_stacks_add(res_script_stacks *stacks, const res_script_frame *frames,
                                 size_t count, uint32_t *stack, res_error *err)
{
    size_t at_leaf = 0;
    while (at_leaf < count && frames[at_leaf].address == frames->address)
        at_leaf++;
    *stack = 0;
    if (at_leaf < count)
        RES_TRY(add_callers(stacks, frames + at_leaf, count - at_leaf, stack, err));
    return add_frames(stacks, frames, at_leaf, stack, err);
}
