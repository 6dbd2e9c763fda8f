#include "aggregate/keys.h"

#include "support/run_properties.h"
#include "support/text.h"

const res_row res_blank_row = {RES_SIZE(res_row), .symbol = RES_NOT_FOUND, .name = "", .module = "",
                               .file = "",        .number = RES_NO_ID};

void res_keys_deinit(res_keys *keys)
{
    res_vec_deinit(&keys->rows);
    res_pool_deinit(&keys->ids);
    res_pool_deinit(&keys->texts);
    res_vec_deinit(&keys->frame_keys);
    free(keys->own_keys);
    res_vec_deinit(&keys->known);
}

/* Finds or adds the row that `text`, `a` and `b` identify. Of paths that differ between builds,
 * the row shows the first in byte order. */
static res_status find_row(res_keys *keys, const char *text, int64_t a, int64_t b, res_row row,
                           uint32_t *key, res_error *err)
{
    RES_TRY(res_pool_intern_text(&keys->texts, &text, err));
    int64_t identity[] = {res_pool_entry_id(text), a, b};
    RES_TRY(res_pool_intern(&keys->ids, identity, sizeof identity, key, err));
    if (*key == keys->rows.count)
        return res_vec_push(&keys->rows, row, err);
    res_row *known = &keys->rows.items[*key];
    known->file = strcmp(row.file, known->file) < 0 ? row.file : known->file;
    known->module = strcmp(row.module, known->module) < 0 ? row.module : known->module;
    return RES_OK;
}

static res_status key_of_frame(res_keys *keys, uint32_t module, res_frame frame, uint32_t *key,
                               res_error *err)
{
    const res_catalog *catalog = keys->catalog;
    const res_symbol *symbol = &catalog->symbols.items[frame.function];
    res_row row = res_blank_row;
    if (keys->opts.by == RES_BY_MODULE) {
        row.module = res_module_name(&catalog->result->tables.modules.items[module]);
        return find_row(keys, "", catalog->module_groups[module], 0, row, key, err);
    }
    row.symbol = frame.function;
    row.name = symbol->name;
    row.module = symbol->module;
    if (keys->opts.by == RES_BY_FUNCTION) {
        row.file = symbol->file;
        return find_row(keys, "", frame.function, 0, row, key, err);
    }
    row.file = frame.file;
    row.number = frame.line ? (int64_t)frame.line : RES_NO_ID;
    return find_row(keys, res_base_name(frame.file), frame.function, frame.line, row, key, err);
}

static res_status key_frames(res_keys *keys, res_error *err)
{
    const res_catalog *catalog = keys->catalog;
    const res_tables *tables = &catalog->result->tables;
    RES_TRY(res_vec_extend(&keys->frame_keys, catalog->frames.count, err));
    RES_TRY(key_of_frame(keys, 0, catalog->frames.items[RES_UNKNOWN_FRAME],
                         &keys->frame_keys.items[RES_UNKNOWN_FRAME], err));
    for (size_t l = 0; l < tables->locations.count; l++) {
        res_range chain = catalog->chains[l];
        for (uint32_t f = chain.first; f != RES_UNKNOWN_FRAME && f < chain.first + chain.count; f++)
            RES_TRY(key_of_frame(keys, tables->locations.items[l].module, catalog->frames.items[f],
                                 &keys->frame_keys.items[f], err));
    }
    return RES_OK;
}

/* A stack's self value goes with its last call, apart from calls of a function to itself. */
static res_status key_last_calls(res_keys *keys, res_error *err)
{
    const res_catalog *catalog = keys->catalog;
    const res_tables *tables = &catalog->result->tables;
    const res_frame *frames = catalog->frames.items;
    RES_TRY(res_allocate(&keys->own_keys, tables->stacks.count, err));
    keys->own_keys[0] = RES_NOT_FOUND;
    for (uint32_t id = 1; id < tables->stacks.count; id++) {
        RES_TRY(res_cancel_check_at(&catalog->cancel, id, err));
        uint32_t parent = tables->stacks.items[id].parent;
        uint32_t caller = res_stack_caller(catalog, id);
        res_range chain = res_stack_chain(catalog, id);
        keys->own_keys[id] = keys->own_keys[parent];
        for (uint32_t frame = chain.first + chain.count; frame-- > chain.first; caller = frame) {
            if (caller != RES_NOT_FOUND && frames[caller].function != frames[frame].function)
                keys->own_keys[id] = res_keys_of_call(keys, caller, frame);
        }
    }
    return RES_OK;
}

static bool is_code(uint32_t by)
{
    return by == RES_BY_FUNCTION || by == RES_BY_MODULE || by == RES_BY_LINE;
}

static res_status check_calls(const res_keys *keys, res_error *err)
{
    const res_table_opts *opts = &keys->opts;
    if (opts->calls > RES_CALLS_FROM)
        return res_fail(err, RES_E_TOO_NEW, "calls of kind %u need a later libresult", opts->calls);
    if (opts->calls && !is_code(opts->by))
        return res_fail(err, RES_E_INVALID, "calls are grouped by function, module or line");
    if (opts->calls && opts->symbol >= keys->catalog->symbols.count)
        return res_fail(err, RES_E_INVALID, "the catalog has no symbol %u", opts->symbol);
    return RES_OK;
}

res_status res_keys_init(res_keys *keys, const res_catalog *catalog, const res_table_opts *opts,
                         res_error *err)
{
    keys->catalog = catalog;
    keys->has_one_run = catalog->used_run_count == 1;
    RES_TRY(res_struct_copy(&keys->opts, sizeof keys->opts, opts, err));
    uint32_t by = keys->opts.by;
    if (by > RES_BY_PROGRAM)
        return res_fail(err, RES_E_TOO_NEW, "key %u needs a later libresult", by);
    if (by == RES_BY_LABEL && !keys->opts.label)
        return res_fail(err, RES_E_INVALID, "grouping by label needs the label's key");
    RES_TRY(check_calls(keys, err));
    if (keys->opts.label)
        RES_TRY(res_pool_intern_text(&keys->texts, &keys->opts.label, err));
    keys->is_label_of_runs =
        by == RES_BY_LABEL && res_is_run_label(catalog->result, keys->opts.label);
    if (!is_code(by))
        return RES_OK;
    RES_TRY(key_frames(keys, err));
    return keys->opts.calls ? key_last_calls(keys, err) : RES_OK;
}

static res_status find_named_row(res_keys *keys, const char *name, int64_t number, uint32_t *key,
                                 res_error *err)
{
    res_row row = res_blank_row;
    row.name = name;
    row.number = number;
    RES_TRY(res_pool_intern_text(&keys->texts, &row.name, err));
    return find_row(keys, name, number, 0, row, key, err);
}

res_status res_keys_enter_run(res_keys *keys, const res_run *run, uint32_t *key, res_error *err)
{
    const char *host = res_run_value(run, "host");
    switch (keys->opts.by) {
    case RES_BY_RUN:
        return find_named_row(keys, run->id_text, RES_NO_ID, key, err);
    case RES_BY_HOST:
        return find_named_row(keys, host ? host : "", RES_NO_ID, key, err);
    case RES_BY_EVENT:
        return find_named_row(keys, "", RES_NO_ID, key, err);
    case RES_BY_THREAD:
    case RES_BY_PROCESS:
    case RES_BY_PROGRAM:
        keys->known.count = 0;
        return res_vec_extend(&keys->known, run->threads.count, err);
    case RES_BY_LABEL:
        if (keys->is_label_of_runs) {
            const char *value = res_run_label(run, keys->opts.label);
            return find_named_row(keys, value ? value : "", RES_NO_ID, key, err);
        }
        return res_vec_extend(&keys->known, keys->catalog->result->tables.label_sets.count, err);
    default:
        return RES_OK;
    }
}

static res_status key_of_thread(res_keys *keys, const res_thread *thread, uint32_t *key,
                                res_error *err)
{
    bool is_thread = keys->opts.by == RES_BY_THREAD;
    int32_t id = is_thread ? thread->tid : thread->pid;
    bool has_id = keys->has_one_run && keys->opts.by != RES_BY_PROGRAM;
    return find_named_row(keys, is_thread ? thread->name : thread->process_name,
                          has_id ? id : RES_NO_ID, key, err);
}

static res_status key_of_labels(res_keys *keys, uint32_t set, uint32_t *key, res_error *err)
{
    size_t count;
    const res_label *labels = res_result_labels(keys->catalog->result, set, &count);
    for (size_t i = 0; i < count; i++) {
        if (!res_text_equals(labels[i].key, keys->opts.label))
            continue;
        char number[RES_DECIMAL_SIZE];
        const char *text = labels[i].text;
        return find_named_row(keys,
                              text ? text : res_decimal_format(labels[i].number, 0, 1, number),
                              RES_NO_ID, key, err);
    }
    return find_named_row(keys, "", RES_NO_ID, key, err);
}

res_status res_keys_of_sum(res_keys *keys, const res_run *run, const res_sum *sum, uint32_t *key,
                           res_error *err)
{
    if (res_keys_follow_stacks(keys)) {
        *key = res_keys_of_stack(keys, sum->stack);
        return RES_OK;
    }
    bool is_label = keys->opts.by == RES_BY_LABEL;
    uint32_t *known = &keys->known.items[is_label ? sum->labels : sum->thread];
    if (!*known) {
        RES_TRY(is_label ? key_of_labels(keys, sum->labels, key, err)
                         : key_of_thread(keys, &run->threads.items[sum->thread], key, err));
        *known = *key + 1;
    }
    *key = *known - 1;
    return RES_OK;
}
