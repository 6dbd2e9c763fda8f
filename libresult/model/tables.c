#include "model/tables.h"

#include "support/text.h"

res_status res_tables_init(res_tables *tables, res_error *err)
{
    *tables = (res_tables){0};
    const char *empty = "";
    RES_TRY(res_pool_intern_text(&tables->strings, &empty, err));
    res_module module = {RES_SIZE(res_module), .path = empty, .build_id = empty, .anchor = empty};
    res_function function = {RES_SIZE(res_function), .name = empty, .linkage_name = empty,
                             .file = empty};
    RES_TRY(res_vec_push(&tables->modules, module, err));
    RES_TRY(res_vec_push(&tables->functions, function, err));
    RES_TRY(res_tables_add_location(tables, (res_location){.flags = RES_LOCATION_NO_ADDRESS}, err));
    RES_TRY(res_vec_extend(&tables->stacks, 1, err));
    RES_TRY(res_vec_extend(&tables->label_sets, 1, err));
    /* So that an empty range of them is no null pointer. */
    RES_TRY(res_vec_reserve(&tables->frames, 1, err));
    return res_vec_reserve(&tables->labels, 1, err);
}

void res_tables_deinit(res_tables *tables)
{
    res_pool_deinit(&tables->strings);
    res_vec_deinit(&tables->modules);
    res_vec_deinit(&tables->functions);
    res_vec_deinit(&tables->locations);
    res_vec_deinit(&tables->chains);
    res_vec_deinit(&tables->frames);
    res_vec_deinit(&tables->stacks);
    res_vec_deinit(&tables->label_sets);
    res_vec_deinit(&tables->labels);
    res_vec_deinit(&tables->attachments);
    res_arena_deinit(&tables->attachment_bytes);
}

res_status res_tables_intern(res_tables *tables, const char **text, res_error *err)
{
    size_t size = *text ? strlen(*text) : 0;
    if (size > RES_MAX_TEXT_BYTES)
        return res_fail(err, RES_E_LIMIT, "the name '%.40s...' is past the limit of %u bytes",
                        *text, RES_MAX_TEXT_BYTES);
    uint32_t id = 0;
    if (size)
        RES_TRY(res_pool_intern(&tables->strings, *text, size, &id, err));
    *text = tables->strings.entries.items[id];
    return RES_OK;
}

res_status res_tables_add_location(res_tables *tables, res_location location, res_error *err)
{
    RES_TRY(res_tables_check_room(tables->locations.count, 1, err));
    RES_TRY(res_vec_extend(&tables->chains, tables->locations.count + 1, err));
    return res_vec_push(&tables->locations, location, err);
}

res_status res_tables_add_attachment(res_tables *tables, res_attachment attachment, res_error *err)
{
    res_arena *arena = &tables->attachment_bytes;
    attachment.name = res_arena_copy(arena, attachment.name, strlen(attachment.name));
    attachment.content = res_arena_copy(arena, attachment.content, attachment.content_bytes);
    if (!attachment.name || !attachment.content)
        return res_fail_memory(err);
    return res_vec_push(&tables->attachments, attachment, err);
}
