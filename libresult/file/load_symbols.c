/* The symbol section. */
#include "file/loader.h"

#include <inttypes.h>

/* Bounds the memory that a forged id can claim. */
enum { FREE_LOST_ROWS = 1 << 18, LOST_ROWS_PER_BYTE = 8 };

static const char *const table_names[] = {"string",   "module", "function",
                                          "location", "stack",  "label set"};

static size_t table_size(const res_tables *tables, res_shared_table table)
{
    switch (table) {
    case RES_STRINGS:
        return tables->strings.entries.count;
    case RES_MODULES:
        return tables->modules.count;
    case RES_FUNCTIONS:
        return tables->functions.count;
    case RES_LOCATIONS:
        return tables->locations.count;
    case RES_STACKS:
        return tables->stacks.count;
    default:
        return tables->label_sets.count;
    }
}

/* A lost row's text may be any string, since nothing writes a loaded result's tables by id. */
static res_status add_lost_row(res_tables *tables, res_shared_table table, res_error *err)
{
    res_module module = tables->modules.items[0];
    res_function function = tables->functions.items[0];
    module.path = function.name = RES_LOST_NAME;
    switch (table) {
    case RES_STRINGS:
        return res_pool_append(&tables->strings, RES_LOST_NAME, strlen(RES_LOST_NAME), err);
    case RES_MODULES:
        return res_vec_push(&tables->modules, module, err);
    case RES_FUNCTIONS:
        return res_vec_push(&tables->functions, function, err);
    case RES_LOCATIONS:
        return res_tables_add_location(tables, tables->locations.items[0], err);
    case RES_STACKS:
        return res_vec_push(&tables->stacks, (res_stack){0}, err);
    default:
        return res_vec_push(&tables->label_sets, (res_range){0}, err);
    }
}

res_status res_loader_count_lost(res_loader *loader, const char *what, size_t count, uint64_t id,
                                 res_error *err)
{
    uint64_t allowed = FREE_LOST_ROWS + LOST_ROWS_PER_BYTE * loader->result->storage.size;
    if (!loader->has_lost_any || id >= RES_MAX_TABLE_ROWS ||
        id + 1 - count > allowed - loader->lost_rows)
        return res_fail(err, RES_E_CORRUPT, "%s %" PRIu64 " does not exist", what, id);
    loader->lost_rows += id + 1 - count;
    return RES_OK;
}

res_status res_loader_need(res_loader *loader, res_shared_table table, uint64_t id, res_error *err)
{
    res_tables *tables = &loader->result->tables;
    size_t count = table_size(tables, table);
    if (id < count)
        return RES_OK;
    RES_TRY(res_loader_count_lost(loader, table_names[table], count, id, err));
    for (; count <= id; count++)
        RES_TRY(add_lost_row(tables, table, err));
    return RES_OK;
}

res_status res_loader_string(res_loader *loader, uint64_t id, const char **text, res_error *err)
{
    RES_TRY(res_loader_need(loader, RES_STRINGS, id, err));
    *text = loader->result->tables.strings.entries.items[id];
    return RES_OK;
}

/* Checks that a part of `count` rows may continue its table at `first_id`. */
static res_status continue_table(res_loader *loader, res_shared_table table, uint32_t first_id,
                                 size_t count, res_error *err)
{
    if (first_id < table_size(&loader->result->tables, table))
        return res_fail(err, RES_E_CORRUPT, "%s %u is defined twice", table_names[table], first_id);
    RES_TRY(res_loader_need(loader, table, first_id - 1, err));
    return res_tables_check_room(first_id, count, err);
}

static res_status load_strings(res_loader *loader, const Result__V1__Strings *part, res_error *err)
{
    RES_TRY(continue_table(loader, RES_STRINGS, part->first_id, part->n_text, err));
    for (size_t i = 0; i < part->n_text; i++) {
        if (part->text[i].len > RES_MAX_TEXT_BYTES)
            return res_fail(err, RES_E_LIMIT, "a string is past the limit of %u bytes",
                            RES_MAX_TEXT_BYTES);
        RES_TRY(res_pool_append(&loader->result->tables.strings, part->text[i].data,
                                part->text[i].len, err));
    }
    return RES_OK;
}

static res_status load_modules(res_loader *loader, const Result__V1__Modules *part, res_error *err)
{
    RES_TRY(res_columns_check(&part->base, err));
    RES_TRY(continue_table(loader, RES_MODULES, part->first_id, part->n_path, err));
    for (size_t i = 0; i < part->n_path; i++) {
        res_module module = {RES_SIZE(res_module), .flags = RES_COLUMN_AT(part, flags, i)};
        RES_TRY(res_loader_string(loader, part->path[i], &module.path, err));
        RES_TRY(res_loader_string(loader, RES_COLUMN_AT(part, build_id, i), &module.build_id, err));
        RES_TRY(res_loader_string(loader, RES_COLUMN_AT(part, anchor, i), &module.anchor, err));
        RES_TRY(res_vec_push(&loader->result->tables.modules, module, err));
    }
    return RES_OK;
}

static res_status load_functions(res_loader *loader, const Result__V1__Functions *part,
                                 res_error *err)
{
    RES_TRY(res_columns_check(&part->base, err));
    RES_TRY(continue_table(loader, RES_FUNCTIONS, part->first_id, part->n_name, err));
    uint64_t name = 0;
    for (size_t i = 0; i < part->n_name; i++) {
        res_function function = {RES_SIZE(res_function), .flags = RES_COLUMN_AT(part, flags, i),
                                 .start_line = RES_COLUMN_AT(part, start_line, i)};
        name += (uint64_t)part->name[i];
        RES_TRY(res_loader_string(loader, name, &function.name, err));
        RES_TRY(res_loader_string(loader, RES_COLUMN_AT(part, linkage_name, i),
                                  &function.linkage_name, err));
        RES_TRY(res_loader_string(loader, RES_COLUMN_AT(part, file, i), &function.file, err));
        RES_TRY(res_vec_push(&loader->result->tables.functions, function, err));
    }
    return RES_OK;
}

static res_status load_locations(res_loader *loader, const Result__V1__Locations *part,
                                 res_error *err)
{
    RES_TRY(res_columns_check(&part->base, err));
    RES_TRY(continue_table(loader, RES_LOCATIONS, part->first_id, part->n_file_offset, err));
    uint64_t file_offset = 0;
    for (size_t i = 0; i < part->n_file_offset; i++) {
        file_offset += (uint64_t)part->file_offset[i];
        res_location location = {file_offset, RES_COLUMN_AT(part, module, i),
                                 RES_COLUMN_AT(part, flags, i)};
        RES_TRY(res_loader_need(loader, RES_MODULES, location.module, err));
        RES_TRY(res_tables_add_location(&loader->result->tables, location, err));
    }
    return RES_OK;
}

static res_status decode_frame(res_loader *loader, const Result__V1__Frames *part, size_t row,
                               res_frame *frame, res_error *err)
{
    frame->function = RES_COLUMN_AT(part, function, row);
    if (!frame->function)
        return res_fail(err, RES_E_CORRUPT, "a frame has no function");
    RES_TRY(res_loader_need(loader, RES_FUNCTIONS, frame->function, err));
    const res_function *function = &loader->result->tables.functions.items[frame->function];
    /* Without its function's start line, a stored line says nothing. */
    bool is_lost = strcmp(function->name, RES_LOST_NAME) == 0;
    uint64_t line = function->start_line + (uint64_t)RES_COLUMN_AT(part, line, row);
    frame->line = is_lost && loader->has_lost_any ? 0 : (uint32_t)line;
    frame->file = function->file;
    uint32_t file = RES_COLUMN_AT(part, file, row);
    return file ? res_loader_string(loader, file - 1, &frame->file, err) : RES_OK;
}

static res_status load_frames(res_loader *loader, const Result__V1__Frames *part, res_error *err)
{
    res_tables *tables = &loader->result->tables;
    RES_TRY(res_columns_check(&part->base, err));
    RES_TRY(res_tables_check_room(tables->frames.count, part->n_location, err));
    uint64_t location = 0;
    for (size_t i = 0; i < part->n_location; i++) {
        res_frame frame;
        location += (uint64_t)part->location[i];
        RES_TRY(decode_frame(loader, part, i, &frame, err));
        RES_TRY(res_loader_need(loader, RES_LOCATIONS, location, err));
        res_range *chain = &tables->chains.items[location];
        if (i == 0 || part->location[i] != 0) {
            if (location == 0 || chain->count)
                return res_fail(err, RES_E_CORRUPT, "location %" PRIu64 " is resolved twice",
                                location);
            chain->first = (uint32_t)tables->frames.count;
        }
        if (chain->count == RES_MAX_INLINE_DEPTH)
            return res_fail(err, RES_E_LIMIT, "a location is past the limit of %u inline frames",
                            RES_MAX_INLINE_DEPTH);
        RES_TRY(res_vec_push(&tables->frames, frame, err));
        chain->count++;
    }
    return RES_OK;
}

static res_status load_stacks(res_loader *loader, const Result__V1__Stacks *part, res_error *err)
{
    res_tables *tables = &loader->result->tables;
    RES_TRY(res_columns_check(&part->base, err));
    RES_TRY(continue_table(loader, RES_STACKS, part->first_id, part->n_location, err));
    RES_TRY(res_vec_reserve(&tables->stacks, part->n_location, err));
    for (size_t i = 0; i < part->n_location; i++) {
        uint32_t id = (uint32_t)tables->stacks.count;
        uint32_t distance = RES_COLUMN_AT(part, parent_distance, i);
        if (distance == 0 || distance > id)
            return res_fail(err, RES_E_CORRUPT, "stack %u does not follow its parent", id);
        if (part->location[i] >= tables->locations.count)
            RES_TRY(res_loader_need(loader, RES_LOCATIONS, part->location[i], err));
        tables->stacks.items[tables->stacks.count++] =
            (res_stack){id - distance, part->location[i]};
    }
    return RES_OK;
}

static res_status decode_label(res_loader *loader, const Result__V1__LabelSets *part, size_t row,
                               res_label *label, res_error *err)
{
    uint32_t text = RES_COLUMN_AT(part, text, row);
    *label = (res_label){.number = RES_COLUMN_AT(part, number, row)};
    RES_TRY(res_loader_string(loader, RES_COLUMN_AT(part, key, row), &label->key, err));
    RES_TRY(res_loader_string(loader, RES_COLUMN_AT(part, unit, row), &label->unit, err));
    return text ? res_loader_string(loader, text - 1, &label->text, err) : RES_OK;
}

static res_status load_label_sets(res_loader *loader, const Result__V1__LabelSets *part,
                                  res_error *err)
{
    res_tables *tables = &loader->result->tables;
    RES_TRY(res_columns_check(&part->base, err));
    RES_TRY(continue_table(loader, RES_LABEL_SETS, part->first_id, part->n_set, err));
    RES_TRY(res_tables_check_room(tables->labels.count, part->n_set, err));
    for (size_t i = 0; i < part->n_set; i++) {
        res_label label;
        RES_TRY(decode_label(loader, part, i, &label, err));
        uint64_t id = (uint64_t)part->first_id + part->set[i];
        if (id == tables->label_sets.count)
            RES_TRY(res_vec_push(&tables->label_sets,
                                 ((res_range){(uint32_t)tables->labels.count, 0}), err));
        if (id + 1 != tables->label_sets.count)
            return res_fail(err, RES_E_CORRUPT, "label set %" PRIu64 " is out of order", id);
        if (tables->label_sets.items[id].count == RES_MAX_SET_LABELS)
            return res_fail(err, RES_E_LIMIT, "a sample is past the limit of %u labels",
                            RES_MAX_SET_LABELS);
        RES_TRY(res_vec_push(&tables->labels, label, err));
        tables->label_sets.items[id].count++;
    }
    return RES_OK;
}

static res_status load_attachment(res_loader *loader, const Result__V1__Attachment *part,
                                  res_error *err)
{
    RES_AUTO_FREE char *name =
        strndup(part->name.len ? (char *)part->name.data : "", part->name.len);
    if (!name)
        return res_fail_memory(err);
    res_attachment attachment = {sizeof attachment, part->kind, name, part->content.data,
                                 part->content.len};
    return res_tables_add_attachment(&loader->result->tables, attachment, err);
}

res_status res_load_symbols(res_loader *loader, const res_chunk *chunk, res_error *err)
{
    for (size_t i = 0; i < chunk->n_strings; i++)
        RES_TRY(load_strings(loader, chunk->strings[i], err));
    for (size_t i = 0; i < chunk->n_modules; i++)
        RES_TRY(load_modules(loader, chunk->modules[i], err));
    for (size_t i = 0; i < chunk->n_functions; i++)
        RES_TRY(load_functions(loader, chunk->functions[i], err));
    for (size_t i = 0; i < chunk->n_locations; i++)
        RES_TRY(load_locations(loader, chunk->locations[i], err));
    for (size_t i = 0; i < chunk->n_frames; i++)
        RES_TRY(load_frames(loader, chunk->frames[i], err));
    for (size_t i = 0; i < chunk->n_stacks; i++)
        RES_TRY(load_stacks(loader, chunk->stacks[i], err));
    for (size_t i = 0; i < chunk->n_label_sets; i++)
        RES_TRY(load_label_sets(loader, chunk->label_sets[i], err));
    for (size_t i = 0; i < chunk->n_attachment; i++)
        RES_TRY(load_attachment(loader, chunk->attachment[i], err));
    return RES_OK;
}
