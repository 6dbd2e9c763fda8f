/* The symbol section. Each function writes one part, and advances its mark. */
#include "file/encode.h"

enum { STRING_PART_BYTES = 4 << 20 };

static res_status encode_strings(res_sink *sink, const res_tables *tables, size_t *mark,
                                 res_error *err)
{
    Result__V1__Strings part = RESULT__V1__STRINGS__INIT;
    size_t count = res_part_rows(*mark, tables->strings.entries.count);
    RES_TRY(res_arena_allocate(&sink->scratch, &part.text, count, err));
    part.first_id = (uint32_t)*mark;
    for (size_t bytes = 0; part.n_text < count && bytes < STRING_PART_BYTES; part.n_text++) {
        part.text[part.n_text] = res_text_bytes(tables->strings.entries.items[(*mark)++]);
        bytes += part.text[part.n_text].len;
    }
    return res_sink_write(sink, &part.base, NULL, err);
}

static res_status encode_modules(res_sink *sink, const res_tables *tables, size_t *mark,
                                 res_error *err)
{
    Result__V1__Modules part = RESULT__V1__MODULES__INIT;
    size_t count = res_part_rows(*mark, tables->modules.count);
    RES_TRY(res_columns_allocate(&part.base, count, &sink->scratch, err));
    part.first_id = (uint32_t)*mark;
    for (size_t i = 0; i < count; i++) {
        const res_module *module = &tables->modules.items[(*mark)++];
        part.path[i] = res_pool_entry_id(module->path);
        part.build_id[i] = res_pool_entry_id(module->build_id);
        part.anchor[i] = res_pool_entry_id(module->anchor);
        part.flags[i] = module->flags;
    }
    return res_sink_write_columns(sink, &part.base, NULL, err);
}

static res_status encode_functions(res_sink *sink, const res_tables *tables, size_t *mark,
                                   res_error *err)
{
    Result__V1__Functions part = RESULT__V1__FUNCTIONS__INIT;
    size_t count = res_part_rows(*mark, tables->functions.count);
    RES_TRY(res_columns_allocate(&part.base, count, &sink->scratch, err));
    part.first_id = (uint32_t)*mark;
    uint64_t name = 0;
    for (size_t i = 0; i < count; i++) {
        const res_function *function = &tables->functions.items[(*mark)++];
        part.name[i] = res_delta(res_pool_entry_id(function->name), &name);
        part.linkage_name[i] = res_pool_entry_id(function->linkage_name);
        part.file[i] = res_pool_entry_id(function->file);
        part.start_line[i] = function->start_line;
        part.flags[i] = function->flags;
    }
    return res_sink_write_columns(sink, &part.base, NULL, err);
}

static int compare_addresses(const void *left, const void *right, void *locations)
{
    const res_location *a = (const res_location *)locations + *(const uint32_t *)left;
    const res_location *b = (const res_location *)locations + *(const uint32_t *)right;
    if (a->module != b->module)
        return RES_COMPARE(a->module, b->module);
    return a->file_offset != b->file_offset ? RES_COMPARE(a->file_offset, b->file_offset)
                                            : RES_COMPARE(a, b);
}

/* In order of address, offsets are small steps, and neighbours share their function. */
static res_status encode_locations(res_sink *sink, const res_tables *tables, res_written *written,
                                   res_error *err)
{
    Result__V1__Locations part = RESULT__V1__LOCATIONS__INIT;
    size_t count = res_part_rows(written->locations, tables->locations.count);
    uint32_t *order;
    RES_TRY(res_arena_allocate(&sink->scratch, &order, count, err));
    RES_TRY(res_columns_allocate(&part.base, count, &sink->scratch, err));
    RES_TRY(res_vec_extend(&written->location_ids, written->locations + count, err));
    part.first_id = (uint32_t)written->locations;
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)written->locations++;
    if (written->sorts_locations)
        qsort_r(order, count, sizeof *order, compare_addresses, tables->locations.items);
    uint64_t file_offset = 0;
    for (uint32_t i = 0; i < count; i++) {
        const res_location *location = &tables->locations.items[order[i]];
        written->location_ids.items[order[i]] = part.first_id + i;
        part.file_offset[i] = res_delta(location->file_offset, &file_offset);
        part.module[i] = location->module;
        part.flags[i] = location->flags;
    }
    return res_sink_write_columns(sink, &part.base, NULL, err);
}

static uint32_t id_in_file(const res_written *written, uint32_t location)
{
    return location ? written->location_ids.items[location] : 0;
}

static int compare_ids_in_file(const void *left, const void *right, void *written)
{
    return RES_COMPARE(id_in_file(written, *(const uint32_t *)left),
                       id_in_file(written, *(const uint32_t *)right));
}

static res_status encode_frames(res_sink *sink, const res_tables *tables,
                                const res_written *written, size_t *mark, res_error *err)
{
    const res_ids *resolved = &written->resolved;
    size_t end = *mark;
    size_t count = 0;
    while (end < resolved->count && count < RES_PART_ROWS)
        count += tables->chains.items[resolved->items[end++]].count;

    Result__V1__Frames part = RESULT__V1__FRAMES__INIT;
    RES_TRY(res_columns_allocate(&part.base, count, &sink->scratch, err));
    uint64_t location = 0;
    for (size_t row = 0; *mark < end; ++*mark) {
        res_range chain = tables->chains.items[resolved->items[*mark]];
        for (uint32_t i = 0; i < chain.count; i++, row++) {
            const res_frame *frame = &tables->frames.items[chain.first + i];
            const res_function *function = &tables->functions.items[frame->function];
            part.location[row] = res_delta(id_in_file(written, resolved->items[*mark]), &location);
            part.function[row] = frame->function;
            part.line[row] = (int64_t)(frame->line - function->start_line);
            part.file[row] = frame->file == function->file ? 0 : res_pool_entry_id(frame->file) + 1;
        }
    }
    return res_sink_write_columns(sink, &part.base, NULL, err);
}

static res_status encode_stacks(res_sink *sink, const res_tables *tables, res_written *written,
                                res_error *err)
{
    size_t *mark = &written->stacks;
    Result__V1__Stacks part = RESULT__V1__STACKS__INIT;
    size_t count = res_part_rows(*mark, tables->stacks.count);
    RES_TRY(res_columns_allocate(&part.base, count, &sink->scratch, err));
    part.first_id = (uint32_t)*mark;
    for (size_t i = 0; i < count; i++, ++*mark) {
        part.location[i] = id_in_file(written, tables->stacks.items[*mark].location);
        part.parent_distance[i] = (uint32_t)*mark - tables->stacks.items[*mark].parent;
    }
    return res_sink_write_columns(sink, &part.base, NULL, err);
}

static res_status encode_label_sets(res_sink *sink, const res_tables *tables, size_t *mark,
                                    res_error *err)
{
    size_t end = *mark;
    size_t count = 0;
    while (end < tables->label_sets.count && count < RES_PART_ROWS)
        count += tables->label_sets.items[end++].count;

    Result__V1__LabelSets part = RESULT__V1__LABEL_SETS__INIT;
    RES_TRY(res_columns_allocate(&part.base, count, &sink->scratch, err));
    part.first_id = (uint32_t)*mark;
    for (size_t row = 0; *mark < end; ++*mark) {
        res_range set = tables->label_sets.items[*mark];
        for (uint32_t i = 0; i < set.count; i++, row++) {
            const res_label *label = &tables->labels.items[set.first + i];
            part.set[row] = (uint32_t)*mark - part.first_id;
            part.key[row] = res_pool_entry_id(label->key);
            part.text[row] = label->text ? res_pool_entry_id(label->text) + 1 : 0;
            part.number[row] = label->number;
            part.unit[row] = res_pool_entry_id(label->unit);
        }
    }
    return res_sink_write_columns(sink, &part.base, NULL, err);
}

static res_status encode_attachment(res_sink *sink, const res_tables *tables, size_t *mark,
                                    res_error *err)
{
    const res_attachment *attachment = &tables->attachments.items[(*mark)++];
    Result__V1__Attachment part = RESULT__V1__ATTACHMENT__INIT;
    part.kind = attachment->kind;
    part.name = res_text_bytes(attachment->name);
    part.content = (ProtobufCBinaryData){attachment->content_bytes, (uint8_t *)attachment->content};
    return res_sink_write(sink, &part.base, NULL, err);
}

res_status res_encode_symbols(res_sink *sink, const res_tables *tables, res_written *written,
                              res_error *err)
{
    while (written->strings < tables->strings.entries.count)
        RES_TRY(encode_strings(sink, tables, &written->strings, err));
    while (written->modules < tables->modules.count)
        RES_TRY(encode_modules(sink, tables, &written->modules, err));
    while (written->functions < tables->functions.count)
        RES_TRY(encode_functions(sink, tables, &written->functions, err));
    while (written->locations < tables->locations.count)
        RES_TRY(encode_locations(sink, tables, written, err));
    if (written->sorts_locations && written->resolved.count)
        qsort_r(written->resolved.items, written->resolved.count, sizeof *written->resolved.items,
                compare_ids_in_file, written);
    for (size_t mark = 0; mark < written->resolved.count;)
        RES_TRY(encode_frames(sink, tables, written, &mark, err));
    written->resolved.count = 0;
    while (written->stacks < tables->stacks.count)
        RES_TRY(encode_stacks(sink, tables, written, err));
    while (written->label_sets < tables->label_sets.count)
        RES_TRY(encode_label_sets(sink, tables, &written->label_sets, err));
    while (written->attachments < tables->attachments.count)
        RES_TRY(encode_attachment(sink, tables, &written->attachments, err));
    return RES_OK;
}
