/* Interns the rows of the shared tables. Once a row's text is interned and it has no padding,
 * equal rows are equal bytes. */
#include "file/writer.h"

#include "support/text.h"

static inline res_status tables_of(res_writer *writer, res_tables **tables, res_error *err)
{
    if (writer->is_finished)
        return res_fail(err, RES_E_INVALID, "the writer has finished");
    *tables = &writer->result->tables;
    return res_writer_step(writer, err);
}

static bool find_row(const res_index *index, uint64_t hash, const void *rows, const void *row,
                     size_t size, uint32_t *out)
{
    uint32_t id;
    for (res_probe p = res_index_probe(index, hash); res_index_next(index, &p, &id);) {
        if (memcmp((const char *)rows + id * size, row, size) == 0) {
            *out = id;
            return true;
        }
    }
    return false;
}

/* Indexes the row that was just appended to a table. */
static res_status index_last(res_index *index, uint64_t hash, size_t row_count, uint32_t *id,
                             res_error *err)
{
    RES_TRY(res_tables_check_room(row_count - 1, 1, err));
    RES_TRY(res_index_insert(index, hash, (uint32_t)row_count - 1, err));
    *id = (uint32_t)row_count - 1;
    return RES_OK;
}

res_status res_writer_add_module(res_writer *writer, const res_module *module, uint32_t *id,
                                 res_error *err)
{
    res_tables *tables;
    res_module row;
    RES_TRY(tables_of(writer, &tables, err));
    RES_TRY(res_struct_copy(&row, sizeof row, module, err));
    RES_TRY(res_tables_intern(tables, &row.path, err));
    RES_TRY(res_tables_intern(tables, &row.build_id, err));
    RES_TRY(res_tables_intern(tables, &row.anchor, err));
    uint64_t hash = res_hash_bytes(&row, sizeof row, 0);
    if (find_row(&writer->modules, hash, tables->modules.items, &row, sizeof row, id))
        return RES_OK;
    RES_TRY(res_vec_push(&tables->modules, row, err));
    return index_last(&writer->modules, hash, tables->modules.count, id, err);
}

res_status res_writer_add_function(res_writer *writer, const res_function *function, uint32_t *id,
                                   res_error *err)
{
    res_tables *tables;
    res_function row;
    RES_TRY(tables_of(writer, &tables, err));
    RES_TRY(res_struct_copy(&row, sizeof row, function, err));
    RES_TRY(res_tables_intern(tables, &row.name, err));
    RES_TRY(res_tables_intern(tables, &row.linkage_name, err));
    RES_TRY(res_tables_intern(tables, &row.file, err));
    if (row.linkage_name == row.name)
        row.linkage_name = res_tables_empty_text(tables);
    uint64_t hash = res_hash_bytes(&row, sizeof row, 0);
    if (find_row(&writer->functions, hash, tables->functions.items, &row, sizeof row, id))
        return RES_OK;
    RES_TRY(res_vec_push(&tables->functions, row, err));
    return index_last(&writer->functions, hash, tables->functions.count, id, err);
}

/* Puts the frames just past the end of the table, where keep_frames finds them. */
static res_status stage_frames(res_tables *tables, const res_frame *frames, size_t count,
                               res_error *err)
{
    if (count > RES_MAX_INLINE_DEPTH)
        return res_fail(err, RES_E_LIMIT, "a location is past the limit of %u inline frames",
                        RES_MAX_INLINE_DEPTH);
    RES_TRY(res_tables_check_room(tables->frames.count, count, err));
    RES_TRY(res_vec_reserve(&tables->frames, count, err));
    res_frame *staged = tables->frames.items + tables->frames.count;
    for (size_t i = 0; i < count; i++) {
        staged[i] = frames[i];
        if (!frames[i].function || frames[i].function >= tables->functions.count)
            return res_fail(err, RES_E_INVALID, "there is no function %u", frames[i].function);
        const char *usual_file = tables->functions.items[frames[i].function].file;
        if (frames[i].file == usual_file ||
            (frames[i].file && res_text_equals(frames[i].file, usual_file)))
            staged[i].file = usual_file;
        else
            RES_TRY(res_tables_intern(tables, &staged[i].file, err));
    }
    return RES_OK;
}

static res_status keep_frames(res_writer *writer, uint32_t location, size_t count, res_error *err)
{
    res_tables *tables = &writer->result->tables;
    if (count && !res_writer_is_in_memory(writer))
        RES_TRY(res_vec_push(&writer->written.resolved, location, err));
    tables->chains.items[location] = (res_range){(uint32_t)tables->frames.count, (uint32_t)count};
    tables->frames.count += count;
    return RES_OK;
}

res_status res_writer_add_pending_location(res_writer *writer, const res_location *location,
                                           uint32_t *id, res_error *err)
{
    res_tables *tables;
    RES_TRY(tables_of(writer, &tables, err));
    if (location->module >= tables->modules.count)
        return res_fail(err, RES_E_INVALID, "there is no module %u", location->module);
    RES_TRY(res_tables_add_location(tables, *location, err));
    *id = (uint32_t)tables->locations.count - 1;
    return RES_OK;
}

res_status res_writer_resolve_location(res_writer *writer, uint32_t location,
                                       const res_frame *frames, size_t frame_count, res_error *err)
{
    res_tables *tables;
    RES_TRY(tables_of(writer, &tables, err));
    if (!location || location >= tables->locations.count || tables->chains.items[location].count)
        return res_fail(err, RES_E_INVALID, "location %u is not pending", location);
    RES_TRY(stage_frames(tables, frames, frame_count, err));
    return keep_frames(writer, location, frame_count, err);
}

res_status res_writer_add_location(res_writer *writer, const res_location *location,
                                   const res_frame *frames, size_t frame_count, uint32_t *id,
                                   res_error *err)
{
    res_tables *tables;
    RES_TRY(tables_of(writer, &tables, err));
    RES_TRY(stage_frames(tables, frames, frame_count, err));
    const res_frame *staged = tables->frames.items + tables->frames.count;
    size_t size = frame_count * sizeof *staged;
    uint64_t hash = res_hash_bytes(staged, size, res_hash_bytes(location, sizeof *location, 0));
    const res_index *index = &writer->locations;
    uint32_t row;
    for (res_probe p = res_index_probe(index, hash); res_index_next(index, &p, &row);) {
        res_range chain = tables->chains.items[row];
        if (memcmp(&tables->locations.items[row], location, sizeof *location) == 0 &&
            chain.count == frame_count &&
            memcmp(tables->frames.items + chain.first, staged, size) == 0) {
            *id = row;
            return RES_OK;
        }
    }
    RES_TRY(res_writer_add_pending_location(writer, location, &row, err));
    RES_TRY(keep_frames(writer, row, frame_count, err));
    return index_last(&writer->locations, hash, tables->locations.count, id, err);
}

static bool is_stack(const res_tables *tables, uint32_t id, uint32_t parent, uint32_t location)
{
    return tables->stacks.items[id].parent == parent &&
           tables->stacks.items[id].location == location;
}

/* Most stacks are added right after their parent. Those are found there, and need no index. */
res_status res_writer_add_stack(res_writer *writer, uint32_t parent, uint32_t location,
                                uint32_t *id, res_error *err)
{
    res_tables *tables;
    RES_TRY(tables_of(writer, &tables, err));
    if (parent >= tables->stacks.count || location >= tables->locations.count)
        return res_fail(err, RES_E_INVALID, "there is no stack %u or no location %u", parent,
                        location);
    uint32_t row = parent + 1;
    if (row < tables->stacks.count && !is_stack(tables, row, parent, location)) {
        uint64_t hash = res_hash_pair(parent, location);
        const res_index *index = &writer->stacks;
        for (res_probe p = res_index_probe(index, hash); res_index_next(index, &p, &row);) {
            if (is_stack(tables, row, parent, location)) {
                *id = row;
                return RES_OK;
            }
        }
        RES_TRY(res_vec_push(&tables->stacks, ((res_stack){parent, location}), err));
        return index_last(&writer->stacks, hash, tables->stacks.count, id, err);
    }
    if (row == tables->stacks.count) {
        RES_TRY(res_tables_check_room(row, 1, err));
        RES_TRY(res_vec_push(&tables->stacks, ((res_stack){parent, location}), err));
    }
    *id = row;
    return RES_OK;
}

/* Puts the labels just past the end of the table, sorted by key. Repeats keep their order. */
static res_status stage_labels(res_tables *tables, const res_label *labels, size_t count,
                               res_error *err)
{
    if (count > RES_MAX_SET_LABELS)
        return res_fail(err, RES_E_LIMIT, "a sample is past the limit of %u labels",
                        RES_MAX_SET_LABELS);
    RES_TRY(res_tables_check_room(tables->labels.count, count, err));
    RES_TRY(res_vec_reserve(&tables->labels, count, err));
    res_label *staged = tables->labels.items + tables->labels.count;
    for (size_t i = 0; i < count; i++) {
        res_label label = labels[i].text ? (res_label){labels[i].key, labels[i].text} : labels[i];
        RES_TRY(res_tables_intern(tables, &label.key, err));
        RES_TRY(res_tables_intern(tables, &label.unit, err));
        if (label.text)
            RES_TRY(res_tables_intern(tables, &label.text, err));
        size_t place = i;
        for (; place > 0 && strcmp(staged[place - 1].key, label.key) > 0; place--)
            staged[place] = staged[place - 1];
        staged[place] = label;
    }
    return RES_OK;
}

res_status res_writer_add_labels(res_writer *writer, const res_label *labels, size_t count,
                                 uint32_t *id, res_error *err)
{
    res_tables *tables;
    RES_TRY(tables_of(writer, &tables, err));
    if (count == 0) {
        *id = 0;
        return RES_OK;
    }
    RES_TRY(stage_labels(tables, labels, count, err));
    const res_label *staged = tables->labels.items + tables->labels.count;
    uint64_t hash = res_hash_bytes(staged, count * sizeof *staged, 0);
    const res_index *index = &writer->label_sets;
    uint32_t row;
    for (res_probe p = res_index_probe(index, hash); res_index_next(index, &p, &row);) {
        res_range set = tables->label_sets.items[row];
        if (set.count == count &&
            memcmp(tables->labels.items + set.first, staged, count * sizeof *staged) == 0) {
            *id = row;
            return RES_OK;
        }
    }
    res_range set = {(uint32_t)tables->labels.count, (uint32_t)count};
    RES_TRY(res_vec_push(&tables->label_sets, set, err));
    tables->labels.count += count;
    return index_last(&writer->label_sets, hash, tables->label_sets.count, id, err);
}

res_status res_writer_extend_labels(res_writer *writer, uint32_t base, const res_label *labels,
                                    size_t count, uint32_t *id, res_error *err)
{
    if (base == 0)
        return res_writer_add_labels(writer, labels, count, id, err);
    res_tables *tables;
    RES_TRY(tables_of(writer, &tables, err));
    if (base >= tables->label_sets.count)
        return res_fail(err, RES_E_INVALID, "there is no label set %u", base);
    res_range set = tables->label_sets.items[base];
    RES_AUTO_VEC RES_VEC(res_label) all = {0};
    RES_TRY(res_vec_append(&all, tables->labels.items + set.first, set.count, err));
    RES_TRY(res_vec_append(&all, labels, count, err));
    return res_writer_add_labels(writer, all.items, all.count, id, err);
}

res_status res_writer_add_attachment(res_writer *writer, const res_attachment *attachment,
                                     res_error *err)
{
    res_tables *tables;
    res_attachment row;
    RES_TRY(tables_of(writer, &tables, err));
    RES_TRY(res_struct_copy(&row, sizeof row, attachment, err));
    row.name = row.name ? row.name : "";
    if (row.content_bytes > RES_MAX_ATTACHMENT_BYTES || strlen(row.name) > RES_MAX_TEXT_BYTES)
        return res_fail(err, RES_E_LIMIT, "the attachment '%.200s' is past the limit of %u bytes",
                        row.name, RES_MAX_ATTACHMENT_BYTES);
    uint64_t hash = res_hash_bytes(row.content, row.content_bytes,
                                   res_hash_bytes(row.name, strlen(row.name), row.kind));
    const res_index *index = &writer->attachments;
    uint32_t id;
    for (res_probe p = res_index_probe(index, hash); res_index_next(index, &p, &id);) {
        const res_attachment *known = &tables->attachments.items[id];
        if (known->kind == row.kind && res_text_equals(known->name, row.name) &&
            known->content_bytes == row.content_bytes &&
            (!row.content_bytes || memcmp(known->content, row.content, row.content_bytes) == 0))
            return RES_OK;
    }
    RES_TRY(res_tables_add_attachment(tables, row, err));
    return index_last(&writer->attachments, hash, tables->attachments.count, &id, err);
}
