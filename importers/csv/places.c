#include "importers/csv/places.h"

#include "importers/csv/cells.h"
#include "support/csv.h"
#include "support/jit_names.h"
#include "support/text.h"

static uint64_t name_key(const char *name)
{
    return res_hash_bytes(name, strlen(name), 0);
}

res_status res_csv_places_init(res_csv_places *places, const res_csv_table *table,
                               res_writer *writer, res_error *err)
{
    *places = (res_csv_places){.table = table, .writer = writer};
    if (table->at[RES_ROLE_STACK] == RES_NO_COLUMN || table->at[RES_ROLE_MODULE] == RES_NO_COLUMN ||
        table->at[RES_ROLE_STACK_MODULES] != RES_NO_COLUMN)
        return RES_OK;
    /* Only leaves have a module here. A function must be the same one where it is a caller. */
    for (size_t row = 0; row < table->sheet.rows.count; row++) {
        const char *name = res_csv_text(table, row, RES_ROLE_FUNCTION);
        const char *stack = res_csv_text(table, row, RES_ROLE_STACK);
        if (!*name)
            name = strrchr(stack, ';') ? strrchr(stack, ';') + 1 : stack;
        name += strspn(name, " ");
        uint64_t key = name_key(name);
        uint32_t module = res_sheet_id(&table->sheet, row, table->at[RES_ROLE_MODULE]);
        uint32_t known = module;
        res_map_get(&places->homes, key, &known);
        RES_TRY(res_map_put(&places->homes, key, known == module ? module : 0, err));
    }
    return RES_OK;
}

void res_csv_places_deinit(res_csv_places *places)
{
    res_arena_deinit(&places->scratch);
    res_vec_deinit(&places->frames);
    res_pool_deinit(&places->stack_keys);
    res_vec_deinit(&places->stacks);
    res_map_deinit(&places->homes);
    res_map_deinit(&places->modules);
}

static res_status split_cell(res_csv_places *places, size_t row, res_role role, res_list *out,
                             res_error *err)
{
    return res_list_split(&places->scratch, res_csv_text(places->table, row, role), ';', out, err);
}

res_status res_csv_places_set_modules(res_csv_places *places, size_t row, res_error *err)
{
    const res_csv_table *table = places->table;
    res_list modules;
    places->modules_cell = res_sheet_id(&table->sheet, row, table->at[RES_ROLE_RUN_MODULES]);
    res_map_deinit(&places->modules);
    places->modules = (res_map){0};
    RES_TRY(split_cell(places, row, RES_ROLE_RUN_MODULES, &modules, err));
    for (size_t i = 0; i < modules.count; i++) {
        res_list parts;
        uint32_t flags;
        uint32_t id;
        RES_TRY(res_list_split(&places->scratch, modules.items[i], '=', &parts, err));
        if (parts.count < 3 || !res_csv_read_field(parts.items[2], RES_CSV_U32, &flags))
            return res_fail_at_cell(&table->sheet, row, table->at[RES_ROLE_RUN_MODULES], err,
                                    "'%.60s' is not name=build id=flags", modules.items[i]);
        RES_TRY(
            res_add_text_module(places->writer, parts.items[0], parts.items[1], flags, &id, err));
        RES_TRY(res_map_put(&places->modules, name_key(parts.items[0]), id, err));
    }
    return RES_OK;
}

/* People type "main; work". */
static const char *trim(const char *name)
{
    return res_text_trim((char *)name);
}

/* A typed stack may end with the row's function or with its caller. */
static res_status name_typed_frames(res_csv_places *places, size_t row, res_error *err)
{
    const res_csv_table *table = places->table;
    const char *function = res_csv_text(table, row, RES_ROLE_FUNCTION);
    const char *stack = res_csv_text(table, row, RES_ROLE_STACK);
    size_t size = strlen(stack);
    /* Cut off before splitting, in case it holds a ';' itself. */
    if (strchr(function, ';') && res_text_ends_with(stack, function))
        size -= strlen(function);
    res_list names;
    const char *callers = res_arena_copy(&places->scratch, stack, size);
    function = res_arena_copy(&places->scratch, function, strlen(function));
    if (!callers || !function)
        return res_fail_memory(err);
    function = trim(function);
    RES_TRY(res_list_split(&places->scratch, callers, ';', &names, err));
    const char *last = "";
    for (size_t i = 0; i < names.count; i++) {
        res_text_frame frame = {.name = trim(names.items[i])};
        if (!*frame.name)
            continue;
        last = frame.name;
        RES_TRY(res_vec_push(&places->frames, frame, err));
    }
    if (!*function || res_text_equals(function, last))
        return RES_OK;
    if (places->frames.count && res_text_equals(function, places->frames.items[0].name))
        return res_fail_at_cell(&table->sheet, row, table->at[RES_ROLE_STACK], err,
                                "the stack starts with its function; list it from the root");
    return res_vec_push(&places->frames, ((res_text_frame){.name = function}), err);
}

static res_status name_our_frames(res_csv_places *places, size_t row, res_error *err)
{
    const res_csv_table *table = places->table;
    res_list lists[RES_ROLE_COUNT];
    const res_list *names = &lists[RES_ROLE_STACK];
    RES_TRY(split_cell(places, row, RES_ROLE_STACK, &lists[RES_ROLE_STACK], err));
    for (res_role role = RES_ROLE_STACK_MODULES; role <= RES_ROLE_STACK_INLINED; role++) {
        RES_TRY(split_cell(places, row, role, &lists[role], err));
        if (lists[role].count && lists[role].count != names->count)
            return res_fail_at_cell(&table->sheet, row, table->at[role], err,
                                    "lists %zu frames, but the stack has %zu", lists[role].count,
                                    names->count);
    }
    for (size_t i = 0; i < names->count; i++) {
        const char *file = res_list_item(&lists[RES_ROLE_STACK_FILES], i);
        res_text_frame frame = {.name = names->items[i],
                                .linkage_name = res_list_item(&lists[RES_ROLE_STACK_SYMBOLS], i),
                                .module_name = res_list_item(&lists[RES_ROLE_STACK_MODULES], i),
                                .function_file = file,
                                .is_homonym = *file && !res_file_is_script(file),
                                .is_inlined =
                                    *res_list_item(&lists[RES_ROLE_STACK_INLINED], i) != '\0'};
        RES_TRY(res_vec_push(&places->frames, frame, err));
    }
    places->renamed += table->at[RES_ROLE_FUNCTION] != RES_NO_COLUMN &&
                       !res_text_equals(names->items[names->count - 1],
                                        res_csv_text(table, row, RES_ROLE_FUNCTION));
    return RES_OK;
}

static res_status describe_leaf(res_csv_places *places, size_t row, res_error *err)
{
    const res_csv_table *table = places->table;
    int64_t line = 0;
    RES_TRY(
        res_sheet_integer(&table->sheet, row, table->at[RES_ROLE_LINE], UINT32_MAX, &line, err));
    const char *module = res_csv_text(table, row, RES_ROLE_MODULE);
    const char *file = res_csv_text(table, row, RES_ROLE_FILE);
    if (!places->frames.count && !*module && !*file && !line)
        return RES_OK;
    RES_TRY(res_vec_extend(&places->frames, 1, err));
    res_text_frame *leaf = &places->frames.items[places->frames.count - 1];
    if (!leaf->module_name || !*leaf->module_name)
        leaf->module_name = module;
    if (!leaf->function_file)
        leaf->function_file = file;
    /* Beside a line, the file is that line's, and may be a header that was inlined. */
    leaf->is_local = *file && !line && !table->is_ours;
    leaf->file = file;
    leaf->line = (uint32_t)line;
    return RES_OK;
}

static res_status build_stack(res_csv_places *places, size_t row, uint32_t *stack, res_error *err)
{
    const res_csv_table *table = places->table;
    bool has_our_stack = table->is_ours && *res_csv_text(table, row, RES_ROLE_STACK);
    *stack = 0;
    if (table->is_ours && !has_our_stack &&
        res_text_equals(res_csv_text(table, row, RES_ROLE_FUNCTION), "[unknown]"))
        return RES_OK;
    places->frames.count = 0;
    RES_TRY((has_our_stack ? name_our_frames : name_typed_frames)(places, row, err));
    RES_TRY(describe_leaf(places, row, err));
    for (size_t i = 0; i < places->frames.count; i++) {
        res_text_frame *frame = &places->frames.items[i];
        uint32_t home = 0;
        if (!frame->module_name || !*frame->module_name) {
            res_map_get(&places->homes, name_key(frame->name ? frame->name : ""), &home);
            frame->module_name = res_csv_unguard(table->sheet.texts.entries.items[home]);
        }
        res_map_get(&places->modules, name_key(frame->module_name), &frame->module);
    }
    return res_add_text_frames(places->writer, places->frames.items, places->frames.count, stack,
                               err);
}

static res_status add_stack(res_csv_places *places, size_t row, uint32_t *stack, res_error *err)
{
    uint32_t key[RES_ROLE_STACK_INLINED - RES_ROLE_STACK + 2] = {places->modules_cell};
    for (size_t i = 1; i < RES_COUNT_OF(key); i++)
        key[i] =
            res_sheet_id(&places->table->sheet, row, places->table->at[RES_ROLE_STACK + i - 1]);
    uint32_t id;
    RES_TRY(res_pool_intern(&places->stack_keys, key, sizeof key, &id, err));
    if (id == places->stacks.count) {
        RES_TRY(build_stack(places, row, stack, err));
        RES_TRY(res_vec_push(&places->stacks, *stack, err));
    }
    *stack = places->stacks.items[id];
    return RES_OK;
}

static res_status add_thread(res_csv_places *places, uint32_t run, size_t row, uint32_t *id,
                             res_error *err)
{
    const res_csv_table *table = places->table;
    int64_t pid = RES_NO_ID;
    int64_t tid = RES_NO_ID;
    RES_TRY(res_sheet_integer(&table->sheet, row, table->at[RES_ROLE_PID], INT32_MAX, &pid, err));
    RES_TRY(res_sheet_integer(&table->sheet, row, table->at[RES_ROLE_TID], INT32_MAX, &tid, err));
    res_thread thread = {(int32_t)pid, (int32_t)tid, res_csv_text(table, row, RES_ROLE_THREAD),
                         res_csv_text(table, row, RES_ROLE_PROCESS)};
    if (pid < 0 && tid < 0 && !*thread.name && !*thread.process_name)
        return RES_OK;
    return res_writer_add_thread(places->writer, run, &thread, id, err);
}

static res_status add_labels(res_csv_places *places, size_t row, uint32_t *id, res_error *err)
{
    const res_csv_table *table = places->table;
    res_list listed;
    RES_TRY(split_cell(places, row, RES_ROLE_SAMPLE_LABELS, &listed, err));
    if (!listed.count && !table->sample_labels.count)
        return RES_OK;
    res_label *labels;
    size_t count = 0;
    RES_TRY(res_arena_allocate(&places->scratch, &labels, listed.count + table->sample_labels.count,
                               err));
    for (; count < listed.count; count++) {
        res_list parts;
        RES_TRY(res_list_split(&places->scratch, listed.items[count], '=', &parts, err));
        res_label *label = &labels[count];
        *label = (res_label){.key = res_list_item(&parts, 0), .unit = res_list_item(&parts, 2)};
        if (parts.count == 2)
            label->text = parts.items[1];
        else if (parts.count != 3 ||
                 !res_csv_read_field(parts.items[1], RES_CSV_I64, &label->number))
            return res_fail_at_cell(&table->sheet, row, table->at[RES_ROLE_SAMPLE_LABELS], err,
                                    "'%.60s' is neither key=text nor key=number=unit",
                                    listed.items[count]);
    }
    for (size_t i = 0; i < table->sample_labels.count; i++) {
        const res_named_column *column = &table->sample_labels.items[i];
        const char *text = res_csv_unguard(res_sheet_text(&table->sheet, row, column->column));
        if (*text)
            labels[count++] = (res_label){.key = column->name, .text = text, .unit = ""};
    }
    return count ? res_writer_add_labels(places->writer, labels, count, id, err) : RES_OK;
}

res_status res_csv_places_add(res_csv_places *places, uint32_t run, size_t row, res_sum *sum,
                              res_error *err)
{
    res_arena_reset(&places->scratch);
    RES_TRY(add_stack(places, row, &sum->stack, err));
    RES_TRY(add_thread(places, run, row, &sum->thread, err));
    return add_labels(places, row, &sum->labels, err);
}
