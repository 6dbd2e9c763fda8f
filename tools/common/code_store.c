#include "common/code_store.h"

#include "common/cli.h"
#include "support/handles.h"
#include "support/protobuf.h"
#include "support/text.h"

#include <code.pb-c.h>
#include <math.h>

void code_store_deinit(code_store *store)
{
    res_pool_deinit(&store->builds);
    res_vec_deinit(&store->pieces);
    res_arena_deinit(&store->arena);
}

const char *code_build_name(const res_module *module)
{
    return *module->build_id ? module->build_id : module->path;
}

/* ---- Reading ---- */

static bool are_below(const uint32_t *ids, size_t count, size_t limit)
{
    for (size_t i = 0; i < count; i++) {
        if (ids[i] >= limit)
            return false;
    }
    return true;
}

static bool is_sound(const Result__V1__Code *code)
{
    enum { DEEPEST_CHAIN = 1024 };
    size_t frames = code->n_frame_function;
    if (code->n_frame_file != frames || code->n_frame_line != frames ||
        code->n_frame_caller != frames || code->n_range_frame != code->n_range_size ||
        code->n_target_function != code->n_target_address)
        return false;
    for (size_t i = 0; i < frames; i++) {
        size_t depth = 0;
        if (code->frame_caller[i] > i)
            return false;
        for (uint32_t caller = code->frame_caller[i]; caller;
             caller = code->frame_caller[caller - 1]) {
            if (++depth == DEEPEST_CHAIN)
                return false;
        }
    }
    uint64_t size = 0;
    for (size_t i = 0; i < code->n_range_size; i++)
        size += code->range_size[i];
    return size && size == code->content.len && code->file_offset <= UINT64_MAX - size &&
           code->address <= UINT64_MAX - size &&
           are_below(code->frame_function, frames, code->n_strings) &&
           are_below(code->frame_file, frames, code->n_strings) &&
           are_below(code->range_frame, code->n_range_frame, frames) &&
           are_below(code->target_function, code->n_target_function, code->n_strings);
}

res_status code_piece_unpack(res_arena *arena, const res_attachment *attachment, code_piece *piece,
                             res_error *err)
{
    RES_SCOPED(res_arena_deinit) res_arena scratch = {0};
    const Result__V1__Code *code;
    RES_TRY(res_protobuf_unpack(&result__v1__code__descriptor, attachment->content,
                                attachment->content_bytes, &scratch, &code, err));
    if (!is_sound(code))
        return res_fail(err, RES_E_CORRUPT, "the columns of embedded code do not fit together");
    const char **strings;
    code_frame *frames;
    code_range *ranges;
    code_target *targets;
    RES_TRY(res_arena_allocate(&scratch, &strings, code->n_strings, err));
    RES_TRY(res_arena_allocate(arena, &frames, code->n_frame_line, err));
    RES_TRY(res_arena_allocate(arena, &ranges, code->n_range_size, err));
    RES_TRY(res_arena_allocate(arena, &targets, code->n_target_address, err));
    for (size_t i = 0; i < code->n_strings; i++) {
        ProtobufCBinaryData text = code->strings[i];
        if (!(strings[i] = text.len ? res_arena_copy(arena, text.data, text.len) : ""))
            return res_fail_memory(err);
    }
    for (size_t i = 0; i < code->n_frame_line; i++)
        frames[i] = (code_frame){strings[code->frame_function[i]], strings[code->frame_file[i]],
                                 code->frame_line[i],
                                 code->frame_caller[i] ? &frames[code->frame_caller[i] - 1] : NULL};
    for (size_t i = 0; i < code->n_range_size; i++)
        ranges[i] = (code_range){code->range_size[i], &frames[code->range_frame[i]]};
    for (size_t i = 0; i < code->n_target_address; i++)
        targets[i] = (code_target){code->target_address[i], strings[code->target_function[i]]};
    *piece = (code_piece){.machine = code->machine,
                          .file_offset = code->file_offset,
                          .address = code->address,
                          .bytes = res_arena_copy(arena, code->content.data, code->content.len),
                          .size = code->content.len,
                          .ranges = ranges,
                          .range_count = code->n_range_size,
                          .targets = targets,
                          .target_count = code->n_target_address};
    return piece->bytes ? RES_OK : res_fail_memory(err);
}

/* Of copies that were stored with and without debug information, the richer comes last. */
static int by_place(const void *left, const void *right)
{
    const code_piece *a = *(code_piece *const *)left;
    const code_piece *b = *(code_piece *const *)right;
    int order = RES_COMPARE(a->build, b->build);
    order = order ? order : RES_COMPARE(a->file_offset, b->file_offset);
    return order ? order : RES_COMPARE(a->range_count, b->range_count);
}

static void find_disputes(code_store *store)
{
    code_piece *reach = NULL; /* the one so far that ends last */
    for (size_t i = 0; i < store->pieces.count; i++) {
        code_piece *piece = store->pieces.items[i];
        bool is_same_build = reach && reach->build == piece->build;
        if (is_same_build && piece->file_offset - reach->file_offset < reach->size) {
            size_t skipped = piece->file_offset - reach->file_offset;
            size_t shared = reach->size - skipped;
            shared = shared < piece->size ? shared : piece->size;
            if (reach->is_disputed || memcmp(reach->bytes + skipped, piece->bytes, shared) != 0)
                reach->is_disputed = piece->is_disputed = true;
        }
        if (!is_same_build || piece->file_offset + piece->size > reach->file_offset + reach->size)
            reach = piece;
    }
}

res_status code_store_load(code_store *store, const res_result *result, bool is_embedded,
                           res_error *err)
{
    size_t malformed = 0;
    const res_attachment *attachment;
    for (uint32_t i = 0; (attachment = res_result_attachment(result, i)); i++) {
        if (attachment->kind != RES_ATTACHMENT_CODE)
            continue;
        code_piece *piece;
        RES_TRY(res_arena_allocate(&store->arena, &piece, 1, err));
        res_status status = code_piece_unpack(&store->arena, attachment, piece, err);
        if (status == RES_E_CORRUPT) {
            malformed++;
            continue;
        }
        RES_TRY(status);
        piece->is_embedded = is_embedded;
        RES_TRY(res_pool_intern(&store->builds, attachment->name, strlen(attachment->name),
                                &piece->build, err));
        RES_TRY(res_vec_push(&store->pieces, piece, err));
    }
    if (malformed)
        cli_remark("%s: left out the embedded code of %zu function%s, which is malformed",
                   res_result_name(result), malformed, res_plural(malformed));
    res_vec_sort(&store->pieces, by_place);
    find_disputes(store);
    return RES_OK;
}

bool code_offset_of(const res_location *location, uint64_t *offset)
{
    *offset = location->file_offset - ((location->flags & RES_LOCATION_RETURN) != 0);
    return location->module && !(location->flags & RES_LOCATION_NO_ADDRESS);
}

const code_piece *code_store_find(const code_store *store, const res_result *result,
                                  uint32_t location)
{
    const res_location *place = res_result_location(result, location);
    const char *name = code_build_name(res_result_module(result, place->module));
    uint64_t offset;
    uint32_t build;
    if (!code_offset_of(place, &offset) ||
        !res_pool_find(&store->builds, name, strlen(name), &build))
        return NULL;
    size_t low = 0;
    for (size_t high = store->pieces.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const code_piece *piece = store->pieces.items[middle];
        if (piece->build < build || (piece->build == build && piece->file_offset <= offset))
            low = middle + 1;
        else
            high = middle;
    }
    const code_piece *piece = low ? store->pieces.items[low - 1] : NULL;
    return piece && piece->build == build && offset - piece->file_offset < piece->size ? piece
                                                                                       : NULL;
}

/* ---- Fetching from binaries ---- */

static int by_module(const void *left, const void *right, void *result)
{
    return RES_COMPARE(res_result_location(result, *(const uint32_t *)left)->module,
                       res_result_location(result, *(const uint32_t *)right)->module);
}

res_status code_store_fetch(code_store *store, const res_result *result, const res_ids *locations,
                            const code_origin *origin, res_writer *writer, const char **obstacles,
                            res_error *err)
{
    RES_AUTO_VEC res_ids sorted = {0};
    RES_AUTO_VEC RES_VEC(uint64_t) offsets = {0};
    RES_TRY(res_vec_append(&sorted, locations->items, locations->count, err));
    qsort_r(sorted.items, sorted.count, sizeof *sorted.items, by_module, (void *)result);
    for (size_t i = 0; i < sorted.count; i++) {
        const res_location *location = res_result_location(result, sorted.items[i]);
        uint64_t offset;
        if (code_offset_of(location, &offset) && !code_store_find(store, result, sorted.items[i]))
            RES_TRY(res_vec_push(&offsets, offset, err));
        if (!offsets.count || (i + 1 < sorted.count &&
                               !by_module(&sorted.items[i], &sorted.items[i + 1], (void *)result)))
            continue;
        const res_module *module = res_result_module(result, location->module);
        res_error failure;
        res_status status = origin->read ? origin->read(origin->context, writer, module,
                                                        offsets.items, offsets.count, &failure)
                                         : res_import_code(writer, module, offsets.items,
                                                           offsets.count, origin->opts, &failure);
        offsets.count = 0;
        if (status != RES_OK && status != RES_E_UNSUPPORTED)
            return res_fail(err, status, "%s", failure.message);
        if (status != RES_OK &&
            !(obstacles[location->module] = res_arena_printf(&store->arena, "%s", failure.message)))
            return res_fail_memory(err);
    }
    return RES_OK;
}

/* ---- Embedding ---- */

static res_status mark_hot_symbols(const res_catalog *catalog, bool *is_hot, res_error *err)
{
    for (uint32_t event = 0; event < res_catalog_event_count(catalog); event++) {
        RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
        RES_TRY(res_table_create(catalog, event, NULL, &table, err));
        double least = CODE_HOT_SHARE * fabs((double)res_table_whole(table)->self);
        const res_row *row;
        for (size_t i = 0; (row = res_table_row(table, i)); i++)
            is_hot[row->symbol] |= row->self && fabs((double)row->self) >= least;
    }
    return RES_OK;
}

static void tell_outcome(const res_catalog *catalog, const res_ids *locations,
                         const code_store *held, const char *const *obstacles, bool *is_untold,
                         const res_listener *listener)
{
    const res_result *result = res_catalog_result(catalog);
    const char *obstacle = NULL;
    size_t counts[2] = {0}; /* of those that are missing, and of the others */
    for (size_t pass = 0; pass < RES_COUNT_OF(counts); pass++) {
        for (size_t i = 0; i < locations->count; i++) {
            uint32_t id = locations->items[i];
            const res_location *location = res_result_location(result, id);
            size_t depth;
            uint64_t offset;
            uint32_t symbol = res_catalog_frames(catalog, id, &depth)->function;
            const char *cause = !code_offset_of(location, &offset)  ? "the input has no addresses"
                                : code_store_find(held, result, id) ? NULL
                                                                    : obstacles[location->module];
            if (!is_untold[symbol] || (pass == 0 && !cause))
                continue;
            is_untold[symbol] = false;
            counts[pass]++;
            if (!obstacle || !(res_result_module(result, location->module)->flags &
                               (RES_MODULE_KERNEL | RES_MODULE_JIT)))
                obstacle = cause ? cause : obstacle;
        }
    }
    if (counts[0])
        res_remark(listener, "embedded the code of %zu hot function%s, and left out %zu (%s)",
                   counts[1], res_plural(counts[1]), counts[0], obstacle);
    else
        res_remark(listener, "embedded the code of %zu hot function%s", counts[1],
                   res_plural(counts[1]));
}

res_status code_embed(res_writer *writer, const res_result *result, const code_origin *origin,
                      const res_listener *listener, res_error *err)
{
    const res_catalog_opts opts = {RES_SIZE(res_catalog_opts),
                                   .flags = RES_CATALOG_NO_INLINE | RES_CATALOG_KEEP_PARTIAL};
    RES_SCOPED(res_catalog_destroy_scoped) res_catalog *catalog = NULL;
    RES_SCOPED(code_store_deinit) code_store held = {0};
    RES_AUTO_FREE bool *is_hot = NULL;
    RES_AUTO_FREE const char **obstacles = NULL;
    RES_AUTO_VEC res_ids locations = {0};
    RES_TRY(res_catalog_create(result, &opts, &catalog, err));
    RES_TRY(res_allocate(&is_hot, res_catalog_symbol_count(catalog), err));
    RES_TRY(res_allocate(&obstacles, res_result_module_count(result), err));
    RES_TRY(mark_hot_symbols(catalog, is_hot, err));
    for (uint32_t id = 1; id < res_result_location_count(result); id++) {
        size_t depth;
        uint32_t symbol = res_catalog_frames(catalog, id, &depth)->function;
        if (is_hot[symbol] && !(res_catalog_symbol(catalog, symbol)->flags & RES_SYMBOL_UNRESOLVED))
            RES_TRY(res_vec_push(&locations, id, err));
    }
    RES_TRY(code_store_load(&held, result, true, err));
    RES_TRY(code_store_fetch(&held, result, &locations, origin, writer, obstacles, err));
    tell_outcome(catalog, &locations, &held, obstacles, is_hot, listener);
    return RES_OK;
}
