#include "exporters/firefox/tables.h"

#include "support/text.h"

enum { NONE = INT32_MIN, NO_RESOURCE = -1 };

enum { STACK_PREFIX, STACK_FRAME, STACK_CATEGORY, STACK_END };
enum { FRAME_FUNCTION, FRAME_SYMBOL, FRAME_DEPTH, FRAME_LINE, FRAME_CATEGORY, FRAME_END };
enum { FUNCTION_NAME, FUNCTION_RESOURCE, FUNCTION_FILE, FUNCTION_LINE, FUNCTION_END };
/* Symbols and resources are both a name in a library. */
enum { NAMED_NAME, NAMED_LIBRARY, NAMED_END };

void res_firefox_tables_deinit(res_firefox_tables *tables)
{
    res_pool_deinit(&tables->stacks);
    res_pool_deinit(&tables->frames);
    res_pool_deinit(&tables->functions);
    res_pool_deinit(&tables->symbols);
    res_pool_deinit(&tables->resources);
    res_pool_deinit(&tables->strings);
    res_map_deinit(&tables->stack_rows);
    res_map_deinit(&tables->function_rows);
    res_vec_deinit(&tables->pending);
}

/* ---- Filling ---- */

static res_status add_row(res_pool *table, const void *cells, size_t size, int32_t *row,
                          res_error *err)
{
    uint32_t id;
    RES_TRY(res_pool_intern(table, cells, size, &id, err));
    *row = (int32_t)id;
    return RES_OK;
}

static int32_t cell(const res_pool *table, size_t row, size_t column)
{
    return ((const int32_t *)(const void *)table->entries.items[row])[column];
}

res_status res_firefox_add_string(res_firefox_tables *tables, const char *text, int32_t *row,
                                  res_error *err)
{
    return add_row(&tables->strings, text, strlen(text), row, err);
}

static res_status add_named(res_firefox_tables *tables, res_pool *table, int32_t name,
                            uint32_t module, int32_t *row, res_error *err)
{
    res_firefox_libraries *libraries = tables->libraries;
    uint32_t library = (uint32_t)libraries->modules.count;
    if (!res_map_get(&libraries->rows, module, &library)) {
        RES_TRY(res_map_put(&libraries->rows, module, library, err));
        RES_TRY(res_vec_push(&libraries->modules, module, err));
    }
    int32_t cells[NAMED_END] = {name, (int32_t)library};
    return add_row(table, cells, sizeof cells, row, err);
}

static int32_t line_or_none(uint64_t line)
{
    return line && line <= INT32_MAX ? (int32_t)line : NONE;
}

static res_status add_function(res_firefox_tables *tables, const res_frame *frame, uint32_t module,
                               int32_t *row, res_error *err)
{
    uint32_t known;
    if (res_map_get(&tables->function_rows, frame->function, &known)) {
        *row = (int32_t)known;
        return RES_OK;
    }
    const res_symbol *symbol = res_catalog_symbol(tables->catalog, frame->function);
    const char *file = symbol->file[0] ? symbol->file : frame->file;
    int32_t cells[FUNCTION_END] = {0, NO_RESOURCE, NONE, line_or_none(symbol->start_line)};
    RES_TRY(res_firefox_add_string(tables, symbol->name, &cells[FUNCTION_NAME], err));
    if (file[0])
        RES_TRY(res_firefox_add_string(tables, file, &cells[FUNCTION_FILE], err));
    if (module) {
        int32_t name;
        RES_TRY(res_firefox_add_string(tables, symbol->module, &name, err));
        RES_TRY(
            add_named(tables, &tables->resources, name, module, &cells[FUNCTION_RESOURCE], err));
    }
    RES_TRY(add_row(&tables->functions, cells, sizeof cells, row, err));
    return res_map_put(&tables->function_rows, frame->function, (uint32_t)*row, err);
}

/* A frame has no file of its own, so a line in another file than its function's would mislead. */
static int32_t line_of(const res_firefox_tables *tables, const res_frame *frame, int32_t function)
{
    int32_t file = cell(&tables->functions, (size_t)function, FUNCTION_FILE);
    const char *path = file == NONE ? "" : tables->strings.entries.items[file];
    return res_text_equals(res_base_name(path), res_base_name(frame->file))
               ? line_or_none(frame->line)
               : NONE;
}

static res_firefox_category category_of(const res_result *result, uint32_t module)
{
    uint32_t flags = res_result_module(result, module)->flags;
    if (flags & RES_MODULE_KERNEL)
        return RES_FIREFOX_KERNEL;
    if (flags & RES_MODULE_JIT)
        return RES_FIREFOX_JIT;
    return module ? RES_FIREFOX_USER : RES_FIREFOX_OTHER;
}

/* Extends the stack *row by an inline chain. The viewer marks a frame as inlined by its depth
 * within a symbol. */
static res_status add_frames(res_firefox_tables *tables, const res_frame *frames, size_t count,
                             uint32_t module, int32_t *row, res_error *err)
{
    int32_t category = (int32_t)category_of(res_catalog_result(tables->catalog), module);
    int32_t frame[FRAME_END] = {[FRAME_SYMBOL] = NONE, [FRAME_CATEGORY] = category};
    for (size_t depth = 0; depth < count; depth++) {
        const res_frame *from = &frames[count - 1 - depth];
        RES_TRY(add_function(tables, from, module, &frame[FRAME_FUNCTION], err));
        if (module && !depth) {
            int32_t name = cell(&tables->functions, (size_t)frame[FRAME_FUNCTION], FUNCTION_NAME);
            RES_TRY(add_named(tables, &tables->symbols, name, module, &frame[FRAME_SYMBOL], err));
        }
        frame[FRAME_DEPTH] = module ? (int32_t)depth : 0;
        frame[FRAME_LINE] = line_of(tables, from, frame[FRAME_FUNCTION]);
        int32_t stack[STACK_END] = {*row, 0, category};
        RES_TRY(add_row(&tables->frames, frame, sizeof frame, &stack[STACK_FRAME], err));
        RES_TRY(add_row(&tables->stacks, stack, sizeof stack, row, err));
    }
    return RES_OK;
}

res_status res_firefox_add_stack(res_firefox_tables *tables, uint32_t stack, uint32_t *row,
                                 res_error *err)
{
    const res_result *result = res_catalog_result(tables->catalog);
    const res_stack *stacks = res_result_stacks(result);
    int32_t last = NONE;
    if (!stack) {
        res_frame unknown = {"", res_catalog_unknown_symbol(tables->catalog)};
        RES_TRY(add_frames(tables, &unknown, 1, 0, &last, err));
    }
    for (; stack && !res_map_get(&tables->stack_rows, stack, row); stack = stacks[stack].parent)
        RES_TRY(res_vec_push(&tables->pending, stack, err));
    if (stack)
        last = (int32_t)*row;
    while (tables->pending.count) {
        size_t count;
        stack = tables->pending.items[--tables->pending.count];
        uint32_t location = stacks[stack].location;
        const res_frame *frames = res_catalog_frames(tables->catalog, location, &count);
        RES_TRY(add_frames(tables, frames, count, res_result_location(result, location)->module,
                           &last, err));
        RES_TRY(res_map_put(&tables->stack_rows, stack, (uint32_t)last, err));
    }
    *row = (uint32_t)last;
    return RES_OK;
}

/* ---- Writing ---- */

/* A column holds a cell of each row or, if `constant` is set, that literal. */
typedef struct column {
    const char *name;
    size_t cell;
    const char *constant;
} column;

static void write_table(res_json *json, const char *name, const res_pool *table,
                        const column *columns)
{
    size_t count = table->entries.count;
    res_json_open(json, name, '{');
    res_json_decimal(json, "length", (int64_t)count, 0);
    for (const column *each = columns; each->name; each++) {
        res_json_open(json, each->name, '[');
        for (size_t row = 0; row < count; row++) {
            int32_t value = cell(table, row, each->cell);
            if (each->constant || value == NONE)
                res_json_literal(json, NULL, each->constant ? each->constant : "null");
            else
                res_json_decimal(json, NULL, value, 0);
        }
        res_json_close(json, ']');
    }
    res_json_close(json, '}');
}

/* Addresses are left out: the viewer wants them as in the binary's symbol table, and a file
 * offset is not always that. */
void res_firefox_write_tables(const res_firefox_tables *tables, res_json *json)
{
    static const column stacks[] = {{"prefix", STACK_PREFIX},
                                    {"frame", STACK_FRAME},
                                    {"category", STACK_CATEGORY},
                                    {"subcategory", .constant = "0"},
                                    {NULL}};
    static const column frames[] = {{"func", FRAME_FUNCTION},
                                    {"nativeSymbol", FRAME_SYMBOL},
                                    {"inlineDepth", FRAME_DEPTH},
                                    {"line", FRAME_LINE},
                                    {"category", FRAME_CATEGORY},
                                    {"subcategory", .constant = "0"},
                                    {"address", .constant = "-1"},
                                    {"column", .constant = "null"},
                                    {"innerWindowID", .constant = "null"},
                                    {"implementation", .constant = "null"},
                                    {NULL}};
    static const column functions[] = {{"name", FUNCTION_NAME},
                                       {"resource", FUNCTION_RESOURCE},
                                       {"fileName", FUNCTION_FILE},
                                       {"lineNumber", FUNCTION_LINE},
                                       {"columnNumber", .constant = "null"},
                                       {"isJS", .constant = "false"},
                                       {"relevantForJS", .constant = "false"},
                                       {NULL}};
    static const column symbols[] = {{"name", NAMED_NAME},
                                     {"libIndex", NAMED_LIBRARY},
                                     {"address", .constant = "0"},
                                     {"functionSize", .constant = "null"},
                                     {NULL}};
    /* Resources of type 1 are libraries. */
    static const column resources[] = {{"name", NAMED_NAME},
                                       {"lib", NAMED_LIBRARY},
                                       {"type", .constant = "1"},
                                       {"host", .constant = "null"},
                                       {NULL}};
    write_table(json, "stackTable", &tables->stacks, stacks);
    write_table(json, "frameTable", &tables->frames, frames);
    write_table(json, "funcTable", &tables->functions, functions);
    write_table(json, "nativeSymbols", &tables->symbols, symbols);
    write_table(json, "resourceTable", &tables->resources, resources);
    res_json_open(json, "stringArray", '[');
    for (size_t i = 0; i < tables->strings.entries.count; i++)
        res_json_text(json, NULL, tables->strings.entries.items[i]);
    res_json_close(json, ']');
}
