#include "capture/records/module_cache.h"

#include "capture/records/host.h"
#include "capture/symbols/elf_file.h"
#include "support/text.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static const uint64_t NO_FILES_INODE = UINT64_MAX;

/* Two commands that take turns in shuffled pairs sit out two runs at most. */
enum { MOST_IDLE_RUNS = 2 };

static void code_destroy(res_cached_module *code)
{
    res_cfi_close(code->cfi);
    res_binary_close(code->binary);
    res_map_deinit(&code->locations);
    res_jit_destroy(code->jit);
    free(code);
}

void res_module_cache_end_run(res_module_cache *cache)
{
    size_t kept = 0;
    for (size_t i = 0; i < cache->all.count; i++) {
        res_cached_module *code = cache->all.items[i];
        code->sample_count = 0;
        if (code->is_still_mapped ||
            (code->binary && code->symbols && code->idle_runs++ <= MOST_IDLE_RUNS)) {
            code->is_still_mapped = false;
            cache->all.items[kept++] = code;
            continue;
        }
        if (code->kind == RES_CODE_FILE && code->file_key < cache->files.count &&
            cache->files.items[code->file_key] == code)
            cache->files.items[code->file_key] = NULL;
        res_symbolizer_remove_source(cache->symbolizer, code->symbols);
        code_destroy(code);
    }
    cache->all.count = kept;
    cache->kernel = NULL;
}

static res_status renumber_files(res_module_cache *cache, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool old_keys = cache->file_keys;
    cache->file_keys = (res_pool){0};
    size_t kept = 0;
    for (size_t i = 0; i < cache->files.count; i++) {
        res_cached_module *code = cache->files.items[i];
        const char *key = old_keys.entries.items[i];
        if (!code)
            continue;
        RES_TRY(res_pool_intern(&cache->file_keys, key, res_pool_entry_size(key), &code->file_key,
                                err));
        cache->files.items[kept++] = code;
    }
    cache->files.count = kept;
    return RES_OK;
}

res_status res_module_cache_rotate(res_module_cache *cache, res_error *err)
{
    res_module_cache_end_run(cache);
    for (size_t i = 0; i < cache->all.count; i++) {
        res_cached_module *code = cache->all.items[i];
        code->module_id = 0;
        res_map_deinit(&code->locations);
        res_cfi_close(RES_TAKE(code->cfi)); /* its rules would pile up */
        if (code->jit)
            RES_TRY(res_jit_prune(code->jit, err));
    }
    cache->unknown_location = 0;
    return renumber_files(cache, err);
}

void res_module_cache_deinit(res_module_cache *cache)
{
    for (size_t i = 0; i < cache->all.count; i++)
        code_destroy(cache->all.items[i]);
    res_vec_deinit(&cache->listed_build_ids);
    res_pool_deinit(&cache->listed_paths);
    res_vec_deinit(&cache->all);
    res_vec_deinit(&cache->files);
    res_vec_deinit(&cache->key);
    res_pool_deinit(&cache->file_keys);
    res_pool_deinit(&cache->text);
}

static res_status add_code(res_module_cache *cache, res_code_kind kind, res_module module,
                           res_cached_module **out, res_error *err)
{
    const char *recorded = module.path;
    const char *build_id = module.build_id ? module.build_id : "";
    module.struct_size = sizeof module;
    RES_TRY(res_pool_intern_text(&cache->text, &module.anchor, err));
    RES_TRY(res_vec_reserve(&cache->all, 1, err));
    res_cached_module *code = malloc(sizeof *code + 2 * strlen(recorded) + strlen(build_id) + 3);
    if (!code)
        return res_fail_memory(err);
    *code = (res_cached_module){kind, module, .query.path = code->texts};
    char *rest = stpcpy(code->texts, recorded) + 1;
    code->module.build_id = rest;
    rest = stpcpy(rest, build_id) + 1;
    code->module.path = rest;
    size_t length = kind == RES_CODE_FILE ? res_map_path_length(recorded) : strlen(recorded);
    *(char *)mempcpy(rest, recorded, length) = '\0';
    *out = cache->all.items[cache->all.count++] = code;
    return RES_OK;
}

/* ---- Files ---- */

res_status res_module_cache_list_build_id(res_module_cache *cache, const char *path,
                                          const char *build_id, res_error *err)
{
    uint32_t id;
    RES_TRY(res_pool_intern_text(&cache->text, &build_id, err));
    RES_TRY(res_vec_reserve(&cache->listed_build_ids, 1, err));
    RES_TRY(res_pool_intern(&cache->listed_paths, path, strlen(path), &id, err));
    if (id == cache->listed_build_ids.count)
        return res_vec_push(&cache->listed_build_ids, build_id, err);
    /* Two builds at one path: the list does not say which map is which. */
    if (cache->listed_build_ids.items[id] != build_id)
        cache->listed_build_ids.items[id] = "";
    return RES_OK;
}

static const char *listed_build_id(const res_module_cache *cache, const char *path)
{
    uint32_t id;
    bool is_listed = res_pool_find(&cache->listed_paths, path, strlen(path), &id);
    return is_listed ? cache->listed_build_ids.items[id] : "";
}

bool res_is_anonymous_map(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[heap]", "[stack",    "[anon"};
    for (size_t i = 0; i < RES_COUNT_OF(prefixes); i++) {
        if (res_text_starts_with(path, prefixes[i]))
            return true;
    }
    return !*path;
}

static res_status seek_binary(res_module_cache *cache, res_cached_module *code, res_error *err)
{
    code->was_sought = true;
    if (!*code->module.build_id)
        code->module.build_id = listed_build_id(cache, code->query.path);
    code->query.build_id = code->module.build_id;
    /* A rebuilt file often gets the old inode, and a piped or copied recording's date says nothing.
     */
    if (!*code->query.build_id && !cache->opts->is_live && code->query.is_same_host &&
        code->inode_generation && res_host_file_is_remade(code->query.path, code->inode_generation))
        code->query.inode = NO_FILES_INODE;
    RES_TRY(res_binary_find(&cache->opts->search, &code->query, &code->binary, &code->miss, err));
    if (code->binary && *res_binary_build_id(code->binary))
        code->module.build_id = res_binary_build_id(code->binary);
    return RES_OK;
}

static res_status create_file(res_module_cache *cache, const res_record *record, uint32_t key,
                              res_cached_module **out, res_error *err)
{
    char build_id[RES_BUILD_ID_CAPACITY];
    const res_map_record *map = &record->map;
    res_build_id_spell(map->build_id, map->build_id_size, build_id);
    res_module module = {.path = record->bytes, .build_id = build_id};
    RES_TRY(add_code(cache, RES_CODE_FILE, module, out, err));
    (*out)->query = (res_binary_query){.path = (*out)->query.path,
                                       .device = map->device,
                                       .inode = map->inode,
                                       .recorded_unix_ns = cache->opts->start_unix_ns,
                                       .is_same_host = cache->opts->is_same_host};
    (*out)->inode_generation = map->inode_generation;
    (*out)->file_key = key;
    return RES_OK;
}

/* A file that is overwritten in place keeps its inode, so without a build id in the map, it would
 * get the names of the build before. One out of sight is believed until the run ends. */
static bool serves_again(const res_module_cache *cache, const res_cached_module *code,
                         const res_map_record *map)
{
    if (!cache->opts->is_live || !code->binary)
        return true;
    if (map->build_id_size)
        return !code->idle_runs || res_binary_is_intact(code->binary);
    res_binary_state state = res_binary_check(code->binary);
    return state == RES_BINARY_UNTOUCHED || (state == RES_BINARY_OUT_OF_SIGHT && !code->idle_runs);
}

res_status res_module_cache_add_file(res_module_cache *cache, const res_record *record,
                                     res_cached_module **out, res_error *err)
{
    const res_map_record *map = &record->map;
    const char *path = record->bytes;
    struct {
        uint64_t device, inode, inode_generation;
        uint8_t build_id[RES_BUILD_ID_BYTES];
        uint32_t is_32_bit_vdso;
    } key = {map->device, map->inode, map->inode_generation,
             .is_32_bit_vdso = path[0] == '[' && map->start <= UINT32_MAX};
    memcpy(key.build_id, map->build_id, sizeof key.build_id);
    uint32_t id;
    cache->key.count = 0;
    RES_TRY(res_vec_append(&cache->key, (const uint8_t *)&key, sizeof key, err));
    RES_TRY(res_vec_append(&cache->key, (const uint8_t *)path, strlen(path), err));
    RES_TRY(res_pool_intern(&cache->file_keys, cache->key.items, cache->key.count, &id, err));
    RES_TRY(res_vec_extend(&cache->files, id + 1, err));
    const res_cached_module *known = cache->files.items[id];
    if (!known || !serves_again(cache, known, map))
        RES_TRY(create_file(cache, record, id, &cache->files.items[id], err));
    res_cached_module *code = *out = cache->files.items[id];
    code->idle_runs = 0;
    if (code->binary || code->module_id)
        return RES_OK;
    code->query.map_start = map->start;
    code->query.map_end = map->start + map->size;
    if (!cache->opts->is_live || code->query.live_pid == record->pid)
        return RES_OK;
    /* A file that was out of reach through one process may be within reach through this one. */
    code->query.live_pid = res_host_live_thread(record->pid);
    return seek_binary(cache, code, err);
}

/* ---- Code made at run time ---- */

res_status res_module_cache_add_jit(res_module_cache *cache, int32_t pid, uint64_t born_ns,
                                    res_jit *parent, res_cached_module **out, res_error *err)
{
    RES_TRY(add_code(cache, RES_CODE_JIT, (res_module){.path = "[JIT]"}, out, err));
    return res_jit_create(cache->opts, &cache->jit_run, pid, born_ns, parent, &(*out)->jit, err);
}

res_status res_module_cache_finish_jits(res_module_cache *cache, res_error *err)
{
    for (size_t i = 0; i < cache->all.count; i++) {
        if (cache->all.items[i]->jit)
            RES_TRY(res_jit_finish(cache->all.items[i]->jit, err));
    }
    return RES_OK;
}

/* ---- The kernel ---- */

/* kallsyms calls /lib/modules/6.1/snd-hda.ko.xz "[snd_hda]". */
static const char *module_anchor(const char *path, char anchor[NAME_MAX])
{
    const char *name = res_base_name(path) + (path[0] == '[');
    snprintf(anchor, NAME_MAX, "[%.*s]", (int)strcspn(name, ".]"), name);
    for (char *dash = anchor; (dash = strchr(dash, '-'));)
        *dash = '_';
    return anchor;
}

/* Below the anchor, or without one, an offset would give the kernel's address away. Such samples
 * go to a second module of the same name, at offset 0. */
static res_status map_kernel_proper(res_module_cache *cache, res_module module,
                                    uint64_t anchor_addr, res_mapping mapping,
                                    res_address_space *address_space, res_error *err)
{
    const char *anchor = module.anchor;
    module.anchor = "";
    mapping.base = 0;
    RES_TRY(add_code(cache, RES_CODE_KERNEL, module, &mapping.code, err));
    RES_TRY(res_address_space_map(address_space, &mapping, err));
    if (!*anchor || !anchor_addr)
        return RES_OK;
    module.anchor = anchor;
    mapping.base = anchor_addr;
    if (mapping.start < anchor_addr)
        mapping.start = anchor_addr;
    RES_TRY(add_code(cache, RES_CODE_KERNEL, module, &mapping.code, err));
    mapping.code->anchor_addr = anchor_addr;
    cache->kernel = mapping.code;
    return res_address_space_map(address_space, &mapping, err);
}

res_status res_module_cache_map_kernel(res_module_cache *cache, const res_record *record,
                                       res_address_space *address_space, res_error *err)
{
    const res_map_record *map = &record->map;
    const char *name = record->bytes;
    bool is_proper = res_text_starts_with(name, RES_KERNEL_NAME);
    char build_id[RES_BUILD_ID_CAPACITY];
    char anchor[NAME_MAX];
    res_module module = {.flags = RES_MODULE_KERNEL, .path = is_proper ? RES_KERNEL_NAME : name};
    res_build_id_spell(map->build_id, map->build_id_size, build_id);
    module.build_id = *build_id ? build_id : listed_build_id(cache, module.path);
    module.anchor = is_proper ? name + strlen(RES_KERNEL_NAME) : module_anchor(name, anchor);
    res_mapping mapping = {.start = map->start, .base = map->start};
    if (__builtin_add_overflow(map->start, map->size, &mapping.end) || (is_proper && !mapping.end))
        mapping.end = UINT64_MAX;
    if (is_proper)
        return map_kernel_proper(cache, module, map->file_offset, mapping, address_space, err);
    if (map->start == 0) /* its address was hidden */
        return RES_OK;
    RES_TRY(add_code(cache, RES_CODE_KERNEL, module, &mapping.code, err));
    mapping.code->anchor_addr = map->start;
    return res_address_space_map(address_space, &mapping, err);
}

/* ---- Addresses ---- */

static bool has_kernel_table(const res_module_cache *cache, const res_cached_module *code)
{
    return cache->opts->kallsyms && (code->anchor_addr || !cache->opts->is_live);
}

/* A table without an anchor lists addresses, not offsets. */
static bool is_known_by_address(const res_cached_module *code)
{
    return code->kind == RES_CODE_KERNEL && !code->anchor_addr;
}

static res_status ask_for_name(res_module_cache *cache, res_cached_module *code, uint64_t offset,
                               uint32_t location, res_error *err)
{
    res_symbol_origin origin = {.binary = code->binary};
    res_symbol_source **source = &code->symbols;
    if (code->kind == RES_CODE_KERNEL && has_kernel_table(cache, code)) {
        /* Within one boot, one copy of the table serves the kernel and its modules. */
        if (cache->opts->is_live && cache->kernel) {
            offset += code->anchor_addr - cache->kernel->anchor_addr;
            code = cache->kernel;
            source = &cache->live_kernel_symbols;
        }
        origin =
            (res_symbol_origin){.kallsyms = cache->opts->kallsyms, .anchor = code->module.anchor};
    }
    if (!origin.binary && !origin.kallsyms)
        return RES_OK;
    if (!*source)
        RES_TRY(res_symbolizer_add_source(cache->symbolizer, &origin, source, err));
    return res_symbolizer_ask(cache->symbolizer, *source, offset, location, err);
}

static res_status add_location(res_module_cache *cache, const res_mapping *mapping,
                               uint64_t runtime_addr, bool is_return, uint32_t *id, res_error *err)
{
    res_writer *writer = cache->opts->writer;
    res_cached_module *code = mapping->code;
    if (code->kind == RES_CODE_FILE && !code->was_sought)
        RES_TRY(seek_binary(cache, code, err));
    if (!code->module_id)
        RES_TRY(res_writer_add_module(writer, &code->module, &code->module_id, err));
    uint64_t offset = runtime_addr - mapping->base;
    res_location location = {offset, code->module_id, is_return ? RES_LOCATION_RETURN : 0};
    if (code->kind == RES_CODE_KERNEL && !code->anchor_addr) {
        location = (res_location){.module = code->module_id};
        if (!has_kernel_table(cache, code))
            return res_writer_add_location(writer, &location, NULL, 0, id, err);
    }
    RES_TRY(res_writer_add_pending_location(writer, &location, id, err));
    uint64_t sought = (is_known_by_address(code) ? runtime_addr : offset) - is_return;
    return ask_for_name(cache, code, sought, *id, err);
}

res_status res_module_cache_locate(res_module_cache *cache, const res_mapping *mapping,
                                   uint64_t runtime_addr, bool is_return, uint32_t *location,
                                   res_error *err)
{
    if (!mapping || !mapping->code) {
        if (!cache->unknown_location)
            RES_TRY(res_writer_add_location(cache->opts->writer, &(res_location){0}, NULL, 0,
                                            &cache->unknown_location, err));
        *location = cache->unknown_location;
        return RES_OK;
    }
    if (mapping->code->jit)
        return res_jit_locate(mapping->code->jit, mapping, runtime_addr, is_return, location, err);
    uint64_t key = res_location_key(runtime_addr - mapping->base, is_return);
    if (res_map_get(&mapping->code->locations, key, location))
        return RES_OK;
    RES_TRY(add_location(cache, mapping, runtime_addr, is_return, location, err));
    return res_map_put(&mapping->code->locations, key, *location, err);
}

res_status res_module_cache_find_rule(res_module_cache *cache, const res_machine *machine,
                                      const res_mapping *mapping, uint64_t runtime_addr,
                                      bool is_return, const res_cfi_rule **rule, res_error *err)
{
    *rule = NULL;
    res_cached_module *code = mapping ? mapping->code : NULL;
    if (code && code->jit)
        return res_jit_find_rule(code->jit, machine, mapping, runtime_addr, is_return, rule, err);
    if (!code || code->kind != RES_CODE_FILE)
        return RES_OK;
    if (!code->was_sought)
        RES_TRY(seek_binary(cache, code, err));
    if (!code->binary)
        return RES_OK;
    if (!code->cfi)
        RES_TRY(res_cfi_open(code->binary, machine, &code->cfi, err));
    return res_cfi_find_rule(code->cfi, runtime_addr - mapping->base, is_return, rule, err);
}

/* ---- What has no names ---- */

static int compare_by_samples(const void *left, const void *right)
{
    const res_cached_module *a = *(res_cached_module *const *)left;
    const res_cached_module *b = *(res_cached_module *const *)right;
    return a->sample_count != b->sample_count ? RES_COMPARE(b->sample_count, a->sample_count)
                                              : strcmp(a->module.path, b->module.path);
}

static const char *reason_for_no_names(const res_module_cache *cache, const res_cached_module *code)
{
    if (code->kind == RES_CODE_KERNEL && !has_kernel_table(cache, code))
        return cache->opts->is_live ? "its addresses are hidden" : "no symbol table";
    return code->kind == RES_CODE_FILE ? res_binary_miss_text(code->miss) : NULL;
}

res_status res_module_cache_describe_misses(res_module_cache *cache, char **out, res_error *err)
{
    enum { MOST_NAMED = 3 };
    size_t size;
    RES_AUTO_FREE char *text = NULL;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return res_fail_memory(err);
    size_t count = 0;
    res_vec_sort(&cache->all, compare_by_samples);
    for (size_t i = 0; i < cache->all.count; i++) {
        const res_cached_module *code = cache->all.items[i];
        if (!code->sample_count && !code->is_reported)
            continue;
        const char *reason = reason_for_no_names(cache, code);
        if (reason && count++ < MOST_NAMED)
            fprintf(stream, "%s%s (%s)", count == 1 ? "" : ", ", res_base_name(code->module.path),
                    reason);
    }
    if (count > MOST_NAMED)
        fprintf(stream, " and %zu more module%s", count - MOST_NAMED,
                res_plural(count - MOST_NAMED));
    if (fclose(stream) != 0)
        return res_fail_memory(err);
    *out = count ? RES_TAKE(text) : NULL;
    return RES_OK;
}
