/* The kernel's symbol table: lines of "ADDRESS TYPE NAME", then "[MODULE]" where there is one. */
#include "importers/native/elf_file.h"
#include "importers/native/extents.h"
#include "importers/native/symbol_source.h"
#include "support/text.h"

#define PAGE_BYTES 4096

typedef struct kernel_symbol {
    uint64_t address;
    const char *name; /* NULL for data, which only ends the code before it */
    const char *module;
    uint32_t line;
    bool is_local;
} kernel_symbol;

typedef struct kallsyms {
    res_symbols base;
    RES_VEC(kernel_symbol) symbols;
    res_extents extents;
    uint64_t origin;
    bool has_origin;
    bool is_hidden;
} kallsyms;

static void deinit(res_symbols *base)
{
    kallsyms *table = (kallsyms *)base;
    res_vec_deinit(&table->symbols);
    res_vec_deinit(&table->extents);
}

static res_status look_up(res_symbols *base, uint64_t offset, res_error *err)
{
    kallsyms *table = (kallsyms *)base;
    const res_extent *extent = res_extents_find(&table->extents, table->origin + offset);
    if (!extent)
        return RES_OK;
    const kernel_symbol *symbol = &table->symbols.items[extent->id];
    res_function function = res_function_named("");
    function.flags = symbol->is_local ? RES_FUNCTION_LOCAL : 0;
    RES_TRY(res_function_set_symbol(&function, symbol->name, &base->text, err));
    return res_symbols_add_frame(base, function, err);
}

/* Lines of one module share their copy of its name. */
static const char *keep_module(kallsyms *table, const char *module)
{
    size_t count = table->symbols.count;
    const char *previous = count ? table->symbols.items[count - 1].module : "";
    return res_text_equals(module, previous)
               ? previous
               : res_arena_copy(&table->base.text, module, strlen(module));
}

static res_status read_line(kallsyms *table, char *line, const char *anchor, res_error *err)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return RES_OK;
    char type = rest[1];
    const char *name = strtok_r(rest + 3, " \t\r\n", &rest);
    const char *module = name ? strtok_r(NULL, " \t\r\n", &rest) : NULL;
    if (!name || name[0] == '$') /* Arm's marks between code and data */
        return RES_OK;
    bool is_code = strchr("tTwW", type) != NULL;
    table->is_hidden = address == 0 && (type == 't' || type == 'T');

    if (anchor[0] == '[' && !(module && res_text_equals(module, anchor)))
        return RES_OK;
    bool is_anchor =
        module ? is_code && res_text_equals(module, anchor) : res_text_equals(name, anchor);
    if (is_anchor && (!table->has_origin || address < table->origin)) {
        table->origin = address;
        table->has_origin = true;
    }
    kernel_symbol symbol = {.address = address,
                            .name = is_code ? res_arena_copy(&table->base.text, name, strlen(name))
                                            : NULL,
                            .module = keep_module(table, module ? module : ""),
                            .line = (uint32_t)table->symbols.count,
                            .is_local = type == 't'};
    if ((is_code && !symbol.name) || !symbol.module)
        return res_fail_memory(err);
    return res_vec_push(&table->symbols, symbol, err);
}

/* Of aliases, perf shows the one that is listed last, so that one sorts last. */
static int compare_symbols(const void *left, const void *right)
{
    const kernel_symbol *a = left;
    const kernel_symbol *b = right;
    if (a->address != b->address)
        return RES_COMPARE(a->address, b->address);
    if (!a->name != !b->name)
        return a->name ? 1 : -1;
    return RES_COMPARE(a->line, b->line);
}

/* The kernel lists its own symbols in order, and sorting them anew takes a good part of the time.
 */
static void sort_symbols(kallsyms *table)
{
    kernel_symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    size_t settled = 0;
    while (settled + 1 < count && compare_symbols(&symbols[settled], &symbols[settled + 1]) < 0)
        settled++;
    for (size_t i = settled; i < count; i++)
        while (settled && compare_symbols(&symbols[settled - 1], &symbols[i]) > 0)
            settled--;
    if (settled < count)
        qsort(symbols + settled, count - settled, sizeof *symbols, compare_symbols);
}

/* The table has no sizes. A symbol ends at the next; the last of a module, within two pages. */
static res_status index_symbols(kallsyms *table, res_error *err)
{
    sort_symbols(table);
    for (size_t i = 0; i < table->symbols.count; i++) {
        const kernel_symbol *symbol = &table->symbols.items[i];
        const kernel_symbol *next = i + 1 < table->symbols.count ? symbol + 1 : NULL;
        if (!symbol->name || res_text_equals(symbol->name, "_etext") ||
            res_text_equals(symbol->name, "_einittext"))
            continue;
        uint64_t end = (symbol->address / PAGE_BYTES + 2) * PAGE_BYTES;
        if (next && (next->address < end || res_text_equals(next->module, symbol->module)))
            end = next->address;
        RES_TRY(res_extents_add(&table->extents, symbol->address, end, (uint32_t)i, err));
    }
    res_extents_sort(&table->extents);
    return RES_OK;
}

res_status res_symbols_open_kallsyms(const char *path, const char *anchor, res_symbols **out,
                                     res_error *err)
{
    char buffer[1 << 16]; /* stdio would read /proc a kilobyte at a time */
    RES_SCOPED(fclose_scoped) FILE *stream = res_open_regular(path);
    if (!stream)
        return res_fail_errno(err, "%s: cannot read it as a file of kernel symbols", path);
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    kallsyms *table;
    RES_TRY(res_allocate(&table, 1, err));
    table->base = (res_symbols){look_up, deinit};
    RES_SCOPED(res_symbols_close_scoped) res_symbols *symbols = &table->base;

    RES_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (!table->is_hidden && getline(&line, &capacity, stream) > 0)
        RES_TRY(read_line(table, line, anchor, err));
    if (ferror(stream))
        return res_fail_errno(err, "%s: cannot read", path);
    RES_TRY(index_symbols(table, err));
    bool is_usable = !table->is_hidden && table->extents.count && (!*anchor || table->has_origin);
    *out = is_usable ? RES_TAKE(symbols) : NULL;
    return RES_OK;
}
