#include "rreport/html_stacks.h"

#include "rreport/html_packed.h"
#include "support/call_paths.h"
#include "support/handles.h"
#include "support/text.h"

#include <float.h>
#include <math.h>

/* More stacks or leaves would make a selection slow. */
enum { MOST_STACKS = 1500000, MOST_LEAVES = 8000, ORIGIN_BYTES = 2, FRAME_BYTES = 11 };
enum { GAP_LOCATION, NO_STACK_LOCATION, FIRST_LOCATION };
enum { IS_PAID_FOR = 1, MAY_BE_LEAF = 2 };

static const res_symbol gap_symbol = {RES_SIZE(res_symbol), .name = "[frames left out]",
                                      .linkage_name = "", .module = "", .file = ""};

void html_stacks_deinit(html_stacks *s)
{
    free(s->shares);
    res_vec_deinit(&s->ranking);
    free(s->marks);
    free(s->kept_of);
    free(s->place_of);
    res_vec_deinit(&s->locations);
    res_vec_deinit(&s->items);
    res_map_deinit(&s->folded);
}

/* ---- Weighing ---- */

static res_status weigh_event(html_stacks *s, uint32_t event, float *self_shares, res_error *err)
{
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *first = NULL;
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *second = NULL;
    RES_TRY(res_sum_iterator_create(s->catalog, event, &first, err));
    RES_TRY(res_sum_iterator_create(s->catalog, event, &second, err));
    double whole = 1;
    for (const res_sum *sum; (sum = res_sum_iterator_next(first, NULL));)
        whole += fabs((double)sum->value);
    for (const res_sum *sum; (sum = res_sum_iterator_next(second, NULL));) {
        /* A sum without a value still reaches its stack. */
        float share = (float)(fabs((double)sum->value) / whole) + FLT_MIN;
        s->shares[sum->stack] += share;
        self_shares[res_leaf_symbol(s->catalog, sum->stack)] += share;
    }
    return RES_OK;
}

static int by_falling_share(const void *left, const void *right, void *context)
{
    const float *shares = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = RES_COMPARE(shares[b], shares[a]);
    return order ? order : RES_COMPARE(a, b);
}

res_status html_stacks_init(html_stacks *s, const page *p, const res_catalog *catalog, size_t room,
                            res_error *err)
{
    const res_result *result = res_catalog_result(catalog);
    const res_stack *stacks = res_result_stacks(result);
    uint32_t symbol_count = res_catalog_symbol_count(catalog);
    RES_AUTO_FREE float *self_shares = NULL;
    *s = (html_stacks){p, catalog, .room = room};
    RES_TRY(res_allocate(&self_shares, symbol_count, err));
    RES_TRY(res_allocate(&s->marks, symbol_count, err));
    RES_TRY(res_allocate(&s->shares, res_result_stack_count(result), err));
    RES_TRY(res_allocate(&s->kept_of, res_result_stack_count(result), err));
    RES_TRY(res_allocate(&s->place_of, res_result_location_count(result), err));
    for (uint32_t event = 0; event < res_catalog_event_count(catalog); event++)
        RES_TRY(weigh_event(s, event, self_shares, err));
    for (uint32_t id = res_result_stack_count(result) - 1; id > 0; id--)
        s->shares[stacks[id].parent] += s->shares[id];
    for (uint32_t symbol = 0; symbol < symbol_count; symbol++) {
        if (self_shares[symbol] > 0)
            RES_TRY(res_vec_push(&s->ranking, symbol, err));
    }
    if (s->ranking.count)
        qsort_r(s->ranking.items, s->ranking.count, sizeof *s->ranking.items, by_falling_share,
                self_shares);
    return RES_OK;
}

/* ---- Choosing ---- */

bool html_stacks_fit(const html_stacks *s)
{
    return s->bytes <= s->room && s->items.count <= MOST_STACKS;
}

static void pay_for_frames(html_stacks *s, uint32_t location)
{
    size_t count;
    const res_frame *frames = res_catalog_frames(s->catalog, location, &count);
    s->bytes += ORIGIN_BYTES + count * FRAME_BYTES;
    for (const res_frame *frame = frames; frame < frames + count; frame++) {
        const res_symbol *symbol = res_catalog_symbol(s->catalog, frame->function);
        if (!(s->marks[frame->function] & IS_PAID_FOR) && !page_has_symbol(s->p, symbol))
            s->bytes += page_symbol_bytes(symbol);
        s->marks[frame->function] |= IS_PAID_FOR;
    }
}

/* Replaces a location of the result by ours. */
static res_status find_location(html_stacks *s, uint32_t *location, res_error *err)
{
    if (!s->place_of[*location]) {
        s->place_of[*location] = (uint32_t)s->locations.count;
        RES_TRY(res_vec_push(&s->locations, *location, err));
        pay_for_frames(s, *location);
    }
    *location = s->place_of[*location];
    return RES_OK;
}

/* Moves *stack on to a new callee. */
static res_status add_callee(html_stacks *s, uint32_t *stack, uint32_t location, res_error *err)
{
    RES_TRY(res_vec_push(&s->items, ((res_stack){*stack, location}), err));
    s->bytes += html_packed_size(s->items.count - 1 - *stack) + html_packed_size(location);
    *stack = (uint32_t)s->items.count - 1;
    return RES_OK;
}

static res_status find_callee(html_stacks *s, uint32_t *stack, uint32_t location, res_error *err)
{
    uint64_t key = res_pair_key(*stack, location);
    if (res_map_get(&s->folded, key, stack))
        return RES_OK;
    RES_TRY(add_callee(s, stack, location, err));
    return res_map_put(&s->folded, key, *stack, err);
}

static bool is_heavy(const html_stacks *s, uint32_t stack)
{
    return !stack || (s->shares[stack] > 0 && s->shares[stack] >= s->least_share);
}

res_status html_stacks_find(html_stacks *s, uint32_t *stack, res_error *err)
{
    uint32_t theirs = *stack;
    *stack = s->kept_of[theirs];
    if (!theirs)
        return find_callee(s, stack, NO_STACK_LOCATION, err);
    if (is_heavy(s, theirs))
        return RES_OK;
    res_stack leaf = res_result_stacks(res_catalog_result(s->catalog))[theirs];
    bool keeps_leaf = s->marks[res_leaf_symbol(s->catalog, theirs)] & MAY_BE_LEAF;
    if (!keeps_leaf || !is_heavy(s, leaf.parent))
        RES_TRY(find_callee(s, stack, GAP_LOCATION, err));
    if (!keeps_leaf)
        return RES_OK;
    RES_TRY(find_location(s, &leaf.location, err));
    return find_callee(s, stack, leaf.location, err);
}

static res_status keep_heavy_stacks(html_stacks *s, res_error *err)
{
    const res_result *result = res_catalog_result(s->catalog);
    const res_stack *stacks = res_result_stacks(result);
    uint32_t count = res_result_stack_count(result);
    for (uint32_t id = 1; id < count && html_stacks_fit(s); id++) {
        uint32_t location = stacks[id].location;
        s->kept_of[id] = s->kept_of[stacks[id].parent];
        if (!is_heavy(s, id))
            continue;
        RES_TRY(find_location(s, &location, err));
        RES_TRY(add_callee(s, &s->kept_of[id], location, err));
    }
    return RES_OK;
}

/* The sums show whether the stacks fit, before a long time line is read. */
static res_status fold_light_stacks(html_stacks *s, uint32_t event, res_error *err)
{
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_TRY(res_sum_iterator_create(s->catalog, event, &sums, err));
    for (const res_sum *sum; html_stacks_fit(s) && (sum = res_sum_iterator_next(sums, NULL));)
        RES_TRY(html_stacks_find(s, &(uint32_t){sum->stack}, err));
    return RES_OK;
}

static void choose_leaves(html_stacks *s, size_t room)
{
    size_t used = 0;
    memset(s->marks, 0, res_catalog_symbol_count(s->catalog));
    for (size_t i = 0; i < s->ranking.count && i < MOST_LEAVES; i++) {
        used += page_symbol_bytes(res_catalog_symbol(s->catalog, s->ranking.items[i]));
        if (used > room)
            return;
        s->marks[s->ranking.items[i]] = MAY_BE_LEAF;
    }
}

res_status html_stacks_choose(html_stacks *s, float least_share, size_t leaf_room, res_error *err)
{
    uint32_t location_count = res_result_location_count(res_catalog_result(s->catalog));
    s->least_share = least_share;
    s->bytes = s->locations.count = s->items.count = 0;
    res_map_deinit(&s->folded);
    memset(s->place_of, 0, location_count * sizeof *s->place_of);
    RES_TRY(res_vec_extend(&s->locations, FIRST_LOCATION, err));
    RES_TRY(res_vec_extend(&s->items, 1, err));
    choose_leaves(s, leaf_room);
    RES_TRY(keep_heavy_stacks(s, err));
    for (uint32_t event = 0; event < res_catalog_event_count(s->catalog); event++)
        RES_TRY(fold_light_stacks(s, event, err));
    return RES_OK;
}

/* ---- The data ---- */

static void pack_bare_location(page *p, html_packed *list, const res_symbol *symbol)
{
    const uint32_t numbers[] = {1, page_symbol_id(p, symbol), 0, 0};
    for (size_t i = 0; i < RES_COUNT_OF(numbers); i++)
        html_pack(list, numbers[i]);
}

/* As in a table by line, a file is known by its base name. */
static res_status add_locations(page *p, const html_stacks *s, res_error *err)
{
    RES_SCOPED(html_packed_deinit) html_packed list = {0};
    RES_SCOPED(html_packed_deinit) html_packed origins = {0};
    RES_SCOPED(res_pool_deinit) res_pool files = {0};
    RES_TRY(res_pool_intern_text(&files, &(const char *){""}, err));
    pack_bare_location(p, &list, &gap_symbol);
    pack_bare_location(p, &list,
                       res_catalog_symbol(s->catalog, res_catalog_unknown_symbol(s->catalog)));
    for (size_t i = FIRST_LOCATION; i < s->locations.count; i++) {
        size_t count;
        const res_frame *frames = res_catalog_frames(s->catalog, s->locations.items[i], &count);
        html_pack(&list, count);
        while (count--) {
            const char *file = res_base_name(frames[count].file);
            RES_TRY(res_pool_intern_text(&files, &file, err));
            html_pack(&list,
                      page_symbol_id(p, res_catalog_symbol(s->catalog, frames[count].function)));
            html_pack(&list, res_pool_entry_id(file));
            html_pack(&list, frames[count].line);
        }
    }
    for (size_t i = 1; i < s->locations.count; i++)
        html_pack_signed(&origins, (int64_t)s->locations.items[i] - s->locations.items[i - 1]);
    html_add_packed(p, "origins", &origins);
    page_add_count(p, "locationCount", s->locations.count);
    html_add_packed(p, "locations", &list);
    page_open_array(p, "files");
    for (size_t i = 0; i < files.entries.count; i++)
        page_add_text(p, NULL, files.entries.items[i]);
    page_close_array(p);
    return RES_OK;
}

res_status html_add_stacks(page *p, const html_stacks *s, res_error *err)
{
    RES_SCOPED(html_packed_deinit) html_packed list = {0};
    for (size_t id = 1; id < s->items.count; id++) {
        html_pack(&list, id - s->items.items[id].parent);
        html_pack(&list, s->items.items[id].location);
    }
    page_open_object(p, "stacks");
    page_add_count(p, "count", s->items.count);
    html_add_packed(p, "links", &list);
    page_add_symbol(p, "gap", &gap_symbol);
    RES_TRY(add_locations(p, s, err));
    page_close_object(p);
    return RES_OK;
}
