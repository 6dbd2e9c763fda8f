#include "capture/records/copied_text.h"

#include "support/text.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

static bool can_hold_copy(const char *path)
{
    return res_text_starts_with(path, "//anon") || res_text_starts_with(path, "/anon_hugepage") ||
           res_text_starts_with(path, "/memfd:") ||
           res_text_starts_with(res_base_name(path), "libhugetlbfs.tmp");
}

static bool is_file_text(const res_mapping *mapping)
{
    return mapping && mapping->code && mapping->code->kind == RES_CODE_FILE &&
           mapping->code->module.path[0] == '/' && !can_hold_copy(mapping->code->module.path);
}

static bool is_huge_pages(const res_mapping *mapping)
{
    return mapping->start % HUGE_PAGE_BYTES == 0 && mapping->end % HUGE_PAGE_BYTES == 0;
}

/* No record tells of an unmapping, so a JIT may have got the place of a library that was unloaded.
 * A program is never unloaded. */
static bool is_copy_of(const res_mapping *copy, const res_mapping *old)
{
    return is_file_text(old) &&
           (old->code->module.flags & RES_MODULE_EXECUTABLE ||
            (is_huge_pages(copy) && old->start <= copy->start && copy->end <= old->end));
}

static res_status give_back(res_address_space *space, res_mapping text, res_error *err)
{
    text.code->has_copied_text = true;
    return res_address_space_map(space, &text, err);
}

/* The maps of a process that ran before the recording show only the outcome: huge pages of code
 * that border on the rest of the text, where the binary's own segments would lie. */
static res_status join_at(res_address_space *space, uint64_t border, res_error *err)
{
    const res_mapping *below = res_address_space_find(space, border - 1);
    const res_mapping *above = res_address_space_find(space, border);
    const res_mapping *text = is_file_text(below) ? below : above;
    const res_mapping *copy = text == below ? above : below;
    if (!is_file_text(text) || !copy || !copy->code || !is_huge_pages(copy) ||
        copy->start < text->base ||
        (copy->code->kind != RES_CODE_JIT && !can_hold_copy(copy->code->module.path)))
        return RES_OK;
    return give_back(space, (res_mapping){copy->start, copy->end, text->base, text->code}, err);
}

res_status res_map_keeping_text(res_address_space *space, const res_mapping *mapping,
                                const res_record *record, res_error *err)
{
    RES_AUTO_VEC RES_VEC(res_mapping) originals = {0};
    const res_mapping *old =
        can_hold_copy(record->bytes) ? res_address_space_next(space, mapping->start) : NULL;
    for (; old && old->start < mapping->end; old = res_address_space_next(space, old->end)) {
        if (is_copy_of(mapping, old))
            RES_TRY(res_vec_push(&originals, *old, err));
    }
    RES_TRY(res_address_space_map(space, mapping, err));
    for (size_t i = 0; i < originals.count; i++)
        RES_TRY(give_back(space, originals.items[i], err));
    if (record->time_ns)
        return RES_OK;
    RES_TRY(join_at(space, mapping->start, err));
    return join_at(space, mapping->end, err);
}
